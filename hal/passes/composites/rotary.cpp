// Rotary embeddings: pairs (u, v) of features that become (u cos - v sin, v cos + u sin).
#include <algorithm>

#include "hal/operators/families.h"
#include "hal/passes/composites/rules.h"

namespace tenon::hal {
namespace {

// 32,768 positions of 128 features. Reading a larger table would be felt at load.
constexpr int64_t most_table_elements = int64_t{1} << 22;
// Between a table and its use come a cosine, a scale, casts, a lookup and a few views.
constexpr int most_table_steps = 16;

// The u or the v of every pair of a tensor, in row-major order.
struct PairMember {
  Expr source;  // the tensor, before any reshapes
  Shape shape;  // in which its last axis holds the features
  Dim pairs;
  bool is_adjacent;
  bool is_second;
};

bool is_on_last_axis(Rewriter& graph, const Node& node) {
  return node.integer("axis") == graph.input(node, 0).rank() - 1;
}

// One side of a tensor [..., R, 2].
PairMember side_of_pairs(Rewriter& graph, Expr whole, bool is_second) {
  Shape shape = whole.shape();
  shape.pop_back();
  const Dim pairs = std::exchange(shape.back(), shape.back() * 2);
  return {without_reshapes(graph, whole), shape, pairs, true, is_second};
}

std::optional<PairMember> member_of(Rewriter& graph, Expr value) {
  const Node* node = graph.producer(without_reshapes(graph, value));
  const std::string_view name = node != nullptr ? node->schema->name : std::string_view();
  if ((name != "slice" && name != "gather") || !is_on_last_axis(graph, *node)) {
    return std::nullopt;
  }
  const Expr whole = graph.input(*node, 0);
  const Dim features = whole.dim(-1);
  const bool holds_pairs = features == 2 && whole.rank() >= 2;
  if (name == "gather") {
    const std::optional<std::vector<double>> index = constant_elements(graph.input(*node, 1), 1);
    if (holds_pairs && index && !index->empty() && (index->front() == 0 || index->front() == 1)) {
      return side_of_pairs(graph, whole, index->front() == 1);
    }
    return std::nullopt;
  }
  const auto [start, length] = slice_range(*node, features);
  const int64_t step = node->integer("step");
  if (holds_pairs && length == 1) {
    return side_of_pairs(graph, whole, start == 1);
  }
  const bool is_adjacent = step == 2;
  const Dim second_start = is_adjacent ? 1 : length;
  if ((step != 1 && step != 2) || (start != 0 && start != second_start) ||
      !(length * 2).never_exceeds(features)) {
    return std::nullopt;
  }
  return PairMember{without_reshapes(graph, whole), whole.shape(), length, is_adjacent, start != 0};
}

// The first member, if the two are u and v of the same pairs and `concat` joins such members.
std::optional<PairMember> pair_of(Rewriter& graph, Expr u, Expr v, const Node& concat) {
  std::optional<PairMember> first = member_of(graph, u);
  const std::optional<PairMember> second = member_of(graph, v);
  if (!first || !second || first->is_second || !second->is_second ||
      !is_same(graph, first->source, second->source) || first->shape != second->shape ||
      first->pairs != second->pairs || first->is_adjacent != second->is_adjacent) {
    return std::nullopt;
  }
  const Dim width = first->is_adjacent ? 1 : first->pairs;
  const bool is_joined_back =
      graph.input(concat, 0).dim(-1) == width && graph.input(concat, 1).dim(-1) == width;
  return is_joined_back ? first : std::nullopt;
}

bool joins_two(Rewriter& graph, const Node* concat) {
  return concat != nullptr && concat->inputs.size() == 2 && is_on_last_axis(graph, *concat);
}

// x is [B, T, H, 2R] or [B, H, T, 2R], and the tables broadcast to it with R for 2R.
Expr rotate(Expr x, Expr cos, Expr sin, bool is_adjacent) {
  const Shape shape = padded(x.shape(), 4);
  const Shape table = padded(cos.shape(), 4);
  if (shape.size() != 4 || table.size() != 4 || !is_aligned(table, sin.shape()) ||
      table[3] * 2 != shape[3] || (table[1] != 1 && table[2] != 1) || x.dtype() == TN_F64) {
    return {};
  }
  const bool has_heads_first = table[2] != 1 || (table[1] == 1 && shape[2] == 1);
  const size_t tokens = has_heads_first ? 2 : 1;
  const auto by_token = [&](Expr angles) {
    const Expr rows = angles.reshape({table[0], table[tokens], table[3]}).cast(TN_F32);
    return rows.broadcast({table[0], shape[tokens], table[3]});
  };
  const Shape order = has_heads_first ? Shape{0, 2, 1, 3} : Shape{0, 1, 2, 3};
  const Expr rotated =
      apply("rotary", {x.reshape(shape).transpose(order), by_token(cos), by_token(sin)},
            {{"pairing", std::string(is_adjacent ? "adjacent" : "halves")}});
  return rotated.transpose(order).reshape(x.shape());
}

// `part` is u * cos - v * sin, perhaps with a last axis of 1 on which the pairs are stacked.
Expr rotate_members(const PairMember& member, Expr part, Expr cos, Expr sin) {
  Shape half = member.shape;
  half.back() = member.pairs;
  Shape stacked = half;
  stacked.push_back(1);
  if (!is_aligned(part.shape(), half)) {
    if (!is_aligned(part.shape(), stacked)) {
      return {};
    }
    for (Expr* table : {&cos, &sin}) {
      Shape shape = padded(table->shape(), 1);
      shape.pop_back();
      *table = table->reshape(shape);
    }
  }
  const Expr x = member.source.reshape(member.shape).slice(-1, 0, member.pairs * 2);
  return rotate(x, cos, sin, member.is_adjacent);
}

// concat(u * cos - v * sin, v * cos + u * sin)
Expr rotary_from_parts(Rewriter& graph, const Node& concat) {
  const Expr first = without_reshapes(graph, graph.input(concat, 0));
  const Expr second = without_reshapes(graph, graph.input(concat, 1));
  const Node* sub = graph.producer(first, "sub");
  const Node* add = graph.producer(second, "add");
  const Node* u_cos = sub != nullptr ? graph.producer(graph.input(*sub, 0), "mul") : nullptr;
  const Node* v_sin = sub != nullptr ? graph.producer(graph.input(*sub, 1), "mul") : nullptr;
  if (u_cos == nullptr || v_sin == nullptr || add == nullptr) {
    return {};
  }
  const auto is_second_part = [&](Expr u, Expr v, Expr cos, Expr sin) {
    return std::ranges::any_of(either_order(graph, *add), [&](const auto& terms) {
      return is_same(graph, other_factor(graph, terms.first, v), cos) &&
             is_same(graph, other_factor(graph, terms.second, u), sin);
    });
  };
  for (const auto& [u, cos] : either_order(graph, *u_cos)) {
    for (const auto& [v, sin] : either_order(graph, *v_sin)) {
      if (!has_same_count(u, first) || !has_same_count(v, first) ||
          !is_second_part(u, v, cos, sin)) {
        continue;
      }
      const std::optional<PairMember> member = pair_of(graph, u, v, concat);
      if (const Expr rotated = member ? rotate_members(*member, first, cos, sin) : Expr()) {
        return rotated.reshape(graph.output(concat).shape());
      }
    }
  }
  return {};
}

// Proves that a table as wide as the features gives both members of a pair the same number.
class TableCheck {
 public:
  TableCheck(Rewriter& graph, bool is_adjacent, CheckedTables& checked)
      : graph_(graph), is_adjacent_(is_adjacent), checked_(checked) {}

  bool holds_angles_twice(Expr table) {
    for (int step = 0; table && step < most_table_steps; ++step) {
      if (is_constant(table)) {
        const auto [entry, is_new] = checked_.try_emplace({table.id(), is_adjacent_});
        return entry->second = is_new ? has_equal_members(table) : entry->second;
      }
      const Node* node = graph_.producer(table);
      if (node == nullptr) {
        return false;
      }
      if (doubles_columns(*node)) {
        return true;
      }
      table = origin_of_columns(*node);
    }
    return false;
  }

 private:
  bool has_equal_members(Expr table) const {
    const std::optional<std::vector<double>> elements =
        constant_elements(table, most_table_elements);
    if (!elements) {
      return false;
    }
    const size_t distance = is_adjacent_ ? 1 : table.dim(-1).value() / 2;
    for (size_t start = 0; start < elements->size(); start += 2 * distance) {
      const double* first = elements->data() + start;
      if (!std::equal(first, first + distance, first + distance)) {
        return false;
      }
    }
    return true;
  }

  // Whether the value is some tensor twice over along the axis, which counts from the back.
  bool is_doubled(Expr value, int64_t axis) const {
    if (const Node* concat = graph_.producer(value, "concat")) {
      return concat->inputs.size() == 2 && concat->inputs[0] == concat->inputs[1] &&
             concat->integer("axis") == value.rank() + axis;
    }
    const Node* broadcast = graph_.producer(value, "broadcast");
    return broadcast != nullptr &&
           padded(graph_.input(*broadcast, 0).shape(), value.rank())[value.rank() + axis] == 1;
  }

  bool doubles_columns(const Node& node) const {
    const Expr table = graph_.output(node);
    if (node.schema->name != "reshape") {
      return node.schema->name == "concat" && !is_adjacent_ && is_doubled(table, -1);
    }
    const Expr stacked = graph_.input(node, 0);
    const int64_t axis = is_adjacent_ ? -1 : -2;
    return stacked.rank() >= 2 && stacked.dim(axis) == 2 &&
           stacked.dim(-1) * stacked.dim(-2) == table.dim(-1) && is_doubled(stacked, axis);
  }

  // The input of the same width whose equal columns stay equal in the node's result, or nothing.
  Expr origin_of_columns(const Node& node) const {
    const std::string& name = node.schema->name;
    const Expr table = graph_.output(node);
    Expr origin;
    if (name == "mul" || name == "div") {
      origin = as_scaled(graph_, table).value;
    } else if (name == "gather") {
      origin = graph_.input(node, is_on_last_axis(graph_, node) ? 1 : 0);
    } else if (name == "cos" || name == "sin" || name == "cast" || name == "reshape" ||
               name == "broadcast" || (name == "slice" && !is_on_last_axis(graph_, node)) ||
               (name == "transpose" && node.dims("permutation").back() == table.rank() - 1)) {
      origin = graph_.input(node, 0);
    }
    return origin && origin.rank() != 0 && origin.dim(-1) == table.dim(-1) ? origin : Expr();
  }

  Rewriter& graph_;
  bool is_adjacent_;
  CheckedTables& checked_;
};

// The u of a value whose pairs are (-v, u).
std::optional<PairMember> quarter_turn_of(Rewriter& graph, Expr value) {
  const Node* concat = graph.producer(without_reshapes(graph, value), "concat");
  if (!joins_two(graph, concat)) {
    return std::nullopt;
  }
  const auto [v, sign] = as_scaled(graph, without_reshapes(graph, graph.input(*concat, 0)));
  return sign == -1 ? pair_of(graph, graph.input(*concat, 1), v, *concat) : std::nullopt;
}

// x * cos + quarter_turn(x) * sin
Expr rotary_from_sum(Rewriter& graph, Expr result, const Node& straight, const Node& turned,
                     CheckedTables& checked) {
  for (const auto& [quarter_turn, sin] : either_order(graph, turned)) {
    const std::optional<PairMember> member = quarter_turn_of(graph, quarter_turn);
    if (!member || !has_same_count(quarter_turn, result) || result.rank() == 0) {
      continue;
    }
    const Dim features = member->pairs * 2;
    if (member->shape.back() != features || result.dim(-1) != features) {
      continue;
    }
    TableCheck check(graph, member->is_adjacent, checked);
    const auto angles_of = [&](Expr table) {
      if (table.rank() == 0 || table.dim(-1) != features || !check.holds_angles_twice(table)) {
        return Expr();
      }
      return member->is_adjacent ? table.slice(-1, 0, features, 2)
                                 : table.slice(-1, 0, member->pairs);
    };
    for (const auto& [x, cos] : either_order(graph, straight)) {
      if (!is_same(graph, without_reshapes(graph, x), member->source)) {
        continue;
      }
      const Expr cosines = angles_of(cos);
      const Expr sines = angles_of(sin);
      if (cosines && sines) {
        return rotate(x.reshape(result.shape()), cosines, sines, member->is_adjacent);
      }
    }
  }
  return {};
}

}  // namespace

Expr recognize_rotary(Rewriter& graph, const Node& node, CheckedTables& checked) {
  if (node.schema->name == "concat") {
    return joins_two(graph, &node) ? rotary_from_parts(graph, node) : Expr();
  }
  if (node.schema->name != "add") {
    return {};
  }
  for (const auto& [first, second] : either_order(graph, node)) {
    const Node* straight = graph.producer(first, "mul");
    const Node* turned = graph.producer(second, "mul");
    if (straight == nullptr || turned == nullptr) {
      break;
    }
    if (const Expr found =
            rotary_from_sum(graph, graph.output(node), *straight, *turned, checked)) {
      return found;
    }
  }
  return {};
}

}  // namespace tenon::hal
