#include "drivers/ascend/libraries.h"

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

const SharedLibrary& operator_library() {
  static const SharedLibrary* const library =
      new SharedLibrary("TENON_OPAPI_LIBRARY", {"libopapi.so"}, "CANN's operator kernels");
  return *library;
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
