// The double's elementwise operators, casts and copies.
#include <cmath>

#include "drivers/common/dtypes.h"
#include "tests/unit/ascend/double/executor.h"

namespace tenon::ascend_double {
namespace {

using Tensors = std::vector<HostTensor>;
using Formula = std::function<void(const Tensors& inputs, const HostTensor& result)>;
using reference::Index;

enum class Gives : uint8_t { same, boolean };

constexpr Dtypes negatable{TN_F32, TN_F16, TN_BF16, TN_I8, TN_I32, TN_I64};
constexpr Dtypes fmod_types{TN_F32, TN_F16, TN_BF16, TN_I8, TN_U8, TN_I32, TN_I64};

Formula as(const char* name, const char* attribute = "", const char* value = "") {
  return [=](const Tensors& inputs, const HostTensor& result) {
    compute(name, inputs, {result}, {{attribute, value}});
  };
}

// The formula gets its inputs broadcast. The last of them gives the dtype.
void map(Call& call, const std::vector<Operand>& inputs, Handle out, const Formula& formula,
         Gives gives = Gives::same) {
  const Sizes shape = broadcast_shape(inputs);
  const Operand result =
      call.output(out, gives == Gives::same ? inputs.back().type.dtype : TN_BOOL, shape);
  call.may_be_in_place = true;
  call.work = [=] {
    Tensors broadcast;
    for (const Operand& input : inputs) {
      broadcast.push_back(input.host().broadcast(shape));
    }
    formula(broadcast, result.host());
  };
}

// aclnn would promote mixed dtypes, by rules that are not Tenon's.
std::vector<Operand> alike(Call& call, std::initializer_list<Handle> tensors, Dtypes allowed) {
  std::vector<Operand> operands;
  for (Handle tensor : tensors) {
    operands.push_back(call.input(tensor, allowed));
    require(operands.back().type.dtype == operands[0].type.dtype, "the dtypes must agree");
  }
  return operands;
}

void scaled(Call& call, const char* name, Handle self, Handle other, Handle alpha, Handle out) {
  const HostTensor factor = call.scalar(alpha);
  map(call, alike(call, {self, other}, numbers), out,
      [=](const Tensors& x, const HostTensor& result) {
        const HostTensor term = x[1].converted(result.type.dtype);
        compute("mul", {term, factor.converted(result.type.dtype).broadcast(term.shape())}, {term});
        compute(name, {x[0], term}, {result});
      });
}

// As in PyTorch, NaN gives 0.
void sign(const Tensors& x, const HostTensor& result) {
  compute("sign", x, {result});
  for (const Index& at : result.view().indices()) {
    if (driver::is_float(result.type.dtype) && std::isnan(result.view().load(at))) {
      result.view().store(at, 0.0);
    }
  }
}

void floor_divide(const Tensors& x, const HostTensor& result) {
  for (const Index& at : result.view().indices()) {
    const auto divisor = x[1].view().load<int64_t>(at);
    require(divisor != 0 && (divisor != -1 || x[0].view().load<int64_t>(at) != INT64_MIN),
            "an integer quotient must exist");
  }
  compute("div", x, {result}, {{"rounding", "floor"}});
}

// A float wraps on its way to a short integer, and i32 goes to i8 through f16.
HostTensor on_the_way(const HostTensor& x, tn_dtype dtype) {
  if (driver::is_float(x.type.dtype) && (dtype == TN_I8 || dtype == TN_U8 || dtype == TN_I16)) {
    return x.converted(TN_I32);
  }
  return x.type.dtype == TN_I32 && dtype == TN_I8 ? x.converted(TN_F16).converted(TN_I32) : x;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

#define UNARY(name, dtypes, formula)                                                           \
  ACLNN(name, Handle self, Handle out) {                                                       \
    return prepare(FIRST_PHASE,                                                                \
                   [&](Call& call) { map(call, alike(call, {self}, dtypes), out, formula); }); \
  }

#define BINARY(name, dtypes, ...)                                      \
  ACLNN(name, Handle self, Handle other, Handle out) {                 \
    return prepare(FIRST_PHASE, [&](Call& call) {                      \
      map(call, alike(call, {self, other}, dtypes), out, __VA_ARGS__); \
    });                                                                \
  }

UNARY(Abs, numbers, as("abs"))
UNARY(BitwiseNot, bit_types, as("bitwise_not"))
UNARY(Ceil, floats, as("ceil"))
UNARY(Cos, floats, as("cos"))
UNARY(Erf, floats, as("erf"))
UNARY(Exp, floats, as("exp"))
UNARY(Expm1, floats, as("expm1"))
UNARY(Floor, floats, as("floor"))
UNARY(Log, floats, as("log"))
UNARY(Log1p, floats, as("log1p"))
UNARY(Neg, negatable, as("neg"))
UNARY(Relu, negatable, as("relu"))
UNARY(Round, floats, as("round"))
UNARY(Rsqrt, floats, as("rsqrt"))
UNARY(Sigmoid, floats, as("sigmoid"))
UNARY(Sign, long_numbers, sign)
UNARY(Silu, floats, as("silu"))
UNARY(Sin, floats, as("sin"))
UNARY(Sqrt, floats, as("sqrt"))
UNARY(Tanh, floats, as("tanh"))

BINARY(BitwiseAndTensor, bit_types, as("bitwise_and"))
BINARY(BitwiseOrTensor, bit_types, as("bitwise_or"))
BINARY(BitwiseXorTensor, bit_types, as("bitwise_xor"))
BINARY(Div, floats, as("div", "rounding", "truncate"))
BINARY(FloorDivide, index_types, floor_divide)
BINARY(Maximum, any_type, as("maximum"))
BINARY(Minimum, any_type, as("minimum"))
BINARY(Mul, numbers, as("mul"))
BINARY(PowTensorTensor, floats, as("pow"))
BINARY(RemainderTensorTensor, floats, as("remainder", "rounding", "floor"))
BINARY(EqTensor, any_type, as("equal"), Gives::boolean)
BINARY(NeTensor, any_type, as("not_equal"), Gives::boolean)
BINARY(LtTensor, any_type, as("less"), Gives::boolean)
BINARY(LeTensor, any_type, as("less_equal"), Gives::boolean)
BINARY(GtTensor, any_type, as("greater"), Gives::boolean)
BINARY(GeTensor, numbers, as("greater_equal"), Gives::boolean)

ACLNN(Add, Handle self, Handle other, Handle alpha, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) { scaled(call, "add", self, other, alpha, out); });
}

ACLNN(Sub, Handle self, Handle other, Handle alpha, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) { scaled(call, "sub", self, other, alpha, out); });
}

ACLNN(FmodTensor, Handle self, Handle other, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const std::vector<Operand> x = alike(call, {self, other}, fmod_types);
    require(x[0].shape() == broadcast_shape(x), "the output must have the shape of self");
    map(call, x, out, as("remainder", "rounding", "truncate"));
  });
}

ACLNN(GeluV2, Handle x, int64_t approximate, Handle y) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    map(call, alike(call, {x}, floats), y,
        as("gelu", "approximation", approximate == 1 ? "tanh" : "none"));
  });
}

ACLNN(ClampTensor, Handle self, Handle low, Handle high, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    map(call, alike(call, {self, low, high}, numbers), out, as("clamp"));
  });
}

ACLNN(SWhere, Handle condition, Handle self, Handle other, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const std::vector<Operand> x = alike(call, {self, other}, any_type);
    map(call, {call.input(condition, {TN_BOOL}), x[0], x[1]}, out, as("select"));
  });
}

ACLNN(Cast, Handle self, DataType dtype, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand x = call.input(self, any_type);
    const Operand result = call.output(out, dtype_of(dtype), x.shape());
    require(x.type.dtype != TN_BOOL || x.is_dense(), "a bool input must be dense");
    call.work = [=] { result.host().assign(on_the_way(x.host(), result.type.dtype)); };
  });
}

ACLNN(InplaceCopy, Handle self, Handle source) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand target = call.updated(self, any_type);
    const Operand x = call.input(source, {target.type.dtype});
    call.may_be_in_place = true;
    call.work = [=] { target.host().assign(x.host().broadcast(target.shape())); };
  });
}

ACLNN(InplaceFillScalar, Handle self, Handle value) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand target = call.updated(self, any_type);
    call.work = [=, x = call.scalar(value)] { target.host().assign(x.broadcast(target.shape())); };
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::ascend_double
