// The double's libcnnl: copies, conversions and indexing.
#include "tests/unit/cambricon/double/library.h"

namespace tenon::cambricon_double {
namespace {

void assign_first(const Tensors& inputs, const Tensors& outputs) {
  outputs[0].assign(inputs[0]);
}

void require_vector(Ref descriptor) {
  require(type_of(descriptor).rank == 1, "the indices must be a vector");
}

// The reference refuses an index that is negative or too large, which breaks CNNL's rule too.
Kernel indexed(const char* name, int64_t axis, const char* reduction = "") {
  return [=](Tensors inputs, const Tensors& outputs) {
    if (inputs.size() == 3) {
      outputs[0].assign(inputs[0]);
      inputs[0] = outputs[0];
    }
    compute(name, inputs, outputs,
            {{"axis", axis}, {"negative_indices", 0}, {"reduction", reduction}});
  };
}

// data, indices, updates
void scatter_into(Ref handle, std::vector<Operand> inputs, const Operand& output,
                  const Workspace& workspace, const Kernel& kernel) {
  require_same_dtype(inputs[0].descriptor, inputs[2].descriptor);
  require_same_dtype(inputs[0].descriptor, output.descriptor);
  inputs[0].may_be_output = true;
  inputs[1].dtypes = index_dtypes;
  launch(handle, inputs, {output}, workspace, kernel);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

DOUBLE_EXPORT int cnnlGetCopyWorkspaceSize(Ref handle, Ref x, Ref /*y*/, size_t* size) {
  return answer_size(__func__, handle, x, size);
}

DOUBLE_EXPORT int cnnlCopy_v2(Ref handle, Ref x_type, Ref x, Ref y_type, Ref y, Ref workspace,
                              size_t size) {
  return enter(__func__, [&] {
    require_same_dtype(x_type, y_type);
    launch(handle, {in_place(strided({x_type, x}))}, {strided({y_type, y})},
           {workspace, size, x_type}, assign_first);
  });
}

DOUBLE_EXPORT int cnnlExpand(Ref handle, Ref x_type, Ref x, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    require_same_dtype(x_type, y_type);
    launch(handle, {{x_type, x}}, {{y_type, y}}, {}, [](const Tensors& from, const Tensors& to) {
      to[0].assign(from[0].broadcast(to[0].shape()));
    });
  });
}

DOUBLE_EXPORT int cnnlFlip(Ref handle, const int* axes, int count, Ref x_type, Ref x, Ref y_type,
                           Ref y) {
  return enter(__func__, [&] {
    require_same_dtype(x_type, y_type);
    launch(handle, {{x_type, x}}, {{y_type, y}}, {},
           [axes = Sizes(axes, axes + count)](const Tensors& from, const Tensors& to) {
             to[0].assign(from[0].reversed(axes));
           });
  });
}

DOUBLE_EXPORT int cnnlCastDataType(Ref handle, Ref x_type, Ref x, int kind, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    launch(handle, {{x_type, x, {dtype_of(kind / 16)}}}, {{y_type, y, {dtype_of(kind % 16)}}}, {},
           assign_first);
  });
}

DOUBLE_EXPORT int cnnlArange_v3(Ref handle, Ref start, Ref step, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    const auto read = [is_wide = type_of(y_type).dtype == TN_I64](Ref number) {
      return is_wide ? *static_cast<const int64_t*>(number) : *static_cast<const int32_t*>(number);
    };
    require(read(step) != 0, "the step must not be 0");
    launch(handle, {}, {{y_type, y, index_dtypes}}, {},
           [first = read(start), step = read(step)](const Tensors& /*x*/, const Tensors& to) {
             int64_t value = first;
             const reference::Tensor result = to[0].view();
             for (const reference::Index& at : result.indices()) {
               result.store(at, value);
               value += step;
             }
           });
  });
}

DOUBLE_EXPORT int cnnlIndexSelect(Ref handle, int axis, Ref x_type, Ref x, Ref index_type,
                                  Ref indices, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    require_same_dtype(x_type, y_type);
    require_vector(index_type);
    launch(handle, {{x_type, x}, {index_type, indices, index_dtypes}}, {{y_type, y}}, {},
           indexed("gather", axis));
  });
}

DOUBLE_EXPORT int cnnlGetGatherWorkspaceSize(Ref handle, Ref /*x*/, Ref /*indices*/, Ref y,
                                             int /*axis*/, size_t* size) {
  return answer_size(__func__, handle, y, size);
}

DOUBLE_EXPORT int cnnlGather_v2(Ref handle, int axis, Ref x_type, Ref x, Ref index_type,
                                Ref indices, Ref workspace, size_t size, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    require_same_dtype(x_type, y_type);
    launch(handle, {{x_type, x}, {index_type, indices, index_dtypes}}, {{y_type, y}},
           {workspace, size, y_type}, indexed("gather_elements", axis));
  });
}

DOUBLE_EXPORT int cnnlGetIndexCopyWorkspaceSize_v2(Ref handle, int32_t /*axis*/, Ref /*x*/,
                                                   Ref updates, Ref /*indices*/, Ref /*y*/,
                                                   size_t* size) {
  return answer_size(__func__, handle, updates, size);
}

DOUBLE_EXPORT int cnnlIndexCopy(Ref handle, int32_t axis, bool is_deterministic, Ref x_type, Ref x,
                                Ref update_type, Ref updates, Ref index_type, Ref indices,
                                Ref workspace, size_t size, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    require(is_deterministic, "only the deterministic mode exists");
    require_vector(index_type);
    scatter_into(handle, {{x_type, x}, {index_type, indices}, {update_type, updates}}, {y_type, y},
                 {workspace, size, update_type}, indexed("scatter", axis, "replace"));
  });
}

DOUBLE_EXPORT int cnnlGetIndexAddWorkspaceSize(Ref handle, Ref x, size_t* size) {
  return answer_size(__func__, handle, x, size);
}

DOUBLE_EXPORT int cnnlIndexAdd_v2(Ref handle, int64_t axis, Ref x_type, Ref x, Ref index_type,
                                  Ref indices, Ref update_type, Ref updates, Ref workspace,
                                  size_t size, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    require_vector(index_type);
    const Dtypes dtypes{TN_F32, TN_F16, TN_BF16, TN_I16, TN_I32, TN_I64};
    scatter_into(handle, {{x_type, x, dtypes}, {index_type, indices}, {update_type, updates}},
                 {y_type, y}, {workspace, size, x_type}, indexed("scatter", axis, "add"));
  });
}

DOUBLE_EXPORT int cnnlGetScatterWorkspaceSize(Ref handle, Ref indices, size_t* size) {
  return answer_size(__func__, handle, indices, size);
}

DOUBLE_EXPORT int cnnlScatter_v2(Ref handle, int axis, Ref x_type, Ref x, Ref index_type,
                                 Ref indices, Ref update_type, Ref updates, Ref workspace,
                                 size_t size, Ref y_type, Ref y, int mode) {
  return enter(__func__, [&] {
    const char* reduction =
        look_up<const char*>(mode, {{CNNL_SCATTER, "replace"}, {CNNL_SCATTER_ADD, "add"}});
    const Dtypes& dtypes = mode == CNNL_SCATTER ? any_dtype : up_to_i32;
    scatter_into(handle, {{x_type, x, dtypes}, {index_type, indices}, {update_type, updates}},
                 {y_type, y}, {workspace, size, index_type},
                 indexed("scatter_elements", axis, reduction));
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::cambricon_double
