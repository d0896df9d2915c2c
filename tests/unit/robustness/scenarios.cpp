#include "tests/unit/robustness/scenarios.h"

#include <tenon/model.h>
#include <tenon/onnx.h>

#include <algorithm>
#include <array>
#include <protozero/pbf_writer.hpp>

#include "tests/models/seeded_checkpoint.h"

namespace tenon::testing {
namespace {

using Four = std::array<float, 4>;

void expect(bool holds, const char* what) {
  if (!holds) {
    heap::end_shortage();
    throw std::logic_error(what);
  }
}

Four read_four(const Stream& stream, const Memory& memory) {
  Four values{};
  stream.read(memory, 0, values.data(), sizeof(values));
  return values;
}

// Calls `make`, which takes the place for a handle of the model library.
template <typename Raw, typename Make>
auto own(void (*release)(Raw*), const Make& make) {
  Raw* raw = nullptr;
  insist([&] { check(make(&raw)); });
  return std::unique_ptr<Raw, void (*)(Raw*)>(raw, release);
}

void use_imported_memory(const Device& device, const Stream& stream) {
  alignas(64) Four values{5, 6, 7, 8};
  int releases = 0;
  {
    const tn_import request{.size = sizeof(request),
                            .byte_count = sizeof(values),
                            .host_address = values.data(),
                            .release = [](void* count) { ++*static_cast<int*>(count); },
                            .user = &releases};
    const Memory imported = insist([&] { return Memory(device, request); });
    const Four read = insist([&] {
      stream.clear_error();
      return read_four(stream, imported);
    });
    expect(read == values, "imported memory is read wrongly");
  }
  expect(releases == 1, "imported memory is not released once");
}

// The field numbers are those of onnx.proto.
void add_onnx_value(protozero::pbf_writer& graph, uint32_t field, const char* name) {
  protozero::pbf_writer value(graph, field);
  value.add_string(1, name);
  protozero::pbf_writer type(value, 2);
  protozero::pbf_writer tensor(type, 1);
  tensor.add_int32(1, 1);
  protozero::pbf_writer shape(tensor, 2);
  protozero::pbf_writer(shape, 1).add_string(2, "rows");
  protozero::pbf_writer(shape, 1).add_int64(1, 2);
}

void add_onnx_node(protozero::pbf_writer& graph, const char* operator_name,
                   std::initializer_list<const char*> inputs, const char* output) {
  protozero::pbf_writer node(graph, 1);
  for (const char* input : inputs) {
    node.add_string(1, input);
  }
  node.add_string(2, output);
  node.add_string(4, operator_name);
}

}  // namespace

Device open_cpu() {
  const Runtime runtime = insist([] { return Runtime::create(); });
  try {
    return insist([&] { return Device(runtime, "cpu", {{"threads", 2}}); });
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("oneTBB ran out of memory") == std::string_view::npos) {
      throw;
    }
    return Device(runtime, "cpu", {{"threads", 1}});
  }
}

void start_up() {
  const Device device = open_cpu();
  const Stream stream = insist([&] { return Stream(device); });
  const Memory memory = insist([&] { return Memory(device, sizeof(Four)); });
  const Operator negate =
      insist([&] { return Operator(device, {"neg", {dense(TN_F32, {4})}}, {{"in_place", 0}}); });
  const Four negated = insist([&] {
    stream.clear_error();
    stream.write(memory, Four{1, 2, 3, 4});
    negate.launch(stream, {memory}, {});
    return read_four(stream, memory);
  });
  expect(negated == Four{-1, -2, -3, -4}, "the first operator is wrong");
}

void use_streams(const Device& device) {
  const Stream first = insist([&] { return Stream(device, {{"asynchronous", 1}}); });
  const Stream second = insist([&] { return Stream(device); });
  const Event start = insist([&] { return Event(device, {{"timing", 1}}); });
  const Event written = insist([&] { return Event(device, {{"timing", 1}}); });
  const Memory table = insist([&] { return Memory(device, sizeof(Four)); });
  const Memory result = insist([&] { return Memory(device, sizeof(Four)); });
  const Memory pinned = insist([&] { return Memory(device, sizeof(Four), TN_MEMORY_PINNED); });
  const Operator gather = insist(
      [&] { return Operator(device, {"gather", {dense(TN_F32, {4}), dense(TN_I32, {4})}}); });
  insist([&] { return table.query("address"); });

  const auto gather_at = [&](const std::array<int32_t, 4>& positions) {
    first.clear_error();
    second.clear_error();
    const Memory indices(device, sizeof(positions), TN_MEMORY_DEVICE, first.get());
    first.record(start);
    first.fill(result, 0, 0xFF, sizeof(Four));
    first.write(table, Four{1, 2, 3, 4});
    first.write(indices, positions);
    gather.launch(first, {table, indices}, {result});
    first.record(written);
    second.wait(written);
    second.copy(pinned, 0, result, 0, sizeof(Four));
    expect(written.nanoseconds_since(start) >= 0, "time runs backwards");
    return read_four(second, pinned);
  };
  const bool is_bad_index_reported = insist([&] {
    try {
      gather_at({0, 1, 2, 9});
    } catch (const Error& error) {
      if (error.status() != TN_ERROR_OUT_OF_RANGE) {
        throw;
      }
      return true;
    }
    return false;
  });
  expect(is_bad_index_reported, "a bad index is not reported");
  expect(insist([&] { return gather_at({3, 2, 1, 0}); }) == Four{4, 3, 2, 1}, "gather is wrong");

  if (insist([&] { return device.query("host_addressable").integer(); }) != 0) {
    use_imported_memory(device, second);
  }
  insist([&] { device.trim(); });
}

void use_graph(const Runtime& runtime, const Device& device) {
  Graph graph = insist([&] { return Graph(runtime); });
  const int64_t pairs = insist([&] { return graph.symbol("pairs", 1, 8); });
  const int64_t rows = insist([&] { return graph.combine("multiply", pairs, 2); });
  const tn_tensor_id x = insist([&] { return graph.input("x", dense(TN_F32, {rows, 2})); });
  const tn_tensor_id state = insist([&] { return graph.input("state", dense(TN_F32, {2})); });
  const Four swap{0, -1, -1, 0};
  const Constant constant = insist([&] { return Constant(dense(TN_F32, {2, 2}), swap.data()); });
  const tn_tensor_id negated = insist([&] { return graph.constant(constant); });
  const tn_tensor_id weight = insist([&] { return graph.node("neg", {negated}); });
  const tn_tensor_id product = insist([&] { return graph.node("matmul", {x, weight}); });
  const tn_tensor_id sum = insist([&] { return graph.node("add", {product, state}); });
  const tn_tensor_id square = insist([&] { return graph.node("mul", {sum, sum}, {}, "square"); });
  const tn_tensor_id next = insist([&] { return graph.node("neg", {state}); });
  insist([&] { graph.output("y", square); });
  insist([&] { graph.update_state(state, next); });
  const Operator op = insist([&] { return graph.compile(device); });

  const Stream stream = insist([&] { return Stream(device); });
  for (const int64_t size : {1, 2}) {
    const Four y = insist([&] {
      stream.clear_error();
      const Memory input(device, size * sizeof(Four));
      const Memory kept(device, sizeof(Four));
      const Memory output(device, size * sizeof(Four));
      stream.fill(input, 0, 0, input.size());
      stream.write(input, Four{1, 2, 3, 4});
      stream.write(kept, Four{1, 2});
      op.launch(stream, {input, kept}, {output}, {size});
      return read_four(stream, output);
    });
    expect(y == Four{9, 9, 25, 25}, "the graph's output is wrong");
  }
}

std::vector<float> use_language_model(const Runtime& runtime, const Device& device,
                                      const std::filesystem::path& folder) {
  const auto model = own(tn_model_release, [&](tn_model** out) {
    return tn_model_load(runtime.get(), device.get(), folder.c_str(), nullptr, 0, out);
  });
  const auto sequence = own(tn_sequence_release, [&](tn_sequence** out) {
    return tn_sequence_create(model.get(), nullptr, 0, out);
  });
  auto logits = insist([] { return std::vector<float>(ModelShape().vocabulary); });
  const std::array<int64_t, 3> tokens{5, 9, 2};
  for (const uint64_t count : {3, 1}) {
    insist(
        [&] { check(tn_sequence_feed(sequence.get(), tokens.data(), count, logits.data(), 1)); });
  }
  return logits;
}

std::string tiny_onnx_model() {
  std::string bytes;
  protozero::pbf_writer model(bytes);
  model.add_int64(1, 10);
  protozero::pbf_writer(model, 8).add_int64(2, 18);
  {
    protozero::pbf_writer graph(model, 7);
    add_onnx_node(graph, "MatMul", {"x", "swap"}, "product");
    add_onnx_node(graph, "Relu", {"product"}, "y");
    add_onnx_value(graph, 11, "x");
    add_onnx_value(graph, 12, "y");
    const Four swap{0, 1, 1, 0};
    protozero::pbf_writer weight(graph, 5);
    weight.add_int64(1, 2);
    weight.add_int64(1, 2);
    weight.add_int32(2, 1);
    weight.add_packed_float(4, swap.begin(), swap.end());
    weight.add_string(8, "swap");
  }
  return bytes;
}

void use_onnx_session(const Runtime& runtime, const Device& device, const std::string& model) {
  const auto session = own(tn_session_release, [&](tn_session** out) {
    return tn_session_load_bytes(runtime.get(), device.get(), model.data(), model.size(), nullptr,
                                 0, out);
  });
  const Four x{1, -2, 3, 4};
  const auto results = own(tn_results_release, [&](tn_results** out) {
    const tn_host_tensor input{"x", x.data(), dense(TN_F32, {2, 2})};
    return tn_session_run(session.get(), &input, 1, nullptr, 0, out);
  });
  tn_host_tensor y{};
  insist([&] { check(tn_results_get(results.get(), 0, &y)); });
  expect(std::ranges::equal(std::span(static_cast<const float*>(y.data), 4), Four{0, 1, 4, 3}),
         "the session's output is wrong");
}

}  // namespace tenon::testing
