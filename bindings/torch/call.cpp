#include "bindings/torch/call.h"

#include <ATen/native/IndexingUtils.h>

#include <bit>

#include "bindings/torch/devices.h"

namespace tenon::pytorch {
namespace {

// What comes next in a signature.
enum Mark : uint8_t {
  mark_none,
  mark_tensor,
  mark_host_tensor,
  mark_repeat,
  mark_list,
  mark_text,
  mark_operand,
  mark_flag,
  mark_integer,
  mark_real,
  mark_complex
};

bool is_same_view(const at::Tensor& left, const at::Tensor& right) {
  return left.is_alias_of(right) && left.storage_offset() == right.storage_offset() &&
         left.dtype() == right.dtype() && left.sizes() == right.sizes() &&
         left.strides() == right.strides();
}

// These are worth a program of their own, since they simplify arithmetic.
bool is_trivial(double number) {
  return number == 0 || number == 1 || number == -1;
}

}  // namespace

Call::Call(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments,
           const std::vector<bool>& takes_operand)
    : op(op), arguments(arguments), writes_(op.schema().is_mutable()) {
  for (position_ = 0; position_ < arguments.size(); ++position_) {
    is_operand_ = takes_operand[position_];
    add(arguments[position_]);
  }
  const c10::Device place = first_device_.value_or(device_type);
  TORCH_CHECK(place.type() == device_type, op.schema().name(),
              ": Expected all tensors to be on the same device, but found ", place,
              " where a tenon device is needed");
  device = index_of(place);
  signature.append({reinterpret_cast<int64_t>(&op.schema()), device,
                    static_cast<int64_t>(c10::get_default_dtype_as_scalartype())});
}

const c10::Argument& Call::argument() const {
  return op.schema().arguments()[position_];
}

// Lists nest no further than a schema's types do.
void Call::add(const c10::IValue& value) {  // NOLINT(misc-no-recursion)
  if (value.isTensor()) {
    add_tensor(value.toTensor());
  } else if (value.isInt() || value.isDouble() || value.isBool() || value.isComplexDouble()) {
    add_number(value);
  } else if (value.isList()) {
    const c10::ArrayRef<c10::IValue> items = value.toListRef();
    signature.append({mark_list, std::ssize(items)});
    for (const c10::IValue& item : items) {
      add(item);
    }
  } else if (value.isString()) {
    const std::string& text = value.toStringRef();
    signature.append({mark_text, std::ssize(text)});
    signature.append(text.begin(), text.end());
  } else if (value.isDevice()) {
    place_on({value.toDevice().type(), index_of(value.toDevice())});
  } else if (value.isGenerator()) {
    generator = value.toGenerator();
    TORCH_CHECK(generator.device().type() == device_type, op.schema().name(),
                ": Expected a 'tenon' device type for generator but found '",
                generator.device().type(), "'");
  } else {
    signature.push_back(mark_none);
    is_cacheable &= value.isNone();
  }
}

void Call::add_number(const c10::IValue& number) {
  const bool is_real = number.isDouble();
  if (is_operand_ && (is_real || number.isInt()) && !is_trivial(number.toScalar().toDouble())) {
    signature.append({mark_operand, is_real ? mark_real : mark_integer});
    add_slot(number);
    return;
  }
  if (is_operand_) {
    slot_numbers.push_back(-1);
  }
  if (is_real) {
    signature.append({mark_real, std::bit_cast<int64_t>(number.toDouble())});
  } else if (number.isInt()) {
    signature.append({mark_integer, number.toInt()});
  } else if (number.isBool()) {
    signature.append({mark_flag, number.toBool() ? 1 : 0});
  } else {
    const c10::complex<double> parts = number.toComplexDouble();
    signature.append(
        {mark_complex, std::bit_cast<int64_t>(parts.real()), std::bit_cast<int64_t>(parts.imag())});
  }
}

void Call::add_tensor(const at::Tensor& tensor) {
  if (!tensor.defined()) {
    signature.push_back(mark_none);
    return;
  }
  if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) {
    add_number(tensor.item());
    return;
  }
  const auto dtype = static_cast<int64_t>(tensor.scalar_type());
  const c10::AliasInfo* alias = argument().alias_info();
  if (tensor.is_cpu() && tensor.dim() == 0 && (alias == nullptr || !alias->isWrite())) {
    signature.append({mark_host_tensor, dtype});
    add_slot(tensor);
    return;
  }
  place_on(tensor.device());
  for (int64_t slot = 0; writes_ && slot < std::ssize(slots); ++slot) {
    if (slots[slot].isTensor() && is_same_view(slots[slot].toTensor(), tensor)) {
      signature.append({mark_repeat, slot});
      slot_numbers.push_back(slot);
      return;
    }
  }
  signature.append({mark_tensor, dtype, tensor.is_conj() || tensor.is_neg(), tensor.dim()});
  signature.append(tensor.sizes().begin(), tensor.sizes().end());
  signature.append(tensor.strides().begin(), tensor.strides().end());
  add_slot(tensor);
}

void Call::add_slot(const c10::IValue& value) {
  slot_numbers.push_back(std::ssize(slots));
  slots.push_back(value);
}

void Call::place_on(c10::Device found) {
  TORCH_CHECK(first_device_.value_or(found) == found, op.schema().name(),
              ": Expected all tensors to be on the same device, but found at least two devices, ",
              first_device_.value_or(found), " and ", found, " (the argument ", argument().name(),
              ")");
  first_device_ = found;
}

void prepare_indices(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const std::vector<c10::Argument>& declared = op.schema().arguments();
  if (declared.size() < 2 || declared[1].name() != "indices") {
    return;
  }
  const at::Tensor& self = torch::jit::peek(stack, 0, declared.size()).toTensor();
  c10::IValue& indices = torch::jit::peek(stack, 1, declared.size());
  if (!indices.isOptionalTensorList()) {
    return;
  }
  const auto given = indices.to<c10::List<std::optional<at::Tensor>>>();
  at::native::checkIndexTensorTypes(given, /*allow_int=*/true);
  c10::List<std::optional<at::Tensor>> prepared;
  for (const at::Tensor& index : at::native::expandTensors(self, given)) {
    if (index.defined()) {
      prepared.push_back(index.is_cpu() ? index.to(self.device()) : index);
    } else {
      prepared.push_back(std::nullopt);
    }
  }
  indices = std::move(prepared);
}

}  // namespace tenon::pytorch
