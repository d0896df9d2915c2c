#include "bindings/models/onnx/weight_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>

#include "bindings/models/foreign_files.h"
#include "bindings/models/onnx/elements.h"
#include "bindings/models/onnx/fields.h"
#include "bindings/models/onnx/lowering.h"
#include "bindings/models/onnx/model_limits.h"
#include "bindings/models/report.h"
#include "bindings/models/stored_constant.h"

namespace tenon::models::onnx {
namespace {

namespace fs = std::filesystem;

// Below this, a copy costs less than mapping and evicting pages.
constexpr uint64_t smallest_mapped = uint64_t{64} << 10;

// The fields of TensorProto.
enum Tag : uint8_t {
  dims_tag = 1,
  data_type_tag = 2,
  segment_tag = 3,
  float_data_tag = 4,
  int32_data_tag = 5,
  int64_data_tag = 7,
  name_tag = 8,
  raw_data_tag = 9,
  double_data_tag = 10,
  uint64_data_tag = 11,
  external_data_tag = 13,
  data_location_tag = 14,
};

struct Header {
  std::string_view name;
  Dims dims;
  int64_t data_type = 0;
  std::string_view raw;
  bool is_segment = false;
  bool is_external = false;
  std::map<std::string_view, std::string_view> external;
};

Header read_header(std::string_view message) {
  Header header;
  for (Fields field(message); field.next();) {
    switch (field.tag()) {
      case dims_tag:
        field.each_integer([&](int64_t dim) { header.dims.push_back(dim); });
        break;
      case data_type_tag:
        header.data_type = field.integer();
        break;
      case segment_tag:
        header.is_segment = true;
        break;
      case name_tag:
        header.name = field.bytes();
        break;
      case raw_data_tag:
        header.raw = field.bytes();
        break;
      case external_data_tag:
        header.external.insert(read_entry(field.bytes()));
        break;
      case data_location_tag:
        header.is_external = field.integer() == 1;
        break;
      default:
        break;
    }
  }
  return header;
}

tn_tensor_type checked_type(tn_dtype dtype, const Dims& dims) {
  if (dims.size() > TN_MAX_RANK) {
    refuse(fmt::format("a rank of {}, which is above {}", dims.size(), TN_MAX_RANK));
  }
  auto size = static_cast<int64_t>(dtype_size(dtype));
  for (const int64_t dim : dims) {
    if (dim < 0 || __builtin_mul_overflow(size, dim, &size)) {
      fail(TN_ERROR_INVALID_DATA, "no tensor has the shape [{}]", fmt::join(dims, ", "));
    }
  }
  return dense(dtype, dims);
}

Tag typed_field(tn_dtype dtype) {
  switch (dtype) {
    case TN_F32:
      return float_data_tag;
    case TN_F64:
      return double_data_tag;
    case TN_I64:
      return int64_data_tag;
    case TN_U32:
    case TN_U64:
      return uint64_data_tag;
    default:
      return int32_data_tag;  // where 16-bit floats are bit patterns
  }
}

// One packed run of floats is as good as raw data, and is viewed in place. The rest is decoded.
std::string_view read_typed(std::string_view message, tn_dtype dtype, std::string& decoded) {
  const Tag tag = typed_field(dtype);
  std::string_view in_place;
  const auto append = [&](auto value) {
    decoded.append(reinterpret_cast<const char*>(&value), dtype_size(dtype));
  };
  for (Fields field(message); field.next();) {
    if (field.tag() != tag) {
      continue;
    }
    decoded += std::exchange(in_place, {});
    if (tag != float_data_tag && tag != double_data_tag) {
      field.each_integer(append);
    } else if (field.is_packed()) {
      in_place = field.bytes();
    } else if (tag == float_data_tag) {
      append(field.single());
    } else {
      append(field.real());
    }
  }
  return decoded.empty() ? in_place : decoded.append(in_place);
}

uint64_t read_position(const Header& header, std::string_view key, uint64_t fallback) {
  const auto found = header.external.find(key);
  if (found == header.external.end()) {
    return fallback;
  }
  const std::string_view text = found->second;
  uint64_t position = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), position);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(TN_ERROR_INVALID_DATA, "the {} of its external data is '{}', not a count", key, text);
  }
  return position;
}

std::string_view external_range(Header& header, std::string_view file, uint64_t size) {
  const uint64_t offset = read_position(header, "offset", 0);
  const uint64_t length = read_position(header, "length", size);
  if (offset > file.size() || length > file.size() - offset) {
    const std::string_view kind = describe_file(file);
    fail(TN_ERROR_INVALID_DATA,
         "its {} bytes at offset {} run past the end of {}, which has {} and may be {}", length,
         offset, header.external["location"], file.size(), kind.empty() ? "cut off" : kind);
  }
  return file.substr(offset, length);
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

// `file` holds the weight's bytes. Without one, they are copied.
void settle(Weight& weight, std::shared_ptr<const Mapping> file) {
  const uint64_t size = weight.bytes.size();
  if (size < smallest_mapped) {
    const auto copy = std::make_shared<const std::string>(weight.bytes);
    weight.bytes = *copy;
    weight.owner = copy;
    weight.constant = Constant(weight.type, copy->data());
    return;
  }
  if (file == nullptr) {
    file = std::make_shared<const Mapping>(size);
    std::memcpy(file->data(), weight.bytes.data(), size);
    weight.bytes = file->bytes();
  }
  weight.owner = file;
  const StoredTensor stored{.name = std::string(weight.name),
                            .dtype = weight.type.dtype,
                            .shape = shape_of(weight.type),
                            .bytes = weight.bytes,
                            .file = file};
  weight.constant = stored_constant({stored}, stored.dtype);
}

// What Tenon lacks is kept in the weight, to be listed with everything else that it lacks.
template <typename Filler>
std::shared_ptr<const Weight> make_weight(std::string_view name, const Filler& fill) {
  auto weight = std::make_shared<Weight>();
  weight->name = name;
  try {
    fill(*weight);
  } catch (const Error& error) {
    if (error.status() != TN_ERROR_UNSUPPORTED) {
      fail(error.status(), "tensor '{}': {}", name, error.what());
    }
    weight->refusal = error.what();
  }
  return weight;
}

// `indices` are either positions in row-major order, or a row of coordinates for each value.
std::vector<int64_t> sparse_positions(const Weight& indices, const tn_tensor_type& type,
                                      uint64_t count) {
  const std::vector<int64_t> numbers = decode_integers(indices.type.dtype, indices.bytes);
  const Dims limits =
      indices.type.rank == 1 ? Dims{static_cast<int64_t>(element_count(type))} : shape_of(type);
  if (numbers.size() != count * limits.size()) {
    fail(TN_ERROR_INVALID_DATA, "it has {} sparse values, but {} indices", count, numbers.size());
  }
  std::vector<int64_t> positions(count);
  for (size_t index = 0; index < numbers.size(); ++index) {
    const int64_t limit = limits[index % limits.size()];
    if (numbers[index] < 0 || numbers[index] >= limit) {
      fail(TN_ERROR_INVALID_DATA, "the sparse index {} is outside its shape", numbers[index]);
    }
    int64_t& position = positions[index / limits.size()];
    position = (position * limit) + numbers[index];
  }
  return positions;
}

}  // namespace

std::shared_ptr<const Mapping> WeightReader::open_external(std::string_view location) {
  std::shared_ptr<const Mapping>& file = external_files_[location];
  if (file != nullptr) {
    return file;
  }
  if (!source_.folder) {
    fail(TN_ERROR_INVALID_ARGUMENT,
         "its external data is in '{}', and a model in memory needs the option folder to find it",
         location);
  }
  if (location.empty() || location.find('\0') != std::string_view::npos) {
    fail(TN_ERROR_INVALID_DATA, "its external data has no valid location");
  }
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.is_absolute() || *relative.begin() == "..") {
    fail(TN_ERROR_INVALID_DATA, "its external data '{}' is outside the model's folder", location);
  }
  const fs::path path = *source_.folder / relative;
  std::error_code error;
  const fs::path target = fs::canonical(path, error);
  if (error) {
    fail(TN_ERROR_NOT_FOUND, "cannot read its external data {}: {}", path.string(),
         error.message());
  }
  // A download cache links both the model and its data into one store.
  const auto is_under = [&](const fs::path& root) {
    return !root.empty() && is_within(target, root);
  };
  if (!is_under(fs::canonical(*source_.folder, error)) &&
      !is_under(fs::canonical(source_.path, error).parent_path())) {
    fail(TN_ERROR_INVALID_DATA, "its external data '{}' links to {}, outside the model's folder",
         location, target.string());
  }
  file = std::make_shared<const Mapping>(target.string());
  // Any bytes are valid weights, so only a sign this long can be trusted before a read has failed.
  if (file->bytes().starts_with("version https://git-lfs")) {
    fail(TN_ERROR_INVALID_DATA, "its external data {} is {}", path.string(),
         describe_file(file->bytes()));
  }
  return file;
}

std::shared_ptr<const Weight> WeightReader::read(std::string_view tensor_proto) {
  Header header = read_header(tensor_proto);
  return make_weight(header.name, [&](Weight& weight) {
    if (header.is_segment) {
      refuse("a tensor in segments");
    }
    const tn_dtype dtype = to_dtype(header.data_type);
    weight.type = checked_type(dtype, header.dims);
    const uint64_t size = dense_size(weight.type);

    std::shared_ptr<const Mapping> file = source_.file;
    std::string decoded;
    if (header.is_external) {
      file = open_external(header.external["location"]);
      weight.bytes = external_range(header, file->bytes(), size);
    } else {
      weight.bytes = header.raw.empty() ? read_typed(tensor_proto, dtype, decoded) : header.raw;
    }
    if (weight.bytes.size() != size) {
      fail(TN_ERROR_INVALID_DATA, "its shape [{}] of {} takes {} bytes, but its data has {}",
           fmt::join(header.dims, ", "), dtype_name(dtype), size, weight.bytes.size());
    }
    if (dtype == TN_BOOL) {
      decoded = std::string(weight.bytes);
      std::ranges::replace_if(decoded, [](char byte) { return byte != 0; }, 1);
      weight.bytes = decoded;
    }
    settle(weight, decoded.empty() ? file : nullptr);
  });
}

std::shared_ptr<const Weight> WeightReader::read_sparse(std::string_view sparse_tensor_proto) {
  std::shared_ptr<const Weight> values;
  std::shared_ptr<const Weight> indices;
  Dims dims;
  for (Fields field(sparse_tensor_proto); field.next();) {
    if (field.tag() == 1) {
      values = read(field.bytes());
    } else if (field.tag() == 2) {
      indices = read(field.bytes());
    } else if (field.tag() == 3) {
      field.each_integer([&](int64_t dim) { dims.push_back(dim); });
    }
  }
  if (values == nullptr || indices == nullptr || !indices->refusal.empty()) {
    fail(TN_ERROR_INVALID_DATA, "a sparse tensor lacks its values or its integer indices");
  }
  if (!values->refusal.empty()) {
    return values;
  }
  return make_weight(values->name, [&](Weight& weight) {
    weight.type = checked_type(values->type.dtype, dims);
    const auto size = static_cast<int64_t>(dense_size(weight.type));
    limits::sparse_bytes.check(size);
    limits::sparse_bytes.check(sparse_bytes_ += size);
    const uint64_t element = dtype_size(weight.type.dtype);
    const std::vector<int64_t> positions =
        sparse_positions(*indices, weight.type, element_count(values->type));
    const auto zeros = std::make_shared<const Mapping>(size + 1);
    for (size_t index = 0; index < positions.size(); ++index) {
      std::memcpy(zeros->data() + (positions[index] * element), &values->bytes[index * element],
                  element);
    }
    weight.bytes = zeros->bytes().substr(0, size);
    settle(weight, zeros);
  });
}

}  // namespace tenon::models::onnx
