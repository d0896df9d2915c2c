// One node with its data, run through the public ABI on `reference` and on every build of `cpu`.
#pragma once

#include <cstddef>
#include <string>
#include <tenon/tenon.hpp>
#include <vector>

namespace tenon::cpu::testing {

const Runtime& runtime();

struct Operand {
  // Seeded values from -1 to 1, or seeded flags. Without strides it is dense.
  Operand(tn_dtype dtype, const Dims& shape, const Dims& strides = {});
  // An optional input that is left out.
  Operand() = default;

  static Operand indices(const Dims& shape, const std::vector<int64_t>& values);

  // Makes a dense operand a constant of the graph, seen through a transpose if one is given.
  Operand constant(const Dims& transposition = {}) const;

  tn_tensor_type type{};
  std::vector<std::byte> bytes;
  bool is_constant = false;
  Dims permutation;
};

struct Trial {
  Operator compile(const Device& device) const;
  // The result's memory, with the gaps between its elements and a guard behind them.
  std::vector<std::byte> run(const Device& device) const;

  // Requires of every build that it runs the node itself, agrees with the reference on the result
  // to within `tolerance` (or, for 0, bit for bit), and gives the same bits on one thread as on
  // three.
  void check(double tolerance) const;

  std::string name;
  std::vector<Operand> inputs;
  NamedValues attributes;
  Dims result_strides;
};

}  // namespace tenon::cpu::testing
