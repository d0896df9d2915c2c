#include "bindings/mindspore/signatures.h"

#include <ops/op_def.h>

#include <algorithm>

namespace tenon::mindspore_plugin {
namespace {

bool gives(const KernelAttr& signature, ms::TypeId type) {
  return signature.GetOutputSize() != 0 && signature.GetOutputAttr(0).dtype == type;
}

std::vector<ms::kernel::DataType> narrowed(std::vector<ms::kernel::DataType> operands,
                                           ms::TypeId type) {
  for (ms::kernel::DataType& operand : operands) {
    if (operand.object_type == ms::kObjectTypeTensorType &&
        operand.dtype == ms::kNumberTypeFloat32) {
      operand.dtype = type;
    }
  }
  return operands;
}

bool is_tuple(const ms::ops::OpInputArg& argument) {
  return argument.arg_dtype_ == ms::ops::DT_TUPLE_INT;
}

// The dtype of a tensor with this name, in a call whose first is `type`.
ms::TypeId tensor_dtype(const std::string& name, ms::TypeId type) {
  if (name == "argmax") {
    return ms::kNumberTypeInt64;
  }
  const bool is_statistic = name.starts_with("mean") || name.starts_with("rstd");
  return is_statistic && type != ms::kNumberTypeFloat64 ? ms::kNumberTypeFloat32 : type;
}

ms::kernel::DataType operand_of(const ms::ops::OpInputArg& argument, ms::TypeId type) {
  const auto operand = [&](ms::TypeId dtype, ms::TypeId kind) {
    return ms::kernel::DataType(dtype, ms::kOpFormat_DEFAULT, kind, argument.is_optional_);
  };
  switch (argument.arg_dtype_) {
    case ms::ops::DT_TENSOR:
      return operand(tensor_dtype(argument.arg_name_, type), ms::kObjectTypeTensorType);
    case ms::ops::DT_TUPLE_INT:
      return operand(ms::kNumberTypeInt64, ms::kObjectTypeTuple);
    case ms::ops::DT_BOOL:
      return operand(ms::kNumberTypeBool, ms::kObjectTypeNumber);
    case ms::ops::DT_FLOAT:
      return operand(ms::kNumberTypeFloat32, ms::kObjectTypeNumber);
    default:
      return operand(ms::kNumberTypeInt64, ms::kObjectTypeNumber);
  }
}

KernelAttr signature_of(const ms::ops::OpDef& definition, ms::TypeId type) {
  std::vector<ms::kernel::DataType> inputs;
  for (const ms::ops::OpInputArg& argument : definition.args_) {
    inputs.push_back(operand_of(argument, type));
  }
  KernelAttr signature;
  signature.SetInputAttrList(inputs);
  for (const ms::ops::OpOutputArg& result : definition.returns_) {
    signature.AddOutputAttr(tensor_dtype(result.arg_name_, type));
  }
  return signature;
}

}  // namespace

Signatures signatures_beside(NativeCpuKernelMod& own, const std::string& name) {
  std::vector<KernelAttr> listed = own.GetOpSupport();
  if (listed.empty()) {
    listed = registered_signatures(own, name);
  }
  Signatures signatures{listed};
  for (const ms::TypeId type : {ms::kNumberTypeFloat16, ms::kNumberTypeBFloat16}) {
    if (std::ranges::any_of(listed, [&](const KernelAttr& each) { return gives(each, type); })) {
      continue;
    }
    signatures.added.insert(type);
    for (KernelAttr signature : listed) {
      if (gives(signature, ms::kNumberTypeFloat32)) {
        signature.SetInputAttrList(narrowed(signature.input_type(), type));
        signature.SetOutputAttrList(narrowed(signature.output_type(), type));
        signatures.all.push_back(signature);
      }
    }
  }
  return signatures;
}

Signatures signatures_by_definition(const std::string& name) {
  // For a kernel that skips the check, a graph would spread each tuple over several inputs.
  const ms::ops::OpDef* definition = ms::ops::GetOpDef(name);
  if (definition == nullptr || std::ranges::none_of(definition->args_, is_tuple)) {
    return {{KernelAttr().AddSkipCheckAttr(true)}};
  }
  Signatures signatures;
  for (const ms::TypeId type : {ms::kNumberTypeFloat32, ms::kNumberTypeFloat16,
                                ms::kNumberTypeBFloat16, ms::kNumberTypeFloat64}) {
    signatures.all.push_back(signature_of(*definition, type));
  }
  return signatures;
}

}  // namespace tenon::mindspore_plugin
