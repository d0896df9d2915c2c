// `tenon run`: runs a model once, summarises its outputs and writes them.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "bindings/cli/onnx/commands.h"
#include "bindings/cli/onnx/npy.h"
#include "bindings/cli/onnx/output.h"

namespace tenon::cli {
namespace {

// Leaves room for a number and the suffix in the 255 bytes that file systems allow.
constexpr size_t longest_stem = 200;

// One component of a path, which is neither hidden nor taken for an option.
std::string safe_stem(std::string_view name) {
  std::string stem;
  for (const char letter : name.substr(0, longest_stem)) {
    const bool is_safe = std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                         (!stem.empty() && (letter == '.' || letter == '-'));
    stem += is_safe ? letter : '_';
  }
  return stem.empty() ? "_" : stem;
}

// They differ even where a file system ignores case. A name that is safe already has first claim.
std::vector<std::string> file_names(const std::vector<tn_host_tensor>& tensors) {
  std::set<std::string> taken;
  const auto claim = [&](std::string stem) {
    std::ranges::transform(stem, stem.begin(), [](char letter) { return std::tolower(letter); });
    return taken.insert(stem).second;
  };
  std::vector<std::string> names(tensors.size());
  for (const bool wants_unchanged : {true, false}) {
    for (size_t index = 0; index < tensors.size(); ++index) {
      const std::string stem = safe_stem(tensors[index].name);
      if ((stem == tensors[index].name) != wants_unchanged) {
        continue;
      }
      std::string unique = stem;
      for (int number = 2; !claim(unique); ++number) {
        unique = fmt::format("{}-{}", stem, number);
      }
      names[index] = unique + ".npy";
    }
  }
  return names;
}

std::string write_npy(const std::string& folder, const std::string& name,
                      const tn_host_tensor& tensor) {
  if (tensor.type.dtype == TN_BF16) {
    note(fmt::format("{} is bf16, which NumPy lacks, so {} holds its exact values as f32",
                     tensor.name, name));
    return write_npy(folder, name, converted(tensor, TN_F32).view());
  }
  const std::string_view elements(static_cast<const char*>(tensor.data), dense_size(tensor.type));
  return write_file(folder, name, {npy_header(tensor.type), elements});
}

// The minimum, the maximum and the mean are of the finite elements.
Json summarize(const tn_host_tensor& tensor) {
  const uint64_t count = element_count(tensor.type);
  double minimum = std::numeric_limits<double>::infinity();
  double maximum = -minimum;
  double sum = 0;
  uint64_t nans = 0;
  uint64_t infinities = 0;
  for (uint64_t index = 0; index < count; ++index) {
    const double value = element(tensor, index);
    if (std::isfinite(value)) {
      minimum = std::min(minimum, value);
      maximum = std::max(maximum, value);
      sum += value;
    } else {
      ++(std::isnan(value) ? nans : infinities);
    }
  }
  const auto finite = static_cast<double>(count - nans - infinities);
  return {
      {"name", tensor.name},
      {"dtype", dtype_name(tensor.type.dtype)},
      {"shape", shape_of(tensor.type)},
      {"minimum", finite > 0 ? Json(minimum) : Json()},
      {"maximum", finite > 0 ? Json(maximum) : Json()},
      {"mean", finite > 0 ? Json(sum / finite) : Json()},
      {"nan", nans},
      {"infinite", infinities},
      {"file", nullptr},
  };
}

}  // namespace

void run_model(const ModelRequest& model, const RunRequest& request) {
  const Setup setup(model.driver, model.target);
  const Session session(setup, model.path);
  const Results results = Inputs(session, model.inputs).run(session, request.values);

  const std::vector<std::string> names = file_names(results.tensors);
  Json outputs = Json::array();
  for (size_t index = 0; index < names.size(); ++index) {
    outputs.push_back(summarize(results.tensors[index]));
    if (!request.folder.empty()) {
      outputs.back()["file"] = write_npy(request.folder, names[index], results.tensors[index]);
    }
  }
  if (model.as_json) {
    print_json({{"format", 1}, {"device", setup.device.name()}, {"outputs", outputs}});
  } else {
    print_table(outputs, {"name", "dtype", "shape", "minimum", "maximum", "mean", "nan", "infinite",
                          "file"});
  }
}

}  // namespace tenon::cli
