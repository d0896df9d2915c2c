// The values of CNNL's enumerators. No public source gives most of them, so none is built in: they
// are read by name from the cnnl.h that is installed with the library.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tenon::cambricon {

using Enumerators = std::map<std::string, int, std::less<>>;

// Every enumerator of a C header, and every macro that is a plain integer. One whose value would
// take a compiler to work out is left out, with those that count on from it.
Enumerators read_enumerators(std::string_view header);

}  // namespace tenon::cambricon
