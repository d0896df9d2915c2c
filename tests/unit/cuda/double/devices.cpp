// The double's libcuda: devices, contexts and memory.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/unit/cuda/double/machine.h"

namespace tenon::cuda_double {
namespace {

using cuda::Allocation;
using cuda::Context;
using cuda::DeviceAttribute;
using cuda::Result;

constexpr int no_device = 100;
constexpr uint64_t allocation_alignment = 256;
// A device's handle is not its ordinal, so that one cannot pass for the other.
constexpr int first_handle = 40;

bool initialized = false;
std::array<cuda::ContextObject, 2> contexts{{{.ordinal = 0}, {.ordinal = 1}}};

Context context_of(int device) {
  require(initialized, "cuInit must come first");
  require(device >= first_handle && device < first_handle + settings().device_count,
          "a device must come from cuDeviceGet");
  return &contexts.at(device - first_handle);
}

void* allocate(const char* kind, Context context, uint64_t size) {
  require(size > 0, "a size must be positive");
  const uint64_t rounded =
      (size + allocation_alignment - 1) / allocation_alignment * allocation_alignment;
  void* address = std::aligned_alloc(allocation_alignment, rounded);
  std::memset(address, 0xFF, rounded);
  auto allocation = std::make_unique<Allocation>();
  allocation->kind = kind;
  allocation->context = context;
  allocation->storage.reset(address, std::free);
  allocation->size = size;
  objects()[address] = std::move(allocation);
  return address;
}

void release(Context context, Address address) {
  const Allocation* allocation = allocation_at(address);
  const auto* start = reinterpret_cast<void*>(address);
  require(
      allocation != nullptr && allocation->context == context && allocation->storage.get() == start,
      "what is freed must be the start of a live allocation of that kind and context");
  if (context != nullptr) {
    context->allocated -= allocation->size;
  }
  objects().erase(start);
}

bool is_pinned(const void* memory) {
  const Allocation* allocation = allocation_at(reinterpret_cast<Address>(memory));
  require(allocation == nullptr || allocation->context == nullptr,
          "a host pointer must not be the device's");
  if (allocation == nullptr) {
    count_call("pageable copy");
  }
  return allocation != nullptr;
}

std::byte* pinned_range(const void* memory, uint64_t size) {
  return device_range(nullptr, reinterpret_cast<Address>(memory), size);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

DOUBLE_EXPORT int cuInit(unsigned flags) {
  return enter(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    if (settings().device_count == 0) {
      throw Refusal{no_device};
    }
    initialized = true;
  });
}

DOUBLE_EXPORT int cuDriverGetVersion(int* version) {
  return enter(__func__, [&] { *version = settings().driver_version; });
}

DOUBLE_EXPORT int cuGetErrorName(int code, const char** name) {
  static const auto* const names =
      new std::map<int, const char*>{{1, "CUDA_ERROR_INVALID_VALUE"},
                                     {2, "CUDA_ERROR_OUT_OF_MEMORY"},
                                     {100, "CUDA_ERROR_NO_DEVICE"},
                                     {200, "CUDA_ERROR_INVALID_IMAGE"},
                                     {700, "CUDA_ERROR_ILLEGAL_ADDRESS"}};
  *name = names->contains(code) ? names->at(code) : nullptr;
  return *name == nullptr ? invalid_value : 0;
}

DOUBLE_EXPORT int cuGetErrorString(int /*code*/, const char** text) {
  *text = "from the test double";
  return 0;
}

DOUBLE_EXPORT int cuDeviceGetCount(int* count) {
  return enter(__func__, [&] {
    require(initialized, "cuInit must come first");
    *count = settings().device_count;
  });
}

DOUBLE_EXPORT int cuDeviceGet(int* device, int ordinal) {
  return enter(__func__, [&] {
    *device = first_handle + ordinal;
    context_of(*device);
  });
}

DOUBLE_EXPORT int cuDeviceGetName(char* name, int size, int device) {
  return enter(__func__, [&] {
    std::snprintf(name, size, "Test double %td", context_of(device) - contexts.data());
  });
}

DOUBLE_EXPORT int cuDeviceTotalMem_v2(size_t* size, int device) {
  return enter(__func__, [&] {
    context_of(device);
    *size = settings().memory_size;
  });
}

DOUBLE_EXPORT int cuDeviceGetAttribute(int* value, DeviceAttribute attribute, int device) {
  return enter(__func__, [&] {
    context_of(device);
    const std::map<DeviceAttribute, int> values{
        {DeviceAttribute::max_grid_dim_x, settings().largest_grid},
        {DeviceAttribute::max_shared_memory_per_block, 48 << 10},
        {DeviceAttribute::compute_capability_major, settings().architecture / 10},
        {DeviceAttribute::compute_capability_minor, settings().architecture % 10}};
    *value = values.at(attribute);
  });
}

DOUBLE_EXPORT int cuDevicePrimaryCtxRetain(Context* context, int device) {
  return enter(__func__, [&] {
    *context = context_of(device);
    if ((*context)->references++ == 0) {
      objects()[*context] = std::make_unique<cuda::Object>();
      objects()[*context]->kind = "context";
    }
  });
}

DOUBLE_EXPORT int cuDevicePrimaryCtxRelease_v2(int device) {
  return enter(__func__, [&] {
    Context context = context_of(device);
    require(context->references > 0, "a context must be retained before it is released");
    if (context->references > 1) {
      --context->references;
      return;
    }
    for (const auto& [handle, object] : objects()) {
      require(static_cast<const cuda::Object&>(*object).context != context,
              std::string("the context must outlive its ") + object->kind);
    }
    require(std::ranges::count(context_stack(), context) == 0, "the context must not be current");
    objects().erase(context);
    *context = {};
  });
}

DOUBLE_EXPORT int cuCtxPushCurrent_v2(Context context) {
  return enter(__func__, [&] {
    require(context != nullptr && context->references > 0, "the context must be live");
    context_stack().push_back(context);
  });
}

DOUBLE_EXPORT int cuCtxPopCurrent_v2(Context* context) {
  return enter(__func__, [&] {
    *context = current_context();
    context_stack().pop_back();
  });
}

DOUBLE_EXPORT int cuMemAlloc_v2(Address* address, size_t size) {
  return enter(__func__, [&] {
    Context context = current_context();
    if (size > settings().memory_size - context->allocated) {
      throw Refusal{static_cast<int>(Result::out_of_memory)};
    }
    *address = reinterpret_cast<Address>(allocate("device memory", context, size));
    context->allocated += size;
  });
}

DOUBLE_EXPORT int cuMemFree_v2(Address address) {
  return enter(__func__, [&] { release(current_context(), address); });
}

DOUBLE_EXPORT int cuMemHostAlloc(void** address, size_t size, unsigned flags) {
  return enter(__func__, [&] {
    current_context();
    require(flags == cuda::host_alloc_portable, "pinned memory must suit every context");
    if (size > settings().memory_size) {
      throw Refusal{static_cast<int>(Result::out_of_memory)};
    }
    *address = allocate("pinned memory", nullptr, size);
  });
}

DOUBLE_EXPORT int cuMemFreeHost(void* address) {
  return enter(__func__, [&] {
    current_context();
    release(nullptr, reinterpret_cast<Address>(address));
  });
}

DOUBLE_EXPORT int cuPointerGetAttribute(void* value, cuda::PointerAttribute attribute,
                                        Address address) {
  return enter(__func__, [&] {
    require(attribute == cuda::PointerAttribute::device_ordinal, "the attribute must be known");
    const Allocation* allocation = allocation_at(address);
    if (allocation == nullptr || allocation->context == nullptr) {
      throw Refusal{invalid_value};
    }
    *static_cast<int*>(value) = static_cast<int>(allocation->context - contexts.data());
  });
}

// Ranges are checked when the copy runs, which catches memory that was freed too early. As in CUDA,
// a pageable source is staged at once, and a copy to a pageable target is waited for.

DOUBLE_EXPORT int cuMemcpyHtoDAsync_v2(Address target, const void* source, size_t size,
                                       cuda::Stream stream) {
  return enter(__func__, [&] {
    std::string staged =
        is_pinned(source) ? "" : std::string(static_cast<const char*>(source), size);
    enqueue(stream, [=, staged = std::move(staged), context = current_context()] {
      const void* bytes =
          staged.empty() ? static_cast<void*>(pinned_range(source, size)) : staged.data();
      std::memcpy(device_range(context, target, size), bytes, size);
    });
  });
}

DOUBLE_EXPORT int cuMemcpyDtoHAsync_v2(void* target, Address source, size_t size,
                                       cuda::Stream stream) {
  return enter(__func__, [&] {
    const bool pinned = is_pinned(target);
    enqueue(stream, [=, context = current_context()] {
      std::memcpy(pinned ? pinned_range(target, size) : target, device_range(context, source, size),
                  size);
    });
    if (!pinned) {
      stream->queue->finish();
    }
  });
}

DOUBLE_EXPORT int cuMemcpyDtoDAsync_v2(Address target, Address source, size_t size,
                                       cuda::Stream stream) {
  return enter(__func__, [&] {
    require(target + size <= source || source + size <= target, "the ranges must not overlap");
    enqueue(stream, [=, context = current_context()] {
      std::memcpy(device_range(context, target, size), device_range(context, source, size), size);
    });
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::cuda_double
