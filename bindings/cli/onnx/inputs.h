// A model's inputs, from files or from a seed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bindings/cli/onnx/session.h"
#include "bindings/cli/onnx/tensor.h"

namespace tenon::cli {

// The lists hold the words of the command line.
struct InputRequest {
  std::vector<std::string> files;   // NAME=FILE, or FILE for a model with one input
  std::vector<std::string> dims;    // NAME=SIZE
  std::vector<std::string> shapes;  // NAME=SIZE,SIZE...
  std::vector<std::string> ranges;  // NAME=LOW:HIGH or NAME=VALUE
  std::optional<int64_t> seed;
};

class Inputs {
 public:
  // Says on stderr what it chose for each input that has no file.
  Inputs(const Session& session, const InputRequest& request);

  // As Session::run. A failure that guessed inputs may have caused says how to set them.
  Results run(const Session& session, const std::vector<std::string>& names = {}) const;

  [[nodiscard]] const std::vector<HostTensor>& tensors() const { return tensors_; }

 private:
  std::vector<HostTensor> tensors_;
  bool has_seeded_values_ = false;
  bool has_guessed_sizes_ = false;
};

}  // namespace tenon::cli
