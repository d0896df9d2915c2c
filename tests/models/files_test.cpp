// Folders as people bring them: each gives the clean folder's logits, or a message with the cause.
#include <doctest/doctest.h>

#include <string>
#include <utility>

#include "tests/models/harness.h"
#include "tests/models/oracle.h"
#include "tests/unit/common/warnings.h"

namespace tenon::testing {
namespace {

namespace fs = std::filesystem;
using std::string_literals::operator""s;

constexpr const char* index_name = "model.safetensors.index.json";
constexpr const char* table_name = "model.embed_tokens.weight";

struct Folder {
  TemporaryFolder temporary;
  fs::path path = temporary.path();
  SeededCheckpoint checkpoint{ModelShape()};

  void replace(const std::string& name, const std::string& before, const std::string& after) const {
    std::string bytes = read_file(path / name);
    REQUIRE(bytes.find(before) != std::string::npos);
    write_file(path / name, bytes.replace(bytes.find(before), before.size(), after));
  }

  void check_loads_as(const SeededCheckpoint& clean) const {
    const Tokens tokens = seeded_tokens(6);
    CHECK(relative_error(TestSequence(TestModel(path)).feed_all(tokens),
                         oracle_logits(clean, tokens)) < f32_tolerance);
  }

  void check_fails(tn_status status, std::initializer_list<std::string_view> phrases) const {
    check_refused([this] { const TestModel model(path); }, status, phrases);
  }

  void check_header_fails(const std::string& header, size_t data_size,
                          std::string_view phrase) const {
    checkpoint.write(path);
    write_file(path / "model.safetensors", safetensors_header(header) + std::string(data_size, 0));
    check_fails(TN_ERROR_INVALID_DATA, {phrase, "model.safetensors"});
  }
};

TEST_CASE_FIXTURE(Folder, "shards are found through the index, and stray files are left alone") {
  SeededCheckpoint({.seed = 2}).write(path, {.shards = 2});
  checkpoint.write(path, {.shards = 3});
  write_file(path / "consolidated.safetensors", "not read");
  check_loads_as(checkpoint);
}

TEST_CASE_FIXTURE(Folder, "an index beside a single file is passed over with a warning") {
  SeededCheckpoint({.seed = 2}).write(path, {.shards = 2});
  checkpoint.write(path);
  const Warnings warnings;
  check_loads_as(checkpoint);
  CHECK(warnings.mention("the index is not used"));
}

TEST_CASE_FIXTURE(Folder, "an index that disagrees with its shards is reported") {
  checkpoint.write(path, {.shards = 2});
  const std::string entry = R"("model.embed_tokens.weight": "model-00001-of-00002.safetensors",)";
  SUBCASE("a shard is missing") {
    fs::remove(path / "model-00002-of-00002.safetensors");
    check_fails(TN_ERROR_NOT_FOUND, {"model-00002-of-00002.safetensors", "missing"});
  }
  SUBCASE("a tensor is in another shard") {
    replace(index_name, "00001-of", "00002-of");
    check_fails(TN_ERROR_INVALID_DATA, {"stale", table_name, "lacks it"});
  }
  SUBCASE("a tensor is not listed") {
    replace(index_name, entry, "");
    check_fails(TN_ERROR_INVALID_DATA, {"stale", table_name, "does not list"});
  }
  SUBCASE("a shard is outside the folder") {
    replace(index_name, "model-00001", "inner/../../model-00001");
    check_fails(TN_ERROR_INVALID_DATA, {"inside the folder"});
  }
  SUBCASE("there is no map") {
    write_file(path / index_name, "{}");
    check_fails(TN_ERROR_INVALID_DATA, {"weight_map is missing"});
  }
  SUBCASE("there is no index") {
    fs::remove(path / index_name);
    check_fails(TN_ERROR_NOT_FOUND, {index_name, "model-00001-of-00002.safetensors"});
  }
}

TEST_CASE_FIXTURE(Folder, "a download cache's links are followed, and a broken one is named") {
  const TemporaryFolder blobs;
  checkpoint.write(blobs.path(), {.shards = 2});
  for (const fs::directory_entry& blob : fs::directory_iterator(blobs.path())) {
    fs::create_symlink(blob.path(), path / blob.path().filename());
  }
  check_loads_as(checkpoint);
  fs::remove(blobs.path() / "model-00001-of-00002.safetensors");
  check_fails(TN_ERROR_NOT_FOUND, {"cannot read", "model-00001-of-00002.safetensors"});
}

TEST_CASE_FIXTURE(Folder, "data that is not aligned loads") {
  for (const tn_dtype dtype : {TN_F32, TN_BF16}) {
    for (const int misalignment : {1, 2, 4}) {
      const SeededCheckpoint gpt2({.architecture = "gpt2", .dtype = dtype});
      gpt2.write(path, {.misalignment = misalignment});
      check_loads_as(gpt2);
    }
  }
}

TEST_CASE_FIXTURE(Folder, "the token table is not copied to the device, aligned or not") {
  for (const bool tied : {true, false}) {
    for (const int misalignment : {0, 3}) {
      const SeededCheckpoint wordy({.architecture = "gpt2", .vocabulary = 50000, .tied = tied});
      wordy.write(path, {.misalignment = misalignment});
      const Device device = open_device();
      const int64_t before = device.query("memory.in_use").integer();
      const TestModel model(path, {}, device);
      // The head is as large as the table, and all else is small.
      const int64_t head_bytes = wordy.shape.vocabulary * wordy.shape.hidden * 4;
      CHECK(device.query("memory.in_use").integer() - before < head_bytes * 3 / 2);
    }
  }
}

TEST_CASE_FIXTURE(Folder, "tied weights load from both tensors or from the head alone") {
  const SeededCheckpoint clean = checkpoint;
  checkpoint.tensors["lm_head.weight"] = checkpoint.tensors[table_name];
  SUBCASE("both") {}
  SUBCASE("the head alone") {
    checkpoint.tensors.erase(table_name);
  }
  checkpoint.write(path);
  check_loads_as(clean);
  CHECK(TestModel(path).query("parameters").integer() ==
        TestModel(clean).query("parameters").integer());
}

TEST_CASE_FIXTURE(Folder, "tied tensors that differ are each used, with a warning") {
  SeededCheckpoint untied({.tied = false});
  untied.config["tie_word_embeddings"] = "true";
  untied.write(path);
  const Warnings warnings;
  check_loads_as(untied);
  CHECK(warnings.mention("lm_head.weight differ"));
}

TEST_CASE_FIXTURE(Folder, "an untied model without a head is refused") {
  checkpoint.config["tie_word_embeddings"] = "false";
  checkpoint.write(path);
  check_fails(TN_ERROR_INVALID_DATA, {"lm_head.weight", "tie_word_embeddings"});
}

TEST_CASE_FIXTURE(Folder, "GPT-2 loads without its prefix, and only its masks are skipped") {
  const SeededCheckpoint clean({.architecture = "gpt2"});
  SeededCheckpoint bare = clean;
  bare.tensors = {{"h.0.attn.bias", {.shape = {1, 1, 48, 48}}}, {"h.1.attn.masked_bias", {}}};
  for (const auto& [name, tensor] : clean.tensors) {
    bare.tensors[name.substr("transformer."s.size())] = tensor;
  }
  bare.write(path);
  check_loads_as(clean);

  bare.tensors["transformer.wpe.weight"] = bare.tensors["wpe.weight"];
  bare.write(path);
  check_fails(TN_ERROR_INVALID_DATA, {"wpe.weight is stored twice"});
}

TEST_CASE_FIXTURE(Folder, "tensors that cannot change the logits are skipped") {
  checkpoint.tensors["model.layers.0.self_attn.rotary_emb.inv_freq"] = {.shape = {3}};
  checkpoint.tensors["model.layers.1.self_attn.rotary_emb.cos_cached"] = {.shape = {48, 6}};
  checkpoint.tensors["v_head.summary.weight"] = {.shape = {1, 24}};
  checkpoint.write(path);
  check_loads_as(checkpoint);
}

TEST_CASE_FIXTURE(Folder, "weights that disagree with the config are named") {
  SUBCASE("a bias that the config does not have") {
    checkpoint.tensors["model.layers.0.self_attn.q_proj.bias"] = {.shape = {24}};
    checkpoint.write(path);
    check_fails(TN_ERROR_INVALID_DATA,
                {"no place for tensor model.layers.0.self_attn.q_proj.bias"});
  }
  SUBCASE("too many layers") {
    checkpoint.config["num_hidden_layers"] = "1";
    checkpoint.write(path);
    check_fails(TN_ERROR_INVALID_DATA, {"no place for tensor model.layers.1.", "8 more"});
  }
  SUBCASE("too few layers") {
    checkpoint.config["num_hidden_layers"] = "3";
    checkpoint.write(path);
    check_fails(TN_ERROR_INVALID_DATA, {"lack tensor layers.2."});
  }
  SUBCASE("a transposed matrix") {
    checkpoint.tensors["model.layers.1.mlp.up_proj.weight"].shape = {24, 40};
    checkpoint.write(path);
    check_fails(TN_ERROR_INVALID_DATA, {"layers.1.mlp.up_proj.weight is [24, 40]", "[40, 24]"});
  }
  SUBCASE("integers") {
    checkpoint.write(path);
    replace("model.safetensors", "F32", "I32");
    check_fails(TN_ERROR_UNSUPPORTED, {table_name, "is I32"});
  }
}

TEST_CASE_FIXTURE(Folder, "a malformed safetensors header is reported") {
  const auto tensor = [](const std::string& shape, const std::string& offsets) {
    return R"({"dtype": "F32", "shape": )" + shape + R"(, "data_offsets": )" + offsets + "}";
  };
  const auto only = [&](const std::string& shape, const std::string& offsets) {
    return R"({"a": )" + tensor(shape, offsets) + "}";
  };
  check_header_fails("{not json", 0, "not valid JSON");
  check_header_fails("{\"\xFF\": 1}", 0, "UTF-8");
  check_header_fails(R"({"a": )" + std::string(100'000, '['), 0, "limit of 64 levels");
  check_header_fails(R"({"a": 1})", 0, "a is 1, but must be an object");
  check_header_fails(R"({"a": {}})", 0, "a.dtype is missing");
  check_header_fails(only("[-1]", "[0, 4]"), 4, "a.shape[0] is -1");
  check_header_fails(only("[1]", "[0]"), 4, "a start and an end");
  check_header_fails(only("[1]", "[4, 0]"), 4, "a.data_offsets[1] is 0");
  check_header_fails(only("[1]", "[18446744073709551612, 18446744073709551616]"), 4, "offsets[0]");
  check_header_fails(only("[2]", "[0, 8]"), 4, "cut off");
  check_header_fails(only("[2]", "[0, 4]"), 4, "has 4 bytes, but its shape and dtype need 8");
  check_header_fails(only("[4294967296, 4294967296]", "[0, 0]"), 0, "overflows");
  check_header_fails(only("[1]", "[4, 8]"), 8, "4 bytes of its data belong to no tensor");
  check_header_fails(
      R"({"a": )" + tensor("[2]", "[0, 8]") + R"(, "b": )" + tensor("[2]", "[4, 12]") + "}", 12,
      "a and b overlap");
}

TEST_CASE_FIXTURE(Folder, "a header of over 100 MB is not parsed") {
  checkpoint.write(path);
  write_file(path / "model.safetensors", "\0\0\0\x10\0\0\0\0{"s);
  fs::resize_file(path / "model.safetensors", 0x1000'0008);
  check_fails(TN_ERROR_INVALID_DATA, {"limit of 100000000 bytes of JSON"});
}

TEST_CASE_FIXTURE(Folder, "a download that was cut off anywhere says so") {
  checkpoint.write(path);
  const uintmax_t size = fs::file_size(path / "model.safetensors");
  for (const uintmax_t kept : {size - 1, size / 2, uintmax_t{100}, uintmax_t{5}}) {
    fs::resize_file(path / "model.safetensors", kept);
    check_fails(TN_ERROR_INVALID_DATA, {"cut off"});
  }
}

TEST_CASE_FIXTURE(Folder, "a file that is not the model is told apart, wherever it is given") {
  const std::pair<std::string, std::string> files[] = {
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0a1b\nsize 5\n", "git lfs pull"},
      {"GGUF\3\0\0\0\1\0\0\0"s, "GGUF"},
      {"PK\3\4\0\0\x08\x08\0\0archive/data.pkl"s, "pickle"},
      {"\x80\x02\x8A\x0Al\xFC\x9C\x46\xF9 j", "pickle"},
      {"\n<!DOCTYPE html><title>404</title>", "HTML"},
      {"\n\x9A\x03\x08\0\x10\xFF\xFF\xFF\xFF"s, "Paddle program"},
      {"\x08\x09\x12\x07pytorch", "ONNX"},
      {"\xFF\xFE{\0}\0"s, "UTF-16"},
      {"", "empty"},
  };
  for (const auto& [bytes, cause] : files) {
    for (const char* name : {"config.json", "model.safetensors"}) {
      checkpoint.write(path);
      write_file(path / name, bytes);
      check_fails(TN_ERROR_INVALID_DATA, {cause, name, "Tenon loads"});
    }
    write_file(path / "download", bytes);
    check_refused([this] { const TestModel model(path / "download"); }, TN_ERROR_INVALID_DATA,
                  {cause, "Tenon loads"});
  }
}

TEST_CASE_FIXTURE(Folder, "a folder says what it has in place of what it lacks") {
  check_refused([this] { const TestModel model(path / "absent"); }, TN_ERROR_NOT_FOUND, {"absent"});
  write_file(path / "tiny.gguf", "GGUF");
  check_fails(TN_ERROR_NOT_FOUND, {"no config.json", "tiny.gguf"});
  fs::remove(path / "tiny.gguf");

  checkpoint.write(path);
  check_refused([this] { const TestModel model(path / "model.safetensors"); },
                TN_ERROR_INVALID_DATA, {"a file, not a folder"});
  fs::rename(path / "model.safetensors", path / "pytorch_model.bin");
  check_fails(TN_ERROR_NOT_FOUND, {"pytorch_model.bin", "pickle"});
  fs::create_directory(path / "model.safetensors");
  check_fails(TN_ERROR_INVALID_DATA, {"not a regular file"});
}

TEST_CASE_FIXTURE(Folder, "JSON saved on Windows loads") {
  checkpoint.write(path, {.shards = 2});
  for (const char* name : {"config.json", index_name}) {
    std::string text = "\xEF\xBB\xBF";
    for (const char character : read_file(path / name)) {
      text += character == '\n' ? "\r\n" : std::string(1, character);
    }
    write_file(path / name, text);
  }
  check_loads_as(checkpoint);
}

TEST_CASE_FIXTURE(Folder, "a syntax error in config.json is located") {
  write_file(path / "config.json", "{\n\"model_type\": \"llama\",\n}");
  check_fails(TN_ERROR_INVALID_DATA, {"config.json", "line 3"});
}

}  // namespace
}  // namespace tenon::testing
