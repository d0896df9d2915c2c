// The model level: whole graphs, held to the oracle at every step.
#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "tests/conformance/case.h"
#include "tests/conformance/models/network.h"
#include "tests/conformance/operators/tolerance.h"

namespace tenon::conformance {
namespace {

// What one node may add, in units of f32's epsilon: no schema of these models allows more.
constexpr double node_ulps = 32;
// A first launch may have to build every kernel.
constexpr int model_patience = 5;

struct Model {
  std::string name;
  void (*build)(Network&);
  tn_dtype dtype;
  tn_dtype weight_dtype;
};

// Only the first is rewritten by the compiler's passes, as a user's graph would be.
enum class Form : uint8_t { optimized, plain, every_node_kept };

// A model compiled for one device.
class Program {
 public:
  Program(const Runtime& runtime, Device device, const Model& model, const Random& random,
          Form form, bool with_fallback = false)
      : network_(runtime, model.dtype, model.weight_dtype, random), device_(std::move(device)) {
    model.build(network_);
    for (const Network::Node& node : network_.nodes()) {
      if (form == Form::every_node_kept || &node == &network_.nodes().back()) {
        network_.graph().output(node.label, node.result);
      }
    }
    operator_ =
        compile_or_decline(network_.graph(), device_, form == Form::optimized, with_fallback);
  }

  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] bool reproducible() const { return operator_.query("reproducible").integer() != 0; }

  // The outputs of each step. State, outputs and workspace start as `poison`.
  [[nodiscard]] std::vector<Tensors> run(uint8_t poison = 0xFF) const {
    const Stream stream(device_);
    const auto poisoned = [&](uint64_t size) {
      return upload(device_, stream, Bytes(size, poison));
    };
    std::vector<Memory> inputs(operator_.count("input"));
    std::vector<Tensors> results;
    for (const Step& step : network_.steps()) {
      auto given = step.inputs.begin();
      for (uint32_t index = 0; index < inputs.size(); ++index) {
        if (operator_.query("input.state", index).integer() == 0) {
          inputs[index] = upload(device_, stream, (given++)->bytes());
        } else if (!inputs[index]) {
          inputs[index] = poisoned(dense_size(operator_.input_type(index, step.symbols)));
        }
      }
      std::vector<Memory> outputs(operator_.count("output"));
      for (uint32_t index = 0; index < outputs.size(); ++index) {
        outputs[index] = poisoned(dense_size(operator_.output_type(index, step.symbols)));
      }
      operator_.launch(stream, {inputs.begin(), inputs.end()}, {outputs.begin(), outputs.end()},
                       step.symbols, poisoned(operator_.workspace_size(step.symbols)));
      results.emplace_back();
      for (uint32_t index = 0; index < outputs.size(); ++index) {
        results.back().push_back(
            download(stream, outputs[index], operator_.output_type(index, step.symbols)));
      }
    }
    return results;
  }

 private:
  Network network_;
  Device device_;
  Operator operator_;
};

// The errors of `depth` nodes add up as a random walk, relative to the tensor's greatest element.
std::optional<Mismatch> compare_after(size_t depth, const Tensor& found, const Tensor& expected) {
  const double greatest = greatest_magnitude(expected, 0, expected.count());
  const double each =
      (node_ulps * float_format(TN_F32).epsilon()) + float_format(expected.dtype()).epsilon();
  const double allowed = std::sqrt(static_cast<double>(depth)) * each * greatest;
  return compare(found, {expected, std::vector(expected.count(), allowed)});
}

// Runs again with every node's result as an output.
std::string first_divergence(Context& context, const Model& model) {
  Session& session = context.session;
  const Program program(session.runtime(), session.device(), model, context.random,
                        Form::every_node_kept, session.target().models_may_fall_back);
  const std::vector<Tensors> found = program.run();
  const std::vector<Tensors> expected = Program(session.oracle_runtime(), session.oracle(), model,
                                                context.random, Form::every_node_kept)
                                            .run();
  const std::vector<Network::Node>& nodes = program.network().nodes();
  for (size_t step = 0; step < found.size(); ++step) {
    for (size_t node = 0; node < nodes.size(); ++node) {
      if (const auto mismatch = compare_after(node + 1, found[step][node], expected[step][node])) {
        return fmt::format("The first operator to diverge is {} ('{}'), in step {}: result{}",
                           nodes[node].operator_name, nodes[node].label, step, mismatch->message);
      }
    }
  }
  return "No operator diverges when every result is kept, so suspect what lies between nodes: "
         "ordering, reused memory, results in place, or fusion";
}

// The mismatch stands even if it cannot be traced.
std::string diagnose(Context& context, const Model& model) {
  try {
    return first_divergence(context, model);
  } catch (const Unsupported& refusal) {
    return std::string("It cannot be traced to an operator: ") + refusal.what();
  }
}

void run_model(Context& context, const Model& model) {
  Session& session = context.session;
  const Program program(session.runtime(), session.device(), model, context.random, Form::optimized,
                        session.target().models_may_fall_back);
  const std::vector<Tensors> found = program.run();
  const std::vector<Tensors> expected =
      Program(session.oracle_runtime(), session.oracle(), model, context.random, Form::plain).run();
  const size_t depth = program.network().nodes().size();
  for (size_t step = 0; step < found.size(); ++step) {
    if (const auto mismatch = compare_after(depth, found[step][0], expected[step][0])) {
      throw Failure(fmt::format("in step {}, output{}. {}", step, mismatch->message,
                                diagnose(context, model)));
    }
  }
  const std::vector<Tensors> again = program.reproducible() ? program.run(0x5A) : found;
  for (size_t step = 0; step < found.size(); ++step) {
    if (again[step][0].bytes() != found[step][0].bytes()) {
      throw Failure(fmt::format("step {} differs from itself in a rerun with other poison", step));
    }
  }
}

}  // namespace

std::vector<Case> model_cases() {
  const std::vector<Model> models = {
      {"gpt2", build_gpt2, TN_F32, TN_F32},     {"gpt2", build_gpt2, TN_F32, TN_F16},
      {"gpt2", build_gpt2, TN_F16, TN_F16},     {"llama", build_llama, TN_F32, TN_F32},
      {"llama", build_llama, TN_F32, TN_BF16},  {"llama", build_llama, TN_BF16, TN_BF16},
      {"bert", build_bert, TN_F32, TN_F32},     {"bert", build_bert, TN_F16, TN_F16},
      {"resnet", build_resnet, TN_F32, TN_F32}, {"resnet", build_resnet, TN_F16, TN_F16},
  };
  std::vector<Case> cases;
  for (const Model& model : models) {
    const std::string weights =
        model.weight_dtype == model.dtype ? "" : "+" + dtype_name(model.weight_dtype);
    cases.push_back(
        {.name = fmt::format("models/{}/{}{}", model.name, dtype_name(model.dtype), weights),
         .run = [model](Context& context) { run_model(context, model); },
         .quick = model.weight_dtype == TN_F32,
         .patience = model_patience});
  }
  return cases;
}

}  // namespace tenon::conformance
