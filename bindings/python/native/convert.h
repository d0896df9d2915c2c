// Between Python objects and the values of the C ABI. Everything here needs the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <tenon/tenon.hpp>
#include <vector>

#include "bindings/python/native/gil.h"

namespace tenon::python {

// Bytes that are not UTF-8 are shown as escapes.
nb::str to_str(std::string_view text);
nb::object to_python(const Value& value);
// As (dtype, shape, strides).
nb::tuple to_python(const tn_tensor_type& type);

// From str or bytes.
std::string to_text(nb::handle text);
Dims to_dims(nb::handle integers);
NamedValues to_named_values(const nb::dict& values);
// From (dtype, shape, strides), whose strides may be None; or from None, for an absent input.
tn_tensor_type to_tensor_type(nb::handle type);
std::vector<tn_tensor_type> to_tensor_types(nb::handle types);

// Null for None.
template <typename Kind>
Kind* optional_handle(nb::handle given) {
  return given.is_none() ? nullptr : nb::cast<const AnyHandle&>(given).get<Kind>();
}

// Reads a property through `query`, which takes the place for the value.
template <typename Query>
nb::object read_property(const Query& query) {
  Value copy = 0;
  invoke([&] {
    tn_value value{};
    const tn_status status = query(&value);
    return status == TN_OK ? to_status([&] { copy = Value::from_c(value); }) : status;
  });
  return to_python(copy);
}

// Options as a C function takes them.
class Options {
 public:
  explicit Options(const nb::dict& values) : values_(to_named_values(values)), c_(to_c(values_)) {}
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;

  [[nodiscard]] const tn_named_value* data() const { return c_.data(); }
  [[nodiscard]] uint32_t count() const { return static_cast<uint32_t>(c_.size()); }

 private:
  NamedValues values_;
  std::vector<tn_named_value> c_;
};

}  // namespace tenon::python
