#include "bindings/models/config.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "bindings/models/report.h"

namespace tenon::models {
namespace {

// Far above any model, and low enough that no product of two sizes overflows.
constexpr int64_t largest_size = int64_t{1} << 24;
constexpr int64_t most_layers = 4096;

int64_t size_or(const Json& field, int64_t otherwise) {
  return field.present() ? field.integer(1, largest_size) : otherwise;
}

int64_t layers_or(const Json& field, int64_t otherwise) {
  return field.present() ? field.integer(1, most_layers) : otherwise;
}

int64_t context_or(const Json& field, int64_t otherwise) {
  return field.present() ? field.integer(1, INT32_MAX) : otherwise;
}

bool flag_or(const Json& field, bool otherwise) {
  return field.present() ? field.flag() : otherwise;
}

double epsilon_or(const Json& field, double otherwise) {
  const double epsilon = field.present() ? field.number() : otherwise;
  if (epsilon < 0) {
    field.reject("must not be negative");
  }
  return epsilon;
}

std::string activation_or(const Json& field, const std::string& otherwise) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 10> known = {{
      {"silu", "silu"},
      {"swish", "silu"},
      {"relu", "relu"},
      {"gelu", "gelu"},
      {"gelu_python", "gelu"},
      {"gelu_new", "gelu_tanh"},
      {"gelu_fast", "gelu_tanh"},
      {"gelu_accurate", "gelu_tanh"},
      {"gelu_pytorch_tanh", "gelu_tanh"},
      {"gelu_python_tanh", "gelu_tanh"},
  }};
  const std::string name = field.present() ? field.text() : otherwise;
  for (const auto& [spelling, activation] : known) {
    if (name == spelling) {
      return std::string(activation);
    }
  }
  field.refuse("only silu, relu, gelu and gelu's tanh form are supported");
}

// Settings that transformers applies to every architecture.
void refuse_general_settings(const Json& json) {
  if (json["quantization_config"].present()) {
    const Json method = json["quantization_config"]["quant_method"];
    (method.present() ? method : json["quantization_config"])
        .refuse("quantised checkpoints are not supported");
  }
  if (!flag_or(json["is_causal"], true)) {
    json["is_causal"].refuse("only causal attention is supported");
  }
  if (flag_or(json["add_cross_attention"], false)) {
    json["add_cross_attention"].refuse("cross-attention is not supported");
  }
  for (const char* name : {"pruned_heads", "per_layer_config"}) {
    if (!json[name].fields().empty()) {
      json[name].refuse("every layer must have the same shape");
    }
  }
  if (json["attention_chunk_size"].present()) {
    json["attention_chunk_size"].refuse("chunked attention is not supported");
  }
  if (json["transformers_weights"].present()) {
    json["transformers_weights"].refuse("weights are read only under their usual file names");
  }
  if (json["auto_map"]["AutoModelForCausalLM"].present()) {
    json["auto_map"]["AutoModelForCausalLM"].refuse("Tenon cannot run a model's own Python code");
  }
  if (json["architectures"].present()) {
    for (const Json& architecture : json["architectures"].items()) {
      const std::string name = architecture.text();
      if (name.find("For") != std::string::npos && !name.ends_with("ForCausalLM")) {
        architecture.refuse("only causal language models are supported");
      }
    }
  }
}

// A window that spans the whole context hides nothing, and so is accepted.
void refuse_sliding_window(const Json& json, const Config& config) {
  const bool qwen2 = config.architecture == "qwen2";
  bool slides = !qwen2 && json["sliding_window"].present();
  if (json["layer_types"].present()) {
    slides = false;
    for (const Json& type : json["layer_types"].items()) {
      if (type.text() == "sliding_attention") {
        slides = true;
      } else if (type.text() != "full_attention") {
        type.refuse("only full_attention is supported");
      }
    }
  } else if (qwen2 && flag_or(json["use_sliding_window"], false)) {
    const Json full_layers = json["max_window_layers"];
    slides = (full_layers.present() ? full_layers.integer(0, largest_size) : 28) < config.layers;
  }
  if (slides && context_or(json["sliding_window"], 4096) < config.context) {
    json["sliding_window"].refuse(
        fmt::format("sliding attention is supported only if its window spans the context of {}",
                    config.context));
  }
}

void read_gpt2(const Json& json, Config& config) {
  // transformers also takes GPT-2's sizes under the names that other models use.
  const auto either = [&json](const char* common, const char* own) {
    return json[common].present() ? json[common] : json[own];
  };
  config.family = Family::gpt2;
  config.vocabulary = size_or(json["vocab_size"], 50257);
  config.context = context_or(either("max_position_embeddings", "n_positions"), 1024);
  config.layers = layers_or(either("num_hidden_layers", "n_layer"), 12);
  config.hidden = size_or(either("hidden_size", "n_embd"), 768);
  config.intermediate = size_or(json["n_inner"], 4 * config.hidden);
  config.heads = size_or(either("num_attention_heads", "n_head"), 12);
  if (config.hidden % config.heads != 0) {
    either("num_attention_heads", "n_head")
        .reject(fmt::format("must divide the hidden size, {}", config.hidden));
  }
  config.key_heads = config.heads;
  config.head_size = config.hidden / config.heads;

  config.epsilon = epsilon_or(json["layer_norm_epsilon"], 1e-5);
  config.activation = activation_or(json["activation_function"], "gelu_new");
  if (flag_or(json["scale_attn_weights"], true)) {
    config.attention_scale = 1 / std::sqrt(static_cast<double>(config.head_size));
  }
  config.divide_scale_by_layer = flag_or(json["scale_attn_by_inverse_layer_idx"], false);
  // reorder_and_upcast_attn asks for scores in f32, which they always are.

  config.tied = flag_or(json["tie_word_embeddings"], true);
  config.qkv_bias = true;
  config.output_bias = true;
  config.mlp_bias = true;
}

void read_llama(const Json& json, Config& config) {
  const bool qwen2 = config.architecture == "qwen2";
  config.family = Family::llama;
  config.vocabulary = size_or(json["vocab_size"], qwen2 ? 151936 : 32000);
  config.context = context_or(json["max_position_embeddings"], qwen2 ? 32768 : 2048);
  config.layers = layers_or(json["num_hidden_layers"], 32);
  config.hidden = size_or(json["hidden_size"], 4096);
  config.intermediate = size_or(json["intermediate_size"], qwen2 ? 22016 : 11008);
  config.heads = size_or(json["num_attention_heads"], 32);
  config.key_heads = size_or(json["num_key_value_heads"], config.heads);
  if (config.heads % config.key_heads != 0) {
    json["num_key_value_heads"].reject(
        fmt::format("must divide num_attention_heads, {}", config.heads));
  }
  config.head_size = size_or(json["head_dim"], config.hidden / config.heads);
  if (config.head_size == 0 || config.head_size % 2 != 0) {
    json["head_dim"].reject(fmt::format(
        "rotary positions need a head size that is even and above 0, not {}", config.head_size));
  }

  config.epsilon = epsilon_or(json["rms_norm_eps"], 1e-6);
  config.activation = activation_or(json["hidden_act"], "silu");
  config.attention_scale = 1 / std::sqrt(static_cast<double>(config.head_size));
  config.rotary = read_rotary(json, config.head_size, config.context);
  // pretraining_tp only splits the same sums into slices.

  config.tied = flag_or(json["tie_word_embeddings"], false);
  config.output_bias = !qwen2 && flag_or(json["attention_bias"], false);
  config.qkv_bias = qwen2 || config.output_bias;
  config.mlp_bias = !qwen2 && flag_or(json["mlp_bias"], false);
}

// An id outside the vocabulary, such as the -1 that stands for none, can never be generated.
void add_end_tokens(const Json& field, Config& config) {
  if (!field.present()) {
    return;
  }
  for (const Json& item : field.is_list() ? field.items() : std::vector<Json>{field}) {
    const int64_t token = item.integer(INT32_MIN, INT32_MAX);
    if (token >= 0 && token < config.vocabulary &&
        std::ranges::find(config.end_tokens, token) == config.end_tokens.end()) {
      config.end_tokens.push_back(token);
    }
  }
}

}  // namespace

Config read_config(const ConfigFiles& files) {
  const Json& json = files.model;
  Config config;
  config.architecture = json["model_type"].text();
  if (config.architecture == "gpt2") {
    read_gpt2(json, config);
  } else if (config.architecture == "llama" || config.architecture == "qwen2") {
    read_llama(json, config);
  } else {
    json["model_type"].refuse("only gpt2, llama and qwen2 are supported");
  }
  refuse_general_settings(json);
  refuse_sliding_window(json, config);
  add_end_tokens(files.generation["eos_token_id"], config);
  add_end_tokens(json["eos_token_id"], config);
  return config;
}

}  // namespace tenon::models
