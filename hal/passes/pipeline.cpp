#include "hal/passes/pipeline.h"

#include <algorithm>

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

}  // namespace

Ir optimize(Ir ir, Device& device, const CompileOptions& options, Stages* stages) {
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
    return device.name() == options.host_name ? Ref(device)
                                              : device.fallback_device(options.host_name);
  };
  const auto fold = [&](Ir graph) { return fold_constants(std::move(graph), find_host); };

  const Registry& registry = device.runtime().registry();
  record(stages, "given", ir);
  check_precision_names(ir, options.precision, registry);
  run(Pass::fold, fold);
  run(Pass::simplify, simplify);
  run(Pass::share, share_subexpressions);
  run(Pass::composites, recognize_composites);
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
