// The double's libcuda: modules and launches. An image from the real NVRTC loads, but cannot run.
#include <dlfcn.h>
#include <elf.h>
#include <tenon/driver_kernels.h>

#include <algorithm>
#include <cstring>

#include "tests/unit/common/files.h"
#include "tests/unit/cuda/double/image.h"
#include "tests/unit/cuda/double/machine.h"

namespace tenon::cuda {

struct ModuleObject : Object {
  std::shared_ptr<void> library;
  std::string machine_code;
};

}  // namespace tenon::cuda

namespace tenon::cuda_double {
namespace {

using cuda::Module;

constexpr int invalid_image = 200;
constexpr int not_found = 500;

// CUDA is not told an image's size. An ELF file ends with one of its two tables.
std::string_view elf_file(const void* image) {
  if (std::strncmp(static_cast<const char*>(image), ELFMAG, SELFMAG) != 0) {
    throw Refusal{invalid_image};
  }
  const auto& header = *static_cast<const Elf64_Ehdr*>(image);
  return {static_cast<const char*>(image),
          std::max(header.e_shoff + (header.e_shnum * sizeof(Elf64_Shdr)),
                   header.e_phoff + (header.e_phnum * sizeof(Elf64_Phdr)))};
}

std::shared_ptr<void> load_for_host(std::string_view file) {
  const testing::TemporaryFolder folder;
  testing::write_file(folder.path() / "image", file);
  void* library = dlopen((folder.path() / "image").c_str(), RTLD_NOW | RTLD_LOCAL);
  require(library != nullptr, "the image must load");
  return {library, dlclose};
}

// The grid starts with the buffers and the fault word.
void check_pointers(cuda::Context context, const std::string& grid) {
  for (size_t index = 0; index <= TN_KERNEL_MAX_BUFFERS; ++index) {
    Address address = 0;
    std::memcpy(&address, &grid.at(index * sizeof address), sizeof address);
    if (address != 0) {
      device_range(context, address, 1);
    }
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

DOUBLE_EXPORT int cuModuleLoadData(Module* module, const void* image) {
  return enter(__func__, [&] {
    const std::string_view file = elf_file(image);
    *module = create<cuda::ModuleObject>("module", current_context());
    if (static_cast<const Elf64_Ehdr*>(image)->e_machine == EM_CUDA) {
      (*module)->machine_code = file;
    } else {
      (*module)->library = load_for_host(file);
    }
  });
}

DOUBLE_EXPORT int cuModuleUnload(Module module) {
  return enter(__func__, [&] {
    require(use(module).library.use_count() <= 1, "no queued work may use the module");
    destroy(module);
  });
}

// A module has one function, so they share a handle.
DOUBLE_EXPORT int cuModuleGetFunction(Module* function, Module module, const char* name) {
  return enter(__func__, [&] {
    const bool found =
        use(module).library != nullptr
            ? name == std::string_view("tn_main")
            : module->machine_code.find(std::string(".text.") + name + '\0') != std::string::npos;
    if (!found) {
      throw Refusal{not_found};
    }
    *function = module;
  });
}

DOUBLE_EXPORT int cuLaunchKernel(Module function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z,
                                 unsigned shared_bytes, cuda::Stream stream, void** parameters,
                                 void** extra) {
  return enter(__func__, [&] {
    const std::shared_ptr<void> library = use(function).library;
    require(library != nullptr, "only a kernel from the double's NVRTC can run");
    const auto& image = *static_cast<const EmulatedImage*>(dlsym(library.get(), "emulated_image"));
    require(grid_x >= 1 && grid_x <= static_cast<unsigned>(settings().largest_grid) &&
                grid_y == 1 && grid_z == 1,
            "the grid must be within the device's limit");
    require(block_x == image.block_threads && block_y == 1 && block_z == 1,
            "the block must be as the kernel was built");
    require(shared_bytes == 0 && extra == nullptr,
            "there must be no dynamic shared memory or extras");

    // As in CUDA, the kernel decides how many bytes are read, and they are read now.
    const std::string grid(static_cast<const char*>(parameters[0]), image.grid_size);
    const std::string arguments(static_cast<const char*>(parameters[1]), image.argument_size);
    enqueue(stream, [library, image, grid_x, grid, arguments, context = function->context] {
      check_pointers(context, grid);
      if (take_kernel_crash()) {
        context->ruined_by = cuda::Result::illegal_address;
        return;
      }
      require(image.run(grid_x, grid.data(), arguments.data()),
              "every thread must reach each barrier");
    });
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::cuda_double
