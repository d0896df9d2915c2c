#include "hal/ir/view.h"

#include <algorithm>

#include "hal/base/arithmetic.h"
#include "hal/base/dtype.h"

namespace tenon::hal {

Dim TensorType::byte_count() const {
  return element_count(shape) * element_size(dtype);
}

std::string TensorType::text() const {
  return fmt::format("{} {}", dtype_name(dtype), to_text(shape));
}

void check_type(const TensorType& type) {
  if (!is_known(type.dtype)) {
    invalid("{} is unknown", dtype_name(type.dtype));
  }
  if (type.rank() > TN_MAX_RANK) {
    invalid("rank {} is above the limit of {}", type.rank(), TN_MAX_RANK);
  }
  int64_t bytes = element_size(type.dtype);
  for (const Dim& dim : type.shape) {
    if (dim.upper_bound() < 0) {
      invalid("{} has a negative dimension", type.text());
    }
    // An empty tensor's other dimensions must not overflow either: they make its strides.
    const int64_t length = std::max<int64_t>(dim.upper_bound(), 1);
    if (__builtin_mul_overflow(bytes, length, &bytes) || bytes > largest_size) {
      invalid("the size of {} overflows", type.text());
    }
  }
}

View View::ordered(const TensorType& type, std::span<const uint32_t> order) {
  View view{type, Shape(type.rank()), 0};
  Dim stride = 1;
  for (size_t position = order.size(); position-- > 0;) {
    view.strides[order[position]] = stride;
    stride = stride * type.shape[order[position]];
  }
  return view;
}

bool View::is_dense() const {
  if (private_layout != 0) {
    return false;
  }
  const View dense{{dtype, shape}, dense_strides(shape), offset};
  return is_same_as(dense);
}

bool View::is_same_as(const View& other) const {
  if (dtype != other.dtype || shape != other.shape || offset != other.offset) {
    return false;
  }
  for (size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != other.strides[axis]) {
      return false;
    }
  }
  return true;
}

bool View::is_injective() const {
  // Taken from the innermost out, each step must clear everything inside it. That is judged at the
  // symbols' bounds, and launches check their own bindings again with the real values.
  std::vector<std::pair<int64_t, int64_t>> steps;
  for (size_t axis = 0; axis < rank(); ++axis) {
    const int64_t stride = strides[axis].upper_bound();
    if (shape[axis].upper_bound() > 1) {
      steps.emplace_back(stride < 0 ? checked_multiply(stride, -1) : stride,
                         shape[axis].upper_bound());
    }
  }
  std::ranges::sort(steps);
  int64_t reach = 0;
  for (const auto& [stride, length] : steps) {
    if (stride <= reach) {
      return is_empty(shape);
    }
    reach = checked_add(reach, checked_multiply(stride, length - 1));
  }
  return true;
}

bool View::may_have_negative_stride() const {
  for (size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1 && strides[axis].lower_bound() < 0 && strides[axis].upper_bound() <= 0) {
      return true;
    }
  }
  return false;
}

View View::transposed(std::span<const int64_t> permutation) const {
  View view = *this;
  for (size_t axis = 0; axis < rank(); ++axis) {
    view.shape[axis] = shape[permutation[axis]];
    view.strides[axis] = strides[permutation[axis]];
  }
  return view;
}

View View::broadcast_to(const Shape& target) const {
  View view{{dtype, target}, Shape(target.size(), 0), offset};
  const size_t added = target.size() - rank();
  for (size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == target[added + axis]) {
      view.strides[added + axis] = strides[axis];
    }
  }
  return view;
}

View View::sliced(size_t axis, const Dim& start, const Dim& length, int64_t step) const {
  View view = *this;
  view.shape[axis] = length;
  view.offset = offset + start * strides[axis];
  // A step that is never taken may be large enough to overflow.
  if (length.upper_bound() > 1) {
    view.strides[axis] = strides[axis] * step;
  }
  return view;
}

std::optional<View> View::reshaped(const Shape& target) const {
  View view{{dtype, target}, dense_strides(target), offset};
  if (is_dense() || is_empty(shape)) {
    return view;
  }
  // From the back: each run of dimensions that is contiguous in itself must be made of whole
  // dimensions of the target.
  size_t unassigned = target.size();
  for (size_t axis = rank(); axis > 0;) {
    if (shape[--axis] == 1) {
      continue;
    }
    const Dim step = strides[axis];
    Dim run = shape[axis];
    while (axis > 0 && (shape[axis - 1] == 1 || strides[axis - 1] == step * run)) {
      run = run * shape[--axis];
    }
    for (Dim covered = 1; covered != run;) {
      if (unassigned == 0) {
        return std::nullopt;
      }
      view.strides[--unassigned] = step * covered;
      covered = covered * target[unassigned];
    }
  }
  return view;
}

tn_tensor_type View::evaluate(std::span<const int64_t> symbols) const {
  tn_tensor_type type{dtype, static_cast<uint32_t>(rank())};
  for (size_t axis = 0; axis < rank(); ++axis) {
    type.shape[axis] = shape[axis].evaluate(symbols);
    type.strides[axis] = strides[axis].evaluate(symbols);
    if (type.shape[axis] < 0) {
      invalid("the dimension {} is {}, which is negative", shape[axis], type.shape[axis]);
    }
  }
  make_canonical(type);
  // A driver is asked for plans before any memory is bound, and may step once past an axis's end.
  constexpr int64_t widest_span = int64_t{1} << 61;
  if (type.layout == TN_LAYOUT_STRIDED && extent_of(type).size() > widest_span) {
    invalid("with the strides {}, {} spans more than the limit of 2^61 bytes", to_text(strides),
            text());
  }
  if (private_layout != 0) {
    type.layout = private_layout;
  }
  return type;
}

View without_repeats(View view) {
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] == 0 && view.shape[axis] != 0) {
      view.shape[axis] = 1;
    }
  }
  return view;
}

bool is_empty(const tn_tensor_type& type) {
  return std::ranges::count(std::span(type.shape, type.rank), 0) != 0;
}

void make_canonical(tn_tensor_type& type) {
  type.layout = TN_LAYOUT_DENSE;
  int64_t dense_stride = 1;
  for (size_t axis = type.rank; axis-- > 0;) {
    if (type.shape[axis] == 1) {
      type.strides[axis] = dense_stride;
    } else if (type.strides[axis] != dense_stride) {
      type.layout = TN_LAYOUT_STRIDED;
    }
    dense_stride = checked_multiply(dense_stride, type.shape[axis]);
  }
}

Extent extent_of(const tn_tensor_type& type) {
  if (is_empty(type)) {
    return {};
  }
  Extent elements{0, 1};
  for (size_t axis = 0; axis < type.rank; ++axis) {
    const int64_t reach = checked_multiply(type.strides[axis], type.shape[axis] - 1);
    int64_t& side = reach < 0 ? elements.begin : elements.end;
    side = checked_add(side, reach);
  }
  const int64_t size = element_size(type.dtype);
  const Extent bytes{checked_multiply(elements.begin, size), checked_multiply(elements.end, size)};
  checked_add(bytes.end, checked_multiply(bytes.begin, -1));  // so that size() is safe
  return bytes;
}

}  // namespace tenon::hal
