// One launch of a MindSpore operator, in terms that need none of its headers.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <tenon/tenon.hpp>
#include <variant>
#include <vector>

namespace tenon::mindspore_plugin {

// Dense, and in MindSpore's memory.
struct HostTensor {
  tn_dtype dtype = 0;
  Dims shape;
  void* data = nullptr;

  [[nodiscard]] tn_tensor_type type() const { return dense(dtype, shape); }
};

// None, a tensor, or a number or tuple. A truth value or an enumeration is an integer.
using Argument = std::variant<std::monostate, HostTensor, Value>;

// The older operators keep their settings on the primitive, and the newer take them as arguments.
using Attributes = std::map<std::string, Value, std::less<>>;

struct Invocation {
  const std::string& name;
  const Attributes& attributes;
  std::vector<Argument> arguments;
  std::vector<HostTensor> results;
};

}  // namespace tenon::mindspore_plugin
