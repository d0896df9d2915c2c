// Batch norm in training, and its gradient. Each is one pass for sums in f64 and one for an affine
// map, with the channels first or last.
#include <cmath>

#include "drivers/cpu/channel_grid.h"
#include "drivers/cpu/operators.h"

namespace tenon::cpu {
namespace {

ChannelGrid grid_of(const NodeView& node, const tn_tensor_type& gradient, const Kernels& kernels) {
  require_f32(node);
  auto dimensions = ChannelGrid::Loop::dimensions_of({&node.input(0), &gradient, &node.output()});
  const ChannelGrid::Loop::Dimension channels = dimensions[1];
  dimensions.erase(dimensions.begin() + 1);
  const auto places = ChannelGrid::Loop::in_memory_order(dimensions);
  if (!ChannelGrid::suits(channels, places)) {
    driver::unsupported("the tuned kernel needs operands that are contiguous along the same axis");
  }
  for (const auto& operands : {node.inputs(), node.outputs()}) {
    for (const tn_tensor_type& operand : operands) {
      if (operand.rank == 1) {
        require_contiguous(operand, 0, "an operand of rank 1");
      }
    }
  }
  return {channels, places, kernels};
}

// The workspace holds the moments, and then these numbers for each channel.
struct Coefficients {
  static uint64_t workspace_size(const ChannelGrid& grid) {
    return grid.moments_size() + 4 * grid.channels() * sizeof(float);
  }

  Coefficients(const ChannelGrid& grid, const Operands& operands)
      : sums(operands.workspace<double>()),
        products(sums + grid.channels()),
        centres(operands.workspace<float>() + grid.moments_size() / sizeof(float)),
        slopes(centres + grid.channels()),
        offsets(slopes + grid.channels()),
        gains(offsets + grid.channels()) {}

  ChannelMap onto(float* result) const { return {slopes, offsets, gains, result}; }

  double* sums;
  double* products;
  float* centres;
  float* slopes;
  float* offsets;
  float* gains;
};

class BatchNormPlan final : public Plan {
 public:
  BatchNormPlan(const NodeView& node, const Kernels& kernels)
      : grid_(grid_of(node, node.input(0), kernels)),
        channel_stride_(node.input(0).strides[1]),
        epsilon_(node.real("epsilon")),
        has_weight_(node.has_input(1)),
        has_bias_(node.has_input(2)) {}

  uint64_t workspace_size() const override { return Coefficients::workspace_size(grid_); }

  void run(const Operands& operands, Team& team) const override {
    const Coefficients each(grid_, operands);
    const ChannelBlock tensors{.x = operands.input<float>(0), .centres = each.centres};
    // Distances from any one element keep a large mean out of the squares.
    for (int64_t channel = 0; channel < grid_.channels(); ++channel) {
      const float first = tensors.x[channel * channel_stride_];
      each.centres[channel] = std::isfinite(first) ? first : 0;
    }
    grid_.add_moments(tensors, each.sums, team);

    const auto count = static_cast<double>(grid_.places());
    for (int64_t channel = 0; channel < grid_.channels(); ++channel) {
      const double distance = each.sums[channel] / count;
      const double mean = each.centres[channel] + distance;
      const double variance = std::max(each.products[channel] / count - distance * distance, 0.0);
      const double weight = has_weight_ ? operands.input<float>(1)[channel] : 1;
      const double bias = has_bias_ ? operands.input<float>(2)[channel] : 0;
      const double slope = weight / std::sqrt(variance + epsilon_);
      const auto centre = static_cast<float>(mean);
      each.centres[channel] = centre;
      each.slopes[channel] = static_cast<float>(slope);
      each.offsets[channel] = static_cast<float>(bias - (mean - centre) * slope);
      operands.output<float>(1)[channel] = centre;
      operands.output<float>(2)[channel] = static_cast<float>(variance);
    }
    grid_.map(tensors, each.onto(operands.output<float>()), team);
  }

 private:
  ChannelGrid grid_;
  int64_t channel_stride_;
  double epsilon_;
  bool has_weight_;
  bool has_bias_;
};

class BatchNormBackwardPlan final : public Plan {
 public:
  BatchNormBackwardPlan(const NodeView& node, const Kernels& kernels)
      : grid_(grid_of(node, node.input(1), kernels)), has_weight_(node.has_input(4)) {}

  uint64_t workspace_size() const override { return Coefficients::workspace_size(grid_); }

  void run(const Operands& operands, Team& team) const override {
    const Coefficients each(grid_, operands);
    const ChannelBlock tensors{.x = operands.input<float>(0),
                               .gradient = operands.input<float>(1),
                               .centres = operands.input<float>(2)};
    grid_.add_moments(tensors, each.sums, team);

    const auto count = static_cast<double>(grid_.places());
    for (int64_t channel = 0; channel < grid_.channels(); ++channel) {
      const double inverse_deviation = operands.input<float>(3)[channel];
      const double weight_gradient = each.products[channel] * inverse_deviation;
      const double gain = inverse_deviation * (has_weight_ ? operands.input<float>(4)[channel] : 1);
      each.gains[channel] = static_cast<float>(gain);
      each.slopes[channel] =
          static_cast<float>(-gain * inverse_deviation * weight_gradient / count);
      each.offsets[channel] = static_cast<float>(-gain * each.sums[channel] / count);
      operands.output<float>(1)[channel] = static_cast<float>(weight_gradient);
      operands.output<float>(2)[channel] = static_cast<float>(each.sums[channel]);
    }
    grid_.map(tensors, each.onto(operands.output<float>()), team);
  }

 private:
  ChannelGrid grid_;
  bool has_weight_;
};

}  // namespace

std::span<const Operator> batch_norm_operators() {
  static constexpr auto operators = std::to_array<Operator>({
      {{"batch_norm_training", "epsilon", 1, 3}, make_plan<BatchNormPlan>},
      {{"batch_norm_backward", "", 1, 5}, make_plan<BatchNormBackwardPlan>},
  });
  return operators;
}

}  // namespace tenon::cpu
