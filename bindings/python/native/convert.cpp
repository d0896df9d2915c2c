#include "bindings/python/native/convert.h"

#include <span>

namespace tenon::python {
namespace {

nb::tuple to_tuple(std::span<const int64_t> integers) {
  nb::list items;
  for (const int64_t integer : integers) {
    items.append(integer);
  }
  return nb::tuple(items);
}

nb::object checked(PyObject* result) {
  if (result == nullptr) {
    throw nb::python_error();
  }
  return nb::steal(result);
}

int64_t to_integer(nb::handle number) {
  int overflow = 0;
  const nb::object integer = checked(PyNumber_Index(number.ptr()));
  const int64_t value = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow != 0) {
    throw Error(TN_ERROR_INVALID_ARGUMENT,
                std::string(nb::repr(integer).c_str()) + " does not fit a signed 64-bit integer");
  }
  return value;
}

Value to_value(const std::string& name, nb::handle value) {
  if (nb::isinstance<nb::str>(value) || nb::isinstance<nb::bytes>(value)) {
    return to_text(value);
  }
  if (nb::isinstance<nb::tuple>(value) || nb::isinstance<nb::list>(value)) {
    return to_dims(value);
  }
  if (PyIndex_Check(value.ptr()) != 0) {
    return to_integer(value);
  }
  if (double real = 0; nb::try_cast(value, real)) {
    return real;
  }
  const std::string message =
      "'" + name + "' must be a number, text or a list of integers, not " + nb::repr(value).c_str();
  throw nb::type_error(message.c_str());
}

}  // namespace

nb::str to_str(std::string_view text) {
  const auto size = static_cast<Py_ssize_t>(text.size());
  return nb::borrow<nb::str>(checked(PyUnicode_DecodeUTF8(text.data(), size, "backslashreplace")));
}

nb::object to_python(const Value& value) {
  switch (value.kind()) {
    case TN_VALUE_INTEGER:
      return nb::int_(value.integer());
    case TN_VALUE_REAL:
      return nb::float_(value.real());
    case TN_VALUE_TEXT:
      return to_str(value.text());
    default:
      return to_tuple(value.integers());
  }
}

nb::tuple to_python(const tn_tensor_type& type) {
  return nb::make_tuple(nb::str(dtype_name(type.dtype).c_str()), to_tuple({type.shape, type.rank}),
                        to_tuple({type.strides, type.rank}));
}

std::string to_text(nb::handle text) {
  if (!nb::isinstance<nb::str>(text) && !nb::isinstance<nb::bytes>(text)) {
    throw nb::type_error((std::string("expected text, not ") + nb::repr(text).c_str()).c_str());
  }
  const auto bytes =
      nb::borrow<nb::bytes>(nb::isinstance<nb::str>(text) ? text.attr("encode")() : text);
  std::string result(bytes.c_str(), bytes.size());
  if (result.find('\0') != std::string::npos) {
    throw Error(TN_ERROR_INVALID_ARGUMENT,
                std::string(nb::repr(text).c_str()) + " holds a null character");
  }
  return result;
}

Dims to_dims(nb::handle integers) {
  Dims dims;
  for (const nb::handle integer : integers) {
    dims.push_back(to_integer(integer));
  }
  return dims;
}

NamedValues to_named_values(const nb::dict& values) {
  NamedValues named;
  for (const auto& [key, value] : values) {
    const std::string name = to_text(key);
    named.push_back({name, to_value(name, value)});
  }
  return named;
}

tn_tensor_type to_tensor_type(nb::handle type) {
  if (type.is_none()) {
    return {};
  }
  const tn_dtype dtype = dtype_from_name(to_text(type[0]));
  const Dims shape = to_dims(type[1]);
  return type[2].is_none() ? dense(dtype, shape) : strided(dtype, shape, to_dims(type[2]));
}

std::vector<tn_tensor_type> to_tensor_types(nb::handle types) {
  std::vector<tn_tensor_type> converted;
  for (const nb::handle type : types) {
    converted.push_back(to_tensor_type(type));
  }
  return converted;
}

}  // namespace tenon::python
