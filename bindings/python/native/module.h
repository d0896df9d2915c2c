// tenon._native: the C ABI, one function for one, for the Python package to build on.
// tenon/_native.pyi has the signatures.
#pragma once

#include <nanobind/nanobind.h>

namespace tenon::python {

void bind_arrays(nanobind::module_& module);
void bind_collectives(nanobind::module_& module);
void bind_devices(nanobind::module_& module);
void bind_graphs(nanobind::module_& module);
void bind_models(nanobind::module_& module);
void bind_sessions(nanobind::module_& module);

}  // namespace tenon::python
