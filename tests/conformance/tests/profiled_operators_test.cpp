// A profile names operators and dtypes, and the kit derives their cases from the schemas. So a
// schema that grows would change what a released profile needs. When this test fails, keep the new
// cases out of the released versions in Profile::covers, and only then add to the list.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>

#include "tests/conformance/operators/trial.h"
#include "tests/conformance/runner/policy.h"

namespace tenon::conformance {
namespace {

constexpr std::string_view released = R"(
abs: x
adamw_step: parameter first_moment second_moment gradient learning_rate first_rate second_rate weight_decay step skip epsilon
add: a b
argmax: x axis keep_dims last
attention: query key value lengths mask bias scale causal=none|top_left|bottom_right hidden_row=zero|nan I:i32 I:i64
attention_backward: query key value gradient mask bias scale causal=none|top_left|bottom_right
average_pool: x kernel strides dilations pads_begin pads_end ceil_mode count_padding
average_pool_backward: x gradient kernel strides dilations pads_begin pads_end ceil_mode count_padding
batch_norm: x mean variance weight bias epsilon
batch_norm_backward: x gradient mean inverse_deviation weight
batch_norm_training: x weight bias epsilon
broadcast: x shape
cast: x dtype=bool|i8|i16|i32|i64|u8|u16|u32|u64|f16|bf16|f32|f64
clamp: x low high
concat: parts axis
convolution: x weight bias strides dilations pads_begin pads_end groups
convolution_backward_weight: x gradient kernel strides dilations pads_begin pads_end groups
convolution_transposed: x weight bias strides dilations pads_begin pads_end output_padding groups
copy: x
cos: x
cross_entropy: logits labels ignored_label I:i32 I:i64
cross_entropy_backward: logits labels gradient ignored_label I:i32 I:i64
cumsum: x axis exclusive reverse
div: a b rounding=truncate|floor
dropout: x state probability
embedding_backward: gradient indices rows padding_index I:i32 I:i64
equal: a b
erf: x
exp: x
gather: data indices axis negative_indices I:i32 I:i64
gather_elements: data indices axis negative_indices I:i32 I:i64
gelu: x approximation=none|tanh
gelu_backward: x gradient approximation=none|tanh
greater: a b
is_nan: x
layer_norm: x weight bias epsilon
layer_norm_backward: x gradient weight epsilon
less: a b
linear: x weight bias addend activation=none|relu|gelu|gelu_tanh|silu|sigmoid|tanh|leaky_relu|hard_swish|relu6 slope
log: x
log_softmax: x axis
log_softmax_backward: y gradient axis
matmul: a b
max_pool: x kernel strides dilations pads_begin pads_end ceil_mode
max_pool_backward: x gradient kernel strides dilations pads_begin pads_end ceil_mode
max_pool_indices: x kernel strides dilations pads_begin pads_end ceil_mode
maximum: a b
minimum: a b
mul: a b
neg: x
pad: x value pads_begin pads_end
pow: a b
random: state shape dtype=u32|f32
reduce_max: x axes keep_dims
reduce_mean: x axes keep_dims
reduce_sum: x axes keep_dims
relu: x
relu_backward: x gradient
reshape: x shape
rms_norm: x weight epsilon
rms_norm_backward: x gradient weight epsilon
rotary: x cos sin pairing=halves|adjacent
rsqrt: x
scatter: data indices updates axis negative_indices reduction=replace|add I:i32 I:i64
scatter_elements: data indices updates axis negative_indices reduction=replace|add I:i32 I:i64
select: condition a b
sgd_step: parameter velocity gradient learning_rate momentum weight_decay skip dampening nesterov
sigmoid: x
sigmoid_backward: y gradient
sign: x
silu: x
silu_backward: x gradient
sin: x
slice: x axis start end step
softmax: x axis
softmax_backward: y gradient axis
sqrt: x
sub: a b
swiglu: gate x
tanh: x
tanh_backward: y gradient
transpose: x permutation
unscale: gradient inverse_scale overflowed
update_loss_scale: scale good_steps overflowed growth backoff interval
)";

// The inputs, the attributes with their choices, and the dtypes that a profile does not spell out.
std::string signature(const schemas::Schema& schema) {
  std::string text = schema.name + ":";
  for (const schemas::Operand& input : schema.inputs) {
    text += " " + input.name;
  }
  for (const schemas::Attribute& attribute : schema.attributes) {
    text += " " + attribute.name;
    for (const Value& choice : attribute.choices) {
      text += &choice == &attribute.choices.front() ? "=" : "|";
      text += attribute.type == "dtype" ? dtype_name(static_cast<tn_dtype>(choice.integer()))
                                        : show(choice);
    }
  }
  for (const schemas::TypeVariable& variable : schema.types) {
    if (&variable != schemas::main_variable(schema)) {
      for (const tn_dtype dtype : variable.dtypes) {
        text += fmt::format(" {}:{}", variable.name, dtype_name(dtype));
      }
    }
  }
  return text;
}

TEST_CASE("no operator of a released profile has gained an input, an attribute or a choice") {
  const std::vector<Profile> profiles = built_in_profiles();
  std::ptrdiff_t profiled = 0;
  for (const schemas::Schema& schema : schemas::read_schemas(Runtime::create())) {
    const auto names_it = [&](const std::string& pattern) {
      return pattern.starts_with("operators/" + schema.name + "/");
    };
    const auto needs_it = [&](const Profile& profile) {
      return std::ranges::any_of(profile.patterns, names_it);
    };
    if (std::ranges::any_of(profiles, needs_it)) {
      const std::string line = signature(schema);
      CAPTURE(line);
      CHECK(released.find("\n" + line + "\n") != std::string_view::npos);
      ++profiled;
    }
  }
  CHECK(profiled == std::ranges::count(released, '\n') - 1);
}

}  // namespace
}  // namespace tenon::conformance
