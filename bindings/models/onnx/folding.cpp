// Tenon's operators on small tensors of Dims, which is how the arithmetic of shapes stays symbolic.
// Whatever is invalid is left unfolded, for Tenon to refuse.
#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "bindings/models/onnx/trace.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

struct Array {
  tn_dtype dtype;
  Dims shape;
  Shape elements;
};

using Arrays = std::vector<Array>;
using Folded = std::optional<Array>;
using Rule = std::function<Folded(const Arrays&, const Settings&)>;
using Binary = Dim (*)(const Dim&, const Dim&);

// It saturates just past the limit.
int64_t count_of_small(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t dim : shape) {
    count = std::min(count * std::min(dim, most_known_elements + 1), most_known_elements + 1);
  }
  return count;
}

bool is_small(const Dims& shape) {
  const auto fits = [](int64_t dim) { return dim >= 0 && dim <= most_known_elements; };
  return shape.size() <= TN_MAX_RANK && std::ranges::all_of(shape, fits) &&
         count_of_small(shape) <= most_known_elements;
}

std::optional<Dims> numbers(const Shape& dims) {
  return std::ranges::all_of(dims, &Dim::is_static) ? std::optional(fixed(dims)) : std::nullopt;
}

std::optional<size_t> axis_of(const Array& array, const Settings& settings) {
  const Shape given = find_setting(settings, "axis");
  const int64_t axis = given.empty() ? 0 : given[0].fixed();
  const int64_t rank = std::ssize(array.shape);
  return axis < -rank || axis >= rank ? std::nullopt : std::optional<size_t>((axis + rank) % rank);
}

int64_t stride_of(const Dims& shape, size_t axis) {
  return count_of_small(std::span(shape).subspan(axis + 1));
}

Array strided(const Array& source, const Dims& shape, const Dims& strides) {
  Array result{source.dtype, shape};
  for (int64_t index = 0; index < count_of_small(shape); ++index) {
    int64_t position = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      position += index / stride_of(shape, axis) % shape[axis] * strides[axis];
    }
    result.elements.push_back(source.elements[position]);
  }
  return result;
}

Folded broadcast(const Array& source, const Dims& shape) {
  if (!is_small(shape) || shape.size() < source.shape.size()) {
    return std::nullopt;
  }
  Dims strides(shape.size());
  const size_t added = shape.size() - source.shape.size();
  for (size_t axis = 0; axis < source.shape.size(); ++axis) {
    if (source.shape[axis] == shape[added + axis]) {
      strides[added + axis] = stride_of(source.shape, axis);
    } else if (source.shape[axis] != 1) {
      return std::nullopt;
    }
  }
  return strided(source, shape, strides);
}

std::optional<Arrays> broadcast_together(const Arrays& arrays) {
  Shape shape;
  for (const Array& array : arrays) {
    shape = broadcast_shapes(shape, to_shape(array.shape));
  }
  Arrays results;
  for (const Array& array : arrays) {
    const Folded result = broadcast(array, fixed(shape));
    if (!result) {
      return std::nullopt;
    }
    results.push_back(*result);
  }
  return results;
}

Dim truth(bool condition) {
  return condition ? 1 : 0;
}

Dim narrowed(const Dim& value, tn_dtype dtype) {
  if (dtype == TN_BOOL) {
    return truth(value != 0);
  }
  if (dtype == TN_I64 || (value >= INT32_MIN && value <= INT32_MAX)) {
    return value;
  }
  return static_cast<int32_t>(value.fixed());
}

// Numbers wrap as they do on a device. A formula that overflows becomes a number first.
template <typename Operator>
Dim wrapping(const Dim& left, const Dim& right) {
  if (!left.is_static() || !right.is_static()) {
    return Operator()(left, right);
  }
  return static_cast<int64_t>(
      Operator()(static_cast<uint64_t>(left.fixed()), static_cast<uint64_t>(right.fixed())));
}

Dim negated(const Dim& value) {
  return wrapping<std::minus<>>(0, value);
}

// The operators of Dim serve the usual signs, and numbers the rest.
Dim quotient(const Dim& left, const Dim& right, bool floors) {
  if (right > 0 && (floors || left >= 0)) {
    return left / right;
  }
  const int64_t dividend = left.fixed();
  const int64_t divisor = right.fixed();
  if (divisor == 0 || divisor == -1) {
    return divisor == 0 ? 0 : negated(dividend);
  }
  const bool rounds_down = floors && dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
  return (dividend / divisor) - (rounds_down ? 1 : 0);
}

enum class Operands : uint8_t { integers, booleans, compared };

Folded combine(const Arrays& inputs, Operands operands,
               const std::function<Dim(const Dim&, const Dim&)>& function) {
  const tn_dtype dtype = inputs[0].dtype;
  if (inputs.size() != 2 || inputs[1].dtype != dtype ||
      (operands != Operands::compared && (dtype == TN_BOOL) != (operands == Operands::booleans))) {
    return std::nullopt;
  }
  const std::optional<Arrays> both = broadcast_together(inputs);
  if (!both) {
    return std::nullopt;
  }
  Array result{operands == Operands::compared ? TN_BOOL : dtype, both->front().shape};
  for (size_t index = 0; index < both->front().elements.size(); ++index) {
    const Dim value = function(both->front().elements[index], both->back().elements[index]);
    result.elements.push_back(narrowed(value, result.dtype));
  }
  return result;
}

Rule binary_rule(Operands operands, Binary function) {
  return [=](const Arrays& inputs, const Settings&) { return combine(inputs, operands, function); };
}

template <typename Comparison>
Rule comparison() {
  return binary_rule(Operands::compared, [](const Dim& left, const Dim& right) {
    return truth(Comparison()(left, right));
  });
}

Rule unary_rule(Operands operands, Dim (*function)(const Dim&)) {
  return [=](const Arrays& inputs, const Settings&) {
    return combine({inputs[0], inputs[0]}, operands,
                   [&](const Dim& value, const Dim&) { return function(value); });
  };
}

Rule division(bool gives_remainder) {
  return [=](const Arrays& inputs, const Settings& settings) {
    const bool floors = !settings.empty() && settings[0].text == "floor";
    return combine(inputs, Operands::integers, [&](const Dim& left, const Dim& right) {
      const Dim whole = quotient(left, right, floors);
      if (!gives_remainder || right.is(0)) {
        return whole;
      }
      return wrapping<std::minus<>>(left, wrapping<std::multiplies<>>(whole, right));
    });
  };
}

// Only of a vector, as shapes are.
Rule reduction(Binary function) {
  return [=](const Arrays& inputs, const Settings& settings) -> Folded {
    const Array& x = inputs[0];
    const Dims axes = fixed(find_setting(settings, "axes"));
    if (x.dtype == TN_BOOL || x.shape.size() != 1 || x.elements.empty() ||
        (axes != Dims{0} && axes != Dims{-1})) {
      return std::nullopt;
    }
    const Dim total =
        std::accumulate(x.elements.begin() + 1, x.elements.end(), x.elements[0], function);
    const bool keeps = fixed(find_setting(settings, "keep_dims")) == Dims{1};
    return Array{x.dtype, keeps ? Dims{1} : Dims(), {narrowed(total, x.dtype)}};
  };
}

Folded fold_select(const Arrays& inputs, const Settings&) {
  if (inputs.size() != 3 || inputs[0].dtype != TN_BOOL || inputs[1].dtype != inputs[2].dtype) {
    return std::nullopt;
  }
  const std::optional<Arrays> all = broadcast_together(inputs);
  if (!all) {
    return std::nullopt;
  }
  Array result = (*all)[1];
  for (size_t index = 0; index < result.elements.size(); ++index) {
    if ((*all)[0].elements[index].is(0)) {
      result.elements[index] = (*all)[2].elements[index];
    }
  }
  return result;
}

Folded fold_cast(const Arrays& inputs, const Settings& settings) {
  Array result = inputs[0];
  result.dtype = static_cast<tn_dtype>(find_setting(settings, "dtype").at(0).fixed());
  if (!is_tracked(result.dtype)) {
    return std::nullopt;
  }
  for (Dim& element : result.elements) {
    element = narrowed(element, result.dtype);
  }
  return result;
}

Folded fold_reshape(const Arrays& inputs, const Settings& settings) {
  const std::optional<Dims> shape = numbers(find_setting(settings, "shape"));
  if (!shape || !is_small(*shape) || count_of_small(*shape) != std::ssize(inputs[0].elements)) {
    return std::nullopt;
  }
  return Array{inputs[0].dtype, *shape, inputs[0].elements};
}

Folded fold_broadcast(const Arrays& inputs, const Settings& settings) {
  const std::optional<Dims> shape = numbers(find_setting(settings, "shape"));
  return shape ? broadcast(inputs[0], *shape) : std::nullopt;
}

Folded fold_transpose(const Arrays& inputs, const Settings& settings) {
  const Array& x = inputs[0];
  const Dims permutation = fixed(find_setting(settings, "permutation"));
  Dims axes(x.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(permutation, axes)) {
    return std::nullopt;
  }
  Dims shape;
  Dims strides;
  for (const int64_t axis : permutation) {
    shape.push_back(x.shape[axis]);
    strides.push_back(stride_of(x.shape, axis));
  }
  return strided(x, shape, strides);
}

void append_run(Array& result, const Array& source, int64_t start, int64_t length) {
  const auto first = source.elements.begin() + start;
  result.elements.insert(result.elements.end(), first, first + length);
}

Folded fold_concat(const Arrays& parts, const Settings& settings) {
  const std::optional<size_t> axis = axis_of(parts[0], settings);
  if (!axis) {
    return std::nullopt;
  }
  Array result{parts[0].dtype, parts[0].shape};
  result.shape[*axis] = 0;
  for (const Array& part : parts) {
    if (part.dtype != result.dtype || part.shape.size() != result.shape.size()) {
      return std::nullopt;
    }
    Dims joined = part.shape;
    joined[*axis] = result.shape[*axis];
    if (joined != result.shape) {
      return std::nullopt;
    }
    result.shape[*axis] += part.shape[*axis];
  }
  if (!is_small(result.shape)) {
    return std::nullopt;
  }
  const int64_t rows = count_of_small(std::span(result.shape).first(*axis));
  for (int64_t row = 0; row < rows; ++row) {
    for (const Array& part : parts) {
      const int64_t length = std::ssize(part.elements) / rows;
      append_run(result, part, row * length, length);
    }
  }
  return result;
}

Folded fold_gather(const Arrays& inputs, const Settings& settings) {
  const Array& data = inputs[0];
  const std::optional<size_t> axis = axis_of(data, settings);
  const std::optional<Dims> indices = numbers(inputs.at(1).elements);
  if (!axis || !indices || inputs[1].dtype == TN_BOOL) {
    return std::nullopt;
  }
  Array result{data.dtype, data.shape};
  const auto place = result.shape.erase(result.shape.begin() + static_cast<int64_t>(*axis));
  result.shape.insert(place, inputs[1].shape.begin(), inputs[1].shape.end());
  if (!is_small(result.shape)) {
    return std::nullopt;
  }
  const int64_t length = data.shape[*axis];
  const int64_t run = stride_of(data.shape, *axis);
  const bool wraps = fixed(find_setting(settings, "negative_indices")) == Dims{1};
  for (int64_t row = 0; row < count_of_small(std::span(data.shape).first(*axis)); ++row) {
    for (const int64_t index : *indices) {
      if (index >= length || index < (wraps ? -length : 0)) {
        fail(TN_ERROR_OUT_OF_RANGE, "the index {} is out of range for a size of {}", index, length);
      }
      append_run(result, data, ((row * length) + ((index + length) % length)) * run, run);
    }
  }
  return result;
}

const std::map<std::string_view, Rule>& rules() {
  using enum Operands;
  // Never destroyed, so that a static destructor can still run a model.
  static const auto* table = new std::map<std::string_view, Rule>{
      {"add", binary_rule(integers, wrapping<std::plus<>>)},
      {"sub", binary_rule(integers, wrapping<std::minus<>>)},
      {"mul", binary_rule(integers, wrapping<std::multiplies<>>)},
      {"div", division(false)},
      {"remainder", division(true)},
      {"minimum", binary_rule(integers, minimum)},
      {"maximum", binary_rule(integers, maximum)},
      {"neg", unary_rule(integers, negated)},
      {"abs",
       unary_rule(integers, [](const Dim& value) { return value < 0 ? negated(value) : value; })},
      {"bitwise_and", binary_rule(booleans, minimum)},
      {"bitwise_or", binary_rule(booleans, maximum)},
      {"bitwise_xor", binary_rule(booleans, wrapping<std::minus<>>)},
      {"bitwise_not", unary_rule(booleans, [](const Dim& value) { return 1 - value; })},
      {"equal", comparison<std::equal_to<>>()},
      {"not_equal", comparison<std::not_equal_to<>>()},
      {"less", comparison<std::less<>>()},
      {"less_equal", comparison<std::less_equal<>>()},
      {"greater", comparison<std::greater<>>()},
      {"greater_equal", comparison<std::greater_equal<>>()},
      {"reduce_sum", reduction(wrapping<std::plus<>>)},
      {"reduce_prod", reduction(wrapping<std::multiplies<>>)},
      {"reduce_min", reduction(minimum)},
      {"reduce_max", reduction(maximum)},
      {"select", fold_select},
      {"cast", fold_cast},
      {"reshape", fold_reshape},
      {"broadcast", fold_broadcast},
      {"transpose", fold_transpose},
      {"concat", fold_concat},
      {"gather", fold_gather},
  };
  return *table;
}

}  // namespace

std::optional<Tensor> fold(std::string_view name, const Tensors& inputs, const Settings& settings) {
  Arrays arrays;
  for (const Tensor& input : inputs) {
    if (!input || !input.trace().record(input.index()).elements) {
      return std::nullopt;
    }
    arrays.push_back({input.dtype(), fixed(input.shape()), input.dims()});
  }
  const auto rule = rules().find(name);
  const Folded result = rule == rules().end() ? std::nullopt : rule->second(arrays, settings);
  if (!result) {
    return std::nullopt;
  }
  return inputs[0].trace().known(result->dtype, to_shape(result->shape), result->elements);
}

}  // namespace tenon::models::onnx
