#include "tests/fuzz/graph_calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tenon::fuzz {
namespace {

constexpr int64_t largest_symbol = 65;
constexpr double most_launched_elements = 1 << 17;

bool is_small_type(const tn_tensor_type& type) {
  double count = 1;
  for (const int64_t size : shape_of(type)) {
    count *= static_cast<double>(TN_DIM_IS_SYMBOLIC(size) ? 8 : std::max<int64_t>(size, 1));
  }
  return count <= most_launched_elements;
}

Dims dense_strides_of(const tn_tensor_type& type) {
  Dims strides(type.rank);
  uint64_t stride = 1;
  for (uint32_t axis = type.rank; axis-- > 0;) {
    strides[axis] = static_cast<int64_t>(stride);
    stride *= static_cast<uint64_t>(type.shape[axis]);
  }
  return strides;
}

void vary_list(Dims& list, Choices& choices) {
  if (choices.strays()) {
    list.resize(choices.below(TN_MAX_RANK + 1), 1);
  }
  for (int64_t& entry : list) {
    entry = choices.around(entry);
  }
}

tn_tensor_type vary_type(tn_tensor_type type, Choices& choices) {
  if (type.dtype == 0 || !choices.strays()) {
    return type;
  }
  Dims shape = shape_of(type);
  vary_list(shape, choices);
  type = dense(choices.strays() ? choices.pick(all_dtypes) : type.dtype, shape);
  if (choices.strays()) {
    const Dims strides = dense_strides_of(type);
    type.layout = choices.around(TN_LAYOUT_STRIDED);
    for (uint32_t axis = 0; axis < type.rank; ++axis) {
      type.strides[axis] = choices.around(strides[axis]);
    }
  }
  return type;
}

Value vary_value(const schemas::Attribute& attribute, const Value* usual, Choices& choices) {
  if (!attribute.choices.empty()) {
    return choices.pick(attribute.choices);
  }
  if (attribute.type == "real") {
    return edge_real(choices.byte());
  }
  if (usual != nullptr && usual->kind() == TN_VALUE_INTEGERS) {
    Dims list = usual->integers();
    vary_list(list, choices);
    return list;
  }
  return choices.strays() ? Value(Dims(choices.below(4), edge_integer(choices.byte())))
                          : Value(edge_integer(choices.byte()));
}

// Cases with large shapes test speed or limits, and would take too long here.
const schemas::Case& choose_case(const schemas::Schema& schema, Choices& choices) {
  const schemas::Case& chosen = choices.pick(schema.cases);
  const auto is_tiny = [](const schemas::CaseInput& input) {
    return element_count(dense(TN_U8, input.shape)) <= 4096;
  };
  return std::ranges::all_of(chosen.inputs, is_tiny) ? chosen : schema.cases.front();
}

OperatorDescription choose_node(const schemas::Schema& schema, Choices& choices) {
  std::vector<tn_dtype> dtypes = schemas::main_dtypes(schema);
  std::ranges::rotate(dtypes, std::ranges::find(dtypes, TN_F32));
  const tn_dtype dtype = choices.pick(dtypes);
  OperatorDescription node = schemas::node_of(schema, choose_case(schema, choices), dtype);
  // A size that changes in one operand must mostly change in all.
  if (!node.inputs.empty() && choices.strays()) {
    const int64_t before = node.inputs[0].shape[choices.below(std::max(node.inputs[0].rank, 1U))];
    const int64_t after = edge_integer(choices.byte());
    for (tn_tensor_type& type : node.inputs) {
      std::ranges::replace(type.shape, before, after);
    }
  }
  for (const schemas::Attribute& attribute : schema.attributes) {
    if (choices.strays()) {
      const Value* usual = schemas::attribute_value(schema, node.attributes, attribute.name);
      schemas::set_value(node.attributes, attribute.name, vary_value(attribute, usual, choices));
    }
  }
  for (tn_tensor_type& type : node.inputs) {
    type = vary_type(type, choices);
  }
  return node;
}

NamedValues choose_options(Choices& choices) {
  static const NamedValues options{
      {"fallback", 1},     {"skip_passes", "all"},
      {"precision", "O1"}, {"precision", "O2"},
      {"precision", "O3"}, {"precision_dtype", "bf16"},
      {"explain", 1},      {"precision_keep", "add,x"},
      {"profile", 1},      {"skip_passes", ",,x"},
      {"in_place", 0},     {"in_place", 1},
  };
  NamedValues chosen;
  while (choices.strays()) {
    chosen.push_back(choices.pick(options));
  }
  return chosen;
}

// Zeros are valid indices. Other bytes are not, which a launch must report.
Memory filled_memory(const Device& device, const Stream& stream, uint64_t size, uint8_t byte) {
  Memory memory(device, size, TN_MEMORY_DEVICE, stream.get());
  stream.fill(memory, 0, byte, size);
  return memory;
}

// The bytes before and from its first element. What overflows here is for Tenon to refuse.
std::pair<uint64_t, uint64_t> reach_of(const tn_tensor_type& type) {
  uint64_t before = 0;
  uint64_t after = 1;
  for (uint32_t axis = 0; axis < type.rank; ++axis) {
    const uint64_t steps = std::max<int64_t>(type.shape[axis] - 1, 0);
    const uint64_t reach = steps * static_cast<uint64_t>(type.strides[axis]);
    type.strides[axis] < 0 ? before -= reach : after += reach;
  }
  return {before * dtype_size(type.dtype), after * dtype_size(type.dtype)};
}

}  // namespace

const std::vector<schemas::Schema>& local_schemas() {
  static const std::vector<schemas::Schema> all = [] {
    std::vector<schemas::Schema> read = schemas::read_schemas(shared_runtime());
    std::erase_if(read, [](const auto& schema) { return schema.operator_class == "collective"; });
    return read;
  }();
  return all;
}

void GraphDraft::add_symbol(Choices& choices) {
  const int64_t minimum = choices.around(1);
  const int64_t maximum = choices.around(largest_symbol);
  tokens_.push_back(graph_.symbol(fmt::format("s{}", tokens_.size()), minimum, maximum));
}

void GraphDraft::combine_dims(Choices& choices) {
  static constexpr const char* operations[] = {"add",    "subtract", "multiply",
                                               "divide", "minimum",  "maximum"};
  const auto operand = [&] {
    const int64_t dim = choices.around(tokens_.empty() ? 2 : choices.pick(tokens_));
    is_small_ = is_small_ && (TN_DIM_IS_SYMBOLIC(dim) || (dim >= -4 && dim <= 4));
    return dim;
  };
  const int64_t left = operand();
  const int64_t right = operand();
  is_small_ = is_small_ && tokens_.size() < 4;
  tokens_.push_back(graph_.combine(choices.pick(operations), left, right));
}

tn_tensor_id GraphDraft::remember(tn_tensor_id tensor) {
  is_small_ = is_small_ && is_small_type(graph_.type(tensor));
  return tensors_.emplace_back(tensor);
}

tn_tensor_id GraphDraft::recent_tensor(Choices& choices) const {
  return tensors_.empty() ? 1 : tensors_.rbegin()[static_cast<int>(choices.below(tensors_.size()))];
}

tn_tensor_id GraphDraft::add_operand(tn_tensor_type type, Choices& choices) {
  if (type.dtype == 0) {
    return TN_NO_TENSOR;
  }
  const uint8_t source = choices.byte();
  if (source >= 192) {
    return recent_tensor(choices);
  }
  if (source >= 128 && is_small_type(type)) {
    const std::vector<uint8_t> bytes(std::min<uint64_t>(dense_size(type), 1 << 20),
                                     type.dtype == TN_BOOL ? 1 : choices.byte());
    return remember(graph_.constant(Constant(type, bytes.data())));
  }
  return remember(graph_.input("x", type));
}

void GraphDraft::add_node(Choices& choices) {
  const schemas::Schema& schema = choices.pick(local_schemas());
  OperatorDescription node = choose_node(schema, choices);
  // One size of the case becomes a symbol, wherever it stands.
  if (!tokens_.empty() && !node.inputs.empty() && choices.byte() % 2 == 0) {
    const int64_t size = node.inputs[0].shape[choices.below(std::max(node.inputs[0].rank, 1U))];
    const int64_t token = choices.pick(tokens_);
    for (tn_tensor_type& type : node.inputs) {
      std::ranges::replace(type.shape, size, token);
    }
  }
  std::vector<tn_tensor_id> inputs;
  for (const tn_tensor_type& type : node.inputs) {
    inputs.push_back(add_operand(type, choices));
  }
  for (const tn_tensor_id output :
       graph_.node_with_outputs(count_of(schema.outputs), node.name, inputs, node.attributes)) {
    remember(output);
  }
}

void GraphDraft::add_output(Choices& choices) {
  const tn_tensor_id tensor = recent_tensor(choices);
  Dims strides;
  if (choices.strays()) {
    const tn_tensor_type type = graph_.type(tensor);
    for (uint32_t axis = 0; axis < type.rank; ++axis) {
      strides.push_back(choices.around(type.strides[axis]));
    }
  }
  graph_.output("y", tensor, strides);
}

void GraphDraft::update_state(Choices& choices) {
  const tn_tensor_id value = recent_tensor(choices);
  graph_.update_state(1 + choices.below(tensors_.size() + 1), value);
}

Compiled GraphDraft::compile(const Device& device, Choices& choices) const {
  return {graph_.compile(device, choose_options(choices)), is_small_};
}

Compiled create_operator(const Device& device, Choices& choices) {
  OperatorDescription node = choose_node(choices.pick(local_schemas()), choices);
  const NamedValues options = choose_options(choices);
  Compiled compiled{Operator(device, node, options)};
  for (uint32_t index = 0; index < compiled.op.count("output"); ++index) {
    const tn_tensor_type type = compiled.op.output_type(index);
    compiled.is_small = compiled.is_small && is_small_type(type);
    node.outputs.push_back(vary_type(type, choices));
  }
  compiled.is_small = compiled.is_small && std::ranges::all_of(node.inputs, is_small_type);
  if (choices.strays()) {
    compiled.op = Operator(device, node, options);
  }
  return compiled;
}

void launch(const Compiled& compiled, const Device& device, const Stream& stream,
            const Memory& spare, Choices& choices) {
  const Operator& op = compiled.op;
  Dims symbols(op.count("symbol"));
  for (int64_t& symbol : symbols) {
    symbol = choices.around(3);
  }
  const uint64_t workspace_size = op.workspace_size(symbols);
  if (!compiled.is_small || std::ranges::any_of(symbols, [](int64_t size) { return size > 17; })) {
    return;
  }
  std::vector<Memory> memories;
  const auto bind = [&](const tn_tensor_type& type) {
    static constexpr uint64_t scalar = 1;
    const auto [before, after] = reach_of(type);
    if (!choices.strays()) {
      memories.push_back(filled_memory(device, stream, before + after, 0));
      return Binding(memories.back(), before);
    }
    const uint8_t byte = type.dtype == TN_BOOL ? 1 : choices.byte();
    const uint64_t shift = choices.around(0);
    memories.push_back(filled_memory(device, stream, before + after + (shift % 128), byte));
    // The spare's bytes may be no booleans.
    const bool takes_spare = type.dtype != TN_BOOL && choices.strays();
    return choices.strays() ? Binding::scalar(&scalar)
                            : Binding(takes_spare ? spare : memories.back(), before + shift);
  };
  std::vector<Binding> inputs;
  for (uint32_t index = 0; index < op.count("input"); ++index) {
    inputs.push_back(bind(op.input_type(index, symbols)));
  }
  std::vector<Binding> outputs;
  for (uint32_t index = 0; index < op.count("output"); ++index) {
    outputs.push_back(bind(op.output_type(index, symbols)));
  }
  const Binding workspace = choices.strays()
                                ? bind(strided(TN_U8, {static_cast<int64_t>(workspace_size)}, {1}))
                                : Binding();
  op.launch(stream, inputs, outputs, symbols, workspace);
}

}  // namespace tenon::fuzz
