// The private layout of a convolution's weight, in its own dtype. Each group's output channels are
// cut into panels. A panel has a row for each input channel of each tap, padded to whole vectors.
// A depthwise weight counts as one group with one input, in a single panel.
#pragma once

#include "drivers/cpu/plan.h"
#include "kernels/cpu/window_kernels.h"

namespace tenon::cpu {

constexpr uint32_t first_spatial_axis = 2;  // of a weight or an image

class Filters {
 public:
  // The tag in which a convolution takes its weight.
  static uint64_t layout_for(const NodeView& node, const Kernels& kernels);
  static bool is_layout(uint64_t layout);

  Filters(const tn_tensor_type& weight, uint64_t layout, const Kernels& kernels);
  Filters(const NodeView& node, const Kernels& kernels)
      : Filters(node.input(1), layout_for(node, kernels), kernels) {}

  bool is_transposed() const { return kind_ == Kind::transposed; }
  bool is_depthwise() const { return kind_ == Kind::depthwise; }
  tn_dtype dtype() const { return weight_.dtype; }
  int64_t groups() const { return groups_; }
  // These three are of one group.
  int64_t inputs() const { return inputs_; }
  int64_t outputs() const { return outputs_; }
  int64_t panels() const { return divide_up(outputs_, panel_width_); }
  int64_t taps() const { return taps_; }

  struct Panel {
    int64_t first_input;   // among the channels of x
    int64_t first_output;  // among those of the result
    int64_t columns;
    int64_t width;   // of a row, with its padding
    int64_t offset;  // in elements
  };
  // `index` counts on through all the groups.
  Panel panel(int64_t index) const;

  int64_t count() const { return groups_ * padded(outputs_) * taps_ * inputs_; }
  uint64_t size() const { return count() * element_size(dtype()); }
  void pack(const std::byte* source, std::byte* target, Team& team) const;

  // Packs some of a panel's inputs as if they were all that it had.
  void pack_part(const std::byte* source, const Panel& part, int64_t first_input, int64_t inputs,
                 std::byte* target) const;

  bool is_packed() const { return is_layout(weight_.layout); }
  // A weight that is no constant is packed by each launch, at the start of its workspace.
  uint64_t workspace_size() const;
  const std::byte* packed(const Operands& operands, Team& team) const;

 private:
  enum class Kind : uint8_t { direct = 1, transposed, depthwise };

  int64_t padded(int64_t columns) const { return divide_up(columns, lanes_) * lanes_; }
  int64_t tap_offset(int64_t tap) const;

  tn_tensor_type weight_;
  BlockKernel copy_;
  void (*copy_taps_)(const FilterCopy& copy) = nullptr;  // if the weight suits it
  Kind kind_;
  int64_t lanes_;
  int64_t groups_;
  int64_t inputs_;
  int64_t outputs_;
  int64_t taps_ = 1;
  int64_t panel_width_;
};

}  // namespace tenon::cpu
