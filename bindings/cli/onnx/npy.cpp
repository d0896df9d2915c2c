#include "bindings/cli/onnx/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>
#include <system_error>
#include <utility>

#include "bindings/cli/onnx/output.h"

namespace tenon::cli {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
// NumPy starts the elements at a multiple of this.
constexpr size_t data_alignment = 64;
// A real header has about a hundred bytes.
constexpr uint32_t longest_header = 1 << 16;

std::string_view as_text(const std::vector<std::byte>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

class File {
 public:
  explicit File(const std::string& path) : file_(std::fopen(path.c_str(), "rb")) {
    if (file_ == nullptr) {
      throw std::system_error(errno, std::generic_category());
    }
  }

  // Gives fewer bytes at the file's end. Memory grows with what is there, not with what is claimed.
  std::vector<std::byte> read(uint64_t size) {
    constexpr uint64_t piece_size = 1 << 20;
    std::vector<std::byte> bytes;
    while (bytes.size() < size && std::feof(file_.get()) == 0) {
      const size_t start = bytes.size();
      bytes.resize(start + std::min(piece_size, size - start));
      bytes.resize(start + std::fread(&bytes[start], 1, bytes.size() - start, file_.get()));
      if (std::ferror(file_.get()) != 0) {
        throw std::system_error(errno, std::generic_category());
      }
    }
    return bytes;
  }

  std::string read_header_part(uint64_t size) {
    const std::vector<std::byte> bytes = read(size);
    if (bytes.size() < size) {
      fail("it ends inside its header");
    }
    return std::string(as_text(bytes));
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> file_;
};

struct Header {
  std::string descriptor;  // such as "<f4"
  bool is_fortran_order = false;
  Dims shape;
};

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string> descriptor;
    std::optional<bool> is_fortran_order;
    std::optional<Dims> shape;
    expect("{");
    parse_items("}", [&] {
      const std::string key = parse_string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) {
          fail("it holds records with fields, and a tensor holds plain numbers");
        }
        descriptor = parse_string();
      } else if (key == "fortran_order") {
        is_fortran_order = parse_boolean();
      } else if (key == "shape") {
        shape = parse_shape();
      } else {
        fail("its header has the unknown key '{}'", key.substr(0, excerpt_length));
      }
    });
    skip_spaces();
    if (!rest_.empty()) {
      malformed("its end");
    }
    if (!descriptor || !is_fortran_order || !shape) {
      fail("its header lacks one of descr, fortran_order and shape");
    }
    return {*descriptor, *is_fortran_order, *shape};
  }

 private:
  // Enough of a header to recognise the place.
  static constexpr size_t excerpt_length = 24;

  [[noreturn]] void malformed(std::string_view expected) const {
    fail("its header is malformed: expected {} at \"{}\"", expected,
         printable(rest_.substr(0, excerpt_length)));
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view word) {
    skip_spaces();
    const bool is_next = rest_.starts_with(word);
    rest_.remove_prefix(is_next ? word.size() : 0);
    return is_next;
  }

  void expect(std::string_view word) {
    if (!accept(word)) {
      malformed(fmt::format("'{}'", word));
    }
  }

  template <typename ParseItem>
  void parse_items(std::string_view closing, const ParseItem& parse_item) {
    while (!accept(closing)) {
      parse_item();
      if (!accept(",")) {
        return expect(closing);
      }
    }
  }

  std::string parse_string() {
    skip_spaces();
    const bool is_quoted = rest_.starts_with('\'') || rest_.starts_with('"');
    const size_t end = is_quoted ? rest_.find(rest_.front(), 1) : std::string_view::npos;
    if (end == std::string_view::npos) {
      malformed("a string");
    }
    std::string text(rest_.substr(1, end - 1));
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool parse_boolean() {
    const bool is_true = accept("True");
    if (!is_true && !accept("False")) {
      malformed("True or False");
    }
    return is_true;
  }

  Dims parse_shape() {
    Dims shape;
    expect("(");
    parse_items(")", [&] {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) {
        malformed("a size that fits in 63 bits");
      }
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 marks its long integers.
      shape.push_back(size);
    });
    return shape;
  }

  std::string_view rest_;
};

void check_magic(std::string_view start) {
  if (start == magic) {
    return;
  }
  constexpr std::pair<std::string_view, std::string_view> lookalikes[] = {
      {"PK\x03\x04", "a zip archive, as .npz and .pt files are"},
      {"\x80", "a pickle"},
      {"versio", "a Git LFS pointer"},
  };
  for (const auto& [signature, kind] : lookalikes) {
    if (start.starts_with(signature)) {
      fail("it is not a .npy file, and looks like {}; numpy.save writes one", kind);
    }
  }
  fail("it is {}not a .npy file; numpy.save writes one", start.empty() ? "empty, and so " : "");
}

Header read_header(File& file) {
  check_magic(as_text(file.read(magic.size())));
  const std::string version = file.read_header_part(2);
  const int major = static_cast<uint8_t>(version[0]);
  const int minor = static_cast<uint8_t>(version[1]);
  if (major < 1 || major > 3 || minor != 0) {
    fail("its format has the version {}.{}, and 1.0, 2.0 and 3.0 are known", major, minor);
  }
  const std::string length_bytes = file.read_header_part(major == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > longest_header) {
    fail("its header claims {} bytes, and the limit is {}", length, longest_header);
  }
  return HeaderParser(file.read_header_part(length)).parse();
}

// A descriptor without its byte order.
std::string type_code(tn_dtype dtype) {
  constexpr std::pair<uint32_t, char> kinds[] = {
      {TN_CODE_BOOL, 'b'},  {TN_CODE_INT, 'i'},    {TN_CODE_UINT, 'u'},
      {TN_CODE_FLOAT, 'f'}, {TN_CODE_BFLOAT, 'V'},
  };
  for (const auto& [code, kind] : kinds) {
    if (code == TN_DTYPE_CODE(dtype)) {
      return kind + std::to_string(dtype_size(dtype));
    }
  }
  fail("NumPy has no type for {}", dtype_name(dtype));
}

tn_dtype dtype_of(std::string_view descriptor) {
  const std::string_view code = descriptor.substr(descriptor.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const tn_dtype dtype : all_dtypes) {
    if (code == type_code(dtype)) {
      return dtype;
    }
  }
  if (code.starts_with('O')) {
    fail("it holds pickled Python objects, which are never loaded; save an array of numbers");
  }
  fail("its dtype is '{}', and only booleans, integers and floats of up to 64 bits are read",
       printable(descriptor));
}

// Puts elements whose first index varies fastest into row-major order.
std::vector<std::byte> from_fortran_order(const HostTensor& tensor) {
  const tn_tensor_type& type = tensor.type;
  const uint64_t size = dtype_size(type.dtype);
  const uint64_t count = element_count(type);
  std::vector<std::byte> bytes(tensor.bytes.size());
  for (uint64_t source = 0; source < count; ++source) {
    uint64_t target = 0;
    uint64_t rest = source;
    for (uint32_t axis = 0; axis < type.rank; ++axis) {
      target = target * type.shape[axis] + rest % type.shape[axis];
      rest /= type.shape[axis];
    }
    std::memcpy(&bytes[target * size], &tensor.bytes[source * size], size);
  }
  return bytes;
}

HostTensor read_array(File file) {
  const Header header = read_header(file);
  HostTensor tensor{.type = checked_type(dtype_of(header.descriptor), header.shape)};
  const uint64_t size = dense_size(tensor.type);
  tensor.bytes = file.read(size);
  if (tensor.bytes.size() < size) {
    fail("it is cut short: {} takes {} bytes, and {} are there", type_text(tensor.type), size,
         tensor.bytes.size());
  }
  if (!file.read(1).empty()) {
    fail("it goes on after the {} bytes that {} takes", size, type_text(tensor.type));
  }

  if (header.descriptor.starts_with('>')) {
    const uint64_t width = dtype_size(tensor.type.dtype);
    for (uint64_t offset = 0; offset < size; offset += width) {
      std::reverse(tensor.bytes.data() + offset, tensor.bytes.data() + offset + width);
    }
  }
  if (tensor.type.dtype == TN_BOOL) {
    // To NumPy any byte but 0 is true, and to Tenon only 1.
    for (std::byte& byte : tensor.bytes) {
      byte = std::min(byte, std::byte{1});
    }
  }
  if (header.is_fortran_order) {
    tensor.bytes = from_fortran_order(tensor);
  }
  return tensor;
}

}  // namespace

HostTensor read_npy(const std::string& path) {
  try {
    return read_array(File(path));
  } catch (const std::runtime_error& error) {
    fail("cannot read {}: {}", path, error.what());
  }
}

std::string npy_header(const tn_tensor_type& type) {
  constexpr size_t preamble_size = magic.size() + 4;  // with the version and the length
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 dtype_size(type.dtype) == 1 ? '|' : '<', type_code(type.dtype),
                                 fmt::join(shape_of(type), ", "), type.rank == 1 ? "," : "");
  text.append(data_alignment - 1 - (preamble_size + text.size()) % data_alignment, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() & 0xFF),
                                       static_cast<char>(text.size() >> 8)};
  return std::string(magic) + version_and_length + text;
}

}  // namespace tenon::cli
