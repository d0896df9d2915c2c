// The operators that a runtime knows: the built-in ones, and those that its user registered.
#pragma once

#include <deque>
#include <mutex>

#include "hal/ir/schema.h"

namespace tenon::hal {

// It lives as long as the process. Throws if there is none.
const Schema& builtin_schema(std::string_view name);
// Null if there is none.
ShapeRule builtin_shape_rule(std::string_view name);

class Registry {
 public:
  // The result lives as long as the registry. Throws if there is none.
  const Schema& find(std::string_view name, uint32_t version) const;
  // Sorted by name and version.
  std::vector<const Schema*> list() const;
  void add(Schema schema);

 private:
  mutable std::mutex mutex_;
  std::deque<Schema> registered_;
};

}  // namespace tenon::hal
