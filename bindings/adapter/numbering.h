// Which device a framework's `tenon:N` is.
#pragma once

#include <cstddef>
#include <string>
#include <tenon/tenon.hpp>
#include <vector>

namespace tenon::adapter {

// As `tenon devices` lists them, but with TENON_DEVICE first. This loads every driver. The first
// call decides, so that the numbering never changes.
const std::vector<std::string>& device_names(const Runtime& runtime);

// Device 0 is Tenon's default one, which needs no list and is never one that has to be named.
Device open_device(const Runtime& runtime, size_t index);

}  // namespace tenon::adapter
