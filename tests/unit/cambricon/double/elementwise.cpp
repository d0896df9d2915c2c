// The double's libcnnl: functions of each element.
#include <algorithm>

#include "tests/unit/cambricon/double/library.h"

namespace tenon::cambricon_double {
namespace {

using vendor_double::Attribute;

struct ActivationDescriptor : Attributes {};
struct DivisionDescriptor : Attributes {};

struct ArithmeticDescriptor : vendor_double::Object {
  const char* name = nullptr;
  tn_dtype computes_in = 0;
};

// One of Tenon's operators, with the one attribute that it may have.
struct Formula {
  const char* name;
  Attribute attribute{"", 0};
  bool cuts_i64 = true;
};

void evaluate(const Formula& formula, Tensors inputs, const HostTensor& output) {
  Sizes shape(output.type.rank, 1);
  for (HostTensor& input : inputs) {
    require(input.type.rank == shape.size(), "the operands must have one rank");
    std::ranges::transform(shape, input.shape(), shape.begin(), std::ranges::max);
    if (input.type.dtype == TN_I64 && formula.cuts_i64) {
      input = input.converted(TN_I32).converted(TN_I64);
    }
    input = input.broadcast(output.shape());
  }
  require(shape == output.shape(), "the output must have the shape that the inputs broadcast to");
  compute(formula.name, inputs, {output}, {formula.attribute});
}

// An input of the output's dtype may be the output.
void map(Ref handle, const Formula& formula, std::vector<Operand> inputs, const Operand& output,
         const Workspace& workspace = {}) {
  std::ranges::transform(inputs, inputs.begin(), in_place);
  require_same_dtype(inputs.back().descriptor, inputs[inputs.size() == 3 ? 1 : 0].descriptor);
  if (output.dtypes != Dtypes{TN_BOOL}) {
    require_same_dtype(inputs.back().descriptor, output.descriptor);
  }
  launch(handle, inputs, {output}, workspace,
         [formula](const Tensors& x, const Tensors& y) { evaluate(formula, x, y[0]); });
}

// CNNL does not say what an integer over 0 is.
void divide(Ref handle, const Formula& formula, const std::vector<Operand>& inputs,
            const Operand& output, const Workspace& workspace) {
  launch(handle, {inputs[1]}, {{output.descriptor, output.address}}, {},
         [](const Tensors& x, const Tensors& /*y*/) {
           require(x[0].type.dtype != TN_I32 ||
                       std::ranges::count(x[0].view().load_all<int64_t>(), 0) == 0,
                   "an integer must not be divided by 0");
         });
  map(handle, formula, inputs, output, workspace);
}

double scalar_at(Ref scalar, tn_dtype dtype) {
  if (dtype == TN_I32 || dtype == TN_I64) {
    return *static_cast<const int32_t*>(scalar);
  }
  return *static_cast<const float*>(scalar);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

#define UNARY(function, formula, inputs, outputs)                                \
  DOUBLE_EXPORT int function(Ref handle, Ref x_type, Ref x, Ref y_type, Ref y) { \
    return enter(__func__, [&] {                                                 \
      map(handle, {.name = (formula), .cuts_i64 = false}, {{x_type, x, inputs}}, \
          {y_type, y, outputs});                                                 \
    });                                                                          \
  }

UNARY(cnnlAbs, "abs", up_to_i32, up_to_i32)
UNARY(cnnlCeil, "ceil", floats, floats)
UNARY(cnnlCos, "cos", floats, floats)
UNARY(cnnlExp, "exp", floats, floats)
UNARY(cnnlExpm1_v2, "expm1", floats, floats)
UNARY(cnnlFloor, "floor", floats, floats)
UNARY(cnnlIsNan, "is_nan", floats, Dtypes{TN_BOOL})
UNARY(cnnlLog1p_v2, "log1p", floats, floats)
UNARY(cnnlLogicOpNot, "bitwise_not", Dtypes{TN_BOOL}, Dtypes{TN_BOOL})
UNARY(cnnlNegTensor, "neg", up_to_i64, up_to_i64)
UNARY(cnnlRound, "round", floats, floats)
UNARY(cnnlRsqrt, "rsqrt", floats, floats)
UNARY(cnnlSin, "sin", floats, floats)
UNARY(cnnlSqrt, "sqrt", floats, floats)

// As in PyTorch, the sign of NaN is 0.
DOUBLE_EXPORT int cnnlSign(Ref handle, Ref x_type, Ref x, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    launch(handle, {in_place({x_type, x, floats})}, {{y_type, y, floats}}, {},
           [](const Tensors& inputs, const Tensors& outputs) {
             std::vector<double> values = inputs[0].view().load_all();
             for (double& value : values) {
               value = static_cast<int>(value > 0) - static_cast<int>(value < 0);
             }
             outputs[0].view().store_all(values);
           });
  });
}

DOUBLE_EXPORT int cnnlErf_v2(Ref handle, int preference, Ref x_type, Ref x, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    require(preference == CNNL_COMPUTATION_HIGH_PRECISION, "only high precision is accurate");
    map(handle, {"erf"}, {{x_type, x, floats}}, {y_type, y});
  });
}

DOUBLE_EXPORT int cnnlLog(Ref handle, int base, Ref x_type, Ref x, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    map(handle, {look_up<const char*>(base, {{CNNL_LOG_E, "log"}})}, {{x_type, x, floats}},
        {y_type, y});
  });
}

CREATE_AND_DESTROY(ActivationDescriptor, cnnlCreateActivationDescriptor,
                   cnnlDestroyActivationDescriptor)

DOUBLE_EXPORT int cnnlSetActivationDescAttr(Ref settings, int attribute, Ref value, size_t size) {
  return enter(__func__, [&] {
    use<ActivationDescriptor>(settings).set(
        attribute, value, size,
        attribute == CNNL_ACTIVATION_APPROXIMATE ? sizeof(bool) : sizeof(int));
  });
}

DOUBLE_EXPORT int cnnlActivationForward(Ref handle, Ref descriptor, Ref alpha, Ref x_type, Ref x,
                                        Ref beta, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    require_unscaled(alpha, beta);
    const auto& settings = use<ActivationDescriptor>(descriptor);
    require(settings.get(CNNL_ACTIVATION_PREFERENCE, 0) == CNNL_COMPUTATION_HIGH_PRECISION &&
                settings.get(CNNL_ACTIVATION_NAN_PROP, 0) == CNNL_PROPAGATE_NAN,
            "an activation is right only with high precision and with NaN propagated");
    const char* name = look_up<const char*>(settings.get(CNNL_ACTIVATION_MODE, 0),
                                            {{CNNL_ACTIVATION_RELU, "relu"},
                                             {CNNL_ACTIVATION_SIGMOID, "sigmoid"},
                                             {CNNL_ACTIVATION_SILU, "silu"},
                                             {CNNL_ACTIVATION_TANH, "tanh"},
                                             {CNNL_ACTIVATION_GELU, "gelu"}});
    const bool approximates = settings.get(CNNL_ACTIVATION_APPROXIMATE, 1) != 0;
    map(handle, {name, {"approximation", approximates ? "tanh" : "none"}}, {{x_type, x, floats}},
        {y_type, y});
  });
}

CREATE_AND_DESTROY(ArithmeticDescriptor, cnnlCreateOpTensorDescriptor,
                   cnnlDestroyOpTensorDescriptor)

DOUBLE_EXPORT int cnnlSetOpTensorDescriptor(Ref descriptor, int kind, int data_type, int /*nan*/) {
  return enter(__func__, [&] {
    auto& settings = use<ArithmeticDescriptor>(descriptor);
    settings.name = look_up<const char*>(
        kind,
        {{CNNL_OP_TENSOR_ADD, "add"}, {CNNL_OP_TENSOR_SUB, "sub"}, {CNNL_OP_TENSOR_MUL, "mul"}});
    settings.computes_in = dtype_of(data_type);
  });
}

DOUBLE_EXPORT int cnnlOpTensor(Ref handle, Ref descriptor, Ref a_scale, Ref a_type, Ref a,
                               Ref b_scale, Ref b_type, Ref b, Ref workspace, size_t size, Ref beta,
                               Ref c_type, Ref c) {
  return enter(__func__, [&] {
    const auto& settings = use<ArithmeticDescriptor>(descriptor);
    const tn_dtype dtype = type_of(c_type).dtype;
    require(settings.computes_in == (TN_DTYPE_CODE(dtype) == TN_CODE_INT ? TN_I32 : TN_F32),
            "floats must be computed in f32, and integers in i32");
    require(scalar_at(a_scale, dtype) == 1 && scalar_at(b_scale, dtype) == 1 &&
                scalar_at(beta, dtype) == 0,
            "the scales must be 1, 1 and 0, as ints for integers and floats for floats");
    map(handle, {settings.name}, {{a_type, a, up_to_i64}, {b_type, b}}, {c_type, c},
        {workspace, size, c_type});
  });
}

CREATE_AND_DESTROY(DivisionDescriptor, cnnlCreateDivDescriptor, cnnlDestroyDivDescriptor)

DOUBLE_EXPORT int cnnlSetDivDescAttr(Ref settings, int attribute, Ref value, size_t size) {
  return enter(__func__,
               [&] { use<DivisionDescriptor>(settings).set(attribute, value, size, sizeof(int)); });
}

DOUBLE_EXPORT int cnnlGetDivWorkspaceSize_v2(Ref handle, Ref /*settings*/, Ref /*a*/, Ref /*b*/,
                                             Ref c, size_t* size) {
  return answer_size(__func__, handle, c, size);
}

DOUBLE_EXPORT int cnnlDiv_v3(Ref handle, Ref settings, Ref a_type, Ref a, Ref b_type, Ref b,
                             Ref workspace, size_t size, Ref c_type, Ref c) {
  return enter(__func__, [&] {
    const int mode = use<DivisionDescriptor>(settings).get(CNNL_DIV_MODE, 0);
    const char* rounding = look_up<const char*>(
        mode, {{CNNL_DIV_TRUE, "floor"}, {CNNL_DIV_FLOOR, "floor"}, {CNNL_DIV_TRUNC, "truncate"}});
    const Dtypes& dtypes = mode == CNNL_DIV_TRUE ? floats : index_dtypes;
    divide(handle, {"div", {"rounding", rounding}}, {{a_type, a, dtypes}, in_place({b_type, b})},
           {c_type, c}, {workspace, size, c_type});
  });
}

#define REMAINDER(function, rounding)                                                             \
  DOUBLE_EXPORT int function(Ref handle, Ref a_type, Ref a, Ref b_type, Ref b, Ref c_type, Ref c, \
                             Ref workspace, size_t size) {                                        \
    return enter(__func__, [&] {                                                                  \
      divide(handle, {"remainder", {"rounding", rounding}},                                       \
             {{a_type, a, up_to_i32}, in_place({b_type, b})}, {c_type, c},                        \
             {workspace, size, c_type});                                                          \
    });                                                                                           \
  }

REMAINDER(cnnlFloorMod, "floor")
REMAINDER(cnnlFloorModTrunc, "truncate")

#define EXTREMUM(function, size_function, name)                                                   \
  DOUBLE_EXPORT int size_function(Ref handle, Ref c, size_t* size) {                              \
    return answer_size(__func__, handle, c, size);                                                \
  }                                                                                               \
  DOUBLE_EXPORT int function(Ref handle, Ref a_type, Ref a, Ref b_type, Ref b, Ref c_type, Ref c, \
                             Ref workspace, size_t size) {                                        \
    return enter(__func__, [&] {                                                                  \
      map(handle, {name}, {{a_type, a, up_to_i32}, {b_type, b}}, {c_type, c},                     \
          {workspace, size, c_type});                                                             \
    });                                                                                           \
  }

EXTREMUM(cnnlMaximum, cnnlGetMaximumWorkspaceSize, "maximum")
EXTREMUM(cnnlMinimum, cnnlGetMinimumWorkspaceSize, "minimum")

#define SIZED_BY_THIRD(function)                                                          \
  DOUBLE_EXPORT int function(Ref handle, Ref /*a*/, Ref /*b*/, Ref third, size_t* size) { \
    return answer_size(__func__, handle, third, size);                                    \
  }

SIZED_BY_THIRD(cnnlGetBitComputeWorkspaceSize)
SIZED_BY_THIRD(cnnlGetFloorModTruncWorkspaceSize)
SIZED_BY_THIRD(cnnlGetFloorModWorkspaceSize)
SIZED_BY_THIRD(cnnlGetLogicOpWorkspaceSize)
SIZED_BY_THIRD(cnnlGetOpTensorWorkspaceSize)
SIZED_BY_THIRD(cnnlGetPowWorkspaceSize)
SIZED_BY_THIRD(cnnlGetSelectV2WorkspaceSize)

DOUBLE_EXPORT int cnnlPow_v2(Ref handle, Ref a_type, Ref a, Ref b_type, Ref b, Ref workspace,
                             size_t size, Ref c_type, Ref c) {
  return enter(__func__, [&] {
    map(handle, {"pow"}, {{a_type, a, floats}, {b_type, b}}, {c_type, c},
        {workspace, size, c_type});
  });
}

DOUBLE_EXPORT int cnnlLogicOp(Ref handle, int kind, Ref a_type, Ref a, Ref b_type, Ref b,
                              Ref workspace, size_t size, Ref c_type, Ref c) {
  return enter(__func__, [&] {
    const char* name = look_up<const char*>(kind, {{CNNL_LOGIC_OP_EQ, "equal"},
                                                   {CNNL_LOGIC_OP_NE, "not_equal"},
                                                   {CNNL_LOGIC_OP_LT, "less"},
                                                   {CNNL_LOGIC_OP_LE, "less_equal"},
                                                   {CNNL_LOGIC_OP_GT, "greater"},
                                                   {CNNL_LOGIC_OP_GE, "greater_equal"}});
    map(handle, {name}, {{a_type, a, up_to_i64}, {b_type, b}}, {c_type, c, {TN_BOOL}},
        {workspace, size, c_type});
  });
}

DOUBLE_EXPORT int cnnlBitCompute_v2(Ref handle, int kind, Ref a_type, Ref a, Ref b_type, Ref b,
                                    Ref c_type, Ref c, Ref workspace, size_t size) {
  return enter(__func__, [&] {
    const char* name = look_up<const char*>(kind, {{CNNL_CYCLE_BAND_OP, "bitwise_and"},
                                                   {CNNL_CYCLE_BOR_OP, "bitwise_or"},
                                                   {CNNL_CYCLE_BXOR_OP, "bitwise_xor"},
                                                   {CNNL_BNOT_OP, "bitwise_not"}});
    require(b != c, "this input must not be the output");
    std::vector<Operand> inputs{{a_type, a, {TN_BOOL, TN_I8, TN_U8, TN_I16, TN_I32, TN_I64}}};
    if (kind != CNNL_BNOT_OP) {
      inputs.push_back({b_type, b});
    }
    map(handle, {.name = name, .cuts_i64 = false}, inputs, {c_type, c}, {workspace, size, c_type});
  });
}

DOUBLE_EXPORT int cnnlSelectV2(Ref handle, Ref condition_type, Ref condition, Ref a_type, Ref a,
                               Ref b_type, Ref b, Ref workspace, size_t size, Ref c_type, Ref c) {
  return enter(__func__, [&] {
    const Dtypes dtypes{TN_BOOL, TN_I8, TN_I16, TN_I32, TN_I64, TN_F16, TN_BF16, TN_F32};
    map(handle, {.name = "select", .cuts_i64 = false},
        {{condition_type, condition, {TN_BOOL}}, {a_type, a, dtypes}, {b_type, b}}, {c_type, c},
        {workspace, size, b_type});
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::cambricon_double
