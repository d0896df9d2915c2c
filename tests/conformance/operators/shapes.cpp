#include "tests/conformance/operators/shapes.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "tests/conformance/operators/tolerance.h"

namespace tenon::conformance {
namespace {

using Written = schemas::Case;

// Past the 65,535 blocks that one dimension of a grid may have.
constexpr int64_t very_long = 70001;
// What the oracle sums in a fraction of a second.
constexpr double most_terms = 8e6;
// A usual epsilon or scale is so small that a kernel which ignored it would pass.
constexpr double unusual_real = 12.5;

// Dimensions of one size are taken to be the same dimension.
Written substituted(Written written, const Written& pattern, int64_t from, int64_t to) {
  for (size_t input = 0; input < written.inputs.size(); ++input) {
    for (size_t axis = 0; axis < written.inputs[input].shape.size(); ++axis) {
      if (pattern.inputs[input].shape[axis] == from) {
        written.inputs[input].shape[axis] = to;
      }
    }
  }
  return written;
}

Written with_all_shapes(Written written, const Dims& shape) {
  for (schemas::CaseInput& input : written.inputs) {
    input.shape = shape;
  }
  return written;
}

Written named(Written written, std::string name) {
  written.name = std::move(name);
  return written;
}

// The first place where a size appears, as in "a.1".
std::string dimension_name(const schemas::Schema& schema, const Written& written, int64_t size) {
  for (const schemas::CaseInput& input : written.inputs) {
    if (const auto found = std::ranges::find(input.shape, size); found != input.shape.end()) {
      const auto part = schema.inputs[input.operand].variadic
                            ? std::to_string(&input - written.inputs.data())
                            : std::string();
      return fmt::format("{}{}.{}", schema.inputs[input.operand].name, part,
                         found - input.shape.begin());
    }
  }
  return {};
}

std::vector<Value> values_to_try(const schemas::Attribute& attribute, int64_t rank) {
  if (attribute.type == "flag") {
    return {0, 1};
  }
  if (attribute.type == "real") {
    return {Value(unusual_real)};
  }
  if (attribute.type == "axis") {
    return rank > 2 ? std::vector<Value>{0, 1, -1} : std::vector<Value>{0, -1};
  }
  if (attribute.type == "axes") {
    return {Dims{}, Dims{0}, Dims{-1}, Dims{0, 1}, Dims{-1, 0}, Dims{0, 1, 2}};
  }
  return attribute.choices;
}

std::string label(const schemas::Attribute& attribute, const Value& value) {
  if (attribute.type == "dtype") {
    return attribute.name + "=" + dtype_name(static_cast<tn_dtype>(value.integer()));
  }
  if (attribute.type == "axes") {
    const Dims axes = value.integers();
    return fmt::format("{}={}", attribute.name,
                       axes.empty() ? "none" : fmt::to_string(fmt::join(axes, "_")));
  }
  return attribute.name + "=" + show(value);
}

}  // namespace

tn_dtype primary_dtype(const schemas::Schema& schema) {
  const std::vector<tn_dtype> dtypes = schemas::main_dtypes(schema);
  for (const tn_dtype preferred : {TN_F32, TN_I32}) {
    if (std::ranges::count(dtypes, preferred) != 0) {
      return preferred;
    }
  }
  return dtypes.at(0);
}

int64_t input_elements(const Written& written) {
  int64_t total = 0;
  for (const schemas::CaseInput& input : written.inputs) {
    total += count_of_shape(input.shape);
  }
  return total;
}

ShapeDeriver::ShapeDeriver(Runtime runtime, std::shared_ptr<const schemas::Schema> schema)
    : runtime_(std::move(runtime)), schema_(std::move(schema)), first_(schema_->cases.front()) {
  if (schema_->shape_rule == "elementwise") {
    first_ = with_all_shapes(first_, {3, 5});
  }
  for (const schemas::CaseInput& input : first_.inputs) {
    for (const int64_t size : input.shape) {
      if (size > 1 && std::ranges::count(distinct_, size) == 0) {
        distinct_.push_back(size);
      }
    }
  }
  std::ranges::sort(distinct_, std::greater());
  body_ = resized(first_, distinct_, {37, 11});
}

Trial ShapeDeriver::primary_trial(const Written& written) const {
  return make_trial(schema_, written, schemas::plain_typing(*schema_, primary_dtype(*schema_)));
}

bool ShapeDeriver::accepts(const Written& proposal) const {
  const Trial trial = primary_trial(proposal);
  // An empty axis has no valid index.
  return infer(runtime_, trial) && std::ranges::none_of(trial.inputs, [&](const TrialInput& input) {
           return !trial.operand(input).indexes.empty() && trial.index_extent(input) == 0;
         });
}

Written ShapeDeriver::resized(Written start, const Dims& from, const Dims& to) const {
  for (size_t index = 0; index < std::min(from.size(), to.size()); ++index) {
    Written proposal = substituted(start, first_, from[index], to[index]);
    if (accepts(proposal)) {
      start = std::move(proposal);
    }
  }
  return start;
}

// Growing a dimension that the first input lacks, such as a filter's, can square the work.
bool ShapeDeriver::is_affordable(const Written& proposal, int64_t size) const {
  const Trial trial = primary_trial(proposal);
  const auto outputs = infer(runtime_, trial);
  if (!outputs || std::ranges::count(first_.inputs.front().shape, size) != 0) {
    return true;
  }
  const Dims result = shape_of(outputs->front());
  return static_cast<double>(count_of_shape(result)) * reduction_length(trial, result) <=
         most_terms;
}

// One other dimension keeps a size of 2, so that strides still matter.
Written ShapeDeriver::shrunk_around(Written proposal, int64_t size) const {
  Dims others(distinct_.rbegin(), distinct_.rend());
  std::erase(others, size);
  proposal = resized(proposal, others, Dims(others.size(), 2));
  return resized(proposal, others, Dims(others.empty() ? 0 : others.size() - 1, 1));
}

std::vector<Written> ShapeDeriver::one_dimension_changed() const {
  std::vector<Written> proposals;
  for (const int64_t size : distinct_) {
    const std::string dimension = dimension_name(*schema_, first_, size);
    for (const int64_t to : Dims{0, 1, 64, 257, very_long}) {
      Written proposal = substituted(first_, first_, size, to);
      if (to == very_long) {
        proposal = shrunk_around(proposal, size);
        proposal.dtypes = {primary_dtype(*schema_)};
      }
      if (is_affordable(proposal, size)) {
        proposals.push_back(named(proposal, fmt::format("{}={}", dimension, to)));
      }
    }
  }
  return proposals;
}

std::vector<Written> ShapeDeriver::broadcasts() const {
  std::vector<Written> proposals;
  const Dims& full = body_.inputs.front().shape;
  for (size_t index = 0; index < body_.inputs.size(); ++index) {
    const std::string& name = schema_->inputs[body_.inputs[index].operand].name;
    for (const auto& [form, shape] :
         {std::pair("row", Dims{full[1]}), {"column", Dims{full[0], 1}}, {"scalar", Dims{}}}) {
      proposals.push_back(named(body_, fmt::format("{}_is_a_{}", name, form)));
      proposals.back().inputs[index].shape = shape;
    }
  }
  proposals.push_back(named(with_all_shapes(body_, {2, 1, 3, 1, 2, 1, 2, 1}), "interleaved"));
  proposals.back().inputs.back().shape = {2, 1, 2, 1, 3, 1, 2};
  return proposals;
}

std::vector<Written> ShapeDeriver::sizes() const {
  if (distinct_.empty()) {
    return {};
  }
  std::vector<Written> proposals = one_dimension_changed();
  proposals.push_back(named(with_all_shapes(first_, {}), "scalar"));
  proposals.push_back(named(resized(first_, distinct_, Dims(distinct_.size(), 1)), "all_ones"));
  proposals.push_back(named(resized(first_, distinct_, {64, 32, 16}), "whole_tiles"));
  proposals.push_back(named(with_all_shapes(first_, {2, 3, 1, 2, 3, 2, 1, 3}), "rank_8"));
  if (schema_->shape_rule == "elementwise" && first_.inputs.size() > 1) {
    std::ranges::move(broadcasts(), std::back_inserter(proposals));
  }
  std::erase_if(proposals, [&](const Written& proposal) { return !accepts(proposal); });
  return proposals;
}

std::vector<Written> ShapeDeriver::attribute_variations(const Written& written,
                                                        bool everything) const {
  std::vector<Written> variations = {named(written, "")};
  const int64_t rank = written.inputs.empty() ? 0 : std::ssize(written.inputs.front().shape);
  for (const schemas::Attribute& attribute : schema_->attributes) {
    const bool is_set = std::ranges::count(written.attributes, attribute.name, &NamedValue::name);
    const bool is_listed = attribute.type == "flag" || !attribute.choices.empty();
    const bool is_main = attribute.type == "dtype" && schemas::main_variable(*schema_) == nullptr;
    if (is_main || (!everything && (is_set || !is_listed))) {
      continue;
    }
    const Value* current = schemas::attribute_value(*schema_, written.attributes, attribute.name);
    const std::vector<Written> earlier = variations;
    for (const Value& value : values_to_try(attribute, rank)) {
      if (current != nullptr && show(*current) == show(value)) {
        continue;
      }
      for (Written proposal : earlier) {
        schemas::set_value(proposal.attributes, attribute.name, value);
        proposal.name += (proposal.name.empty() ? "" : ",") + label(attribute, value);
        if (accepts(proposal)) {
          variations.push_back(std::move(proposal));
        }
      }
    }
  }
  return variations;
}

}  // namespace tenon::conformance
