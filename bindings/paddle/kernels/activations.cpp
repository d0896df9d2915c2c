// Activations, with their gradients.
#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

template <Name name>
void activation(const Term& x, Result& out) {
  out = x.apply(name.text);
}

// Paddle saves what Tenon's operator takes: x, or the result.
template <Name name>
void activation_gradient(const Term& saved, const Term& dout, Result& dx) {
  dx = saved.apply(name.text, {dout});
}

void silu_gradient(const Term& x, const Term& /*out*/, const Term& dout, Result& dx) {
  dx = x.apply("silu_backward", {dout});
}

NamedValues gelu_form(bool is_approximate) {
  return {{"approximation", is_approximate ? "tanh" : "none"}};
}

void gelu(const Term& x, bool is_approximate, Result& out) {
  out = x.apply("gelu", {}, gelu_form(is_approximate));
}

void gelu_gradient(const Term& x, const Term& dout, bool is_approximate, Result& dx) {
  dx = x.apply("gelu_backward", {dout}, gelu_form(is_approximate));
}

void hard_tanh(const Term& x, float low, float high, Result& out) {
  out = clamped(x, low, high);
}

void hard_tanh_gradient(const Term& x, const Term& dout, float low, float high, Result& dx) {
  dx = zero_unless((x > low) & (x < high), dout);
}

void relu6(const Term& x, Result& out) {
  hard_tanh(x, 0, 6, out);
}

void relu6_gradient(const Term& out, const Term& dout, Result& dx) {
  hard_tanh_gradient(out, dout, 0, 6, dx);
}

void hard_sigmoid(const Wide& x, float slope, float offset, Result& out) {
  out = clamped(x * slope + offset, 0, 1);
}

void hard_sigmoid_gradient(const Wide& out, const Wide& dout, float slope, float /*offset*/,
                           Result& dx) {
  dx = zero_unless((out > 0) & (out < 1), dout * slope);
}

void hard_swish(const Wide& x, Result& out) {
  out = x * clamped(x + 3, 0, 6) / 6;
}

void hard_swish_gradient(const Wide& x, const Wide& dout, Result& dx) {
  dx = (x < 3).select(zero_unless(x > -3, dout * (x / 3 + 0.5)), dout);
}

void leaky_relu(const Wide& x, double slope, Result& out) {
  out = (x > 0).select(x, x * slope);
}

void leaky_relu_gradient(const Wide& x, const Wide& dout, double slope, Result& dx) {
  dx = (x >= 0).select(dout, dout * slope);
}

// The slopes are one for all, for each channel, or for each element of a sample.
Term slopes_for(const Term& x, const Term& slopes, const std::string& format,
                const std::string& mode) {
  if (mode == "all") {
    return slopes.reshape({});
  }
  return mode == "channel" ? slopes.along(x, Format(format).has_channels_last() ? -1 : 1)
                           : slopes.reshape(x.sizes(1, x.rank()));
}

void prelu(const Wide& x, const Wide& slopes, const std::string& format, const std::string& mode,
           Result& out) {
  out = (x > 0).select(x, x * slopes_for(x, slopes, format, mode));
}

void prelu_gradient(const Wide& x, const Wide& given, const Wide& dout, const std::string& format,
                    const std::string& mode, Result& dx, Result& dslopes) {
  const Term slopes = slopes_for(x, given, format, mode);
  dx = (x > 0).select(dout, dout * slopes);
  dslopes = zero_unless(~(x > 0), dout * x).sum_to(slopes.shape());
}

void elu(const Wide& x, float alpha, Result& out) {
  out = (x > 0).select(x, x.apply("expm1") * alpha);
}

void elu_gradient(const Wide& x, const Wide& out, const Wide& dout, float alpha, Result& dx) {
  // In place x is lost, and Paddle allows that only when the result has its sign.
  dx = ((alpha > 0 ? out : x) > 0).select(dout, dout * (out + alpha));
}

void selu(const Wide& x, float factor, float alpha, Result& out) {
  out = (x > 0).select(x, x.apply("expm1") * alpha) * factor;
}

void selu_gradient(const Wide& out, const Wide& dout, float factor, float alpha, Result& dx) {
  dx = dout * (out > 0).select(out.like(factor), out + double{factor} * alpha);
}

void softplus(const Wide& x, double beta, double threshold, Result& out) {
  out = (x * beta > threshold).select(x, soft_ramp(x * beta) / beta);
}

void softplus_gradient(const Wide& x, const Wide& dout, double beta, double threshold, Result& dx) {
  dx = (x * beta > threshold).select(dout, dout * (x * beta).apply("sigmoid"));
}

void log_sigmoid(const Wide& x, Result& out) {
  out = -soft_ramp(-x);
}

void log_sigmoid_gradient(const Wide& x, const Wide& dout, Result& dx) {
  dx = dout * (-x).apply("sigmoid");
}

void mish(const Wide& x, float threshold, Result& out) {
  out = x * (x > threshold).select(x, soft_ramp(x)).apply("tanh");
}

void mish_gradient(const Wide& x, const Wide& dout, float threshold, Result& dx) {
  const Term gate = (x > threshold).select(x, soft_ramp(x)).apply("tanh");
  dx = dout * (gate + x * (1 - gate * gate) * x.apply("sigmoid"));
}

// Without y, x holds the gate and then y.
std::pair<Term, Term> gate_and_value(const Term& x, const Term& y) {
  if (y) {
    return {x, y};
  }
  const int64_t half = x.size(-1) / 2;
  return {x.slice(-1, 0, half), x.slice(-1, half, x.size(-1))};
}

void swiglu(const Term& x, const Maybe& y, Result& out) {
  const auto [gate, value] = gate_and_value(x, y);
  out = gate.apply("swiglu", {value});
}

void swiglu_gradient(const Wide& x, const Maybe& y, const Wide& dout, Result& dx, Result& dy) {
  const auto [gate, value] = gate_and_value(x, y.widened());
  const Term of_gate = gate.apply("silu_backward", {dout * value});
  const Term of_value = gate.apply("swiglu", {dout});
  dx = y ? of_gate : concat({of_gate, of_value}, -1);
  if (y) {
    dy = of_value;
  }
}

}  // namespace

void add_activations() {
  add<activation<"relu">>({"relu"});
  add<activation_gradient<"relu_backward">>({"relu_grad"});
  add<activation<"sigmoid">>({"sigmoid"});
  add<activation_gradient<"sigmoid_backward">>({"sigmoid_grad"});
  add<activation<"tanh">>({"tanh"});
  add<activation_gradient<"tanh_backward">>({"tanh_grad"});
  add<activation<"silu">>({"silu", "swish"});
  add<silu_gradient>({"silu_grad"});
  add<activation_gradient<"silu_backward">>({"swish_grad"});
  add<gelu>({"gelu"});
  add<gelu_gradient>({"gelu_grad"});
  add<hard_tanh>({"hardtanh"});
  add<hard_tanh_gradient>({"hardtanh_grad"});
  add<relu6>({"relu6"});
  add<relu6_gradient>({"relu6_grad"});
  add<hard_sigmoid>({"hardsigmoid"});
  add<hard_sigmoid_gradient>({"hardsigmoid_grad"});
  add<hard_swish>({"hardswish"});
  add<hard_swish_gradient>({"hardswish_grad"});
  add<leaky_relu>({"leaky_relu"});
  add<leaky_relu_gradient>({"leaky_relu_grad"});
  add<prelu>({"prelu"});
  add<prelu_gradient>({"prelu_grad"});
  add<elu>({"elu"});
  add<elu_gradient>({"elu_grad"});
  add<selu>({"selu"});
  add<selu_gradient>({"selu_grad"});
  add<softplus>({"softplus"});
  add<softplus_gradient>({"softplus_grad"});
  add<log_sigmoid>({"logsigmoid"});
  add<log_sigmoid_gradient>({"logsigmoid_grad"});
  add<mish>({"mish"});
  add<mish_gradient>({"mish_grad"});
  add<swiglu>({"swiglu"});
  add<swiglu_gradient>({"swiglu_grad"});
}

}  // namespace tenon::paddlepaddle
