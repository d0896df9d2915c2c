#include "tests/conformance/operators/tolerance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>

namespace tenon::conformance {
namespace {

// Small enough for the response to be linear, and far above the oracle's own rounding.
constexpr double nudge = 0x1p-30;
// One ill-conditioned row may dominate, and a nudge's random signs cancel in it by a factor of 30
// about one time in 40. Only outputs with so many rows that none dominates can do with one nudge.
constexpr size_t usual_nudges = 5;
constexpr size_t many_elements = 10000;

// A node compiled for the oracle.
class Oracle {
 public:
  Oracle(Session& session, const Trial& trial) : device_(session.oracle()), stream_(device_) {
    operator_ = build_graph(session.oracle_runtime(), plain(trial), {}, types_)
                    .compile(device_, {{"skip_passes", "all"}});
  }

  [[nodiscard]] Tensors operator()(const Tensors& inputs) const {
    std::vector<Memory> sources;
    for (const Tensor& input : inputs) {
      sources.push_back(upload(device_, stream_, input.bytes()));
    }
    std::vector<Memory> targets;
    for (const tn_tensor_type& type : types_) {
      targets.emplace_back(device_, dense_size(type));
    }
    operator_.launch(stream_, {sources.begin(), sources.end()}, {targets.begin(), targets.end()});
    Tensors outputs;
    for (size_t index = 0; index < types_.size(); ++index) {
      outputs.push_back(download(stream_, targets[index], types_[index]));
    }
    return outputs;
  }

 private:
  Device device_;
  Stream stream_;
  std::vector<tn_tensor_type> types_;
  Operator operator_;
};

// Applies `change` to each element of the f64 tensors.
template <typename Change>
Tensors changed(Tensors tensors, const Change& change) {
  for (Tensor& tensor : tensors) {
    const size_t count = tensor.dtype() == TN_F64 ? tensor.count() : 0;
    for (size_t index = 0; index < count; ++index) {
      tensor.set_real(index, change(tensor.real(index)));
    }
  }
  return tensors;
}

std::vector<double> magnitudes_of(const Tensor& tensor) {
  std::vector<double> magnitudes(tensor.count());
  for (size_t index = 0; index < magnitudes.size(); ++index) {
    magnitudes[index] = std::abs(tensor.real(index));
  }
  return magnitudes;
}

// The greatest result, plus the greatest response of one to a relative change of all the inputs.
double conditioned_magnitude(const Oracle& oracle, const Tensors& inputs, size_t output,
                             const Tensor& values) {
  Random random(0, "nudges");
  const size_t count = values.count();
  const size_t nudges = count < many_elements ? usual_nudges : 1;
  double greatest = 0;
  for (size_t round = 0; round < nudges; ++round) {
    const Tensor moved = oracle(changed(inputs, [&](double value) {
      return value * (random.one_in(2) ? 1 + nudge : 1 - nudge);
    }))[output];
    for (size_t index = 0; index < count; ++index) {
      const double value = values.real(index);
      const double magnitude = std::abs(value) + (std::abs(moved.real(index) - value) / nudge);
      greatest = std::isfinite(magnitude) ? std::max(greatest, magnitude) : greatest;
    }
  }
  return greatest;
}

// For each element of an output, the size of the numbers whose roundings reach it.
std::vector<double> term_magnitudes(const std::string& kind, const Oracle& oracle,
                                    const Tensors& inputs, size_t output, const Tensor& values) {
  if (kind == "elementwise") {
    return magnitudes_of(values);
  }
  if (kind == "reduction" || kind == "gated") {
    const Tensors absolute = changed(inputs, [](double value) { return std::abs(value); });
    return magnitudes_of(oracle(absolute)[output]);
  }
  if (kind == "composite") {
    std::vector<double> same(values.count(), conditioned_magnitude(oracle, inputs, output, values));
    return same;
  }
  throw Error(TN_ERROR_INVALID_DATA, "there is no kind of tolerance named '" + kind + "'");
}

// The size of an input: that of its largest row, or for a divisor, of its smallest.
double input_size(const Tensor& input, bool is_divisor) {
  double size = greatest_magnitude(input, 0, input.count());
  const auto row = static_cast<size_t>(input.shape().empty() ? 1 : input.shape().back());
  for (size_t start = 0; is_divisor && start < input.count(); start += row) {
    const double row_size = greatest_magnitude(input, start, row);
    size = row_size == 0 ? size : std::min(size, row_size);
  }
  return size;
}

// The size of terms that cancel in an output whatever the inputs are, so that no nudge shows them.
double cancelled_magnitude(const Trial& trial, const Tensors& inputs, size_t output) {
  const auto& cancels = trial.schema->tolerance.cancels;
  const auto found = cancels.find(trial.schema->outputs[output].name);
  if (found == cancels.end()) {
    return 0;
  }
  std::istringstream words("* " + found->second);
  double magnitude = 1;
  for (std::string operation, name; words >> operation >> name;) {
    const bool is_divisor = operation == "/";
    if (!is_divisor && operation != "*") {
      throw Error(TN_ERROR_INVALID_DATA,
                  "a tolerance's cancels has only * and /, not " + operation);
    }
    double factor = 1;  // for an input that is left out
    if (const TrialInput* input = trial.find_input(name)) {
      factor = input_size(inputs[static_cast<size_t>(input - trial.inputs.data())], is_divisor);
    } else if (const Value* attribute = trial.attribute(name)) {
      factor = std::abs(attribute->real());
    } else if (std::ranges::count(trial.schema->inputs, name, &schemas::Operand::name) == 0) {
      throw Error(TN_ERROR_INVALID_DATA,
                  "the tolerance's cancels names the unknown '" + name + "'");
    }
    magnitude *= is_divisor && factor != 0 ? 1 / factor : factor;
  }
  return magnitude;
}

// Most activations leave the sum of the terms' sizes about as it is. One that levels off hides that
// sum, and a steep slope magnifies its error.
void account_for_activation(Session& session, Trial trial, const Tensors& inputs,
                            std::vector<double>& magnitudes) {
  const std::string name = show(*trial.attribute("activation"));
  if (name == "leaky_relu") {
    const double gain = std::max(1.0, std::abs(trial.attribute("slope")->real()));
    for (double& magnitude : magnitudes) {
      magnitude *= gain;
    }
  } else if (name == "sigmoid" || name == "tanh" || name == "relu6") {
    schemas::set_value(trial.attributes, "activation", "none");
    const Tensors absolute = changed(inputs, [](double value) { return std::abs(value); });
    const Tensor sums = Oracle(session, trial)(absolute).front();
    for (size_t index = 0; index < magnitudes.size(); ++index) {
      // An infinite sum levels off exactly.
      if (std::isfinite(sums.real(index))) {
        magnitudes[index] = std::max(magnitudes[index], sums.real(index));
      }
    }
  }
}

std::vector<Expectation> expect_within_bounds(Session& session, Trial trial, Tensors inputs) {
  const schemas::Tolerance& tolerance = trial.schema->tolerance;
  const bool doubles = trial.inputs.front().dtype == TN_F64;
  for (size_t index = 0; index < inputs.size(); ++index) {
    TrialInput& input = trial.inputs[index];
    if (is_float(input.dtype) && trial.operand(input).type != dtype_name(input.dtype)) {
      input.dtype = TN_F64;
      inputs[index] = inputs[index].converted(TN_F64);
    }
  }
  const Oracle oracle(session, trial);
  const FloatFormat format = float_format(doubles ? TN_F64 : TN_F32);
  std::vector<Expectation> expected;
  for (Tensor& values : oracle(inputs)) {
    std::vector<double> allowed;
    if (is_float(values.dtype()) && values.count() != 0) {
      // In f64 the oracle errs as much as the device may.
      const double ulps =
          (tolerance.ulps + std::sqrt(reduction_length(trial, values.shape()))) * (doubles ? 2 : 1);
      allowed = term_magnitudes(tolerance.kind, oracle, inputs, expected.size(), values);
      if (tolerance.kind == "reduction" && trial.attribute("activation") != nullptr) {
        account_for_activation(session, trial, inputs, allowed);
      }
      const double cancelled = cancelled_magnitude(trial, inputs, expected.size());
      for (double& bound : allowed) {
        bound = (ulps == 0 ? 0 : ulps * format.epsilon() * (bound + cancelled)) +
                ((ulps + 1) * format.least_normal());
      }
    }
    expected.push_back({std::move(values), std::move(allowed), tolerance.kind == "gated"});
  }
  return expected;
}

// 0 for an element that is right. Otherwise, a measure of how wrong it is.
double wrongness(const Tensor& found, const Expectation& expected, size_t index) {
  const tn_dtype dtype = found.dtype();
  if (!is_float(dtype)) {
    const uint64_t got = found.bits(index);
    const uint64_t wanted = expected.values.bits(index);
    return static_cast<double>(std::max(got, wanted) - std::min(got, wanted));
  }
  const double got = found.real(index);
  const double wanted = expected.values.real(index);
  const double allowed = expected.allowed.empty() ? 0 : expected.allowed[index];
  if (got == wanted || (std::isnan(got) && std::isnan(wanted))) {
    return 0;
  }
  if (!std::isfinite(wanted) || std::isnan(got)) {
    return expected.loose_infinities && std::isinf(allowed) && !std::isfinite(got) ? 0 : infinity;
  }
  const double error = std::abs(got - wanted);
  const FloatFormat format = float_format(dtype);
  const bool flushed = got == 0 && dtype != TN_F16 && error < format.least_normal();
  if (error <= allowed || flushed ||
      (round_to(dtype, wanted - allowed) <= got && got <= round_to(dtype, wanted + allowed))) {
    return 0;
  }
  const double scale = allowed + (format.epsilon() * std::abs(wanted)) + format.least_normal();
  return std::max(std::numeric_limits<double>::min(), error / scale);
}

// One value, or the least and the greatest that would pass.
std::string show_admitted(tn_dtype dtype, const Expectation& expected, size_t index) {
  if (expected.allowed.empty() || !std::isfinite(expected.values.real(index))) {
    return expected.values.show(index);
  }
  Tensor ends(dtype, {2});
  ends.set_real(0, expected.values.real(index) - expected.allowed[index]);
  ends.set_real(1, expected.values.real(index) + expected.allowed[index]);
  return ends.real(0) == ends.real(1) ? ends.show(0) : ends.show(0) + " to " + ends.show(1);
}

// "name" counts a tensor's elements or multiplies out a list; "name[axis]" is one dimension.
double length_term(const Trial& trial, const Dims& result_shape, const std::string& term) {
  const size_t bracket = term.find('[');
  const std::string name = term.substr(0, bracket);
  Dims sizes = result_shape;
  if (const TrialInput* input = trial.find_input(name)) {
    sizes = input->shape;
  } else if (const Value* list = trial.attribute(name)) {
    sizes = list->integers();
  } else if (name != trial.schema->outputs.front().name) {
    throw Error(TN_ERROR_INVALID_DATA, "the tolerance's length names the unknown '" + name + "'");
  }
  if (bracket == std::string::npos) {
    return static_cast<double>(count_of_shape(sizes));
  }
  const std::string inside = term.substr(bracket + 1, term.size() - bracket - 2);
  const Value* named = trial.attribute(inside);
  const int64_t axis = named != nullptr ? named->integer() : std::stoll(inside);
  return static_cast<double>(
      sizes.at(static_cast<size_t>(axis < 0 ? axis + std::ssize(sizes) : axis)));
}

}  // namespace

double greatest_magnitude(const Tensor& tensor, size_t start, size_t count) {
  double greatest = 0;
  for (size_t index = start; index < start + count; ++index) {
    const double magnitude = std::abs(tensor.real(index));
    greatest = std::isfinite(magnitude) ? std::max(greatest, magnitude) : greatest;
  }
  return greatest;
}

double reduction_length(const Trial& trial, const Dims& result_shape) {
  std::istringstream words("+ " + trial.schema->tolerance.length);
  double length = 0;
  for (std::string operation, term; words >> operation >> term;) {
    const double value = length_term(trial, result_shape, term);
    if (operation != "+" && operation != "/") {
      throw Error(TN_ERROR_INVALID_DATA, "a tolerance's length has only + and /, not " + operation);
    }
    length = operation == "+" ? length + value : length / std::max(value, 1.0);
  }
  return length;
}

std::vector<Expectation> expect(Session& session, const Trial& trial, const Tensors& inputs) {
  try {
    if (trial.schema->tolerance.kind != "exact" && is_float(trial.inputs.at(0).dtype)) {
      return expect_within_bounds(session, trial, inputs);
    }
    std::vector<Expectation> expected;
    for (Tensor& values : Oracle(session, trial)(inputs)) {
      expected.push_back({.values = std::move(values)});
    }
    return expected;
  } catch (const Error& error) {
    throw Failure(std::string("the oracle could not run it: ") + error.what());
  }
}

std::optional<Mismatch> compare(const Tensor& found, const Expectation& expected) {
  const size_t count = found.count();
  size_t wrong = 0;
  size_t worst = 0;
  double greatest = 0;
  for (size_t index = 0; index < count; ++index) {
    const double measure = wrongness(found, expected, index);
    wrong += measure > 0 ? 1 : 0;
    if (measure > greatest) {
      greatest = measure;
      worst = index;
    }
  }
  if (wrong == 0) {
    return std::nullopt;
  }
  return Mismatch{worst, fmt::format("{} is {}, expected {} ({} of {} elements are wrong)",
                                     found.place(worst), found.show(worst),
                                     show_admitted(found.dtype(), expected, worst), wrong, count)};
}

void check_outputs(const Trial& trial, const Tensors& inputs, const Tensors& outputs,
                   const std::vector<Expectation>& expected) {
  for (size_t output = 0; output < outputs.size(); ++output) {
    const std::optional<Mismatch> mismatch = compare(outputs[output], expected[output]);
    if (!mismatch) {
      continue;
    }
    std::string message = trial.schema->outputs[output].name + mismatch->message;
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (trial.schema->shape_rule == "elementwise" &&
          inputs[index].shape() == outputs[output].shape()) {
        message += fmt::format("; {} is {}", trial.operand(trial.inputs[index]).name,
                               inputs[index].show(mismatch->worst));
      }
    }
    throw Failure(message);
  }
}

}  // namespace tenon::conformance
