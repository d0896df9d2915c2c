#include "bindings/models/onnx/tensor.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "bindings/models/onnx/elements.h"
#include "bindings/models/onnx/trace.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

// No axis is longer, so clamping a bound to this changes nothing, and its sums cannot overflow.
constexpr int64_t farthest = int64_t{1} << 60;

Trace::Record& record_of(const Tensor& tensor) {
  Trace::Record& record = tensor.trace().record(tensor.index());
  record.require_tensor();
  return record;
}

bool is_same(const Shape& left, const Shape& right) {
  return std::ranges::equal(left, right, &Dim::is);
}

void require_single(const Tensor& tensor) {
  if (!equate(tensor.count(), 1)) {
    fail(TN_ERROR_INVALID_ARGUMENT, "a tensor of the shape {} is given for a single value",
         to_text(tensor.shape()));
  }
}

// What stands for -1. Sizes that both shapes have cancel first, since Tenon cannot divide by a sum.
Dim remaining_size(const Shape& from, const Shape& to) {
  Shape dividend = from;
  Shape divisor;
  for (const Dim& dim : to) {
    const auto same =
        std::ranges::find_if(dividend, [&](const Dim& other) { return other.is(dim); });
    if (same != dividend.end()) {
      dividend.erase(same);
    } else if (!dim.is(-1)) {
      divisor.push_back(dim);
    }
  }
  const Dim count = product(dividend);
  const Dim rest = product(divisor);
  if (rest > 0) {
    const Dim size = count / rest;
    if ((size * rest).is(count)) {
      return size;
    }
    // Two inputs often name one size differently. Finding them equal makes them cancel.
    for (const Dim& dim : divisor) {
      std::ignore = std::ranges::any_of(dividend, [&](const Dim& other) {
        return !dim.is_static() && !other.is_static() && other == dim;
      });
    }
    // It divides for some sizes at best.
    if (count.fixed() % rest.fixed() == 0) {
      return size;
    }
  }
  fail(TN_ERROR_INVALID_ARGUMENT, "the elements of {} do not fill the shape {}", to_text(from),
       to_text(to));
}

// Picks the elements of a slice one by one.
Tensor gather_slice(const Tensor& x, int64_t axis, const Dim& first, const Dim& length,
                    int64_t step) {
  Trace& trace = x.trace();
  Tensor indices;
  if (length.is_static() && length <= most_known_elements) {
    Shape elements;
    for (int64_t index = 0; index < length; ++index) {
      elements.push_back(first + Dim(index) * step);
    }
    indices = trace.known(TN_I64, {length}, elements);
  } else {
    indices = trace.node("iota", {}, {{"length", length}}, 1)[0];
    indices = step == 1 ? indices : indices * trace.known(TN_I64, {}, {step});
    indices = first.is(0) ? indices : indices + trace.known(TN_I64, {}, {first});
  }
  return apply("gather", {x, indices}, {{"axis", axis}});
}

}  // namespace

Setting::Setting(const char* key, const Dim& dim) : name(key), kind(TN_VALUE_INTEGER), dims{dim} {}

Setting::Setting(const char* key, Shape list)
    : name(key), kind(TN_VALUE_INTEGERS), dims(std::move(list)) {}

Setting::Setting(const char* key, const std::vector<int64_t>& list)
    : Setting(key, to_shape(list)) {}

Setting::Setting(const char* key, double number) : name(key), kind(TN_VALUE_REAL), real(number) {}

Setting::Setting(const char* key, std::string_view choice)
    : name(key), kind(TN_VALUE_TEXT), text(choice) {}

Tensor::Tensor(Trace& trace, uint32_t index) : trace_(&trace), index_(index) {
  ++trace.record(index).handles;
}

Tensor::Tensor(const Tensor& other) : trace_(other.trace_), index_(other.index_) {
  if (trace_ != nullptr) {
    ++trace_->record(index_).handles;
  }
}

Tensor& Tensor::operator=(const Tensor& other) {
  Tensor copy(other);
  std::swap(trace_, copy.trace_);
  std::swap(index_, copy.index_);
  return *this;
}

Tensor::~Tensor() {
  if (trace_ != nullptr) {
    --trace_->record(index_).handles;
  }
}

Trace& Tensor::trace() const {
  if (trace_ == nullptr) {
    fail(TN_ERROR_INVALID_ARGUMENT, "an input that it needs is left out");
  }
  return *trace_;
}

bool Tensor::is_sequence() const {
  return trace().record(index_).is_sequence();
}

tn_dtype Tensor::dtype() const {
  return record_of(*this).dtype;
}

const Shape& Tensor::shape() const {
  return record_of(*this).shape;
}

int64_t Tensor::rank() const {
  return std::ssize(shape());
}

int64_t Tensor::axis(int64_t axis) const {
  if (axis < -rank() || axis >= rank()) {
    fail(TN_ERROR_INVALID_ARGUMENT, "the shape {} has no axis {}", to_text(shape()), axis);
  }
  return axis < 0 ? axis + rank() : axis;
}

Dim Tensor::dim(int64_t axis) const {
  return shape()[this->axis(axis)];
}

Dim Tensor::count() const {
  return product(shape());
}

Tensor Tensor::cast(tn_dtype dtype) const {
  if (dtype == this->dtype()) {
    return *this;
  }
  // Exporters write some bounds and sizes as floats that they cast at once.
  const Trace::Record& source = record_of(*this);
  const bool is_stored = is_constant() && (source.weight != nullptr || source.bytes);
  if (is_stored && is_float(source.dtype) && is_tracked(dtype) && count() <= most_known_elements) {
    return trace().constant(dtype, fixed(shape()), encode(dtype, reals()));
  }
  return apply("cast", {*this}, {{"dtype", dtype}});
}

Tensor Tensor::reshape(Shape shape) const {
  const auto is_open = [](const Dim& dim) { return dim.is(-1); };
  if (std::ranges::count_if(shape, is_open) == 1) {
    *std::ranges::find_if(shape, is_open) = remaining_size(this->shape(), shape);
  }
  return is_same(shape, this->shape()) ? *this : apply("reshape", {*this}, {{"shape", shape}});
}

Tensor Tensor::transpose(const std::vector<int64_t>& permutation) const {
  bool is_identity = std::ssize(permutation) == rank();
  for (int64_t axis = 0; is_identity && axis < rank(); ++axis) {
    is_identity = permutation[axis] == axis;
  }
  return is_identity ? *this : apply("transpose", {*this}, {{"permutation", permutation}});
}

Tensor Tensor::broadcast(const Shape& shape) const {
  return is_same(shape, this->shape()) ? *this : apply("broadcast", {*this}, {{"shape", shape}});
}

Tensor Tensor::slice(int64_t axis, Dim start, Dim end, int64_t step) const {
  if (step == 0) {
    fail(TN_ERROR_INVALID_ARGUMENT, "the step of a slice must not be 0");
  }
  step = std::clamp(step, -farthest, farthest);
  const Dim size = dim(axis);
  const Dim lowest = step > 0 ? 0 : -1;
  const auto resolve = [&](const Dim& bound) {
    return bound < 0 ? maximum(size + maximum(bound, -farthest), lowest)
                     : minimum(bound, size + lowest);
  };
  start = resolve(start);
  end = resolve(end);
  const int64_t stride = std::abs(step);
  const Dim length = (maximum(step > 0 ? end - start : start - end, 0) + (stride - 1)) / stride;
  if (step == 1 && start.is(0) && length.is(size)) {
    return *this;
  }
  if (length.is(0)) {
    return apply("slice", {*this}, {{"axis", axis}, {"end", 0}});
  }
  // Tenon clamps the bounds for every size that the symbols allow, not only for those that the
  // guards do. A view serves if its length comes out the same anyway.
  const bool is_known = record_of(*this).elements.has_value();
  const bool has_bounds = step > 0 || ((end.is(-1) || end >= 0) && start >= 0);
  if (!is_known && has_bounds) {
    const Settings bounds{
        {"axis", axis}, {"start", start}, {"end", end.is(-1) ? -farthest : end}, {"step", step}};
    if (trace().gives_length(*this, bounds, this->axis(axis), length)) {
      return apply("slice", {*this}, bounds);
    }
  }
  return gather_slice(*this, axis, start, length, step);
}

Tensor Tensor::unsqueeze(int64_t axis) const {
  if (axis < -rank() - 1 || axis > rank()) {
    fail(TN_ERROR_INVALID_ARGUMENT, "the shape {} cannot gain an axis {}", to_text(shape()), axis);
  }
  Shape result = shape();
  result.insert(result.begin() + (axis < 0 ? axis + rank() + 1 : axis), 1);
  return reshape(result);
}

Tensor Tensor::squeeze(int64_t axis) const {
  if (!equate(dim(axis), 1)) {
    fail(TN_ERROR_INVALID_ARGUMENT, "axis {} of the shape {} is not 1", axis, to_text(shape()));
  }
  Shape result = shape();
  result.erase(result.begin() + this->axis(axis));
  return reshape(result);
}

Tensor Tensor::literal(double value) const {
  return trace().constant(dtype(), {}, encode(dtype(), std::array{value}));
}

Shape Tensor::dims() const {
  const std::optional<Shape>& elements = record_of(*this).elements;
  return elements ? *elements : to_shape(decode_integers(dtype(), trace().contents(*this)));
}

std::vector<int64_t> Tensor::integers() const {
  return fixed(dims());
}

std::vector<double> Tensor::reals() const {
  return decode_reals(dtype(), trace().contents(*this));
}

int64_t Tensor::integer() const {
  require_single(*this);
  return integers()[0];
}

double Tensor::real() const {
  require_single(*this);
  return reals()[0];
}

bool Tensor::is_constant() const {
  return record_of(*this).dependence == Trace::Dependence::none;
}

bool Tensor::depends_on_data() const {
  return record_of(*this).dependence == Trace::Dependence::data;
}

Dim Tensor::measure() const {
  require_single(*this);
  return trace().measure(*this);
}

Tensors apply_many(std::string_view name, const Tensors& inputs, const Settings& settings,
                   uint32_t output_count) {
  const auto present =
      std::ranges::find_if(inputs, [](const Tensor& input) { return static_cast<bool>(input); });
  Trace& trace = (present == inputs.end() ? Tensor() : *present).trace();
  if (const std::optional<Tensor> folded = fold(name, inputs, settings)) {
    return {*folded};
  }
  return trace.node(name, inputs, settings, output_count);
}

Tensor apply(std::string_view name, const Tensors& inputs, const Settings& settings) {
  return apply_many(name, inputs, settings, 1)[0];
}

Tensor concat(const Tensors& parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : apply("concat", parts, {{"axis", axis}});
}

Tensor select(const Tensor& condition, const Tensor& chosen, const Tensor& otherwise) {
  return apply("select", {condition, chosen, otherwise});
}

Tensor operator-(const Tensor& x) {
  return apply("neg", {x});
}

Tensor operator+(const Tensor& left, const Tensor& right) {
  return apply("add", {left, right});
}

Tensor operator-(const Tensor& left, const Tensor& right) {
  return apply("sub", {left, right});
}

Tensor operator*(const Tensor& left, const Tensor& right) {
  return apply("mul", {left, right});
}

Tensor operator/(const Tensor& left, const Tensor& right) {
  return apply("div", {left, right});
}

Tensor operator+(const Tensor& left, double right) {
  return left + left.literal(right);
}

Tensor operator-(const Tensor& left, double right) {
  return left - left.literal(right);
}

Tensor operator*(const Tensor& left, double right) {
  return left * left.literal(right);
}

Tensor operator/(const Tensor& left, double right) {
  return left / left.literal(right);
}

Tensor operator+(double left, const Tensor& right) {
  return right.literal(left) + right;
}

Tensor operator-(double left, const Tensor& right) {
  return right.literal(left) - right;
}

Tensor operator*(double left, const Tensor& right) {
  return right.literal(left) * right;
}

Tensor operator/(double left, const Tensor& right) {
  return right.literal(left) / right;
}

}  // namespace tenon::models::onnx
