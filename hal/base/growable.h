// Reads the ABI's growable structs across versions.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "hal/base/error.h"

namespace tenon::hal {

// The part of `given` that this version knows, with zero for what its author's version lacked.
template <typename Struct>
Struct known_prefix(const Struct& given) {
  Struct copy{};
  std::memcpy(&copy, &given, std::min<uint64_t>(given.size, sizeof(Struct)));
  return copy;
}

// As known_prefix, for a request: one that uses a later version's field must not be half obeyed.
// `first_size` is the struct's size in the first release, and must be given once it has grown.
template <typename Struct>
Struct read_request(const Struct* given, const char* name, uint64_t first_size = sizeof(Struct)) {
  constexpr uint64_t largest_plausible = 4096;
  if (given == nullptr) {
    invalid("the {} is null", name);
  }
  if (given->size < first_size || given->size > largest_plausible) {
    invalid("the size of the {} is {}; set it to the struct's sizeof", name, given->size);
  }
  const std::span bytes(reinterpret_cast<const unsigned char*>(given), given->size);
  const auto unknown = bytes.subspan(std::min(bytes.size(), sizeof(Struct)));
  if (std::ranges::any_of(unknown, [](unsigned char byte) { return byte != 0; })) {
    unsupported("the {} uses fields that were added after this version of Tenon", name);
  }
  return known_prefix(*given);
}

}  // namespace tenon::hal
