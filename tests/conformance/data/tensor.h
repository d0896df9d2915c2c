// Dense tensors in host memory, of any dtype.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <tenon/tenon.hpp>
#include <vector>

namespace tenon::conformance {

constexpr double infinity = std::numeric_limits<double>::infinity();

using Bytes = std::vector<uint8_t>;

bool is_float(tn_dtype dtype);
bool is_signed_integer(tn_dtype dtype);

struct FloatFormat {
  int precision;     // bits, with the leading one
  int max_exponent;  // of the greatest finite number

  [[nodiscard]] double epsilon() const;
  [[nodiscard]] double least_normal() const;
  [[nodiscard]] double greatest() const;
};

FloatFormat float_format(tn_dtype dtype);

// The nearest number of a float dtype, with ties to even and overflow to infinity.
double round_to(tn_dtype dtype, double value);

int64_t count_of_shape(const Dims& shape);

class Tensor {
 public:
  Tensor(tn_dtype dtype, Dims shape);

  [[nodiscard]] tn_dtype dtype() const { return dtype_; }
  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] tn_tensor_type type() const { return dense(dtype_, shape_); }
  [[nodiscard]] size_t count() const { return bytes_.size() / dtype_size(dtype_); }
  [[nodiscard]] const Bytes& bytes() const { return bytes_; }
  Bytes& bytes() { return bytes_; }

  // An element's bits. Setting keeps the low ones, which is how integers are stored.
  [[nodiscard]] uint64_t bits(size_t index) const;
  void set_bits(size_t index, uint64_t bits);

  [[nodiscard]] int64_t integer(size_t index) const;
  void set_integer(size_t index, int64_t value) { set_bits(index, static_cast<uint64_t>(value)); }

  // For float dtypes. Setting rounds.
  [[nodiscard]] double real(size_t index) const;
  void set_real(size_t index, double value);
  [[nodiscard]] Tensor converted(tn_dtype dtype) const;

  // For messages: an element's value, and its place as in "[2, 0, 5]".
  [[nodiscard]] std::string show(size_t index) const;
  [[nodiscard]] std::string place(size_t index) const;

 private:
  tn_dtype dtype_;
  Dims shape_;
  Bytes bytes_;
};

using Tensors = std::vector<Tensor>;

Memory upload(const Device& device, const Stream& stream, const Bytes& bytes);
Tensor download(const Stream& stream, const Memory& memory, const tn_tensor_type& type);

}  // namespace tenon::conformance
