// The rows of x are rounded into the workspace. A unit of work is then a block of rows times one
// panel of columns, over the whole depth.
#include "drivers/cpu/quantized.h"

#include <bit>
#include <cstring>

#include "drivers/cpu/operators.h"
#include "drivers/cpu/processors.h"
#include "drivers/cpu/strided_loop.h"
#include "kernels/cpu/quantized.h"

namespace tenon::cpu {
namespace {

enum QuantizedInput : uint8_t { x, weight, scales, bias };

// The dtype and the shape tell weights from scales, and 4 bits from 8. The panel's width is the
// same for everything on one device.
constexpr uint64_t quantized_layout = TN_LAYOUT_PRIVATE + 1;
// A block of rounded rows should stay in the second-level cache while the panels pass it.
constexpr int64_t most_block_bytes = int64_t{256} << 10;

bool has_kernel(const NodeView& node) {
  return node.input(x).dtype == TN_F32 && node.input(scales).dtype == TN_F16 &&
         node.input(weight).shape[2] * 8 == quantized_group * node.integer("bits");
}

// Of one column.
int64_t packed_bytes(const tn_tensor_type& type) {
  return type.shape[1] * (type.dtype == TN_U8 ? type.shape[2] : element_size(type.dtype));
}

// From four bytes of weights in their order to the order that QuantizedProduct describes.
uint32_t arranged(uint32_t word, bool has_nibbles) {
  if (!has_nibbles) {
    return (word & 0xFF0000FF) | ((word >> 8) & 0xFF00) | ((word & 0xFF00) << 8);
  }
  const auto spread = [](uint32_t half) {
    half = (half | (half << 8)) & 0x00FF00FF;
    return (half | (half << 4)) & 0x0F0F0F0F;
  };
  return spread(word & 0xFFFF) | (spread(word >> 16) << 4);
}

void pack_weights(const tn_tensor_type& type, const std::byte* column, uint32_t* target,
                  int64_t width) {
  const bool has_nibbles = type.shape[2] < quantized_group;
  const int64_t step = type.strides[2];
  for (int64_t group = 0; group < type.shape[1]; ++group) {
    for (int64_t first = 0; first < type.shape[2]; first += 4, target += width) {
      const std::byte* bytes = column + group * type.strides[1] + first * step;
      const std::array gathered{bytes[0], bytes[step], bytes[2 * step], bytes[3 * step]};
      *target = arranged(std::bit_cast<uint32_t>(gathered), has_nibbles);
    }
  }
}

void pack_scales(const tn_tensor_type& type, const uint16_t* column, uint16_t* target,
                 int64_t width) {
  constexpr uint16_t exponent = 0x7C00;
  constexpr uint16_t not_a_number = 0x7E00;
  for (int64_t group = 0; group < type.shape[1]; ++group) {
    const uint16_t scale = column[group * type.strides[1]];
    target[group * width] = (scale & exponent) == exponent ? not_a_number : scale;
  }
}

using RowLoop = StridedLoop<2>;  // result, x

RowLoop rows_of_x(const NodeView& node) {
  auto dimensions = RowLoop::dimensions_of({&node.output(), &node.input(x)});
  dimensions.pop_back();
  return RowLoop(dimensions);
}

class QuantizedPlan final : public Plan {
 public:
  QuantizedPlan(const NodeView& node, const Kernels& kernels)
      : format_(node.integer("bits") == 4 ? kernels.quantized.four_bits
                                          : kernels.quantized.eight_bits),
        has_bias_(node.has_input(bias)),
        depth_(node.input(x).shape[node.input(x).rank - 1]),
        columns_(node.input(weight).shape[0]),
        groups_(node.input(weight).shape[1]),
        column_bytes_(packed_bytes(node.input(weight))),
        width_(kernels.matrix.panel_width),
        panels_(divide_up(columns_, width_)) {
    if (node.input(weight).layout != quantized_layout ||
        node.input(scales).layout != quantized_layout) {
      driver::unsupported(
          "the tuned kernel takes f32, with constant weights in groups of {} and f16 scales",
          quantized_group);
    }
    const uint32_t last = node.output().rank - 1;
    require_contiguous(node.input(x), last, "x");
    require_contiguous(node.output(), last, "the result");
    if (has_bias_) {
      require_contiguous(node.input(bias), 0, "bias");
    }
    const RowLoop rows = rows_of_x(node);
    if (rows.outer().count() != 1) {
      driver::unsupported("the tuned kernel needs one stride from row to row");
    }
    rows_ = rows.inner();
    const int64_t tile = kernels.quantized.tile_rows;
    const int64_t blocks = divide_up(rows_.size * row_bytes(), most_block_bytes);
    block_rows_ = divide_up(divide_up(rows_.size, blocks), tile) * tile;
  }

  uint64_t workspace_size() const override { return rows_.size * row_bytes(); }

  void run(const Operands& operands, Team& team) const override {
    auto* rounded = operands.workspace<std::byte>();
    team.for_ranges(rows_.size, 16 * depth_, [&](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) {
        format_.round(operands.input<float>(x) + row * rows_.strides[1], depth_,
                      rounded + row * row_bytes());
      }
    });
    const int64_t units = divide_up(rows_.size, block_rows_) * panels_;
    const int64_t cost = width_ * column_bytes_ * divide_up(std::min(block_rows_, rows_.size), 2);
    team.for_ranges(units, cost, [&](int64_t first, int64_t last) {
      while (first < last) {
        const int64_t panels = std::min(panels_ - first % panels_, last - first);
        multiply(operands, first / panels_ * block_rows_, first % panels_ * width_, panels);
        first += panels;
      }
    });
  }

 private:
  int64_t row_bytes() const { return groups_ * format_.group_size; }

  void multiply(const Operands& operands, int64_t row, int64_t column, int64_t panels) const {
    format_.multiply({
        .rows = std::min(block_rows_, rows_.size - row),
        .columns = std::min(panels * width_, columns_ - column),
        .groups = groups_,
        .x = operands.workspace<std::byte>() + row * row_bytes(),
        .weights = operands.input<uint32_t>(weight) + column * column_bytes_ / 4,
        .scales = operands.input<uint16_t>(scales) + column * groups_,
        .bias = has_bias_ ? operands.input<float>(bias) + column : nullptr,
        .c = operands.output<float>() + row * rows_.strides[0] + column,
        .c_stride = rows_.strides[0],
        .spreads_reads = prefers_spread_reads(),
    });
  }

  QuantizedFormat format_;
  bool has_bias_;
  int64_t depth_;
  int64_t columns_;
  int64_t groups_;
  int64_t column_bytes_;
  int64_t width_;
  int64_t panels_;
  RowLoop::Dimension rows_;
  int64_t block_rows_;
};

}  // namespace

std::span<const Operator> quantized_operators() {
  static constexpr auto operators = std::to_array<Operator>({
      {{"quantized_linear", "bits", 1, 4}, make_plan<QuantizedPlan>},
  });
  return operators;
}

std::optional<QuantizedPacking> choose_quantized_packing(const NodeView& node, uint32_t input,
                                                         const Kernels& kernels) {
  if (node.name() != "quantized_linear" || (input != weight && input != scales) ||
      !has_kernel(node)) {
    return std::nullopt;
  }
  const tn_tensor_type& type = node.input(input);
  const int64_t width = kernels.matrix.panel_width;
  const int64_t size = divide_up(type.shape[0], width) * width * packed_bytes(type);
  return QuantizedPacking{quantized_layout, static_cast<uint64_t>(size)};
}

bool is_quantized_layout(uint64_t layout) {
  return layout == quantized_layout;
}

void pack_quantized(const tn_tensor_type& type, const std::byte* source, std::byte* target,
                    const Kernels& kernels, Team& team) {
  const int64_t width = kernels.matrix.panel_width;
  const int64_t columns = type.shape[0];
  const int64_t panel_bytes = width * packed_bytes(type);
  if (columns % width != 0) {
    std::memset(target + columns / width * panel_bytes, 0, panel_bytes);
  }
  team.for_ranges(divide_up(columns, width), 16 * panel_bytes, [&](int64_t first, int64_t last) {
    for (int64_t column = first * width; column < std::min(columns, last * width); ++column) {
      const std::byte* from = source + column * type.strides[0] * element_size(type.dtype);
      std::byte* panel = target + column / width * panel_bytes;
      if (type.dtype == TN_U8) {
        pack_weights(type, from, reinterpret_cast<uint32_t*>(panel) + column % width, width);
      } else {
        pack_scales(type, reinterpret_cast<const uint16_t*>(from),
                    reinterpret_cast<uint16_t*>(panel) + column % width, width);
      }
    }
  });
}

}  // namespace tenon::cpu
