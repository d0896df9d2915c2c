#include "drivers/kunlun/plans.h"

#include <algorithm>

#include "drivers/common/blas_matrices.h"
#include "drivers/common/dtypes.h"

namespace tenon::kunlun {
namespace {

using driver::address;
using driver::BlasMatrices;
using driver::NodeView;
using driver::pointer;

// Each is a call of its own. Past this, a trip through the host is likely to be quicker.
constexpr int64_t most_runs = 256;

// A transfer for each run of elements that is contiguous on both sides.
class CopyPlan final : public driver::VendorPlan {
 public:
  explicit CopyPlan(const NodeView& node) {
    const tn_tensor_type& source = node.input(0);
    const tn_tensor_type& target = node.output();
    const int64_t element = driver::element_size(target.dtype);
    int64_t length = 1;
    for (uint32_t axis = target.rank; axis-- > 0;) {
      if (source.strides[axis] == length && target.strides[axis] == length) {
        length *= target.shape[axis];
      } else {
        repeat(target.shape[axis],
               {source.strides[axis] * element, target.strides[axis] * element});
      }
    }
    run_size_ = length * element;
  }

  uint64_t workspace_size() const override { return 0; }
  bool is_reproducible() const override { return true; }

  void enqueue(const tn_driver_launch& launch, driver::VendorStream& stream) const override {
    for (const Offsets& run : runs_) {
      stream.copy(address(launch.outputs[0]) + run.target, address(launch.inputs[0]) + run.source,
                  run_size_);
    }
  }

 private:
  struct Offsets {
    int64_t source;
    int64_t target;
  };

  void repeat(int64_t times, Offsets step) {
    const int64_t count = std::ssize(runs_);
    if (times > most_runs / count) {
      unsupported("XRE copies only contiguous runs, and this has more than {}", most_runs);
    }
    for (int64_t index = count; index < count * times; ++index) {
      const Offsets previous = runs_[index - count];
      runs_.push_back({previous.source + step.source, previous.target + step.target});
    }
  }

  std::vector<Offsets> runs_{{0, 0}};
  uint64_t run_size_ = 0;
};

// No source shows this function giving bf16: InfiniCore goes round it for that.
DataType data_type(const NodeView& node) {
  const tn_dtype dtype = node.output().dtype;
  if (node.input(1).dtype != dtype || (dtype != TN_F32 && dtype != TN_F16)) {
    unsupported("XBLAS multiplies f32 by f32, or f16 by f16");
  }
  return dtype == TN_F32 ? DataType::f32 : DataType::f16;
}

Transpose transpose_of(const BlasMatrices& matrices) {
  return matrices.is_row_major ? Transpose::no : Transpose::yes;
}

// XBLAS is column-major, so for c = a b it is asked for c' = b' a'.
class ProductPlan final : public driver::VendorPlan {
 public:
  explicit ProductPlan(const NodeView& node)
      : type_(data_type(node)),
        product_(driver::as_blas_product(node, "XBLAS")),
        has_bias_(node.has_input(2)),
        row_size_(product_.c.line_length * driver::element_size(node.output().dtype)) {
    xblas();
    if (has_bias_ &&
        (node.input(2).layout != TN_LAYOUT_DENSE || node.output().layout != TN_LAYOUT_DENSE)) {
      unsupported("the bias and the result must be dense");
    }
  }

  uint64_t workspace_size() const override { return 0; }
  bool is_reproducible() const override { return false; }

  void enqueue(const tn_driver_launch& launch, driver::VendorStream& stream) const override {
    const auto& [a, b, c] = product_;
    const DeviceAddress result = address(launch.outputs[0]);
    if (has_bias_) {
      fill_rows(stream, result, address(launch.inputs[2]));
    }
    const int inner = a.is_row_major ? a.line_length : a.line_count;
    const float alpha = 1;
    const float beta = has_bias_ ? 1 : 0;
    // FlagPerf finds this compute type accurate for f32. Other clients ask for TF32 or int16.
    call(xblas().multiply, static_cast<DeviceStream&>(stream).blas(), transpose_of(b),
         transpose_of(a), c.line_length, c.line_count, inner, &alpha,
         pointer(address(launch.inputs[1])), type_, b.line_stride, b.batch_stride,
         pointer(address(launch.inputs[0])), type_, a.line_stride, a.batch_stride, &beta,
         pointer(result), type_, c.line_stride, c.batch_stride, c.batch_count, ComputeType::f32,
         Algorithm::automatic);
  }

 private:
  // The sums start from the bias. Each copy doubles the rows that have it.
  void fill_rows(driver::VendorStream& stream, DeviceAddress result, DeviceAddress bias) const {
    const uint64_t size = row_size_ * product_.c.line_count * product_.c.batch_count;
    stream.copy(result, bias, row_size_);
    for (uint64_t filled = row_size_; filled < size; filled *= 2) {
      stream.copy(result + filled, result, std::min(filled, size - filled));
    }
  }

  DataType type_;
  driver::BlasProduct product_;
  bool has_bias_;
  uint64_t row_size_;
};

template <typename Plan>
std::unique_ptr<driver::VendorPlan> plan(driver::VendorDevice& /*device*/, const NodeView& node) {
  return std::make_unique<Plan>(node);
}

}  // namespace

std::vector<driver::PlanRow> plan_rows() {
  return {
      {"copy", "", 1, plan<CopyPlan>},
      {"matmul", "", 2, plan<ProductPlan>},
      {"linear", "", 3, plan<ProductPlan>},
  };
}

}  // namespace tenon::kunlun
