// Chooses the order in which the dimensions of each temporary lie. A kernel's result is born in the
// order that the kernel prefers, and the steps between such kernels keep it, so that a network
// which wants its channels last is reordered only where it starts and ends.
#pragma once

#include "hal/compiler/program.h"

namespace tenon::hal {

// Dimensions, outermost first. Empty for row-major.
using Order = std::vector<uint32_t>;

// Without gaps. Row-major unless the order is of the type's rank.
View in_order(const TensorType& type, const Order& order);

// Whether the dimensions along which `view` moves come in the same order as in `model`.
bool lies_like(const View& view, const View& model, std::span<const int64_t> symbols);

class Layouts {
 public:
  Layouts(const PlacedGraph& graph, Device& device, const std::vector<bool>& is_live);

  // For an output of a step whose inputs are settled.
  Order choose(const Step& step, size_t output) const;
  // The order that the step takes over from an input, if it is of a kind that does.
  Order followed(const Step& step) const;
  // What the first kernel that the tensor leads to would prefer.
  const Order& wish(TensorId id) const { return wishes_[id]; }

  // A tensor's place in the outermost of the concatenations that it becomes part of.
  struct Part {
    TensorId whole = TN_NO_TENSOR;
    Shape start;
  };
  // Concatenations that `is_bound` marks, by tensor, get no parts and are none.
  std::vector<Part> find_parts(const std::vector<bool>& is_bound) const;

 private:
  void ask_kernel(Device& device, KernelSource& source, const Node& node);
  Order note_order(const View& view);

  const Ir& ir_;
  const std::vector<bool>& is_live_;
  std::vector<int64_t> symbols_;
  std::vector<Order> known_;      // every order that some kernel prefers
  std::vector<Order> preferred_;  // these two by tensor
  std::vector<Order> wishes_;
};

}  // namespace tenon::hal
