// Elements of any dtype on the host. Bytes need not be aligned.
#pragma once

#include <tenon/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::models::onnx {

// All four convert as Tenon's cast does.
std::string encode(tn_dtype dtype, std::span<const double> values);
std::string encode(tn_dtype dtype, std::span<const int64_t> values);
std::vector<double> decode_reals(tn_dtype dtype, std::string_view bytes);
std::vector<int64_t> decode_integers(tn_dtype dtype, std::string_view bytes);

}  // namespace tenon::models::onnx
