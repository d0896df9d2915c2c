#include "bindings/models/weights.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "bindings/models/checkpoint.h"
#include "bindings/models/quantization.h"
#include "bindings/models/report.h"
#include "bindings/models/stored_constant.h"

namespace tenon::models {
namespace {

constexpr const char* head_name = "lm_head.weight";
// The head's errors go straight into the logits, with no later layer to average them out.
constexpr int64_t quantized_head_bits = 8;

// One of the matrices that a projection joins.
struct Part {
  std::string name;
  int64_t outputs;
  std::optional<Interval> kept;  // of the outputs; all by default
};

class WeightReader {
 public:
  WeightReader(const std::string& folder, const Config& config, const Share& share,
               WeightFormat format)
      : config_(config),
        share_(share),
        gpt2_(config.family == Family::gpt2),
        checkpoint_(folder, gpt2_ ? "transformer." : "model.") {
    weights_.format = format;
  }

  Weights read() && {
    if (gpt2_) {
      read_gpt2();
    } else {
      read_llama();
    }
    checkpoint_.check_nothing_is_left();
    report_conversions();
    return std::move(weights_);
  }

 private:
  void read_gpt2() {
    const int64_t hidden = config_.hidden;
    read_tokens_and_head("wte.weight");
    weights_.position_table = constant({checkpoint_.take("wpe.weight", {config_.context, hidden})},
                                       weights_.format.dtype);

    for (int64_t index = 0; index < config_.layers; ++index) {
      const std::string layer = fmt::format("h.{}.", index);
      weights_.layers.push_back({
          .attention_norm = norm(layer + "ln_1"),
          .qkv = projection(hidden, {{layer + "attn.c_attn", 3 * hidden}}, config_.qkv_bias),
          .output = projection(hidden, {{layer + "attn.c_proj", hidden}}, config_.output_bias),
          .mlp_norm = norm(layer + "ln_2"),
          .up = projection(hidden, {{layer + "mlp.c_fc", config_.intermediate}}, config_.mlp_bias),
          .down =
              projection(config_.intermediate, {{layer + "mlp.c_proj", hidden}}, config_.mlp_bias),
      });
      // Despite their names, these are the causal mask and its fill value.
      checkpoint_.discard(layer + "attn.bias");
      checkpoint_.discard(layer + "attn.masked_bias");
    }
    weights_.final_norm = norm("ln_f");
  }

  void read_llama() {
    const int64_t hidden = config_.hidden;
    const int64_t inner = config_.intermediate;
    const int64_t queries = config_.heads * config_.head_size;
    const int64_t keys = config_.key_heads * config_.head_size;
    const Interval own_queries = share_.heads.times(config_.head_size);
    const Interval own_keys = share_.key_heads.times(config_.head_size);
    const Interval own_inner = share_.intermediate;
    read_tokens_and_head("embed_tokens.weight");

    for (int64_t index = 0; index < config_.layers; ++index) {
      const std::string layer = fmt::format("layers.{}.", index);
      const std::string attention = layer + "self_attn.";
      const std::string mlp = layer + "mlp.";
      weights_.layers.push_back({
          .attention_norm = norm(layer + "input_layernorm"),
          .qkv = projection(hidden,
                            {{attention + "q_proj", queries, own_queries},
                             {attention + "k_proj", keys, own_keys},
                             {attention + "v_proj", keys, own_keys}},
                            config_.qkv_bias),
          .output =
              last_projection(attention + "o_proj", queries, own_queries, config_.output_bias),
          .mlp_norm = norm(layer + "post_attention_layernorm"),
          .up = projection(
              hidden, {{mlp + "gate_proj", inner, own_inner}, {mlp + "up_proj", inner, own_inner}},
              config_.mlp_bias),
          .down = last_projection(mlp + "down_proj", inner, own_inner, config_.mlp_bias),
      });
      // Older checkpoints store the frequencies or their tables, which follow from the config.
      for (const char* buffer : {"inv_freq", "cos_cached", "sin_cached"}) {
        checkpoint_.discard(attention + "rotary_emb." + buffer);
      }
    }
    checkpoint_.discard("rotary_emb.inv_freq");
    weights_.final_norm = norm("norm");
  }

  void read_tokens_and_head(const std::string& table_name) {
    const Dims shape = {config_.vocabulary, config_.hidden};
    const bool has_head = checkpoint_.has(head_name);
    const bool only_head = config_.tied && has_head && !checkpoint_.has(table_name);
    const StoredTensor table =
        kept(checkpoint_.take(only_head ? head_name : table_name, shape), 0, share_.vocabulary);
    if (!config_.tied && !has_head) {
      fail(TN_ERROR_INVALID_DATA,
           "{}: the weights lack tensor {}, and tie_word_embeddings is not true in config.json",
           checkpoint_.folder(), head_name);
    }

    StoredTensor head = table;
    bool shared = true;
    if (has_head && !only_head) {
      head = kept(checkpoint_.take(head_name, shape), 0, share_.vocabulary);
      shared = config_.tied && same_contents(table, head);
      if (config_.tied && !shared) {
        report(TN_LOG_WARNING,
               "{}: tie_word_embeddings is true, but {} and {} differ: as in transformers, each is "
               "used as it is stored",
               checkpoint_.folder(), table.name, head.name);
      }
    }

    weights_.head = matrix({head}, true, weights_.format.bits == 0 ? 0 : quantized_head_bits);
    weights_.token_table = table;
    if (!shared) {
      count(table, weights_.format.bits == 0 ? weights_.format.dtype : table.dtype);
      if (weights_.format.dtype == TN_F16 && table.dtype != TN_F16) {
        check_fits_f16(table);
      }
    }
  }

  Norm norm(const std::string& name) {
    Norm norm;
    norm.weight = constant({checkpoint_.take(name + ".weight", {config_.hidden})}, TN_F32);
    if (gpt2_) {
      norm.bias = constant({checkpoint_.take(name + ".bias", {config_.hidden})}, TN_F32);
    }
    return norm;
  }

  static StoredTensor kept(const StoredTensor& tensor, size_t axis, std::optional<Interval> range) {
    return range ? tensor.sliced(axis, range->begin, range->end) : tensor;
  }

  // The one that ends attention or the feed-forward. Quantised, it is divided by its outputs, so
  // that every sum is the one that a single process makes: the rounding of later activations would
  // magnify any difference until the text changed.
  Projection last_projection(const std::string& name, int64_t inputs, Interval own_inputs,
                             bool biased) {
    if (weights_.format.bits != 0) {
      return projection(inputs, {{name, config_.hidden, share_.hidden}}, biased);
    }
    return projection(inputs, {{name, config_.hidden}}, biased, own_inputs);
  }

  // Ranks that each keep some of the inputs add their results up, so only the first adds the bias.
  Projection projection(int64_t inputs, const std::vector<Part>& parts, bool biased,
                        std::optional<Interval> kept_inputs = std::nullopt) {
    std::vector<StoredTensor> matrices;
    std::vector<StoredTensor> biases;
    for (const Part& part : parts) {
      const Dims shape = gpt2_ ? Dims{inputs, part.outputs} : Dims{part.outputs, inputs};
      const StoredTensor whole = checkpoint_.take(part.name + ".weight", shape);
      matrices.push_back(kept(kept(whole, 0, part.kept), 1, kept_inputs));
      if (biased) {
        biases.push_back(kept(checkpoint_.take(part.name + ".bias", {part.outputs}), 0, part.kept));
      }
    }
    Projection made = matrix(std::move(matrices), !gpt2_, weights_.format.bits);
    if (biased && (!kept_inputs || share_.rank == 0)) {
      made.bias = constant(std::move(biases), TN_F32);
    }
    return made;
  }

  Projection matrix(std::vector<StoredTensor> parts, bool outputs_first, int64_t bits) {
    if (bits == 0) {
      return {.weight = constant(std::move(parts), weights_.format.dtype),
              .outputs_first = outputs_first};
    }
    for (const StoredTensor& part : parts) {
      weights_.parameters += static_cast<int64_t>(part.count());
    }
    const QuantizedMatrix quantized = quantized_matrix(std::move(parts), outputs_first, bits);
    weights_.bytes += quantized.bytes;
    return {.weight = quantized.weight, .scales = quantized.scales, .bits = bits};
  }

  Constant constant(std::vector<StoredTensor> parts, tn_dtype dtype) {
    for (const StoredTensor& part : parts) {
      count(part, dtype);
    }
    return stored_constant(std::move(parts), dtype);
  }

  void count(const StoredTensor& tensor, tn_dtype dtype) {
    weights_.parameters += static_cast<int64_t>(tensor.count());
    weights_.bytes += static_cast<int64_t>(tensor.count() * dtype_size(dtype));
    if (tensor.shape.size() > 1 && tensor.dtype != dtype) {
      converted_from_.insert(tensor.dtype);
    }
  }

  void report_conversions() const {
    const bool to_f16 = weights_.format.dtype == TN_F16;
    for (const tn_dtype stored : converted_from_) {
      report(to_f16 && stored == TN_BF16 ? TN_LOG_WARNING : TN_LOG_INFO,
             "{}: converting weights from {} to {}{}", checkpoint_.folder(), dtype_name(stored),
             dtype_name(weights_.format.dtype),
             to_f16 ? ", whose range is narrower: the smallest ones lose digits" : "");
    }
  }

  const Config& config_;
  const Share& share_;
  bool gpt2_;
  Checkpoint checkpoint_;
  Weights weights_;
  std::set<tn_dtype> converted_from_;
};

}  // namespace

WeightFormat WeightFormat::named(std::string_view name) {
  static constexpr WeightFormat formats[] = {
      {"f32", TN_F32}, {"f16", TN_F16}, {"bf16", TN_BF16}, {"q8", TN_F32, 8}, {"q4", TN_F32, 4}};
  const auto* found = std::ranges::find(formats, name, &WeightFormat::name);
  if (found == std::end(formats)) {
    fail(TN_ERROR_INVALID_ARGUMENT, "weights is '{}', but must be f32, f16, bf16, q8 or q4", name);
  }
  return *found;
}

Weights read_weights(const std::string& folder, const Config& config, const Share& share,
                     WeightFormat format) {
  return WeightReader(folder, config, share, format).read();
}

}  // namespace tenon::models
