// A plan: a list of CNNL's calls, whose descriptors are made once and whose addresses are filled in
// at each launch.
#pragma once

#include <tuple>

#include "drivers/cambricon/device.h"
#include "drivers/cambricon/tensor.h"

namespace tenon::cambricon {

using driver::NodeView;

// As an argument, it stands for two: a descriptor and an address. So does a Tensor.
struct Operand {
  Descriptor descriptor = nullptr;
  Place place;
};

// As an argument, it stands for an address and a size.
struct Scratch {
  Place place;
  size_t size = 0;
};

// Declines the node if the number does not fit.
int to_int(int64_t number);
std::vector<int> to_ints(std::span<const int64_t> numbers);
// As CNNL's enumerators spell it, such as HALF.
std::string_view spelling(tn_dtype dtype);
DataType data_type(tn_dtype dtype);

// Sets an attribute of one of the descriptors that take them as bytes.
template <typename Function, typename Object, typename Value>
void set(const Function& function, Object object, std::string_view attribute, Value value) {
  call(function, object, named(attribute), &value, sizeof value);
}

class Recipe final : public driver::VendorPlan {
 public:
  Recipe(Device& device, const NodeView& node);

  // ---- Writing it. Whatever CNNL lacks for a step declines the node. ----

  // A scalar has the shape [1].
  const Tensor& input(size_t index) const { return inputs_.at(index); }
  const Tensor& output(size_t index = 0) const { return outputs_.at(index); }
  Tensor temporary(tn_dtype dtype, const Sizes& shape);
  // For a function that cannot work in place. A launch that has the tensor where the first output
  // is starts by copying it.
  Tensor apart_from_output(const Tensor& tensor);

  // A tensor that is left out has a null descriptor and a null address.
  Operand describe(const Tensor& tensor, std::string_view layout = "CNNL_LAYOUT_ARRAY");

  // Makes one of CNNL's objects, which lives as long as the plan.
  template <typename Object, typename Create, typename Destroy>
  Object make(const Create& create, const Destroy& destroy) {
    destroy.require();
    const auto release = [&destroy](Object object) { attempt([&] { call(destroy, object); }); };
    kept_.emplace_back(get<Object>(create), release);
    return static_cast<Object>(kept_.back().get());
  }

  // For an argument that is passed by its address on the host.
  template <typename Value>
  const Value* keep(Value value) {
    const auto copy = std::make_shared<Value>(std::move(value));
    kept_.push_back(copy);
    return copy.get();
  }

  // Calls a function now, with a handle and these arguments. A tensor stands for its descriptor.
  template <typename Function, typename... Arguments>
  void ask(const Function& function, const Arguments&... arguments) {
    device_.ask(function, descriptor_of(described(arguments))...);
  }

  Scratch reserve(size_t size);

  // Reserves the size that the function gives in its last parameter.
  template <typename Function, typename... Arguments>
  Scratch scratch(const Function& function, const Arguments&... arguments) {
    size_t size = 0;
    ask(function, arguments..., &size);
    return reserve(size);
  }

  // Adds a call, with the queue's handle and these arguments. A Place stands for its address.
  template <typename Function, typename... Arguments>
  void run(const Function& function, const Arguments&... arguments) {
    function.require();
    steps_.emplace_back([&function, ... kept = described(arguments)](const Bases& bases) {
      std::apply([&](auto... values) { call(function, bases.handle, values...); },
                 std::tuple_cat(bases.expand(kept)...));
    });
  }

  // ---- Running it ----

  uint64_t workspace_size() const override;
  // CNNL does not promise it.
  bool is_reproducible() const override { return false; }
  void enqueue(const tn_driver_launch& launch, driver::VendorStream& stream) const override;

 private:
  struct Bases {
    void* locate(Place place) const;

    auto expand(const Place& place) const { return std::tuple(locate(place)); }
    auto expand(const Scratch& room) const { return std::tuple(locate(room.place), room.size); }
    auto expand(const Operand& operand) const {
      return std::tuple(operand.descriptor, locate(operand.place));
    }
    auto expand(const auto& plain) const { return std::tuple(plain); }

    Handle handle;
    std::vector<DeviceAddress> inputs;
    std::vector<DeviceAddress> outputs;
    DeviceAddress workspace;
  };

  struct Refuge {
    size_t input;
    Scratch room;
  };

  Operand described(const Tensor& tensor) { return describe(tensor); }
  static auto described(const auto& plain) { return plain; }
  static Descriptor descriptor_of(const Operand& operand) { return operand.descriptor; }
  static auto descriptor_of(const auto& plain) { return plain; }

  Device& device_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<std::shared_ptr<void>> kept_;
  std::vector<Refuge> refuges_;
  std::vector<std::function<void(const Bases&)>> steps_;
  uint64_t reserved_ = 0;
  // CNNL does not say that two threads may use one descriptor.
  mutable std::mutex mutex_;
};

}  // namespace tenon::cambricon
