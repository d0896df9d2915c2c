#include "bindings/models/model.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "bindings/models/decoder_graph.h"
#include "bindings/models/folder.h"
#include "bindings/models/report.h"
#include "bindings/models/stored_constant.h"

namespace tenon::models {
namespace {

bool has_dtype(const Device& device, tn_dtype dtype) {
  const std::vector<int64_t> dtypes = device.query("dtypes").integers();
  return std::ranges::find(dtypes, int64_t{dtype}) != dtypes.end();
}

}  // namespace

Model::Model(Runtime runtime, Device device, const std::string& folder, ModelSettings settings)
    : runtime_(std::move(runtime)),
      device_(std::move(device)),
      compile_options_(std::move(settings.compile_options)),
      comm_(std::move(settings.comm)),
      config_(read_config(read_config_files(folder))),
      share_(comm_ ? Share::of(config_, comm_.rank(), comm_.size()) : Share::of(config_, 0, 1)) {
  if (!has_dtype(device_, settings.weights.dtype)) {
    fail(TN_ERROR_UNSUPPORTED,
         "device {} has no {}: choose other weights, and the file's will be converted",
         device_.name(), settings.weights.name);
  }
  weights_ = read_weights(folder, config_, share_, settings.weights);
  // Compiling puts the weights on the device, and finds what the device cannot run.
  decoder(TN_F32);
}

Operator Model::decoder(tn_dtype cache_dtype) {
  const std::scoped_lock lock(mutex_);
  if (!decoders_.contains(cache_dtype)) {
    const Graph graph =
        build_decoder_graph(runtime_, config_, share_, comm_, weights_, cache_dtype);
    decoders_.emplace(cache_dtype, graph.compile(device_, compile_options_));
  }
  return decoders_.at(cache_dtype);
}

void Model::embed(std::span<const int64_t> tokens, std::span<float> rows) const {
  for (size_t index = 0; index < tokens.size(); ++index) {
    const std::span<float> row = rows.subspan(index * config_.hidden, config_.hidden);
    if (share_.vocabulary.contains(tokens[index])) {
      read_floats(weights_.token_table, (tokens[index] - share_.vocabulary.begin) * config_.hidden,
                  weights_.format.dtype, row);
    } else {
      std::ranges::fill(row, 0.0F);
    }
  }
}

std::string Model::host_nodes() {
  const std::scoped_lock lock(mutex_);
  std::string lines;
  for (const auto& [cache_dtype, decoder] : decoders_) {
    const uint64_t count = decoder.count("node");
    for (uint64_t node = 0; node < count; ++node) {
      if (decoder.query("node.placement", node).text() != "host") {
        continue;
      }
      const std::string line = fmt::format(
          "{} in {}: {}\n", decoder.query("node.operator", node).text(),
          decoder.query("node.label", node).text(), decoder.query("node.reason", node).text());
      if (lines.find(line) == std::string::npos) {
        lines += line;
      }
    }
  }
  return lines;
}

Value Model::property(std::string_view name) {
  if (name == "architecture") {
    return config_.architecture;
  }
  if (name == "vocabulary") {
    return config_.vocabulary;
  }
  if (name == "context") {
    return config_.context;
  }
  if (name == "end_tokens") {
    return config_.end_tokens;
  }
  if (name == "parameters") {
    return weights_.parameters;
  }
  if (name == "weights") {
    return std::string(weights_.format.name);
  }
  if (name == "weight_bytes") {
    return weights_.bytes;
  }
  if (name == "host_nodes") {
    return host_nodes();
  }
  fail(TN_ERROR_NOT_FOUND, "a model has no property '{}'", name);
}

}  // namespace tenon::models
