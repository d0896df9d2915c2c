#include "tests/unit/sim/bare_device.h"

#include <dlfcn.h>

namespace tenon::sim_test {
namespace {

thread_local std::string message;

tn_status keep_failure(tn_status status, int64_t /*vendor_code*/, const char* text) {
  message = text;
  return status;
}

void drop_log(int32_t /*level*/, const char* /*text*/) {}

const tn_driver* load() {
  static const tn_driver_host host{sizeof(host), TN_ABI_MAJOR, TN_ABI_MINOR, keep_failure,
                                   drop_log};
  void* module = dlopen(SIM_MODULE, RTLD_NOW | RTLD_LOCAL);
  REQUIRE_MESSAGE(module != nullptr, std::string(dlerror()));
  auto* entry =
      reinterpret_cast<decltype(&tenon_driver_entry)>(dlsym(module, "tenon_driver_entry"));
  const tn_driver* table = nullptr;
  REQUIRE(entry(&host, &table) == TN_OK);
  return table;
}

}  // namespace

const tn_driver& driver() {
  static const tn_driver* table = load();
  return *table;
}

const std::string& last_message() {
  return message;
}

BareDevice::BareDevice(const std::vector<tn_named_value>& options, uint32_t index) {
  const tn_status status = driver().open(index, options.data(), options.size(), &device_);
  REQUIRE_MESSAGE(status == TN_OK, message);
}

BareDevice::~BareDevice() {
  for (tn_driver_stream* stream : streams_) {
    streams().destroy_stream(device_, stream);
  }
  for (tn_driver_event* event : events_) {
    streams().destroy_event(device_, event);
  }
  for (tn_driver_plan* plan : plans_) {
    driver().destroy_plan(device_, plan);
  }
  for (tn_driver_buffer* buffer : buffers_) {
    driver().free(device_, buffer);
  }
  for (void* address : pinned_) {
    pinning().free_pinned(device_, address);
  }
  driver().close(device_);
}

int64_t BareDevice::property(const char* name) const {
  tn_value value{};
  REQUIRE(driver().query(device_, name, &value) == TN_OK);
  return value.as.integer;
}

tn_driver_buffer* BareDevice::buffer(uint64_t size) {
  tn_driver_buffer* buffer = nullptr;
  REQUIRE(driver().allocate(device_, size, &buffer) == TN_OK);
  return buffers_.emplace_back(buffer);
}

uint8_t* BareDevice::pinned(uint64_t size) {
  void* address = nullptr;
  REQUIRE(pinning().allocate_pinned(device_, size, &address) == TN_OK);
  return static_cast<uint8_t*>(pinned_.emplace_back(address));
}

tn_driver_stream* BareDevice::stream() {
  tn_driver_stream* stream = nullptr;
  REQUIRE(streams().create_stream(device_, &stream) == TN_OK);
  return streams_.emplace_back(stream);
}

tn_driver_event* BareDevice::event(bool timing) {
  tn_driver_event* event = nullptr;
  REQUIRE(streams().create_event(device_, timing ? 1 : 0, &event) == TN_OK);
  return events_.emplace_back(event);
}

tn_driver_event* BareDevice::record(tn_driver_stream* stream, bool timing) {
  tn_driver_event* recorded = event(timing);
  REQUIRE(streams().record_event(device_, stream, recorded) == TN_OK);
  return recorded;
}

tn_status BareDevice::finish(tn_driver_stream* stream) {
  return streams().synchronize_event(device_, record(stream));
}

bool BareDevice::reports_breach(const std::string& words) const {
  tn_driver_buffer* buffer = nullptr;
  if (driver().allocate(device_, 1, &buffer) == TN_OK) {
    driver().free(device_, buffer);
    return false;
  }
  const bool found =
      message.find("breach") != std::string::npos && message.find(words) != std::string::npos;
  if (!found) {
    MESSAGE(message);
  }
  return found && property("sim.breaches") > 0;
}

}  // namespace tenon::sim_test
