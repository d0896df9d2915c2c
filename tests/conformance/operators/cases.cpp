// The operator level: every schema, dtype, size, layout, kind of data and attribute.
#include <fmt/format.h>

#include <algorithm>

#include "tests/conformance/case.h"
#include "tests/conformance/data/patterns.h"
#include "tests/conformance/operators/execution.h"
#include "tests/conformance/operators/shapes.h"

namespace tenon::conformance {
namespace {

using schemas::Schema;
using Written = schemas::Case;

// A case with more input elements is neither varied nor quick.
constexpr int64_t light_elements = 40000;
constexpr int heavy_patience = 3;
constexpr int large_patience = 30;

struct NamedTyping {
  std::string name;
  tn_dtype dtype = 0;
  schemas::Typing typing;
  bool primary = false;
};

// Each main dtype, and beside the primary one, each other choice for each other variable.
std::vector<NamedTyping> typings_of(const Schema& schema) {
  std::vector<NamedTyping> typings;
  for (const tn_dtype dtype : schemas::main_dtypes(schema)) {
    const NamedTyping base{dtype_name(dtype), dtype, schemas::plain_typing(schema, dtype),
                           dtype == primary_dtype(schema)};
    typings.push_back(base);
    for (const schemas::TypeVariable& variable : schema.types) {
      if (!base.primary || &variable == schemas::main_variable(schema)) {
        continue;
      }
      const bool widens = !variable.widens_to.empty() && dtype == TN_F32;
      for (const tn_dtype other : widens ? std::vector{TN_F16, TN_BF16} : variable.dtypes) {
        if (other != base.typing.at(variable.name)) {
          typings.push_back({base.name + "+" + dtype_name(other), dtype, base.typing, false});
          typings.back().typing[variable.name] = other;
        }
      }
    }
  }
  return typings;
}

// What depends on the schema alone.
struct Derived {
  Written body;
  std::vector<Written> sizes;
  std::vector<Written> variations;                       // of the body
  std::vector<std::vector<Written>> written_variations;  // of each of the schema's cases
};

Trial laid_out(Trial trial, Layout inputs, Layout outputs) {
  for (TrialInput& input : trial.inputs) {
    input.layout = inputs;
  }
  trial.output_layout = outputs;
  return trial;
}

// Every input after the first becomes a constant, as weights are.
Trial with_constants(Trial trial, Source matrices) {
  for (size_t index = 1; index < trial.inputs.size(); ++index) {
    TrialInput& input = trial.inputs[index];
    input.source = input.shape.size() >= 2 ? matrices : Source::constant;
  }
  return trial;
}

// Adds the cases of one schema in one typing.
class Generator {
 public:
  Generator(const std::shared_ptr<const Schema>& schema, const Derived& derived,
            const NamedTyping& typing, std::vector<Case>& cases)
      : schema_(schema),
        derived_(derived),
        typing_(typing),
        body_(trial_of(derived.body)),
        cases_(cases) {}

  void add_all() {
    add("plain", {trial_of(schema_->cases.front())});
    add_written();
    add_sizes();
    add_values();
    add_layouts();
    if (!body_.inputs.empty()) {
      add_optional_inputs();
      add_bindings();
      add_in_place();
      add_bad_indices();
    }
    add_sequences();
  }

 private:
  [[nodiscard]] Trial trial_of(Written written) const {
    if (schemas::main_variable(*schema_) == nullptr &&
        std::ranges::count(schema_->attributes, "dtype", &schemas::Attribute::name) != 0) {
      schemas::set_value(written.attributes, "dtype", typing_.dtype);
    }
    return make_trial(schema_, written, typing_.typing);
  }

  [[nodiscard]] bool applies(const Written& written) const {
    return written.dtypes.empty() || std::ranges::count(written.dtypes, typing_.dtype) != 0;
  }

  [[nodiscard]] std::string full_name(const std::string& name) const {
    const std::string version = schema_->version == 1 ? "" : fmt::format("@{}", schema_->version);
    return fmt::format("operators/{}{}/{}/{}", schema_->name, version, typing_.name, name);
  }

  // The quick level keeps to the kernels that the primary dtype needs in the first case.
  [[nodiscard]] bool needs_another_kernel(const Trial& trial) const {
    const Value* dtype = trial.attribute("dtype");
    return !typing_.primary ||
           (dtype != nullptr && dtype->integer() != body_.attribute("dtype")->integer());
  }

  Case& add(const std::string& name, std::vector<Trial> trials) {
    int64_t elements = 0;
    for (const TrialInput& input : trials.back().inputs) {
      elements += count_of_shape(input.shape);
    }
    const bool light = elements <= light_elements;
    const bool quick = light && !needs_another_kernel(trials.back());
    return cases_.emplace_back(
        Case{.name = full_name(name),
             .run = [trials = std::move(trials)](Context& context) { run_trials(context, trials); },
             .quick = quick,
             .patience = light ? 1 : heavy_patience});
  }

  // The runtime serves an empty tensor by itself, which must not count for a device that lacks the
  // operator. So the first case runs before it.
  Case& add_shape(const std::string& name, const Trial& trial) {
    const bool empty = std::ranges::any_of(
        trial.inputs, [](const TrialInput& input) { return count_of_shape(input.shape) == 0; });
    return empty ? add(name, {trial_of(schema_->cases.front()), trial}) : add(name, {trial});
  }

  void add_written() {
    for (size_t index = 1; index < schema_->cases.size(); ++index) {
      const Written& written = schema_->cases[index];
      if (!applies(written)) {
        continue;
      }
      const std::string name = written.name.empty() ? fmt::format("case_{}", index) : written.name;
      const Trial trial = trial_of(written);
      if (std::ranges::any_of(written.inputs, &schemas::CaseInput::repeated)) {
        add_large(name, trial);
        continue;
      }
      add_shape(name, trial).quick |= written.quick && typing_.name == dtype_name(typing_.dtype);
      if (input_elements(written) <= light_elements) {
        add_variations_of(name, trial, derived_.written_variations[index]);
      } else if (std::ranges::any_of(written.inputs, &schemas::CaseInput::constant)) {
        add(name + "/no_constants", {plain(trial)});
      }
    }
  }

  void add_variations_of(const std::string& name, const Trial& trial,
                         const std::vector<Written>& variations) {
    for (size_t index = 1; index < variations.size(); ++index) {
      add_shape(name + "/" + variations[index].name, trial_of(variations[index]));
    }
    const bool image = !trial.inputs.empty() && trial.inputs.front().shape.size() >= 4;
    const Layout layout = image ? Layout::channels_last : Layout::transposed;
    add_shape(name + "/strided", laid_out(trial, layout, Layout::padded));
    if (trial.inputs.size() > 1) {
      add_shape(name + "/constants", with_constants(trial, Source::constant));
    }
  }

  void add_large(const std::string& name, const Trial& tile) {
    if (typing_.name == dtype_name(typing_.dtype)) {
      cases_.push_back({.name = full_name(name),
                        .run = [tile](Context& context) { run_large_trial(context, tile); },
                        .quick = false,
                        .large = true,
                        .own_process = true,
                        .patience = large_patience});
    }
  }

  void add_sizes() {
    for (const Written& written : derived_.sizes) {
      if (written.dtypes.empty() || typing_.primary) {
        add_shape("sizes/" + written.name, trial_of(written));
      }
    }
  }

  [[nodiscard]] std::vector<std::string> patterns() const {
    if (body_.inputs.empty()) {
      return {"ordinary"};
    }
    const TrialInput& first = body_.inputs.front();
    const std::string& kind = schema_->tolerance.kind;
    if (schema_->shape_rule == "elementwise") {
      return {"ordinary", "ties", "wide", "edges"};
    }
    if (kind == "exact" || !is_float(first.dtype)) {
      std::vector<std::string> names = {"ordinary", "negative", "ties", "wide", "extremes"};
      if (is_float(first.dtype)) {
        names.emplace_back("nan");
      }
      return names;
    }
    // Sums of numbers of every magnitude would overflow in one order and not in another.
    std::vector<std::string> names = {"ordinary"};
    if (!body_.operand(first).finite) {
      names.emplace_back("nan");
      if (kind != "composite") {
        names.emplace_back("infinity");
      }
    }
    if (!first.domain) {
      names.insert(names.end(), {"negative", "large_mean", "large"});
    }
    return names;
  }

  [[nodiscard]] Trial with_pattern(Trial trial, const std::string& pattern) const {
    if (pattern == "edges") {
      trial.all_edges = true;
      int64_t count = 1;
      for (const TrialInput& input : trial.inputs) {
        count *= static_cast<int64_t>(edge_count(input.dtype));
      }
      for (TrialInput& input : trial.inputs) {
        input.shape = {count};
      }
      return trial;
    }
    // Weights stay finite, since padding times infinity is NaN in some algorithms only.
    const bool first_only = pattern == "nan" || pattern == "infinity" || pattern == "large_mean";
    const bool any_value = pattern == "wide" || pattern == "extremes" || first_only;
    for (TrialInput& input : trial.inputs) {
      if (any_value || !input.domain) {
        input.pattern = pattern;
      }
      if (first_only) {
        break;
      }
    }
    return trial;
  }

  void add_values() {
    for (const Written& variation : derived_.variations) {
      const std::string suffix = variation.name.empty() ? "" : "/" + variation.name;
      for (const std::string& pattern : patterns()) {
        add("values/" + pattern + suffix, {with_pattern(trial_of(variation), pattern)});
      }
    }
  }

  void add_layouts() {
    std::vector<std::pair<std::string, Layout>> layouts = {{"offset", Layout::offset},
                                                           {"padded", Layout::padded},
                                                           {"stepped", Layout::stepped},
                                                           {"transposed", Layout::transposed},
                                                           {"reversed", Layout::reversed}};
    if (!body_.inputs.empty() && body_.inputs.front().shape.size() >= 3) {
      layouts.emplace_back("channels_last", Layout::channels_last);
    }
    for (const auto& [name, layout] : layouts) {
      add("layouts/" + name, {laid_out(body_, layout, layout)});
    }
    add("layouts/transposed_output", {laid_out(body_, Layout::dense, Layout::transposed)});
    for (size_t index = 0; index < body_.inputs.size(); ++index) {
      for (const auto& [name, layout] : {std::pair("transposed", Layout::transposed),
                                         {"broadcast", Layout::broadcast},
                                         {"splat", Layout::splat}}) {
        Trial trial = body_;
        trial.inputs[index].layout = layout;
        if (layout != Layout::transposed || trial.inputs[index].shape.size() >= 2) {
          add(fmt::format("layouts/{}_{}", name, input_name(index)), {trial});
        }
      }
    }
  }

  [[nodiscard]] std::string input_name(size_t index) const {
    const schemas::Operand& operand = body_.operand(body_.inputs[index]);
    return operand.variadic ? operand.name + std::to_string(index) : operand.name;
  }

  void add_optional_inputs() {
    Trial required = body_;
    const auto is_optional = [&](const TrialInput& input) { return body_.operand(input).optional; };
    if (std::erase_if(required.inputs, is_optional) > 1) {
      add("without/any_option", {required});
    }
    for (size_t index = 0; index < body_.inputs.size(); ++index) {
      if (is_optional(body_.inputs[index])) {
        Trial trial = body_;
        trial.inputs.erase(trial.inputs.begin() + static_cast<ptrdiff_t>(index));
        add("without/" + input_name(index), {trial});
      }
    }
  }

  void add_bindings() {
    if (body_.inputs.size() > 1) {
      // Twice, so that a second constant of the same shape must not get the first one's bytes.
      const Trial constants = with_constants(body_, Source::constant);
      add("bindings/constants", {constants, constants});
      add("bindings/transposed_constants", {with_constants(body_, Source::transposed_constant)});
    }
    for (size_t index = 1; index < body_.inputs.size(); ++index) {
      const TrialInput& input = body_.inputs[index];
      const TrialInput& previous = body_.inputs[index - 1];
      Trial trial = body_;
      if (input.dtype == previous.dtype && input.shape == previous.shape &&
          input.domain.has_value() == previous.domain.has_value() && !body_.is_index(previous)) {
        trial.inputs[index].source = Source::previous;
        add("bindings/shared_" + input_name(index), {trial});
      }
      if (schema_->shape_rule == "elementwise" || input.shape.empty()) {
        trial.inputs[index].shape = {};
        trial.inputs[index].source = Source::scalar;
        add("bindings/host_scalar_" + input_name(index), {trial});
      }
    }
  }

  [[nodiscard]] std::optional<size_t> output_overwriting(const std::string& input) const {
    if (input == schema_->updates || std::ranges::count(schema_->in_place, input) != 0) {
      return 0;
    }
    const auto found = std::ranges::find(schema_->outputs, input, &schemas::Operand::overwrites);
    return found == schema_->outputs.end()
               ? std::nullopt
               : std::optional<size_t>(found - schema_->outputs.begin());
  }

  void add_in_place(const std::string& name, Trial trial) {
    for (const auto& [prefix, layout] : {std::pair("", Layout::dense),
                                         {"transposed_", Layout::transposed},
                                         {"offset_", Layout::offset}}) {
      for (const auto& [input, output] : trial.overwritten) {
        trial.inputs[input].layout = layout;
      }
      add(fmt::format("in_place/{}{}", prefix, name), {trial});
    }
  }

  void add_in_place() {
    Trial together = body_;
    for (size_t index = 0; index < body_.inputs.size(); ++index) {
      if (const std::optional<size_t> output = output_overwriting(input_name(index))) {
        Trial alone = body_;
        alone.overwritten[index] = *output;
        add_in_place(input_name(index), alone);
        if (!together.replaced_by(*output)) {
          together.overwritten[index] = *output;
        }
      }
    }
    if (together.overwritten.size() > 1) {
      add_in_place("all", together);
    }
  }

  // A good launch follows each, on the stream that has been cleared.
  void add_bad_indices() {
    const auto indices = std::ranges::find_if(
        body_.inputs, [&](const TrialInput& input) { return body_.is_index(input); });
    if (indices == body_.inputs.end()) {
      return;
    }
    for (const Written& variation : derived_.variations) {
      if (!variation.name.empty() && !typing_.primary) {
        continue;
      }
      const Trial good = trial_of(variation);
      for (const auto& [name, how] : {std::pair("past_end", BadIndex::past_end),
                                      {"before_start", BadIndex::before_start},
                                      {"past_32_bits", BadIndex::past_32_bits}}) {
        Trial bad = good;
        bad.bad_index = how;
        if (how != BadIndex::past_32_bits || indices->dtype == TN_I64) {
          add(fmt::format("bad_index/{}{}{}", name, variation.name.empty() ? "" : "/",
                          variation.name),
              {bad, good});
        }
      }
    }
  }

  // The same shapes again and again, for a cache whose key leaves something out.
  void add_sequences() {
    add("sequences/strides", {body_, laid_out(body_, Layout::transposed, Layout::dense),
                              laid_out(body_, Layout::padded, Layout::dense),
                              laid_out(body_, Layout::dense, Layout::transposed), body_});
    std::vector<Trial> trials;
    for (const Written& variation : derived_.variations) {
      Trial trial = trial_of(variation);
      const Value* dtype = trial.attribute("dtype");
      if (dtype == nullptr || dtype->integer() == body_.attribute("dtype")->integer()) {
        trials.push_back(std::move(trial));
      }
    }
    if (trials.size() > 1) {
      add("sequences/attributes", std::move(trials));
    }
  }

  const std::shared_ptr<const Schema>& schema_;
  const Derived& derived_;
  const NamedTyping& typing_;
  Trial body_;
  std::vector<Case>& cases_;
};

void add_schema_cases(const Runtime& runtime, Schema parsed, std::vector<Case>& cases) {
  const auto schema = std::make_shared<const Schema>(std::move(parsed));
  const ShapeDeriver deriver(runtime, schema);
  Derived derived{.body = deriver.body(),
                  .sizes = deriver.sizes(),
                  .variations = deriver.attribute_variations(deriver.body(), true)};
  for (const Written& written : schema->cases) {
    derived.written_variations.push_back(deriver.attribute_variations(written, false));
  }
  for (const NamedTyping& typing : typings_of(*schema)) {
    Generator(schema, derived, typing, cases).add_all();
  }
}

}  // namespace

std::vector<Case> operator_cases(const Runtime& runtime) {
  std::vector<Case> cases;
  for (Schema& schema : schemas::read_schemas(runtime)) {
    add_schema_cases(runtime, std::move(schema), cases);
  }
  return cases;
}

}  // namespace tenon::conformance
