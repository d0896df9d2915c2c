// Arithmetic, activations and dropout, with their gradients.
#include <functional>

#include "bindings/mindspore/rules/table.h"

namespace tenon::mindspore_plugin {
namespace {

// Tenon's operator of these arguments, in the result's dtype.
Rule direct(const char* name, const std::vector<size_t>& arguments,
            const NamedValues& attributes = {}) {
  return {[=](Call& call) {
    Terms inputs;
    for (const size_t index : arguments) {
      inputs.push_back(call.tensor(index).to(call.result_dtype()));
    }
    return inputs.front().builder().node(1, name, inputs, attributes);
  }};
}

Term operand(Call& call, size_t index) {
  return call.tensor(index).to(adapter::widened(call.result_dtype()));
}

Rule formula(Term (*compute)(const Term&)) {
  return {[=](Call& call) -> Terms { return {compute(operand(call, 0))}; }};
}

Rule formula(Term (*compute)(const Term&, const Term&)) {
  return {[=](Call& call) -> Terms { return {compute(operand(call, 0), operand(call, 1))}; }};
}

// The second operand is scaled by the third argument first.
Rule with_alpha(const char* name) {
  const auto lower = [=](Call& call) -> Terms {
    if (call.is_integer(2) && call.integer(2) == 1) {
      return direct(name, {0, 1}).lower(call);
    }
    const Term other = operand(call, 1);
    return {operand(call, 0).apply(name, {other * call.number(2, other.dtype())})};
  };
  return {lower, {2}};
}

Terms sum_of_all(Call& call) {
  Term sum = operand(call, 0);
  for (size_t index = 1; index < call.argument_count(); ++index) {
    sum = sum + operand(call, index);
  }
  return {sum};
}

void add_arithmetic(Rules& table) {
  for (const auto& [theirs, ours] : {std::pair{"Add", "add"},
                                     {"Sub", "sub"},
                                     {"Mul", "mul"},
                                     {"Div", "div"},
                                     {"RealDiv", "div"},
                                     {"Pow", "pow"},
                                     {"Maximum", "maximum"},
                                     {"Minimum", "minimum"}}) {
    table[theirs] = direct(ours, {0, 1});
  }
  for (const auto& [theirs, ours] : {std::pair{"Neg", "neg"},
                                     {"Abs", "abs"},
                                     {"Sqrt", "sqrt"},
                                     {"Rsqrt", "rsqrt"},
                                     {"Exp", "exp"},
                                     {"Log", "log"},
                                     {"Erf", "erf"},
                                     {"Sin", "sin"},
                                     {"Cos", "cos"}}) {
    table[theirs] = direct(ours, {0});
  }
  table["AddExt"] = with_alpha("add");
  table["SubExt"] = with_alpha("sub");
  table["AddN"] = {sum_of_all};
  table["Cast"] = {[](Call& call) -> Terms { return {call.tensor(0)}; }};
  table["Square"] = formula([](const Term& x) { return x * x; });
  table["Reciprocal"] = formula([](const Term& x) { return 1 / x; });
  table["SqrtGrad"] =
      formula([](const Term& y, const Term& gradient) { return gradient / (y * 2); });
  table["RsqrtGrad"] =
      formula([](const Term& y, const Term& gradient) { return gradient * y * y * y * -0.5; });
}

Term hard_sigmoid(const Term& x) {
  return clamped(x + 3, 0, 6) / 6;
}

Term hard_swish_gradient(const Term& gradient, const Term& x) {
  return zero_unless(x >= -3, (x > 3).select(gradient, gradient * (x / 3 + 0.5)));
}

Term leaky(const Term& x, const Term& passed, double slope) {
  return (x > 0).select(passed, passed * slope);
}

NamedValues approximation(bool uses_tanh) {
  return {{"approximation", uses_tanh ? "tanh" : "none"}};
}

void add_activations(Rules& table) {
  table["ReLU"] = direct("relu", {0});
  table["ReluGrad"] = direct("relu_backward", {1, 0});
  table["Sigmoid"] = direct("sigmoid", {0});
  table["SigmoidGrad"] = direct("sigmoid_backward", {0, 1});
  table["Tanh"] = direct("tanh", {0});
  table["TanhGrad"] = direct("tanh_backward", {0, 1});
  table["GeLU"] = direct("gelu", {0}, approximation(true));
  table["GeLUGrad"] = direct("gelu_backward", {1, 0}, approximation(true));
  table["ReLU6"] = formula([](const Term& x) { return clamped(x, 0, 6); });
  table["ReLU6Grad"] = formula([](const Term& gradient, const Term& x) {
    return zero_unless((x > 0) & (x <= 6), gradient);
  });
  table["HSigmoid"] = formula(hard_sigmoid);
  table["HSigmoidGrad"] = formula([](const Term& gradient, const Term& x) {
    return zero_unless((x > -3) & (x < 3), gradient / 6);
  });
  table["HSwish"] = formula([](const Term& x) { return x * hard_sigmoid(x); });
  table["HSwishGrad"] = formula(hard_swish_gradient);
}

void add_mint_activations(Rules& table) {
  table["GeluExt"] = {
      [](Call& call) { return direct("gelu", {0}, approximation(call.flag(1))).lower(call); }};
  table["GeluGradExt"] = {[](Call& call) {
    return direct("gelu_backward", {1, 0}, approximation(call.flag(2))).lower(call);
  }};
  table["Hardtanh"] = {
      [](Call& call) -> Terms { return {clamped(call.wide(0), call.real(1), call.real(2))}; }};
  table["HardtanhGrad"] = {[](Call& call) -> Terms {
    const Term x = call.wide(1);
    return {zero_unless((x > call.real(2)) & (x < call.real(3)), call.tensor(0))};
  }};
  table["LeakyReLUExt"] = {
      [](Call& call) -> Terms { return {leaky(call.wide(0), call.wide(0), call.real(1))}; }};
  table["LeakyReLUGradExt"] = {
      [](Call& call) -> Terms { return {leaky(call.wide(1), call.wide(0), call.real(2))}; }};
}

// The mask of mint's dropout has a bit for each element, in whole bytes.
constexpr int64_t byte_bits = 8;

Term bit_values(adapter::Builder& builder) {
  const Term places = builder.iota(byte_bits, TN_I32);
  return places.like(1).apply("shift_left", {places});
}

Terms dropout(Call& call) {
  // MindSpore moves the offset by a few for each call, however many numbers that draws. As the high
  // half of the counter, it keeps the calls apart.
  const Term offset = call.number(3, TN_I64);
  const Term counter = offset.apply("shift_left", {offset.like(32)});
  const Term state = adapter::concat({call.number(2, TN_I64).ranked(), counter.ranked()}, 0);
  const Terms dropped =
      call.tensor(0).apply_for(2, "dropout", {state}, {{"probability", call.real(1)}});

  const Term kept = dropped[1].reshape({dropped[1].count()}).to(TN_I32);
  const int64_t bytes = call.blank_result(1).count();
  const Term bits = kept.apply(
      "pad", {}, {{"pads_begin", Dims{0}}, {"pads_end", Dims{bytes * byte_bits - kept.count()}}});
  const Term mask = bits.reshape({bytes, byte_bits}) * bit_values(bits.builder());
  return {dropped[0], mask.reduce("sum", {1})};
}

Terms dropout_gradient(Call& call) {
  const Term gradient = call.wide(0);
  const Term bits = call.tensor(1).to(TN_I32).unsqueeze(-1) & bit_values(gradient.builder());
  const Term kept = bits.reshape({bits.count()}).slice(0, 0, gradient.count()) > 0;
  return {zero_unless(kept.reshape(gradient.shape()), gradient / (1 - call.real(2)))};
}

}  // namespace

void add_elementwise(Rules& table) {
  add_arithmetic(table);
  add_activations(table);
  add_mint_activations(table);
  table["DropoutExt"] = {dropout};
  table["DropoutGradExt"] = {dropout_gradient};
}

}  // namespace tenon::mindspore_plugin
