#include "bindings/mindspore/arguments.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "bindings/mindspore/call.h"

namespace tenon::mindspore_plugin {
namespace {

Value number_of(ms::kernel::KernelTensor& given) {
  switch (given.dtype_id()) {
    case ms::kNumberTypeBool:
      return given.GetValueWithCheck<bool>();
    case ms::kNumberTypeInt32:
      return given.GetValueWithCheck<int32_t>();
    case ms::kNumberTypeInt64:
      return given.GetValueWithCheck<int64_t>();
    case ms::kNumberTypeFloat32:
      return given.GetValueWithCheck<float>();
    case ms::kNumberTypeFloat64:
      return given.GetValueWithCheck<double>();
    default:
      decline("an argument is a number of the type " + ms::TypeIdToString(given.dtype_id()));
  }
}

Value tuple_of(ms::kernel::KernelTensor& given) {
  if (given.dtype_id() == ms::kNumberTypeInt64) {
    return given.GetValueWithCheck<Dims>();
  }
  if (given.dtype_id() == ms::kNumberTypeBool) {
    const auto flags = given.GetValueWithCheck<std::vector<uint8_t>>();
    return Dims(flags.begin(), flags.end());
  }
  if (given.dtype_id() != ms::kTypeUnknown) {
    decline("an argument is a tuple of " + ms::TypeIdToString(given.dtype_id()));
  }
  return Dims();
}

std::optional<Value> attribute_of(const ms::ValuePtr& given) {
  const auto is_integer = [](const ms::ValuePtr& each) { return each->isa<ms::Int64Imm>(); };
  if (is_integer(given)) {
    return ms::GetValue<int64_t>(given);
  }
  if (given->isa<ms::BoolImm>()) {
    return ms::GetValue<bool>(given);
  }
  if (given->isa<ms::FP32Imm>()) {
    return ms::GetValue<float>(given);
  }
  if (given->isa<ms::FP64Imm>()) {
    return ms::GetValue<double>(given);
  }
  if (given->isa<ms::StringImm>()) {
    return ms::GetValue<std::string>(given);
  }
  const auto sequence = given->cast<ms::ValueSequencePtr>();
  if (sequence != nullptr && std::ranges::all_of(sequence->value(), is_integer)) {
    return ms::GetValue<Dims>(given);
  }
  return std::nullopt;
}

}  // namespace

tn_dtype dtype_of(ms::TypeId type) {
  static const auto* const dtypes = new std::map<ms::TypeId, tn_dtype>{
      {ms::kNumberTypeBool, TN_BOOL},   {ms::kNumberTypeInt8, TN_I8},
      {ms::kNumberTypeInt16, TN_I16},   {ms::kNumberTypeInt32, TN_I32},
      {ms::kNumberTypeInt64, TN_I64},   {ms::kNumberTypeUInt8, TN_U8},
      {ms::kNumberTypeUInt16, TN_U16},  {ms::kNumberTypeUInt32, TN_U32},
      {ms::kNumberTypeUInt64, TN_U64},  {ms::kNumberTypeFloat16, TN_F16},
      {ms::kNumberTypeFloat32, TN_F32}, {ms::kNumberTypeBFloat16, TN_BF16},
      {ms::kNumberTypeFloat64, TN_F64}};
  const auto found = dtypes->find(type);
  return found == dtypes->end() ? 0 : found->second;
}

HostTensor tensor_of(const ms::kernel::KernelTensor& given) {
  const tn_dtype dtype = dtype_of(given.dtype_id());
  if (dtype == 0) {
    decline("Tenon has no dtype " + ms::TypeIdToString(given.dtype_id()));
  }
  const auto view = given.tensor_storage_info();
  if (view != nullptr && !(view->is_contiguous && view->storage_offset == 0)) {
    decline("an operand is a view");
  }
  return {dtype, given.GetShapeVector(), given.device_ptr()};
}

Argument argument_of(ms::kernel::KernelTensor& given) {
  switch (given.type_id()) {
    case ms::kObjectTypeTensorType:
      return tensor_of(given);
    case ms::kObjectTypeNumber:
      return number_of(given);
    case ms::kObjectTypeTuple:
    case ms::kObjectTypeList:
      return tuple_of(given);
    default:
      return {};  // None, or a monad that only orders effects
  }
}

Attributes attributes_of(const ms::Primitive& primitive) {
  Attributes attributes;
  for (const auto& [name, given] : primitive.attrs()) {
    if (std::optional<Value> value = given == nullptr ? std::nullopt : attribute_of(given)) {
      attributes.emplace(name, std::move(*value));
    }
  }
  return attributes;
}

}  // namespace tenon::mindspore_plugin
