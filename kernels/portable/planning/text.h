// The portable kernels as text for a device's compiler. A target's header goes in front of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon::portable {

// Such as "matmul_f32".
std::vector<std::string_view> variant_names();
std::string variant_text(std::string_view variant);

// Puts the primitives before any source in the dialect, for a `number` such as "f32". `name` is
// what the compiler's messages call it.
std::string complete_text(std::string_view name, std::string_view number, std::string_view source);

}  // namespace tenon::portable
