// The values of CNNL's enumerators. No public source gives most of them, so none is built in: they
// are read by name from the cnnl.h that is installed with the library.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tenon::cambricon {

using Enumerators = std::map<std::string, std::optional<int>, std::less<>>;

// Every word of a C header, outside its comments and strings. An enumerator or an integer macro has
// its value, unless that would take a preprocessor or more arithmetic than -, +, << and |.
Enumerators read_enumerators(std::string_view header);

}  // namespace tenon::cambricon
