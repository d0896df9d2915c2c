// NumPy's files of one array.
#pragma once

#include <string>

#include "bindings/cli/onnx/tensor.h"

namespace tenon::cli {

// Reads versions 1 to 3, in either order of axes and of bytes, from a file or a pipe. Untyped
// elements of two bytes, which is how NumPy saves the bfloat16 of ml_dtypes, are read as bf16.
HostTensor read_npy(const std::string& path);

// What comes before the elements in a file. There is none for bf16.
std::string npy_header(const tn_tensor_type& type);

}  // namespace tenon::cli
