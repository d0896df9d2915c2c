#include "tests/fuzz/onnx_fields.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace tenon::fuzz {
namespace {

Holds inner_message(Holds outer, uint32_t tag) {
  using enum Holds;
  static const std::map<std::pair<Holds, uint32_t>, Holds> messages{
      {{model, model_tag::graph}, graph},
      {{model, model_tag::opset}, opset},
      {{model, model_tag::function}, function},
      {{function, function_tag::node}, node},
      {{graph, graph_tag::node}, node},
      {{graph, graph_tag::initializer}, tensor},
      {{graph, graph_tag::input}, value},
      {{graph, graph_tag::output}, value},
      {{graph, graph_tag::sparse_initializer}, sparse},
      {{node, node_tag::attribute}, attribute},
      {{attribute, attribute_tag::tensor}, tensor},
      {{attribute, attribute_tag::graph}, graph},
      {{tensor, tensor_tag::external}, entry},
      {{sparse, sparse_tag::values}, tensor},
      {{sparse, sparse_tag::indices}, tensor},
      {{value, value_tag::type}, type},
      {{type, 1}, tensor_type},
      {{tensor_type, 2}, shape},
      {{shape, 1}, dimension},
  };
  const auto found = messages.find({outer, tag});
  return found == messages.end() ? text : found->second;
}

void decode_into(Field& message, protozero::pbf_reader reader) {
  using enum protozero::pbf_wire_type;
  while (reader.next()) {
    const uint32_t tag = reader.tag();
    if (reader.wire_type() == varint) {
      message.add_integer(tag, reader.get_int64());
    } else if (reader.wire_type() == fixed32) {
      message.add_real(tag, reader.get_float());
    } else if (reader.wire_type() != length_delimited) {
      reader.skip();
    } else if (inner_message(message.holds, tag) == Holds::text) {
      message.add_text(tag, reader.get_string());
    } else {
      decode_into(message.add_message(tag), reader.get_message());
    }
  }
}

// The tags of a tensor's elements, other than its floats.
enum ElementTag : uint8_t { int32s = 5, int64s = 7, raw = 9, uint64s = 11 };

bool is_element(const Field& field) {
  constexpr uint32_t tags[] = {tensor_tag::floats, int32s, int64s, raw, uint64s};
  return std::ranges::count(tags, field.tag) != 0;
}

// `element` is a real or an integer, and the cases are those of TensorProto.DataType.
void add_element(Field& tensor, int64_t data_type, const Field& element) {
  const bool is_real = element.holds == Holds::real;
  const float real = is_real ? element.real : static_cast<float>(element.integer);
  const int64_t integer = is_real ? std::bit_cast<uint32_t>(real) >> 16 : element.integer;
  switch (data_type) {
    case 1:
      return tensor.add_real(tensor_tag::floats, real);
    case 7:
      return tensor.add_integer(int64s, integer);
    case 11:
      if (tensor.find(raw) == nullptr) {
        tensor.add_text(raw, "");
      }
      tensor.fields.back().text.append(std::bit_cast<std::array<char, 8>>(double{real}).data(), 8);
      return;
    case 12:
    case 13:
      return tensor.add_integer(uint64s, integer);
    default:
      return tensor.add_integer(int32s, integer);
  }
}

}  // namespace

void Field::add_integer(uint32_t field_tag, int64_t value) {
  fields.push_back({.tag = field_tag, .holds = Holds::integer, .integer = value});
}

void Field::add_real(uint32_t field_tag, float value) {
  fields.push_back({.tag = field_tag, .holds = Holds::real, .real = value});
}

void Field::add_text(uint32_t field_tag, std::string_view value) {
  fields.push_back({.tag = field_tag, .holds = Holds::text, .text = std::string(value)});
}

Field& Field::add_message(uint32_t field_tag) {
  fields.push_back({.tag = field_tag, .holds = inner_message(holds, field_tag)});
  return fields.back();
}

Field* Field::find(uint32_t field_tag) {
  const auto found = std::ranges::find(fields, field_tag, &Field::tag);
  return found == fields.end() ? nullptr : &*found;
}

Field decode_model(std::string_view bytes) {
  Field model{.holds = Holds::model};
  decode_into(model, {bytes.data(), bytes.size()});
  return model;
}

std::string encode_message(const Field& message) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const Field& field : message.fields) {
    if (field.holds == Holds::integer) {
      writer.add_int64(field.tag, field.integer);
    } else if (field.holds == Holds::real) {
      writer.add_float(field.tag, field.real);
    } else {
      writer.add_bytes(field.tag, field.is_message() ? encode_message(field) : field.text);
    }
  }
  return bytes;
}

void refill_tensor(Field& tensor) {
  constexpr int64_t most_elements = 512;
  int64_t count = 1;
  int64_t data_type = 0;
  std::vector<Field> elements;
  for (const Field& field : tensor.fields) {
    if (field.tag == tensor_tag::dims) {
      count = std::min(count * std::clamp<int64_t>(field.integer, 0, most_elements), most_elements);
    } else if (field.tag == tensor_tag::data_type) {
      data_type = field.integer;
    } else if (is_element(field) && field.holds != Holds::text) {
      elements.push_back(field);
    }
  }
  if (count == most_elements || tensor.find(tensor_tag::location) != nullptr) {
    return;
  }
  if (elements.empty()) {
    elements.push_back({.integer = 1});
  }
  std::erase_if(tensor.fields, is_element);
  for (int64_t index = 0; index < count; ++index) {
    add_element(tensor, data_type, elements[index % elements.size()]);
  }
}

}  // namespace tenon::fuzz
