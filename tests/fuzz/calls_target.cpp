// An input is a sequence of calls of tenon.h on `cpu`. Each is a byte that names it, a byte that
// counts its choices, and those. A call that is refused does not end the sequence.
#include <algorithm>
#include <memory>
#include <optional>

#include "tests/fuzz/graph_calls.h"

namespace tenon::fuzz {
namespace {

constexpr size_t most_calls = 48;
constexpr size_t most_choices = 40;
constexpr int64_t usual_size = 256;

// Handles of one kind. One that is released stays in its place as null.
template <typename Item>
class Shelf {
 public:
  void add(Item item) { items_.insert(items_.begin(), std::move(item)); }
  Item& pick(Choices& choices) { return choices.pick(items_); }
  void release(Choices& choices) { pick(choices) = Item(); }

 private:
  std::vector<Item> items_{1};
};

struct Client {
  Runtime runtime = Runtime::create();
  Shelf<Device> devices;
  Shelf<Stream> streams;
  Shelf<Event> events;
  Shelf<Memory> memories;
  Shelf<Compiled> operators;
  Shelf<std::optional<GraphDraft>> graphs;

  GraphDraft& graph(Choices& choices) {
    std::optional<GraphDraft>& draft = graphs.pick(choices);
    return draft ? *draft : draft.emplace(runtime);
  }

  // Of any kind, to be given where another is wanted.
  void* any_handle(Choices& choices) {
    void* const handles[] = {devices.pick(choices).get(),  streams.pick(choices).get(),
                             events.pick(choices).get(),   operators.pick(choices).op.get(),
                             memories.pick(choices).get(), runtime.get()};
    return choices.pick(handles);
  }
};

void open_device(Client& client, Choices& choices) {
  client.devices.add(Device(client.runtime, "cpu",
                            {{"threads", choices.strays() ? 2 : 1},
                             {"kernels", choices.strays() ? "portable" : "native"},
                             {"memory_limit", choices.strays() ? 4 * usual_size : device_memory}}));
}

void create_stream(Client& client, Choices& choices) {
  const Device& device = client.devices.pick(choices);
  client.streams.add(Stream(device, {{"asynchronous", choices.around(0)}}));
}

void create_event(Client& client, Choices& choices) {
  const Device& device = client.devices.pick(choices);
  client.events.add(Event(device, {{"timing", choices.around(1)}}));
}

void allocate_memory(Client& client, Choices& choices) {
  const Device& device = client.devices.pick(choices);
  const uint64_t size = choices.around(usual_size);
  const auto kind = static_cast<uint32_t>(choices.below(5));
  tn_stream* stream = choices.strays() ? client.streams.pick(choices).get() : nullptr;
  // The device's limit does not cover pinned memory.
  client.memories.add(Memory(device, kind == TN_MEMORY_PINNED ? size % 1000 : size, kind, stream));
}

// The sanitizers see a release that comes early, twice or never.
void import_memory(Client& client, Choices& choices) {
  auto bytes = std::make_unique<std::vector<char>>(usual_size);
  const uint64_t offset = choices.below(usual_size);
  const tn_import description{
      .size = sizeof(tn_import),
      .byte_count = usual_size - offset,
      .host_address = bytes->data() + offset,
      .release = [](void* user) { delete static_cast<std::vector<char>*>(user); },
      .user = bytes.get()};
  client.memories.add(Memory(client.devices.pick(choices), description));
  std::ignore = bytes.release();
}

void find_memory(Client& client, Choices& choices) {
  const uint64_t start = client.memories.pick(choices).query("address").integer();
  const uint64_t address = start + choices.around(0);
  tn_memory* found = nullptr;
  uint64_t offset = 0;
  check(tn_memory_find(client.devices.pick(choices).get(), address, &found, &offset));
  client.memories.add(Memory::adopt(found));
}

void transfer(Client& client, Choices& choices) {
  const Stream& stream = client.streams.pick(choices);
  const Memory& memory = client.memories.pick(choices);
  const uint64_t offset = choices.around(0);
  const uint64_t size = choices.around(usual_size / 2);
  // A larger size fits in no memory here, and must be refused before the host's bytes are touched.
  std::vector<char> host(std::min<uint64_t>(size, usual_size));
  switch (choices.below(4)) {
    case 0:
      return stream.write(memory, offset, host.data(), size);
    case 1:
      return stream.read(memory, offset, host.data(), size);
    case 2:
      return stream.fill(memory, offset, choices.byte(), size);
    default:
      const Memory& source = client.memories.pick(choices);
      return stream.copy(memory, offset, source, choices.around(usual_size / 2), size);
  }
}

void order_work(Client& client, Choices& choices) {
  const Stream& stream = client.streams.pick(choices);
  const Event& event = client.events.pick(choices);
  switch (choices.below(7)) {
    case 0:
      return stream.record(event);
    case 1:
      return stream.wait(event);
    case 2:
      return stream.synchronize(choices.around(-1));
    case 3:
      return event.synchronize(choices.around(-1));
    case 4:
      return stream.clear_error();
    case 5:
      return client.devices.pick(choices).trim();
    default:
      std::ignore = event.nanoseconds_since(client.events.pick(choices));
  }
}

void query_handle(Client& client, Choices& choices) {
  static constexpr const char* names[] = {
      "name",           "size",
      "dtypes",         "mode",
      "memory.peak",    "node.count",
      "node.reason",    "step.count",
      "step.members",   "stage.graphviz",
      "input.state",    "symbol.name",
      "schema.text",    "reproducible",
      "constant_bytes", "host_address",
      "native_handle",  "",
      ".count",         "step.nanoseconds",
  };
  void* handle = client.any_handle(choices);
  const char* name = choices.pick(names);
  tn_value value{};
  check(choices.strays() ? tn_query_item(handle, name, choices.around(0), &value)
                         : tn_query(handle, name, &value));
  std::ignore = Value::from_c(value);
}

void mistake_kind(Client& client, Choices& choices) {
  auto* event = static_cast<tn_event*>(client.any_handle(choices));
  check(tn_event_record(event, static_cast<tn_stream*>(client.any_handle(choices))));
}

void release_handle(Client& client, Choices& choices) {
  switch (choices.below(7)) {
    case 0:
      return client.memories.release(choices);
    case 1:
      return client.operators.release(choices);
    case 2:
      return client.graphs.release(choices);
    case 3:
      return client.events.release(choices);
    case 4:
      return client.streams.release(choices);
    case 5:
      return client.devices.release(choices);
    default:
      client.runtime = Runtime();
  }
}

template <void (GraphDraft::*change)(Choices&)>
void change_graph(Client& client, Choices& choices) {
  (client.graph(choices).*change)(choices);
}

void compile_graph(Client& client, Choices& choices) {
  const GraphDraft& graph = client.graph(choices);
  client.operators.add(graph.compile(client.devices.pick(choices), choices));
}

void create_single(Client& client, Choices& choices) {
  client.operators.add(create_operator(client.devices.pick(choices), choices));
}

void launch_operator(Client& client, Choices& choices) {
  const Compiled& compiled = client.operators.pick(choices);
  const Device& device = client.devices.pick(choices);
  const Stream& stream = client.streams.pick(choices);
  launch(compiled, device, stream, client.memories.pick(choices), choices);
}

using Call = void (*)(Client&, Choices&);

constexpr Call add_node = change_graph<&GraphDraft::add_node>;
constexpr Call add_symbol = change_graph<&GraphDraft::add_symbol>;
constexpr Call add_output = change_graph<&GraphDraft::add_output>;
constexpr Call combine_dims = change_graph<&GraphDraft::combine_dims>;
constexpr Call update_state = change_graph<&GraphDraft::update_state>;

constexpr Call calls[] = {
    open_device,    create_stream, create_event,  allocate_memory, import_memory,
    find_memory,    transfer,      order_work,    query_handle,    mistake_kind,
    release_handle, add_node,      add_symbol,    add_output,      combine_dims,
    update_state,   compile_graph, create_single, launch_operator,
};

// ---- Inputs ----

struct Step {
  Call call;
  std::string choices;
};

std::vector<Step> decode_steps(std::string_view input) {
  std::vector<Step> steps;
  for (Choices bytes(input); !bytes.is_spent() && steps.size() < most_calls;) {
    Step& step = steps.emplace_back(bytes.pick(calls));
    step.choices.resize(bytes.below(most_choices + 1));
    for (char& choice : step.choices) {
      choice = static_cast<char>(bytes.byte());
    }
  }
  return steps;
}

std::string encode_steps(const std::vector<Step>& steps) {
  std::string input;
  for (const Step& step : steps) {
    input += static_cast<char>(std::ranges::find(calls, step.call) - calls);
    input += static_cast<char>(step.choices.size());
    input += step.choices;
  }
  return input;
}

// Each operator alone, and in a graph.
Seeds make_call_seeds() {
  Seeds seeds{encode_steps({{open_device},
                            {create_stream, {0, 69}},
                            {create_event},
                            {allocate_memory},
                            {import_memory},
                            {find_memory},
                            {transfer},
                            {order_work},
                            {order_work, {0, 0, 1}},
                            {query_handle},
                            {release_handle}})};
  for (size_t index = 0; index < local_schemas().size(); ++index) {
    const std::string schema{0, static_cast<char>(index)};
    const Step wait{order_work, {0, 0, 2}};
    seeds.push_back(encode_steps(
        {{open_device}, {create_stream}, {create_single, schema}, {launch_operator}, wait}));
    seeds.push_back(encode_steps({{open_device},
                                  {create_stream},
                                  {add_node, schema},
                                  {add_symbol},
                                  {add_output},
                                  {compile_graph},
                                  {launch_operator},
                                  wait}));
  }
  return seeds;
}

void mutate_calls(std::string& input, const Seeds& seeds, Random& random) {
  std::vector<Step> steps = decode_steps(input);
  const std::vector<Step> donor = decode_steps(random.pick(seeds));
  const auto place = steps.begin() + static_cast<int64_t>(random.below(steps.size() + 1));
  const uint64_t choice = random.below(16);
  if (choice == 0 || place == steps.end()) {
    steps.insert(place, {random.pick(calls)});
  } else if (choice == 1) {
    steps.insert(place, random.pick(donor));
  } else if (choice == 2) {
    std::iter_swap(place, place + (place + 1 == steps.end() ? 0 : 1));
  } else if (choice == 3) {
    steps.erase(place);
  } else {
    // Nodes have the most to choose. Several neighbours change, since to stray takes a second byte.
    Step* step = &*place;
    for (int tries = 0; tries < 3 && step->call != add_node && step->call != create_single;
         ++tries) {
      step = &random.pick(steps);
    }
    const size_t first = random.below(1 + random.below(most_choices - 3));
    step->choices.resize(std::max(step->choices.size(), first + 3));
    for (size_t index = first + random.below(3) + 1; index-- > first;) {
      step->choices[index] = static_cast<char>(random.below(256) | (index == first ? 128 : 0));
    }
  }
  input = encode_steps(steps);
}

// Throws the first refusal, once every call has been made.
void run_calls(std::string_view input) {
  Client client;
  std::optional<Error> first_refusal;
  for (const Step& step : decode_steps(input)) {
    try {
      Choices choices(step.choices);
      step.call(client, choices);
    } catch (const Error& error) {
      check_refusal(error.status(), error.what());
      first_refusal = first_refusal.value_or(error);
    }
  }
  if (first_refusal) {
    throw Error(*first_refusal);
  }
}

}  // namespace

const Target calls_target{"calls", make_call_seeds, mutate_calls, run_calls};

}  // namespace tenon::fuzz
