#include "hal/passes/fused_node.h"

#include <algorithm>
#include <map>

#include "hal/base/dtype.h"
#include "kernels/portable/planning/tile_program.h"

namespace tenon::hal {
namespace {

Schema make_fused_schema() {
  Schema schema{.name = portable::fused_operator.name, .version = portable::fused_operator.version};
  schema.inputs = {{.name = "inputs", .is_variadic = true, .overwritten_by = 0}};
  schema.outputs = {{.name = "results", .is_variadic = true}};
  schema.attributes = {{.name = "program", .type = AttributeType::integers},
                       {.name = "shape", .type = AttributeType::dims}};
  schema.shape_rule_name = "elementwise";
  return schema;
}

double literal_number(const Tensor& tensor) {
  const int64_t offset = tensor.constant_view->offset.value() * element_size(tensor.dtype);
  const double number = decode_element(tensor.dtype, tensor.constant->map().get() + offset);
  return tensor.dtype == TN_BOOL && number != 0 ? 1 : number;
}

portable::TileMember describe(const Ir& ir, const Node& node) {
  portable::TileMember member{*portable::find_tile_operator(node.schema->name),
                              ir.tensors[node.inputs[0]].dtype, ir.tensors[node.outputs[0]].dtype};
  for (const std::string_view name : {"rounding", "approximation"}) {
    if (node.schema->find_attribute(name)) {
      member.choice = node.text(name);
    }
  }
  if (node.schema->find_attribute("epsilon")) {
    member.epsilon = node.real("epsilon");
  }
  return member;
}

// Writes the program of a node that has its outputs, and gives it its inputs on the way.
class Translator {
 public:
  Translator(const Ir& ir, const Shape& shape, Node& fused)
      : ir_(ir), shape_(shape), fused_(fused) {}

  portable::TileProgram run(std::span<const FusedMember> members) {
    for (const auto& [node, level] : members) {
      portable::TileSources sources{portable::no_value, portable::no_value, portable::no_value};
      for (size_t index = 0; index < node->inputs.size(); ++index) {
        if (node->inputs[index] != TN_NO_TENSOR) {
          sources.at(index) = value_of(node->inputs[index], level);
        }
      }
      computed_[node->outputs[0]] = writer_.apply(describe(ir_, *node), sources);
    }
    for (int index = 0; index < std::ssize(fused_.outputs); ++index) {
      const TensorId output = fused_.outputs[index];
      writer_.store(index, ir_.tensors[output].dtype, computed_.at(output));
    }
    return writer_.finish();
  }

 private:
  int value_of(TensorId id, Level level) {
    const bool is_per_row = level != Level::full;
    if (const auto found = computed_.find(id); found != computed_.end()) {
      return is_per_row ? found->second : writer_.spread(found->second);
    }
    const Tensor& tensor = ir_.tensors[id];
    if (is_literal(tensor)) {
      return writer_.literal(literal_number(tensor), is_per_row);
    }
    const auto [entry, is_new] = loaded_.try_emplace({id, level});
    if (is_new) {
      const auto operand = static_cast<int>(fused_.outputs.size() + fused_.inputs.size());
      entry->second = writer_.load(operand, tensor.dtype, is_per_row);
      fused_.inputs.push_back(id);
      fused_.operand_shapes.push_back(shape_at(level, shape_));
    }
    return entry->second;
  }

  const Ir& ir_;
  const Shape& shape_;
  Node& fused_;
  portable::TileProgramWriter writer_;
  std::map<TensorId, int> computed_;
  std::map<std::pair<TensorId, Level>, int> loaded_;
};

std::shared_ptr<const Ir> make_body(const Ir& ir, std::span<const FusedMember> members,
                                    const Node& fused) {
  auto body = std::make_shared<Ir>();
  body->symbols = ir.symbols;
  std::map<TensorId, TensorId> names{{TN_NO_TENSOR, TN_NO_TENSOR}};
  const auto rename = [&](TensorId id) {
    const auto [entry, is_new] = names.try_emplace(id, body->tensors.size());
    if (is_new) {
      body->tensors.push_back(ir.tensors[id]);
    }
    return entry->second;
  };
  const auto port = [&](TensorId id) {
    return Port{"", rename(id), dense_strides(ir.tensors[id].shape)};
  };
  std::ranges::transform(fused.inputs, std::back_inserter(body->inputs), port);
  for (const FusedMember& member : members) {
    Node& node = body->nodes.emplace_back(*member.node);
    std::ranges::transform(node.inputs, node.inputs.begin(), rename);
    std::ranges::transform(node.outputs, node.outputs.begin(), rename);
  }
  std::ranges::transform(fused.outputs, std::back_inserter(body->outputs), port);
  return body;
}

}  // namespace

const Schema& fused_schema() {
  // Never destroyed, as the built-in schemas are not.
  static const auto* const schema = new Schema(make_fused_schema());
  return *schema;
}

Shape shape_at(Level level, Shape shape) {
  if (level == Level::kept) {
    shape.back() = 1;
  } else if (level == Level::dropped) {
    shape.pop_back();
  }
  return shape;
}

bool is_literal(const Tensor& tensor) {
  // Reading one element maps the whole constant, which may have to be computed first.
  constexpr int64_t most_bytes = 64;
  return tensor.constant && tensor.constant->byte_count() <= most_bytes &&
         element_count(without_repeats(*tensor.constant_view).shape) == 1;
}

Node make_fused_node(const Ir& ir, const Shape& shape, std::span<const FusedMember> members,
                     std::vector<TensorId> results) {
  // The last member's result goes first: nothing is read after it, so it can overwrite an input.
  const Node& last = *members.back().node;
  std::iter_swap(results.begin(), std::ranges::find(results, last.outputs[0]));
  Node fused{.schema = &fused_schema(), .label = last.label, .outputs = std::move(results)};
  const portable::TileProgram program = Translator(ir, shape, fused).run(members);
  fused.attributes = {to_shape(portable::encode(program)), shape};
  fused.body = make_body(ir, members, fused);
  return fused;
}

}  // namespace tenon::hal
