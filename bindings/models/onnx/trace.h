// One pass over a model, which builds Tenon graphs and runs each as soon as the next depends on it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "bindings/models/onnx/compiler.h"
#include "bindings/models/onnx/run.h"
#include "bindings/models/onnx/sizes.h"
#include "bindings/models/onnx/tensor.h"

namespace tenon::models::onnx {

// Shapes, pads and lists of axes are far shorter, and tables of indices are best left to Tenon.
inline constexpr int64_t most_known_elements = 64;

// Whether tensors of this dtype have their elements tracked as Dims.
constexpr bool is_tracked(tn_dtype dtype) {
  return dtype == TN_I64 || dtype == TN_I32 || dtype == TN_BOOL;
}

// How far a run has come. It outlives the passes that a Restart ends.
struct Route {
  Parts parts;    // that have run; a pass goes through them again, but only to learn the names
  Contract next;  // the symbols and substitutions of the part after those
};

class Trace {
 public:
  enum class Dependence : uint8_t { none, sizes, data };

  struct Record {
    tn_dtype dtype;  // 0 for a sequence
    Shape shape;
    Dependence dependence = Dependence::none;
    uint32_t handles = 0;
    // Its contents are in the first of these that it has, or else only in the current graph.
    const Weight* weight = nullptr;
    std::optional<Shape> elements;
    std::optional<std::string> bytes;
    std::optional<size_t> slot;
    std::optional<size_t> recipe;

    [[nodiscard]] bool is_sequence() const { return dtype == 0; }
    void require_tensor() const;
  };

  // At load there is no data, and the first part is compiled for guessed sizes.
  Trace(Compiler& compiler, Run& run, Route& route, bool has_data);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  Record& record(uint32_t index) { return records_[index]; }
  Sizes& sizes() { return sizes_; }
  [[nodiscard]] size_t part_index() const { return part_index_; }

  // The node of the model that new ones are labelled with.
  void set_origin(const NodeProto& node) { origin_ = &node; }

  Tensor input(tn_dtype dtype, Shape shape);
  Tensor weight(const Weight& weight);
  Tensor constant(tn_dtype dtype, const Dims& shape, std::string bytes);
  Tensor known(tn_dtype dtype, Shape shape, Shape elements);
  Tensors node(std::string_view name, const Tensors& inputs, const Settings& settings,
               uint32_t output_count);

  // The run's keys, as Run describes.
  [[nodiscard]] const Tensor& random_keys() const { return random_keys_; }
  // How many draws came before this one: of a node with a seed, or for null, of all those without.
  uint32_t count_draw(const NodeProto* seeded) { return draws_[seeded]++; }

  // In trace_sequences.cpp.
  Tensor sequence(const Tensors& items);
  Tensors items(const Tensor& sequence);

  // Whether Tenon can prove that a slice has `length` along its axis.
  bool gives_length(const Tensor& x, const Settings& bounds, int64_t axis, const Dim& length);

  // As the functions of Tensor describe.
  std::string_view contents(const Tensor& tensor);
  Dim measure(const Tensor& tensor);

  // Cuts the graph, and gives the i64 rows that `function` makes of the arguments' contents.
  Tensor on_host(const Tensors& arguments, HostFunction function, int64_t row_length);

  // Ends the last part.
  void finish(const Tensors& outputs, const Names& names);

 private:
  // A node that does not depend on data, which any graph can have again.
  struct Recipe {
    std::string name;
    std::vector<std::optional<uint32_t>> inputs;
    Settings settings;
    const NodeProto* origin;
    uint32_t first_output;
    uint32_t output_count;
  };

  // A Tenon graph under construction.
  struct Draft {
    Graph graph;
    std::unordered_map<uint32_t, tn_tensor_id> ids;     // by record
    std::unordered_map<int64_t, tn_tensor_id> scalars;  // by term
    std::vector<Part::Input> inputs;
    std::vector<const NodeProto*> origins;
  };

  Tensor add(Record record);
  [[nodiscard]] tn_tensor_type type_of(const Record& record) const;
  Shape adopt_shape(tn_tensor_id id, const Tensors& inputs, const Shape& all_dims);

  [[nodiscard]] std::vector<uint32_t> missing_from(const Draft& draft, uint32_t index) const;
  tn_tensor_id place(Draft& draft, uint32_t index);
  tn_tensor_id place_leaf(Draft& draft, const Record& leaf);
  tn_tensor_id place_elements(Draft& draft, const Record& leaf);
  std::vector<tn_tensor_id> place_node(Draft& draft, const Recipe& recipe);
  std::string evaluate(uint32_t index);

  Tensors held_items();
  void begin_part(size_t new_symbols);
  void add_output(uint32_t index, std::string_view name);
  void cut(const Tensors& needed, std::string_view need, std::optional<Part::Count> count);
  void end_part();

  Compiler& compiler_;
  Run& run_;
  Route& route_;
  bool has_data_;
  Sizes sizes_;
  const NodeProto* origin_ = nullptr;
  std::deque<Record> records_;
  std::deque<Recipe> recipes_;
  std::unordered_map<const Weight*, uint32_t> weights_;
  std::vector<uint32_t> data_records_;                   // that may still be in use
  std::map<uint32_t, std::vector<uint32_t>> sequences_;  // the items of those that may be in use
  size_t slot_count_ = 0;
  size_t part_index_ = 0;
  Draft draft_;
  Part part_;
  Tensor random_keys_;
  std::unordered_map<const NodeProto*, uint32_t> draws_;
};

// The result of a node, if it is small and follows from known integers. In folding.cpp.
std::optional<Tensor> fold(std::string_view name, const Tensors& inputs, const Settings& settings);

// Equates the sizes that a node needs to be equal, after Tenon has refused it. In agreement.cpp.
void make_sizes_agree(std::string_view name, const Tensors& inputs, const Settings& settings);
// Derives the sizes of a node's result that are none of its inputs', so that they are recognised.
void foresee_sizes(std::string_view name, const Tensors& inputs, const Settings& settings);

// The dims of the setting `name`; none if it is not given.
Shape find_setting(const Settings& settings, std::string_view name);

}  // namespace tenon::models::onnx
