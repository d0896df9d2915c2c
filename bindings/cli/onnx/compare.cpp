// `tenon compare`: whether two ways to run a model agree, and if not, from which node on.
#include <cstdio>
#include <nlohmann/json.hpp>

#include "bindings/cli/onnx/commands.h"
#include "bindings/cli/onnx/divergence.h"
#include "bindings/cli/onnx/output.h"

namespace tenon::cli {
namespace {

Json describe(const Verdict& verdict) {
  const Difference& difference = verdict.difference;
  return {
      {"name", verdict.value},
      {"dtype", dtype_name(difference.type.dtype)},
      {"shape", shape_of(difference.type)},
      {"error", difference.error},
      {"tolerance", verdict.tolerance},
      {"mismatches", difference.mismatches},
      {"agrees", verdict.agrees()},
      {"worst", difference.worst},
  };
}

Json describe(const Session& session, const std::optional<Finding>& finding) {
  if (!finding) {
    return nullptr;
  }
  return {
      {"index", finding->node},
      {"name", session.query("node.name", finding->node).text()},
      {"operator", session.query("node.operator", finding->node).text()},
      {"needs_rewrite", finding->needs_rewrite},
      {"value", describe(finding->verdict)},
  };
}

void print_node(std::string_view heading, const Json& node) {
  const Json& value = node.at("value");
  const std::string name = cell_text(node.at("name"));
  fmt::print("\n{}: {} ({}, node {})\n", heading, name.empty() ? "one with no name" : name,
             cell_text(node.at("operator")), cell_text(node.at("index")));
  fmt::print("  Its output {} has an error of {:.3g} and {} mismatches: {}.\n",
             cell_text(value.at("name")), value.at("error").get<double>(),
             cell_text(value.at("mismatches")), cell_text(value.at("worst")));
  if (node.at("needs_rewrite").get<bool>()) {
    fmt::print(
        "  It agrees once the values before it are outputs too, so the cause is a fusion or\n"
        "  another rewrite that ends at this node. --skip-passes can tell which.\n");
  }
}

void print_trace(const Json& report) {
  const Json& first = report.at("first_diverging_node");
  const Json& lasting = report.at("first_lasting_node");
  if (first.is_null()) {
    return;
  }
  print_node("First diverging node", first);
  if (first.at("index").get<uint64_t>() != lasting.at("index").get<uint64_t>()) {
    print_node("That difference fades. The first that lasts to an output", lasting);
  }
}

}  // namespace

void compare_model(const ModelRequest& model, const CompareRequest& request) {
  Target baseline_target = request.baseline;
  baseline_target.precision_dtype = model.target.precision_dtype;
  baseline_target.allows_fallback = model.target.allows_fallback;
  const Setup tested_setup(model.driver, model.target);
  const Setup baseline_setup(model.driver, baseline_target);
  // Each set of values is compiled for one run. Keeping the last keeps the weights for the next.
  const NamedValues options{{"cache_size", 2}};
  const Session tested(tested_setup, model.path, options);
  const Session baseline(baseline_setup, model.path, options);
  const Inputs inputs(tested, model.inputs);

  Comparison comparison{tested, baseline, inputs, request.tolerance};
  if (model.target.precision != "O0" || baseline_target.precision != "O0") {
    comparison.computed_dtype = dtype_from_name(model.target.precision_dtype);
  }
  const std::vector<Verdict> verdicts = comparison.judge();
  Json outputs = Json::array();
  size_t diverging = 0;
  for (const Verdict& verdict : verdicts) {
    outputs.push_back(describe(verdict));
    diverging += verdict.agrees() ? 0 : 1;
    if (verdict.difference.non_finite > 0) {
      note(fmt::format("in the baseline, {} of the {} elements of {} are NaN or infinite",
                       verdict.difference.non_finite, element_count(verdict.difference.type),
                       verdict.value));
    }
  }
  if (!model.as_json) {
    fmt::print("Tested    {}\nBaseline  {}\n\n", printable(tested_setup.description),
               printable(baseline_setup.description));
    print_table(outputs, {"name", "dtype", "shape", "error", "tolerance", "mismatches", "agrees"});
    // The trace may take many runs.
    std::fflush(stdout);
  }

  const auto byte_budget = static_cast<uint64_t>(request.megabytes) << 20;
  const Divergence divergence =
      diverging > 0 ? trace_divergence(comparison, verdicts, byte_budget) : Divergence{};
  const Json report{
      {"format", 1},
      {"tested", tested_setup.description},
      {"baseline", baseline_setup.description},
      {"agrees", diverging == 0},
      {"outputs", outputs},
      {"first_diverging_node",
       describe(baseline, divergence.fading ? divergence.fading : divergence.lasting)},
      {"first_lasting_node", describe(baseline, divergence.lasting)},
      {"unchecked_values", divergence.unchecked},
  };
  if (model.as_json) {
    print_json(report);
  } else {
    print_trace(report);
  }
  if (divergence.unchecked > 0) {
    note(fmt::format("{} intermediate values cannot be outputs, and were not checked",
                     divergence.unchecked));
  }
  if (diverging > 0) {
    fail("{} of {} outputs diverge", diverging, verdicts.size());
  }
}

}  // namespace tenon::cli
