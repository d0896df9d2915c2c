// A value that is asked for becomes an output, which undoes any fusion across it. So a scan of all
// values comes first, and finds the fault of one node exactly. If the difference hides from the
// scan, a rewrite causes it, and a bisection that asks for few values at a time closes in on that.
#include "bindings/cli/onnx/divergence.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <span>
#include <utility>

namespace tenon::cli {
namespace {

// For f32, the bound that the model list is held to. The 16-bit types get about twenty roundings.
double default_tolerance(tn_dtype dtype) {
  switch (dtype) {
    case TN_BF16:
      return 8e-2;
    case TN_F16:
      return 1e-2;
    default:
      return 1e-4;
  }
}

// A value that a diverging output depends on. Values are numbered in the order of their nodes.
struct TracedValue {
  std::string name;
  uint64_t node = 0;
  std::vector<size_t> sources;     // what its node reads
  size_t last_use = 0;             // the last value that it is a source of; past all for an output
  std::optional<Verdict> verdict;  // the scan's
};

bool diverges(const std::optional<Verdict>& verdict) {
  return verdict && !verdict->agrees();
}

std::vector<TracedValue> values_behind(const Session& session, std::set<std::string> needed) {
  const uint64_t node_count = session.count("node");
  for (uint64_t node = node_count; node-- > 0;) {
    const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
    if (std::ranges::any_of(session.lines("node.outputs", node), is_needed)) {
      const std::vector<std::string> inputs = session.lines("node.inputs", node);
      needed.insert(inputs.begin(), inputs.end());
      needed.erase("");
    }
  }

  std::vector<TracedValue> values;
  std::map<std::string, size_t> numbers;
  for (uint64_t node = 0; node < node_count; ++node) {
    std::set<size_t> sources;
    for (const std::string& name : session.lines("node.inputs", node)) {
      if (numbers.contains(name)) {
        sources.insert(numbers.at(name));
      }
    }
    for (const std::string& name : session.lines("node.outputs", node)) {
      if (needed.contains(name)) {
        for (const size_t source : sources) {
          values[source].last_use = values.size();
        }
        numbers[name] = values.size();
        values.push_back({name, node, {sources.begin(), sources.end()}});
      }
    }
  }
  return values;
}

// Shapes are known only after a run, but what a run computes lies in a workspace or a binding.
uint64_t bound_on_values(const Comparison& comparison, const std::vector<Verdict>& outputs) {
  uint64_t bound = 1;
  for (const Session* session : {&comparison.tested, &comparison.baseline}) {
    for (const Part& part : session->parts()) {
      bound = std::max(bound, part.op.workspace_size(part.symbols));
    }
  }
  for (const HostTensor& input : comparison.inputs.tensors()) {
    bound = std::max(bound, dense_size(input.type));
  }
  for (const Verdict& output : outputs) {
    bound = std::max(bound, dense_size(output.difference.type));
  }
  return bound;
}

class Search {
 public:
  Search(const Comparison& comparison, const std::vector<Verdict>& outputs)
      : comparison_(comparison), largest_value_(bound_on_values(comparison, outputs)) {
    std::set<std::string> names;
    for (const Verdict& output : outputs) {
      if (!output.agrees()) {
        names.insert(output.value);
      }
    }
    values_ = values_behind(comparison.baseline, names);
    for (size_t value = 0; value < values_.size(); ++value) {
      if (names.contains(values_[value].name)) {
        values_[value].last_use = values_.size();
        outputs_.push_back(
            {value, *std::ranges::find(outputs, values_[value].name, &Verdict::value)});
      }
    }
  }

  Divergence run(uint64_t byte_budget) {
    if (outputs_.empty()) {
      return {};
    }
    scan(byte_budget);
    Divergence divergence{.lasting = find_cause()};
    for (const TracedValue& value : values_) {
      divergence.unchecked += value.verdict ? 0 : 1;
      if (!divergence.fading && diverges(value.verdict) && value.node < divergence.lasting->node) {
        divergence.fading = Finding{value.node, *value.verdict};
      }
    }
    return divergence;
  }

 private:
  struct Suspect {
    size_t value;
    Verdict verdict;
  };

  // Gives no verdict for a value that a session cannot make an output, such as a sequence.
  [[nodiscard]] std::vector<std::optional<Verdict>> judge(std::span<const size_t> values) const {
    if (values.empty()) {
      return {};
    }
    std::vector<std::string> names;
    for (const size_t value : values) {
      names.push_back(values_[value].name);
    }
    try {
      const std::vector<Verdict> verdicts = comparison_.judge(names);
      return {verdicts.begin(), verdicts.end()};
    } catch (const Error& error) {
      if (error.status() != TN_ERROR_UNSUPPORTED && error.status() != TN_ERROR_INVALID_ARGUMENT &&
          error.status() != TN_ERROR_NOT_FOUND) {
        throw;
      }
    }
    if (values.size() == 1) {
      return {std::nullopt};
    }
    auto verdicts = judge(values.first(values.size() / 2));
    const auto others = judge(values.subspan(values.size() / 2));
    verdicts.insert(verdicts.end(), others.begin(), others.end());
    return verdicts;
  }

  // The first of these to diverge, if the scan saw no difference in it.
  [[nodiscard]] std::optional<Suspect> first_hidden(std::vector<size_t> values) const {
    std::erase_if(values, [&](size_t value) { return diverges(values_[value].verdict); });
    const auto verdicts = judge(values);
    const auto found = std::ranges::find_if(verdicts, diverges);
    if (found == verdicts.end()) {
      return std::nullopt;
    }
    return Suspect{values[found - verdicts.begin()], **found};
  }

  void scan(uint64_t byte_budget) {
    // Each session holds a value on its device and on the host.
    constexpr uint64_t copies = 4;
    for (size_t next = 0; next < values_.size();) {
      const uint64_t fitting = byte_budget / copies / largest_value_;
      std::vector<size_t> batch(std::clamp<uint64_t>(fitting, 1, values_.size() - next));
      std::iota(batch.begin(), batch.end(), next);
      for (std::optional<Verdict>& verdict : judge(batch)) {
        // A weight or a broadcast takes no workspace, and may exceed the bound.
        if (verdict) {
          largest_value_ = std::max(largest_value_, dense_size(verdict->difference.type));
        }
        values_[next++].verdict = std::move(verdict);
      }
    }
  }

  // The start of the earliest line of values that leads to an output, none of which agreed.
  [[nodiscard]] std::optional<size_t> first_lasting() const {
    std::vector<bool> is_reached(values_.size());
    for (const Suspect& output : outputs_) {
      is_reached[output.value] = true;
    }
    std::optional<size_t> first;
    for (size_t value = values_.size(); value-- > 0;) {
      const std::optional<Verdict>& verdict = values_[value].verdict;
      if (!is_reached[value] || (verdict && verdict->agrees())) {
        continue;
      }
      if (verdict) {
        first = value;
      }
      for (const size_t source : values_[value].sources) {
        is_reached[source] = true;
      }
    }
    return first;
  }

  // Each round cuts the model in two and asks only for what crosses the cut, so that the rewrites
  // before the cut stay as they are.
  [[nodiscard]] Finding bisect(Suspect suspect) const {
    for (size_t cleared = 0; cleared < suspect.value;) {
      const size_t cut = std::midpoint(cleared, suspect.value - 1);
      std::vector<size_t> crossing;
      for (size_t value = cleared; value <= cut; ++value) {
        if (values_[value].last_use > cut) {
          crossing.push_back(value);
        }
      }
      if (std::optional<Suspect> earlier = first_hidden(crossing)) {
        suspect = std::move(*earlier);
      } else {
        cleared = cut + 1;
      }
    }
    const TracedValue& found = values_[suspect.value];
    return {found.node, suspect.verdict, found.verdict.has_value()};
  }

  [[nodiscard]] Finding find_cause() const {
    const std::optional<size_t> first = first_lasting();
    if (!first) {
      return bisect(outputs_.front());
    }
    // What came before its batch was fused as usual, and may have handed it the difference.
    const TracedValue& value = values_[*first];
    if (const std::optional<Suspect> source = first_hidden(value.sources)) {
      return bisect(*source);
    }
    std::vector<size_t> with_sources = value.sources;
    with_sources.push_back(*first);
    const std::optional<Verdict> apart = judge(with_sources).back();
    return {value.node, *value.verdict, apart && apart->agrees()};
  }

  const Comparison& comparison_;
  uint64_t largest_value_;  // in bytes
  std::vector<TracedValue> values_;
  std::vector<Suspect> outputs_;  // those that diverge
};

}  // namespace

std::vector<Verdict> Comparison::judge(const std::vector<std::string>& values) const {
  const Results found = inputs.run(tested, values);
  const Results expected = inputs.run(baseline, values);
  std::vector<Verdict> verdicts;
  for (size_t index = 0; index < expected.tensors.size(); ++index) {
    const tn_host_tensor& tensor = expected.tensors[index];
    const double usual =
        std::max(default_tolerance(tensor.type.dtype), default_tolerance(computed_dtype));
    verdicts.push_back({tensor.name, find_difference(found.tensors[index], tensor),
                        is_float(tensor.type.dtype) ? tolerance.value_or(usual) : 0});
  }
  return verdicts;
}

Divergence trace_divergence(const Comparison& comparison, const std::vector<Verdict>& outputs,
                            uint64_t byte_budget) {
  return Search(comparison, outputs).run(byte_budget);
}

}  // namespace tenon::cli
