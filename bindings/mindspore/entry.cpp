// What tenon.mindspore calls through ctypes. After a failure, tn_error_message has the cause.
#include <cstdint>
#include <string>
#include <tenon/tenon.hpp>

#include "bindings/mindspore/executor.h"
#include "bindings/mindspore/kernel.h"

namespace tenon::mindspore_plugin {

using TextReceiver = void (*)(const char* text);
using UsageReceiver = void (*)(const char* name, bool has_rule, int64_t device_launches,
                               int64_t host_launches);

extern "C" {

TN_EXPORT tn_status tenon_mindspore_install() {
  return to_status([] { take_over_kernels(); });
}

TN_EXPORT tn_status tenon_mindspore_set_device(const char* name) {
  return to_status([&] { choose_device(name); });
}

TN_EXPORT tn_status tenon_mindspore_get_device(TextReceiver receive) {
  return to_status([&] { receive(device_name().c_str()); });
}

TN_EXPORT void tenon_mindspore_set_strict(bool strict) {
  is_strict = strict;
}

TN_EXPORT bool tenon_mindspore_is_strict() {
  return is_strict;
}

// Each operator that has a rule, and each other one that MindSpore has asked for.
TN_EXPORT void tenon_mindspore_list_usage(UsageReceiver receive) {
  for (const Usage& usage : take_over_kernels()) {
    if (usage.has_rule || usage.was_asked_for) {
      receive(usage.name.c_str(), usage.has_rule, usage.device_launches, usage.host_launches);
    }
  }
}
}

}  // namespace tenon::mindspore_plugin
