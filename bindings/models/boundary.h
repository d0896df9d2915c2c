// What the entry points of libtenon_model share. Each handle starts with a tag that tells its kind.
#pragma once

#include <cstring>
#include <tenon/cpp/values.hpp>

#include "bindings/models/report.h"

namespace tenon::models {

template <typename Raw>
bool is_own_kind(const Raw* handle) {
  uint64_t tag = 0;
  std::memcpy(&tag, static_cast<const void*>(handle), sizeof(tag));
  return tag == Raw::own_tag;
}

template <typename Raw>
Raw& checked(Raw* handle) {
  if (handle == nullptr) {
    fail(TN_ERROR_INVALID_HANDLE, "the {} is null", Raw::kind);
  }
  if (!is_own_kind(handle)) {
    fail(TN_ERROR_INVALID_HANDLE, "the handle is not a {}", Raw::kind);
  }
  return *handle;
}

template <typename Raw>
void release(Raw* handle) {
  if (handle == nullptr) {
    return;
  }
  if (is_own_kind(handle)) {
    delete handle;
  } else {
    tn_log(TN_LOG_ERROR, "a handle was not released: it is not of the kind that the call takes");
  }
}

// A handle of tenon.h shows its kind by a property that no other kind has.
template <typename Wrapper, typename Raw>
Wrapper share_checked(Raw* handle, const char* kind, const char* own_property) {
  tn_value ignored{};
  const tn_status status = tn_query(handle, own_property, &ignored);
  if (status == TN_ERROR_INVALID_HANDLE || status == TN_ERROR_NOT_FOUND) {
    fail(TN_ERROR_INVALID_HANDLE, "the {} is {}", kind,
         handle == nullptr ? "null" : "a handle of another kind");
  }
  check(status);
  return Wrapper::share(handle);
}

inline void require(const void* argument, const char* name) {
  if (argument == nullptr) {
    fail(TN_ERROR_INVALID_ARGUMENT, "{} is null", name);
  }
}

template <typename Raw>
void clear(Raw** out_handle, const char* name) {
  require(static_cast<const void*>(out_handle), name);
  *out_handle = nullptr;
}

// Keeps `value` until this thread's next query.
const Value& keep_answer(Value value);

template <typename Object, typename... Index>
void query(Object& object, const char* name, tn_value* out_value, Index... index) {
  require(name, "name");
  require(out_value, "out_value");
  *out_value = keep_answer(object.property(name, index...)).to_c();
}

}  // namespace tenon::models
