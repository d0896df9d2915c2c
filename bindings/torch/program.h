// A compiled graph, with what it takes to launch it on PyTorch's tensors. One serves a single
// operator in eager mode, and a whole forward or backward pass under torch.compile.
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/ivalue.h>

#include <string>
#include <tenon/tenon.hpp>
#include <vector>

#include "bindings/torch/tensors.h"

namespace tenon::pytorch {

// The tensors and the numbers of one call, in order.
using Slots = c10::SmallVector<c10::IValue, 8>;

// Where an input of the graph comes from.
struct Source {
  enum class Kind : uint8_t {
    tensor,         // the slot `index`
    state,          // the same, and the graph writes it
    number,         // the value of that slot, a number or a host tensor of rank 0, as `dtype`
    fitted_number,  // the same, and it is an error if it overflows
    seed,           // of the generator
    offset,         // of the generator, plus `index`
  };

  Kind kind;
  int64_t index;
  at::ScalarType dtype;
};

struct Program {
  // Appends the graph's outputs to the slots. An undefined generator stands for the default one.
  void run(Slots& slots, const at::Generator& generator) const;

  std::string name;
  c10::DeviceIndex device;
  Operator compiled;  // null if there is nothing to compute
  std::vector<Source> sources;
  std::vector<Layout> outputs;
  std::vector<std::pair<int64_t, Layout>> resized;  // the slots of `out=` that change shape
  uint64_t random_blocks;
};

}  // namespace tenon::pytorch
