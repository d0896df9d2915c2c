// The double's reductions, scans, sort and norms.
#include <algorithm>
#include <numeric>

#include "tests/unit/ascend/double/executor.h"

namespace tenon::ascend_double {
namespace {

// Stands for the partial results that the real kernels keep.
constexpr uint64_t partial_results_size = 200;

Sizes reduced_shape(const Operand& x, const Sizes& axes, bool keep) {
  Sizes shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool is_reduced = std::ranges::count(axes, axis) > 0;
    if (keep || !is_reduced) {
      shape.push_back(is_reduced ? 1 : x.type.shape[axis]);
    }
  }
  return shape;
}

// No axes means all of them.
void reduce(Call& call, const char* name, const Operand& x, Sizes axes, bool keep, tn_dtype dtype,
            Handle out) {
  if (axes.empty()) {
    axes.resize(x.rank());
    std::iota(axes.begin(), axes.end(), 0);
  }
  for (int64_t& axis : axes) {
    axis = checked_axis(x, axis);
  }
  std::ranges::sort(axes);
  require(dtype == x.type.dtype, "the double converts nothing before it reduces");
  const Operand result = call.output(out, dtype, reduced_shape(x, axes, keep));
  call.scratch_size = partial_results_size;
  call.work = [=] {
    compute(name, {x.host()}, {result.host()}, {{"axes", axes}, {"keep_dims", int{keep}}});
  };
}

void find_position(Call& call, const char* name, Handle self, int64_t dim, bool keep, Handle out) {
  const Operand x = call.input(self, numbers);
  const int64_t axis = checked_axis(x, dim);
  const Operand result = call.output(out, TN_I64, reduced_shape(x, {axis}, keep));
  call.work = [=] {
    compute(name, {x.host()}, {result.host()},
            {{"axis", axis}, {"keep_dims", int{keep}}, {"last", 0}});
  };
}

void along_axis(Call& call, const char* name, const Operand& x, int64_t dim, Handle out,
                bool exclusive = false, bool reverse = false) {
  const int64_t axis = checked_axis(x, dim);
  const Operand result = call.output(out, x.type.dtype, x.shape());
  call.work = [=] {
    compute(name, {x.host()}, {result.host()},
            {{"axis", axis}, {"exclusive", int{exclusive}}, {"reverse", int{reverse}}});
  };
}

// A weight, a bias or a statistic that goes with an axis of x.
Operand parameter(Call& call, Handle tensor, const Operand& x, int64_t axis) {
  const Operand operand = call.optional_input(tensor, {x.type.dtype});
  require(!operand || operand.shape() == Sizes{x.type.shape[axis]},
          "a parameter must have the length of its axis");
  return operand;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

ACLNN(ReduceSum, Handle self, Handle dims, bool keep, DataType dtype, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    reduce(call, "reduce_sum", call.input(self, numbers), call.list(dims), keep, dtype_of(dtype),
           out);
  });
}

ACLNN(Mean, Handle self, Handle dims, bool keep, DataType dtype, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    reduce(call, "reduce_mean", call.input(self, floats), call.list(dims), keep, dtype_of(dtype),
           out);
  });
}

ACLNN(ProdDim, Handle self, int64_t dim, bool keep, DataType dtype, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    reduce(call, "reduce_prod", call.input(self, numbers), {dim}, keep, dtype_of(dtype), out);
  });
}

ACLNN(Amax, Handle self, Handle dims, bool keep, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand x = call.input(self, any_type);
    reduce(call, "reduce_max", x, call.list(dims), keep, x.type.dtype, out);
  });
}

ACLNN(Amin, Handle self, Handle dims, bool keep, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand x = call.input(self, any_type);
    reduce(call, "reduce_min", x, call.list(dims), keep, x.type.dtype, out);
  });
}

ACLNN(ArgMax, Handle self, int64_t dim, bool keep, Handle out) {
  return prepare(FIRST_PHASE,
                 [&](Call& call) { find_position(call, "argmax", self, dim, keep, out); });
}

ACLNN(ArgMin, Handle self, int64_t dim, bool keep, Handle out) {
  return prepare(FIRST_PHASE,
                 [&](Call& call) { find_position(call, "argmin", self, dim, keep, out); });
}

ACLNN(CumsumV2, Handle self, int64_t dim, bool exclusive, bool reverse, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    along_axis(call, "cumsum", call.input(self, numbers), dim, out, exclusive, reverse);
  });
}

ACLNN(Cumprod, Handle input, Handle dim, DataType dtype, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const HostTensor axis = call.scalar(dim);
    require(axis.type.dtype == TN_I32, "the axis must be an int32");
    along_axis(call, "cumprod", call.input(input, {dtype_of(dtype)}), axis.view().load<int64_t>({}),
               out);
  });
}

ACLNN(Sort, Handle self, bool stable, int64_t dim, bool descending, Handle values_out,
      Handle indices_out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand x = call.input(self, any_type);
    const int64_t axis = checked_axis(x, dim);
    require(stable, "equal elements keep their order only in a stable sort");
    expect(x.type.dtype != TN_BF16 || x.type.shape[axis] > 1, "The axis of a bf16 sort is 1.");
    const Operand values = call.output(values_out, x.type.dtype, x.shape());
    const Operand indices = call.output(indices_out, TN_I64, x.shape());
    call.work = [=] {
      compute("sort", {x.host()}, {values.host(), indices.host()},
              {{"axis", axis}, {"descending", int{descending}}});
    };
  });
}

ACLNN(Softmax, Handle self, int64_t dim, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    along_axis(call, "softmax", call.input(self, floats), dim, out);
  });
}

ACLNN(LogSoftmax, Handle self, int64_t dim, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    along_axis(call, "log_softmax", call.input(self, floats), dim, out);
  });
}

ACLNN(LayerNorm, Handle input, Handle normalized_shape, Handle weight, Handle bias, double epsilon,
      Handle out, Handle mean, Handle inverse_deviation) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand x = call.input(input, floats);
    const int64_t last = x.rank() - 1;
    require(call.list(normalized_shape) == Sizes{x.type.shape[last]},
            "the double normalizes only the last axis");
    const Operand result = call.output(out, x.type.dtype, x.shape());
    call.work = [=, scale = parameter(call, weight, x, last),
                 shift = parameter(call, bias, x, last)] {
      compute("layer_norm", {x.host(), scale.host(), shift.host()}, {result.host()},
              {{"epsilon", epsilon}});
    };
    write_statistics(call, {mean, inverse_deviation}, reduced_shape(x, {last}, true));
  });
}

ACLNN(RmsNorm, Handle input, Handle gamma, double epsilon, Handle out, Handle inverse_root) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand x = call.input(input, floats);
    const int64_t last = x.rank() - 1;
    require(gamma != nullptr, "gamma must be given");
    const Operand result = call.output(out, x.type.dtype, x.shape());
    call.work = [=, scale = parameter(call, gamma, x, last)] {
      compute("rms_norm", {x.host(), scale.host()}, {result.host()}, {{"epsilon", epsilon}});
    };
    write_statistics(call, {inverse_root}, reduced_shape(x, {last}, true));
  });
}

ACLNN(BatchNorm, Handle input, Handle weight, Handle bias, Handle mean, Handle variance,
      bool training, double /*momentum*/, double epsilon, Handle out, Handle saved_mean,
      Handle saved_deviation) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand x = call.input(input, floats);
    const Operand result = call.output(out, x.type.dtype, x.shape());
    require_image(x);
    require_image(result);
    require(!training, "the double does not train");
    std::vector<Operand> given;
    for (Handle tensor : {mean, variance, weight, bias}) {
      given.push_back(parameter(call, tensor, x, 1));
    }
    call.work = [=] {
      compute("batch_norm",
              {x.host(), given[0].host(), given[1].host(), given[2].host(), given[3].host()},
              {result.host()}, {{"epsilon", epsilon}});
    };
    write_statistics(call, {saved_mean, saved_deviation}, {x.type.shape[1]});
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::ascend_double
