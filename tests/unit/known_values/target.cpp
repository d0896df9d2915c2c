#include "tests/unit/known_values/target.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <sstream>

#include "bindings/schemas/schema.h"

namespace tenon::known_values {
namespace {

// Wider than any vector, and a multiple of every device's alignment.
constexpr uint64_t guard_size = 512;
// NaN around inputs spoils a result that reads past them. Outputs need another pattern, or writing
// such a NaN past their end would go unseen.
constexpr std::byte input_guard{0xFF};
constexpr std::byte output_guard{0xA5};

const Runtime& runtime() {
  static const Runtime instance = Runtime::create();
  return instance;
}

NamedValue parse_option(const std::string& option) {
  const size_t equals = option.find('=');
  if (equals == std::string::npos) {
    throw std::invalid_argument("TENON_TEST_DEVICE: " + option + " is not NAME=VALUE");
  }
  const std::string text = option.substr(equals + 1);
  int64_t integer = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), integer);
  const bool is_integer = error == std::errc() && end == text.data() + text.size();
  return {option.substr(0, equals), is_integer ? Value(integer) : Value(text)};
}

Device open_device() {
  const char* setting = std::getenv("TENON_TEST_DEVICE");
  std::istringstream parts(setting == nullptr ? "reference" : setting);
  std::string name;
  std::getline(parts, name, ',');
  NamedValues options;
  for (std::string option; std::getline(parts, option, ',');) {
    options.push_back(parse_option(option));
  }
  return Device(runtime(), name, options);
}

// An array's storage on the device, between guards.
class Guarded {
 public:
  Guarded(const Stream& stream, const Array& array, std::byte guard)
      : stream_(stream),
        array_(array),
        guard_(guard),
        memory_(device(), array.storage.size() + 2 * guard_size) {
    std::vector bytes(memory_.size(), guard);
    std::ranges::copy(array.storage, bytes.begin() + guard_size);
    stream.write(memory_, bytes);
  }

  [[nodiscard]] Binding binding() const { return {memory_, guard_size + array_.offset}; }

  [[nodiscard]] Array read() const {
    const auto bytes = stream_.read<std::byte>(memory_);
    const auto intact = [&](auto start) {
      return std::all_of(start, start + guard_size, [&](std::byte byte) { return byte == guard_; });
    };
    CHECK_MESSAGE(intact(bytes.begin()), "the guard in front of an operand was written");
    CHECK_MESSAGE(intact(bytes.end() - guard_size), "the guard behind an operand was written");
    return {array_.type, {bytes.begin() + guard_size, bytes.end() - guard_size}, array_.offset};
  }

  void check_unchanged() const {
    const bool unchanged = read().storage == array_.storage;
    CHECK_MESSAGE(unchanged, "an input was written");
  }

 private:
  Stream stream_;
  Array array_;
  std::byte guard_;
  Memory memory_;
};

enum class Role { output, first_input };

// Gives what `written` holds after a launch that reads `inputs`.
Array launch(const Operator& op, std::span<const Array> inputs, const Array& written, Role role) {
  const Stream stream(device());
  const Guarded result(stream, written, output_guard);
  std::vector<Binding> input_bindings;
  std::vector<Binding> output_bindings;
  (role == Role::output ? output_bindings : input_bindings).push_back(result.binding());

  std::vector<Guarded> sources;
  for (const Array& input : inputs) {
    if (input.type.dtype != 0) {
      input_bindings.push_back(sources.emplace_back(stream, input, input_guard).binding());
    }
  }
  op.launch(stream, input_bindings, output_bindings);
  stream.synchronize();
  for (const Guarded& source : sources) {
    source.check_unchanged();
  }
  return result.read();
}

Array launch_with_dense_output(const Operator& op, std::span<const Array> inputs) {
  return launch(op, inputs, poisoned(op.output_type(0)), Role::output);
}

OperatorDescription describe(const Node& node) {
  OperatorDescription description{.name = node.name, .attributes = node.attributes};
  for (const Array& input : node.inputs) {
    description.inputs.push_back(input.type);
  }
  return description;
}

Array whole_storage(const Array& view) {
  const auto length = static_cast<int64_t>(view.storage.size() / dtype_size(view.type.dtype));
  return {dense(view.type.dtype, {length}), view.storage};
}

}  // namespace

const Device& device() {
  static const Device instance = open_device();
  return instance;
}

Array run(const std::string& name, const std::vector<Array>& inputs,
          const NamedValues& attributes) {
  return launch_with_dense_output(Operator(device(), describe({name, inputs, attributes})), inputs);
}

Array run_for_output(const Node& node, size_t output) {
  Program program;
  std::vector<tn_tensor_id> inputs;
  for (const Array& input : node.inputs) {
    inputs.push_back(program.input(input));
  }
  return program.run(program.outputs(node.name, inputs, node.attributes).at(output));
}

Array run_into(const Array& output, const Node& node) {
  OperatorDescription description = describe(node);
  description.outputs = {output.type};
  return whole_storage(launch(Operator(device(), description), node.inputs, output, Role::output));
}

Array run_in_place(const Node& node) {
  const Operator op(device(), describe(node), {{"in_place", 0}});
  return whole_storage(
      launch(op, std::span(node.inputs).subspan(1), node.inputs.front(), Role::first_input));
}

Program::Program() : graph_(runtime()) {}

tn_tensor_id Program::input(const Array& array) {
  inputs_.push_back(array);
  return input_ids_.emplace_back(
      graph_.input("input " + std::to_string(inputs_.size()), array.type));
}

tn_tensor_id Program::node(const std::string& name, const std::vector<tn_tensor_id>& inputs,
                           const NamedValues& attributes) {
  return graph_.node(name, inputs, attributes);
}

std::vector<tn_tensor_id> Program::outputs(const std::string& name,
                                           const std::vector<tn_tensor_id>& inputs,
                                           const NamedValues& attributes) {
  static const auto all = schemas::read_schemas(runtime());
  const auto schema = std::ranges::find(all, name, &schemas::Schema::name);
  REQUIRE(schema != all.end());
  return graph_.node_with_outputs(count_of(schema->outputs), name, inputs, attributes);
}

tn_tensor_id Program::cast(tn_tensor_id tensor, tn_dtype dtype) {
  return node("cast", {tensor}, {{"dtype", dtype}});
}

Array Program::run(tn_tensor_id result) {
  graph_.output("result", result);
  return launch_with_dense_output(graph_.compile(device()), inputs_);
}

Array Program::run_over_first_input(tn_tensor_id result) {
  graph_.update_state(input_ids_.front(), result);
  return launch(graph_.compile(device()), std::span(inputs_).subspan(1), inputs_.front(),
                Role::first_input);
}

}  // namespace tenon::known_values
