#include "bindings/python/native/module.h"

#include "bindings/python/native/convert.h"

namespace tenon::python {
namespace {

// It runs no Python code, which a pending Ctrl-C could interrupt.
void translate_error(const std::exception_ptr& thrown, void* classes_by_status) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const auto classes = nb::borrow<nb::tuple>(static_cast<PyObject*>(classes_by_status));
    const auto status = static_cast<size_t>(error.status());
    const nb::object type = classes[status < classes.size() ? status : 0];
    PyErr_SetObject(type.ptr(), to_str(error.what()).ptr());
  }
}

void bind(nb::module_& module) {
  // A daemon thread's objects rightly outlive the interpreter.
  nb::set_leak_warnings(false);
  nb::object classes = nb::module_::import_("tenon._errors").attr("BY_STATUS");
  nb::register_exception_translator(translate_error, classes.release().ptr());
  module.attr("version") = TENON_VERSION;

  const nb::class_<AnyHandle> handle(module, "Handle");
  module.def("query", [](const AnyHandle& owner, nb::handle property) {
    const std::string name = to_text(property);
    return read_property([&](tn_value* out) { return tn_query(owner.get(), name.c_str(), out); });
  });
  module.def("query_item", [](const AnyHandle& owner, const char* name, uint64_t index) {
    return read_property(
        [&](tn_value* out) { return tn_query_item(owner.get(), name, index, out); });
  });
  module.def("dtype_name", [](tn_dtype dtype) { return to_str(dtype_name(dtype)); });
  module.def("dtype_code", [](const char* name) { return dtype_from_name(name); });
  module.def("forward_logs", [](bool enabled) {
    invoke([&] {
      tn_set_logger(TN_LOG_DEBUG, enabled ? log_later : nullptr, nullptr);
      return TN_OK;
    });
  });

  bind_arrays(module);
  bind_collectives(module);
  bind_devices(module);
  bind_graphs(module);
  bind_models(module);
  bind_sessions(module);
}

}  // namespace
}  // namespace tenon::python

NB_MODULE(_native, module) {
  tenon::python::bind(module);
}
