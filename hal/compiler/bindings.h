// Checks a launch's bindings against what its operator needs, and turns them into places.
#pragma once

#include <array>

#include "hal/compiler/operator.h"

namespace tenon::hal {

// Throws if the types, which are the graph's for some symbols, cannot be bound.
Signature make_signature(const Ir& ir, std::vector<tn_tensor_type> types);

class LaunchBindings {
 public:
  LaunchBindings(const Ir& ir, const Signature& signature, const LaunchRequest& request,
                 Stream& stream)
      : ir_(ir), signature_(signature), request_(request), stream_(stream) {}

  void check(int64_t workspace_size) const;

  // For each binding, whether kernels cannot use it where it is. Empty if they can use all.
  std::vector<bool> find_misaligned() const;

  // The bases for `execute`, with the scalars written to the stream's scratch memory.
  std::vector<Place> resolve(int64_t workspace_size, bool may_use_given_workspace) const;

  // Gives the bases for `execute_at_once`, in one pass that takes the place of all the above. Fails
  // unless the bindings are few and valid, and each is memory that is ready for kernels as it is.
  using BorrowedBases = std::array<tn_driver_binding, 8>;
  bool borrow(BorrowedBases& bases) const;

 private:
  size_t count() const { return signature_.extents.size(); }
  const Binding& binding(size_t index) const {
    const size_t inputs = request_.inputs.size();
    return index < inputs ? request_.inputs[index] : request_.outputs[index - inputs];
  }
  bool is_in_memory(size_t index) const;
  void check_binding(size_t index) const;
  void check_memory(const Memory& memory) const;
  void check_overlaps(int64_t workspace_size) const;

  const Ir& ir_;
  const Signature& signature_;
  const LaunchRequest& request_;
  Stream& stream_;
};

}  // namespace tenon::hal
