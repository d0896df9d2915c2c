// The double's operators of the matrix unit, and its pooling.
#include <algorithm>

#include "tests/unit/ascend/double/executor.h"

namespace tenon::ascend_double {
namespace {

// Stands for the 16 MiB that the real kernels ask for.
constexpr uint64_t system_workspace_size = 4100;
constexpr int64_t largest_matmul_rank = 6;
constexpr int64_t longest_convolution_axis = 1000000;

Operand factor(Call& call, Handle tensor) {
  call.scratch_size = system_workspace_size;
  return call.input(tensor, floats);
}

// Every mode but KEEP_DTYPE rounds f32 to 11 bits or so.
HostTensor as_multiplied(const Operand& x, int8_t mode) {
  const bool rounds = mode != 0 && x.type.dtype == TN_F32;
  return rounds ? x.host().converted(TN_F16).converted(TN_F32) : x.host();
}

Operand batches(Operand matrices) {
  matrices.type.rank -= 2;
  return matrices;
}

Sizes with_matrix(Sizes batch, int64_t rows, int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

struct Sliding {
  // As PyTorch gives it.
  Sizes result_shape(const Operand& x, int64_t channels, bool ceil_mode = false) const {
    Sizes shape{x.type.shape[0], channels};
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      const int64_t length = x.type.shape[2 + axis];
      const int64_t room = length + fronts[axis] + backs[axis] - reach(axis);
      int64_t count = (room + (ceil_mode ? strides[axis] - 1 : 0)) / strides[axis] + 1;
      count -= ceil_mode && (count - 1) * strides[axis] >= length + fronts[axis] ? 1 : 0;
      shape.push_back(count);
    }
    return shape;
  }

  Sizes transposed_shape(const Operand& x, int64_t channels, const Sizes& extras) const {
    Sizes shape{x.type.shape[0], channels};
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      expect(extras[axis] < std::max(strides[axis], dilations[axis]),
             "The outputPadding must be less than the stride or the dilation.");
      shape.push_back((x.type.shape[2 + axis] - 1) * strides[axis] + reach(axis) -
                      2 * fronts[axis] + extras[axis]);
    }
    return shape;
  }

  int64_t reach(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }

  Sizes kernel;
  Sizes strides;
  Sizes dilations;
  Sizes fronts;
  Sizes backs;
};

void pool(Call& call, const char* name, const Operand& x, const Sliding& windows, bool ceil_mode,
          bool counts_padding, Handle out) {
  require(x.rank() == 4 && windows.kernel.size() == 2, "pooling must be in two dimensions");
  const Operand result =
      call.output(out, x.type.dtype, windows.result_shape(x, x.type.shape[1], ceil_mode));
  require_image(x);
  require_image(result);
  call.work = [=] {
    compute(name, {x.host()}, {result.host()},
            {{"kernel", windows.kernel},
             {"strides", windows.strides},
             {"dilations", windows.dilations},
             {"pads_begin", windows.fronts},
             {"pads_end", windows.backs},
             {"count_padding", int{counts_padding}}});
  };
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

ACLNN(Matmul, Handle self, Handle mat2, Handle out, int8_t mode) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand a = factor(call, self);
    const Operand b = factor(call, mat2);
    expect(std::max(a.rank(), b.rank()) <= largest_matmul_rank, "The rank is more than 6.");
    require(a.type.dtype == b.type.dtype, "the dtypes must agree");
    const int64_t rows = a.type.shape[a.rank() - 2];
    const int64_t inner = a.shape().back();
    const int64_t columns = b.shape().back();
    require(b.type.shape[b.rank() - 2] == inner, "the inner dimensions must agree");
    const Sizes batch = broadcast_shape({batches(a), batches(b)});
    const Operand result = call.dense_output(out, a.type.dtype, with_matrix(batch, rows, columns));
    call.work = [=] {
      compute("matmul",
              {as_multiplied(a, mode).broadcast(with_matrix(batch, rows, inner)),
               as_multiplied(b, mode).broadcast(with_matrix(batch, inner, columns))},
              {result.host()});
    };
  });
}

ACLNN(Addmm, Handle self, Handle mat1, Handle mat2, Handle beta, Handle alpha, Handle out,
      int8_t mode) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand a = factor(call, mat1);
    const Operand b = factor(call, mat2);
    const Operand bias = call.input(self, {a.type.dtype});
    require(a.rank() == 2 && b.rank() == 2 && a.type.shape[1] == b.type.shape[0] &&
                a.type.dtype == b.type.dtype,
            "the factors must be matrices that agree");
    const auto is_one = [&](Handle x) {
      return call.scalar(x).converted(TN_F64).view().load({}) == 1;
    };
    require(bias.shape() == Sizes{b.type.shape[1]} && is_one(beta) && is_one(alpha),
            "only a vector with factors of 1 is added before the sum is rounded");
    const Operand result = call.dense_output(out, a.type.dtype, {a.type.shape[0], b.type.shape[1]});
    call.work = [=] {
      compute("linear", {as_multiplied(a, mode), as_multiplied(b, mode), bias.host(), {}},
              {result.host()}, {{"activation", "none"}, {"slope", 0.0}});
    };
  });
}

ACLNN(Convolution, Handle input, Handle weight, Handle bias, Handle stride, Handle padding,
      Handle dilation, bool transposed, Handle output_padding, int64_t groups, Handle out,
      int8_t mode) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand x = factor(call, input);
    const Operand filters = factor(call, weight);
    const Operand shift = call.optional_input(bias, {x.type.dtype});
    const Sizes filter_shape = filters.shape();
    const Sliding windows{{filter_shape.begin() + 2, filter_shape.end()},
                          call.list(stride),
                          call.list(dilation),
                          call.list(padding),
                          call.list(padding)};
    const Sizes extras = call.list(output_padding);
    for (const Sizes* list : {&windows.strides, &windows.dilations, &windows.fronts, &extras}) {
      require(std::ssize(*list) == x.rank() - 2, "a list needs an entry for each spatial axis");
    }
    expect(std::ranges::max(x.shape()) <= longest_convolution_axis, "A dimension is too long.");
    expect(groups <= 65535, "There are too many groups.");
    expect(std::ranges::max(windows.fronts) <= 255, "A padding is more than 255.");
    expect(!transposed || std::ranges::max(windows.kernel) <= 255, "The weight is too large.");
    const Operand result =
        call.output(out, x.type.dtype,
                    transposed ? windows.transposed_shape(x, filter_shape[1] * groups, extras)
                               : windows.result_shape(x, filter_shape[0]));
    std::ranges::for_each(std::array{x, filters, result}, require_image);
    call.work = [=] {
      compute(transposed ? "convolution_transposed" : "convolution",
              {as_multiplied(x, mode), as_multiplied(filters, mode), shift.host()}, {result.host()},
              {{"strides", windows.strides},
               {"dilations", windows.dilations},
               {"pads_begin", windows.fronts},
               {"pads_end", windows.backs},
               {"groups", groups}});
    };
  });
}

ACLNN(MaxPool, Handle self, Handle kernel, Handle strides, int64_t auto_pad, Handle padding,
      Handle dilations, int64_t ceil_mode, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Sizes pads = call.list(padding);
    require(pads.size() == 4 && auto_pad == 0, "the pads must be top, left, bottom and right");
    const Sliding windows{call.list(kernel),
                          call.list(strides),
                          call.list(dilations),
                          {pads[0], pads[1]},
                          {pads[2], pads[3]}};
    expect(windows.dilations == Sizes{1, 1}, "The dilations must be 1.");
    expect(pads[0] + pads[2] <= windows.kernel[0] && pads[1] + pads[3] <= windows.kernel[1],
           "The pads are larger than the kernel.");
    pool(call, "max_pool", call.input(self, {TN_F32, TN_F16}), windows, ceil_mode != 0, false, out);
  });
}

ACLNN(AvgPool2d, Handle self, Handle kernel, Handle strides, Handle padding, bool ceil_mode,
      bool counts_padding, int64_t divisor, int8_t mode, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Sizes pads = call.list(padding);
    require(pads.size() == 2 && divisor == 0, "the double takes two pads, and no divisor");
    const Sliding windows{call.list(kernel), call.list(strides), {1, 1}, pads, pads};
    expect(2 * pads[0] <= windows.kernel[0] && 2 * pads[1] <= windows.kernel[1],
           "A pad is more than half of the kernel.");
    require(mode == 0, "any mode but KEEP_DTYPE may round f32");
    pool(call, "average_pool", factor(call, self), windows, ceil_mode, counts_padding, out);
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::ascend_double
