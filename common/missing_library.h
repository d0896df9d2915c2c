// Turns the system loader's complaint into the name of a package.
#pragma once

#include <cctype>
#include <string>
#include <string_view>

namespace tenon::missing_library {

// The library that `reason`, from dlerror, says is absent, or "". The reason starts with a path if
// the loader found the file, and with a bare name if it did not.
inline std::string named_by(std::string_view reason) {
  const std::string_view file = reason.substr(0, reason.find(": "));
  const bool is_bare = file.starts_with("lib") && file.find('/') == std::string_view::npos;
  return std::string(is_bare ? file : "");
}

// What to install. Debian's rule makes libfmt.so.9 libfmt9, and libLLVM-15.so.1 libllvm-15-1.
inline std::string package_of(const std::string& library) {
  constexpr std::string_view suffix = ".so.";
  const size_t end = library.find(suffix);
  if (end == std::string::npos) {
    return "the package that has " + library;
  }
  std::string name;
  for (const unsigned char letter : library.substr(0, end)) {
    name += letter == '_' ? '-' : static_cast<char>(std::tolower(letter));
  }
  if (name.back() >= '0' && name.back() <= '9') {
    name += '-';
  }
  return "its package, which Debian and Ubuntu would name " + name +
         library.substr(end + suffix.size());
}

}  // namespace tenon::missing_library
