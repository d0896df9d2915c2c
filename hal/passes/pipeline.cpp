#include "hal/passes/pipeline.h"

#include <algorithm>
#include <set>

#include "hal/base/log.h"
#include "hal/base/trace.h"
#include "hal/passes/graphviz.h"
#include "hal/passes/passes.h"

namespace tenon::hal {
namespace {

void record(Stages* stages, std::string_view name, const Ir& ir,
            std::span<const Placement> placements = {}) {
  if (stages != nullptr) {
    stages->push_back({std::string(name), std::ranges::count(ir.live_nodes(), true),
                       to_graphviz(name, ir, placements)});
  }
}

Ir run_passes(Ir ir, Device& device, const CompileOptions& options, Stages* stages) {
  const auto run_as = [&](std::string_view name, const auto& transform) {
    const TraceSpan span("compile", name, device.name());
    ir = transform(std::move(ir));
    record(stages, name, ir);
  };
  const auto run = [&](Pass pass, const auto& transform) {
    if (options.runs(pass)) {
      run_as(pass_name(pass), transform);
    }
  };
  // The host starts only when there is something to fold, since that costs a fork its safety.
  const auto find_host = [&] {
    const bool is_host =
        device.name() == options.host_name && device.driver()->is_host_addressable();
    return is_host ? Ref(device) : device.fallback_device(options.host_name);
  };
  const auto fold = [&](Ir graph) { return fold_constants(std::move(graph), find_host); };

  const Registry& registry = device.runtime().registry();
  record(stages, "given", ir);
  check_precision_names(ir, options.precision, registry);
  run(Pass::fold, fold);
  run(Pass::simplify, simplify);
  run(Pass::share, share_subexpressions);
  run(Pass::composites,
      [&](Ir graph) { return recognize_composites(std::move(graph), options.precision); });
  // Those rewrites leave arithmetic on weights, and views of views.
  run(Pass::simplify, simplify);
  run(Pass::fold, fold);
  if (options.precision.level != 0) {
    run_as("precision",
           [&](Ir graph) { return mix_precision(std::move(graph), options.precision, registry); });
  }
  run(Pass::epilogues, [&](Ir graph) { return fuse_epilogues(std::move(graph), device); });
  run(Pass::fold, fold);
  run(Pass::share, share_subexpressions);
  return ir;
}

bool has_portable_kernels(Device& device) {
  return std::ranges::any_of(device.kernel_sources(),
                             [](const auto& source) { return source->placement() == "portable"; });
}

bool has_new_operators(const Ir& rewritten, const Ir& given) {
  std::set<const Schema*> schemas;
  for (const Node& node : given.nodes) {
    schemas.insert(node.schema);
  }
  return std::ranges::any_of(rewritten.nodes, [&](const Node& node) {
    return node.schema->operator_class != OperatorClass::runtime && !schemas.contains(node.schema);
  });
}

ptrdiff_t count_unplaced(const Ir& ir, Device& device) {
  return std::ranges::count_if(place(ir, device, true).placements, &Placement::is_on_host);
}

}  // namespace

// simplify and composites bring in operators that the graph did not have. A device that has only
// its own kernels may lack those, and yet run the graph as it was written.
Ir optimize(Ir ir, Device& device, const CompileOptions& options, Stages* stages) {
  CompileOptions literal = options;
  literal.skipped.set(static_cast<size_t>(Pass::simplify));
  literal.skipped.set(static_cast<size_t>(Pass::composites));
  if (literal.skipped == options.skipped || has_portable_kernels(device)) {
    return run_passes(std::move(ir), device, options, stages);
  }
  Ir rewritten = run_passes(ir, device, options, stages);
  const ptrdiff_t unplaced =
      has_new_operators(rewritten, ir) ? count_unplaced(rewritten, device) : 0;
  if (unplaced == 0) {
    return rewritten;
  }
  Stages literal_stages;
  ir = run_passes(std::move(ir), device, literal, stages != nullptr ? &literal_stages : nullptr);
  if (count_unplaced(ir, device) >= unplaced) {
    return rewritten;
  }
  log(TN_LOG_INFO, "{} runs more of the graph without simplify and composites", device.name());
  if (stages != nullptr) {
    *stages = std::move(literal_stages);
  }
  return ir;
}

PlacedGraph place_and_group(const Ir& ir, Device& device, const CompileOptions& options,
                            Stages* stages) {
  PlacedGraph graph = place(ir, device, options.allows_host);
  record(stages, "place", graph.ir, graph.placements);
  for (const auto& [pass, transform] :
       {std::pair(Pass::subgraphs, &group_subgraphs), std::pair(Pass::fuse, &fuse)}) {
    if (options.runs(pass)) {
      const TraceSpan span("compile", pass_name(pass), device.name());
      graph = transform(std::move(graph), device);
      record(stages, pass_name(pass), graph.ir, graph.placements);
    }
  }
  return graph;
}

}  // namespace tenon::hal
