#include "bindings/paddle/errors.h"

#include <paddle/common/enforce.h>

#include <string>

namespace tenon::paddlepaddle {
namespace {

common::ErrorCode code_of(tn_status status) {
  switch (status) {
    case TN_ERROR_INVALID_ARGUMENT:
      return common::ErrorCode::INVALID_ARGUMENT;
    case TN_ERROR_NOT_FOUND:
      return common::ErrorCode::NOT_FOUND;
    case TN_ERROR_UNSUPPORTED:
      return common::ErrorCode::UNIMPLEMENTED;
    case TN_ERROR_OUT_OF_MEMORY:
      return common::ErrorCode::RESOURCE_EXHAUSTED;
    case TN_ERROR_OUT_OF_RANGE:
      return common::ErrorCode::OUT_OF_RANGE;
    default:
      return common::ErrorCode::UNAVAILABLE;
  }
}

}  // namespace

void raise(const Error& error, std::string_view what) {
  const std::string message = std::string(what) + " on tenon: " + error.what();
  PADDLE_THROW(common::ErrorSummary(code_of(error.status()), message));
}

}  // namespace tenon::paddlepaddle
