// What a rule is given, and how it becomes a program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "bindings/adapter/recent.h"
#include "bindings/adapter/term.h"
#include "bindings/mindspore/invocation.h"

namespace tenon::mindspore_plugin {

using adapter::Term;
using adapter::Terms;

class Call;

struct Rule {
  // Gives the results, which are then cast and reshaped to what MindSpore inferred. Those that are
  // absent are not written.
  std::function<Terms(Call&)> lower;
  // Real arguments that change from step to step, such as a learning rate. They are given at
  // launch, so the rule must read them with Call::number.
  std::vector<size_t> varying;
};

struct Program {
  struct Input {
    size_t argument;
    bool is_updated = false;
  };

  Operator compiled;
  std::vector<Input> inputs;
  std::vector<size_t> outputs;  // the result that each is
};

// Two invocations with one key can share a program.
adapter::Key key_of(const Rule& rule, const Invocation& invocation);

// Leaves the invocation to MindSpore's own kernel.
[[noreturn]] void decline(const std::string& reason);

// Arguments go by their position in MindSpore's definition of the operator.
class Call {
 public:
  Call(const Runtime& runtime, const Rule& rule, const Invocation& invocation);

  [[nodiscard]] size_t argument_count() const { return invocation_.arguments.size(); }
  [[nodiscard]] bool has(size_t index) const;

  // Absent for None.
  Term tensor(size_t index);
  // The same, in f32 if it has 16 bits, so that a formula rounds once.
  Term wide(size_t index) { return tensor(index).widened(); }
  // Of rank 0, from a number or a tensor of one element.
  Term number(size_t index, tn_dtype dtype);
  // Zeros of a tensor's type, for a rule that needs only that. Nothing is transferred.
  Term blank(size_t index);
  Term blank_result(size_t index = 0);

  [[nodiscard]] int64_t integer(size_t index) const { return value(index).integer(); }
  [[nodiscard]] bool flag(size_t index) const { return integer(index) != 0; }
  [[nodiscard]] double real(size_t index) const { return value(index).real(); }
  // One number counts as a tuple.
  [[nodiscard]] Dims integers(size_t index) const;
  [[nodiscard]] bool is_integer(size_t index) const;

  [[nodiscard]] const Value& attribute(std::string_view name) const;
  [[nodiscard]] Value attribute_or(std::string_view name, const Value& otherwise) const;

  [[nodiscard]] const Dims& result_shape(size_t index = 0) const;
  [[nodiscard]] tn_dtype result_dtype() const { return invocation_.results.at(0).dtype; }

  // Writes to a tensor argument, after every read of it.
  void update(size_t index, const Term& contents);

  Program compile(const Device& device) &&;

 private:
  [[nodiscard]] const Value& value(size_t index) const;
  [[nodiscard]] const HostTensor& host_tensor(size_t index) const;
  [[nodiscard]] bool is_updated(const HostTensor& result) const;
  Term input(size_t index, const tn_tensor_type& type);

  const Rule& rule_;
  const Invocation& invocation_;
  adapter::Builder builder_;
  std::map<size_t, Term> terms_;  // by argument
  Program program_;
};

}  // namespace tenon::mindspore_plugin
