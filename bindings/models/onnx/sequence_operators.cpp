// Operators on sequences. A sequence exists only while a model is imported, as a list of tensors,
// so these add no node but the slices and the joins.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "bindings/models/onnx/importer.h"
#include "bindings/models/onnx/model_limits.h"
#include "bindings/models/onnx/trace.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

Tensors items_of(const Node& node, size_t input) {
  return node.trace().items(node.input(input));
}

void output_sequence(Node& node, const Tensors& items, size_t output = 0) {
  const auto differs = [&](const Tensor& item) { return item.dtype() != items.front().dtype(); };
  require(std::ranges::none_of(items, differs), "the items of a sequence differ in dtype");
  node.output(output, node.trace().sequence(items));
}

// Counted from the front. Only an insertion may name the place behind the last item.
int64_t read_item_position(const Tensor& given, int64_t length, bool inserts) {
  const int64_t last = inserts ? length : length - 1;
  const int64_t position = given ? given.integer() : last;
  if (position < -length || position > last) {
    fail(TN_ERROR_OUT_OF_RANGE, "the position {} is out of range for a sequence of {} items",
         position, length);
  }
  return position < 0 ? position + length : position;
}

void lower_sequence_at(Node& node) {
  const Tensors items = items_of(node, 0);
  node.output(items[read_item_position(node.input(1), std::ssize(items), false)]);
}

void lower_sequence_insert(Node& node) {
  Tensors items = items_of(node, 0);
  const int64_t position = read_item_position(node.optional_input(2), std::ssize(items), true);
  items.insert(items.begin() + position, node.input(1));
  output_sequence(node, items);
}

void lower_sequence_erase(Node& node) {
  Tensors items = items_of(node, 0);
  items.erase(items.begin() + read_item_position(node.optional_input(1), std::ssize(items), false));
  output_sequence(node, items);
}

void lower_sequence_construct(Node& node) {
  require(node.input_count() != 0, "it needs at least one input");
  output_sequence(node, node.inputs());
}

void lower_sequence_length(Node& node) {
  node.output(node.from_dim(std::ssize(items_of(node, 0))));
}

// A vector lists the lengths. A scalar is that of every item but the last, which may be shorter.
Shape item_lengths(const Tensor& split, const Dim& size) {
  require(!split || (!is_float(split.dtype()) && split.rank() <= 1),
          "split must be an integer or a vector of them");
  if (split && split.rank() == 1) {
    return split.dims();
  }
  const Dim length = split ? split.dims()[0] : 1;
  require(length > 0, "split must be positive");
  Shape lengths;
  for (Dim start = 0; start < size; start = start + length) {
    limits::items.check(std::ssize(lengths) + 1);
    lengths.push_back(minimum(length, size - start));
  }
  return lengths;
}

void lower_split_to_sequence(Node& node) {
  const Tensor x = node.input(0);
  const Tensor split = node.optional_input(1);
  const int64_t axis = x.axis(node.integer("axis", 0));
  const Shape lengths = item_lengths(split, x.dim(axis));
  if (std::ranges::any_of(lengths, [](const Dim& length) { return length < 0; }) ||
      !equate(std::accumulate(lengths.begin(), lengths.end(), Dim(0)), x.dim(axis))) {
    reject(fmt::format("axis {} of {} does not split into the lengths {}", axis, to_text(x.shape()),
                       to_text(lengths)));
  }
  const bool keeps_axis = split || node.flag("keepdims", true);
  Tensors items;
  Dim start = 0;
  for (const Dim& length : lengths) {
    const Tensor item = x.slice(axis, start, start + length);
    items.push_back(keeps_axis ? item : item.squeeze(axis));
    start = start + length;
  }
  output_sequence(node, items);
}

void lower_concat_from_sequence(Node& node) {
  Tensors items = items_of(node, 0);
  require(!items.empty(), "the sequence is empty");
  const int64_t axis = node.integer("axis");
  if (node.flag("new_axis")) {
    for (Tensor& item : items) {
      item = item.unsqueeze(axis);
    }
  }
  node.output(concat(items, items.front().axis(axis)));
}

// The body takes an item of each input that is a sequence, and the whole of any other.
void lower_sequence_map(Node& node) {
  const size_t length = items_of(node, 0).size();
  std::vector<Tensors> columns;
  for (const Tensor& input : node.inputs()) {
    columns.push_back(input.is_sequence() ? node.trace().items(input) : Tensors(length, input));
    require(columns.back().size() == length, "the sequences differ in length");
  }
  std::vector<Tensors> outputs(node.output_count());
  for (size_t position = 0; position < length; ++position) {
    Tensors arguments;
    for (const Tensors& column : columns) {
      arguments.push_back(column[position]);
    }
    const Tensors results = node.call("body", arguments);
    require(results.size() == outputs.size(), "its body has the wrong number of outputs");
    for (size_t index = 0; index < results.size(); ++index) {
      outputs[index].push_back(results[index]);
    }
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    output_sequence(node, outputs[index], index);
  }
}

}  // namespace

void define_sequence_operators(Lowerings& lowerings) {
  const Lowerings own{
      {"ConcatFromSequence", 11, lower_concat_from_sequence},
      {"SequenceAt", 11, lower_sequence_at},
      {"SequenceConstruct", 11, lower_sequence_construct},
      {"SequenceEmpty", 11, [](Node& node) { output_sequence(node, {}); },
       [](const NodeInfo& node) { node.dtype("dtype", TN_F32); }},
      {"SequenceErase", 11, lower_sequence_erase},
      {"SequenceInsert", 11, lower_sequence_insert},
      {"SequenceLength", 11, lower_sequence_length},
      {"SequenceMap", 17, lower_sequence_map},
      {"SplitToSequence", 11, lower_split_to_sequence},
  };
  lowerings.insert(lowerings.end(), own.begin(), own.end());
}

}  // namespace tenon::models::onnx
