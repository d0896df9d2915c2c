// A simulated device driven through driver.h with no runtime in between, so that a test can make
// the mistakes that the runtime must not.
#pragma once

#include <doctest/doctest.h>
#include <tenon/driver.h>

#include <string>
#include <vector>

namespace tenon::sim_test {

const tn_driver& driver();
// What the driver said about this thread's last failure.
const std::string& last_message();

inline tn_named_value integer(const char* name, int64_t value) {
  return {name, {TN_VALUE_INTEGER, 0, {.integer = value}}};
}
inline tn_named_value real(const char* name, double value) {
  return {name, {TN_VALUE_REAL, 0, {.real = value}}};
}
inline tn_named_value text(const char* name, const char* value) {
  return {name, {TN_VALUE_TEXT, 0, {.text = value}}};
}

// Long enough for the next few calls to come first, even on a loaded machine.
inline const tn_named_value slow = integer("delay_us", 300'000);

// Releases, in a legal order, whatever it made and the test did not take back.
class BareDevice {
 public:
  explicit BareDevice(const std::vector<tn_named_value>& options = {}, uint32_t index = 0);
  BareDevice(const BareDevice&) = delete;
  BareDevice& operator=(const BareDevice&) = delete;
  ~BareDevice();

  tn_driver_device* get() const { return device_; }
  int64_t property(const char* name) const;

  template <typename Table>
  const Table* extension(const char* name) const {
    return static_cast<const Table*>(driver().find_extension(device_, name));
  }
  const tn_streams_extension& streams() const {
    return *extension<tn_streams_extension>(TN_EXTENSION_STREAMS);
  }
  const tn_pinned_memory_extension& pinning() const {
    return *extension<tn_pinned_memory_extension>(TN_EXTENSION_PINNED_MEMORY);
  }

  tn_driver_buffer* buffer(uint64_t size);
  uint8_t* pinned(uint64_t size);
  tn_driver_stream* stream();
  tn_driver_event* event(bool timing = false);
  void adopt(tn_driver_plan* plan) { plans_.push_back(plan); }

  tn_driver_event* record(tn_driver_stream* stream, bool timing = false);
  tn_status finish(tn_driver_stream* stream);

  template <typename Element>
  std::vector<Element> read(tn_driver_buffer* buffer, size_t count) const {
    std::vector<Element> elements(count);
    REQUIRE(driver().read(device_, nullptr, {buffer, 0}, elements.data(),
                          count * sizeof(Element)) == TN_OK);
    return elements;
  }

  // Whether the device now refuses work, because of a breach whose message has these words.
  bool reports_breach(const std::string& words) const;

 private:
  tn_driver_device* device_ = nullptr;
  std::vector<tn_driver_buffer*> buffers_;
  std::vector<void*> pinned_;
  std::vector<tn_driver_plan*> plans_;
  std::vector<tn_driver_stream*> streams_;
  std::vector<tn_driver_event*> events_;
};

}  // namespace tenon::sim_test
