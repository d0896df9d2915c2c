#include "bindings/torch/generator.h"

#include <ATen/EmptyTensor.h>

#include <cstring>
#include <map>
#include <mutex>
#include <optional>

#include "bindings/torch/devices.h"

namespace tenon::pytorch {
namespace {

// Its saved state is the 16 bytes of a RandomState, and means the same on every device.
class CounterGenerator final : public c10::GeneratorImpl {
 public:
  CounterGenerator(c10::DeviceIndex device, RandomState state)
      : GeneratorImpl({pytorch::device_type, device},
                      c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)),
        state_(state) {}

  void set_current_seed(uint64_t seed) override { state_ = {seed, 0}; }
  uint64_t current_seed() const override { return state_.seed; }
  void set_offset(uint64_t offset) override { state_.offset = offset; }
  uint64_t get_offset() const override { return state_.offset; }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return state_.seed;
  }

  void set_state(const c10::TensorImpl& bytes) override {
    at::detail::check_rng_state(bytes);
    TORCH_CHECK(bytes.numel() == sizeof(state_), "the state of a tenon generator has ",
                sizeof(state_), " bytes, not ", bytes.numel());
    std::memcpy(&state_, bytes.data(), sizeof(state_));
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const at::TensorBase bytes = at::detail::empty_cpu({sizeof(state_)}, at::kByte);
    std::memcpy(bytes.mutable_data_ptr(), &state_, sizeof(state_));
    return bytes.getIntrusivePtr();
  }

 private:
  CounterGenerator* clone_impl() const override {
    return new CounterGenerator(device().index(), state_);
  }

  RandomState state_;
};

struct DefaultGenerators {
  // Never destroyed, since Python may hold one.
  static DefaultGenerators& instance() {
    static auto* const generators = new DefaultGenerators;
    return *generators;
  }

  std::mutex mutex;
  std::optional<uint64_t> seed;
  std::map<c10::DeviceIndex, at::Generator> by_device;
};

}  // namespace

at::Generator new_generator(c10::DeviceIndex device) {
  return at::make_generator<CounterGenerator>(device, RandomState{c10::default_rng_seed_val, 0});
}

const at::Generator& default_generator(c10::DeviceIndex device) {
  DefaultGenerators& defaults = DefaultGenerators::instance();
  const std::lock_guard lock(defaults.mutex);
  at::Generator& generator = defaults.by_device[device];
  if (!generator.defined()) {
    generator = new_generator(device);
    generator.set_current_seed(defaults.seed.value_or(c10::detail::getNonDeterministicRandom()));
  }
  return generator;
}

void seed_default_generators(uint64_t seed) {
  DefaultGenerators& defaults = DefaultGenerators::instance();
  const std::lock_guard lock(defaults.mutex);
  defaults.seed = seed;
  for (auto& [device, generator] : defaults.by_device) {
    const std::lock_guard own_lock(generator.mutex());
    generator.set_current_seed(seed);
  }
}

RandomState reserve_random(at::Generator generator, uint64_t blocks) {
  const std::lock_guard lock(generator.mutex());
  const RandomState state{generator.current_seed(), generator.get_offset()};
  generator.set_offset(state.offset + blocks);
  return state;
}

}  // namespace tenon::pytorch
