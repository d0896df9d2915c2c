// The runtime, devices, memory, streams and events.
#include <nanobind/ndarray.h>

#include "bindings/python/native/convert.h"
#include "bindings/python/native/module.h"

namespace tenon::python {
namespace {

template <typename... Traits>
using HostArray = nb::ndarray<nb::c_contig, nb::device::cpu, Traits...>;

void bind_device(nb::module_& module) {
  module.def("runtime_create", [] {
    return AnyHandle::create<tn_runtime>(
        [](tn_runtime** out) { return tn_runtime_create(nullptr, 0, out); });
  });
  module.def("device_open", [](const AnyHandle& runtime, nb::handle device, const nb::dict& given) {
    const std::string name = to_text(device);
    const Options options(given);
    return AnyHandle::create<tn_device>([&](tn_device** out) {
      return tn_device_open(runtime.get<tn_runtime>(), name.empty() ? nullptr : name.c_str(),
                            options.data(), options.count(), out);
    });
  });
  module.def("device_trim", [](const AnyHandle& device) {
    invoke([&] { return tn_device_trim(device.get<tn_device>()); });
  });
  module.def("memory_allocate",
             [](const AnyHandle& device, const AnyHandle& stream, uint64_t size) {
               return AnyHandle::create<tn_memory>([&](tn_memory** out) {
                 return tn_memory_allocate(device.get<tn_device>(), stream.get<tn_stream>(),
                                           TN_MEMORY_DEVICE, size, out);
               });
             });
}

void bind_stream(nb::module_& module) {
  module.def("stream_create", [](const AnyHandle& device, const nb::dict& given) {
    const Options options(given);
    return AnyHandle::create<tn_stream>([&](tn_stream** out) {
      return tn_stream_create(device.get<tn_device>(), options.data(), options.count(), out);
    });
  });
  module.def("stream_write",
             [](const AnyHandle& stream, const AnyHandle& memory, const HostArray<nb::ro>& source) {
               invoke([&] {
                 return tn_stream_write(stream.get<tn_stream>(), memory.get<tn_memory>(), 0,
                                        source.data(), source.nbytes());
               });
             });
  module.def(
      "stream_read",
      [](const AnyHandle& stream, const AnyHandle& memory, uint64_t offset,
         const HostArray<>& target) {
        invoke([&] {
          return tn_stream_read(stream.get<tn_stream>(), memory.get<tn_memory>(), offset,
                                target.data(), target.nbytes());
        });
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().noconvert());
  module.def("stream_zero", [](const AnyHandle& stream, const AnyHandle& memory, uint64_t size) {
    invoke([&] {
      return tn_stream_fill(stream.get<tn_stream>(), memory.get<tn_memory>(), 0, 0, size);
    });
  });
  module.def("stream_synchronize", [](const AnyHandle& stream, uint64_t timeout_ns) {
    invoke([&] { return tn_stream_synchronize(stream.get<tn_stream>(), timeout_ns); });
  });
  module.def("stream_clear_error", [](const AnyHandle& stream) {
    invoke([&] { return tn_stream_clear_error(stream.get<tn_stream>()); });
  });
  module.def("stream_wait_event", [](const AnyHandle& stream, const AnyHandle& event) {
    invoke([&] { return tn_stream_wait_event(stream.get<tn_stream>(), event.get<tn_event>()); });
  });
}

void bind_event(nb::module_& module) {
  module.def("event_create", [](const AnyHandle& device, const nb::dict& given) {
    const Options options(given);
    return AnyHandle::create<tn_event>([&](tn_event** out) {
      return tn_event_create(device.get<tn_device>(), options.data(), options.count(), out);
    });
  });
  module.def("event_record", [](const AnyHandle& event, const AnyHandle& stream) {
    invoke([&] { return tn_event_record(event.get<tn_event>(), stream.get<tn_stream>()); });
  });
  module.def("event_synchronize", [](const AnyHandle& event, uint64_t timeout_ns) {
    invoke([&] { return tn_event_synchronize(event.get<tn_event>(), timeout_ns); });
  });
  module.def("event_elapsed", [](const AnyHandle& start, const AnyHandle& end) {
    int64_t elapsed = 0;
    invoke([&] { return tn_event_elapsed(start.get<tn_event>(), end.get<tn_event>(), &elapsed); });
    return elapsed;
  });
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_device(module);
  bind_stream(module);
  bind_event(module);
}

}  // namespace tenon::python
