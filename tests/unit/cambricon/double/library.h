// A double of CNRT and CNNL 2, on two MLU590s, or MLU370s if the settings' generation is 3.
//
// Its functions take the dtypes, layouts and strides that CNNL's API reference lists or that
// torch_mlu passes, and no others. Where the real ones may quietly lose precision, these do: f32
// products use TF32 unless told not to, and elementwise functions cut i64 to 32 bits.
#pragma once

#include "tests/unit/cambricon/include/cnnl.h"
#include "tests/unit/vendor_double/plain_runtime.h"
#include "tests/unit/vendor_double/tensors.h"

namespace tenon::cambricon_double {

using vendor_double::compute;
using vendor_double::enter;
using vendor_double::enter_clean_up;
using vendor_double::HostTensor;
using vendor_double::require;
using vendor_double::Sizes;
using vendor_double::use;

// A handle or a descriptor, or an address on the device.
using Ref = const void*;
using Dtypes = std::vector<tn_dtype>;
using Tensors = std::vector<HostTensor>;

inline const Dtypes only_f32{TN_F32};
inline const Dtypes floats{TN_F32, TN_F16, TN_BF16};
inline const Dtypes up_to_i32{TN_F32, TN_F16, TN_BF16, TN_I32};
inline const Dtypes up_to_i64{TN_F32, TN_F16, TN_BF16, TN_I32, TN_I64};
inline const Dtypes index_dtypes{TN_I32, TN_I64};
inline const Dtypes any_dtype{TN_F32, TN_F16, TN_BF16, TN_I8,  TN_U8,
                              TN_I16, TN_I32, TN_I64,  TN_BOOL};

// Requires that the thread has set one.
int current_device();
int series();

struct TensorDescriptor : vendor_double::Object {
  int layout = 0;
  tn_tensor_type type{};
};

tn_dtype dtype_of(int data_type);
const tn_tensor_type& type_of(Ref descriptor);

// What a call is given for one tensor, and what the function accepts.
struct Operand {
  Ref descriptor;
  Ref address;
  Dtypes dtypes = any_dtype;
  int layout = CNNL_LAYOUT_ARRAY;
  bool may_be_strided = false;
  bool may_be_output = false;
  bool may_be_null = false;
};

Operand strided(Operand operand);
Operand in_place(Operand operand);
Operand optional(Operand operand);

// Its size must be what `answer_size` gives for the tensor `sized_by`.
struct Workspace {
  Ref address = nullptr;
  size_t size = 0;
  Ref sized_by = nullptr;
};

size_t workspace_size(Ref descriptor);
// The whole body of a function that gives a workspace's size.
int answer_size(const char* function, Ref handle, Ref descriptor, size_t* size);

// Checks the operands, and queues the kernel.
using Kernel = std::function<void(const Tensors& inputs, const Tensors& outputs)>;
void launch(Ref handle, const std::vector<Operand>& inputs, const std::vector<Operand>& outputs,
            const Workspace& workspace, Kernel kernel);

void require_unscaled(Ref alpha, Ref beta);
void require_same_dtype(Ref first, Ref second);

// A descriptor whose attributes are set one at a time, as bytes.
struct Attributes : vendor_double::Object {
  void set(int attribute, Ref value, size_t size, size_t expected_size);
  int get(int attribute, int otherwise) const;

  std::map<int, int> values;
};

// The entry for an enumerator, which must be one of the table's.
template <typename Entry>
Entry look_up(int enumerator, const std::map<int, Entry>& table) {
  require(table.contains(enumerator), "an enumerator must be of the right enum");
  return table.at(enumerator);
}

}  // namespace tenon::cambricon_double

#define CREATE_AND_DESTROY(Type, create_name, destroy_name)                         \
  DOUBLE_EXPORT int create_name(Ref* object) {                                      \
    return enter(__func__, [&] { *object = vendor_double::create<Type>(#Type); });  \
  }                                                                                 \
  DOUBLE_EXPORT int destroy_name(Ref object) {                                      \
    return enter_clean_up(__func__, [&] { vendor_double::destroy<Type>(object); }); \
  }
