#include "drivers/sim/packing.h"

#include <algorithm>
#include <cstring>

#include "drivers/sim/device.h"
#include "drivers/sim/library.h"
#include "drivers/sim/memory.h"

namespace tenon::sim {
namespace {

bool is_one_matrix(const tn_tensor_type& type) {
  for (uint32_t axis = 0; axis + 2 < type.rank; ++axis) {
    if (type.shape[axis] != 1 && type.strides[axis] != 0) {
      return false;
    }
  }
  return type.rank >= 2;
}

tn_status choose_layout(tn_driver_device* handle, const tn_driver_node* node, uint32_t input,
                        uint64_t* out_layout, uint64_t* out_size) {
  return serve(handle, [&](Device& device) {
    check_canonical(device, *node, library_operators());
    if (is_packed_weight(*node, input)) {
      *out_layout = fractal_layout;
      *out_size = Fractal(device.profile, node->inputs[input]).size();
    }
  });
}

tn_status pack(tn_driver_device* handle, const tn_tensor_type* type, uint64_t layout,
               const void* source, tn_driver_buffer* target) {
  return serve(handle, [&](Device& device) {
    if (layout != fractal_layout || !is_one_matrix(*type)) {
      device.ledger.breach("a tensor is packed into a layout that was not chosen for it");
    }
    const Fractal fractal(device.profile, *type);
    const Range packed = resolve(device, {target, 0}, fractal.size(), "a packed constant");
    device.submit(nullptr, "a packing", device.options.fail_transfer,
                  [&] { fractal.pack(source, packed.bytes); });
    device.ledger.add(Count::packs, 1);
  });
}

}  // namespace

bool is_packed_weight(const tn_driver_node& node, uint32_t input) {
  const std::string_view name = node.name;
  return (name == "matmul" || name == "linear") && input == weight_input &&
         is_one_matrix(node.inputs[input]);
}

Fractal::Fractal(const Profile& profile, const tn_tensor_type& type)
    : type_(type),
      tile_rows_(profile.weight_tile[0]),
      tile_columns_(profile.weight_tile[1]),
      tiles_down_((type.shape[type.rank - 2] + tile_rows_ - 1) / tile_rows_),
      tiles_across_((type.shape[type.rank - 1] + tile_columns_ - 1) / tile_columns_) {}

uint64_t Fractal::size() const {
  return tiles_down_ * tile_rows_ * tiles_across_ * tile_columns_ * element_size(type_.dtype);
}

int64_t Fractal::position(int64_t row, int64_t column) const {
  return (column / tile_columns_ * tiles_down_ * tile_rows_ + row) * tile_columns_ +
         column % tile_columns_;
}

void Fractal::pack(const void* source, std::span<std::byte> target) const {
  const int64_t size = element_size(type_.dtype);
  const int64_t* shape = type_.shape + type_.rank - 2;
  const int64_t* strides = type_.strides + type_.rank - 2;
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (int64_t column = 0; column < shape[1]; ++column) {
      const int64_t element = row * strides[0] + column * strides[1];
      std::memcpy(&target[position(row, column) * size],
                  static_cast<const std::byte*>(source) + element * size, size);
    }
  }
}

tn_tensor_type Fractal::packed_view() const {
  const int64_t rows = tiles_down_ * tile_rows_;
  return {type_.dtype,
          3,
          {rows, tiles_across_, tile_columns_},
          {tile_columns_, rows * tile_columns_, 1},
          TN_LAYOUT_STRIDED};
}

tn_tensor_type Fractal::unpacked_view() const {
  tn_tensor_type view = packed_view();
  view.strides[0] = tiles_across_ * tile_columns_;
  view.strides[1] = tile_columns_;
  view.layout = TN_LAYOUT_DENSE;
  return view;
}

tn_tensor_type Fractal::unpacked_type() const {
  tn_tensor_type type = type_;
  std::ranges::fill(type.strides, 0);
  type.strides[type.rank - 2] = tiles_across_ * tile_columns_;
  type.strides[type.rank - 1] = 1;
  type.layout = TN_LAYOUT_STRIDED;
  return type;
}

const tn_packing_extension packing_extension{sizeof(packing_extension), choose_layout, pack};

}  // namespace tenon::sim
