// An input is a model's folder: for each file a form feed, its name, a line feed and its text. In a
// safetensors file, the text may be the JSON header, a vertical tab and the size of the data.
#include <fmt/core.h>
#include <tenon/model.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>

#include "tests/fuzz/mutations.h"
#include "tests/models/seeded_checkpoint.h"

namespace tenon::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t largest_data = 1 << 18;

std::string pack_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (path.extension() == ".safetensors") {
    uint64_t length = 0;
    std::memcpy(&length, text.data(), sizeof length);
    text = fmt::format("{}\v{}\n", text.substr(sizeof length, length),
                       text.size() - sizeof length - length);
  }
  return fmt::format("\f{}\n{}", path.filename().string(), text);
}

std::string pack_checkpoint(const testing::SeededCheckpoint& checkpoint, int shards) {
  const testing::TemporaryFolder folder;
  checkpoint.write(folder.path(), {.shards = shards});
  std::vector<fs::path> paths(fs::directory_iterator(folder.path()), {});
  std::ranges::sort(paths);
  std::string input = "\fgeneration_config.json\n{\"eos_token_id\": [1, 2]}\n";
  for (const fs::path& path : paths) {
    input += pack_file(path);
  }
  return input;
}

Seeds make_checkpoint_seeds() {
  using Settings = std::map<std::string, std::string>;
  const std::pair<const char*, Settings> variants[] = {
      {"gpt2", {{"scale_attn_by_inverse_layer_idx", "true"}, {"activation_function", "\"relu\""}}},
      {"gpt2", {{"architectures", R"(["GPT2LMHeadModel"])"}, {"pruned_heads", "{}"}}},
      {"llama", {{"rope_scaling", R"({"type": "linear", "factor": 2})"}, {"eos_token_id", "3"}}},
      {"llama", {{"rope_scaling", R"({"rope_type": "llama3", "factor": 8, "low_freq_factor": 1,
          "high_freq_factor": 4, "original_max_position_embeddings": 16})"}}},
      {"qwen2",
       {{"rope_parameters", R"({"rope_type": "yarn", "factor": 4, "beta_fast": 32, "mscale": 1,
          "mscale_all_dim": 1, "truncate": false, "rope_theta": 100})"},
        {"partial_rotary_factor", "1"}}},
      {"qwen2", {{"layer_types", R"(["sliding_attention"])"}, {"sliding_window", "64"}}},
  };
  Seeds seeds;
  for (const auto& [architecture, settings] : variants) {
    const bool is_odd = seeds.size() % 2 == 1;
    // Rows of 32 suit every format of the weights.
    testing::SeededCheckpoint checkpoint({.architecture = architecture,
                                          .vocabulary = 7,
                                          .hidden = 32,
                                          .intermediate = 64,
                                          .layers = 1,
                                          .tied = is_odd,
                                          .dtype = is_odd ? TN_BF16 : TN_F32});
    for (const auto& [name, value] : settings) {
      checkpoint.config[name] = value;
    }
    seeds.push_back(pack_checkpoint(checkpoint, is_odd ? 2 : 1));
  }
  return seeds;
}

// A change to the header of a safetensors file seldom gets far, so half go to what comes before.
void mutate_checkpoint(std::string& input, const Seeds& seeds, Random& random) {
  const size_t end = random.one_in(2) ? input.find("\fmodel") : std::string::npos;
  std::string start = input.substr(0, end);
  mutate_text(start, seeds, random);
  input.replace(0, end, start);
}

void unpack_file(const fs::path& folder, const std::string& packed) {
  const std::string name = packed.substr(0, packed.find('\n'));
  if (name.empty() || name.size() > 64 || name.size() == packed.size() || name[0] == '.' ||
      name.find_first_of(std::string("/\0", 2)) != std::string::npos) {
    return;
  }
  std::string text = packed.substr(name.size() + 1);
  if (const size_t tab = text.find('\v'); tab != std::string::npos) {
    const uint64_t size = std::strtoull(&text[tab + 1], nullptr, 10);
    text = testing::safetensors_header(text.substr(0, tab));
    text.append(std::min(size, largest_data), '\x3C');
  }
  testing::write_file(folder / name, text);
}

void feed_tokens(tn_model* model) {
  tn_value vocabulary{};
  check(tn_model_query(model, "vocabulary", &vocabulary));
  std::vector<float> logits(vocabulary.as.integer);
  tn_sequence* created = nullptr;
  check(tn_sequence_create(model, nullptr, 0, &created));
  const std::unique_ptr<tn_sequence, void (*)(tn_sequence*)> sequence(created, tn_sequence_release);
  const int64_t tokens[] = {0, 1};
  check(tn_sequence_feed(created, tokens, std::size(tokens), logits.data(), 1));
}

void run_checkpoint(std::string_view input) {
  const testing::TemporaryFolder folder;
  std::istringstream files{std::string(input)};
  for (std::string packed; std::getline(files, packed, '\f');) {
    unpack_file(folder.path(), packed);
  }
  constexpr const char* formats[] = {"f32", "f16", "bf16", "q8", "q4"};
  const NamedValues options{{"weights", formats[input.size() % std::size(formats)]}};
  tn_model* loaded = nullptr;
  check(tn_model_load(shared_runtime().get(), shared_cpu().get(), folder.path().c_str(),
                      to_c(options).data(), count_of(options), &loaded));
  const std::unique_ptr<tn_model, void (*)(tn_model*)> model(loaded, tn_model_release);
  feed_tokens(loaded);
}

}  // namespace

const Target checkpoint_target{"checkpoint", make_checkpoint_seeds, mutate_checkpoint,
                               run_checkpoint};

}  // namespace tenon::fuzz
