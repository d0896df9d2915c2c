#include "drivers/cuda/libraries.h"

namespace tenon::cuda {
namespace {

// As cuDriverGetVersion counts.
constexpr int cuda_13 = 13000;

// A driver cannot run the code of a later major version.
SharedLibrary load_matching(const char* variable, const char* for_13, const char* for_12) {
  const char* package = "the CUDA toolkit";
  return get<int>(driver_api().get_version) >= cuda_13
             ? SharedLibrary(variable, {for_13, for_12}, package)
             : SharedLibrary(variable, {for_12}, package);
}

tn_status status_of(Result result) {
  switch (result) {
    case Result::out_of_memory:
      return TN_ERROR_OUT_OF_MEMORY;
    case Result::ecc_uncorrectable:
    case Result::illegal_address:
    case Result::launch_timeout:
    case Result::context_is_destroyed:
    case Result::assertion:
    case Result::hardware_stack_error:
    case Result::illegal_instruction:
    case Result::misaligned_address:
    case Result::invalid_address_space:
    case Result::invalid_pc:
    case Result::launch_failed:
      return TN_ERROR_DEVICE_LOST;
    default:
      return TN_ERROR_DRIVER;
  }
}

}  // namespace

// These are never destroyed, since handles may be released by the application's static destructors.

const DriverApi& driver_api() {
  static const DriverApi* const api = new DriverApi;
  return *api;
}

const CompilerApi& compiler_api() {
  static const CompilerApi* const api =
      new CompilerApi{load_matching("TENON_NVRTC_LIBRARY", "libnvrtc.so.13", "libnvrtc.so.12")};
  return *api;
}

const BlasApi& blas_api() {
  static const BlasApi* const api = new BlasApi{
      load_matching("TENON_CUBLASLT_LIBRARY", "libcublasLt.so.13", "libcublasLt.so.12")};
  return *api;
}

void check(Result result, std::string_view function) {
  if (result == Result::success) {
    return;
  }
  const char* name = nullptr;
  const char* text = nullptr;
  driver_api().error_name(result, &name);
  driver_api().error_text(result, &text);
  const bool known = name != nullptr && text != nullptr;
  driver::fail_call(status_of(result), function,
                    known ? fmt::format("{} ({})", name, text)
                          : fmt::format("CUDA error {}", static_cast<int>(result)),
                    result);
}

void check(CompilerResult result, std::string_view function) {
  if (result != CompilerResult::success) {
    driver::fail_call(
        result == CompilerResult::out_of_memory ? TN_ERROR_OUT_OF_MEMORY : TN_ERROR_DRIVER,
        function, compiler_api().error_name(result), result);
  }
}

void check(BlasResult result, std::string_view function) {
  if (result != BlasResult::success) {
    driver::fail_call(
        result == BlasResult::allocation_failed ? TN_ERROR_OUT_OF_MEMORY : TN_ERROR_DRIVER,
        function, blas_api().error_name(result), result);
  }
}

void Destroy::operator()(Module module) const {
  attempt([&] { call(driver_api().unload_module, module); });
}

void Destroy::operator()(Program program) const {
  attempt([&] { call(compiler_api().destroy_program, &program); });
}

void Destroy::operator()(Blas blas) const {
  attempt([&] { call(blas_api().destroy, blas); });
}

void Destroy::operator()(Layout layout) const {
  attempt([&] { call(blas_api().destroy_layout, layout); });
}

void Destroy::operator()(Matmul matmul) const {
  attempt([&] { call(blas_api().destroy_matmul, matmul); });
}

void Destroy::operator()(Preference preference) const {
  attempt([&] { call(blas_api().destroy_preference, preference); });
}

}  // namespace tenon::cuda
