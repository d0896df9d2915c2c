#include "tests/conformance/data/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace tenon::conformance {
namespace {

constexpr uint64_t half_sign = 0x8000;
constexpr uint64_t half_infinity = 0x7C00;
constexpr uint64_t half_nan = 0x7E00;
// An f16's fields, moved to the top of an f32's, read as its value times this.
constexpr double half_scale = 0x1p-112;

double decode_half(uint64_t bits) {
  const uint64_t magnitude = bits & ~half_sign;
  double value = 0;
  if (magnitude >= half_infinity) {
    value = magnitude == half_infinity ? infinity : std::numeric_limits<double>::quiet_NaN();
  } else if (magnitude < 0x400) {
    value = static_cast<double>(magnitude) * 0x1p-24;
  } else {
    value = std::bit_cast<float>(static_cast<uint32_t>(magnitude << 13)) / half_scale;
  }
  return (bits & half_sign) != 0 ? -value : value;
}

// `value` is already an f16.
uint64_t encode_half(double value) {
  const uint64_t sign = std::signbit(value) ? half_sign : 0;
  const double magnitude = std::abs(value);
  if (!std::isfinite(value)) {
    return sign | (std::isnan(value) ? half_nan : half_infinity);
  }
  if (magnitude < 0x1p-14) {
    return sign | static_cast<uint64_t>(magnitude * 0x1p24);
  }
  return sign | (std::bit_cast<uint32_t>(static_cast<float>(magnitude * half_scale)) >> 13);
}

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

template <typename Word>
uint64_t load(const Bytes& bytes, size_t index) {
  Word word = 0;
  std::memcpy(&word, &bytes[index * sizeof(Word)], sizeof(Word));
  return word;
}

template <typename Word>
void store(Bytes& bytes, size_t index, uint64_t bits) {
  const auto word = static_cast<Word>(bits);
  std::memcpy(&bytes[index * sizeof(Word)], &word, sizeof(Word));
}

}  // namespace

bool is_float(tn_dtype dtype) {
  return TN_DTYPE_CODE(dtype) == TN_CODE_FLOAT || TN_DTYPE_CODE(dtype) == TN_CODE_BFLOAT;
}

bool is_signed_integer(tn_dtype dtype) {
  return TN_DTYPE_CODE(dtype) == TN_CODE_INT;
}

double FloatFormat::epsilon() const {
  return power_of_two(1 - precision);
}

double FloatFormat::least_normal() const {
  return power_of_two(1 - max_exponent);
}

double FloatFormat::greatest() const {
  return (2 - epsilon()) * power_of_two(max_exponent);
}

FloatFormat float_format(tn_dtype dtype) {
  switch (dtype) {
    case TN_F16:
      return {.precision = 11, .max_exponent = 15};
    case TN_BF16:
      return {.precision = 8, .max_exponent = 127};
    case TN_F32:
      return {.precision = 24, .max_exponent = 127};
    default:
      return {.precision = 53, .max_exponent = 1023};
  }
}

double round_to(tn_dtype dtype, double value) {
  if (dtype == TN_F64 || !std::isfinite(value)) {
    return value;
  }
  const FloatFormat format = float_format(dtype);
  const int exponent = static_cast<int>(std::bit_cast<uint64_t>(std::abs(value)) >> 52) - 1023;
  const double step =
      power_of_two(std::max(exponent, 1 - format.max_exponent) + 1 - format.precision);
  const double rounded = std::rint(value / step) * step;
  return std::abs(rounded) > format.greatest() ? std::copysign(infinity, value) : rounded;
}

int64_t count_of_shape(const Dims& shape) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    count *= size;
  }
  return count;
}

Tensor::Tensor(tn_dtype dtype, Dims shape)
    : dtype_(dtype), shape_(std::move(shape)), bytes_(dense_size(type())) {}

uint64_t Tensor::bits(size_t index) const {
  switch (dtype_size(dtype_)) {
    case 1:
      return load<uint8_t>(bytes_, index);
    case 2:
      return load<uint16_t>(bytes_, index);
    case 4:
      return load<uint32_t>(bytes_, index);
    default:
      return load<uint64_t>(bytes_, index);
  }
}

void Tensor::set_bits(size_t index, uint64_t bits) {
  switch (dtype_size(dtype_)) {
    case 1:
      store<uint8_t>(bytes_, index, bits);
      break;
    case 2:
      store<uint16_t>(bytes_, index, bits);
      break;
    case 4:
      store<uint32_t>(bytes_, index, bits);
      break;
    default:
      store<uint64_t>(bytes_, index, bits);
  }
}

int64_t Tensor::integer(size_t index) const {
  const uint32_t unused = is_signed_integer(dtype_) ? 64 - TN_DTYPE_BITS(dtype_) : 0;
  return static_cast<int64_t>(bits(index) << unused) >> unused;
}

double Tensor::real(size_t index) const {
  switch (dtype_) {
    case TN_F16:
      return decode_half(bits(index));
    case TN_BF16:
      return std::bit_cast<float>(static_cast<uint32_t>(bits(index) << 16));
    case TN_F32:
      return std::bit_cast<float>(static_cast<uint32_t>(bits(index)));
    default:
      return std::bit_cast<double>(bits(index));
  }
}

void Tensor::set_real(size_t index, double value) {
  const double rounded = round_to(dtype_, value);
  if (dtype_ == TN_F64) {
    set_bits(index, std::bit_cast<uint64_t>(rounded));
  } else if (dtype_ == TN_F16) {
    set_bits(index, encode_half(rounded));
  } else {
    const auto single = std::bit_cast<uint32_t>(static_cast<float>(rounded));
    set_bits(index, dtype_ == TN_BF16 ? single >> 16 : single);
  }
}

Tensor Tensor::converted(tn_dtype dtype) const {
  Tensor result(dtype, shape_);
  const size_t elements = count();
  for (size_t index = 0; index < elements; ++index) {
    result.set_real(index, real(index));
  }
  return result;
}

std::string Tensor::show(size_t index) const {
  if (is_float(dtype_)) {
    return fmt::format("{:.{}g}", real(index), dtype_ == TN_F64 ? 17 : 9);
  }
  return is_signed_integer(dtype_) ? std::to_string(integer(index)) : std::to_string(bits(index));
}

std::string Tensor::place(size_t index) const {
  Dims coordinates(shape_.size());
  auto rest = static_cast<int64_t>(index);
  for (size_t axis = shape_.size(); axis-- > 0;) {
    coordinates[axis] = rest % shape_[axis];
    rest /= shape_[axis];
  }
  return fmt::format("[{}]", fmt::join(coordinates, ", "));
}

Memory upload(const Device& device, const Stream& stream, const Bytes& bytes) {
  Memory memory(device, bytes.size());
  stream.write(memory, bytes);
  return memory;
}

Tensor download(const Stream& stream, const Memory& memory, const tn_tensor_type& type) {
  Tensor tensor(type.dtype, shape_of(type));
  stream.read(memory, 0, tensor.bytes().data(), tensor.bytes().size());
  return tensor;
}

}  // namespace tenon::conformance
