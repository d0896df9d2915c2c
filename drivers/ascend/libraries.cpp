#include "drivers/ascend/libraries.h"

#include <algorithm>
#include <vector>

namespace tenon::ascend {
namespace {

tn_status status_of(Result result, tn_status otherwise) {
  switch (result) {
    case Result::allocation_failed:
    case Result::device_out_of_memory:
    case Result::no_more_events:
      return TN_ERROR_OUT_OF_MEMORY;
    // A failed task stops every stream of its context, for good.
    case Result::heartbeat_lost:
    case Result::task_failed:
    case Result::core_timeout:
    case Result::core_exception:
    case Result::control_core_timeout:
    case Result::control_core_exception:
    case Result::vector_core_timeout:
    case Result::vector_core_exception:
      return TN_ERROR_DEVICE_LOST;
    default:
      return otherwise;
  }
}

constexpr const char* operators_variable = "TENON_OPAPI_LIBRARY";
constexpr const char* operators_package = "CANN's operator kernels";
// Newer CANN has a library for each family of operators, and is retiring the one that has them all.
constexpr const char* math_library = "libopapi_math.so";
constexpr const char* network_library = "libopapi_nn.so";
constexpr const char* transformer_library = "libopapi_transformer.so";
constexpr const char* whole_library = "libopapi.so";

// Those of some operator libraries that load.
struct OperatorLibraries {
  OperatorLibraries(std::initializer_list<const char*> names) {
    for (const char* name : names) {
      try {
        loaded.push_back(SharedLibrary(operators_variable, {name}, operators_package));
      } catch (const driver::Failure& failure) {
        failures += fmt::format(" ({})", failure.what());
      }
    }
  }

  const SharedLibrary* exporter_of(const char* function) const {
    const auto found = std::ranges::find_if(loaded, [&](const SharedLibrary& library) {
      return library.try_find(function) != nullptr;
    });
    return found == loaded.end() ? nullptr : &*found;
  }

  std::vector<SharedLibrary> loaded;
  std::string failures;  // why the others do not
};

}  // namespace

// These are never destroyed, since handles may be released by the application's static destructors.

const RuntimeApi& runtime_api() {
  static const RuntimeApi* const api = new RuntimeApi;
  return *api;
}

const DescriptorApi& descriptor_api() {
  static const DescriptorApi* const api = new DescriptorApi;
  return *api;
}

void require_operator_library() {
  const SharedLibrary first(operators_variable,
                            {math_library, network_library, transformer_library, whole_library},
                            operators_package);
}

// The whole library is not meant to be used beside the others, so it is loaded as late as possible.
const SharedLibrary& operator_library(const char* function) {
  static const auto* const split =
      new OperatorLibraries{math_library, network_library, transformer_library};
  if (const SharedLibrary* library = split->exporter_of(function)) {
    return *library;
  }
  static const auto* const whole = new OperatorLibraries{whole_library};
  if (const SharedLibrary* library = whole->exporter_of(function)) {
    return *library;
  }
  // An older CANN has none of the split libraries, and that is no fault.
  unsupported("the installed CANN does not export {}{}", function,
              split->loaded.empty() ? whole->failures : split->failures);
}

void check(Result result, std::string_view function, tn_status otherwise) {
  if (result == Result::success) {
    return;
  }
  std::string cause = fmt::format("error {}", static_cast<int>(result));
  if (const char* text = runtime_api().take_error_text()) {
    const std::string_view lines = text;
    cause += fmt::format(" ({})", lines.substr(0, lines.find_last_not_of(" \r\n") + 1));
  }
  driver::fail_call(status_of(result, otherwise), function, cause, result);
}

bool succeeds(Result result) {
  if (result != Result::success) {
    runtime_api().take_error_text();
  }
  return result == Result::success;
}

}  // namespace tenon::ascend
