// The double's operators that make, turn, pad and index tensors.
#include <algorithm>

#include "tests/unit/ascend/double/executor.h"

namespace tenon::ascend_double {
namespace {

int64_t integer_of(const HostTensor& scalar) {
  return scalar.converted(TN_I64).view().load<int64_t>({});
}

void require_fit(const Operand& data, const Operand& indices, int64_t axis) {
  require(indices.rank() == data.rank(), "the index must have the rank of self");
  for (int64_t other = 0; other < data.rank(); ++other) {
    require(other == axis || indices.type.shape[other] <= data.type.shape[other],
            "the index must be no larger than self off the axis");
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

ACLNN(Arange, Handle start, Handle end, Handle step, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const int64_t first = integer_of(call.scalar(start));
    const int64_t stride = integer_of(call.scalar(step));
    const int64_t count = (integer_of(call.scalar(end)) - first + stride - 1) / stride;
    const Operand result = call.updated(out, long_numbers);
    require(result.shape() == Sizes{count} && result.is_dense(), "the output must fit the range");
    call.work = [=] {
      const reference::Tensor view = result.host().view();
      for (int64_t index = 0; index < count; ++index) {
        view.store({index}, first + index * stride);
      }
    };
  });
}

ACLNN(Flip, Handle self, Handle dims, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand x = call.input(self, any_type);
    const Operand result = call.dense_output(out, x.type.dtype, x.shape());
    call.work = [=, axes = call.list(dims)] { result.host().assign(x.host().reversed(axes)); };
  });
}

ACLNN(ConstantPadNd, Handle self, Handle pad, Handle value, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand x = call.input(self, any_type);
    Sizes pads = call.list(pad);
    require(pads.size() % 2 == 0 && std::ssize(pads) <= 2 * x.rank(), "pads come in pairs");
    pads.resize(2 * x.rank(), 0);
    Sizes shape = x.shape();
    Sizes fronts(x.rank());
    for (int64_t pair = 0; pair < x.rank(); ++pair) {
      const int64_t axis = x.rank() - 1 - pair;
      const int64_t front = fronts[axis] = pads[2 * pair];
      const int64_t back = pads[2 * pair + 1];
      expect(shape[axis] + std::min({front, back, front + back}) >= 0, "The pad cuts too much.");
      shape[axis] += front + back;
    }
    const Operand result = call.output(out, x.type.dtype, shape);
    call.work = [=, border = call.scalar(value)] {
      result.host().assign(border.broadcast(shape));
      reference::Tensor source = x.host().view();
      reference::Tensor target = result.host().view();
      for (int64_t axis = 0; axis < x.rank(); ++axis) {
        const int64_t start = std::max<int64_t>(fronts[axis], 0);
        const int64_t length = std::min(shape[axis], fronts[axis] + source.size(axis)) - start;
        if (length <= 0) {
          return;
        }
        source = source.narrow(axis, start - fronts[axis], length);
        target = target.narrow(axis, start, length);
      }
      target.copy_all(source);
    };
  });
}

ACLNN(GatherV2, Handle self, int64_t dim, Handle index, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand data = call.input(self, any_type);
    const Operand indices = call.input(index, index_types);
    const int64_t axis = checked_axis(data, dim);
    Sizes shape = data.shape();
    shape.insert(shape.erase(shape.begin() + axis), indices.type.shape,
                 indices.type.shape + indices.rank());
    const Operand result = call.dense_output(out, data.type.dtype, shape);
    call.work = [=] {
      compute("gather", {data.host(), indices.host()}, {result.host()},
              {{"axis", axis}, {"negative_indices", 0}});
    };
  });
}

ACLNN(Gather, Handle self, int64_t dim, Handle index, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand data = call.input(self, any_type);
    const Operand indices = call.input(index, index_types);
    const int64_t axis = checked_axis(data, dim);
    require_fit(data, indices, axis);
    const Operand result = call.output(out, data.type.dtype, indices.shape());
    call.work = [=] {
      compute("gather_elements", {data.host(), indices.host()}, {result.host()},
              {{"axis", axis}, {"negative_indices", 1}});
    };
  });
}

// The updates are applied from the last to the first.
ACLNN(InplaceScatter, Handle self, int64_t dim, Handle index, Handle source, int64_t reduce) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand data = call.updated(self, any_type);
    const Operand indices = call.input(index, index_types);
    const Operand updates = call.input(source, {data.type.dtype});
    const int64_t axis = checked_axis(data, dim);
    require_fit(data, indices, axis);
    require(updates.shape() == indices.shape(), "the source must have the index's shape");
    // The real one may then ignore the index's other strides, and the length of its rows.
    require(indices.type.strides[indices.rank() - 1] != 0, "the index must not be broadcast");
    call.work = [=] {
      compute("scatter_elements",
              {data.host(), indices.host().reversed({axis}), updates.host().reversed({axis})},
              {data.host()},
              {{"axis", axis},
               {"negative_indices", 0},
               {"reduction", reduce == 1 ? "add" : "replace"}});
    };
  });
}

ACLNN(SearchSorted, Handle sequence, Handle self, bool gives_i32, bool right, Handle sorter,
      Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand sorted = call.input(sequence, index_types);
    const Operand values = call.input(self, {sorted.type.dtype});
    const Operand result = call.output(out, gives_i32 ? TN_I32 : TN_I64, values.shape());
    const int64_t last = sorted.rank() - 1;
    require_fit(sorted, values, last);
    require(sorter == nullptr, "the double takes no sorter");
    call.work = [=] {
      const reference::Tensor wanted = values.host().view();
      for (const reference::Index& row : wanted.indices().without(last)) {
        const auto line = sorted.host().view().line(last, row).load_all<int64_t>();
        require(std::ranges::is_sorted(line), "the sequence must be sorted");
        const reference::Tensor places = result.host().view().line(last, row);
        int64_t column = 0;
        for (const int64_t value : wanted.line(last, row).load_all<int64_t>()) {
          const auto found =
              right ? std::ranges::upper_bound(line, value) : std::ranges::lower_bound(line, value);
          places.store({column++}, int64_t{found - line.begin()});
        }
      }
    };
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::ascend_double
