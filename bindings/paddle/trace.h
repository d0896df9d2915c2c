// What a rule is written against, and the program that running it once gives.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "bindings/adapter/term.h"

namespace tenon::paddlepaddle {

using adapter::axes_between;
using adapter::Builder;
using adapter::concat;
using adapter::product_of;
using adapter::Term;
using adapter::Terms;

[[noreturn]] void refuse(const std::string& what);  // valid in Paddle, but not written here
void require(bool condition, const char* rule);     // of Paddle's, which the call may break

struct Program {
  // Where an input of the graph comes from.
  struct Source {
    enum class Kind : uint8_t {
      tensor,  // the call's input `index`
      state,   // the same, and the graph writes it
      number,  // the call's number `index`, as `dtype`
      seed,    // of the device's generator
      offset,  // of the generator, plus `index`
    };

    Kind kind;
    int64_t index;
    tn_dtype dtype;
  };

  // One of the call's outputs that the graph computes.
  struct Target {
    size_t index;
    tn_tensor_type type;
    bool is_state;  // else it is the graph's next output
  };

  Operator compiled;  // null if there is nothing to compute
  std::vector<Source> sources;
  std::vector<Target> targets;
  uint64_t random_blocks = 0;
};

// What Paddle has settled about an output before it calls the kernel.
struct Declaration {
  bool is_wanted = false;
  tn_dtype dtype = 0;         // if it has none
  std::optional<Dims> shape;  // if that is known
  Dims strides;               // if it is a view with gaps, to be written where it is
  int64_t overwritten = -1;   // the dense input that starts at the same address
};

class Trace;

// Where a rule puts a result, which is converted and reshaped to what Paddle declared. One that is
// not wanted is dropped, with whatever only it needs.
class Result {
 public:
  Result(Trace& trace, size_t index) : trace_(trace), index_(index) {}

  explicit operator bool() const;  // whether it is wanted
  Result& operator=(const Term& value);
  // For a kernel that overrules the declaration.
  void redefine(const Term& value);

  [[nodiscard]] tn_dtype dtype() const;
  [[nodiscard]] const Dims& shape() const;
  [[nodiscard]] Builder& builder() const;
  // For a node that draws so many numbers. A seed of 0 stands for the device's generator.
  [[nodiscard]] Term random_state(int64_t count, int64_t seed = 0) const;

 private:
  Trace& trace_;
  size_t index_;
};

using Results = std::vector<Result>;

// A Scalar that is given at launch, so that a changing one, such as a loss scale, compiles nothing.
class Number {
 public:
  // These are worth a program of their own, since they simplify arithmetic.
  static bool is_trivial(double value) { return value == 0 || value == 1; }

  Number(Trace& trace, int64_t index, double value);

  [[nodiscard]] bool is(double trivial) const { return known_ == trivial; }
  [[nodiscard]] Term as(tn_dtype dtype) const;
  [[nodiscard]] Term like(const Term& other) const { return as(other.dtype()); }

 private:
  Trace& trace_;
  int64_t index_;
  std::optional<double> known_;
};

// The other kinds of argument that a rule may take. kernel.h has the type that Paddle passes.

struct Wide : Term {};   // a tensor, in f32 if it is a 16-bit float
struct Maybe : Term {};  // a tensor that may be left out
struct MaybeTerms : Terms {};
struct Addends : Terms {};
struct Integers : Dims {};  // an IntArray

// A Scalar that decides the graph, such as an axis.
struct Fixed {
  double real;
  int64_t integer;
};

struct DType {
  tn_dtype code;  // 0 if Paddle leaves it undefined
};

class Trace {
 public:
  Trace(const Runtime& runtime, const std::string& name);

  // Each of these three takes the call's next argument of its kind. Paddle drops the data of a
  // tensor that a gradient needs only for its shape.
  Term next_input(const tn_tensor_type& type, bool has_data);
  Number next_number(double value) { return {*this, numbers_++, value}; }
  Result next_result(const Declaration& declared);

  Program finish(const Device& device, const NamedValues& options);

 private:
  friend Number;
  friend Result;

  struct Input {
    Term term;
    size_t source;
  };

  struct Output {
    Declaration declared;
    Term value;
  };

  Term add_source(const Program::Source& source, const tn_tensor_type& type);
  // Whether the output can be its input's new contents, which saves copying that aside.
  bool update_in_place(const Output& output);

  Builder builder_;
  Program program_;
  std::vector<Input> inputs_;
  int64_t numbers_ = 0;
  std::deque<Output> outputs_;
};

}  // namespace tenon::paddlepaddle
