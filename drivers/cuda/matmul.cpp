// cuBLASLt is column-major, so a row-major matrix is to it that matrix's transpose. For c = a b it
// is asked for c' = b' a': its first operand is our second.
#include "drivers/cuda/matmul.h"

#include <algorithm>

#include "drivers/common/blas_matrices.h"
#include "drivers/common/dtypes.h"
#include "drivers/cuda/device.h"

namespace tenon::cuda {
namespace {

using driver::NodeView;
using driver::pointer;
using driver::unsupported;

// The tensor-core kernels need this of every address.
constexpr uint32_t fast_alignment = 16;
constexpr uint64_t workspace_alignment = 256;
// What NVIDIA recommends from Hopper on. A plan takes only what its algorithm needs.
constexpr uint64_t workspace_limit = uint64_t{32} << 20;

template <typename Setter, typename Handle, typename Attribute, typename Value>
void set(const Setter& setter, const Handle& handle, Attribute attribute, Value value) {
  call(setter, handle.get(), attribute, &value, sizeof value);
}

struct Operand {
  Owned<Layout> layout;
  Transpose transpose;
};

Operand make_operand(const driver::BlasMatrices& matrices, DataType type) {
  Owned<Layout> layout(get<Layout>(blas_api().create_layout, type, matrices.line_length,
                                   matrices.line_count, matrices.line_stride));
  if (matrices.batch_count > 1) {
    set(blas_api().set_layout, layout, LayoutAttribute::batch_count, matrices.batch_count);
    set(blas_api().set_layout, layout, LayoutAttribute::batch_stride, matrices.batch_stride);
  }
  return {std::move(layout), matrices.is_row_major ? Transpose::no : Transpose::yes};
}

DataType data_type(const NodeView& node) {
  if (node.input(1).dtype != node.input(0).dtype) {
    unsupported("cuBLASLt needs both matrices in one dtype");
  }
  switch (node.input(0).dtype) {
    case TN_F16:
      return DataType::f16;
    case TN_BF16:
      return DataType::bf16;
    case TN_F32:
      return DataType::f32;
    case TN_F64:
      return DataType::f64;
    default:
      unsupported("cuBLASLt has no 32-bit or 64-bit integer products");
  }
}

// The pedantic types rule out TF32 and emulation, whatever NVIDIA's environment variables say.
ComputeType compute_type(DataType type) {
  if (type == DataType::f64) {
    return ComputeType::f64_pedantic;
  }
  return type == DataType::f32 ? ComputeType::f32_pedantic : ComputeType::f32;
}

class Plan : public driver::VendorPlan {
 public:
  Plan(Blas blas, const NodeView& node)
      : Plan(blas, node, driver::as_blas_product(node, "cuBLASLt")) {}

  // The runtime aligns workspace only to the element, so there is room to round up.
  uint64_t workspace_size() const override {
    const uint64_t size = std::max(aligned_.workspace_size, unaligned_.workspace_size);
    return size == 0 ? 0 : size + workspace_alignment;
  }

  bool is_reproducible() const override { return false; }

  void enqueue(const tn_driver_launch& launch, driver::VendorStream& queue) const override {
    Stream stream = handle_of(queue);
    const Address a = address(launch.inputs[0]);
    const Address b = address(launch.inputs[1]);
    const Address c = address(launch.outputs[0]);
    const Address bias = has_bias_ ? address(launch.inputs[2]) : 0;
    const Heuristic& choice = (a | b | c | bias) % fast_alignment == 0 ? aligned_ : unaligned_;
    const Address workspace = (address(launch.workspace) + workspace_alignment - 1) /
                              workspace_alignment * workspace_alignment;
    // With a beta of zero, cuBLASLt does not read the output.
    const auto multiply = [&](auto alpha, auto beta) {
      call(blas_api().matmul, blas_, operation(bias).get(), &alpha, pointer(b), b_.layout.get(),
           pointer(a), a_.layout.get(), &beta, pointer(c), c_.layout.get(), pointer(c),
           c_.layout.get(), &choice.algorithm, pointer(workspace), choice.workspace_size, stream);
    };
    if (type_ == DataType::f64) {
      multiply(1.0, 0.0);
    } else {
      multiply(1.0F, 0.0F);
    }
  }

 private:
  Plan(Blas blas, const NodeView& node, const driver::BlasProduct& problem)
      : blas_(blas),
        type_(data_type(node)),
        has_bias_(node.has_input(2)),
        a_(make_operand(problem.a, type_)),
        b_(make_operand(problem.b, type_)),
        c_(make_operand(problem.c, type_)) {
    if (has_bias_ && node.input(2).strides[0] != 1) {
      unsupported("cuBLASLt needs the bias to be contiguous");
    }
    aligned_ = choose(fast_alignment);
    unaligned_ = choose(driver::element_size(node.output().dtype));
  }

  // The descriptor holds the bias's address, so launches that overlap cannot share one.
  Owned<Matmul> operation(Address bias) const {
    const DataType scale = type_ == DataType::f64 ? DataType::f64 : DataType::f32;
    Owned<Matmul> matmul(get<Matmul>(blas_api().create_matmul, compute_type(type_), scale));
    set(blas_api().set_matmul, matmul, MatmulAttribute::transpose_a, b_.transpose);
    set(blas_api().set_matmul, matmul, MatmulAttribute::transpose_b, a_.transpose);
    if (has_bias_) {
      set(blas_api().set_matmul, matmul, MatmulAttribute::epilogue, Epilogue::bias);
      set(blas_api().set_matmul, matmul, MatmulAttribute::bias, bias);
    }
    return matmul;
  }

  Heuristic choose(uint32_t alignment) const {
    const Owned<Preference> preference(get<Preference>(blas_api().create_preference));
    const auto& prefer = blas_api().set_preference;
    set(prefer, preference, PreferenceAttribute::max_workspace_bytes, workspace_limit);
    // The other schemes keep partial sums in the output's dtype.
    set(prefer, preference, PreferenceAttribute::reduction_schemes, reduce_in_compute_type);
    for (const auto operand :
         {PreferenceAttribute::alignment_a, PreferenceAttribute::alignment_b,
          PreferenceAttribute::alignment_c, PreferenceAttribute::alignment_d}) {
      set(prefer, preference, operand, alignment);
    }
    Heuristic best{};
    int found = 0;
    // The search reads only the alignment of the bias's address.
    const BlasResult result =
        blas_api().heuristic(blas_, operation(alignment).get(), b_.layout.get(), a_.layout.get(),
                             c_.layout.get(), c_.layout.get(), preference.get(), 1, &best, &found);
    if (result != BlasResult::not_supported) {
      check(result, blas_api().heuristic.name);
    }
    if (found == 0 || best.state != BlasResult::success) {
      unsupported("cuBLASLt has no algorithm for this product");
    }
    return best;
  }

  Blas blas_;
  DataType type_;
  bool has_bias_;
  Operand a_;
  Operand b_;
  Operand c_;
  // Addresses are known only at launch.
  Heuristic aligned_{};
  Heuristic unaligned_{};
};

}  // namespace

// No activation is declared: cuBLASLt's GELU is an approximation, and its ReLU promises nothing
// about NaN.
std::vector<driver::PlanRow> matmul_rows() {
  const auto plan = [](driver::VendorDevice& device, const NodeView& node) {
    return std::make_unique<Plan>(static_cast<Device&>(device).blas.get(), node);
  };
  return {{"matmul", "", 2, plan}, {"linear", "", 3, plan}};
}

}  // namespace tenon::cuda
