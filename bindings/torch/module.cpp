// The Python module. No other source of the extension knows Python.
#include <pybind11/stl.h>
#include <torch/csrc/DynamicTypes.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/jit/python/pybind_utils.h>
#include <torch/csrc/utils/pybind.h>

#include "bindings/torch/accelerator.h"
#include "bindings/torch/collectives.h"
#include "bindings/torch/devices.h"
#include "bindings/torch/dispatch.h"
#include "bindings/torch/generator.h"

namespace tenon::pytorch {
namespace {

// The dispatcher holds dtypes, layouts and memory formats as integers.
py::object to_python(const c10::Argument& declared, const c10::IValue& value) {
  c10::TypePtr type = declared.real_type();
  if (const auto optional = type->cast<c10::OptionalType>(); optional && !value.isNone()) {
    type = optional->getElementType();
  }
  switch (type->kind()) {
    case c10::TypeKind::ScalarTypeType:
      return py::cast(value.toScalarType());
    case c10::TypeKind::MemoryFormatType:
      return py::cast(value.toMemoryFormat());
    case c10::TypeKind::LayoutType:
      return py::reinterpret_borrow<py::object>(
          reinterpret_cast<PyObject*>(torch::getTHPLayout(value.toLayout())));
    default:
      return torch::jit::toPyObject(value);
  }
}

class PythonTranslator final : public Translator {
 public:
  explicit PythonTranslator(py::object module) : module_(std::move(module)) {}

  std::vector<bool> operand_arguments(const c10::OperatorHandle& op) override {
    const py::gil_scoped_acquire gil;
    return module_.attr("operand_arguments")(name_of(op)).cast<std::vector<bool>>();
  }

  Translation translate(const Call& call) override {
    const py::gil_scoped_acquire gil;
    py::list arguments;
    for (size_t index = 0; index < call.arguments.size(); ++index) {
      arguments.append(to_python(call.op.schema().arguments()[index], call.arguments[index]));
    }
    const std::vector slot_numbers(call.slot_numbers.begin(), call.slot_numbers.end());
    const py::object answer =
        module_.attr("translate")(name_of(call.op), arguments, slot_numbers, int{call.device});
    if (py::isinstance<py::str>(answer)) {
      return {.refusal = answer.cast<std::string>()};
    }
    auto [program, results] =
        answer.cast<std::pair<std::shared_ptr<Program>, std::vector<std::vector<int64_t>>>>();
    return {.program = std::move(program), .results = std::move(results)};
  }

  void report_fallback(const c10::OperatorHandle& op, const std::string& refusal) override {
    const py::gil_scoped_acquire gil;
    module_.attr("report_fallback")(name_of(op), refusal);
  }

 private:
  static std::string name_of(const c10::OperatorHandle& op) {
    return c10::toString(op.operator_name());
  }

  py::object module_;
};

using SourceTuple = std::tuple<Source::Kind, int64_t, at::ScalarType>;
using LayoutTuple = std::tuple<at::ScalarType, std::vector<int64_t>, std::vector<int64_t>>;

// `graph` is the address of a tn_graph, or 0 if there is nothing to compute.
std::shared_ptr<Program> compile(const std::string& name, c10::DeviceIndex device, uintptr_t graph,
                                 const std::vector<SourceTuple>& sources,
                                 const std::vector<LayoutTuple>& outputs,
                                 const std::map<int64_t, LayoutTuple>& resized,
                                 uint64_t random_blocks) {
  auto program = std::make_shared<Program>(
      Program{.name = name, .device = device, .random_blocks = random_blocks});
  for (const SourceTuple& source : sources) {
    program->sources.push_back(std::make_from_tuple<Source>(source));
  }
  for (const LayoutTuple& layout : outputs) {
    program->outputs.push_back(std::make_from_tuple<Layout>(layout));
  }
  for (const auto& [slot, layout] : resized) {
    program->resized.emplace_back(slot, std::make_from_tuple<Layout>(layout));
  }
  try {
    if (graph != 0) {
      program->compiled =
          Graph::share(reinterpret_cast<tn_graph*>(graph)).compile(device_at(device));
    }
  } catch (const Error& error) {
    raise(error, name);
  }
  return program;
}

std::vector<at::Tensor> run(const Program& program, const std::vector<at::Tensor>& tensors) {
  Slots slots(tensors.begin(), tensors.end());
  program.run(slots, {});
  std::vector<at::Tensor> outputs;
  for (size_t slot = tensors.size(); slot < slots.size(); ++slot) {
    outputs.push_back(slots[slot].toTensor());
  }
  return outputs;
}

void start(uintptr_t runtime, py::object translator) {
  use_runtime(Runtime::share(reinterpret_cast<tn_runtime*>(runtime)));
  use_translator(std::make_unique<PythonTranslator>(std::move(translator)));
  register_accelerator();
}

std::string describe_device(c10::DeviceIndex index, const std::string& property) {
  return device_at(index).query(property).text();
}

at::Generator generator_of(c10::DeviceIndex index) {
  return default_generator(index);
}

using CollectiveTuple = std::tuple<uint32_t, uint32_t, tn_dtype, uint32_t, uint64_t,
                                   std::optional<at::Tensor>, std::optional<at::Tensor>>;

void submit_tuple(const Comm& comm, c10::DeviceIndex device, const CollectiveTuple& collective) {
  submit(comm, device, std::make_from_tuple<Collective>(collective));
}

void bind_collectives(py::module_& module) {
  py::class_<Comm>(module, "Comm")
      .def_property_readonly("rank", &Comm::rank)
      .def_property_readonly("size", &Comm::size);
  module.def("join_job", torch::wrap_pybind_function_no_gil(join_job));
  module.def("join_ranks", torch::wrap_pybind_function_no_gil(join_ranks));
  module.def("submit", torch::wrap_pybind_function_no_gil(submit_tuple));
}

}  // namespace

PYBIND11_MODULE(_extension, module) {
  py::enum_<Source::Kind>(module, "Source")
      .value("TENSOR", Source::Kind::tensor)
      .value("STATE", Source::Kind::state)
      .value("NUMBER", Source::Kind::number)
      .value("FITTED_NUMBER", Source::Kind::fitted_number)
      .value("SEED", Source::Kind::seed)
      .value("OFFSET", Source::Kind::offset);
  py::class_<Program, std::shared_ptr<Program>>(module, "Program")
      .def("run", torch::wrap_pybind_function_no_gil(run));

  module.def("start", start);
  module.def("claim", torch::wrap_pybind_function(claim));
  module.def("compile", torch::wrap_pybind_function_no_gil(compile));
  module.def("current_device", current_device);
  module.def("device_names", torch::wrap_pybind_function_no_gil(device_names));
  module.def("describe_device", torch::wrap_pybind_function_no_gil(describe_device));
  module.def("let_autograd_finish", torch::wrap_pybind_function_no_gil(let_autograd_finish));
  module.def("is_open", is_open);
  module.def("default_generator", generator_of);
  module.def("seed_default_generators", seed_default_generators);
  bind_collectives(module);
}

}  // namespace tenon::pytorch
