// Every name of release 1.0's C++ headers, used with all of its arguments and with the fewest. It
// must compile against every later release's headers, and is never run.
#include <tenon/tenon.hpp>
#include <type_traits>

using namespace tenon;

// Compiles only if the argument converts to `Wanted`.
template <typename Wanted>
void gives(const std::type_identity_t<Wanted>&);

void use_errors() {
  const Error error(TN_ERROR_TIMEOUT, "late");
  gives<std::runtime_error>(error);
  gives<tn_status>(error.status());
  gives<tn_status>(to_status([] { check(TN_OK); }));
}

void use_values() {
  const NamedValues values{{"a", 1}, {"b", 0.5}, {"c", "text"}, {"d", {2, 3}}, {"e", Dims{2}}};
  gives<Value>(std::string());
  gives<Value>(std::string_view());
  const NamedValue named{.name = "a", .value = true};
  const Value value = Value::from_c(named.value.to_c());
  gives<uint32_t>(value.kind());
  gives<int64_t>(value.integer());
  gives<double>(value.real());
  gives<std::string>(value.text());
  gives<std::vector<int64_t>>(value.integers());
  gives<std::vector<tn_named_value>>(to_c(values));
  gives<uint32_t>(count_of(values));
}

void use_types() {
  static_assert(dtype_size(TN_F32) == 4);
  gives<std::span<const tn_dtype>>(all_dtypes);
  gives<tn_dtype>(dtype_from_name(dtype_name(TN_F32)));
  const tn_tensor_type type = strided(TN_F32, shape_of(dense(TN_F32, {2, 3})), {1, 2});
  gives<uint64_t>(element_count(type));
  gives<uint64_t>(dense_size(type));
}

template <typename Class, typename Raw>
void use_handle() {
  Class handle;
  handle = Class::adopt(Class::share(handle.get()).get());
  const Class copy = handle;
  gives<Handle<Class, Raw>>(copy);
  gives<Raw*>(copy.get());
  gives<bool>(static_cast<bool>(copy));
  gives<Value>(copy.query("name"));
  gives<Value>(copy.query("list.name", copy.count("list")));
}

template void use_handle<Comm, tn_comm>();
template void use_handle<Constant, tn_constant>();
template void use_handle<Device, tn_device>();
template void use_handle<Event, tn_event>();
template void use_handle<Graph, tn_graph>();
template void use_handle<Memory, tn_memory>();
template void use_handle<Operator, tn_operator>();
template void use_handle<Runtime, tn_runtime>();
template void use_handle<Stream, tn_stream>();

void use_devices(const NamedValues& options, tn_stream* stream, const tn_import& description) {
  const Device device(Runtime::create(options), "cpu", options);
  gives<std::string>(Device(Runtime::create()).name());
  device.trim();
  gives<uint64_t>(Memory(device, 4).size());
  gives<std::span<std::byte>>(Memory(device, 4, TN_MEMORY_SHARED, stream).host_span());
  gives<std::span<float>>(Memory(device, description).host_span<float>());
}

void use_streams(const Device& device, const NamedValues& options, const Memory& memory) {
  const Stream stream(device, options);
  const Event event(device, options);
  std::vector<float> host = stream.read<float>(memory);
  stream.read(memory, 0, host.data(), 4);
  stream.write(memory, 0, host.data(), 4);
  stream.write(memory, host);
  stream.write(memory, host, 4);
  stream.copy(memory, 0, memory, 4, 4);
  stream.fill(memory, 0, 0xFF, 4);
  stream.record(event);
  stream.wait(event);
  stream.clear_error();
  stream.synchronize(0);
  Stream(device).synchronize();
  event.synchronize(0);
  event.synchronize();
  gives<int64_t>(event.nanoseconds_since(Event(device)));
}

void use_operators(const Device& device, const Stream& stream, const Memory& memory,
                   const tn_tensor_type& type, const NamedValues& values) {
  const OperatorDescription node{
      .name = "neg", .inputs = {type}, .attributes = values, .outputs = {type}, .version = 1};
  const Operator op(device, node, values);
  Operator(device, {"neg", {type}, values, {type}, 1}).launch(stream, {memory}, {Binding()});
  op.launch(stream, {Binding::scalar(&type)}, {{memory, 4}}, {7}, memory);
  gives<tn_binding>(Binding(memory).get());
  gives<tn_tensor_type>(op.input_type(0));
  gives<tn_tensor_type>(op.input_type(0, {7}));
  gives<tn_tensor_type>(op.output_type(0));
  gives<tn_tensor_type>(op.output_type(0, {7}));
  gives<uint64_t>(op.workspace_size());
  gives<uint64_t>(op.workspace_size({7}));
}

struct Weights final : ConstantSource {
  const void* map() override;
  void unmap(const void* data) noexcept override;
};

void use_graphs(const Runtime& runtime, const Device& device, const NamedValues& values) {
  Graph graph(runtime);
  const int64_t size = graph.combine("add", graph.symbol("n", 1, 8), 1);
  const tn_tensor_id x = graph.input("x", dense(TN_F32, {size}));
  gives<tn_tensor_id>(graph.constant(Constant(graph.type(x), &size)));
  gives<tn_tensor_id>(graph.constant(Constant(graph.type(x), std::make_unique<Weights>())));
  gives<std::vector<tn_tensor_id>>(graph.node_with_outputs(1, "neg", {x}));
  gives<std::vector<tn_tensor_id>>(graph.node_with_outputs(1, "neg", {x}, values, "label", 1));
  graph.output("y", graph.node("neg", {x}));
  graph.output("z", graph.node("neg", {x}, values, "label"), {1});
  graph.update_state(x, x);
  gives<Operator>(graph.compile(device));
  gives<Operator>(graph.compile(device, values));
}

void use_collectives(const Runtime& runtime, const Device& device, const Stream& stream,
                     const Memory& memory, Graph& graph, const NamedValues& values) {
  const Comm comm = Comm(runtime, device, values).subset({0}, device, values);
  gives<uint32_t>(Comm(runtime).subset({0}).rank());
  gives<uint32_t>(comm.size());
  comm.all_reduce(stream, memory, memory, 1, TN_F32);
  comm.all_reduce(stream, memory, memory, 1, TN_F32, TN_REDUCE_MEAN);
  comm.reduce_scatter(stream, memory, memory, 1, TN_F32);
  comm.reduce_scatter(stream, memory, memory, 1, TN_F32, TN_REDUCE_MEAN);
  comm.all_gather(stream, memory, memory, 1, TN_F32);
  comm.all_to_all(stream, memory, memory, 1, TN_F32);
  comm.broadcast(stream, memory, memory, 1, TN_F32, 0);
  comm.send(stream, memory, 1, TN_F32, 0);
  comm.receive(stream, memory, 1, TN_F32, 0);
  comm.barrier(stream);
  comm.submit(stream, TN_COLLECTIVE_ALL_GATHER, memory, memory, 1, TN_F32);
  comm.submit(stream, TN_COLLECTIVE_BROADCAST, memory, memory, 1, TN_F32, 0, 1);
  gives<tn_tensor_id>(comm.node(graph, "comm.all_reduce", {1}));
  gives<tn_tensor_id>(comm.node(graph, "comm.all_reduce", {1}, values, "label"));
}
