#include "bindings/models/foreign_files.h"

#include <array>

#include "bindings/models/report.h"

namespace tenon::models {
namespace {

using std::string_view_literals::operator""sv;

struct Signature {
  std::string_view start;
  std::string_view description;
};

constexpr std::string_view pickle =
    "a pickle, as PyTorch and Paddle write; Tenon never runs one, so save the model again as "
    "safetensors";
constexpr std::string_view wide_text = "text in UTF-16 or UTF-32; save it as UTF-8";

constexpr std::array<Signature, 13> signatures = {{
    {"version https://git-lfs",
     "a Git LFS pointer, not the file itself; run `git lfs pull` in its repository"},
    {"GGUF", "a GGUF file"},
    {"PK\x03\x04",
     "a zip archive, such as the pickle that torch.save writes; Tenon never runs a pickle, so save "
     "the model again as safetensors"},
    {"\x80\x02", pickle},
    {"\x80\x03", pickle},
    {"\x80\x04", pickle},
    {"\x80\x05", pickle},
    {"\x89HDF", "an HDF5 file, as Keras writes"},
    {"\x1F\x8B", "compressed with gzip; unpack it first"},
    {"\xFF\xFE", wide_text},
    {"\xFE\xFF", wide_text},
    {"{\0"sv, wide_text},
    {R"({"base_code":)", "a Paddle program"},
}};

}  // namespace

std::string_view describe_file(std::string_view bytes) {
  if (bytes.empty()) {
    return "empty, as a failed download leaves it";
  }
  for (const Signature& signature : signatures) {
    if (bytes.starts_with(signature.start)) {
      return signature.description;
    }
  }
  const std::string_view head = bytes.substr(0, 256);
  const size_t first = head.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (first != std::string_view::npos && head[first] == '<') {
    return "an HTML or XML page, such as a server's error message; download the file again";
  }
  // Both are protocol buffers. ONNX starts with its version, and Paddle with block 0, whose parent
  // is -1.
  if (head.size() > 2 && head[0] == '\x08' && (head[2] == '\x12' || head[2] == ':')) {
    return "an ONNX model";
  }
  if (head[0] == '\n' && head.substr(0, 16).find("\x08\x00\x10\xFF"sv) != std::string_view::npos) {
    return "a Paddle program";
  }
  return {};
}

void refuse_foreign_file(const std::string& path, std::string_view bytes) {
  const std::string_view description = describe_file(bytes);
  if (!description.empty()) {
    fail(TN_ERROR_INVALID_DATA, "{} is {}. {}", path, description, accepted_form);
  }
}

}  // namespace tenon::models
