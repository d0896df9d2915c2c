// The files of a Hugging Face folder.
#pragma once

#include <string>

#include "bindings/models/json.h"
#include "bindings/models/safetensors.h"

namespace tenon::models {

struct ConfigFiles {
  Json model;       // config.json
  Json generation;  // generation_config.json, or an empty object
};

ConfigFiles read_config_files(const std::string& folder);

// Reads model.safetensors, or else the shards that the index names, and never another file.
StoredTensors read_tensors(const std::string& folder);

}  // namespace tenon::models
