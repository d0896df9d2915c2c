// Runs operators on the device under test. Outputs start poisoned and lie between guard bytes, and
// every run checks that the guards and the inputs are unchanged.
//
// TENON_TEST_DEVICE names the device and its options, as in "cpu,kernels=portable". The default is
// "reference".
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <tenon/tenon.hpp>
#include <vector>

#include "tests/unit/known_values/array.h"

namespace tenon::known_values {

const Device& device();

struct Node {
  std::string name;
  std::vector<Array> inputs;
  NamedValues attributes;
};

// Gives the result of one node.
Array run(const std::string& name, const std::vector<Array>& inputs,
          const NamedValues& attributes = {});

// Gives one result of a node with several, from a graph that wants no other.
Array run_for_output(const Node& node, size_t output);

// Each gives the whole storage that the result was written into, with rank 1: that of the view
// `output`, or that of the first input.
Array run_into(const Array& output, const Node& node);
Array run_in_place(const Node& node);

// A graph whose inputs are literals.
class Program {
 public:
  Program();

  tn_tensor_id input(const Array& array);
  tn_tensor_id node(const std::string& name, const std::vector<tn_tensor_id>& inputs,
                    const NamedValues& attributes = {});
  std::vector<tn_tensor_id> outputs(const std::string& name,
                                    const std::vector<tn_tensor_id>& inputs,
                                    const NamedValues& attributes = {});
  tn_tensor_id cast(tn_tensor_id tensor, tn_dtype dtype);
  Array run(tn_tensor_id result);
  Array run_over_first_input(tn_tensor_id result);

 private:
  Graph graph_;
  std::vector<Array> inputs_;
  std::vector<tn_tensor_id> input_ids_;
};

}  // namespace tenon::known_values
