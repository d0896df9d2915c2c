// Loads NVIDIA's libraries on first use, and turns their errors into Failures.
#pragma once

#include <memory>
#include <string_view>
#include <type_traits>

#include "drivers/common/vendor_calls.h"
#include "drivers/cuda/api.h"

namespace tenon::cuda {

using driver::attempt;
using driver::call;
using driver::get;

// Each throws if its library is absent.
const DriverApi& driver_api();
const CompilerApi& compiler_api();
const BlasApi& blas_api();

// An error after which CUDA's context is unusable becomes TN_ERROR_DEVICE_LOST.
void check(Result result, std::string_view function);
void check(CompilerResult result, std::string_view function);
void check(BlasResult result, std::string_view function);

// A module must be destroyed while its context is current.
struct Destroy {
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
