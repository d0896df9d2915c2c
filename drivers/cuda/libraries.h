// Loads NVIDIA's libraries on first use, and turns their errors into Failures.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <type_traits>

#include "drivers/common/errors.h"
#include "drivers/cuda/api.h"

namespace tenon::cuda {

// Each throws if its library is absent.
const DriverApi& driver_api();
const CompilerApi& compiler_api();
const BlasApi& blas_api();

// An error after which CUDA's context is unusable becomes TN_ERROR_DEVICE_LOST.
void check(Result result, std::string_view function);
void check(CompilerResult result, std::string_view function);
void check(BlasResult result, std::string_view function);

template <typename Symbol, typename... Arguments>
void call(const Symbol& function, Arguments... arguments) {
  check(function(arguments...), function.name);
}

// Calls a function whose first parameter receives its result.
template <typename Value, typename Symbol, typename... Arguments>
Value get(const Symbol& function, Arguments... arguments) {
  Value value{};
  call(function, &value, arguments...);
  return value;
}

// For clean-up, which cannot fail: an error goes to the log.
void attempt(const std::function<void()>& body) noexcept;

// Streams, events and modules must be destroyed while their context is current.
struct Destroy {
  void operator()(Stream stream) const;
  void operator()(Module module) const;
  void operator()(Program program) const;
  void operator()(Blas blas) const;
  void operator()(Layout layout) const;
  void operator()(Matmul matmul) const;
  void operator()(Preference preference) const;
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

}  // namespace tenon::cuda
