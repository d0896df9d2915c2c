#include "bindings/mindspore/call.h"

#include <algorithm>
#include <utility>

namespace tenon::mindspore_plugin {
namespace {

bool varies(const Rule& rule, size_t index, const Value& value) {
  return value.kind() == TN_VALUE_REAL && std::ranges::count(rule.varying, index) != 0;
}

void add_to_key(adapter::Key& key, const Value& value) {
  key.add(value.kind());
  if (value.kind() == TN_VALUE_INTEGER) {
    key.add(value.integer());
  } else if (value.kind() == TN_VALUE_REAL) {
    key.add(value.real());
  } else if (value.kind() == TN_VALUE_TEXT) {
    key.add(value.text());
  } else {
    key.add(value.integers());
  }
}

void add_to_key(adapter::Key& key, const HostTensor& tensor) {
  key.add(tensor.dtype);
  key.add(tensor.shape);
}

// The index of the argument whose memory a result has, or else the number of arguments.
size_t argument_under(const HostTensor& result, const Invocation& invocation) {
  const auto found = std::ranges::find_if(invocation.arguments, [&](const Argument& argument) {
    const auto* tensor = std::get_if<HostTensor>(&argument);
    return tensor != nullptr && tensor->data == result.data;
  });
  return found - invocation.arguments.begin();
}

}  // namespace

adapter::Key key_of(const Rule& rule, const Invocation& invocation) {
  adapter::Key key;
  key.add(invocation.name);
  key.add(invocation.arguments.size());
  for (size_t index = 0; index < invocation.arguments.size(); ++index) {
    const Argument& argument = invocation.arguments[index];
    key.add(argument.index());
    if (const auto* tensor = std::get_if<HostTensor>(&argument)) {
      add_to_key(key, *tensor);
    } else if (const auto* value = std::get_if<Value>(&argument)) {
      add_to_key(key, varies(rule, index, *value) ? Value(0.0) : *value);
    }
  }
  key.add(invocation.results.size());
  for (const HostTensor& result : invocation.results) {
    add_to_key(key, result);
    key.add(argument_under(result, invocation));
  }
  for (const auto& [name, value] : invocation.attributes) {
    key.add(name);
    add_to_key(key, value);
  }
  return key;
}

void decline(const std::string& reason) {
  throw Error(TN_ERROR_UNSUPPORTED, reason);
}

Call::Call(const Runtime& runtime, const Rule& rule, const Invocation& invocation)
    : rule_(rule), invocation_(invocation), builder_(runtime, invocation.name) {}

bool Call::has(size_t index) const {
  return index < argument_count() &&
         !std::holds_alternative<std::monostate>(invocation_.arguments[index]);
}

Term Call::input(size_t index, const tn_tensor_type& type) {
  if (!terms_.contains(index)) {
    terms_[index] = builder_.input(type);
    program_.inputs.push_back({index});
  }
  return terms_[index];
}

Term Call::tensor(size_t index) {
  return has(index) ? input(index, host_tensor(index).type()) : Term();
}

Term Call::number(size_t index, tn_dtype dtype) {
  if (has(index) && std::holds_alternative<HostTensor>(invocation_.arguments[index])) {
    return tensor(index).reshape({}).to(dtype);
  }
  if (varies(rule_, index, value(index))) {
    return input(index, dense(TN_F32, {})).to(dtype);
  }
  return builder_.literal(real(index), dtype);
}

Term Call::blank(size_t index) {
  const HostTensor& given = host_tensor(index);
  return builder_.literal(0, given.dtype).broadcast(given.shape);
}

Term Call::blank_result(size_t index) {
  const HostTensor& result = invocation_.results.at(index);
  return builder_.literal(0, result.dtype).broadcast(result.shape);
}

const HostTensor& Call::host_tensor(size_t index) const {
  const auto* given = has(index) ? std::get_if<HostTensor>(&invocation_.arguments[index]) : nullptr;
  if (given == nullptr) {
    decline("argument " + std::to_string(index) + " is not a tensor");
  }
  return *given;
}

const Value& Call::value(size_t index) const {
  const auto* given = has(index) ? std::get_if<Value>(&invocation_.arguments[index]) : nullptr;
  if (given == nullptr) {
    decline("argument " + std::to_string(index) + " is not a number or a tuple");
  }
  return *given;
}

Dims Call::integers(size_t index) const {
  return is_integer(index) ? Dims{integer(index)} : value(index).integers();
}

bool Call::is_integer(size_t index) const {
  const auto* given = has(index) ? std::get_if<Value>(&invocation_.arguments[index]) : nullptr;
  return given != nullptr && given->kind() == TN_VALUE_INTEGER;
}

const Value& Call::attribute(std::string_view name) const {
  const auto found = invocation_.attributes.find(name);
  if (found == invocation_.attributes.end()) {
    decline("the attribute '" + std::string(name) + "' is missing");
  }
  return found->second;
}

Value Call::attribute_or(std::string_view name, const Value& otherwise) const {
  return invocation_.attributes.contains(name) ? attribute(name) : otherwise;
}

const Dims& Call::result_shape(size_t index) const {
  return invocation_.results.at(index).shape;
}

void Call::update(size_t index, const Term& contents) {
  const Term state = tensor(index);
  builder_.graph.update_state(state.id(), contents.to(state.dtype()).reshape(state.shape()).id());
  std::ranges::find(program_.inputs, index, &Program::Input::argument)->is_updated = true;
}

bool Call::is_updated(const HostTensor& result) const {
  const size_t argument = argument_under(result, invocation_);
  return std::ranges::any_of(program_.inputs, [&](const Program::Input& each) {
    return each.argument == argument && each.is_updated;
  });
}

Program Call::compile(const Device& device) && {
  const Terms terms = rule_.lower(*this);
  for (size_t index = 0; index < std::min(terms.size(), invocation_.results.size()); ++index) {
    const HostTensor& result = invocation_.results[index];
    if (terms[index] && !is_updated(result)) {
      builder_.graph.output("", terms[index].to(result.dtype).reshape(result.shape).id());
      program_.outputs.push_back(index);
    }
  }
  program_.compiled = builder_.graph.compile(device);
  return std::move(program_);
}

}  // namespace tenon::mindspore_plugin
