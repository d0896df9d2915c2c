// Errors, logs, and the functions that take any handle.
#include "hal/base/log.h"
#include "hal/base/thread_slot.h"
#include "hal/entry/boundary.h"

namespace tenon::hal {
namespace {

void answer(const std::optional<Value>& value, std::string_view name, tn_value* out_value) {
  if (!value) {
    fail(TN_ERROR_NOT_FOUND, "this handle has no property named \"{}\"", name);
  }
  Value& kept = thread_slot<Value>();
  kept = *value;
  require(out_value, "out_value") = view_value(kept);
}

Object* counted_object(void* handle) {
  Object* object = as_object(handle);
  if (object == nullptr && handle != nullptr) {
    write_log(TN_LOG_ERROR, "tn_retain or tn_release was given something that is no handle");
  }
  return object;
}

}  // namespace

extern "C" {

TN_EXPORT const char* tn_status_name(tn_status status) {
  return status_name(status);
}

TN_EXPORT const char* tn_error_message() {
  return last_message();
}

TN_EXPORT tn_status tn_fail(tn_status status, const char* message) {
  set_last_message(message == nullptr ? status_name(status) : message);
  return status;
}

TN_EXPORT void tn_set_logger(int32_t level, tn_log_function function, void* user) {
  set_logger(level, function, user);
}

TN_EXPORT void tn_log(int32_t level, const char* message) {
  write_log(level, message);
}

TN_EXPORT void tn_retain(void* handle) {
  if (Object* object = counted_object(handle)) {
    object->retain();
  }
}

TN_EXPORT void tn_release(void* handle) {
  if (Object* object = counted_object(handle)) {
    object->release();
  }
}

TN_EXPORT tn_status tn_query(void* handle, const char* name, tn_value* out_value) {
  return guarded([&] {
    Object& object = require_object(handle, "the handle", std::nullopt);
    answer(object.property(require_text(name, "name")), name, out_value);
  });
}

TN_EXPORT tn_status tn_query_item(void* handle, const char* name, uint64_t index,
                                  tn_value* out_value) {
  return guarded([&] {
    Object& object = require_object(handle, "the handle", std::nullopt);
    const std::string_view field = require_text(name, "name");
    const std::string list(field.substr(0, field.find('.')));
    const std::optional<Value> count = object.property(list + ".count");
    if (!count || !std::holds_alternative<int64_t>(*count) || list == field) {
      fail(TN_ERROR_NOT_FOUND, "this handle has no list with the field \"{}\"", field);
    }
    if (index >= static_cast<uint64_t>(std::get<int64_t>(*count))) {
      invalid("the list {} has {} items, so none at index {}", list, std::get<int64_t>(*count),
              index);
    }
    answer(object.item_property(field, index), field, out_value);
  });
}

}  // extern "C"
}  // namespace tenon::hal
