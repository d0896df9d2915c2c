#include "bindings/models/stored_constant.h"

#include <algorithm>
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

// Converts adjacent elements of a tensor. Returns the end of what it wrote.
char* convert_run(const StoredTensor& tensor, std::string_view piece, tn_dtype to, char* target) {
  if (tensor.dtype == to) {
    std::memcpy(target, piece.data(), piece.size());
  } else if (tensor.dtype == TN_F32) {
    convert_from<TN_F32>(tensor, piece, to, target);
  } else if (tensor.dtype == TN_F16) {
    convert_from<TN_F16>(tensor, piece, to, target);
  } else {
    convert_from<TN_BF16>(tensor, piece, to, target);
  }
  return target + (piece.size() / dtype_size(tensor.dtype) * dtype_size(to));
}

// The same for `count` elements from `first` on, which it then evicts.
char* convert_piece(const StoredTensor& tensor, uint64_t first, uint64_t count, tn_dtype to,
                    char* target) {
  const uint64_t size = dtype_size(tensor.dtype);
  const uint64_t run_length = tensor.row_gap == 0 ? tensor.count() : tensor.shape[1];
  const auto offset_of = [&](uint64_t index) {
    return (index * size) + (index / run_length * tensor.row_gap);
  };
  const uint64_t end = first + count;
  for (uint64_t index = first; index < end;) {
    const uint64_t length = std::min(end - index, run_length - (index % run_length));
    target = convert_run(tensor, tensor.bytes.substr(offset_of(index), length * size), to, target);
    index += length;
  }
  tensor.file->evict(tensor.bytes.substr(offset_of(first), offset_of(end) - offset_of(first)));
  return target;
}

// Calls `visit` with the first element of each piece, and how many it has.
template <typename Visit>
void for_each_piece(const StoredTensor& tensor, Visit visit) {
  const uint64_t length = piece_bytes / dtype_size(tensor.dtype);
  for (uint64_t first = 0; first < tensor.count(); first += length) {
    visit(first, std::min(length, tensor.count() - first));
  }
}

char* convert(const StoredTensor& tensor, tn_dtype to, char* target) {
  for_each_piece(tensor, [&](uint64_t first, uint64_t count) {
    target = convert_piece(tensor, first, count, to, target);
  });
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
  if (parts.size() == 1 && parts.front().dtype == dtype && parts.front().aligned() &&
      parts.front().row_gap == 0) {
    return {type, std::make_unique<FileBytes>(std::move(parts.front()))};
  }
  return {type, std::make_unique<ConvertedBytes>(std::move(parts), type)};
}

void read_floats(const StoredTensor& tensor, int64_t first, tn_dtype precision,
                 std::span<float> values) {
  convert_piece(tensor, first, values.size(), TN_F32, reinterpret_cast<char*>(values.data()));
  if (precision == TN_F32 || precision == tensor.dtype) {
    return;
  }
  for (float& value : values) {
    value = precision == TN_F16 ? from_f16(to_f16(value)) : from_bf16(to_bf16(value));
  }
}

void check_fits_f16(const StoredTensor& tensor) {
  const Mapping scratch(piece_bytes);
  for_each_piece(tensor, [&](uint64_t first, uint64_t count) {
    convert_piece(tensor, first, count, TN_F16, scratch.data());
  });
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
