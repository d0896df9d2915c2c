// The double's NVRTC, which gives a shared library for the host in place of a GPU's machine code.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "tests/unit/common/files.h"
#include "tests/unit/cuda/double/machine.h"

namespace tenon::cuda {

struct ProgramObject : Object {
  std::string source;
  std::string log;
  std::string image;
  bool native = false;
};

}  // namespace tenon::cuda

namespace tenon::cuda_double {
namespace {

using cuda::Program;
using testing::read_file;

constexpr int compilation_failed = 6;
constexpr std::array architectures{75, 80, 86, 90};

int get_size(const char* function, Program program, std::string cuda::ProgramObject::* bytes,
             size_t* size) {
  return enter(function, [&] { *size = (use(program).*bytes).size(); });
}

int get_image(const char* function, Program program, bool native, char* target) {
  return enter(function, [&] {
    require(use(program).native == native, "sm_ gives machine code, and compute_ gives only PTX");
    std::ranges::copy(program->image, target);
  });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

// A change to the emulator is a new version, and so misses the kernel cache.
DOUBLE_EXPORT int nvrtcVersion(int* major, int* minor) {
  return enter(__func__, [&] {
    *major = 0;
    *minor = static_cast<int>(
        std::hash<std::string>()(read_file(EMULATOR_HEADER) + EMULATOR_COMPILER) >> 33);
  });
}

DOUBLE_EXPORT const char* nvrtcGetErrorString(int code) {
  return code == compilation_failed ? "NVRTC_ERROR_COMPILATION" : "NVRTC_ERROR_INJECTED";
}

DOUBLE_EXPORT int nvrtcGetNumSupportedArchs(int* count) {
  return enter(__func__, [&] { *count = architectures.size(); });
}

DOUBLE_EXPORT int nvrtcGetSupportedArchs(int* supported) {
  return enter(__func__, [&] { std::ranges::copy(architectures, supported); });
}

DOUBLE_EXPORT int nvrtcCreateProgram(Program* program, const char* source, const char* /*name*/,
                                     int /*header_count*/, const char* const* /*headers*/,
                                     const char* const* /*header_names*/) {
  return enter(__func__, [&] {
    *program = create<cuda::ProgramObject>("program", nullptr);
    (*program)->source = source;
  });
}

DOUBLE_EXPORT int nvrtcDestroyProgram(Program* program) {
  return enter(__func__, [&] { destroy(*program); });
}

DOUBLE_EXPORT int nvrtcCompileProgram(Program program, int option_count,
                                      const char* const* options) {
  return enter(__func__, [&] {
    require(option_count == 1, "the only option must be the architecture");
    use(program).native =
        options[0] == fmt::format("--gpu-architecture=sm_{}", settings().architecture);
    require(program->native ||
                options[0] == fmt::format("--gpu-architecture=compute_{}", architectures.back()),
            "the architecture must suit the device");

    const testing::TemporaryFolder folder;
    testing::write_file(folder.path() / "kernel.cpp", program->source + "\nEMULATE_KERNEL\n");
    const std::string command =
        fmt::format("cd '{}' && {} -include '{}' kernel.cpp -o image 2> log",
                    folder.path().string(), EMULATOR_COMPILER, EMULATOR_HEADER);
    const int status = std::system(command.c_str());
    program->log = read_file(folder.path() / "log") + '\0';
    if (status != 0) {
      throw Refusal{compilation_failed};
    }
    program->image = read_file(folder.path() / "image");
  });
}

DOUBLE_EXPORT int nvrtcGetProgramLogSize(Program program, size_t* size) {
  return get_size(__func__, program, &cuda::ProgramObject::log, size);
}

DOUBLE_EXPORT int nvrtcGetProgramLog(Program program, char* log) {
  return enter(__func__, [&] { std::ranges::copy(use(program).log, log); });
}

DOUBLE_EXPORT int nvrtcGetCUBINSize(Program program, size_t* size) {
  return get_size(__func__, program, &cuda::ProgramObject::image, size);
}

DOUBLE_EXPORT int nvrtcGetCUBIN(Program program, char* image) {
  return get_image(__func__, program, true, image);
}

DOUBLE_EXPORT int nvrtcGetPTXSize(Program program, size_t* size) {
  return get_size(__func__, program, &cuda::ProgramObject::image, size);
}

DOUBLE_EXPORT int nvrtcGetPTX(Program program, char* image) {
  return get_image(__func__, program, false, image);
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::cuda_double
