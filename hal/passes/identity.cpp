#include "hal/passes/identity.h"

namespace tenon::hal {

std::string operation_key(const Node& node) {
  std::string key = fmt::format("{} {}", node.schema->name, node.schema->version);
  for (const Attribute& attribute : node.attributes) {
    if (const auto* dim = std::get_if<Dim>(&attribute)) {
      key += ';' + dim->text();
    } else if (const auto* dims = std::get_if<Shape>(&attribute)) {
      key += ';' + to_text(*dims);
    } else if (const auto* text = std::get_if<std::string>(&attribute)) {
      key += fmt::format(";{}:{}", text->size(), *text);
    } else {
      key += fmt::format(";{:a}", std::get<double>(attribute));
    }
  }
  return key;
}

std::string constant_key(Constant& constant, const View& view, int64_t small_bytes) {
  std::string key = fmt::format("({} {} {}", view.text(), to_text(view.strides), view.offset);
  const int64_t size = constant.byte_count();
  if (size > small_bytes) {
    return key + fmt::format(" #{})", constant.id());
  }
  key += fmt::format(" {}:", size);
  if (size != 0) {
    key.append(reinterpret_cast<const char*>(constant.map().get()), size);
  }
  return key + ')';
}

}  // namespace tenon::hal
