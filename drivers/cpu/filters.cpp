#include "drivers/cpu/filters.h"

#include <cstring>

namespace tenon::cpu {
namespace {

// Above TN_LAYOUT_PRIVATE, a tag holds the width of a panel, the kind, and the number of groups.
// That of a matrix has only the width.
constexpr int kind_shift = 8;
constexpr int groups_shift = 16;

}  // namespace

uint64_t Filters::layout_for(const NodeView& node, const Kernels& kernels) {
  const tn_tensor_type& weight = node.input(1);
  const int64_t groups = node.integer("groups");
  Kind kind = weight.shape[0] == groups && weight.shape[1] == 1 ? Kind::depthwise : Kind::direct;
  if (node.name() == "convolution_transposed") {
    kind = Kind::transposed;
  }
  return TN_LAYOUT_PRIVATE + kernels.window.panel_width +
         (static_cast<uint64_t>(kind) << kind_shift) +
         (static_cast<uint64_t>(groups) << groups_shift);
}

bool Filters::is_layout(uint64_t layout) {
  return layout >= TN_LAYOUT_PRIVATE + (uint64_t{1} << kind_shift);
}

Filters::Filters(const tn_tensor_type& weight, uint64_t layout, const Kernels& kernels)
    : weight_(weight),
      copy_(weight.dtype == TN_F32 ? kernels.conversion.block_to_f32.f32
                                   : kernels.conversion.block_of_16_bits),
      kind_(static_cast<Kind>(static_cast<uint8_t>((layout - TN_LAYOUT_PRIVATE) >> kind_shift))),
      lanes_(kernels.window.lanes),
      groups_(is_depthwise() ? 1
                             : static_cast<int64_t>((layout - TN_LAYOUT_PRIVATE) >> groups_shift)),
      inputs_(is_transposed() ? weight.shape[0] / groups_ : weight.shape[1]),
      outputs_(is_transposed() ? weight.shape[1] : weight.shape[0] / groups_),
      panel_width_(is_depthwise() ? padded(outputs_) : kernels.window.panel_width) {
  bool has_contiguous_taps = true;
  for (uint32_t axis = weight.rank; axis-- > first_spatial_axis;) {
    has_contiguous_taps &= weight.shape[axis] == 1 || weight.strides[axis] == taps_;
    taps_ *= weight.shape[axis];
  }
  if (has_contiguous_taps && taps_ > 1 && weight.dtype == TN_F32) {
    copy_taps_ = kernels.window.copy_filters;
  }
}

Filters::Panel Filters::panel(int64_t index) const {
  const int64_t group = index / panels();
  const int64_t column = index % panels() * panel_width_;
  const int64_t columns = std::min(panel_width_, outputs_ - column);
  return {.first_input = group * inputs_,
          .first_output = group * outputs_ + column,
          .columns = columns,
          .width = padded(columns),
          .offset = (group * padded(outputs_) + column) * taps_ * inputs_};
}

int64_t Filters::tap_offset(int64_t tap) const {
  int64_t offset = 0;
  for (uint32_t axis = weight_.rank; axis-- > first_spatial_axis;) {
    offset += tap % weight_.shape[axis] * weight_.strides[axis];
    tap /= weight_.shape[axis];
  }
  return offset;
}

void Filters::pack_part(const std::byte* source, const Panel& part, int64_t first_input,
                        int64_t inputs, std::byte* target) const {
  const int64_t size = element_size(dtype());
  const int64_t input_stride = weight_.strides[is_transposed() ? 0 : 1];
  const int64_t output_stride = weight_.strides[is_transposed() ? 1 : 0];
  // The weight's first dimension runs through all the groups, and its second through one.
  const int64_t start = first_input * input_stride +
                        (is_transposed() ? part.first_input * input_stride +
                                               part.first_output % outputs_ * output_stride
                                         : part.first_output * output_stride);
  if (copy_taps_ != nullptr) {
    const float* first = reinterpret_cast<const float*>(source) + start;
    const int64_t last_filter = (inputs - 1) * input_stride + (part.columns - 1) * output_stride;
    copy_taps_({.taps = taps_,
                .inputs = inputs,
                .columns = part.columns,
                .source = first,
                .source_end = first + last_filter + taps_,
                .input_stride = input_stride,
                .column_stride = output_stride,
                .target = reinterpret_cast<float*>(target)});
    return;
  }
  for (int64_t tap = 0; tap < taps_; ++tap) {
    std::byte* rows = target + tap * inputs * part.width * size;
    if (part.columns < part.width) {
      std::memset(rows, 0, inputs * part.width * size);
    }
    copy_({.rows = inputs,
           .columns = part.columns,
           .source = source + (start + tap_offset(tap)) * size,
           .source_row_stride = input_stride,
           .source_column_stride = output_stride,
           .target = rows,
           .target_row_stride = part.width});
  }
}

void Filters::pack(const std::byte* source, std::byte* target, Team& team) const {
  const int64_t size = element_size(dtype());
  const int64_t cost = 2 * taps_ * inputs_ * panel_width_ * size;
  team.for_ranges(groups_ * panels(), cost, [&](int64_t first, int64_t last) {
    for (int64_t index = first; index < last; ++index) {
      const Panel part = panel(index);
      pack_part(source, part, 0, inputs_, target + part.offset * size);
    }
  });
}

uint64_t Filters::workspace_size() const {
  return is_packed() ? 0 : whole_lines(size());
}

const std::byte* Filters::packed(const Operands& operands, Team& team) const {
  if (is_packed()) {
    return operands.input(1);
  }
  pack(operands.input(1), operands.workspace<std::byte>(), team);
  return operands.workspace<std::byte>();
}

}  // namespace tenon::cpu
