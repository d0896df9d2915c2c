// One use of one operator: its operands, where they lie and what they hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bindings/schemas/schema.h"
#include "tests/conformance/data/layout.h"
#include "tests/conformance/data/random.h"
#include "tests/conformance/data/tensor.h"

namespace tenon::conformance {

// How an input reaches the operator.
enum class Source : uint8_t {
  memory,
  scalar,               // a host value in the binding
  constant,             // which the driver may pack
  transposed_constant,  // stored with its last two dimensions swapped, as checkpoints do
  previous,             // the same memory as the input before it
};

enum class BadIndex : uint8_t { none, past_end, before_start, past_32_bits };

struct TrialInput : schemas::CaseInput {
  tn_dtype dtype = 0;
  Layout layout = Layout::dense;
  Source source = Source::memory;
};

struct Trial {
  std::shared_ptr<const schemas::Schema> schema;
  std::vector<TrialInput> inputs;
  NamedValues attributes;
  Layout output_layout = Layout::dense;
  std::map<size_t, size_t> overwritten;  // by input: the output that replaces it
  BadIndex bad_index = BadIndex::none;
  bool all_edges = false;  // the inputs hold every combination of their special values

  [[nodiscard]] const schemas::Operand& operand(const TrialInput& input) const {
    return schema->inputs[input.operand];
  }
  [[nodiscard]] const TrialInput* find_input(const std::string& name) const;
  [[nodiscard]] const Value* attribute(const std::string& name) const;

  // The input that an output replaces, if any.
  [[nodiscard]] std::optional<size_t> replaced_by(size_t output) const;

  // Whether an input holds indices or lengths, as opposed to data.
  [[nodiscard]] bool is_index(const TrialInput& input) const;
  // The size of the dimension that such an input refers to.
  [[nodiscard]] int64_t index_extent(const TrialInput& input) const;
};

// A case of a schema, as it is written.
Trial make_trial(const std::shared_ptr<const schemas::Schema>& schema, const schemas::Case& written,
                 const schemas::Typing& typing);

// The same node on dense memory, with nothing in place.
Trial plain(Trial trial);

// `data` gives the constants, and may be empty if there are none.
Graph build_graph(const Runtime& runtime, const Trial& trial, const Tensors& data,
                  std::vector<tn_tensor_type>& out_types);

// The types of the outputs, or nothing if the shape rule refuses the trial. Needs no device.
std::optional<std::vector<tn_tensor_type>> infer(const Runtime& runtime, const Trial& trial);

Tensors make_inputs(const Trial& trial, Random& random);

std::string show(const Value& value);

// As in "matmul(a: f32[2, 3], b: f32[3, 4])".
std::string describe(const Trial& trial);

}  // namespace tenon::conformance
