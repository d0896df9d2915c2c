// Constant folding. The host device computes each result, so folding has no arithmetic of its own.
//
// A result that comes from weights is not kept: it is a derived constant, computed when a device
// uploads or packs it. Folded weights thus never stand in memory beside the device's copy.
#include <algorithm>
#include <numeric>

#include "hal/base/log.h"
#include "hal/compiler/operator.h"
#include "hal/compiler/view_nodes.h"
#include "hal/passes/identity.h"
#include "hal/passes/passes.h"
#include "hal/passes/rewriter.h"

namespace tenon::hal {
namespace {

// Up to this size a constant is no weight, and other passes may want to read it.
constexpr int64_t small_bytes = 16 << 10;
// A result with more elements than its inputs is folded only up to this many.
constexpr int64_t most_grown_elements = 1 << 16;
// Mapping a derived constant maps its inputs, so this bounds both recursion and recomputation.
constexpr int deepest_derivation = 6;

// Runs a graph that has no input and one output.
std::shared_ptr<const std::byte> compute(Device& host, const Ir& ir) {
  const int64_t size = ir.tensors[ir.outputs[0].tensor].byte_count().value();
  const std::shared_ptr<Block> block = host.pool().take_exact(size);
  // Only lent: the pool would otherwise expect the block back once this memory is released.
  const auto memory = make_ref<Memory>(host, TN_MEMORY_IMPORTED, size, block);
  const auto stream = make_ref<Stream>(host, Options());
  const Binding output{memory.get()};
  make_ref<Operator>(host, ir, CompileOptions::without_passes())
      ->launch(*stream, {.outputs = {&output, 1}});
  stream->synchronize();
  return {block, block->host};
}

bool is_fixed(const Attribute& attribute) {
  const auto* dim = std::get_if<Dim>(&attribute);
  const auto* dims = std::get_if<Shape>(&attribute);
  return (dim == nullptr || dim->is_static()) && (dims == nullptr || is_static(*dims));
}

bool is_foldable(const Ir& ir, const Node& node) {
  const auto is_known = [&](TensorId id) {
    return id == TN_NO_TENSOR || (ir.tensors[id].constant && !is_empty(ir.tensors[id].shape));
  };
  const auto has_elements = [&](TensorId id) { return !is_empty(ir.tensors[id].shape); };
  return node.schema->user_kernels == nullptr && std::ranges::all_of(node.inputs, is_known) &&
         std::ranges::all_of(node.outputs, has_elements) &&
         std::ranges::all_of(node.attributes, is_fixed);
}

int64_t stored_count(const View& view) {
  return element_count(without_repeats(view).shape).value();
}

// One output of a node whose inputs are all constants, as a graph of its own.
class Folding {
 public:
  Folding(const Ir& parent, const Node& node, size_t output)
      : wanted_(parent.tensors[node.outputs[output]]), order_(wanted_.rank()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::vector<View> views;
    for (const TensorId id : node.inputs) {
      views.push_back(id == TN_NO_TENSOR ? View() : *parent.tensors[id].constant_view);
    }
    if (node.schema->shape_rule_name == "elementwise") {
      follow_storage(views);
    }
    std::vector<TensorId> inputs(views.size(), TN_NO_TENSOR);
    for (size_t index = 0; index < views.size(); ++index) {
      if (const Ref<Constant>& constant = parent.tensors[node.inputs[index]].constant) {
        inputs[index] = ir_.add_constant(*constant, views[index]);
        input_elements_ += stored_count(views[index]);
      }
    }
    ir_.add_output("", ir_.add_node(*node.schema, inputs, node.named_attributes())[output]);
    recipe_ = fmt::format("{} {}", output, operation_key(node));
  }

  bool is_worthwhile() const {
    return element_count(type().shape).value() <= std::max(input_elements_, most_grown_elements);
  }

  Expr add_result(Ir& parent, Device& host) const {
    std::vector<int64_t> inverse(order_.size());
    for (size_t axis = 0; axis < order_.size(); ++axis) {
      inverse[order_[axis]] = static_cast<int64_t>(axis);
    }
    const View view = View::dense(type()).transposed(inverse).broadcast_to(wanted_.shape);
    return {parent, parent.add_constant(*result(host), view)};
  }

 private:
  const TensorType& type() const { return ir_.tensors[ir_.outputs[0].tensor]; }

  // Works on the elements as they are stored: repeats once, and a transposed weight in its own
  // order, which also lets it share the result with the weight that it is tied to.
  void follow_storage(std::vector<View>& views) {
    std::vector<View*> given;
    for (View& view : views) {
      if (view.dtype != 0) {
        view = without_repeats(view.broadcast_to(wanted_.shape));
        given.push_back(&view);
      }
    }
    const View largest =
        **std::ranges::max_element(given, {}, [](const View* view) { return stored_count(*view); });
    if (largest.shape == wanted_.shape) {
      std::ranges::sort(order_, {}, [&](int64_t axis) {
        return std::pair(-largest.strides[axis].value(), axis);
      });
    }
    for (View* view : given) {
      *view = view->transposed(order_);
    }
  }

  Ref<Constant> result(Device& host) const {
    Constant* weight = nullptr;
    int depth = 1;
    for (const Tensor& tensor : ir_.tensors) {
      if (tensor.constant && tensor.constant->byte_count() > small_bytes) {
        weight = tensor.constant.get();
        depth = std::max(depth, weight->depth() + 1);
      }
    }
    // Half, so that a weight in 16 bits is still shared.
    const bool is_small = type().byte_count().value() <= small_bytes / 2;
    // A bad index must be found now, while the node can still be left for the launch to report.
    if (weight == nullptr || is_small || depth > deepest_derivation ||
        ir_.nodes[0].schema->indices) {
      return Constant::copy_of(type(), compute(host, ir_).get());
    }
    std::string recipe = fmt::format("{} {}", host.id(), recipe_);
    for (const TensorId id : ir_.nodes[0].inputs) {
      const Tensor& input = ir_.tensors[id];
      recipe +=
          input.constant ? constant_key(*input.constant, *input.constant_view, small_bytes) : "()";
    }
    return weight->derive(recipe, type(), depth,
                          [device = Ref(host), ir = ir_] { return compute(*device, ir); });
  }

  TensorType wanted_;
  std::vector<int64_t> order_;  // of the wanted dimensions in the graph's result
  Ir ir_;
  std::string recipe_;
  int64_t input_elements_ = 0;
};

class Folder {
 public:
  explicit Folder(const std::function<Ref<Device>()>& find_host) : find_host_(find_host) {}

  void visit(Rewriter& graph, const Node& node) {
    if (!is_foldable(graph.ir(), node) || fold_view(graph, node)) {
      return;
    }
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const Folding folding(graph.ir(), node, index);
      if (!folding.is_worthwhile() || !open_host()) {
        return;
      }
      try {
        graph.replace(graph.output(node, index), folding.add_result(graph.ir(), *host_));
      } catch (const Error& error) {
        if (error.status() != TN_ERROR_OUT_OF_RANGE && error.status() != TN_ERROR_UNSUPPORTED) {
          throw;
        }
        log(TN_LOG_INFO, "{} is not folded: {}", node.title(), error.what());
      }
    }
  }

 private:
  static bool fold_view(Rewriter& graph, const Node& node) {
    if (!is_view_node(node)) {
      return false;
    }
    Ir& ir = graph.ir();
    const Tensor input = ir.tensors[node.inputs[0]];
    const std::optional<View> view = view_result(ir, node, *input.constant_view);
    if (view) {
      graph.replace(graph.output(node), {ir, ir.add_constant(*input.constant, *view)});
    }
    return view.has_value();
  }

  // Without a host the graph is as right, and only slower.
  bool open_host() {
    if (!std::exchange(has_tried_host_, true)) {
      try {
        host_ = find_host_();
      } catch (const Error& error) {
        if (error.is_host_shortage()) {
          throw;
        }
        log(TN_LOG_WARNING, "constants are not folded, for want of a host: {}", error.what());
      }
    }
    return static_cast<bool>(host_);
  }

  const std::function<Ref<Device>()>& find_host_;
  Ref<Device> host_;
  bool has_tried_host_ = false;
};

}  // namespace

Ir fold_constants(Ir ir, const std::function<Ref<Device>()>& find_host) {
  Folder folder(find_host);
  return Rewriter::sweep(std::move(ir), [&](Rewriter& graph, const Node& node) {
    folder.visit(graph, node);
    return Expr();
  });
}

}  // namespace tenon::hal
