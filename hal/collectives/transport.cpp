#include "hal/collectives/transport.h"

#include <dlfcn.h>

#include "hal/base/growable.h"
#include "hal/device/driver.h"

namespace tenon::hal {
namespace {

constexpr const char* transport_module = "libtenon_mpi.so";

// It lies among the drivers, which in a build tree each have a subfolder.
std::filesystem::path find_transport() {
  const std::filesystem::path folder = own_driver_folder();
  for (const std::filesystem::path& place : {folder, folder / "mpi"}) {
    std::error_code error;
    if (!folder.empty() && std::filesystem::exists(place / transport_module, error)) {
      return place / transport_module;
    }
  }
  fail(TN_ERROR_NOT_FOUND,
       "collectives need the module {}, which is not in {}: install Open MPI and its headers "
       "(libopenmpi-dev), and build Tenon again",
       transport_module, folder.string());
}

tn_transport load_transport() {
  const std::filesystem::path path = find_transport();
  void* module = nullptr;
  try {
    module = open_module(path, "openmpi-bin");
  } catch (const Error& error) {
    fail(TN_ERROR_NOT_FOUND, "collectives need Open MPI, which {} uses, and {}", path.string(),
         error.what());
  }
  auto* entry =
      reinterpret_cast<decltype(&tenon_transport_entry)>(dlsym(module, "tenon_transport_entry"));
  const tn_transport* given = nullptr;
  if (entry != nullptr) {
    call_foreign([&] { return entry(&driver_host(), &given); });
  }
  if (given == nullptr || given->abi_major != TN_ABI_MAJOR) {
    unsupported("{} is no transport for ABI major {}", path.string(), TN_ABI_MAJOR);
  }
  return known_prefix(*given);
}

// A load that throws is tried again by the next call.
const tn_transport& transport() {
  static const tn_transport table = load_transport();
  return table;
}

}  // namespace

TransportGroup::TransportGroup(uint64_t timeout_ns) : table_(transport()) {
  call_foreign([&] { return table_.create_group(timeout_ns, &info_, &handle_); });
}

TransportGroup::TransportGroup(const TransportGroup& parent, std::span<const uint32_t> ranks,
                               uint64_t timeout_ns)
    : table_(parent.table_) {
  call_foreign([&] {
    return table_.create_subset(parent.handle_, ranks.data(), static_cast<uint32_t>(ranks.size()),
                                timeout_ns, &info_, &handle_);
  });
}

TransportGroup::~TransportGroup() {
  table_.destroy_group(handle_);
}

void TransportGroup::run(const Collective& collective, tn_transport_operand source,
                         tn_transport_operand target) const {
  call_foreign([&] { return table_.run(handle_, &collective, source, target); });
}

}  // namespace tenon::hal
