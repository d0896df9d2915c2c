#include "bindings/models/safetensors.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "bindings/models/foreign_files.h"
#include "bindings/models/json.h"
#include "bindings/models/report.h"

namespace tenon::models {
namespace {

constexpr int64_t largest_file_size = int64_t{1} << 52;

std::string_view find_header(const std::string& path, std::string_view bytes) {
  uint64_t length = 0;
  if (bytes.size() <= sizeof(length) || bytes[sizeof(length)] != '{') {
    refuse_foreign_file(path, bytes);
    fail(TN_ERROR_INVALID_DATA, "{} is not a safetensors file, or is cut off: it has no header. {}",
         path, accepted_form);
  }
  std::memcpy(&length, bytes.data(), sizeof(length));
  if (length > bytes.size() - sizeof(length)) {
    fail(
        TN_ERROR_INVALID_DATA,
        "{} is cut off or damaged: its header claims {} bytes, and the whole file has {}; download "
        "it again",
        path, length, bytes.size());
  }
  return bytes.substr(sizeof(length), length);
}

tn_dtype float_dtype(std::string_view name) {
  if (name == "F32") {
    return TN_F32;
  }
  if (name == "F16") {
    return TN_F16;
  }
  return name == "BF16" ? TN_BF16 : 0;
}

void check_size(const std::string& path, const StoredTensor& tensor) {
  uint64_t size = dtype_size(tensor.dtype);
  for (const int64_t dim : tensor.shape) {
    if (__builtin_mul_overflow(size, dim, &size)) {
      fail(TN_ERROR_INVALID_DATA, "{}: the size of tensor {} overflows", path, tensor.name);
    }
  }
  if (size != tensor.bytes.size()) {
    fail(TN_ERROR_INVALID_DATA, "{}: tensor {} has {} bytes, but its shape and dtype need {}", path,
         tensor.name, tensor.bytes.size(), size);
  }
}

StoredTensor read_entry(const std::string& path, const std::string& name, const Json& entry,
                        std::string_view data) {
  StoredTensor tensor{.name = name, .dtype_name = entry["dtype"].text()};
  tensor.dtype = float_dtype(tensor.dtype_name);
  for (const Json& dim : entry["shape"].items()) {
    tensor.shape.push_back(dim.integer(0, largest_file_size));
  }
  const std::vector<Json> offsets = entry["data_offsets"].items();
  if (offsets.size() != 2) {
    entry["data_offsets"].reject("must have a start and an end");
  }
  const int64_t begin = offsets[0].integer(0, largest_file_size);
  const int64_t end = offsets[1].integer(begin, largest_file_size);
  if (std::cmp_greater(end, data.size())) {
    fail(TN_ERROR_INVALID_DATA,
         "{} is cut off: tensor {} ends at byte {} of the data, and there are only {}; download it "
         "again",
         path, name, end, data.size());
  }
  tensor.bytes = data.substr(begin, end - begin);
  // Tensors of other dtypes are never read.
  if (tensor.dtype != 0) {
    check_size(path, tensor);
  }
  return tensor;
}

// The format allows no overlap and no gap. Either means that some offset is wrong.
void check_coverage(const std::string& path, const StoredTensors& tensors, std::string_view data) {
  std::vector<const StoredTensor*> ordered;
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.bytes.empty()) {
      ordered.push_back(&tensor);
    }
  }
  std::ranges::sort(ordered, {}, [](const StoredTensor* tensor) { return tensor->bytes.data(); });
  uint64_t covered = 0;
  const StoredTensor* previous = nullptr;
  for (const StoredTensor* tensor : ordered) {
    if (previous != nullptr &&
        tensor->bytes.data() < previous->bytes.data() + previous->bytes.size()) {
      fail(TN_ERROR_INVALID_DATA, "{}: tensors {} and {} overlap", path, previous->name,
           tensor->name);
    }
    covered += tensor->bytes.size();
    previous = tensor;
  }
  if (covered != data.size()) {
    fail(TN_ERROR_INVALID_DATA, "{} is damaged: {} bytes of its data belong to no tensor", path,
         data.size() - covered);
  }
}

}  // namespace

StoredTensor StoredTensor::sliced(size_t axis, int64_t begin, int64_t end) const {
  const uint64_t row_size = bytes.size() / shape[0];
  const uint64_t step = axis == 0 ? row_size : dtype_size(dtype);
  const uint64_t left_out = (shape[axis] - (end - begin)) * step;
  StoredTensor slice = *this;
  slice.shape[axis] = end - begin;
  slice.bytes = bytes.substr(begin * step, bytes.size() - left_out);
  slice.row_gap = axis == 0 ? 0 : left_out;
  return slice;
}

StoredTensors read_safetensors(const std::string& path) {
  const auto file = std::make_shared<const Mapping>(path);
  const std::string_view header_text = find_header(path, file->bytes());
  const std::string_view data = file->bytes().substr(sizeof(uint64_t) + header_text.size());
  const Json header = Json::parse(header_text, "the header of " + path);

  StoredTensors tensors;
  for (const std::string& name : header.fields()) {
    if (name != "__metadata__") {
      tensors[name] = read_entry(path, name, header[name], data);
      tensors[name].file = file;
    }
  }
  check_coverage(path, tensors, data);
  return tensors;
}

}  // namespace tenon::models
