// The body of a find_extension.
#pragma once

#include <initializer_list>
#include <string_view>

namespace tenon::driver {

struct Extension {
  std::string_view name;
  const void* table;
};

inline const void* choose_extension(std::string_view name,
                                    std::initializer_list<Extension> offered) {
  for (const Extension& extension : offered) {
    if (extension.name == name) {
      return extension.table;
    }
  }
  return nullptr;
}

}  // namespace tenon::driver
