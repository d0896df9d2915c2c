// GPT-2, Llama and BERT, at a size that the oracle runs in moments.
#include <fmt/format.h>

#include <cmath>

#include "tests/conformance/models/network.h"

namespace tenon::conformance {
namespace {

constexpr int layers = 2;
constexpr int64_t vocabulary = 211;
constexpr int64_t heads = 6;
constexpr int64_t head_size = 16;
constexpr int64_t hidden = heads * head_size;
constexpr int64_t capacity = 48;  // of a cache, which is never filled
constexpr int64_t longest_step = 32;
constexpr double score_scale = 0.25;  // 1 / sqrt(head_size)

// The inputs and the caches of a decoder that takes any number of tokens in a launch.
class Decoder {
 public:
  explicit Decoder(Network& network)
      : network_(network),
        count_(network.graph().symbol("tokens", 1, longest_step)),
        tokens_(network.graph().input("tokens", dense(TN_I64, {1, count_}))),
        positions_(network.graph().input("positions", dense(TN_I64, {count_}))),
        length_(network.graph().input("length", dense(TN_I64, {1}))) {
    // A prompt, single tokens, a further chunk, and a single token again.
    int64_t used = 0;
    for (const int64_t count : {19, 1, 1, 1, 5, 1}) {
      Tensor positions(TN_I64, {count});
      for (size_t index = 0; index < positions.count(); ++index) {
        positions.set_integer(index, used++);
      }
      Tensor length(TN_I64, {1});
      length.set_integer(0, used);
      network.add_step({{count}, {network.indices({1, count}, vocabulary), positions, length}});
    }
  }

  tn_tensor_id embed() {
    return network_.node("gather", {network_.table(vocabulary, hidden), tokens_});
  }

  // The rows of a table that has one for each position.
  tn_tensor_id at_positions(tn_tensor_id table, int64_t axis) {
    return network_.node("gather", {table, positions_}, {{"axis", axis}});
  }

  tn_tensor_id split_heads(tn_tensor_id x) {
    const Dims shape = {1, count_, network_.width(x) / head_size, head_size};
    return network_.node("reshape", {x}, {{"shape", shape}});
  }

  tn_tensor_id attend(tn_tensor_id query, tn_tensor_id key, tn_tensor_id value) {
    const tn_tensor_id mixed =
        network_.node("attention", {query, cached(key), cached(value), length_},
                      {{"scale", score_scale}, {"causal", "bottom_right"}});
    return network_.node("reshape", {mixed}, {{"shape", {1, count_, hidden}}});
  }

 private:
  tn_tensor_id cached(tn_tensor_id fresh) {
    Graph& graph = network_.graph();
    const int64_t groups = graph.type(fresh).shape[2];
    const tn_tensor_id cache =
        graph.input(fmt::format("cache.{}", caches_++),
                    dense(network_.dtype(), {1, capacity, groups, head_size}));
    const tn_tensor_id updated =
        network_.node("scatter", {cache, positions_, fresh}, {{"axis", 1}});
    graph.update_state(cache, updated);
    return updated;
  }

  Network& network_;
  int64_t count_;
  tn_tensor_id tokens_;
  tn_tensor_id positions_;
  tn_tensor_id length_;
  int caches_ = 0;
};

// [1, capacity, head_size / 2] of a function of the rotary angles.
Tensor rotary_table(double (*function)(double)) {
  constexpr size_t pairs = head_size / 2;
  Tensor table(TN_F32, {1, capacity, pairs});
  for (size_t position = 0; position < capacity; ++position) {
    for (size_t pair = 0; pair < pairs; ++pair) {
      const double frequency = std::pow(10000.0, -static_cast<double>(pair) / pairs);
      table.set_real((position * pairs) + pair,
                     function(static_cast<double>(position) * frequency));
    }
  }
  return table;
}

// Attention as exporters spell it, in matmul, transpose and softmax, for x [B, T, hidden].
tn_tensor_id spelled_attention(Network& network, tn_tensor_id x, tn_tensor_id padding) {
  const Dims shape = shape_of(network.graph().type(x));
  const auto project = [&](const Dims& permutation) {
    const tn_tensor_id split = network.node("reshape", {network.linear(x, hidden, true)},
                                            {{"shape", {shape[0], shape[1], heads, head_size}}});
    return network.node("transpose", {split}, {{"permutation", permutation}});
  };
  Tensor scale(network.dtype(), {});
  scale.set_real(0, score_scale);
  tn_tensor_id scores = network.node("matmul", {project({0, 2, 1, 3}), project({0, 2, 3, 1})});
  scores = network.node("mul", {scores, network.constant(scale)});
  scores = network.node("softmax", {network.node("add", {scores, padding})});
  tn_tensor_id mixed = network.node("matmul", {scores, project({0, 2, 1, 3})});
  mixed = network.node("transpose", {mixed}, {{"permutation", {0, 2, 1, 3}}});
  return network.node("reshape", {mixed}, {{"shape", shape}});
}

}  // namespace

void build_gpt2(Network& network) {
  Decoder decoder(network);
  network.enter("embedding");
  tn_tensor_id x = network.node(
      "add", {decoder.embed(), decoder.at_positions(network.table(capacity, hidden), 0)});
  for (int layer = 0; layer < layers; ++layer) {
    network.enter(fmt::format("layer{}.attention", layer));
    const tn_tensor_id fused = network.node(
        "linear", {network.layer_norm(x), network.weights({hidden, 3 * hidden}, hidden),
                   network.offset(3 * hidden)});
    const auto part = [&](int64_t index) {
      return decoder.split_heads(
          network.node("slice", {fused},
                       {{"axis", 2}, {"start", index * hidden}, {"end", (index + 1) * hidden}}));
    };
    const tn_tensor_id query = part(0);
    const tn_tensor_id key = part(1);
    const tn_tensor_id mixed = decoder.attend(query, key, part(2));
    x = network.node("add", {x, network.linear(mixed, hidden, true)});

    network.enter(fmt::format("layer{}.mlp", layer));
    const tn_tensor_id wide = network.linear(network.layer_norm(x), 4 * hidden, true, "gelu_tanh");
    x = network.node("add", {x, network.linear(wide, hidden, true)});
  }
  network.enter("head");
  network.linear(network.layer_norm(x), vocabulary, false);
}

void build_llama(Network& network) {
  constexpr int64_t key_width = 2 * head_size;
  constexpr int64_t wide = 250;
  Decoder decoder(network);
  network.enter("embedding");
  tn_tensor_id x = decoder.embed();
  const tn_tensor_id cos = decoder.at_positions(
      network.constant(rotary_table([](double angle) { return std::cos(angle); })), 1);
  const tn_tensor_id sin = decoder.at_positions(
      network.constant(rotary_table([](double angle) { return std::sin(angle); })), 1);
  const auto normalised = [&] { return network.node("rms_norm", {x, network.gain(hidden)}); };
  for (int layer = 0; layer < layers; ++layer) {
    network.enter(fmt::format("layer{}.attention", layer));
    tn_tensor_id input = normalised();
    const auto project = [&](int64_t width) {
      return decoder.split_heads(network.linear(input, width, false));
    };
    const tn_tensor_id query = network.node("rotary", {project(hidden), cos, sin});
    const tn_tensor_id key = network.node("rotary", {project(key_width), cos, sin});
    const tn_tensor_id mixed = decoder.attend(query, key, project(key_width));
    x = network.node("add", {x, network.linear(mixed, hidden, false)});

    network.enter(fmt::format("layer{}.mlp", layer));
    input = normalised();
    const tn_tensor_id gated = network.node(
        "swiglu", {network.linear(input, wide, false), network.linear(input, wide, false)});
    x = network.node("add", {x, network.linear(gated, hidden, false)});
  }
  network.enter("head");
  network.linear(normalised(), vocabulary, false);
}

void build_bert(Network& network) {
  constexpr int64_t batch = 2;
  constexpr int64_t length = 21;
  Graph& graph = network.graph();
  const tn_tensor_id tokens = graph.input("tokens", dense(TN_I64, {batch, length}));
  const tn_tensor_id segments = graph.input("segments", dense(TN_I64, {batch, length}));
  const tn_tensor_id padding =
      graph.input("padding", dense(network.dtype(), {batch, 1, 1, length}));
  for (const size_t padded : {8, 3}) {
    Tensor bias(network.dtype(), {batch, 1, 1, length});
    for (size_t index = bias.count() - padded; index < bias.count(); ++index) {
      bias.set_real(index, -HUGE_VAL);
    }
    network.add_step({.inputs = {network.indices({batch, length}, vocabulary),
                                 network.indices({batch, length}, 2), bias}});
  }

  network.enter("embedding");
  tn_tensor_id x = network.node("gather", {network.table(vocabulary, hidden), tokens});
  x = network.node("add", {x, network.node("gather", {network.table(2, hidden), segments})});
  x = network.layer_norm(network.node("add", {x, network.table(length, hidden)}));
  for (int layer = 0; layer < layers; ++layer) {
    network.enter(fmt::format("layer{}.attention", layer));
    const tn_tensor_id mixed = spelled_attention(network, x, padding);
    x = network.layer_norm(network.node("add", {x, network.linear(mixed, hidden, true)}));

    network.enter(fmt::format("layer{}.mlp", layer));
    const tn_tensor_id wide = network.node("gelu", {network.linear(x, 4 * hidden, true)});
    x = network.layer_norm(network.node("add", {x, network.linear(wide, hidden, true)}));
  }
  network.enter("pooler");
  const tn_tensor_id first = network.node("slice", {x}, {{"axis", 1}, {"end", 1}});
  const tn_tensor_id pooled = network.node("tanh", {network.linear(first, hidden, true)});
  network.node("concat", {pooled, x}, {{"axis", 1}});
}

}  // namespace tenon::conformance
