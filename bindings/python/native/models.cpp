// Language models, their sequences and samplers.
#include <nanobind/ndarray.h>
#include <tenon/model.h>

#include "bindings/python/native/convert.h"
#include "bindings/python/native/module.h"

namespace tenon::python {
namespace {

using Model = Owned<tn_model, tn_model_release>;
using Sequence = Owned<tn_sequence, tn_sequence_release>;
using Sampler = Owned<tn_sampler, tn_sampler_release>;

template <typename Element, size_t rank>
using RankedArray = nb::ndarray<Element, nb::ndim<rank>, nb::c_contig, nb::device::cpu>;

Model load_model(const AnyHandle& runtime, const AnyHandle& device, nb::handle given_comm,
                 nb::handle path, const nb::dict& given) {
  const std::string folder = to_text(path);
  const Options options(given);
  auto* comm = optional_handle<tn_comm>(given_comm);
  return Model::create([&](tn_model** out) {
    return tn_model_load_share(runtime.get<tn_runtime>(), device.get<tn_device>(), comm,
                               folder.c_str(), options.data(), options.count(), out);
  });
}

// Each row of `logits` must be as long as the model's vocabulary.
void feed(const Sequence& sequence, const RankedArray<const int64_t, 1>& tokens,
          const RankedArray<float, 2>& logits) {
  invoke([&] {
    return tn_sequence_feed(sequence.get(), tokens.data(), tokens.size(), logits.data(),
                            logits.shape(0));
  });
}

}  // namespace

void bind_models(nb::module_& module) {
  const nb::class_<Model> model_class(module, "Model");
  module.def("model_load", load_model, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg());
  module.def("model_query", [](const Model& model, nb::handle property) {
    const std::string name = to_text(property);
    return read_property(
        [&](tn_value* out) { return tn_model_query(model.get(), name.c_str(), out); });
  });

  const nb::class_<Sequence> sequence_class(module, "ModelSequence");
  module.def("sequence_create", [](const Model& model, const nb::dict& given) {
    const Options options(given);
    return Sequence::create([&](tn_sequence** out) {
      return tn_sequence_create(model.get(), options.data(), options.count(), out);
    });
  });
  module.def("sequence_query", [](const Sequence& sequence, const char* name) {
    return read_property(
        [&](tn_value* out) { return tn_sequence_query(sequence.get(), name, out); });
  });
  module.def("sequence_feed", feed, nb::arg(), nb::arg(), nb::arg().noconvert());
  module.def("sequence_rewind", [](const Sequence& sequence, uint64_t length) {
    invoke([&] { return tn_sequence_rewind(sequence.get(), length); });
  });

  const nb::class_<Sampler> sampler_class(module, "Sampler");
  module.def("sampler_create", [](const nb::dict& given) {
    const Options options(given);
    return Sampler::create(
        [&](tn_sampler** out) { return tn_sampler_create(options.data(), options.count(), out); });
  });
  module.def("sampler_sample", [](const Sampler& sampler,
                                  const RankedArray<const float, 1>& logits) {
    int64_t token = 0;
    invoke([&] { return tn_sampler_sample(sampler.get(), logits.data(), logits.size(), &token); });
    return token;
  });
}

}  // namespace tenon::python
