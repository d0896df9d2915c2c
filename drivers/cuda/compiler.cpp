#include "drivers/cuda/compiler.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <span>
#include <sstream>
#include <vector>

#include "drivers/cuda/libraries.h"

namespace tenon::cuda {

// kernels/primitives/targets/cuda.h, embedded by the build.
std::span<const std::pair<std::string_view, std::string_view>> target_header();

namespace {

// The first with __grid_constant__.
constexpr int oldest_architecture = 70;

template <typename SizeSymbol, typename DataSymbol>
std::string fetch(Program program, const SizeSymbol& get_size, const DataSymbol& get_data) {
  size_t size = 0;
  call(get_size, program, &size);
  std::string bytes(size, '\0');
  call(get_data, program, bytes.data());
  return bytes;
}

}  // namespace

Compiler::Compiler(int architecture) {
  int major = 0;
  int minor = 0;
  call(compiler_api().get_version, &major, &minor);
  version_ = fmt::format("NVRTC {}.{}", major, minor);

  std::vector<int> supported(get<int>(compiler_api().architecture_count));
  call(compiler_api().architectures, supported.data());
  std::erase_if(supported,
                [&](int known) { return known > architecture || known < oldest_architecture; });
  if (supported.empty()) {
    driver::unsupported("compute capability {}.{} is too old for Tenon with {}", architecture / 10,
                        architecture % 10, version_);
  }
  const int nearest = std::ranges::max(supported);
  native_ = nearest == architecture;
  const char* extra = secure_getenv("TENON_NVRTC_OPTIONS");
  options_ = fmt::format("--gpu-architecture={}_{} {}", native_ ? "sm" : "compute", nearest,
                         extra == nullptr ? "" : extra);
}

std::string Compiler::complete(std::string_view text) {
  return fmt::format("#define TN_THREADS {}\n{}#line 1\n{}", block_threads,
                     target_header().front().second, text);
}

// NVRTC's defaults keep subnormals, and round division and square roots correctly.
std::string Compiler::compile(const std::string& source, const char* name) const {
  const CompilerApi& api = compiler_api();
  const Owned<Program> program(
      get<Program>(api.create_program, source.c_str(), name, 0, nullptr, nullptr));
  std::istringstream line(options_);
  const std::vector<std::string> words(std::istream_iterator<std::string>(line), {});
  std::vector<const char*> options(words.size());
  std::ranges::transform(words, options.begin(),
                         [](const std::string& word) { return word.c_str(); });
  const CompilerResult result =
      api.compile(program.get(), static_cast<int>(options.size()), options.data());
  if (result != CompilerResult::success) {
    const std::string log = fetch(program.get(), api.log_size, api.log);
    throw driver::Failure(
        TN_ERROR_DRIVER,
        fmt::format("the kernel {} failed with {}:\n{}", name, api.error_name(result), log.c_str()),
        static_cast<int>(result));
  }
  return native_ ? fetch(program.get(), api.cubin_size, api.cubin)
                 : fetch(program.get(), api.ptx_size, api.ptx);
}

}  // namespace tenon::cuda
