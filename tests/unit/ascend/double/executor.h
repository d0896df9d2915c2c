// How an operator of the double is written. Its first phase checks the arguments and says what to
// compute; the second phase is the same for all.
#pragma once

#include <vector>

#include "tests/unit/ascend/double/runtime.h"
#include "tests/unit/vendor_double/tensors.h"

namespace tenon::ascend_double {

using ascend::DataType;
using ascend::Format;
using vendor_double::compute;
using vendor_double::HostTensor;
using vendor_double::Sizes;

// The dtypes that an operator takes, of those that Tenon has for these chips.
using Dtypes = std::initializer_list<tn_dtype>;
constexpr Dtypes floats{TN_F32, TN_F16, TN_BF16};
constexpr Dtypes index_types{TN_I32, TN_I64};
constexpr Dtypes bit_types{TN_I8, TN_U8, TN_I16, TN_I32, TN_I64, TN_BOOL};
constexpr Dtypes numbers{TN_F32, TN_F16, TN_BF16, TN_I8, TN_U8, TN_I16, TN_I32, TN_I64};
constexpr Dtypes any_type{TN_F32, TN_F16, TN_BF16, TN_I8, TN_U8, TN_I16, TN_I32, TN_I64, TN_BOOL};
constexpr Dtypes long_numbers{TN_F32, TN_F16, TN_BF16, TN_I32, TN_I64};

tn_dtype dtype_of(DataType type);
// Otherwise the call fails with ACLNN_ERR_PARAM_INVALID.
void expect(bool holds, const std::string& text);

// What a tensor's descriptor held.
struct Operand {
  explicit operator bool() const { return type.dtype != 0; }
  Sizes shape() const { return {type.shape, type.shape + type.rank}; }
  int64_t rank() const { return type.rank; }
  bool is_dense() const;
  // Only when the work runs. One that is left out gives a tensor that is left out.
  HostTensor host() const;

  tn_tensor_type type{};
  Format format = Format::any;
  const std::byte* storage = nullptr;
  uint64_t storage_size = 0;  // in bytes, like the offset
  uint64_t offset = 0;
  int device = 0;
};

// An executor.
class Call : public vendor_double::Object {
 public:
  Operand input(Handle tensor, Dtypes allowed);
  // A null handle gives an operand that is left out.
  Operand optional_input(Handle tensor, Dtypes allowed);
  Operand output(Handle tensor, tn_dtype dtype, const Sizes& shape);
  // For the operators that write to no other.
  Operand dense_output(Handle tensor, tn_dtype dtype, const Sizes& shape);
  // One that the operator takes as it is, and changes.
  Operand updated(Handle tensor, Dtypes allowed);
  Sizes list(Handle array);
  // A tensor of rank 0, in the dtype that the scalar was given.
  HostTensor scalar(Handle scalar);

  // Checks the rest, and enqueues the work.
  void run(void* workspace, uint64_t size, Handle stream) const;
  uint64_t workspace_size() const;

  std::function<void()> work;
  bool may_be_in_place = false;
  uint64_t scratch_size = 0;  // beside what operands that are not dense need

  std::string name;
  bool was_offered_reuse = false;
  bool is_repeatable = false;

 private:
  std::vector<Handle> descriptors_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
};

struct FirstPhase {
  const char* function;
  uint64_t* workspace_size;
  Handle* executor;
};

int prepare(const FirstPhase& phase, const std::function<void(Call&)>& describe);
int run(const char* function, void* workspace, uint64_t size, Handle executor, Handle stream);

// Counted from the front, once it is known to be in range.
int64_t checked_axis(const Operand& operand, int64_t axis);
// Outputs in f32 that the driver never reads, so they are only checked and poisoned.
void write_statistics(Call& call, std::initializer_list<Handle> tensors, const Sizes& shape);
// Its format must name its dimensions.
void require_image(const Operand& operand);
// As NumPy does it.
Sizes broadcast_shape(const std::vector<Operand>& operands);

}  // namespace tenon::ascend_double

// Defines the second phase, and starts the definition of the first, which passes on FIRST_PHASE.
#define ACLNN(name, ...)                                                                          \
  DOUBLE_EXPORT int aclnn##name(void* workspace, uint64_t size, Handle executor, Handle stream) { \
    return run(__func__, workspace, size, executor, stream);                                      \
  }                                                                                               \
  DOUBLE_EXPORT int aclnn##name##GetWorkspaceSize(__VA_ARGS__, uint64_t* workspace_size,          \
                                                  Handle* executor)

#define FIRST_PHASE                    \
  FirstPhase {                         \
    __func__, workspace_size, executor \
  }
