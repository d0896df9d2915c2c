// The fields of a protocol buffer. Bad bytes throw a protozero::exception.
#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <utility>

namespace tenon::models::onnx {

// protozero leaves wire types to its caller, and this checks them.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  // Moves to the next field, past this one whether it was read or not.
  bool next() {
    if (is_unread_) {
      reader_.skip();
    }
    is_unread_ = reader_.next();
    return is_unread_;
  }

  [[nodiscard]] uint32_t tag() const { return reader_.tag(); }
  [[nodiscard]] bool is_packed() const { return reader_.wire_type() == Wire::length_delimited; }

  int64_t integer() { return take(Wire::varint).get_int64(); }
  float single() { return take(Wire::fixed32).get_float(); }
  double real() { return take(Wire::fixed64).get_double(); }

  std::string_view bytes() {
    const protozero::data_view view = take(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  // These two visit what this field adds to a list, packed or not.
  template <typename Visitor>
  void each_integer(const Visitor& visit) {
    if (!is_packed()) {
      visit(integer());
      return;
    }
    for (const int64_t value : take(Wire::length_delimited).get_packed_int64()) {
      visit(value);
    }
  }

  template <typename Visitor>
  void each_single(const Visitor& visit) {
    if (!is_packed()) {
      visit(single());
      return;
    }
    for (const float value : take(Wire::length_delimited).get_packed_float()) {
      visit(value);
    }
  }

 private:
  using Wire = protozero::pbf_wire_type;

  protozero::pbf_reader& take(Wire type) {
    if (reader_.wire_type() != type) {
      throw protozero::unknown_pbf_wire_type_exception();
    }
    is_unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool is_unread_ = false;
};

// A StringStringEntryProto.
inline std::pair<std::string_view, std::string_view> read_entry(std::string_view message) {
  std::pair<std::string_view, std::string_view> entry;
  for (Fields field(message); field.next();) {
    if (field.tag() == 1) {
      entry.first = field.bytes();
    } else if (field.tag() == 2) {
      entry.second = field.bytes();
    }
  }
  return entry;
}

}  // namespace tenon::models::onnx
