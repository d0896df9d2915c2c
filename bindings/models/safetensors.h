// One safetensors file: the length of a JSON header, the header, then the tensors' bytes.
#pragma once

#include <tenon/types.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tenon/cpp/tensor_type.hpp>

#include "bindings/models/mapping.h"

namespace tenon::models {

struct StoredTensor {
  std::string name;
  std::string dtype_name;  // as the file spells it
  tn_dtype dtype = 0;      // 0 unless it is f32, f16 or bf16
  Dims shape;
  std::string_view bytes;  // not always aligned
  std::shared_ptr<const Mapping> file;
  uint64_t row_gap = 0;  // the bytes between the rows of a matrix that has only some of its columns

  // A range along axis 0 or, of a matrix, axis 1. The tensor has no gaps.
  [[nodiscard]] StoredTensor sliced(size_t axis, int64_t begin, int64_t end) const;

  [[nodiscard]] uint64_t count() const {
    return (bytes.size() - (row_gap == 0 ? 0 : row_gap * (shape[0] - 1))) / dtype_size(dtype);
  }
  [[nodiscard]] bool aligned() const {
    return reinterpret_cast<uintptr_t>(bytes.data()) % dtype_size(dtype) == 0;
  }
};

using StoredTensors = std::map<std::string, StoredTensor>;

// Maps the file, and checks that the tensors fill its data exactly.
StoredTensors read_safetensors(const std::string& path);

}  // namespace tenon::models
