// Faults of addressing and of size. Each is right for the plain case, as such faults are.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/faulty_driver/fault.h"

namespace tenon::faulty {
namespace {

constexpr int64_t vector_lanes = 8;
constexpr uint64_t vector_bytes = 16;
constexpr int64_t grid_limit = 65535;
constexpr int64_t block_threads = 128;

bool is_broadcast(const tn_tensor_type& type) {
  return std::count(type.strides, type.strides + type.rank, 0) > 0;
}

void strided_output_written_as_dense(Invocation& call) {
  call.outputs[0].assume_dense();
  call.run();
}

void storage_offset_ignored(Invocation& call) {
  call.inputs[0].data -= call.inputs[0].offset;
  call.run();
}

void strided_input_read_as_dense(Invocation& call) {
  if (!is_broadcast(call.inputs[0].type)) {
    call.inputs[0].assume_dense();
  }
  call.run();
}

void batch_stride_assumed_packed(Invocation& call) {
  tn_tensor_type& a = call.inputs[0].type;
  if (a.rank > 2) {
    int64_t& stride = a.strides[a.rank - 3];
    stride = std::min(stride, a.shape[a.rank - 2] * a.shape[a.rank - 1]);
  }
  call.run();
}

void broadcast_column_taken_for_scalar(Invocation& call) {
  for (Operand& input : call.inputs) {
    if (input.type.rank > 0 && input.type.strides[input.type.rank - 1] == 0) {
      std::ranges::fill(input.type.strides, 0);
    }
  }
  call.run();
}

void channels_last_read_as_channels_first(Invocation& call) {
  const tn_tensor_type& x = call.inputs[0].type;
  if (x.strides[1] == 1 && !is_broadcast(x)) {
    call.inputs[0].assume_dense();
  }
  call.run();
}

void output_cleared_though_it_aliases_the_input(Invocation& call) {
  call.map_result([](double /*old*/) { return 0.0; });
  call.run();
}

void vector_tail_runs_past_the_end(Invocation& call) {
  call.run();
  const Operand& result = call.outputs[0];
  if (result.type.layout == TN_LAYOUT_DENSE) {
    const int64_t count = result.tensor().indices().count();
    const size_t size = reference::element_size(result.type.dtype);
    const int64_t extra = (vector_lanes - count % vector_lanes) % vector_lanes;
    std::memset(result.data + count * size, 0, extra * size);
  }
}

// The extra lanes hold relu of what follows the input, which is often those very bytes.
void last_vector_computed_whole(Invocation& call) {
  call.run();
  const Operand& x = call.inputs[0];
  const Operand& result = call.outputs[0];
  if (call.dtype() != TN_F32 || x.type.layout != TN_LAYOUT_DENSE ||
      result.type.layout != TN_LAYOUT_DENSE) {
    return;
  }
  for (int64_t lane = result.tensor().indices().count(); lane % vector_lanes != 0; ++lane) {
    float value = 0;
    std::memcpy(&value, x.data + lane * sizeof value, sizeof value);
    value = value < 0 ? 0 : value;
    std::memcpy(result.data + lane * sizeof value, &value, sizeof value);
  }
}

void vector_tail_left_unwritten(Invocation& call) {
  tn_tensor_type& result = call.outputs[0].type;
  if (result.rank > 0 && result.shape[result.rank - 1] > vector_lanes) {
    result.shape[result.rank - 1] -= result.shape[result.rank - 1] % vector_lanes;
  }
  call.run();
}

void vector_load_rounds_the_address_down(Invocation& call) {
  if (call.dtype() == TN_F16) {
    call.inputs[0].data -= call.inputs[0].offset % vector_bytes;
  }
  call.run();
}

void input_used_as_scratch(Invocation& call) {
  call.run();
  call.input().copy_all(call.result());
}

void workspace_assumed_zero(Invocation& call) {
  call.run();
  const double leftover = reference::load_real(TN_F32, call.workspace);
  call.map_result([&](double mean) { return mean + leftover; });
}

void grid_stops_at_65535_rows(Invocation& call) {
  tn_tensor_type& result = call.outputs[0].type;
  for (size_t axis = 0; axis < result.rank; ++axis) {
    if (axis != call.axis()) {
      result.shape[axis] = std::min(result.shape[axis], grid_limit);
    }
  }
  call.run();
}

void row_maximum_taken_over_one_block(Invocation& call) {
  if (call.dtype() == TN_F64 || call.input().size(call.axis()) <= block_threads) {
    call.run();
    return;
  }
  call.map_lines(call.axis(), [](std::vector<double>& row) {
    const double shift = *std::max_element(row.begin(), row.begin() + block_threads);
    double sum = 0;
    for (double& value : row) {
      value = std::exp(static_cast<float>(value - shift));
      sum += value;
    }
    for (double& value : row) {
      value /= sum;
    }
  });
}

void reduction_drops_its_last_partial_block(Invocation& call) {
  for (const int64_t axis : call.node().integers("axes")) {
    int64_t& length = call.inputs[0].type.shape[axis];
    if (length > block_threads) {
      length -= length % block_threads;
    }
  }
  call.run();
}

void negative_stride_walked_forwards(Invocation& call) {
  Operand& x = call.inputs[0];
  const auto size = static_cast<int64_t>(reference::element_size(call.dtype()));
  for (size_t axis = 0; axis < x.type.rank; ++axis) {
    if (x.type.strides[axis] < 0) {
      x.data += x.type.strides[axis] * (x.type.shape[axis] - 1) * size;
      x.type.strides[axis] = -x.type.strides[axis];
    }
  }
  call.run();
}

}  // namespace

std::span<const Fault> layout_faults() {
  static constexpr Fault faults[] = {
      {"strided_output_written_as_dense", "add", strided_output_written_as_dense},
      {"storage_offset_ignored", "neg", storage_offset_ignored},
      {"strided_input_read_as_dense", "reduce_sum", strided_input_read_as_dense},
      {"batch_stride_assumed_packed", "matmul", batch_stride_assumed_packed},
      {"broadcast_column_taken_for_scalar", "add", broadcast_column_taken_for_scalar},
      {"channels_last_read_as_channels_first", "batch_norm", channels_last_read_as_channels_first},
      {"output_cleared_though_it_aliases_the_input", "rms_norm",
       output_cleared_though_it_aliases_the_input},
      {"vector_tail_runs_past_the_end", "add", vector_tail_runs_past_the_end},
      {"last_vector_computed_whole", "relu", last_vector_computed_whole},
      {"vector_tail_left_unwritten", "neg", vector_tail_left_unwritten},
      {"vector_load_rounds_the_address_down", "reduce_sum", vector_load_rounds_the_address_down},
      {"input_used_as_scratch", "sort", input_used_as_scratch},
      {"workspace_assumed_zero", "reduce_mean", workspace_assumed_zero},
      {"grid_stops_at_65535_rows", "softmax", grid_stops_at_65535_rows},
      {"row_maximum_taken_over_one_block", "softmax", row_maximum_taken_over_one_block},
      {"reduction_drops_its_last_partial_block", "reduce_sum",
       reduction_drops_its_last_partial_block},
      {"negative_stride_walked_forwards", "copy", negative_stride_walked_forwards},
  };
  return faults;
}

}  // namespace tenon::faulty
