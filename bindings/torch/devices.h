// The devices behind `tenon:N`, their streams, and which of them each thread has chosen.
#pragma once

#include <c10/core/Stream.h>

#include <string>
#include <string_view>
#include <tenon/tenon.hpp>
#include <vector>

#include "bindings/adapter/launch.h"

namespace tenon::pytorch {

constexpr c10::DeviceType device_type = c10::DeviceType::PrivateUse1;

// Must come before everything else here. It loads no driver.
void use_runtime(Runtime runtime);
const Runtime& runtime();

// By index. This loads every driver.
const std::vector<std::string>& device_names();

// Opens it at the first call. Device 0 needs no list.
const Device& device_at(c10::DeviceIndex index);
bool is_open(c10::DeviceIndex index);

c10::DeviceIndex current_device();
void set_current_device(c10::DeviceIndex index) noexcept;
// The current device stands in for one that has no index.
c10::DeviceIndex index_of(c10::Device device);

c10::Stream current_stream(c10::DeviceIndex index);
void set_current_stream(c10::Stream stream);
// One that runs beside the default stream. They come from a pool, in turn.
c10::Stream side_stream(c10::DeviceIndex index);
const Stream& stream_of(c10::Stream stream);

// Waits for every stream of the device.
void synchronize(c10::DeviceIndex index);

// Throws what PyTorch would, as a failure of `what`.
[[noreturn]] void raise(const Error& error, std::string_view what);

// Calls work(stream). A bad index is raised once, and leaves the stream usable.
template <typename Work>
auto on_stream(c10::Stream chosen, std::string_view what, const Work& work) {
  const Stream& stream = stream_of(chosen);
  try {
    return adapter::recovering(stream, [&] { return work(stream); });
  } catch (const Error& error) {
    raise(error, what);
  }
}

}  // namespace tenon::pytorch
