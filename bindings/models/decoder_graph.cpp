#include "bindings/models/decoder_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace tenon::models {
namespace {

using Tensor = tn_tensor_id;

class DecoderBuilder {
 public:
  DecoderBuilder(const Runtime& runtime, const Config& config, const Share& share, const Comm& comm,
                 const Weights& weights, tn_dtype cache_dtype)
      : config_(config),
        share_(share),
        comm_(comm),
        weights_(weights),
        cache_dtype_(cache_dtype),
        graph_(runtime),
        tokens_(graph_.symbol("tokens", 1, std::min(most_chunk_tokens, config.context))),
        logit_rows_(graph_.symbol("logit_rows", 0, std::min(most_chunk_logits, config.context))),
        capacity_(graph_.symbol("capacity", 1, config.context)),
        embeddings_(graph_.input("embeddings", dense(TN_F32, {tokens_, config.hidden}))),
        positions_(graph_.input("positions", dense(TN_I32, {tokens_}))),
        logit_tokens_(graph_.input("logit_tokens", dense(TN_I32, {logit_rows_}))),
        length_(graph_.input("length", dense(TN_I32, {1}))) {}

  Graph build() && {
    scope_ = "embedding";
    Tensor x = sum_over_ranks(embeddings_);
    if (config_.family == Family::gpt2) {
      const Tensor rows = node("gather", {graph_.constant(weights_.position_table), positions_});
      x = node("add", {x, cast(rows, TN_F32)});
    } else {
      add_angles();
    }

    for (int64_t index = 0; index < config_.layers; ++index) {
      const Layer& layer = weights_.layers[index];
      scope_ = fmt::format("layer {} attention", index);
      x = node("add", {x, attention(normalize(x, layer.attention_norm), layer, index)});
      if (index == config_.layers - 1) {
        // From here on, no token affects another or the cache.
        x = node("gather", {x, logit_tokens_});
      }
      scope_ = fmt::format("layer {} mlp", index);
      x = node("add", {x, mlp(normalize(x, layer.mlp_norm), layer)});
    }

    scope_ = "head";
    const Tensor logits = project(normalize(x, weights_.final_norm), weights_.head);
    graph_.output("logits", join(logits, &Share::vocabulary));
    return std::move(graph_);
  }

 private:
  Tensor sum_over_ranks(Tensor x) {
    return share_.ranks == 1 ? x : comm_.node(graph_, "comm.all_reduce", {x}, {}, scope_);
  }

  // Puts side by side what the ranks hold of a matrix, which is `width` columns for each unit of
  // their shares' `part`. They can gather only equal pieces, so each pads its own.
  Tensor join(Tensor own, Interval Share::* part, int64_t width = 1) {
    if (share_.ranks == 1) {
      return own;
    }
    std::vector<int64_t> columns;
    for (int64_t rank = 0; rank < share_.ranks; ++rank) {
      columns.push_back((Share::of(config_, rank, share_.ranks).*part).size() * width);
    }
    const int64_t rows = graph_.type(own).shape[0];
    if (const int64_t missing = std::ranges::max(columns) - columns[share_.rank]; missing != 0) {
      own = node("pad", {own}, {{"pads_begin", Dims{0, 0}}, {"pads_end", Dims{0, missing}}});
    }
    const Tensor by_rank = comm_.node(graph_, "comm.all_gather", {own}, {}, scope_);
    std::vector<Tensor> pieces;
    for (int64_t rank = 0; rank < share_.ranks; ++rank) {
      const Tensor piece = slice(slice(by_rank, 0, rank, rank + 1), 2, 0, columns[rank]);
      pieces.push_back(reshape(piece, {rows, columns[rank]}));
    }
    return node("concat", pieces, {{"axis", 1}});
  }

  // From this rank's `part` of the inputs to all of the outputs, as the weights were divided.
  Tensor project_last(Tensor own, const Projection& projection, Interval Share::* part,
                      int64_t width = 1) {
    if (projection.scales) {
      return join(project(join(own, part, width), projection), &Share::hidden);
    }
    return sum_over_ranks(project(own, projection));
  }

  // Once for all layers: [1, tokens, head size / 2].
  void add_angles() {
    scope_ = "positions";
    const Rotary& rotary = config_.rotary;
    const Constant frequencies(dense(TN_F32, {config_.head_size / 2}), rotary.frequencies.data());
    const Tensor positions = reshape(cast(positions_, TN_F32), {1, tokens_, 1});
    const Tensor angles = node("mul", {positions, graph_.constant(frequencies)});
    cos_ = node("cos", {angles});
    sin_ = node("sin", {angles});
    if (rotary.amplitude != 1) {
      const Tensor amplitude = graph_.constant(Constant(dense(TN_F32, {}), &rotary.amplitude));
      cos_ = node("mul", {cos_, amplitude});
      sin_ = node("mul", {sin_, amplitude});
    }
  }

  Tensor attention(Tensor x, const Layer& layer, int64_t index) {
    const int64_t queries_end = share_.heads.size();
    const int64_t keys_end = queries_end + share_.key_heads.size();
    const int64_t values_end = keys_end + share_.key_heads.size();
    const Tensor heads =
        reshape(project(x, layer.qkv), {1, tokens_, values_end, config_.head_size});
    Tensor queries_and_keys = slice(heads, 2, 0, keys_end);
    if (config_.family == Family::llama) {
      queries_and_keys = node("rotary", {queries_and_keys, cos_, sin_});
    }
    const Tensor queries = slice(queries_and_keys, 2, 0, queries_end);
    const Tensor keys = remember(fmt::format("layer {} keys", index),
                                 slice(queries_and_keys, 2, queries_end, keys_end));
    const Tensor values =
        remember(fmt::format("layer {} values", index), slice(heads, 2, keys_end, values_end));

    const double divisor = config_.divide_scale_by_layer ? static_cast<double>(index + 1) : 1;
    const Tensor mixed =
        node("attention", {queries, keys, values, length_},
             {{"scale", config_.attention_scale / divisor}, {"causal", "bottom_right"}});
    return project_last(reshape(mixed, {tokens_, queries_end * config_.head_size}), layer.output,
                        &Share::heads, config_.head_size);
  }

  // Adds a cache, stores `rows` [1, tokens, key heads, head size] in it, and gives all of it in the
  // same order. In memory each head's rows are adjacent, as attention reads them.
  Tensor remember(const std::string& name, Tensor rows) {
    const Tensor cache = graph_.input(
        name, dense(cache_dtype_, {1, share_.key_heads.size(), capacity_, config_.head_size}));
    const Tensor updates = transpose(cast(rows, cache_dtype_), {0, 2, 1, 3});
    const Tensor updated = node("scatter", {cache, positions_, updates}, {{"axis", 2}});
    graph_.update_state(cache, updated);
    return transpose(updated, {0, 2, 1, 3});
  }

  Tensor mlp(Tensor x, const Layer& layer) {
    if (config_.family == Family::gpt2) {
      return project(project(x, layer.up, config_.activation), layer.down);
    }
    const Tensor both = project(x, layer.up);
    const int64_t columns = share_.intermediate.size();
    const Tensor gate = slice(both, 1, 0, columns);
    const Tensor values = slice(both, 1, columns, 2 * columns);
    return project_last(gated(gate, values), layer.down, &Share::intermediate);
  }

  Tensor gated(Tensor gate, Tensor values) {
    if (config_.activation == "silu") {
      return node("swiglu", {gate, values});
    }
    return node("mul", {activate(gate, config_.activation), values});
  }

  Tensor activate(Tensor x, const std::string& activation) {
    if (activation == "gelu_tanh") {
      return node("gelu", {x}, {{"approximation", "tanh"}});
    }
    return activation == "none" ? x : node(activation, {x});
  }

  Tensor normalize(Tensor x, const Norm& norm) {
    const NamedValues attributes = {{"epsilon", config_.epsilon}};
    const Tensor weight = graph_.constant(norm.weight);
    if (config_.family == Family::gpt2) {
      return node("layer_norm", {x, weight, graph_.constant(norm.bias)}, attributes);
    }
    return node("rms_norm", {x, weight}, attributes);
  }

  Tensor project(Tensor x, const Projection& projection, const std::string& activation = "none") {
    Tensor weight = graph_.constant(projection.weight);
    const Tensor bias = projection.bias ? graph_.constant(projection.bias) : TN_NO_TENSOR;
    if (projection.scales) {
      const Tensor scales = graph_.constant(projection.scales);
      return activate(
          node("quantized_linear", {x, weight, scales, bias}, {{"bits", projection.bits}}),
          activation);
    }
    if (projection.outputs_first) {
      weight = transpose(weight, {1, 0});
    }
    return node("linear", {x, weight, bias}, {{"activation", activation}});
  }

  Tensor cast(Tensor x, tn_dtype dtype) {
    return graph_.type(x).dtype == dtype ? x : node("cast", {x}, {{"dtype", dtype}});
  }

  Tensor reshape(Tensor x, const Dims& shape) { return node("reshape", {x}, {{"shape", shape}}); }

  Tensor transpose(Tensor x, const Dims& permutation) {
    return node("transpose", {x}, {{"permutation", permutation}});
  }

  Tensor slice(Tensor x, int64_t axis, int64_t start, int64_t end) {
    return node("slice", {x}, {{"axis", axis}, {"start", start}, {"end", end}});
  }

  Tensor node(const std::string& name, const std::vector<Tensor>& inputs,
              const NamedValues& attributes = {}) {
    return graph_.node(name, inputs, attributes, scope_);
  }

  const Config& config_;
  const Share& share_;
  const Comm& comm_;
  const Weights& weights_;
  tn_dtype cache_dtype_;
  Graph graph_;
  std::string scope_;  // the label of the nodes that are being added

  // These are added to the graph in this order, which is the one that launches follow.
  int64_t tokens_;
  int64_t logit_rows_;
  int64_t capacity_;
  Tensor embeddings_;
  Tensor positions_;
  Tensor logit_tokens_;
  Tensor length_;

  Tensor cos_ = TN_NO_TENSOR;
  Tensor sin_ = TN_NO_TENSOR;
};

}  // namespace

Graph build_decoder_graph(const Runtime& runtime, const Config& config, const Share& share,
                          const Comm& comm, const Weights& weights, tn_dtype cache_dtype) {
  return DecoderBuilder(runtime, config, share, comm, weights, cache_dtype).build();
}

}  // namespace tenon::models
