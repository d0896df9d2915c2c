// Seeded graphs of views, copies, scatters and state, against a model that keeps every tensor
// apart. Storage assignment and the memory plan share and overwrite as much as they can, and any
// mistake there changes a value here.
#include <algorithm>
#include <numeric>
#include <random>

#include "tests/unit/hal/rig.h"

namespace tenon::testing {
namespace {

// Every tensor is a matrix of small integers, so all arithmetic is exact.
struct Matrix {
  int64_t rows;
  int64_t columns;
  Floats values;

  float at(int64_t row, int64_t column) const { return values[row * columns + column]; }
};

Matrix generate(int64_t rows, int64_t columns,
                const std::function<float(int64_t, int64_t)>& element) {
  Matrix matrix{rows, columns};
  for (int64_t index = 0; index < rows * columns; ++index) {
    matrix.values.push_back(element(index / columns, index % columns));
  }
  return matrix;
}

struct Known {
  tn_tensor_id id;
  Matrix value;
};

class RandomGraph {
 public:
  RandomGraph(const Rig& rig, uint32_t seed) : rig_(rig), random_(seed), graph_(rig.runtime) {}

  void check() {
    const int64_t side = pick(1, 4);
    const int64_t dim = pick(0, 1) == 0 ? side : graph_.symbol("side", 0, 6);
    for (int input = 0; input < input_count; ++input) {
      const Matrix value = generate(side, side, [&](int64_t, int64_t) { return pick(-9, 9); });
      known_.push_back({graph_.input("", f32({dim, dim})), value});
    }
    for (int64_t count = pick(1, 12); count > 0; --count) {
      add_node(any());
    }
    launch_and_compare(dim == side ? Dims{} : Dims{side});
  }

 private:
  static constexpr int input_count = 3;

  int64_t pick(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  Known any() { return known_[pick(0, std::ssize(known_) - 1)]; }

  Known any_like(const Known& model) {
    while (true) {
      if (Known other = any(); shape_of(graph_.type(other.id)) == shape_of(graph_.type(model.id))) {
        return other;
      }
    }
  }

  void add(const std::string& name, const std::vector<tn_tensor_id>& inputs,
           const NamedValues& attributes, Matrix value) {
    known_.push_back({graph_.node(name, inputs, attributes), std::move(value)});
  }

  void add_node(const Known& x) {
    const Matrix& a = x.value;
    const Known y = any_like(x);
    const Matrix& b = y.value;
    const Dims shape = shape_of(graph_.type(x.id));
    switch (pick(0, 7)) {
      case 0:
        return add("sub", {x.id, y.id}, {}, generate(a.rows, a.columns, [&](auto i, auto j) {
                     return a.at(i, j) - b.at(i, j);
                   }));
      case 1:
        return add("transpose", {x.id}, {{"permutation", {1, 0}}},
                   generate(a.columns, a.rows, [&](auto i, auto j) { return a.at(j, i); }));
      case 2:
        return add("reshape", {x.id}, {{"shape", {shape[1], shape[0]}}},
                   {a.columns, a.rows, a.values});
      case 3:
        return add(
            "slice", {x.id}, {{"start", -1}, {"end", INT64_MIN}, {"step", -1}},
            generate(a.rows, a.columns, [&](auto i, auto j) { return a.at(a.rows - 1 - i, j); }));
      case 4:
        return add(
            "slice", {x.id}, {{"axis", 1}, {"start", 1}, {"step", 2}},
            generate(a.rows, a.columns / 2, [&](auto i, auto j) { return a.at(i, 1 + 2 * j); }));
      case 5:
        return add("concat", {x.id, y.id}, {{"axis", 1}},
                   generate(a.rows, 2 * a.columns, [&](auto i, auto j) {
                     return j < a.columns ? a.at(i, j) : b.at(i, j - a.columns);
                   }));
      case 6:
        return add("copy", {x.id}, {}, a);
      default:
        return add_scatter(x, y, shape[0]);
    }
  }

  // Adds the rows of y, last first, to those of x.
  void add_scatter(const Known& x, const Known& y, int64_t rows) {
    const tn_tensor_id order = graph_.node("iota", {}, {{"length", rows}, {"dtype", "i32"}});
    const tn_tensor_id reversed =
        graph_.node("slice", {order}, {{"start", -1}, {"end", INT64_MIN}, {"step", -1}});
    const Matrix& a = x.value;
    add("scatter", {x.id, reversed, y.id}, {{"reduction", "add"}},
        generate(a.rows, a.columns,
                 [&](auto i, auto j) { return a.at(i, j) + y.value.at(a.rows - 1 - i, j); }));
  }

  void launch_and_compare(const Dims& symbols) {
    // Each binding starts one element into its memory half of the time, which no device likes.
    const auto shift = static_cast<uint64_t>(pick(0, 1));
    std::vector<Memory> memories;
    std::vector<Floats> expected;
    const auto bind = [&](Floats before, Floats after) {
      before.insert(before.begin(), shift, 77);
      after.insert(after.begin(), shift, 77);
      expected.push_back(after);
      return Binding(memories.emplace_back(rig_.upload(before)), shift * sizeof(float));
    };
    std::vector<Binding> inputs;
    for (int index = 0; index < input_count; ++index) {
      const Known& input = known_[index];
      const bool is_state = pick(0, 1) == 1;
      const Known after = is_state ? any_like(input) : input;
      if (is_state) {
        graph_.update_state(input.id, after.id);
      }
      inputs.push_back(bind(input.value.values, after.value.values));
    }
    std::vector<Binding> outputs;
    for (const Known& output : {known_.back(), any(), any()}) {
      graph_.output("", output.id);
      outputs.push_back(bind(Floats(output.value.values.size(), 55), output.value.values));
    }
    graph_.compile(rig_.device).launch(rig_.stream, inputs, outputs, symbols);
    for (size_t index = 0; index < memories.size(); ++index) {
      CAPTURE(index);
      CHECK(rig_.read(memories[index]) == expected[index]);
    }
  }

  const Rig& rig_;
  std::mt19937 random_;
  Graph graph_;
  std::vector<Known> known_;
};

void check_seeds(const Rig& rig, uint32_t count) {
  for (uint32_t seed = 0; seed < count; ++seed) {
    CAPTURE(seed);
    RandomGraph(rig, seed).check();
  }
}

}  // namespace

TEST_CASE("random graphs match the model on a driver that takes anything") {
  check_seeds(Rig(), 2000);
}

TEST_CASE("random graphs match the model on drivers that refuse strides and alignments") {
  check_seeds(Rig("cpu"), 500);
  for (const std::string profile : {"ascend", "cambricon", "kunlun"}) {
    CAPTURE(profile);
    check_seeds(Rig("sim", {{"profile", profile}}), 100);
  }
}

}  // namespace tenon::testing
