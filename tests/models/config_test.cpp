// Each field of config.json that changes the arithmetic is honoured, or refused by name.
#include <doctest/doctest.h>

#include <cmath>
#include <map>
#include <string>

#include "tests/models/harness.h"
#include "tests/models/oracle.h"

namespace tenon::testing {
namespace {

using Fields = std::map<std::string, std::string>;

const ModelShape gpt2{.architecture = "gpt2"};
const ModelShape llama{.architecture = "llama", .head_size = 12};
const ModelShape qwen2{.architecture = "qwen2"};

SeededCheckpoint with(const ModelShape& shape, const Fields& fields) {
  SeededCheckpoint checkpoint(shape);
  for (const auto& [name, value] : fields) {
    checkpoint.config[name] = value;
  }
  return checkpoint;
}

double error_of(const SeededCheckpoint& checkpoint, const Arithmetic& arithmetic) {
  const Tokens tokens = seeded_tokens(24);
  return relative_error(TestSequence(TestModel(checkpoint)).feed_all(tokens),
                        oracle_logits(checkpoint, tokens, arithmetic));
}

// The second check shows that ignoring the fields would have been noticed.
void check_honoured(const ModelShape& shape, const Fields& fields, const Arithmetic& meaning) {
  INFO(fields.begin()->first, ": ", fields.begin()->second);
  CHECK(error_of(with(shape, fields), meaning) < f32_tolerance);
  CHECK(error_of(with(shape, {}), meaning) > 2 * f32_tolerance);
}

void check_harmless(const ModelShape& shape, const Fields& fields) {
  INFO(fields.begin()->first, ": ", fields.begin()->second);
  CHECK(error_of(with(shape, fields), {}) < f32_tolerance);
}

void check_load_fails(const ModelShape& shape, const Fields& fields, tn_status status,
                      std::string_view phrase) {
  check_refused([&] { const TestModel model(with(shape, fields)); }, status,
                {phrase, "config.json"});
}

TEST_CASE("the epsilon of the norms is honoured") {
  check_honoured(gpt2, {{"layer_norm_epsilon", "0.5"}}, {.epsilon = 0.5});
  check_honoured(llama, {{"rms_norm_eps", "1"}}, {.epsilon = 1});
}

TEST_CASE("the activation is honoured") {
  check_honoured(gpt2, {{"activation_function", R"("relu")"}}, {.activation = relu});
  check_honoured(gpt2, {{"activation_function", R"("gelu")"}}, {.activation = gelu});
  check_honoured(gpt2, {{"activation_function", R"("swish")"}}, {.activation = silu});
  check_honoured(llama, {{"hidden_act", R"("relu")"}}, {.activation = relu});
  check_honoured(llama, {{"hidden_act", R"("gelu")"}}, {.activation = gelu});
  check_honoured(llama, {{"hidden_act", R"("gelu_pytorch_tanh")"}}, {.activation = gelu_tanh});
}

TEST_CASE("GPT-2's scaling of attention is honoured") {
  const double usual = 1 / std::sqrt(6.0);
  check_honoured(gpt2, {{"scale_attn_weights", "false"}}, {.attention_scales = {1, 1}});
  check_honoured(gpt2, {{"scale_attn_by_inverse_layer_idx", "true"}},
                 {.attention_scales = {usual, usual / 2}});
}

TEST_CASE("a null n_inner is four times the hidden size") {
  check_harmless({.architecture = "gpt2", .intermediate = 96}, {{"n_inner", "null"}});
}

TEST_CASE("GPT-2's sizes are also read under the common names") {
  check_harmless(gpt2, {{"num_attention_heads", "4"}, {"n_head", "null"}});
}

TEST_CASE("rope_theta is found in either form, and the nested one wins") {
  const Arithmetic meaning{.frequencies = rotary_frequencies(100, 12)};
  check_honoured(llama, {{"rope_theta", "100"}, {"rope_scaling", "null"}}, meaning);
  check_honoured(llama, {{"rope_parameters", R"({"rope_type": "default", "rope_theta": 100.0})"}},
                 meaning);
  check_honoured(llama, {{"rope_parameters", R"({"rope_theta": 100})"}, {"rope_theta", "7"}},
                 meaning);
}

TEST_CASE("linear rope scaling is honoured under either key") {
  Arithmetic meaning{.frequencies = rotary_frequencies(10000, 12)};
  for (double& frequency : meaning.frequencies) {
    frequency /= 4;
  }
  check_honoured(llama, {{"rope_scaling", R"({"type": "linear", "factor": 4})"}}, meaning);
  check_honoured(llama, {{"rope_scaling", R"({"rope_type": "linear", "factor": 4})"}}, meaning);
}

// The frequencies and amplitudes in the next two cases are those that transformers 5.27 computes.
TEST_CASE("llama3 rope scaling is honoured in either form") {
  const Arithmetic meaning{
      .frequencies = {1, 0.242669836, 0.0330410488, 0.0125, 0.00580198551, 0.00269304379}};
  const std::string scaling = R"("rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0,
      "high_freq_factor": 4.0, "original_max_position_embeddings": 32)";
  check_honoured(llama, {{"rope_scaling", "{" + scaling + "}"}, {"rope_theta", "100.0"}}, meaning);
  check_honoured(llama, {{"rope_parameters", R"({"rope_theta": 100.0, )" + scaling + "}"}},
                 meaning);
}

TEST_CASE("yarn rope scaling is honoured") {
  check_honoured(llama, {{"rope_parameters", R"({"type": "yarn", "rope_theta": 100, "factor": 4.0,
                                          "original_max_position_embeddings": 12})"}},
                 {.frequencies = {1, 0.116039723, 0.0538608618, 0.025, 0.011603971, 0.00538608758},
                  .rotary_amplitude = 1.138629436});
  check_honoured(
      llama, {{"rope_parameters", R"({"type": "yarn", "rope_theta": 100, "factor": 4.0,
          "original_max_position_embeddings": 40, "beta_fast": 4, "beta_slow": 0.5,
          "truncate": false, "mscale": 2, "mscale_all_dim": 0.5})"}},
      {.frequencies = {1, 0.413463771, 0.132272214, 0.0337125957, 0.011603971, 0.00538608758},
       .rotary_amplitude = 1.194464876});
}

TEST_CASE("settings that change nothing are accepted") {
  check_harmless(gpt2, {{"reorder_and_upcast_attn", "true"},
                        {"attn_pdrop", "0.1"},
                        {"pruned_heads", "{}"},
                        {"architectures", R"(["GPT2LMHeadModel"])"}});
  check_harmless(llama, {{"rope_scaling", R"({"type": "dynamic", "factor": 2.0})"}});
  check_harmless(llama, {{"pretraining_tp", "2"},
                         {"partial_rotary_factor", "1.0"},
                         {"rope_interleaved", "false"},
                         {"hidden_size", "24.0"}});
  check_harmless(qwen2, {{"sliding_window", "8"}, {"use_sliding_window", "false"}});
  check_harmless(
      qwen2, {{"sliding_window", "8"}, {"use_sliding_window", "true"}, {"max_window_layers", "2"}});
  check_harmless(
      qwen2,
      {{"sliding_window", "48"}, {"use_sliding_window", "true"}, {"max_window_layers", "0"}});
}

TEST_CASE("settings that are not supported are refused by name") {
  const auto refused = [](const ModelShape& shape, const Fields& fields, std::string_view phrase) {
    check_load_fails(shape, fields, TN_ERROR_UNSUPPORTED, phrase);
  };
  refused(llama, {{"model_type", R"("mamba")"}}, R"(model_type is "mamba")");
  refused(llama, {{"hidden_act", R"("relu2")"}}, R"(hidden_act is "relu2")");
  refused(llama, {{"rope_scaling", R"({"type": "longrope"})"}}, R"(type is "longrope")");
  refused(llama, {{"rope_parameters", R"({"full_attention": {}})"}}, "full_attention");
  refused(llama, {{"partial_rotary_factor", "0.5"}}, "partial_rotary_factor is 0.5");
  refused(llama, {{"rope_parameters", R"({"partial_rotary_factor": 0.5})"}}, "partial_rotary");
  refused(llama, {{"rope_interleaved", "true"}}, "rope_interleaved");
  refused(llama, {{"quantization_config", R"({"quant_method": "gptq"})"}}, "gptq");
  refused(llama, {{"quantization_config", R"({"load_in_4bit": true})"}}, "quantization_config");
  refused(llama, {{"is_causal", "false"}}, "is_causal");
  refused(llama, {{"sliding_window", "8"}}, "sliding_window is 8");
  refused(llama, {{"attention_chunk_size", "8"}}, "attention_chunk_size");
  refused(llama, {{"per_layer_config", R"({"0": {}})"}}, "per_layer_config");
  refused(llama, {{"transformers_weights", R"("other.safetensors")"}}, "transformers_weights");
  refused(llama, {{"auto_map", R"({"AutoModelForCausalLM": "own.Model"})"}}, "own.Model");
  refused(llama, {{"architectures", R"(["LlamaForSequenceClassification"])"}}, "Classification");
  refused(qwen2,
          {{"use_sliding_window", "true"}, {"sliding_window", "8"}, {"max_window_layers", "1"}},
          "sliding_window is 8");
  refused(qwen2,
          {{"layer_types", R"(["full_attention", "sliding_attention"])"}, {"sliding_window", "8"}},
          "sliding_window is 8");
  refused(qwen2, {{"layer_types", R"(["linear_attention"])"}}, "layer_types[0]");
  refused(gpt2, {{"add_cross_attention", "true"}}, "add_cross_attention");
  refused(gpt2, {{"pruned_heads", R"({"0": [1]})"}}, "pruned_heads");
}

TEST_CASE("a malformed field is named with its value") {
  const auto rejected = [](const ModelShape& shape, const Fields& fields, std::string_view phrase) {
    check_load_fails(shape, fields, TN_ERROR_INVALID_DATA, phrase);
  };
  rejected(llama, {{"model_type", "null"}}, "model_type is null");
  rejected(llama, {{"hidden_size", R"("24")"}}, R"(hidden_size is "24")");
  rejected(llama, {{"hidden_size", "24.5"}}, "hidden_size is 24.5");
  rejected(llama, {{"num_attention_heads", "0"}}, "num_attention_heads is 0");
  rejected(llama, {{"vocab_size", "18446744073709551615"}}, "vocab_size is 18446744073709551615");
  rejected(llama, {{"num_key_value_heads", "3"}}, "num_key_value_heads is 3");
  rejected(llama, {{"head_dim", "7"}}, "head_dim is 7");
  rejected(llama, {{"rms_norm_eps", "-1"}}, "rms_norm_eps is -1");
  rejected(llama, {{"rope_theta", "0"}}, "rope_theta is 0");
  rejected(llama, {{"rope_scaling", "2"}}, "rope_scaling is 2");
  rejected(llama, {{"rope_scaling", R"({"factor": 2})"}}, "rope_scaling.rope_type is missing");
  rejected(llama, {{"rope_scaling", R"({"type": "llama3"})"}}, "rope_scaling.factor is missing");
  rejected(llama, {{"tie_word_embeddings", R"("false")"}}, "true or false");
  rejected(llama, {{"eos_token_id", R"([1, "2"])"}}, "eos_token_id[1]");
  rejected(gpt2, {{"n_head", "5"}}, "n_head is 5");
}

TEST_CASE("end tokens come from both files, as numbers or lists") {
  const auto end_tokens = [](const std::string& in_config, const std::string& generation_config) {
    const TemporaryFolder folder;
    with(llama, {{"eos_token_id", in_config}}).write(folder.path());
    write_file(folder.path() / "generation_config.json", generation_config);
    return TestModel(folder.path()).query("end_tokens").integers();
  };
  CHECK(end_tokens("2", "{}") == Tokens{2});
  CHECK(end_tokens("2", R"({"eos_token_id": [5, 2, 9]})") == Tokens{5, 2, 9});
  CHECK(end_tokens("[0, 3]", R"({"eos_token_id": 7})") == Tokens{7, 0, 3});
  CHECK(end_tokens("null", R"({"eos_token_id": 50256})").empty());
  check_refused([&] { end_tokens("2", "{"); }, TN_ERROR_INVALID_DATA, {"generation_config.json"});
}

}  // namespace
}  // namespace tenon::testing
