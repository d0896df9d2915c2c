// The runtime, its devices and their memory.
#pragma once

#include <tenon/tenon.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <tenon/cpp/error.hpp>
#include <tenon/cpp/handle.hpp>
#include <tenon/cpp/values.hpp>

namespace tenon {

class Runtime : public Handle<Runtime, tn_runtime> {
 public:
  Runtime() = default;

  static Runtime create(const NamedValues& options = {}) {
    Runtime runtime;
    check(tn_runtime_create(to_c(options).data(), count_of(options), runtime.out()));
    return runtime;
  }
};

class Device : public Handle<Device, tn_device> {
 public:
  Device() = default;

  // An empty name opens the default device.
  explicit Device(const Runtime& runtime, const std::string& name = "",
                  const NamedValues& options = {}) {
    check(tn_device_open(runtime.get(), name.empty() ? nullptr : name.c_str(), to_c(options).data(),
                         count_of(options), out()));
  }

  [[nodiscard]] std::string name() const { return query("name").text(); }
  void trim() const { check(tn_device_trim(get())); }
};

class Memory : public Handle<Memory, tn_memory> {
 public:
  Memory() = default;

  Memory(const Device& device, uint64_t size, uint32_t kind = TN_MEMORY_DEVICE,
         tn_stream* stream = nullptr) {
    check(tn_memory_allocate(device.get(), stream, kind, size, out()));
  }

  Memory(const Device& device, const tn_import& description) {
    check(tn_memory_import(device.get(), &description, out()));
  }

  [[nodiscard]] uint64_t size() const { return static_cast<uint64_t>(query("size").integer()); }

  // The contents, for memory that the host can reach.
  template <typename Element = std::byte>
  [[nodiscard]] std::span<Element> host_span() const {
    const int64_t address = query("host_address").integer();
    if (address == 0 && size() != 0) {
      throw Error(TN_ERROR_INVALID_ARGUMENT, "the host cannot reach this memory");
    }
    return {reinterpret_cast<Element*>(address), size() / sizeof(Element)};
  }
};

}  // namespace tenon
