// Operators that compute something other than what their schema says.
#include <algorithm>

#include "tests/faulty_driver/fault.h"

namespace tenon::faulty {
namespace {

void argmax_tie_goes_to_the_last(Invocation& call) {
  call.attribute("last").as.integer = 1;
  call.run();
}

void negative_index_clamped_to_zero(Invocation& call) {
  if (call.node().flag("negative_indices")) {
    const int64_t size = call.input().size(call.axis());
    call.map_integers(1, [&](int64_t index) { return index < 0 && index >= -size ? 0 : index; });
  }
  call.run();
}

void bad_index_goes_unreported(Invocation& call) {
  const int64_t size = call.input().size(call.axis());
  call.map_integers(1, [&](int64_t index) { return std::min(index, size - 1); });
  call.run();
}

void index_one_past_the_end_accepted(Invocation& call) {
  const int64_t size = call.input().size(call.axis());
  call.map_integers(1, [&](int64_t index) { return index == size ? 0 : index; });
  call.run();
}

// Of the updates to one slice only the last survives, as when threads add without atomics.
void repeated_indices_lose_additions(Invocation& call) {
  if (call.node().text("reduction") == "add") {
    const std::vector<int64_t> indices = call.input(1).load_all<int64_t>();
    const Tensor updates = call.stage(2);
    for (auto index = indices.begin(); index != indices.end(); ++index) {
      if (std::find(index + 1, indices.end(), *index) != indices.end()) {
        const Tensor slice = updates.select(call.axis(), index - indices.begin());
        slice.store_all(std::vector<double>(slice.indices().count()));
      }
    }
  }
  call.run();
}

void ceil_mode_divides_by_the_whole_window(Invocation& call) {
  const std::span<const int64_t> given = call.node().integers("pads_end");
  std::vector<int64_t> pads(given.begin(), given.end());
  if (call.node().flag("ceil_mode") && call.node().flag("count_padding")) {
    for (size_t axis = 0; axis < pads.size(); ++axis) {
      pads[axis] += call.node().integers("strides")[axis];
    }
    call.attribute("pads_end").as.integers = pads.data();
  }
  call.run();
}

void padding_always_counted_in_the_average(Invocation& call) {
  call.attribute("count_padding").as.integer = 1;
  call.run();
}

void max_pool_starts_from_zero(Invocation& call) {
  call.run();
  call.map_result([](double greatest) { return std::max(greatest, 0.0); });
}

void asymmetric_padding_swapped(Invocation& call) {
  std::swap(call.attribute("pads_begin"), call.attribute("pads_end"));
  call.run();
}

void dilation_ignored(Invocation& call) {
  const std::vector<int64_t> ones(TN_MAX_RANK, 1);
  call.attribute("dilations").as.integers = ones.data();
  call.run();
}

void usual_epsilon_hard_coded(Invocation& call) {
  call.attribute("epsilon").as.real = 1e-6;
  call.run();
}

// Sorting upwards and reversing gives the right values, with equal ones in the wrong order.
void descending_sort_is_unstable(Invocation& call) {
  if (call.node().flag("descending")) {
    call.attribute("descending").as.integer = 0;
    for (Operand& output : call.outputs) {
      int64_t& stride = output.type.strides[call.axis()];
      output.data += stride * (output.type.shape[call.axis()] - 1) *
                     reference::element_size(output.type.dtype);
      stride = -stride;
    }
  }
  call.run();
}

void generator_offset_cut_to_32_bits(Invocation& call) {
  const Tensor state = call.stage(0);
  state.store({1}, state.load<uint64_t>({1}) & UINT32_MAX);
  call.run();
}

}  // namespace

std::span<const Fault> meaning_faults() {
  static constexpr Fault faults[] = {
      {"argmax_tie_goes_to_the_last", "argmax", argmax_tie_goes_to_the_last},
      {"negative_index_clamped_to_zero", "gather", negative_index_clamped_to_zero},
      {"bad_index_goes_unreported", "gather", bad_index_goes_unreported},
      {"index_one_past_the_end_accepted", "scatter", index_one_past_the_end_accepted},
      {"repeated_indices_lose_additions", "scatter", repeated_indices_lose_additions},
      {"ceil_mode_divides_by_the_whole_window", "average_pool",
       ceil_mode_divides_by_the_whole_window},
      {"padding_always_counted_in_the_average", "average_pool",
       padding_always_counted_in_the_average},
      {"max_pool_starts_from_zero", "max_pool", max_pool_starts_from_zero},
      {"asymmetric_padding_swapped", "convolution", asymmetric_padding_swapped},
      {"dilation_ignored", "convolution", dilation_ignored},
      {"usual_epsilon_hard_coded", "rms_norm", usual_epsilon_hard_coded},
      {"descending_sort_is_unstable", "sort", descending_sort_is_unstable},
      {"generator_offset_cut_to_32_bits", "random", generator_offset_cut_to_32_bits},
  };
  return faults;
}

}  // namespace tenon::faulty
