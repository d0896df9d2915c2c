#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "bindings/models/onnx/proto.h"

namespace tenon::models::onnx {

// Finds a tensor's data, in whichever field or file it is, and checks it against the shape.
class WeightReader {
 public:
  explicit WeightReader(const Source& source) : source_(source) {}

  std::shared_ptr<const Weight> read(std::string_view tensor_proto);
  // The result is dense.
  std::shared_ptr<const Weight> read_sparse(std::string_view sparse_tensor_proto);

 private:
  std::shared_ptr<const Mapping> open_external(std::string_view location);

  const Source& source_;
  std::map<std::string_view, std::shared_ptr<const Mapping>> external_files_;
  int64_t sparse_bytes_ = 0;
};

}  // namespace tenon::models::onnx
