// Host arrays of other libraries, through DLPack or the buffer protocol, and memory made of them.
#include <nanobind/ndarray.h>

#include <vector>

#include "bindings/python/native/convert.h"
#include "bindings/python/native/module.h"

namespace tenon::python {
namespace {

// Keeps another library's array alive, and its memory in place.
struct ForeignArray {
  nb::ndarray<nb::ro> array;
  bool writable = false;
};

ForeignArray hold_array(nb::handle source) {
  if (nb::ndarray<> array; nb::try_cast(source, array, /*convert=*/false)) {
    return {nb::ndarray<nb::ro>(array), true};
  }
  if (nb::ndarray<nb::ro> array; nb::try_cast(source, array, /*convert=*/false)) {
    return {array, false};
  }
  const std::string name = nb::inst_name(source).c_str();
  throw nb::buffer_error(("this " + name + " cannot be shared through DLPack").c_str());
}

nb::tuple type_of(const ForeignArray& foreign) {
  const nb::ndarray<nb::ro>& array = foreign.array;
  const nb::dlpack::dtype dtype = array.dtype();
  if (dtype.lanes != 1) {
    throw Error(TN_ERROR_UNSUPPORTED, "arrays of vector elements are not supported");
  }
  return to_python(strided(TN_DTYPE(dtype.code, dtype.bits),
                           Dims(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                           Dims(array.stride_ptr(), array.stride_ptr() + array.ndim())));
}

template <typename... Traits>
nb::object export_array(uintptr_t address, const tn_tensor_type& type, nb::handle owner) {
  const std::vector<size_t> shape(type.shape, type.shape + type.rank);
  const nb::dlpack::dtype dtype{.code = static_cast<uint8_t>(TN_DTYPE_CODE(type.dtype)),
                                .bits = static_cast<uint8_t>(TN_DTYPE_BITS(type.dtype)),
                                .lanes = 1};
  return nb::cast(nb::ndarray<nb::array_api, nb::device::cpu, Traits...>(
      reinterpret_cast<void*>(address), type.rank, shape.data(), owner, type.strides, dtype));
}

AnyHandle import_memory(const AnyHandle& device, uintptr_t address, uint64_t size,
                        nb::object owner) {
  const tn_import description{
      .size = sizeof(tn_import),
      .byte_count = size,
      .host_address = reinterpret_cast<void*>(address),
      .release = drop_later,
      .user = owner.ptr(),
  };
  return AnyHandle::create<tn_memory>([&](tn_memory** out) {
    const tn_status status = tn_memory_import(device.get<tn_device>(), &description, out);
    if (status == TN_OK) {
      owner.release();  // The reference is now the memory's. This touches no Python object.
    }
    return status;
  });
}

}  // namespace

void bind_arrays(nb::module_& module) {
  nb::class_<ForeignArray>(module, "ForeignArray")
      .def_ro("writable", &ForeignArray::writable)
      .def_prop_ro("type", type_of)
      .def_prop_ro("device_type", [](const ForeignArray& self) { return self.array.device_type(); })
      .def_prop_ro("address", [](const ForeignArray& self) {
        return reinterpret_cast<uintptr_t>(self.array.data());
      });
  module.def("hold_array", hold_array);
  module.def("export_array",
             [](uintptr_t address, nb::handle type, nb::handle owner, bool writable) {
               return writable ? export_array<>(address, to_tensor_type(type), owner)
                               : export_array<nb::ro>(address, to_tensor_type(type), owner);
             });
  module.def("memory_import", import_memory);
}

}  // namespace tenon::python
