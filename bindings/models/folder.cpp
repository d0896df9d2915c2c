#include "bindings/models/folder.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "bindings/models/foreign_files.h"
#include "bindings/models/report.h"

namespace tenon::models {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view single_file = "model.safetensors";
constexpr std::string_view index_file = "model.safetensors.index.json";

// A link whose target is gone counts, so that reading it reports the real fault.
bool is_listed(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

// Says what a folder has in place of the file that it lacks.
std::string describe_contents(const fs::path& folder) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kinds = {{
      {"adapter_config.json", "a PEFT adapter, which must be merged into its base model first"},
      {"snapshots", "a download cache, whose model is one of the folders inside it"},
      {".safetensors", "weights that are read only when a config.json and an index describe them"},
      {".gguf", "a GGUF file"},
      {".onnx", "an ONNX model"},
      {".pdmodel", "a Paddle program"},
      {".pdparams", "a Paddle pickle"},
      {".bin", "a PyTorch pickle, which Tenon never runs"},
      {".pth", "a PyTorch pickle, which Tenon never runs"},
      {".h5", "an HDF5 file"},
  }};
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  for (const auto& [ending, description] : kinds) {
    for (const std::string& name : names) {
      if (name.ends_with(ending) && name != single_file) {
        return fmt::format(", but it has {}, {}", name, description);
      }
    }
  }
  return "";
}

void require_folder(const std::string& folder) {
  std::error_code error;
  const fs::file_status status = fs::status(folder, error);
  if (error) {
    fail(TN_ERROR_NOT_FOUND, "cannot open the model folder '{}': {}", folder, error.message());
  }
  if (fs::is_directory(status)) {
    return;
  }
  if (!folder.ends_with(".safetensors")) {
    refuse_foreign_file(folder, Mapping(folder).bytes());
  }
  fail(TN_ERROR_INVALID_DATA, "{} is a file, not a folder. {}", folder, accepted_form);
}

StoredTensors read_shards(const fs::path& folder) {
  const std::string index_path = folder / index_file;
  const Json weight_map = Json::read(index_path)["weight_map"];
  if (weight_map.fields().empty()) {
    weight_map.reject("must name the file of each tensor");
  }

  std::map<std::string, StoredTensors> shards;
  StoredTensors tensors;
  for (const std::string& name : weight_map.fields()) {
    // However the index spells a shard, it is read once.
    const fs::path relative = fs::path(weight_map[name].text()).lexically_normal();
    const std::string shard = relative;
    if (relative.empty() || relative.is_absolute() || *relative.begin() == "..") {
      weight_map[name].reject("a shard must lie inside the folder");
    }
    if (!shards.contains(shard)) {
      if (!is_listed(folder / shard)) {
        fail(TN_ERROR_NOT_FOUND,
             "{} names {}, which is missing: the download is incomplete, or the index is stale",
             index_path, shard);
      }
      shards[shard] = read_safetensors(folder / shard);
    }
    if (!shards[shard].contains(name)) {
      fail(TN_ERROR_INVALID_DATA, "{} is stale: it places tensor {} in {}, which lacks it",
           index_path, name, shard);
    }
    tensors[name] = shards[shard][name];
  }

  for (const auto& [shard, held] : shards) {
    for (const auto& [name, tensor] : held) {
      if (!tensors.contains(name)) {
        fail(TN_ERROR_INVALID_DATA, "{} is stale: it does not list tensor {}, which {} holds",
             index_path, name, shard);
      }
    }
  }
  return tensors;
}

}  // namespace

ConfigFiles read_config_files(const std::string& folder) {
  require_folder(folder);
  const fs::path model = fs::path(folder) / "config.json";
  const fs::path generation = fs::path(folder) / "generation_config.json";
  if (!is_listed(model)) {
    fail(TN_ERROR_NOT_FOUND, "{} has no config.json{}. {}", folder, describe_contents(folder),
         accepted_form);
  }
  return {Json::read(model),
          is_listed(generation) ? Json::read(generation) : Json::parse("{}", generation)};
}

StoredTensors read_tensors(const std::string& folder) {
  const fs::path root(folder);
  if (is_listed(root / "adapter_config.json")) {
    report(TN_LOG_WARNING, "{}: the adapter of adapter_config.json is not applied", folder);
  }
  const bool indexed = is_listed(root / index_file);
  if (is_listed(root / single_file)) {
    if (indexed) {
      report(TN_LOG_WARNING, "{} has both {} and {}: as in transformers, the index is not used",
             folder, single_file, index_file);
    }
    return read_safetensors(root / single_file);
  }
  if (!indexed) {
    fail(TN_ERROR_NOT_FOUND, "{} has neither {} nor {}{}. {}", folder, single_file, index_file,
         describe_contents(root), accepted_form);
  }
  return read_shards(root);
}

}  // namespace tenon::models
