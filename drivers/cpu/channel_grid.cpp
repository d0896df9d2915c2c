// A unit of work is a block of rows of a strip of channels, or of one channel if each has rows of
// its own. The shape alone decides the blocks, and their sums are added in order.
#include "drivers/cpu/channel_grid.h"

#include <numeric>

#include "kernels/portable/planning/space.h"

namespace tenon::cpu {
namespace {

// A kilobyte of each row, which is enough for the processor to fetch ahead.
constexpr int64_t most_strip_channels = 256;
// A block's sums are cleared and added up on one thread, which this many rows repay.
constexpr int64_t least_block_rows = 128;
constexpr int64_t least_block_size = 16384;
constexpr int64_t most_blocks = 256;
// Of an element, in the units of Team::for_ranges.
constexpr int64_t channel_element_cost = 8;

bool is_contiguous(const ChannelGrid::Loop::Dimension& dimension) {
  return dimension.strides == ChannelGrid::Loop::Offsets{1, 1, 1};
}

class ChannelSumPlan final : public Plan {
 public:
  ChannelSumPlan(ChannelGrid grid, int64_t result_stride)
      : grid_(std::move(grid)), result_stride_(result_stride) {}

  uint64_t workspace_size() const override { return grid_.moments_size(); }

  void run(const Operands& operands, Team& team) const override {
    auto* sums = operands.workspace<double>();
    grid_.add_moments({.x = operands.input<float>(0)}, sums, team);
    for (int64_t channel = 0; channel < grid_.channels(); ++channel) {
      operands.output<float>()[channel * result_stride_] = static_cast<float>(sums[channel]);
    }
  }

 private:
  ChannelGrid grid_;
  int64_t result_stride_;
};

}  // namespace

bool ChannelGrid::suits(const Loop::Dimension& channels, const Loop& places) {
  return channels.size == 1 || is_contiguous(channels) || is_contiguous(places.inner());
}

ChannelGrid::ChannelGrid(const Loop::Dimension& channels, const Loop& places,
                         const Kernels& kernels)
    : kernels_(kernels.training.channel),
      channels_(channels),
      places_(places.count()),
      has_channels_inside_(!is_contiguous(places.inner())),
      rows_(has_channels_inside_ ? places : places.outer()),
      row_length_(places.inner().size),
      strip_channels_(has_channels_inside_ ? std::min(channels.size, most_strip_channels) : 1) {
  const int64_t least_rows = has_channels_inside_
                                 ? std::max(least_block_rows, least_block_size / strip_channels_)
                                 : divide_up(least_block_size, row_length_);
  block_rows_ = std::max(least_rows, divide_up(rows_.count(), most_blocks));
  blocks_ = divide_up(rows_.count(), block_rows_);
}

template <typename Body>
void ChannelGrid::for_each_part(const ChannelBlock& tensors, Team& team, const Body& body) const {
  const int64_t strips = divide_up(channels(), strip_channels_);
  const int64_t units = strips * blocks_;
  const int64_t cost = divide_up(places_ * channels(), units) * channel_element_cost;
  team.for_ranges(units, cost, [&](int64_t first, int64_t last) {
    for (int64_t unit = first; unit < last; ++unit) {
      const int64_t block = unit / strips;
      const int64_t channel = unit % strips * strip_channels_;
      const int64_t end = std::min((block + 1) * block_rows_, rows_.count());
      rows_.for_each_run(block * block_rows_, end, [&](const Loop::Offsets& at, int64_t rows) {
        const auto offset = [&](size_t tensor) {
          return at[tensor] + channel * channels_.strides[tensor];
        };
        const ChannelBlock part{
            .rows = rows,
            .columns = has_channels_inside_ ? std::min(strip_channels_, channels() - channel)
                                            : row_length_,
            .x = tensors.x + offset(0),
            .x_stride = rows_.inner().strides[0],
            .gradient = tensors.gradient == nullptr ? nullptr : tensors.gradient + offset(1),
            .gradient_stride = rows_.inner().strides[1],
            .centres = tensors.centres == nullptr ? nullptr : tensors.centres + channel};
        body(part, channel, block, offset(2));
      });
    }
  });
}

void ChannelGrid::add_moments(const ChannelBlock& tensors, double* moments, Team& team) const {
  const MomentKernel add =
      has_channels_inside_ ? kernels_.add_column_moments : kernels_.add_whole_moments;
  const int64_t size = (tensors.centres == nullptr ? 1 : 2) * channels();
  std::fill_n(moments, blocks_ * size, 0.0);
  for_each_part(tensors, team,
                [&](const ChannelBlock& part, int64_t channel, int64_t block, int64_t /*result*/) {
                  double* sums = moments + block * size + channel;
                  add(part, sums, sums + channels());
                });
  for (int64_t block = 1; block < blocks_; ++block) {
    std::transform(moments, moments + size, moments + block * size, moments, std::plus());
  }
}

void ChannelGrid::map(const ChannelBlock& tensors, const ChannelMap& map, Team& team) const {
  const ChannelMapKernel kernel = has_channels_inside_ ? kernels_.map_columns : kernels_.map_whole;
  for_each_part(tensors, team,
                [&](const ChannelBlock& part, int64_t channel, int64_t /*block*/, int64_t result) {
                  kernel(part, {.slopes = map.slopes + channel,
                                .offsets = map.offsets + channel,
                                .gains = map.gains + channel,
                                .result = map.result + result,
                                .result_stride = rows_.inner().strides[2]});
                });
}

PlanPointer plan_channel_sums(const NodeView& node, const Kernels& kernels) {
  // Fewer would not repay the sums in f64 that each channel ends with.
  constexpr int64_t least_places = 32;
  if (node.name() != "reduce_sum" || node.input(0).dtype != TN_F32) {
    return nullptr;
  }
  const tn_tensor_type& x = node.input(0);
  const std::span<const int64_t> axes = node.integers("axes");
  const tn_tensor_type result = portable::spread_result(node.output(), x, axes);
  std::vector<StridedLoop<2>::Dimension> kept;
  std::vector<ChannelGrid::Loop::Dimension> reduced;
  for (uint32_t axis = 0; axis < x.rank; ++axis) {
    const int64_t stride = x.strides[axis];
    if (std::ranges::count(axes, axis) == 0) {
      kept.push_back({x.shape[axis], {stride, result.strides[axis]}});
    } else {
      reduced.push_back({x.shape[axis], {stride, stride, stride}});
    }
  }
  const auto results = StridedLoop<2>::in_memory_order(kept);
  const auto places = ChannelGrid::Loop::in_memory_order(reduced);
  const auto [stride, result_stride] = results.inner().strides;
  const ChannelGrid::Loop::Dimension channels{results.count(), {stride, stride, stride}};
  const bool is_one_row = places.outer_dimensions().empty() && is_contiguous(places.inner());
  if (!results.outer_dimensions().empty() || is_one_row || places.count() < least_places ||
      !ChannelGrid::suits(channels, places)) {
    return nullptr;
  }
  return std::make_unique<ChannelSumPlan>(ChannelGrid(channels, places, kernels), result_stride);
}

}  // namespace tenon::cpu
