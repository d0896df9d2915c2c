// Runs invocations on the process's device. Every function is thread-safe.
#pragma once

#include <optional>
#include <string>

#include "bindings/mindspore/call.h"
#include "bindings/mindspore/invocation.h"

namespace tenon::mindspore_plugin {

// Opens it at once. Until this is called, the first launch opens Tenon's default device.
void choose_device(const std::string& name);
std::string device_name();

// Returns when the results are in MindSpore's memory. If Tenon cannot serve the invocation, it
// writes nothing and gives the reason. Any other failure, such as a bad index, is thrown.
std::optional<std::string> execute(const Rule& rule, const Invocation& invocation);

}  // namespace tenon::mindspore_plugin
