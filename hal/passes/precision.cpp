// Mixed precision. A node that is lowered is replaced by its 16-bit form and a cast back to f32.
// The next such node reads from before that cast, so casts remain only where the precision changes.
#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "hal/base/dtype.h"
#include "hal/base/log.h"
#include "hal/passes/magnitudes.h"
#include "hal/passes/passes.h"
#include "hal/passes/rewriter.h"

namespace tenon::hal {
namespace {

// Lowered from O1.
constexpr std::string_view products[] = {"attention",
                                         "attention_backward",
                                         "convolution",
                                         "convolution_backward_weight",
                                         "convolution_transposed",
                                         "fused_convolution",
                                         "linear",
                                         "matmul"};
// They round nothing, so they take their inputs' precision and never need a cast.
constexpr std::string_view exact_operators[] = {"abs",
                                                "argmax",
                                                "argmin",
                                                "broadcast",
                                                "cast",
                                                "ceil",
                                                "concat",
                                                "copy",
                                                "equal",
                                                "floor",
                                                "gather",
                                                "gather_elements",
                                                "greater",
                                                "greater_equal",
                                                "is_nan",
                                                "less",
                                                "less_equal",
                                                "max_pool",
                                                "max_pool_indices",
                                                "neg",
                                                "not_equal",
                                                "pad",
                                                "reduce_max",
                                                "reduce_min",
                                                "relu",
                                                "relu_backward",
                                                "reshape",
                                                "round",
                                                "scatter",
                                                "scatter_elements",
                                                "sign",
                                                "slice",
                                                "sort",
                                                "transpose"};
// Kept in f32 below O3: their results leave the range of 16 bits, or feed everything after them.
// Quantised weights are small already.
constexpr std::string_view sensitive_operators[] = {"adamw_step",
                                                    "batch_norm",
                                                    "batch_norm_backward",
                                                    "batch_norm_training",
                                                    "cos",
                                                    "cross_entropy",
                                                    "cross_entropy_backward",
                                                    "cumprod",
                                                    "cumsum",
                                                    "embedding_backward",
                                                    "exp",
                                                    "expm1",
                                                    "layer_norm",
                                                    "layer_norm_backward",
                                                    "log",
                                                    "log1p",
                                                    "log_softmax",
                                                    "log_softmax_backward",
                                                    "pow",
                                                    "quantized_linear",
                                                    "reduce_mean",
                                                    "reduce_prod",
                                                    "reduce_sum",
                                                    "remainder",
                                                    "rms_norm",
                                                    "rms_norm_backward",
                                                    "rsqrt",
                                                    "sgd_step",
                                                    "sin",
                                                    "softmax",
                                                    "softmax_backward",
                                                    "unscale"};
// Their results are of ordinary size whatever their inputs are.
constexpr std::string_view bounded_operators[] = {"cos", "layer_norm", "rms_norm", "sigmoid",
                                                  "sin", "softmax",    "tanh"};
// Their results outgrow f16 on ordinary inputs, so keeping them is no use unless what follows
// stays.
constexpr std::string_view growing_operators[] = {"cumprod", "cumsum",      "exp",       "expm1",
                                                  "pow",     "reduce_prod", "reduce_sum"};

bool is_among(std::span<const std::string_view> operators, const Node& node) {
  return std::ranges::count(operators, node.schema->name) != 0;
}

// A scatter that adds is a sum, and one that rounds after each term.
bool is_scattered_sum(const Node& node) {
  const std::string& name = node.schema->name;
  return (name == "scatter" || name == "scatter_elements") && node.text("reduction") == "add";
}

bool is_square(const Node* node) {
  return node != nullptr && node->schema->name == "mul" && node->inputs[0] == node->inputs[1];
}

// x * x or x * x * x, which is also what simplify makes of pow.
bool is_power(Rewriter& graph, const Node& node) {
  if (node.schema->name != "mul") {
    return false;
  }
  const Node* first = graph.producer(graph.input(node, 0));
  return is_square(&node) || (is_square(first) && first->inputs[0] == node.inputs[1]);
}

// The sums of quantised products are i32, and outgrow f16 until they are scaled.
bool reads_integer_sums(Rewriter& graph, const Node& node) {
  return node.schema->name == "cast" && graph.input(node, 0).dtype() == TN_I32;
}

// The operator that earlier passes may have made the node from, or nothing.
std::string_view former_name(Rewriter& graph, const Node& node) {
  if (node.schema->name == "linear" || node.schema->name == "attention") {
    return "matmul";
  }
  return is_power(graph, node) ? "pow" : "";
}

class Mixer {
 public:
  explicit Mixer(const Precision& precision)
      : precision_(precision),
        largest_(precision.dtype == TN_F16 ? greatest_f16 : greatest_bf16),
        least_normal_(precision.dtype == TN_F16 ? 0x1p-14 : 0x1p-126) {}

  void visit(Rewriter& graph, const Node& node) {
    graph_ = &graph;
    const std::vector<Expr> operands = float_operands(node);
    const bool is_integral = makes_integers(node, operands);
    const bool is_extreme = meets_extremes(node) || multiplies_integers(node, operands);
    const bool has_f32 = std::ranges::count(operands, TN_F32, &Expr::dtype) != 0;
    if (has_f32 && should_lower(node, operands, is_integral || is_extreme)) {
      lower(node);
      return;
    }
    const bool grows =
        precision_.dtype == TN_F16 && (is_among(growing_operators, node) || is_power(graph, node) ||
                                       is_scattered_sum(node) || reads_integer_sums(graph, node));
    for (const TensorId output : node.outputs) {
      if (is_integral) {
        integral_.insert(output);
      }
      if (grows || (is_extreme && !is_among(bounded_operators, node))) {
        extreme_.insert(output);
      }
    }
  }

 private:
  // Whether the input is a float whose dtype the node's other operands decide.
  bool is_float_operand(const Node& node, size_t index) const {
    const Expr input = graph_->input(node, index);
    return input && is_float(input.dtype()) && !parse_dtype(node.schema->input(index).type);
  }

  std::vector<Expr> float_operands(const Node& node) const {
    std::vector<Expr> operands;
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      if (is_float_operand(node, index)) {
        operands.push_back(graph_->input(node, index));
      }
    }
    return operands;
  }

  // An outer product, as of positions and frequencies, sums nothing.
  bool sums_products(const Node& node) const {
    const bool is_matrix_product = node.schema->name == "matmul" || node.schema->name == "linear";
    return is_among(products, node) && (!is_matrix_product || graph_->input(node, 0).dim(-1) != 1);
  }

  // Positions, counts and angles come from integers and constants alone. 16 bits cannot tell large
  // ones apart.
  bool makes_integers(const Node& node, const std::vector<Expr>& operands) const {
    if (operands.empty()) {
      return node.schema->name == "iota" ||
             (node.schema->name == "cast" && graph_->input(node, 0).dtype() != TN_BOOL);
    }
    const auto is_integral = [&](Expr operand) { return integral_.contains(operand.id()); };
    const auto is_allowed = [&](Expr operand) {
      return is_integral(operand) || is_constant(operand);
    };
    return !sums_products(node) && std::ranges::any_of(operands, is_integral) &&
           std::ranges::all_of(operands, is_allowed);
  }

  // A quantised product that is computed on floats. Its sums are exact in f32, and outgrow f16.
  bool multiplies_integers(const Node& node, const std::vector<Expr>& operands) const {
    if (!sums_products(node) || operands.size() < 2) {
      return false;
    }
    const auto is_integral = [&](Expr factor) { return integral_.contains(factor.id()); };
    const auto is_whole = [&](Expr factor) {
      return is_constant(factor) ? has_whole_numbers(*factor.ir().tensors[factor.id()].constant)
                                 : is_integral(factor);
    };
    const std::span factors = std::span(operands).first(2);
    return std::ranges::any_of(factors, is_integral) && std::ranges::all_of(factors, is_whole);
  }

  // 0 for a constant that no cast would narrow.
  double magnitude_of(Expr constant) {
    if (constant.dtype() == precision_.dtype || constant.dtype() == TN_F64) {
      return 0;
    }
    Constant& elements = *constant.ir().tensors[constant.id()].constant;
    const auto [entry, is_new] = magnitudes_.try_emplace(elements.id());
    if (is_new) {
      entry->second = greatest_magnitude(elements);
    }
    return entry->second;
  }

  // A mask of the lowest f32, or a tiny epsilon, which 16 bits would turn into infinity or zero.
  bool is_extreme(Expr value) {
    if (!is_constant(value)) {
      return extreme_.contains(value.id());
    }
    const double magnitude = magnitude_of(value);
    return magnitude > largest_ ||
           (magnitude < least_normal_ && rounded_to(precision_.dtype, magnitude) != magnitude);
  }

  // A bound that overflows away from the numbers that it limits still bounds none of them.
  bool is_idle_bound(const Node& node, size_t index) const {
    const std::string& name = node.schema->name;
    const bool is_lower = name == "maximum" || (name == "clamp" && index == 1);
    const bool is_upper = name == "minimum" || (name == "clamp" && index == 2);
    if (!is_lower && !is_upper) {
      return false;
    }
    const double bound = uniform_number(*graph_, graph_->input(node, index)).value_or(0);
    return is_lower ? bound < -largest_ : bound > largest_;
  }

  // A product ends a run of extreme values, unless they are its own weights or bias.
  bool ruins_product(const Node& node, size_t index) {
    const Expr input = graph_->input(node, index);
    if (node.schema->input(index).name != "bias") {
      return is_constant(input) && is_extreme(input);
    }
    if (node.schema->name.starts_with("attention")) {
      return false;
    }
    return is_constant(input) ? magnitude_of(input) > largest_ : is_extreme(input);
  }

  bool meets_extremes(const Node& node) {
    const bool is_product = sums_products(node);
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      if (is_float_operand(node, index) && !is_idle_bound(node, index) &&
          (is_product ? ruins_product(node, index) : is_extreme(graph_->input(node, index)))) {
        return true;
      }
    }
    return false;
  }

  bool is_table_lookup(const Node& node) const {
    return node.schema->name == "gather" && is_constant(graph_->input(node, 0));
  }

  // The 16-bit tensor that the value was cast from, or nothing.
  Expr narrow_source(Expr value) const {
    const Node* cast = graph_->producer(value, "cast");
    const Expr source = cast != nullptr ? graph_->input(*cast, 0) : Expr();
    return source && source.dtype() == precision_.dtype ? source : Expr();
  }

  // A constant that loses nothing in 16 bits counts as being there already.
  bool are_narrow(const std::vector<Expr>& operands) const {
    const auto is_narrow = [&](Expr operand) { return static_cast<bool>(narrow_source(operand)); };
    const auto is_allowed = [&](Expr operand) {
      const std::optional<double> number = uniform_number(*graph_, operand);
      return is_narrow(operand) || (number && rounded_to(precision_.dtype, *number) == *number);
    };
    return std::ranges::any_of(operands, is_narrow) && std::ranges::all_of(operands, is_allowed);
  }

  bool should_lower(const Node& node, const std::vector<Expr>& operands, bool needs_f32) const {
    // The most particular name counts first.
    const std::string_view former = former_name(*graph_, node);
    for (const std::string_view name :
         {std::string_view(node.label), std::string_view(node.schema->name), former}) {
      if (precision_.lowered.contains(name) || precision_.kept.contains(name)) {
        return precision_.lowered.contains(name);
      }
    }
    if (needs_f32 || node.schema->user_kernels != nullptr) {
      return false;
    }
    if (is_among(products, node)) {
      return true;
    }
    if (is_among(sensitive_operators, node) || former == "pow" || is_scattered_sum(node)) {
      return precision_.level >= 3;
    }
    if (is_among(exact_operators, node)) {
      return are_narrow(operands) || (precision_.level >= 2 && is_table_lookup(node));
    }
    return precision_.level >= 2;
  }

  Expr narrowed(Expr value) {
    if (const Expr source = narrow_source(value)) {
      return source;
    }
    const auto [entry, is_new] = narrowed_.try_emplace(value.id());
    if (is_new) {
      entry->second = value.cast(precision_.dtype);
    }
    return entry->second;
  }

  // A row that a finite bias hides must not become a row of minus infinity, which gives NaN.
  Expr narrowed_bias(Expr bias) {
    const auto [entry, is_new] = narrowed_biases_.try_emplace(bias.id());
    if (is_new) {
      const Expr is_hidden = apply("equal", {bias, bias.literal(-HUGE_VAL)});
      const Expr bounded = apply("clamp", {bias, bias.literal(-largest_), bias.literal(largest_)});
      entry->second = apply("select", {is_hidden, bias, bounded}).cast(precision_.dtype);
    }
    return entry->second;
  }

  void lower(const Node& node) {
    std::vector<TensorId> inputs = node.inputs;
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (is_float_operand(node, index)) {
        const Expr input = graph_->input(node, index);
        const bool is_mask = node.schema->name.starts_with("attention") &&
                             node.schema->input(index).name == "bias" && !narrow_source(input);
        inputs[index] = (is_mask ? narrowed_bias(input) : narrowed(input)).id();
      }
    }
    Ir& ir = graph_->ir();
    if (node.schema->name == "cast") {
      const Expr result = graph_->output(node);
      graph_->replace(result, Expr(ir, inputs[0]).cast(result.dtype()));
      return;
    }
    const std::vector<TensorId> outputs =
        ir.add_node(*node.schema, inputs, node.named_attributes());
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Expr result = graph_->output(node, index);
      graph_->replace(result, Expr(ir, outputs[index]).cast(result.dtype()));
    }
  }

  const Precision& precision_;
  double largest_;
  double least_normal_;
  Rewriter* graph_ = nullptr;
  std::unordered_set<TensorId> integral_;
  std::unordered_set<TensorId> extreme_;
  std::unordered_map<uint64_t, double> magnitudes_;  // by the id of a constant
  std::unordered_map<TensorId, Expr> narrowed_;
  std::unordered_map<TensorId, Expr> narrowed_biases_;
};

// The names in the lists that are no operator's, and label no node of the graph.
Names unmatched_names(const Ir& ir, const Precision& precision, const Registry& registry) {
  Names names = precision.lowered;
  names.insert(precision.kept.begin(), precision.kept.end());
  if (!names.empty()) {
    for (const Schema* schema : registry.list()) {
      names.erase(schema->name);
    }
    for (const Node& node : ir.nodes) {
      names.erase(node.label);
    }
  }
  return names;
}

}  // namespace

void check_precision_names(const Ir& ir, const Precision& precision, const Registry& registry) {
  if (const Names names = unmatched_names(ir, precision, registry); !names.empty()) {
    invalid("the precision lists have names of no operator and no node: {}",
            fmt::join(names, ", "));
  }
}

Ir mix_precision(Ir ir, const Precision& precision, const Registry& registry) {
  if (const Names names = unmatched_names(ir, precision, registry); !names.empty()) {
    log(TN_LOG_WARNING,
        "the precision lists name nodes that earlier passes removed or merged into others: {}",
        fmt::join(names, ", "));
  }
  Mixer mixer(precision);
  return Rewriter::sweep(std::move(ir), [&](Rewriter& graph, const Node& node) {
    mixer.visit(graph, node);
    return Expr();
  });
}

}  // namespace tenon::hal
