// Gives the OpenCL driver the target's header that TARGET_HEADER names, in place of its own.
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace tenon::opencl {

std::span<const std::pair<std::string_view, std::string_view>> target_header() {
  static const std::string text = [] {
    const char* path = std::getenv("TARGET_HEADER");
    std::ifstream file(path == nullptr ? "" : path);
    if (!file) {
      throw std::runtime_error("TARGET_HEADER names no file");
    }
    return std::string(std::istreambuf_iterator<char>(file), {});
  }();
  static const std::pair<std::string_view, std::string_view> header{"opencl.h", text};
  return {&header, 1};
}

}  // namespace tenon::opencl
