// One call of a kernel, taken apart into what decides its program and what is passed to that.
#pragma once

#include <paddle/phi/backends/custom/custom_context.h>
#include <paddle/phi/common/int_array.h>
#include <paddle/phi/common/scalar.h>
#include <paddle/phi/core/dense_tensor.h>

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "bindings/adapter/launch.h"
#include "bindings/adapter/recent.h"
#include "bindings/paddle/trace.h"

namespace tenon::paddlepaddle {

using Tensor = phi::DenseTensor;
using Tensors = std::vector<const Tensor*>;

// 0 for Paddle's UNDEFINED. Throws if Tenon lacks it.
tn_dtype dtype_of(phi::DataType dtype);
// Paddle's dtypes that Tenon has.
std::vector<phi::DataType> shared_dtypes();

// Calls with equal keys share a program.
class Call {
 public:
  Call(const phi::CustomContext& context, const void* rule, const char* name);

  // Every argument, in order, with the inputs before the outputs.
  void add(const Tensor& input);
  void add(const paddle::optional<Tensor>& input);
  void add(const Tensors& inputs);
  void add(const paddle::optional<Tensors>& inputs);
  void add(const std::vector<const phi::TensorBase*>& inputs);
  void add(const phi::Scalar& number);
  void add(const phi::IntArray& integers) { key_.add(integers.GetData()); }
  void add(const std::vector<phi::Scalar>& values);
  void add_fixed(const phi::Scalar& value);
  void add(Tensor* output);
  void add(const std::vector<Tensor*>& outputs);

  template <typename Attribute>
  void add(const Attribute& attribute) {
    key_.add(attribute);
  }

  // If the key is new, calls describe() to run the rule.
  void run(const std::function<void(Trace&)>& describe);

  // For describe(): each takes the next arguments of its kind.
  Terms take_inputs(Trace& trace, size_t count);
  Results take_results(Trace& trace, size_t count);

 private:
  // It is a copy, since an output may be the same object as an input.
  struct Input {
    tn_tensor_type type;
    const void* data;  // null if it has none
    std::shared_ptr<phi::Allocation> holder;
  };

  struct Output {
    Tensor* tensor;
    Declaration declared;
  };

  [[nodiscard]] adapter::Place place_of(const Input& input) const;
  [[nodiscard]] adapter::Place allocate(const Program::Target& target) const;
  void launch(const Program& program) const;

  const phi::CustomContext& context_;
  const char* name_;
  const Device& device_;
  const Stream& stream_;
  bool allows_host_;
  adapter::Key key_;
  std::vector<Input> inputs_;
  std::vector<const phi::Scalar*> numbers_;
  std::vector<Output> outputs_;
  size_t inputs_taken_ = 0;
  size_t outputs_taken_ = 0;
};

}  // namespace tenon::paddlepaddle
