#include "tests/models/seeded_checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <utility>

#include "bindings/models/float_formats.h"

namespace tenon::testing {
namespace {

using Tensors = std::map<std::string, SeededTensor>;

// The SplitMix64 finaliser: any element can be made without those before it.
uint64_t mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31);
}

// Scales are chosen so that activations stay near 1, and every tensor shows in the logits.
class TensorMaker {
 public:
  TensorMaker(const ModelShape& shape, Tensors& tensors) : shape_(shape), tensors_(tensors) {}

  void table(const std::string& name, int64_t rows) {
    add(name + ".weight", {rows, shape_.hidden}, 0, 0.5F);
  }

  void norm(const std::string& name) {
    add(name + ".weight", {shape_.hidden}, 1, 0.5F);
    if (shape_.architecture == "gpt2") {
      add(name + ".bias", {shape_.hidden}, 0, 0.5F);
    }
  }

  void linear(const std::string& name, int64_t inputs, int64_t outputs, bool biased) {
    const bool inputs_first = shape_.architecture == "gpt2";
    add(name + ".weight", {inputs_first ? inputs : outputs, inputs_first ? outputs : inputs}, 0,
        std::sqrt(3.0F / static_cast<float>(inputs)));
    if (biased) {
      add(name + ".bias", {outputs}, 0, 0.5F);
    }
  }

 private:
  void add(const std::string& name, std::vector<int64_t> dims, float centre, float spread) {
    const uint64_t seed = mix(mix(shape_.seed) + tensors_.size());
    tensors_[name] = {std::move(dims), shape_.dtype, seed, centre, spread};
  }

  const ModelShape& shape_;
  Tensors& tensors_;
};

void describe_gpt2(SeededCheckpoint& checkpoint) {
  const ModelShape& shape = checkpoint.shape;
  checkpoint.config = {
      {"n_embd", fmt::to_string(shape.hidden)},
      {"n_inner", fmt::to_string(shape.intermediate)},
      {"n_layer", fmt::to_string(shape.layers)},
      {"n_head", fmt::to_string(shape.heads)},
      {"n_positions", fmt::to_string(shape.context)},
  };
  TensorMaker make(shape, checkpoint.tensors);
  make.table("transformer.wte", shape.vocabulary);
  make.table("transformer.wpe", shape.context);
  for (int64_t layer = 0; layer < shape.layers; ++layer) {
    const std::string prefix = fmt::format("transformer.h.{}.", layer);
    make.norm(prefix + "ln_1");
    make.linear(prefix + "attn.c_attn", shape.hidden, 3 * shape.hidden, true);
    make.linear(prefix + "attn.c_proj", shape.hidden, shape.hidden, true);
    make.norm(prefix + "ln_2");
    make.linear(prefix + "mlp.c_fc", shape.hidden, shape.intermediate, true);
    make.linear(prefix + "mlp.c_proj", shape.intermediate, shape.hidden, true);
  }
  make.norm("transformer.ln_f");
}

void describe_llama(SeededCheckpoint& checkpoint) {
  const ModelShape& shape = checkpoint.shape;
  checkpoint.config = {
      {"hidden_size", fmt::to_string(shape.hidden)},
      {"intermediate_size", fmt::to_string(shape.intermediate)},
      {"num_hidden_layers", fmt::to_string(shape.layers)},
      {"num_attention_heads", fmt::to_string(shape.heads)},
      {"num_key_value_heads", fmt::to_string(shape.key_heads)},
      {"max_position_embeddings", fmt::to_string(shape.context)},
  };
  if (shape.head_size * shape.heads != shape.hidden) {
    checkpoint.config["head_dim"] = fmt::to_string(shape.head_size);
  }
  if (shape.biases) {
    checkpoint.config["attention_bias"] = "true";
    checkpoint.config["mlp_bias"] = "true";
  }
  const bool qkv_biases = shape.biases || shape.architecture == "qwen2";
  const int64_t queries = shape.heads * shape.head_size;
  const int64_t keys = shape.key_heads * shape.head_size;
  TensorMaker make(shape, checkpoint.tensors);
  make.table("model.embed_tokens", shape.vocabulary);
  for (int64_t layer = 0; layer < shape.layers; ++layer) {
    const std::string prefix = fmt::format("model.layers.{}.", layer);
    make.norm(prefix + "input_layernorm");
    make.linear(prefix + "self_attn.q_proj", shape.hidden, queries, qkv_biases);
    make.linear(prefix + "self_attn.k_proj", shape.hidden, keys, qkv_biases);
    make.linear(prefix + "self_attn.v_proj", shape.hidden, keys, qkv_biases);
    make.linear(prefix + "self_attn.o_proj", queries, shape.hidden, shape.biases);
    make.norm(prefix + "post_attention_layernorm");
    make.linear(prefix + "mlp.gate_proj", shape.hidden, shape.intermediate, shape.biases);
    make.linear(prefix + "mlp.up_proj", shape.hidden, shape.intermediate, shape.biases);
    make.linear(prefix + "mlp.down_proj", shape.intermediate, shape.hidden, shape.biases);
  }
  make.norm("model.norm");
}

std::string json_object(const std::map<std::string, std::string>& fields) {
  std::vector<std::string> lines;
  lines.reserve(fields.size());
  for (const auto& [name, value] : fields) {
    lines.push_back(fmt::format("  \"{}\": {}", name, value));
  }
  return fmt::format("{{\n{}\n}}\n", fmt::join(lines, ",\n"));
}

const char* stored_name(tn_dtype dtype) {
  if (dtype == TN_F32) {
    return "F32";
  }
  return dtype == TN_F16 ? "F16" : "BF16";
}

void write_values(std::ofstream& file, const SeededTensor& tensor) {
  constexpr uint64_t block = 1 << 18;
  const uint64_t width = TN_DTYPE_BITS(tensor.dtype) / 8;
  std::vector<char> bytes;
  for (uint64_t start = 0; start < tensor.count(); start += block) {
    const uint64_t count = std::min(block, tensor.count() - start);
    bytes.resize(count * width);
    for (uint64_t index = 0; index < count; ++index) {
      const float value = tensor.at(start + index);
      if (tensor.dtype == TN_F32) {
        std::memcpy(&bytes[index * width], &value, sizeof(value));
      } else {
        const uint16_t bits =
            tensor.dtype == TN_F16 ? models::to_f16(value) : models::to_bf16(value);
        std::memcpy(&bytes[index * width], &bits, sizeof(bits));
      }
    }
    file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  }
}

void write_safetensors(const std::filesystem::path& path, const Tensors& tensors,
                       int misalignment) {
  std::map<std::string, std::string> entries = {{"__metadata__", R"({"format": "pt"})"}};
  uint64_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const uint64_t end = offset + (tensor.count() * TN_DTYPE_BITS(tensor.dtype) / 8);
    entries[name] =
        fmt::format(R"({{"dtype": "{}", "shape": [{}], "data_offsets": [{}, {}]}})",
                    stored_name(tensor.dtype), fmt::join(tensor.shape, ", "), offset, end);
    offset = end;
  }
  std::string json = json_object(entries);
  json.resize(((json.size() + 7) / 8 * 8) + misalignment, ' ');

  std::ofstream file = create_file(path);
  file << safetensors_header(json);
  for (const auto& [name, tensor] : tensors) {
    write_values(file, tensor);
  }
  file.close();
}

}  // namespace

ModelShape gpt2_shape() {
  return {.architecture = "gpt2",
          .vocabulary = 50257,
          .hidden = 768,
          .intermediate = 3072,
          .layers = 12,
          .heads = 12,
          .context = 1024};
}

ModelShape smollm2_shape() {
  return {.architecture = "llama",
          .vocabulary = 49152,
          .hidden = 576,
          .intermediate = 1536,
          .layers = 30,
          .heads = 9,
          .key_heads = 3,
          .context = 8192,
          .dtype = TN_BF16};
}

float round_to(tn_dtype dtype, float value) {
  if (dtype == TN_F16) {
    return models::from_f16(models::to_f16(value));
  }
  return dtype == TN_BF16 ? models::from_bf16(models::to_bf16(value)) : value;
}

uint64_t SeededTensor::count() const {
  uint64_t product = 1;
  for (const int64_t dim : shape) {
    product *= static_cast<uint64_t>(dim);
  }
  return product;
}

float SeededTensor::at(uint64_t index) const {
  const auto bits = static_cast<int32_t>(mix(seed + (index * 0x9E3779B97F4A7C15U)) >> 40);
  return round_to(dtype, centre + (spread * ((static_cast<float>(bits) * 0x1p-23F) - 1)));
}

SeededCheckpoint::SeededCheckpoint(ModelShape model_shape) : shape(std::move(model_shape)) {
  if (shape.head_size == 0) {
    shape.head_size = shape.hidden / shape.heads;
  }
  if (shape.architecture == "gpt2") {
    shape.key_heads = shape.heads;
    describe_gpt2(*this);
  } else {
    describe_llama(*this);
  }
  if (!shape.tied) {
    TensorMaker(shape, tensors).table("lm_head", shape.vocabulary);
  }
  config["model_type"] = fmt::format("\"{}\"", shape.architecture);
  config["vocab_size"] = fmt::to_string(shape.vocabulary);
  config["tie_word_embeddings"] = fmt::to_string(shape.tied);
}

void SeededCheckpoint::write(const std::filesystem::path& folder, const FileLayout& layout) const {
  std::filesystem::create_directories(folder);
  write_file(folder / "config.json", json_object(config));
  if (layout.shards == 1) {
    write_safetensors(folder / "model.safetensors", tensors, layout.misalignment);
    return;
  }
  // Dealt in turn, so that tensors which the loader merges lie in different files.
  std::map<std::string, Tensors> shards;
  std::map<std::string, std::string> weight_map;
  for (const auto& [name, tensor] : tensors) {
    const std::string file = fmt::format("model-{:05}-of-{:05}.safetensors",
                                         (weight_map.size() % layout.shards) + 1, layout.shards);
    shards[file][name] = tensor;
    weight_map[name] = fmt::format("\"{}\"", file);
  }
  for (const auto& [file, shard] : shards) {
    write_safetensors(folder / file, shard, layout.misalignment);
  }
  write_file(folder / "model.safetensors.index.json",
             json_object({{"metadata", "{}"}, {"weight_map", json_object(weight_map)}}));
}

std::string safetensors_header(std::string_view json) {
  const uint64_t length = json.size();
  std::string bytes(sizeof(length), '\0');
  std::memcpy(bytes.data(), &length, sizeof(length));
  return bytes.append(json);
}

}  // namespace tenon::testing
