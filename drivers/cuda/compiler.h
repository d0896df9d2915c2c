// Turns a portable kernel's text into an image that CUDA can load. It needs no GPU.
#pragma once

#include <string>
#include <string_view>

namespace tenon::cuda {

// Four warps: enough blocks then share a multiprocessor to hide each other's barriers.
constexpr unsigned block_threads = 128;

class Compiler {
 public:
  // For a device of that compute capability, such as 80. Throws if NVRTC no longer supports it.
  explicit Compiler(int architecture);

  const std::string& version() const { return version_; }
  // The architecture, then those in TENON_NVRTC_OPTIONS, separated by spaces.
  const std::string& options() const { return options_; }

  // The text with the target's header in front.
  static std::string complete(std::string_view text);

  // Gives machine code, or PTX for a device newer than NVRTC. A failure holds the compiler's log.
  std::string compile(const std::string& source, const char* name) const;

 private:
  std::string version_;
  std::string options_;
  bool native_;
};

}  // namespace tenon::cuda
