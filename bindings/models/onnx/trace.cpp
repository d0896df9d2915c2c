#include "bindings/models/onnx/trace.h"

#include <algorithm>
#include <set>

#include "bindings/models/onnx/elements.h"
#include "bindings/models/onnx/model_limits.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

Dims to_tokens(const Shape& dims) {
  Dims tokens(dims.size());
  std::ranges::transform(dims, tokens.begin(), Sizes::token);
  return tokens;
}

NamedValues to_attributes(const Settings& settings) {
  NamedValues attributes;
  for (const Setting& setting : settings) {
    if (setting.kind == TN_VALUE_INTEGER) {
      attributes.push_back({setting.name, Sizes::token(setting.dims[0])});
    } else if (setting.kind == TN_VALUE_INTEGERS) {
      attributes.push_back({setting.name, to_tokens(setting.dims)});
    } else if (setting.kind == TN_VALUE_REAL) {
      attributes.push_back({setting.name, setting.real});
    } else {
      attributes.push_back({setting.name, setting.text});
    }
  }
  return attributes;
}

bool are_static(const Shape& dims) {
  return std::ranges::all_of(dims, &Dim::is_static);
}

void append(Shape& dims, const Shape& more) {
  dims.insert(dims.end(), more.begin(), more.end());
}

std::optional<Shape> tracked_elements(tn_dtype dtype, std::string_view bytes) {
  if (!is_tracked(dtype) || bytes.size() > most_known_elements * dtype_size(dtype)) {
    return std::nullopt;
  }
  return to_shape(decode_integers(dtype, bytes));
}

}  // namespace

Trace::Trace(Compiler& compiler, Run& run, Route& route, bool has_data)
    : compiler_(compiler), run_(run), route_(route), has_data_(has_data), sizes_(!has_data) {
  begin_part(0);
  random_keys_ = input(TN_I64, {Run::key_count});
}

// ---- Tensors ----

Tensor Trace::add(Record record) {
  limits::tensors.check(std::ssize(records_) + 1);
  const auto index = static_cast<uint32_t>(records_.size());
  if (record.dependence == Dependence::data) {
    data_records_.push_back(index);
  }
  records_.push_back(std::move(record));
  return {*this, index};
}

tn_tensor_type Trace::type_of(const Record& record) const {
  return dense(record.dtype, to_tokens(record.shape));
}

Tensor Trace::input(tn_dtype dtype, Shape shape) {
  return add({.dtype = dtype,
              .shape = std::move(shape),
              .dependence = Dependence::data,
              .slot = slot_count_++});
}

Tensor Trace::weight(const Weight& weight) {
  const auto [entry, is_new] = weights_.try_emplace(&weight, records_.size());
  if (!is_new) {
    return {*this, entry->second};
  }
  return add({.dtype = weight.type.dtype,
              .shape = to_shape(shape_of(weight.type)),
              .weight = &weight,
              .elements = tracked_elements(weight.type.dtype, weight.bytes)});
}

Tensor Trace::constant(tn_dtype dtype, const Dims& shape, std::string bytes) {
  if (bytes.size() != dense_size(dense(dtype, shape))) {
    fail(TN_ERROR_INVALID_ARGUMENT, "{} values do not fill the shape {}",
         bytes.size() / dtype_size(dtype), to_text(to_shape(shape)));
  }
  Record made{.dtype = dtype, .shape = to_shape(shape), .elements = tracked_elements(dtype, bytes)};
  made.bytes = std::move(bytes);
  return add(std::move(made));
}

Tensor Trace::known(tn_dtype dtype, Shape shape, Shape elements) {
  const Dependence dependence = are_static(elements) ? Dependence::none : Dependence::sizes;
  return add({.dtype = dtype,
              .shape = std::move(shape),
              .dependence = dependence,
              .elements = std::move(elements)});
}

Tensors Trace::node(std::string_view name, const Tensors& inputs, const Settings& settings,
                    uint32_t output_count) {
  const auto first_output = static_cast<uint32_t>(records_.size());
  Recipe recipe{std::string(name), {}, settings, origin_, first_output, output_count};
  Shape all_dims;
  for (const Setting& setting : settings) {
    append(all_dims, setting.dims);
  }
  Dependence dependence = are_static(all_dims) ? Dependence::none : Dependence::sizes;
  for (const Tensor& input : inputs) {
    recipe.inputs.push_back(input ? std::optional(input.index()) : std::nullopt);
    if (input) {
      place(draft_, input.index());
      append(all_dims, input.shape());
      dependence = std::max(dependence, records_[input.index()].dependence);
    }
  }

  std::vector<tn_tensor_id> ids;
  try {
    ids = place_node(draft_, recipe);
  } catch (const Error&) {
    // Only with every size a number is the refusal sure to be real.
    if (!are_static(all_dims)) {
      make_sizes_agree(name, inputs, settings);
      Sizes::fix(all_dims);
    }
    throw;
  }
  foresee_sizes(name, inputs, settings);

  std::optional<size_t> kept;
  if (dependence != Dependence::data) {
    kept = recipes_.size();
    recipes_.push_back(std::move(recipe));
  }
  Tensors outputs;
  for (const tn_tensor_id id : ids) {
    outputs.push_back(add({.dtype = draft_.graph.type(id).dtype,
                           .shape = adopt_shape(id, inputs, all_dims),
                           .dependence = dependence,
                           .recipe = kept}));
  }
  return outputs;
}

// A guard could not test a size that only Tenon can compute, so what it comes from is fixed: the
// same axes of the first input if that will do, as it does for windows.
Shape Trace::adopt_shape(tn_tensor_id id, const Tensors& inputs, const Shape& all_dims) {
  const Dims tokens = shape_of(draft_.graph.type(id));
  Shape shape;
  Shape sources;
  for (size_t axis = 0; axis < tokens.size(); ++axis) {
    if (const std::optional<Dim> dim = sizes_.from_token(tokens[axis])) {
      shape.push_back(*dim);
    } else if (!inputs.empty() && inputs[0].shape().size() == tokens.size()) {
      sources.push_back(inputs[0].shape()[axis]);
    }
  }
  if (shape.size() != tokens.size()) {
    Sizes::fix(sources);
    Sizes::fix(all_dims);
    fail(TN_ERROR_INTERNAL, "a node of fixed sizes has a symbolic result");
  }
  return shape;
}

bool Trace::gives_length(const Tensor& x, const Settings& bounds, int64_t axis, const Dim& length) {
  const auto is_fixed = [](const Setting& bound) { return are_static(bound.dims); };
  if (x.dim(axis).is_static() && std::ranges::all_of(bounds, is_fixed)) {
    return true;
  }
  const tn_tensor_id trial =
      draft_.graph.node("slice", {place(draft_, x.index())}, to_attributes(bounds));
  return draft_.graph.type(trial).shape[axis] == Sizes::token(length);
}

// ---- Tensors in graphs ----

// The records that must be placed for this one, makers first.
std::vector<uint32_t> Trace::missing_from(const Draft& draft, uint32_t index) const {
  std::set<uint32_t> missing;
  std::vector<uint32_t> pending{index};
  while (!pending.empty()) {
    const uint32_t next = pending.back();
    pending.pop_back();
    if (draft.ids.contains(next) || !missing.insert(next).second || !records_[next].recipe) {
      continue;
    }
    for (const std::optional<uint32_t>& input : recipes_[*records_[next].recipe].inputs) {
      if (input) {
        pending.push_back(*input);
      }
    }
  }
  return {missing.begin(), missing.end()};
}

tn_tensor_id Trace::place(Draft& draft, uint32_t index) {
  for (const uint32_t missing : missing_from(draft, index)) {
    const Record& placed = records_[missing];
    if (!placed.recipe) {
      draft.ids[missing] = place_leaf(draft, placed);
    } else if (!draft.ids.contains(missing)) {
      place_node(draft, recipes_[*placed.recipe]);
    }
  }
  return draft.ids.at(index);
}

tn_tensor_id Trace::place_leaf(Draft& draft, const Record& leaf) {
  leaf.require_tensor();
  if (leaf.weight != nullptr) {
    return draft.graph.constant(leaf.weight->constant);
  }
  if (leaf.elements) {
    return place_elements(draft, leaf);
  }
  if (leaf.bytes) {
    return draft.graph.constant(compiler_.constant(type_of(leaf), *leaf.bytes));
  }
  draft.inputs.push_back({leaf.slot.value()});
  try {
    return draft.graph.input("", type_of(leaf));
  } catch (const Error&) {
    Sizes::fix(leaf.shape);  // the largest that many symbols allow may overflow
    throw;
  }
}

// A symbolic element is a scalar that each launch gives.
tn_tensor_id Trace::place_elements(Draft& draft, const Record& leaf) {
  Graph& graph = draft.graph;
  if (are_static(*leaf.elements)) {
    return graph.constant(
        compiler_.constant(type_of(leaf), encode(leaf.dtype, fixed(*leaf.elements))));
  }
  const tn_tensor_type single = dense(TN_I64, {1});
  std::vector<tn_tensor_id> pieces;
  for (const Dim& element : *leaf.elements) {
    const Formula size = Sizes::formula(element);
    if (size.is_number()) {
      pieces.push_back(
          graph.constant(compiler_.constant(single, encode(TN_I64, Dims{size.number}))));
      continue;
    }
    tn_tensor_id& scalar = draft.scalars[size.term];
    if (scalar == TN_NO_TENSOR) {
      scalar = graph.input("size", single);
      draft.inputs.push_back({std::nullopt, size});
    }
    pieces.push_back(scalar);
  }
  const tn_tensor_id joined = pieces.size() == 1 ? pieces[0] : graph.node("concat", pieces);
  const tn_tensor_id shaped = graph.node("reshape", {joined}, {{"shape", fixed(leaf.shape)}});
  return leaf.dtype == TN_I64 ? shaped : graph.node("cast", {shaped}, {{"dtype", leaf.dtype}});
}

// Its inputs are placed already.
std::vector<tn_tensor_id> Trace::place_node(Draft& draft, const Recipe& recipe) {
  std::vector<tn_tensor_id> inputs;
  for (const std::optional<uint32_t>& input : recipe.inputs) {
    inputs.push_back(input ? draft.ids.at(*input) : TN_NO_TENSOR);
  }
  std::vector<tn_tensor_id> outputs =
      draft.graph.node_with_outputs(recipe.output_count, recipe.name, inputs,
                                    to_attributes(recipe.settings), label_of(*recipe.origin));
  for (uint32_t output = 0; output < recipe.output_count; ++output) {
    draft.ids[recipe.first_output + output] = outputs[output];
  }
  if (draft.origins.empty() || draft.origins.back() != recipe.origin) {
    draft.origins.push_back(recipe.origin);
  }
  return outputs;
}

// ---- Contents ----

// What depends on no data is computed apart, once, and the main graph stays whole.
std::string Trace::evaluate(uint32_t index) {
  Draft apart{compiler_.new_graph()};
  Shape dims;
  for (const uint32_t source : missing_from(apart, index)) {
    const Record& used = records_[source];
    append(dims, used.elements.value_or(Shape()));
    for (const Setting& setting : used.recipe ? recipes_[*used.recipe].settings : Settings()) {
      append(dims, setting.dims);
    }
  }
  Sizes::fix(dims);
  const tn_tensor_id id = place(apart, index);
  return compiler_.evaluate(apart.graph, id);
}

std::string_view Trace::contents(const Tensor& tensor) {
  Record& read = records_[tensor.index()];
  if (const Dim count = tensor.count(); count.is_static()) {
    limits::list_length.check(count.fixed());
  }
  if (read.weight != nullptr) {
    return read.weight->bytes;
  }
  if (read.bytes) {
    return *read.bytes;
  }
  if (read.dependence != Dependence::data) {
    read.bytes =
        read.elements ? encode(read.dtype, fixed(*read.elements)) : evaluate(tensor.index());
    return *read.bytes;
  }
  if (!read.slot) {
    cut({tensor}, "the values of a tensor", std::nullopt);
  }
  if (!has_data_) {
    throw NeedsRun();
  }
  Sizes::fix(read.shape);
  read.bytes = run_.contents(*read.slot);
  part_.contents.emplace_back(*read.slot, *read.bytes);
  return *read.bytes;
}

Dim Trace::measure(const Tensor& tensor) {
  const Record& read = records_[tensor.index()];
  if (read.elements || read.dependence == Dependence::none) {
    return tensor.dims()[0];
  }
  cut({tensor}, "a size that depends on data", Part::Count());
  return sizes_.symbol(sizes_.contract().symbols.size() - 1);
}

Tensor Trace::on_host(const Tensors& arguments, HostFunction function, int64_t row_length) {
  cut(arguments, "its inputs on the host", Part::Count{{}, std::move(function), row_length});
  return input(TN_I64, {sizes_.symbol(sizes_.contract().symbols.size() - 1), row_length});
}

// ---- Parts ----

void Trace::begin_part(size_t new_symbols) {
  const bool has_run = part_index_ < route_.parts.size();
  if (!has_run) {
    std::vector<Symbol>& symbols = route_.next.symbols;
    if (part_index_ != 0) {
      symbols = sizes_.contract().symbols;
    }
    if (new_symbols != 0) {
      symbols.push_back(symbol_around(run_.sizes().back(), true, false));
    }
  }
  part_ = {};
  draft_ = {compiler_.new_graph()};
  sizes_.begin_part(draft_.graph, has_run ? route_.parts[part_index_]->contract : route_.next,
                    run_.sizes());
}

void Trace::add_output(uint32_t index, std::string_view name) {
  try {
    draft_.graph.output(std::string(name), place(draft_, index));
  } catch (const Error&) {
    // Tenon does not see the guards, without which a difference of sizes may be negative.
    Sizes::fix(records_[index].shape);
    throw;
  }
  Part::Output& output = part_.outputs.emplace_back(records_[index].dtype);
  for (const Dim& dim : records_[index].shape) {
    output.shape.push_back(Sizes::formula(dim));
  }
}

// Every tensor that depends on data, and that something still holds, gets a slot.
void Trace::cut(const Tensors& needed, std::string_view need, std::optional<Part::Count> count) {
  const auto give_slot = [&](uint32_t index) {
    if (!records_[index].slot) {
      add_output(index, "");
      records_[index].slot = slot_count_++;
    }
    return *records_[index].slot;
  };
  const Tensors kept_alive = held_items();
  std::vector<uint32_t> held;
  for (const uint32_t index : data_records_) {
    if (records_[index].handles != 0) {
      give_slot(index);
      held.push_back(index);
    } else if (records_[index].slot) {
      part_.spent_slots.push_back(*records_[index].slot);
    }
  }
  data_records_ = std::move(held);
  const bool adds_symbol = count.has_value();
  if (count) {
    for (const Tensor& tensor : needed) {
      count->arguments.push_back(give_slot(tensor.index()));
    }
  }
  part_.count = std::move(count);
  part_.reason = fmt::format("{} needs {}", title_of(*origin_), need);
  end_part();
  if (!has_data_) {
    throw NeedsRun();
  }
  begin_part(adds_symbol ? 1 : 0);
}

void Trace::finish(const Tensors& outputs, const Names& names) {
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (outputs[index].is_sequence()) {
      fail(TN_ERROR_UNSUPPORTED, "'{}' is a sequence, and a result must be a tensor", names[index]);
    }
    add_output(outputs[index].index(), names[index]);
  }
  end_part();
}

void Trace::end_part() {
  if (part_index_++ < route_.parts.size()) {
    return;
  }
  part_.contract = sizes_.contract();
  part_.inputs = std::move(draft_.inputs);
  try {
    if (!part_.outputs.empty()) {
      part_.compiled = compiler_.compile(draft_.graph, draft_.origins);
    }
  } catch (const Error& error) {
    // A device may decline the largest sizes that the symbols allow, and yet take this run's.
    if (!part_.contract.free_symbols.empty()) {
      report(TN_LOG_INFO, "compiling for fixed sizes, since symbols failed: {}", error.what());
    }
    sizes_.fix_all();
    throw;
  }
  const auto part = std::make_shared<const Part>(std::move(part_));
  route_.parts.push_back(part);
  route_.next = {};
  if (has_data_ && !run_.try_launch(*part)) {
    fail(TN_ERROR_INTERNAL, "a graph does not serve the run that it was compiled for");
  }
}

}  // namespace tenon::models::onnx
