// ONNX sessions and their results.
#include <nanobind/ndarray.h>
#include <tenon/onnx.h>

#include <string>
#include <vector>

#include "bindings/python/native/convert.h"
#include "bindings/python/native/module.h"

namespace tenon::python {
namespace {

using Session = Owned<tn_session, tn_session_release>;
using Results = Owned<tn_results, tn_results_release>;
using FedArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

Session load_file(const AnyHandle& runtime, const AnyHandle& device, nb::handle given_path,
                  const nb::dict& given) {
  const std::string path = to_text(given_path);
  const Options options(given);
  return Session::create([&](tn_session** out) {
    return tn_session_load(runtime.get<tn_runtime>(), device.get<tn_device>(), path.c_str(),
                           options.data(), options.count(), out);
  });
}

Session load_bytes(const AnyHandle& runtime, const AnyHandle& device, const nb::bytes& model,
                   const nb::dict& given) {
  const void* bytes = model.data();
  const size_t size = model.size();
  const Options options(given);
  return Session::create([&](tn_session** out) {
    return tn_session_load_bytes(runtime.get<tn_runtime>(), device.get<tn_device>(), bytes, size,
                                 options.data(), options.count(), out);
  });
}

// Keeps an input's name and memory alive while the GIL is released.
struct Feed {
  std::string name;
  tn_tensor_type type;
  FedArray array;
};

// From (name, type, array).
Feed to_feed(nb::handle input) {
  Feed feed{to_text(input[0]), to_tensor_type(input[1]), nb::cast<FedArray>(input[2], false)};
  if (dense_size(feed.type) != feed.array.nbytes()) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "the data of '" + feed.name + "' is not of its type");
  }
  return feed;
}

// As (dtype, array). NumPy has no bf16, so such an array holds the bits.
nb::tuple share_result(nb::handle results, uint32_t index) {
  tn_host_tensor tensor{};
  check(tn_results_get(nb::cast<const Results&>(results).get(), index, &tensor));
  const tn_tensor_type& type = tensor.type;
  const tn_dtype stored = type.dtype == TN_BF16 ? TN_U16 : type.dtype;
  const nb::dlpack::dtype dtype{.code = static_cast<uint8_t>(TN_DTYPE_CODE(stored)),
                                .bits = static_cast<uint8_t>(TN_DTYPE_BITS(stored)),
                                .lanes = 1};
  const std::vector<size_t> shape(type.shape, type.shape + type.rank);
  // NumPy wants an address even for no elements.
  static uint64_t nothing = 0;
  void* data = tensor.data != nullptr ? const_cast<void*>(tensor.data) : &nothing;
  const nb::ndarray<nb::numpy> array(data, type.rank, shape.data(), results, nullptr, dtype);
  return nb::make_tuple(to_str(dtype_name(type.dtype)), array);
}

nb::list run(const Session& session, const nb::list& given_inputs, const nb::list& given_names) {
  std::vector<Feed> feeds;
  for (const nb::handle input : given_inputs) {
    feeds.push_back(to_feed(input));
  }
  std::vector<std::string> names;
  for (const nb::handle name : given_names) {
    names.push_back(to_text(name));
  }

  std::vector<tn_host_tensor> inputs;
  for (const Feed& feed : feeds) {
    inputs.push_back({feed.name.c_str(), feed.array.data(), feed.type});
  }
  std::vector<const char*> outputs;
  for (const std::string& name : names) {
    outputs.push_back(name.c_str());
  }
  const nb::object results = nb::cast(Results::create([&](tn_results** out) {
    return tn_session_run(session.get(), inputs.data(), count_of(inputs), outputs.data(),
                          count_of(outputs), out);
  }));

  nb::list arrays;
  for (uint32_t index = 0; index < count_of(outputs); ++index) {
    arrays.append(share_result(results, index));
  }
  return arrays;
}

}  // namespace

void bind_sessions(nb::module_& module) {
  const nb::class_<Session> session_class(module, "Session");
  const nb::class_<Results> results_class(module, "Results");
  module.def("session_load", load_file);
  module.def("session_load_bytes", load_bytes);
  module.def("session_run", run);
  module.def("session_query", [](const Session& session, nb::handle property) {
    const std::string name = to_text(property);
    return read_property(
        [&](tn_value* out) { return tn_session_query(session.get(), name.c_str(), out); });
  });
  module.def("session_query_item", [](const Session& session, const char* name, uint64_t index) {
    return read_property(
        [&](tn_value* out) { return tn_session_query_item(session.get(), name, index, out); });
  });
  module.def("session_query_bytes", [](const Session& session, const char* name, uint64_t index) {
    std::string text;
    invoke([&] {
      return to_status([&] {
        tn_value value{};
        check(tn_session_query_item(session.get(), name, index, &value));
        text = Value::from_c(value).text();
      });
    });
    return nb::bytes(text.data(), text.size());
  });
  module.def("session_get_part", [](const Session& session, uint64_t index) {
    return AnyHandle::create<tn_operator>(
        [&](tn_operator** out) { return tn_session_get_part(session.get(), index, out); });
  });
}

}  // namespace tenon::python
