// Copies within a device, between devices, and to and from the host.
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/_local_scalar_dense.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/empty_strided.h>
#include <torch/library.h>

#include "bindings/torch/allocator.h"
#include "bindings/torch/devices.h"
#include "bindings/torch/dispatch.h"

namespace tenon::pytorch {
namespace {

// A view with wider gaps than this is gathered on the device before it is read.
constexpr uint64_t most_wasted_factor = 4;

// Whether the same bytes, from first to last, would give both the same elements.
bool have_same_bytes(const at::Tensor& left, const at::Tensor& right) {
  if (left.dtype() != right.dtype() || left.sizes() != right.sizes() ||
      left.is_conj() != right.is_conj() || left.is_neg() != right.is_neg()) {
    return false;
  }
  for (int64_t axis = 0; axis < left.dim(); ++axis) {
    if (left.size(axis) > 1 && left.stride(axis) != right.stride(axis)) {
      return false;
    }
  }
  return left.is_non_overlapping_and_dense();
}

at::Tensor host_twin(const at::Tensor& tensor) {
  at::Tensor twin =
      at::empty_strided(tensor.sizes(), tensor.strides(), tensor.options().device(at::kCPU));
  twin._set_conj(tensor.is_conj());
  twin._set_neg(tensor.is_neg());
  return twin;
}

// These two move the gaps between the elements too.
void read_span(const at::Tensor& source, const at::Tensor& host) {
  on_stream(current_stream(source.device().index()), "aten::copy_", [&](const Stream& stream) {
    const Place place = place_of(source);
    stream.read(place.memory, place.offset, host.mutable_data_ptr(), span_of(source));
  });
}

void write_span(const at::Tensor& host, const at::Tensor& target) {
  on_stream(current_stream(target.device().index()), "aten::copy_", [&](const Stream& stream) {
    const Place place = place_of(target);
    stream.write(place.memory, place.offset, host.const_data_ptr(), span_of(target));
  });
}

at::Tensor read_twin(const at::Tensor& tensor) {
  at::Tensor twin = host_twin(tensor);
  read_span(tensor, twin);
  return twin;
}

void copy_within(const at::Tensor& source, const at::Tensor& target) {
  if (have_same_bytes(source, target) && !source.is_alias_of(target)) {
    on_stream(current_stream(target.device().index()), "aten::copy_", [&](const Stream& stream) {
      const Place from = place_of(source);
      const Place to = place_of(target);
      stream.copy(to.memory, to.offset, from.memory, from.offset, span_of(target));
    });
    return;
  }
  static const c10::OperatorHandle copy =
      c10::Dispatcher::singleton().findSchemaOrThrow("aten::copy_", "");
  torch::jit::Stack stack{target, source, /*non_blocking=*/false};
  if (!run_on_device(copy, stack)) {
    write_span(read_twin(target).copy_(read_twin(source)), target);
  }
}

// The host converts, so a device needs no dtype but the one that it is to hold.
void upload(const at::Tensor& source, const at::Tensor& target) {
  if (have_same_bytes(source, target)) {
    write_span(source, target);
  } else if (target.is_non_overlapping_and_dense()) {
    write_span(host_twin(target).copy_(source), target);
  } else {
    const at::Tensor dense = at::empty_like(target);
    write_span(host_twin(dense).copy_(source), dense);
    copy_within(dense, target);
  }
}

void download(const at::Tensor& source, const at::Tensor& target) {
  if (have_same_bytes(source, target)) {
    read_span(source, target);
    return;
  }
  const bool is_sparse = span_of(source) > most_wasted_factor * source.nbytes();
  const bool can_gather = !source.is_complex() && source.dim() <= TN_MAX_RANK;
  target.copy_(read_twin(is_sparse && can_gather ? source.contiguous() : source));
}

// A copy to the device returns once the source may be reused, and one from it when it is complete.
at::Tensor copy_from(const at::Tensor& source, const at::Tensor& target, bool /*non_blocking*/) {
  TORCH_CHECK(at::is_expandable_to(source.sizes(), target.sizes()), "aten::copy_: the shape ",
              source.sizes(), " does not broadcast to ", target.sizes());
  at::assert_no_internal_overlap(target);
  if (target.numel() == 0) {
    return target;
  }
  if (source.device() == target.device()) {
    copy_within(source, target);
  } else if (!source.is_privateuseone()) {
    upload(source.cpu(), target);
  } else if (target.is_cpu()) {
    download(source, target);
  } else {
    target.copy_(source.cpu());
  }
  return target;
}

// How the results of the host come back.
at::Tensor copy_from_and_resize(const at::Tensor& source, const at::Tensor& target) {
  return copy_from(source, target.resize_(source.sizes()), false);
}

at::Scalar read_scalar(const at::Tensor& self) {
  TORCH_CHECK(self.numel() > 0, "aten::item: the tensor has no element");
  return at::_local_scalar_dense(read_twin(self.as_strided({}, {})));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("_copy_from", copy_from);
  library.impl("_copy_from_and_resize", copy_from_and_resize);
  library.impl("_local_scalar_dense", read_scalar);
}

// These would resolve a lazy conjugate or negative through a copy, and so for ever.
TORCH_LIBRARY_IMPL(aten, Conjugate, library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, Negative, library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

}  // namespace tenon::pytorch
