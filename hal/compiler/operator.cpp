#include "hal/compiler/operator.h"

#include <algorithm>
#include <set>

#include "hal/base/log.h"
#include "hal/base/trace.h"
#include "hal/compiler/bindings.h"
#include "hal/compiler/host_node.h"
#include "hal/compiler/report.h"

namespace tenon::hal {
namespace {

// Enough for a server's usual batch sizes and prompt lengths. A miss costs a plan for each node
// whose shape no kept variant has.
constexpr size_t kept_variants = 32;

void warn_of_fallback(const Program& program, const Device& host) {
  std::set<std::string_view> names;
  for (const Step& step : program.steps) {
    if (step.host != nullptr) {
      names.insert(step.host->operator_names().begin(), step.host->operator_names().end());
    }
  }
  if (!names.empty()) {
    log(TN_LOG_WARNING, "{} falls back to {} for: {}", program.device->name(), host.name(),
        fmt::join(names, ", "));
  }
}

bool is_step_reproducible(const Step& step) {
  if (step.host != nullptr) {
    return step.host->is_reproducible();
  }
  return step.probe == nullptr || step.probe->info().irreproducible == 0;
}

void check_symbols(const Ir& ir, std::span<const int64_t> symbols) {
  if (symbols.size() != ir.symbols.size()) {
    invalid("the operator has {} symbols, and was given {}", ir.symbols.size(), symbols.size());
  }
  for (const Symbol& symbol : ir.symbols) {
    if (const int64_t value = symbols[symbol.index];
        value < symbol.minimum || value > symbol.maximum) {
      invalid("the symbol {} is {}, outside its range of {} to {}", symbol.name, value,
              symbol.minimum, symbol.maximum);
    }
  }
}

}  // namespace

Operator::Operator(Device& device, Ir ir, CompileOptions options)
    : DeviceObject(object_kind, device), options_(std::move(options)) {
  if (options_.allows_host) {
    host_ = device.fallback_device(options_.host_name);
  }
  Stages* stages = options_.explains ? &stages_ : nullptr;
  ir_ = optimize(std::move(ir), device, options_, stages);
  program_ = compile(ir_, {}, stages);
  is_reproducible_ = std::ranges::all_of(program_->steps, is_step_reproducible);
  if (ir_.symbols.empty()) {
    fixed_ = variant({}, {});
  }
}

std::shared_ptr<const Program> Operator::compile(const Ir& ir,
                                                 const std::vector<bool>& is_misaligned,
                                                 Stages* stages) const {
  const TraceSpan span("compile", "compile", device().name());
  auto program =
      std::make_shared<Program>(lower(place_and_group(ir, device(), options_, stages), device(),
                                      host_.get(), is_misaligned, options_.runs(Pass::layout)));
  load_constants(*program);
  if (options_.profiles) {
    program->nanoseconds = std::vector<std::atomic<int64_t>>(program->steps.size());
  }
  if (host_) {
    warn_of_fallback(*program, *host_);
  }
  return program;
}

std::vector<tn_tensor_type> Operator::binding_types(std::span<const int64_t> symbols) const {
  check_symbols(ir_, symbols);
  std::vector<tn_tensor_type> types;
  for (const std::vector<Port>* ports : {&ir_.inputs, &ir_.outputs}) {
    for (const Port& port : *ports) {
      types.push_back(ir_.view_of(port).evaluate(symbols));
    }
  }
  return types;
}

tn_tensor_type Operator::port_type(const Port& port, std::span<const int64_t> symbols) const {
  check_symbols(ir_, symbols);
  return ir_.view_of(port).evaluate(symbols);
}

Schedule Operator::schedule_for(std::span<const int64_t> symbols,
                                const std::vector<bool>& is_misaligned) const {
  const size_t binding_count = ir_.inputs.size() + ir_.outputs.size();
  try {
    if (is_misaligned.empty()) {
      return make_schedule(program_, binding_count, symbols);
    }
  } catch (const Error& error) {
    if (error.status() != TN_ERROR_UNSUPPORTED) {
      throw;
    }
    log(TN_LOG_DEBUG, "compiling again for the sizes of one launch: {}", error.what());
  }
  return make_schedule(compile(ir_.with_symbols(symbols), is_misaligned, nullptr), binding_count,
                       {});
}

std::shared_ptr<const Operator::Variant> Operator::variant(std::span<const int64_t> symbols,
                                                           const std::vector<bool>& is_misaligned) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(variants_, [&](const auto& kept) {
      return std::ranges::equal(kept->symbols, symbols) && kept->is_misaligned == is_misaligned;
    });
    if (found != variants_.end()) {
      variants_.splice(variants_.begin(), variants_, found);
      return variants_.front();
    }
  }
  // Outside the lock, so that other sizes can launch meanwhile.
  const TraceSpan span("compile", "plan", device().name());
  Signature signature = make_signature(ir_, binding_types(symbols));
  auto made =
      std::make_shared<const Variant>(std::vector(symbols.begin(), symbols.end()), is_misaligned,
                                      std::move(signature), schedule_for(symbols, is_misaligned));
  if (!made->schedule.is_reproducible) {
    is_reproducible_ = false;
  }
  const std::lock_guard lock(mutex_);
  variants_.push_front(made);
  if (variants_.size() > kept_variants) {
    variants_.pop_back();
  }
  return made;
}

int64_t Operator::workspace_size(std::span<const int64_t> symbols) {
  return variant(symbols, {})->schedule.workspace_size;
}

void Operator::launch(Stream& stream, const LaunchRequest& request) {
  stream.require_own("the operator", device());
  if (host_) {
    host_->ensure_usable();
  }
  std::shared_ptr<const Variant> found;
  const std::shared_ptr<const Variant>& usual =
      fixed_ != nullptr && request.symbols.empty() ? fixed_ : found = variant(request.symbols, {});
  const LaunchBindings bindings(ir_, usual->signature, request, stream);
  if (LaunchBindings::BorrowedBases bases;
      can_execute_at_once(usual->schedule, stream) && bindings.borrow(bases)) {
    execute_at_once(usual->schedule, stream, bases);
    return;
  }
  bindings.check(usual->schedule.workspace_size);

  // The workspace that the caller sized for the usual case does not cover copies around bindings.
  const std::vector<bool> is_misaligned = bindings.find_misaligned();
  const auto chosen = is_misaligned.empty() ? usual : variant(request.symbols, is_misaligned);
  const std::shared_ptr<const Schedule> schedule(chosen, &chosen->schedule);
  const std::unique_lock lock = stream.lock_for_launch();
  execute(schedule, stream, bindings.resolve(schedule->workspace_size, is_misaligned.empty()));
}

std::shared_ptr<const Program> Operator::latest_program() {
  const std::lock_guard lock(mutex_);
  return variants_.empty() ? program_ : variants_.front()->schedule.program;
}

std::optional<Value> Operator::property(std::string_view name) {
  if (name == "constant_bytes") {
    return constant_bytes(*latest_program());
  }
  const std::initializer_list<std::pair<std::string_view, size_t>> numbers{
      {"reproducible", is_reproducible_ ? 1 : 0},
      {"input.count", ir_.inputs.size()},
      {"output.count", ir_.outputs.size()},
      {"symbol.count", ir_.symbols.size()},
      {"node.count", program_->reports.size()},
      {"step.count", latest_program()->steps.size()},
      {"stage.count", stages_.size()},
  };
  for (const auto& [known, number] : numbers) {
    if (name == known) {
      return static_cast<int64_t>(number);
    }
  }
  return std::nullopt;
}

std::optional<Value> Operator::item_property(std::string_view name, size_t index) {
  if (name == "input.name" || name == "output.name") {
    return (name == "input.name" ? ir_.inputs : ir_.outputs)[index].name;
  }
  if (name == "input.state") {
    return int64_t{ir_.inputs[index].update != TN_NO_TENSOR};
  }
  if (name == "symbol.name") {
    return ir_.symbols[index].name;
  }
  if (name.starts_with("step.")) {
    return step_property(*latest_program(), name, index);
  }
  if (name == "stage.name" || name == "stage.graphviz") {
    return name == "stage.name" ? stages_[index].name : stages_[index].graphviz;
  }
  if (name == "stage.nodes") {
    return stages_[index].node_count;
  }
  static constexpr std::pair<std::string_view, std::string NodeReport::*> fields[] = {
      {"node.operator", &NodeReport::operator_name},
      {"node.label", &NodeReport::label},
      {"node.placement", &NodeReport::placement},
      {"node.reason", &NodeReport::reason},
  };
  for (const auto& [known, field] : fields) {
    if (name == known) {
      return program_->reports[index].*field;
    }
  }
  return std::nullopt;
}

}  // namespace tenon::hal
