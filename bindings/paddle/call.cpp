#include "bindings/paddle/call.h"

#include <paddle/common/flags.h>

#include <algorithm>
#include <array>
#include <bit>

#include "bindings/paddle/devices.h"

COMMON_DECLARE_bool(enable_api_kernel_fallback);

namespace tenon::paddlepaddle {
namespace {

using Source = Program::Source;
using DTypePair = std::pair<phi::DataType, tn_dtype>;

constexpr std::array dtype_pairs = std::to_array<DTypePair>({
    {phi::DataType::FLOAT32, TN_F32},
    {phi::DataType::FLOAT16, TN_F16},
    {phi::DataType::BFLOAT16, TN_BF16},
    {phi::DataType::FLOAT64, TN_F64},
    {phi::DataType::INT64, TN_I64},
    {phi::DataType::INT32, TN_I32},
    {phi::DataType::INT16, TN_I16},
    {phi::DataType::INT8, TN_I8},
    {phi::DataType::UINT8, TN_U8},
    {phi::DataType::BOOL, TN_BOOL},
});

phi::DataType paddle_dtype(tn_dtype dtype) {
  const auto found = std::ranges::find(dtype_pairs, dtype, &DTypePair::second);
  if (found == dtype_pairs.end()) {
    refuse("a result of " + dtype_name(dtype));
  }
  return found->first;
}

Dims listed(const phi::DDim& dims) {
  return {dims.Get(), dims.Get() + std::max(dims.size(), 0)};
}

bool holds_data(const Tensor& tensor) {
  return tensor.numel() > 0 && tensor.has_allocation() && tensor.Holder()->ptr() != nullptr;
}

// None if it is dense.
Dims strides_of_view(const Tensor& tensor) {
  return holds_data(tensor) && !tensor.meta().is_contiguous() ? listed(tensor.strides()) : Dims{};
}

adapter::Operand operand_at(const adapter::Place& place, const tn_tensor_type& type,
                            bool is_written) {
  adapter::Operand operand{
      {place.memory.get(), place.offset, nullptr}, dense_size(type), is_written};
  if (type.layout == TN_LAYOUT_STRIDED) {
    operand.size = dtype_size(type.dtype);
    for (uint32_t axis = 0; axis < type.rank; ++axis) {
      const uint64_t reach =
          (type.shape[axis] - 1) * std::abs(type.strides[axis]) * dtype_size(type.dtype);
      operand.size += reach;
      operand.before += type.strides[axis] < 0 ? reach : 0;
    }
  }
  return operand;
}

// Never destroyed, since a kernel may be called while the process exits.
adapter::Recent<Program>& programs() {
  static auto* const recent = new adapter::Recent<Program>;
  return *recent;
}

// The bytes of the number, lowest first.
uint64_t encode(const phi::Scalar& number, tn_dtype dtype) {
  switch (dtype) {
    case TN_F32:
      return std::bit_cast<uint32_t>(number.to<float>());
    case TN_F64:
      return std::bit_cast<uint64_t>(number.to<double>());
    case TN_BOOL:
      return number.to<bool>() ? 1 : 0;
    default:
      return number.to<int64_t>();
  }
}

}  // namespace

tn_dtype dtype_of(phi::DataType dtype) {
  if (dtype == phi::DataType::UNDEFINED) {
    return 0;
  }
  const auto found = std::ranges::find(dtype_pairs, dtype, &DTypePair::first);
  if (found == dtype_pairs.end()) {
    refuse("the dtype " + phi::DataTypeToString(dtype));
  }
  return found->second;
}

std::vector<phi::DataType> shared_dtypes() {
  std::vector<phi::DataType> dtypes;
  std::ranges::transform(dtype_pairs, std::back_inserter(dtypes), &DTypePair::first);
  return dtypes;
}

Call::Call(const phi::CustomContext& context, const void* rule, const char* name)
    : context_(context),
      name_(name),
      device_(device_at(context.GetPlace().GetDeviceId())),
      stream_(stream_of(static_cast<C_Stream>(context.stream()))),
      allows_host_(FLAGS_enable_api_kernel_fallback) {
  key_.add(rule);
  key_.add(device_.get());
  key_.add(allows_host_);
}

void Call::add(const Tensor& input) {
  const Dims shape = listed(input.dims());
  const tn_dtype dtype = dtype_of(input.dtype());
  const bool has_data = holds_data(input);
  const Dims strides = strides_of_view(input);
  key_.add(dtype);
  key_.add(shape);
  key_.add(strides);
  key_.add(has_data);
  inputs_.push_back({strides.empty() ? dense(dtype, shape) : strided(dtype, shape, strides),
                     has_data ? input.data() : nullptr, input.Holder()});
}

void Call::add(const paddle::optional<Tensor>& input) {
  key_.add(input.is_initialized());
  if (input) {
    add(*input);
  }
}

void Call::add(const Tensors& inputs) {
  key_.add(inputs.size());
  for (const Tensor* input : inputs) {
    require(input != nullptr, "a tensor of a list is missing");
    add(*input);
  }
}

void Call::add(const paddle::optional<Tensors>& inputs) {
  add(inputs ? *inputs : Tensors{});
}

void Call::add(const std::vector<const phi::TensorBase*>& inputs) {
  key_.add(inputs.size());
  for (const phi::TensorBase* input : inputs) {
    if (!Tensor::classof(input)) {
      refuse("a tensor that is not dense");
    }
    add(*static_cast<const Tensor*>(input));
  }
}

void Call::add(const phi::Scalar& number) {
  const auto value = number.to<double>();
  key_.add(Number::is_trivial(value) ? value : -1);
  numbers_.push_back(&number);
}

void Call::add(const std::vector<phi::Scalar>& values) {
  key_.add(values.size());
  for (const phi::Scalar& value : values) {
    add_fixed(value);
  }
}

void Call::add_fixed(const phi::Scalar& value) {
  key_.add(value.to<double>());
  key_.add(value.to<int64_t>());
}

void Call::add(Tensor* output) {
  Declaration declared{.is_wanted = output != nullptr};
  key_.add(declared.is_wanted);
  if (declared.is_wanted) {
    declared.dtype = dtype_of(output->dtype());
    const Dims shape = listed(output->dims());
    if (output->dims().size() >= 0 &&
        std::ranges::none_of(shape, [](int64_t size) { return size < 0; })) {
      declared.shape = shape;
    }
    const bool is_here = output->has_allocation() && output->place() == context_.GetPlace();
    declared.strides = is_here ? strides_of_view(*output) : Dims{};
    if (is_here && declared.strides.empty()) {
      const void* address =
          static_cast<const char*>(output->Holder()->ptr()) + output->meta().offset;
      const auto same = std::ranges::find_if(inputs_, [&](const Input& input) {
        return input.data != nullptr && input.data == address &&
               input.type.layout == TN_LAYOUT_DENSE;
      });
      declared.overwritten = same == inputs_.end() ? -1 : same - inputs_.begin();
    }
    key_.add(declared.dtype);
    key_.add(declared.shape.has_value());
    key_.add(shape);
    key_.add(declared.strides);
    key_.add(declared.overwritten);
  }
  outputs_.push_back({output, std::move(declared)});
}

void Call::add(const std::vector<Tensor*>& outputs) {
  key_.add(outputs.size());
  for (Tensor* output : outputs) {
    add(output);
  }
}

Terms Call::take_inputs(Trace& trace, size_t count) {
  Terms terms;
  while (terms.size() < count) {
    const Input& input = inputs_.at(inputs_taken_++);
    terms.push_back(
        trace.next_input(input.type, input.data != nullptr || dense_size(input.type) == 0));
  }
  return terms;
}

Results Call::take_results(Trace& trace, size_t count) {
  Results results;
  while (results.size() < count) {
    results.push_back(trace.next_result(outputs_.at(outputs_taken_++).declared));
  }
  return results;
}

void Call::run(const std::function<void(Trace&)>& describe) {
  const std::shared_ptr<const Program> program = programs().find_or(key_.bytes(), [&] {
    Trace trace(runtime(), name_);
    describe(trace);
    return trace.finish(device_, {{"fallback", allows_host_}});
  });
  adapter::recovering(stream_, [&] { launch(*program); });
}

adapter::Place Call::place_of(const Input& input) const {
  if (input.data == nullptr) {
    return {};
  }
  const phi::Place& place = input.holder->place();
  if (place == context_.GetPlace()) {
    return adapter::find_place(device_, input.data);
  }
  if (place.GetType() != phi::AllocationType::CPU || input.type.layout != TN_LAYOUT_DENSE) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "the kernel runs on " +
                                               context_.GetPlace().DebugString() +
                                               ", but an input is on " + place.DebugString());
  }
  const Memory uploaded(device_, dense_size(input.type), TN_MEMORY_DEVICE, stream_.get());
  stream_.write(uploaded, 0, input.data, dense_size(input.type));
  return {uploaded, 0};
}

adapter::Place Call::allocate(const Program::Target& target) const {
  Tensor& tensor = *outputs_[target.index].tensor;
  if (target.type.layout == TN_LAYOUT_STRIDED) {
    return adapter::find_place(device_, tensor.data());
  }
  tensor.Resize(common::make_ddim(shape_of(target.type)));
  if (target.is_state) {
    return {};
  }
  const void* address = context_.Alloc(&tensor, paddle_dtype(target.type.dtype));
  return tensor.numel() == 0 ? adapter::Place{} : adapter::find_place(device_, address);
}

void Call::launch(const Program& program) const {
  std::vector<adapter::Place> places;  // which the operands borrow
  std::vector<adapter::Operand> outputs;
  for (const Program::Target& target : program.targets) {
    places.push_back(allocate(target));
    if (!target.is_state) {
      outputs.push_back(operand_at(places.back(), target.type, true));
    }
  }
  if (!program.compiled) {
    return;
  }

  const auto [seed, offset] = program.random_blocks == 0
                                  ? std::pair<uint64_t, uint64_t>{}
                                  : context_.GetGenerator()->IncrementOffset(program.random_blocks);
  std::vector<uint64_t> numbers(program.sources.size());
  std::vector<adapter::Operand> inputs;
  inputs.reserve(program.sources.size());
  for (const Source& source : program.sources) {
    if (source.kind == Source::Kind::tensor || source.kind == Source::Kind::state) {
      const Input& input = inputs_[source.index];
      places.push_back(place_of(input));
      inputs.push_back(operand_at(places.back(), input.type, source.kind == Source::Kind::state));
      continue;
    }
    uint64_t& number = numbers[inputs.size()];
    if (source.kind == Source::Kind::number) {
      number = encode(*numbers_[source.index], source.dtype);
    } else {
      number = source.kind == Source::Kind::seed ? seed : offset + source.index;
    }
    inputs.push_back({.binding = {.scalar = &number}});
  }
  adapter::launch(program.compiled, device_, stream_, inputs, outputs);
}

}  // namespace tenon::paddlepaddle
