#include "bindings/paddle/trace.h"

#include <algorithm>

namespace tenon::paddlepaddle {
namespace {

using Kind = Program::Source::Kind;

constexpr int64_t numbers_in_block = 4;  // of the operator `random`

std::string text_of(const Dims& shape) {
  std::string text;
  for (const int64_t size : shape) {
    text += (text.empty() ? "" : ", ") + std::to_string(size);
  }
  return "[" + text + "]";
}

}  // namespace

void refuse(const std::string& what) {
  throw Error(TN_ERROR_UNSUPPORTED, what + " is not supported");
}

void require(bool condition, const char* rule) {
  if (!condition) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, rule);
  }
}

Result::operator bool() const {
  return trace_.outputs_[index_].declared.is_wanted;
}

Result& Result::operator=(const Term& value) {
  if (!*this) {
    return *this;
  }
  const Declaration& declared = trace_.outputs_[index_].declared;
  // Paddle declares some results wrongly, and leaves it to the kernel to know better.
  require(
      declared.dtype == 0 || adapter::is_float(declared.dtype) || !adapter::is_float(value.dtype()),
      "the result is a float, but Paddle expects an integer");
  if (declared.dtype == 0 || !declared.shape) {
    redefine(declared.dtype == 0 ? value : value.to(declared.dtype));
  } else if (product_of(*declared.shape) == value.count()) {
    redefine(value.to(declared.dtype).reshape(*declared.shape));
  } else {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "the result is " + text_of(value.shape()) +
                                               ", but Paddle expects " + text_of(*declared.shape));
  }
  return *this;
}

void Result::redefine(const Term& value) {
  if (*this) {
    trace_.outputs_[index_].value = value;
  }
}

tn_dtype Result::dtype() const {
  return trace_.outputs_[index_].declared.dtype;
}

const Dims& Result::shape() const {
  const std::optional<Dims>& declared = trace_.outputs_[index_].declared.shape;
  require(declared.has_value(), "Paddle has not inferred the shape of the result");
  return *declared;
}

Builder& Result::builder() const {
  return trace_.builder_;
}

Term Result::random_state(int64_t count, int64_t seed) const {
  if (seed != 0) {
    return builder().integers({seed, 0}, {2});
  }
  uint64_t& blocks = trace_.program_.random_blocks;
  const auto first = static_cast<int64_t>(blocks);
  blocks += (count + numbers_in_block - 1) / numbers_in_block;
  return concat({trace_.add_source({Kind::seed, 0, TN_I64}, dense(TN_I64, {1})),
                 trace_.add_source({Kind::offset, first, TN_I64}, dense(TN_I64, {1}))},
                0);
}

Number::Number(Trace& trace, int64_t index, double value) : trace_(trace), index_(index) {
  if (is_trivial(value)) {
    known_ = value;
  }
}

Term Number::as(tn_dtype dtype) const {
  if (known_) {
    return trace_.builder_.literal(*known_, dtype);
  }
  const tn_dtype given = adapter::widened(dtype);
  return trace_.add_source({Kind::number, index_, given}, dense(given, {})).to(dtype);
}

Trace::Trace(const Runtime& runtime, const std::string& name) : builder_(runtime, name) {}

Term Trace::add_source(const Program::Source& source, const tn_tensor_type& type) {
  program_.sources.push_back(source);
  return builder_.input(type);
}

Term Trace::next_input(const tn_tensor_type& type, bool has_data) {
  const size_t source = program_.sources.size();
  Term term = has_data ? add_source({Kind::tensor, std::ssize(inputs_), type.dtype}, type)
                       : Term(builder_, type);
  inputs_.push_back({term, source});
  return term;
}

Result Trace::next_result(const Declaration& declared) {
  outputs_.push_back({declared, {}});
  return {*this, outputs_.size() - 1};
}

bool Trace::update_in_place(const Output& output) {
  if (output.declared.overwritten < 0) {
    return false;
  }
  const auto& [term, source] = inputs_[output.declared.overwritten];
  if (term.dtype() != output.value.dtype() || term.count() != output.value.count()) {
    return false;
  }
  if (term.id() != output.value.id()) {
    builder_.graph.update_state(term.id(), output.value.reshape(term.shape()).id());
    program_.sources[source].kind = Kind::state;
  }
  return true;
}

Program Trace::finish(const Device& device, const NamedValues& options) {
  bool has_outputs = false;
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Term& value = outputs_[index].value;
    if (!value) {
      continue;
    }
    const Dims& strides = outputs_[index].declared.strides;
    const bool is_state = update_in_place(outputs_[index]);
    if (!is_state) {
      builder_.graph.output("", value.id(), strides);
      has_outputs = true;
    }
    const tn_tensor_type type = strides.empty() ? dense(value.dtype(), value.shape())
                                                : strided(value.dtype(), value.shape(), strides);
    program_.targets.push_back({index, type, is_state});
  }
  if (has_outputs || std::ranges::count(program_.sources, Kind::state, &Program::Source::kind)) {
    program_.compiled = builder_.graph.compile(device, options);
  }
  return std::move(program_);
}

}  // namespace tenon::paddlepaddle
