// Arithmetic, comparisons and logic.
#include <cfloat>
#include <cmath>

#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {
namespace {

// An ONNX operator that one of Tenon's matches.
struct Counterpart {
  std::string_view name;
  int64_t since;
  std::string_view tenon;
};

constexpr Counterpart unary_operators[] = {
    {"Abs", 6, "abs"},      {"BitwiseNot", 18, "bitwise_not"},
    {"Ceil", 6, "ceil"},    {"Cos", 7, "cos"},
    {"Exp", 6, "exp"},      {"Floor", 6, "floor"},
    {"IsNaN", 9, "is_nan"}, {"Log", 6, "log"},
    {"Neg", 6, "neg"},      {"Not", 1, "bitwise_not"},
    {"Round", 11, "round"}, {"Sign", 9, "sign"},
    {"Sin", 7, "sin"},      {"Sqrt", 6, "sqrt"},
};

constexpr Counterpart binary_operators[] = {
    {"Add", 7, "add"},
    {"And", 7, "bitwise_and"},
    {"BitwiseAnd", 18, "bitwise_and"},
    {"BitwiseOr", 18, "bitwise_or"},
    {"BitwiseXor", 18, "bitwise_xor"},
    {"Div", 7, "div"},
    {"Equal", 7, "equal"},
    {"Greater", 7, "greater"},
    {"GreaterOrEqual", 12, "greater_equal"},
    {"Less", 7, "less"},
    {"LessOrEqual", 12, "less_equal"},
    {"Mul", 7, "mul"},
    {"Or", 7, "bitwise_or"},
    {"Sub", 7, "sub"},
    {"Xor", 7, "bitwise_xor"},
};

constexpr Counterpart variadic_operators[] = {
    {"Max", 6, "maximum"},
    {"Min", 6, "minimum"},
    {"Sum", 6, "add"},
};

void lower_variadic(Node& node, std::string_view name) {
  Tensor result = node.input(0);
  for (size_t index = 1; index < node.input_count(); ++index) {
    result = binary(name, result, node.input(index));
  }
  node.output(result);
}

void lower_mean(Node& node) {
  Tensor total = widened(node.input(0));
  for (size_t index = 1; index < node.input_count(); ++index) {
    total = total + widened(node.input(index));
  }
  node.output((total / static_cast<double>(node.input_count())).cast(node.input(0).dtype()));
}

void lower_pow(Node& node) {
  const Tensor x = node.input(0);
  const Tensor exponent = node.input(1);
  Tensor base = x;
  if (x.dtype() != exponent.dtype()) {
    base = is_float(exponent.dtype()) ? as_real(x) : widened(x);
  }
  node.output(binary("pow", base, exponent.cast(base.dtype())).cast(x.dtype()));
}

void lower_mod(Node& node) {
  const std::string_view rounding = node.flag("fmod") ? "truncate" : "floor";
  node.output(binary("remainder", node.input(0), node.input(1), {{"rounding", rounding}}));
}

std::string_view read_shift(const NodeInfo& node) {
  require(node.has("direction"), "the attribute direction is required");
  return node.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? "shift_left" : "shift_right";
}

void lower_bit_shift(Node& node) {
  node.output(binary(read_shift(node), node.input(0), node.input(1)));
}

// Only between integers, where a cast keeps the bits.
void lower_bit_cast(Node& node) {
  const tn_dtype from = node.input(0).dtype();
  const tn_dtype to = node.dtype("to");
  require(TN_DTYPE_BITS(from) == TN_DTYPE_BITS(to), "the two types differ in width");
  if (from != to && (is_float(from) || is_float(to) || to == TN_BOOL)) {
    refuse("a bit cast from a float, or to a float or a bool");
  }
  node.output(node.input(0).cast(to));
}

void lower_clip_to_attributes(Node& node) {
  node.output(clamp(node.input(0), node.real("min", -FLT_MAX), node.real("max", FLT_MAX)));
}

void check_clip(const NodeInfo& node) {
  require(!node.has("min") && !node.has("max"), "from opset 11 on, min and max are inputs");
}

void lower_clip(Node& node) {
  const Tensor x = node.input(0);
  const auto bound = [&](size_t index) { return node.input(index).reshape({}); };
  if (node.has_input(1) && node.has_input(2)) {
    node.output(apply("clamp", {x, bound(1), bound(2)}));
  } else if (node.has_input(1)) {
    node.output(binary("maximum", x, bound(1)));
  } else {
    node.output(node.has_input(2) ? binary("minimum", x, bound(2)) : x);
  }
}

void lower_is_inf(Node& node) {
  const Tensor x = node.input(0);
  const bool positive = node.flag("detect_positive", true);
  const bool negative = node.flag("detect_negative", true);
  if (positive && negative) {
    node.output(binary("equal", unary("abs", x), HUGE_VAL));
  } else if (positive || negative) {
    node.output(binary("equal", x, positive ? HUGE_VAL : -HUGE_VAL));
  } else {
    node.output(node.scalar(TN_BOOL, 0).broadcast(x.shape()));
  }
}

void lower_erf(Node& node) {
  const Tensor x = node.input(0);
  node.output(unary("erf", is_float(x.dtype()) ? x : x.cast(TN_F32)).cast(x.dtype()));
}

void lower_reciprocal(Node& node) {
  node.output(1 / node.input(0));
}

void lower_where(Node& node) {
  node.output(select(node.input(0), node.input(1), node.input(2)));
}

// Outside training it drops nothing.
void lower_dropout(Node& node) {
  const Tensor x = node.input(0);
  const auto is_always_zero = [](const Tensor& value) {
    return value && value.is_constant() && value.real() == 0;
  };
  const Tensor training_mode = node.optional_input(2);
  if (training_mode && !is_always_zero(training_mode) && !is_always_zero(node.optional_input(1))) {
    refuse("a training_mode that may be true");
  }
  node.output(x);
  if (node.has_output(1)) {
    node.output(1, node.scalar(node.opset() < 10 ? x.dtype() : TN_BOOL, 1).broadcast(x.shape()));
  }
}

}  // namespace

void define_elementwise(Lowerings& lowerings) {
  for (const Counterpart& entry : unary_operators) {
    const auto lower = [&entry](Node& node) { node.output(unary(entry.tenon, node.input(0))); };
    lowerings.push_back({entry.name, entry.since, lower});
  }
  for (const Counterpart& entry : binary_operators) {
    const auto lower = [&entry](Node& node) {
      node.output(binary(entry.tenon, node.input(0), node.input(1)));
    };
    lowerings.push_back({entry.name, entry.since, lower});
  }
  for (const Counterpart& entry : variadic_operators) {
    const auto lower = [&entry](Node& node) { lower_variadic(node, entry.tenon); };
    lowerings.push_back({entry.name, entry.since, lower});
  }
  lowerings.push_back({"BitCast", 26, lower_bit_cast});
  lowerings.push_back({"BitShift", 11, lower_bit_shift, read_shift});
  lowerings.push_back({"Clip", 6, lower_clip_to_attributes});
  lowerings.push_back({"Clip", 11, lower_clip, check_clip});
  lowerings.push_back({"Dropout", 7, lower_dropout});
  lowerings.push_back({"Erf", 9, lower_erf});
  lowerings.push_back({"IsInf", 10, lower_is_inf});
  lowerings.push_back({"Mean", 6, lower_mean});
  lowerings.push_back({"Mod", 10, lower_mod});
  lowerings.push_back({"Pow", 7, lower_pow});
  lowerings.push_back({"Reciprocal", 6, lower_reciprocal});
  lowerings.push_back({"Where", 9, lower_where});
}

}  // namespace tenon::models::onnx
