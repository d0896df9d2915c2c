// An ONNX file as a tree of protocol buffer fields, which can be changed and written again.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::fuzz {

// The tags of onnx.proto.
namespace model_tag {
enum : uint8_t { ir_version = 1, graph = 7, opset = 8, function = 25 };
}
namespace opset_tag {
enum : uint8_t { domain = 1, version = 2 };
}
namespace function_tag {
enum : uint8_t { name = 1, input = 4, output = 5, node = 7, domain = 10 };
}
namespace graph_tag {
enum : uint8_t { node = 1, initializer = 5, input = 11, output = 12, sparse_initializer = 15 };
}
namespace node_tag {
enum : uint8_t { input = 1, output = 2, op_type = 4, attribute = 5, domain = 7 };
}
namespace attribute_tag {
enum : uint8_t {
  name = 1,
  real,
  integer,
  text,
  tensor,
  graph,
  reals,
  integers,
  texts,
  refers = 21
};
}
namespace tensor_tag {
enum : uint8_t { dims = 1, data_type, floats = 4, name = 8, external = 13, location };
}
namespace sparse_tag {
enum : uint8_t { values = 1, indices, dims };
}
namespace value_tag {
enum : uint8_t { name = 1, type };
}

// What a field holds: one of three plain kinds, or a message.
enum class Holds : uint8_t {
  integer,
  real,
  text,
  model,
  opset,
  function,
  graph,
  node,
  attribute,
  tensor,
  sparse,
  entry,
  value,
  type,
  tensor_type,
  shape,
  dimension,
};

struct Field {
  uint32_t tag = 0;
  Holds holds = Holds::integer;
  int64_t integer = 0;
  float real = 0;
  std::string text;
  std::vector<Field> fields;

  // These append a field, and the last gives it. What its tag holds follows from this message.
  void add_integer(uint32_t field_tag, int64_t value);
  void add_real(uint32_t field_tag, float value);
  void add_text(uint32_t field_tag, std::string_view value);
  Field& add_message(uint32_t field_tag);

  // The first with that tag, or null.
  Field* find(uint32_t field_tag);

  [[nodiscard]] bool is_message() const { return holds >= Holds::model; }
};

// Throws a protozero::exception for bad bytes. It drops fields of 64 bits.
Field decode_model(std::string_view bytes);
std::string encode_message(const Field& message);

// Gives a small tensor as many elements as its shape takes, in the field that its type uses.
void refill_tensor(Field& tensor);

}  // namespace tenon::fuzz
