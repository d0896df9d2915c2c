// What the planning of each family of operators is built from.
#pragma once

#include <cstring>
#include <initializer_list>
#include <string_view>

#include "kernels/portable/planning/planner.h"
#include "kernels/portable/planning/space.h"

namespace tenon::portable {

// A node, and the recipe that is being written for it.
class Planning {
 public:
  explicit Planning(const tn_driver_node& node) : node_(&node) {}

  // One that was left out has a dtype of 0 and strides of 0.
  const tn_tensor_type& input(uint32_t index) const;
  const tn_tensor_type& output(uint32_t index = 0) const { return node_->outputs[index]; }
  Place input_place(uint32_t index) const;
  static Place output_place(uint32_t index = 0) { return {Place::Kind::output, index}; }

  int64_t integer(std::string_view name) const { return attribute(name).as.integer; }
  std::string_view text(std::string_view name) const { return attribute(name).as.text; }
  std::span<const int64_t> integers(std::string_view name) const;
  tn_real_argument real(std::string_view name) const;

  Place reserve(int64_t size);
  void check_indices() { recipe_.checks_indices = true; }

  // `number` is the dtype that the kernel computes in.
  template <typename Arguments>
  void launch(std::string_view kernel, tn_dtype number, int64_t blocks,
              std::initializer_list<Place> buffers, const Arguments& arguments) {
    std::vector<uint64_t> words(sizeof(arguments) / sizeof(uint64_t));
    std::memcpy(words.data(), &arguments, sizeof(arguments));
    recipe_.launches.push_back(
        {variant_name(kernel, number), static_cast<uint64_t>(blocks), buffers, std::move(words)});
  }

  Recipe finish() { return std::move(recipe_); }

 private:
  static std::string variant_name(std::string_view kernel, tn_dtype number);
  const tn_value& attribute(std::string_view name) const;

  const tn_driver_node* node_;
  Recipe recipe_;
};

constexpr int64_t size_of(tn_dtype dtype) {
  return TN_DTYPE_BITS(dtype) / 8;
}

constexpr bool is_float(tn_dtype dtype) {
  return TN_DTYPE_CODE(dtype) == TN_CODE_FLOAT || TN_DTYPE_CODE(dtype) == TN_CODE_BFLOAT;
}

// The number that computes on a dtype.
constexpr tn_dtype number_for(tn_dtype dtype) {
  if (dtype == TN_F64 || dtype == TN_U64) {
    return dtype;
  }
  return is_float(dtype) ? TN_F32 : TN_I64;
}

// The same, for a kernel that only adds and multiplies, where an integer's sign changes nothing.
constexpr tn_dtype wrapping_number_for(tn_dtype dtype) {
  return dtype == TN_U64 ? TN_I64 : number_for(dtype);
}

// A dtype of the same size that no kernel converts.
constexpr tn_dtype bits_of(tn_dtype dtype) {
  return TN_DTYPE(TN_CODE_UINT, TN_DTYPE_BITS(dtype));
}

// A tensor that a launch reads or writes. `offset` counts elements.
struct View {
  Place place;
  tn_tensor_type type;
  int64_t offset = 0;
};

void launch_copy(Planning& planning, const View& target, const View& source);
void launch_gather_elements(Planning& planning, const View& result, const View& data,
                            const View& indices, int64_t axis, bool allows_negative);

// Of a node with the attributes `activation` and `slope`.
Activation activation_of(const Planning& planning);

struct Operator {
  const char* name;
  const char* attributes;
  uint32_t input_count;
  void (*plan)(Planning& planning, int code);
  int code = 0;  // tells apart the operators that share a function
};

std::span<const Operator> attention_operators();
std::span<const Operator> axis_operators();
std::span<const Operator> elementwise_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> matmul_operators();
std::span<const Operator> sliding_operators();

}  // namespace tenon::portable
