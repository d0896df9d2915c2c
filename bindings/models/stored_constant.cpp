#include "bindings/models/stored_constant.h"

#include <cmath>
#include <cstring>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "bindings/models/float_formats.h"
#include "bindings/models/report.h"

namespace tenon::models {
namespace {

// Files are read in pieces of this size, each evicted before the next, so that a tensor is never
// resident twice.
constexpr uint64_t piece_bytes = uint64_t{4} << 20;

// Halfway from the largest f16 to the next power of two, where rounding first gives infinity.
constexpr float f16_overflow = 65520;

template <tn_dtype Dtype>
float load(const char* source, uint64_t index) {
  if constexpr (Dtype == TN_F32) {
    float value = 0;
    std::memcpy(&value, source + (index * sizeof(value)), sizeof(value));
    return value;
  } else {
    uint16_t bits = 0;
    std::memcpy(&bits, source + (index * sizeof(bits)), sizeof(bits));
    return Dtype == TN_F16 ? from_f16(bits) : from_bf16(bits);
  }
}

template <tn_dtype From>
void convert_from(const StoredTensor& tensor, std::string_view piece, tn_dtype to, void* target) {
  const uint64_t count = piece.size() / dtype_size(From);
  if (to == TN_F32) {
    for (uint64_t index = 0; index < count; ++index) {
      static_cast<float*>(target)[index] = load<From>(piece.data(), index);
    }
  } else if (to == TN_BF16) {
    for (uint64_t index = 0; index < count; ++index) {
      static_cast<uint16_t*>(target)[index] = to_bf16(load<From>(piece.data(), index));
    }
  } else {
    for (uint64_t index = 0; index < count; ++index) {
      const float value = load<From>(piece.data(), index);
      if (std::abs(value) >= f16_overflow) {
        fail(TN_ERROR_UNSUPPORTED,
             "tensor {} holds {}, which is past the range of f16; use bf16 or f32 weights",
             tensor.name, value);
      }
      static_cast<uint16_t*>(target)[index] = to_f16(value);
    }
  }
}

// Converts some of a tensor's bytes, and evicts them. Returns the end of what it wrote.
char* convert_piece(const StoredTensor& tensor, std::string_view piece, tn_dtype to, char* target) {
  if (tensor.dtype == to) {
    std::memcpy(target, piece.data(), piece.size());
  } else if (tensor.dtype == TN_F32) {
    convert_from<TN_F32>(tensor, piece, to, target);
  } else if (tensor.dtype == TN_F16) {
    convert_from<TN_F16>(tensor, piece, to, target);
  } else {
    convert_from<TN_BF16>(tensor, piece, to, target);
  }
  tensor.file->evict(piece);
  return target + (piece.size() / dtype_size(tensor.dtype) * dtype_size(to));
}

char* convert(const StoredTensor& tensor, tn_dtype to, char* target) {
  for (uint64_t offset = 0; offset < tensor.bytes.size(); offset += piece_bytes) {
    target = convert_piece(tensor, tensor.bytes.substr(offset, piece_bytes), to, target);
  }
  return target;
}

class FileBytes final : public ConstantSource {
 public:
  explicit FileBytes(StoredTensor tensor) : tensor_(std::move(tensor)) {}

  const void* map() override { return tensor_.bytes.data(); }
  void unmap(const void* /*data*/) noexcept override { tensor_.file->evict(tensor_.bytes); }

 private:
  StoredTensor tensor_;
};

// Mappings that overlap share one copy.
class ConvertedBytes final : public ConstantSource {
 public:
  ConvertedBytes(std::vector<StoredTensor> parts, const tn_tensor_type& type)
      : parts_(std::move(parts)), dtype_(type.dtype), size_(dense_size(type)) {}

  const void* map() override {
    const std::scoped_lock lock(mutex_);
    if (users_ == 0) {
      auto copy = std::make_unique<Mapping>(size_);
      char* target = copy->data();
      for (const StoredTensor& part : parts_) {
        target = convert(part, dtype_, target);
      }
      copy_ = std::move(copy);
    }
    ++users_;
    return copy_->data();
  }

  void unmap(const void* /*data*/) noexcept override {
    const std::scoped_lock lock(mutex_);
    if (--users_ == 0) {
      copy_.reset();
    }
  }

 private:
  std::vector<StoredTensor> parts_;
  tn_dtype dtype_;
  uint64_t size_;
  std::mutex mutex_;
  std::unique_ptr<Mapping> copy_;
  uint64_t users_ = 0;
};

}  // namespace

Constant stored_constant(std::vector<StoredTensor> parts, tn_dtype dtype) {
  tn_tensor_type type = dense(dtype, parts.front().shape);
  for (const StoredTensor& part : std::span(parts).subspan(1)) {
    type.shape[0] += part.shape[0];
  }
  if (parts.size() == 1 && parts.front().dtype == dtype && parts.front().aligned()) {
    return {type, std::make_unique<FileBytes>(std::move(parts.front()))};
  }
  return {type, std::make_unique<ConvertedBytes>(std::move(parts), type)};
}

void read_floats(const StoredTensor& tensor, int64_t first, tn_dtype precision,
                 std::span<float> values) {
  const uint64_t size = dtype_size(tensor.dtype);
  convert_piece(tensor, tensor.bytes.substr(first * size, values.size() * size), TN_F32,
                reinterpret_cast<char*>(values.data()));
  if (precision == TN_F32 || precision == tensor.dtype) {
    return;
  }
  for (float& value : values) {
    value = precision == TN_F16 ? from_f16(to_f16(value)) : from_bf16(to_bf16(value));
  }
}

void check_fits_f16(const StoredTensor& tensor) {
  const Mapping scratch(piece_bytes);
  for (uint64_t offset = 0; offset < tensor.bytes.size(); offset += piece_bytes) {
    convert_piece(tensor, tensor.bytes.substr(offset, piece_bytes), TN_F16, scratch.data());
  }
}

bool same_contents(const StoredTensor& left, const StoredTensor& right) {
  bool same = left.dtype == right.dtype && left.shape == right.shape;
  for (uint64_t offset = 0; same && offset < left.bytes.size(); offset += piece_bytes) {
    const std::string_view left_piece = left.bytes.substr(offset, piece_bytes);
    const std::string_view right_piece = right.bytes.substr(offset, piece_bytes);
    same = left_piece == right_piece;
    left.file->evict(left_piece);
    right.file->evict(right_piece);
  }
  return same;
}

}  // namespace tenon::models
