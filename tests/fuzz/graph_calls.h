// The calls that build, compile and launch graphs, with arguments that an input chooses. Each
// throws an Error if a call is refused.
#pragma once

#include <tenon/tenon.hpp>
#include <vector>

#include "bindings/schemas/schema.h"
#include "tests/fuzz/choices.h"

namespace tenon::fuzz {

// The built-in operators that need no communicator.
const std::vector<schemas::Schema>& local_schemas();

struct Compiled {
  Operator op;
  // Whether it may be launched. A vast tensor can be valid, take no memory, and compute for years.
  bool is_small = true;
};

class GraphDraft {
 public:
  explicit GraphDraft(const Runtime& runtime) : graph_(runtime) {}

  void add_symbol(Choices& choices);
  void combine_dims(Choices& choices);
  // One of a schema's cases, on new operands or on tensors that the graph has.
  void add_node(Choices& choices);
  void add_output(Choices& choices);
  void update_state(Choices& choices);
  [[nodiscard]] Compiled compile(const Device& device, Choices& choices) const;

 private:
  tn_tensor_id add_operand(tn_tensor_type type, Choices& choices);
  tn_tensor_id remember(tn_tensor_id tensor);
  tn_tensor_id recent_tensor(Choices& choices) const;

  Graph graph_;
  std::vector<int64_t> tokens_;
  std::vector<tn_tensor_id> tensors_;
  bool is_small_ = true;
};

Compiled create_operator(const Device& device, Choices& choices);

// With memory that fits, unless the input takes some of `spare` or another offset.
void launch(const Compiled& compiled, const Device& device, const Stream& stream,
            const Memory& spare, Choices& choices);

}  // namespace tenon::fuzz
