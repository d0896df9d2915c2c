#include "tests/models/oracle.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <string>
#include <utility>

namespace tenon::testing {
namespace {

using Row = std::vector<double>;

void add_to(Row& sum, const Row& term) {
  for (size_t index = 0; index < sum.size(); ++index) {
    sum[index] += term[index];
  }
}

Row part_of(const Row& row, int64_t index, int64_t width) {
  return {row.begin() + (index * width), row.begin() + ((index + 1) * width)};
}

// Takes one token at a time, and remembers the keys and values of each layer.
class Oracle {
 public:
  Oracle(const SeededCheckpoint& checkpoint, Arithmetic arithmetic)
      : shape_(checkpoint.shape),
        gpt2_(shape_.architecture == "gpt2"),
        arithmetic_(std::move(arithmetic)),
        keys_(shape_.layers),
        values_(shape_.layers) {
    for (const auto& [name, tensor] : checkpoint.tensors) {
      const tn_dtype dtype = tensor.shape.size() == 2 ? arithmetic_.matrices : TN_F32;
      for (uint64_t index = 0; index < tensor.count(); ++index) {
        tensors_[name].push_back(round_to(dtype, tensor.at(index)));
      }
    }
  }

  Row next(int64_t token) {
    const Row& table = tensors_.at(gpt2_ ? "transformer.wte.weight" : "model.embed_tokens.weight");
    Row x = part_of(table, token, shape_.hidden);
    x = gpt2_ ? gpt2_body(x) : llama_body(x);
    ++position_;
    const bool own_head = tensors_.contains("lm_head.weight");
    return multiply(own_head ? tensors_.at("lm_head.weight") : table, x, false);
  }

 private:
  Row gpt2_body(Row x) {
    add_to(x, part_of(tensors_.at("transformer.wpe.weight"), position_, shape_.hidden));
    for (int64_t layer = 0; layer < shape_.layers; ++layer) {
      const std::string name = "transformer.h." + std::to_string(layer);
      const Row qkv = linear(name + ".attn.c_attn", norm(name + ".ln_1", x));
      keys_[layer].push_back(part_of(qkv, 1, shape_.hidden));
      values_[layer].push_back(part_of(qkv, 2, shape_.hidden));
      add_to(x, linear(name + ".attn.c_proj", attend(layer, part_of(qkv, 0, shape_.hidden))));

      Row inner = linear(name + ".mlp.c_fc", norm(name + ".ln_2", x));
      std::ranges::transform(inner, inner.begin(), arithmetic_.activation);
      add_to(x, linear(name + ".mlp.c_proj", inner));
    }
    return norm("transformer.ln_f", x);
  }

  Row llama_body(Row x) {
    for (int64_t layer = 0; layer < shape_.layers; ++layer) {
      const std::string name = "model.layers." + std::to_string(layer);
      Row normed = norm(name + ".input_layernorm", x);
      keys_[layer].push_back(rotate(linear(name + ".self_attn.k_proj", normed)));
      values_[layer].push_back(linear(name + ".self_attn.v_proj", normed));
      const Row query = rotate(linear(name + ".self_attn.q_proj", normed));
      add_to(x, linear(name + ".self_attn.o_proj", attend(layer, query)));

      normed = norm(name + ".post_attention_layernorm", x);
      const Row gate = linear(name + ".mlp.gate_proj", normed);
      Row inner = linear(name + ".mlp.up_proj", normed);
      for (size_t index = 0; index < inner.size(); ++index) {
        inner[index] *= arithmetic_.activation(gate[index]);
      }
      add_to(x, linear(name + ".mlp.down_proj", inner));
    }
    return norm("model.norm", x);
  }

  [[nodiscard]] Row attend(int64_t layer, const Row& query) const {
    const int64_t size = shape_.head_size;
    Row result(query.size());
    for (int64_t head = 0; head < shape_.heads; ++head) {
      const int64_t key_head = head * shape_.key_heads / shape_.heads;
      Row weights;
      double total = 0;
      for (const Row& key : keys_[layer]) {
        double score = 0;
        for (int64_t feature = 0; feature < size; ++feature) {
          score += query[(head * size) + feature] * key[(key_head * size) + feature];
        }
        weights.push_back(std::exp(score * arithmetic_.attention_scales[layer]));
        total += weights.back();
      }
      for (size_t seen = 0; seen < weights.size(); ++seen) {
        for (int64_t feature = 0; feature < size; ++feature) {
          result[(head * size) + feature] +=
              weights[seen] / total * values_[layer][seen][(key_head * size) + feature];
        }
      }
    }
    return result;
  }

  [[nodiscard]] Row rotate(Row heads) const {
    const int64_t half = shape_.head_size / 2;
    for (int64_t start = 0; start < std::ssize(heads); start += shape_.head_size) {
      for (int64_t pair = 0; pair < half; ++pair) {
        const double angle = static_cast<double>(position_) * arithmetic_.frequencies[pair];
        const double u = heads[start + pair] * arithmetic_.rotary_amplitude;
        const double v = heads[start + half + pair] * arithmetic_.rotary_amplitude;
        heads[start + pair] = (u * std::cos(angle)) - (v * std::sin(angle));
        heads[start + half + pair] = (v * std::cos(angle)) + (u * std::sin(angle));
      }
    }
    return heads;
  }

  [[nodiscard]] Row norm(const std::string& name, Row x) const {
    const auto count = static_cast<double>(x.size());
    double mean = 0;
    for (const double value : x) {
      mean += gpt2_ ? value / count : 0;
    }
    double variance = 0;
    for (const double value : x) {
      variance += (value - mean) * (value - mean) / count;
    }
    const double deviation =
        std::sqrt(variance + arithmetic_.epsilon.value_or(gpt2_ ? 1e-5 : 1e-6));
    const Row& weight = tensors_.at(name + ".weight");
    for (size_t index = 0; index < x.size(); ++index) {
      x[index] = (x[index] - mean) / deviation * weight[index];
    }
    return with_bias(name, x);
  }

  [[nodiscard]] Row linear(const std::string& name, const Row& x) const {
    return with_bias(name, multiply(tensors_.at(name + ".weight"), x, gpt2_));
  }

  [[nodiscard]] Row with_bias(const std::string& name, Row x) const {
    if (tensors_.contains(name + ".bias")) {
      add_to(x, tensors_.at(name + ".bias"));
    }
    return x;
  }

  static Row multiply(const Row& matrix, const Row& x, bool inputs_first) {
    Row result(matrix.size() / x.size());
    for (size_t out = 0; out < result.size(); ++out) {
      for (size_t in = 0; in < x.size(); ++in) {
        result[out] +=
            x[in] * matrix[inputs_first ? (in * result.size()) + out : (out * x.size()) + in];
      }
    }
    return result;
  }

  ModelShape shape_;
  bool gpt2_;
  Arithmetic arithmetic_;
  std::map<std::string, Row> tensors_;
  std::vector<std::vector<Row>> keys_;
  std::vector<std::vector<Row>> values_;
  int64_t position_ = 0;
};

}  // namespace

double silu(double x) {
  return x / (1 + std::exp(-x));
}

double relu(double x) {
  return std::max(x, 0.0);
}

double gelu(double x) {
  return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
}

double gelu_tanh(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x))));
}

std::vector<double> rotary_frequencies(double base, int64_t head_size) {
  std::vector<double> frequencies;
  for (int64_t feature = 0; feature < head_size; feature += 2) {
    frequencies.push_back(
        std::pow(base, -static_cast<double>(feature) / static_cast<double>(head_size)));
  }
  return frequencies;
}

std::vector<float> oracle_logits(const SeededCheckpoint& checkpoint,
                                 const std::vector<int64_t>& tokens, Arithmetic arithmetic) {
  const ModelShape& shape = checkpoint.shape;
  if (arithmetic.activation == nullptr) {
    arithmetic.activation = shape.architecture == "gpt2" ? gelu_tanh : silu;
  }
  if (arithmetic.attention_scales.empty()) {
    arithmetic.attention_scales.assign(shape.layers,
                                       1 / std::sqrt(static_cast<double>(shape.head_size)));
  }
  if (arithmetic.frequencies.empty()) {
    arithmetic.frequencies = rotary_frequencies(10000, shape.head_size);
  }
  Oracle oracle(checkpoint, std::move(arithmetic));
  std::vector<float> logits;
  for (const int64_t token : tokens) {
    for (const double logit : oracle.next(token)) {
      logits.push_back(static_cast<float>(logit));
    }
  }
  return logits;
}

}  // namespace tenon::testing
