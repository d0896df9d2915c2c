#include "kernels/portable/planning/planner.h"

#include <bit>

#include "kernels/portable/planning/family.h"

namespace tenon::portable {
namespace {

// A cache line, and more than any element.
constexpr uint64_t workspace_alignment = 64;

const std::vector<Operator>& all_operators() {
  // Never destroyed, since a static destructor may still make a plan.
  static const auto* const all = [] {
    auto* joined = new std::vector<Operator>;
    for (const auto family : {elementwise_operators(), axis_operators(), indexing_operators(),
                              matmul_operators(), sliding_operators(), attention_operators()}) {
      joined->insert(joined->end(), family.begin(), family.end());
    }
    return joined;
  }();
  return *all;
}

}  // namespace

std::span<const tn_driver_operator> operators() {
  static const auto* const declarations = [] {
    auto* list = new std::vector<tn_driver_operator>;
    for (const Operator& entry : all_operators()) {
      list->push_back({entry.name, entry.attributes, 1, entry.input_count});
    }
    return list;
  }();
  return *declarations;
}

Recipe plan(const tn_driver_node& node) {
  for (const Operator& entry : all_operators()) {
    if (std::string_view(entry.name) == node.name) {
      Planning planning(node);
      entry.plan(planning, entry.code);
      return planning.finish();
    }
  }
  throw Unsupported(std::string("there is no portable kernel for ") + node.name);
}

uint32_t revision() {
  return TN_PORTABLE_REVISION;
}

tn_driver_binding Place::in(const tn_driver_launch& launch) const {
  switch (kind) {
    case Kind::input:
      return launch.inputs[position];
    case Kind::output:
      return launch.outputs[position];
    case Kind::workspace:
      return {launch.workspace.buffer, launch.workspace.offset + position};
    default:
      return {};
  }
}

const tn_tensor_type& Planning::input(uint32_t index) const {
  static constexpr tn_tensor_type absent{};
  const bool is_given = index < node_->input_count && node_->inputs[index].dtype != 0;
  return is_given ? node_->inputs[index] : absent;
}

Place Planning::input_place(uint32_t index) const {
  return input(index).dtype == 0 ? Place{} : Place{Place::Kind::input, index};
}

std::span<const int64_t> Planning::integers(std::string_view name) const {
  const tn_value& value = attribute(name);
  return {value.as.integers, value.count};
}

tn_real_argument Planning::real(std::string_view name) const {
  const double value = attribute(name).as.real;
  return {std::bit_cast<uint32_t>(static_cast<float>(value)), std::bit_cast<uint64_t>(value)};
}

Place Planning::reserve(int64_t size) {
  const uint64_t start = (recipe_.workspace_size + workspace_alignment - 1) / workspace_alignment *
                         workspace_alignment;
  if (size <= 0 || __builtin_add_overflow(start, size, &recipe_.workspace_size)) {
    throw Unsupported("the workspace would overflow 64 bits");
  }
  return {Place::Kind::workspace, start};
}

std::string Planning::variant_name(std::string_view kernel, tn_dtype number) {
  const char* kind = number == TN_U64 ? "_u" : "_i";
  return std::string(kernel) + (is_float(number) ? "_f" : kind) +
         std::to_string(TN_DTYPE_BITS(number));
}

const tn_value& Planning::attribute(std::string_view name) const {
  for (const tn_named_value& entry : std::span(node_->attributes, node_->attribute_count)) {
    if (name == entry.name) {
      return entry.value;
    }
  }
  throw std::logic_error("the node lacks the attribute " + std::string(name));
}

}  // namespace tenon::portable
