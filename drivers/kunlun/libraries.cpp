#include "drivers/kunlun/libraries.h"

#include <cstdlib>
#include <map>

namespace tenon::kunlun {
namespace {

// Where an SDK that is not on the loader's path has its parts.
std::string in_sdk(const char* path) {
  const char* home = secure_getenv("KUNLUN_HOME");
  return fmt::format("{}/{}", home != nullptr && *home != '\0' ? home : "/usr/local", path);
}

constexpr int out_of_memory = 705;
constexpr int out_of_host_memory = 706;

// xpu_strerror is inline, so the library has no text to give. The names are those of xpu/defs.h.
const char* known_cause(Result result) {
  static const auto* const causes = new std::map<int, const char*>{
      {701, "XPUERR_INVALID_DEVICE (there is no such device)"},
      {702, "XPUERR_UNINIT (the runtime did not start)"},
      {703, "XPUERR_NODEV (there is no device)"},
      {704, "XPUERR_VERSION (the versions do not match)"},
      {out_of_memory, "XPUERR_NOMEM (the device is out of memory)"},
      {out_of_host_memory, "XPUERR_NOCPUMEM (the host is out of memory)"},
      {707, "XPUERR_INVALID_PARAM (an argument is wrong)"},
      {712, "XPUERR_NOSUPPORT (the device cannot do this)"},
      {713, "XPUERR_ABNORMAL (an earlier error disabled the device)"},
      {714, "XPUERR_KEXCEPTION (a kernel failed)"},
      {715, "XPUERR_TIMEOUT (a kernel ran for too long)"},
      {716, "XPUERR_BUSY (a resource is in use)"},
      {717, "XPUERR_USEAFCLOSE (the stream is closed)"},
      {718, "XPUERR_UCECC (memory has an error that ECC cannot correct)"},
      {719, "XPUERR_OVERHEAT (the device is too hot)"},
      {720, "XPUERR_EVENTWAIT (work before an event failed)"},
      {801, "XPUERR_DEVRESET (the device is resetting)"},
      {802, "XPUERR_HWEXCEPTION (a hardware unit failed)"},
      {805, "XPUERR_PEERRESET (the device is resetting)"},
      {808, "XPUERR_DMATIMEOUT (a transfer ran for too long)"},
      {809, "XPUERR_DMAABORT (a transfer was abandoned)"},
      {811, "XPUERR_OLDFW (the firmware is too old)"},
      {812, "XPUERR_PCIE (the bus failed)"},
  };
  const auto found = causes->find(std::abs(static_cast<int>(result)));
  return found == causes->end() ? nullptr : found->second;
}

std::string describe_error(Result result) {
  const char* cause = known_cause(result);
  return cause == nullptr ? fmt::format("XRE error {}", static_cast<int>(result)) : cause;
}

// XRE 5 also returns codes that no public header lists. From an allocation, such a code is taken
// for a lack of memory.
bool is_out_of_memory(Result result, std::string_view function) {
  const int code = std::abs(static_cast<int>(result));
  const bool allocates = function == xre().allocate.name || function == xre().allocate_host.name;
  return code == out_of_memory || code == out_of_host_memory ||
         (allocates && known_cause(result) == nullptr);
}

std::string describe_error(BlasResult result) {
  static const auto* const names = new std::map<int, const char*>{
      {1, "NOT_INITIALIZED"},   {3, "ALLOC_FAILED"},    {7, "INVALID_VALUE"},  {8, "ARCH_MISMATCH"},
      {13, "EXECUTION_FAILED"}, {14, "INTERNAL_ERROR"}, {15, "NOT_SUPPORTED"},
  };
  const int code = static_cast<int>(result);
  const auto found = names->find(code);
  return found == names->end() ? fmt::format("XBLAS error {}", code)
                               : fmt::format("CUBLAS_STATUS_{}", found->second);
}

// XRE 4 comes with no XBLAS. Beside XRE 5, one that cannot be used is a broken installation, which
// must neither pass the conformance kit nor quietly send every product to the host.
const BlasApi* load_blas() {
  try {
    return new BlasApi{SharedLibrary(
        "TENON_XBLAS_LIBRARY", {"libxpu_blas.so", in_sdk("xhpc/xblas/so/libxpu_blas.so").c_str()},
        "Kunlunxin's XHPC")};
  } catch (const driver::Failure& failure) {
    driver::fail(xre().enqueue_copy.exists() ? TN_ERROR_DRIVER : TN_ERROR_UNSUPPORTED,
                 "products need XBLAS: {}", failure.what());
  }
}

}  // namespace

// These are never destroyed, since handles may be released by the application's static destructors.

const RuntimeApi& xre() {
  static const RuntimeApi* const api = new RuntimeApi{SharedLibrary(
      "TENON_XPURT_LIBRARY",
      {"libxpurt.so.2", "libxpurt.so.1", in_sdk("xre/so/libxpurt.so").c_str()}, "Kunlunxin's XRE")};
  return *api;
}

const BlasApi& xblas() {
  static const BlasApi* const api = load_blas();
  return *api;
}

void check(Result result, std::string_view function) {
  if (result != Result::success) {
    driver::fail_call(is_out_of_memory(result, function) ? TN_ERROR_OUT_OF_MEMORY : TN_ERROR_DRIVER,
                      function, describe_error(result), result);
  }
}

void check(BlasResult result, std::string_view function) {
  if (result != BlasResult::success) {
    driver::fail_call(
        result == BlasResult::allocation_failed ? TN_ERROR_OUT_OF_MEMORY : TN_ERROR_DRIVER,
        function, describe_error(result), result);
  }
}

}  // namespace tenon::kunlun
