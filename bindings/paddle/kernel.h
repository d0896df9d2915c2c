// Makes a kernel of Paddle's from a rule, which is a function over the terms of a graph.
//
// A rule sees nothing but its arguments, and every one of them goes into the key of its program.
#pragma once

#include <paddle/phi/core/kernel_registry.h>

#include <initializer_list>
#include <tuple>
#include <type_traits>

#include "bindings/paddle/call.h"
#include "bindings/paddle/errors.h"

namespace tenon::paddlepaddle {

// For each type that a rule takes: what Paddle passes, and how one is made from that.
template <typename Ours>
struct Argument {
  using Theirs = std::conditional_t<std::is_scalar_v<Ours>, Ours, const Ours&>;
  static Ours make(Call& /*call*/, Trace& /*trace*/, Theirs attribute) { return attribute; }
};

template <>
struct Argument<Term> {
  using Theirs = const Tensor&;
  static Term make(Call& call, Trace& trace, Theirs /*input*/) {
    return call.take_inputs(trace, 1).front();
  }
};

template <>
struct Argument<Wide> {
  using Theirs = const Tensor&;
  static Wide make(Call& call, Trace& trace, Theirs /*input*/) {
    return {call.take_inputs(trace, 1).front().widened()};
  }
};

template <>
struct Argument<Maybe> {
  using Theirs = const paddle::optional<Tensor>&;
  static Maybe make(Call& call, Trace& trace, Theirs input) {
    return {input ? call.take_inputs(trace, 1).front() : Term()};
  }
};

template <>
struct Argument<Terms> {
  using Theirs = const Tensors&;
  static Terms make(Call& call, Trace& trace, Theirs inputs) {
    return call.take_inputs(trace, inputs.size());
  }
};

template <>
struct Argument<MaybeTerms> {
  using Theirs = const paddle::optional<Tensors>&;
  static MaybeTerms make(Call& call, Trace& trace, Theirs inputs) {
    return {call.take_inputs(trace, inputs ? inputs->size() : 0)};
  }
};

template <>
struct Argument<Addends> {
  using Theirs = const std::vector<const phi::TensorBase*>&;
  static Addends make(Call& call, Trace& trace, Theirs inputs) {
    return {call.take_inputs(trace, inputs.size())};
  }
};

template <>
struct Argument<Number> {
  using Theirs = const phi::Scalar&;
  static Number make(Call& /*call*/, Trace& trace, Theirs number) {
    return trace.next_number(number.to<double>());
  }
};

template <>
struct Argument<Fixed> {
  using Theirs = const phi::Scalar&;
  static Fixed make(Call& /*call*/, Trace& /*trace*/, Theirs value) {
    return {value.to<double>(), value.to<int64_t>()};
  }
};

template <>
struct Argument<std::vector<Fixed>> {
  using Theirs = const std::vector<phi::Scalar>&;
  static std::vector<Fixed> make(Call& call, Trace& trace, Theirs values) {
    std::vector<Fixed> made;
    for (const phi::Scalar& value : values) {
      made.push_back(Argument<Fixed>::make(call, trace, value));
    }
    return made;
  }
};

template <>
struct Argument<Integers> {
  using Theirs = const phi::IntArray&;
  static Integers make(Call& /*call*/, Trace& /*trace*/, Theirs integers) {
    return {integers.GetData()};
  }
};

template <>
struct Argument<DType> {
  using Theirs = phi::DataType;
  static DType make(Call& /*call*/, Trace& /*trace*/, Theirs dtype) { return {dtype_of(dtype)}; }
};

template <>
struct Argument<Result> {
  using Theirs = Tensor*;
  static Result make(Call& call, Trace& trace, Theirs /*output*/) {
    return call.take_results(trace, 1).front();
  }
};

template <>
struct Argument<Results> {
  using Theirs = std::vector<Tensor*>;
  static Results make(Call& call, Trace& trace, const Theirs& outputs) {
    return call.take_results(trace, outputs.size());
  }
};

template <auto rule>
struct Kernel;

template <typename... Parameters, void (*rule)(Parameters...)>
struct Kernel<rule> {
  template <typename Parameter>
  using Of = Argument<std::remove_cvref_t<Parameter>>;

  static inline const char* name = "";  // its address stands for the rule

  static void run(const phi::CustomContext& context, typename Of<Parameters>::Theirs... arguments) {
    try {
      Call call(context, &name, name);
      (add<std::remove_cvref_t<Parameters>>(call, arguments), ...);
      call.run([&](Trace& trace) {
        // Braces make the arguments in order.
        std::tuple<std::remove_cvref_t<Parameters>...> ours{
            Of<Parameters>::make(call, trace, arguments)...};
        std::apply(rule, ours);
      });
    } catch (const Error& error) {
      raise(error, name);
    }
  }

 private:
  template <typename Ours>
  static void add(Call& call, const auto& argument) {
    if constexpr (std::is_same_v<Ours, Fixed>) {
      call.add_fixed(argument);
    } else {
      call.add(argument);
    }
  }
};

using Names = std::initializer_list<const char*>;

// Registers it for each dtype that Tenon has. If its arguments are not those of Paddle's own kernel
// of that name, so that a call would crash, it is left out with a warning.
void add_kernel(const char* name, phi::KernelArgsParseFn parse, const phi::Kernel& kernel);

// Adds a function that takes Paddle's own types, for what one program cannot do.
template <auto function>
void add_function(Names names) {
  using Unpacked = phi::KernelImpl<decltype(function), function>;
  for (const char* name : names) {
    add_kernel(name, phi::KernelArgsParseFunctor<decltype(function)>::Parse,
               phi::Kernel(Unpacked::Compute, reinterpret_cast<void*>(Unpacked::VariadicCompute)));
  }
}

// As in `add<matmul>({"matmul"})`. Messages and traces have the first name.
template <auto rule>
void add(Names names) {
  Kernel<rule>::name = *names.begin();
  add_function<Kernel<rule>::run>(names);
}

// The name of one of Tenon's operators, as a template's argument.
template <size_t size>
struct Name {
  constexpr Name(const char (&given)[size]) { std::copy_n(given, size, text); }
  char text[size];
};

}  // namespace tenon::paddlepaddle
