// The values of a model that is being imported, and the Tenon nodes that make them.
#pragma once

#include <tenon/types.h>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings/models/onnx/dim.h"

namespace tenon::models::onnx {

class Trace;

// An attribute of a Tenon node, as in `{{"axis", 1}, {"shape", shape}, {"rounding", "floor"}}`.
struct Setting {
  template <std::integral Integer>
  Setting(const char* key, Integer integer) : Setting(key, Dim(static_cast<int64_t>(integer))) {}
  Setting(const char* key, const Dim& dim);
  Setting(const char* key, Shape list);
  Setting(const char* key, const std::vector<int64_t>& list);
  Setting(const char* key, double number);
  Setting(const char* key, std::string_view choice);

  const char* name;  // a literal
  uint32_t kind;     // TN_VALUE_*
  Shape dims;
  double real = 0;
  std::string text;
};

using Settings = std::vector<Setting>;

// An immutable tensor. The default one stands for an optional input that is left out; asking
// anything else of it throws. A negative axis counts from the back, and a bad one throws.
class Tensor {
 public:
  Tensor() = default;
  Tensor(Trace& trace, uint32_t index);
  Tensor(const Tensor& other);
  Tensor& operator=(const Tensor& other);
  ~Tensor();

  explicit operator bool() const { return trace_ != nullptr; }

  // A handle may also stand for a sequence, which only Trace::items() can read.
  [[nodiscard]] bool is_sequence() const;

  [[nodiscard]] tn_dtype dtype() const;
  [[nodiscard]] const Shape& shape() const;  // valid for the whole import
  [[nodiscard]] int64_t rank() const;
  [[nodiscard]] int64_t axis(int64_t axis) const;  // counted from the front
  [[nodiscard]] Dim dim(int64_t axis) const;
  [[nodiscard]] Dim count() const;

  // Each of these gives the tensor itself if there is nothing to do.
  [[nodiscard]] Tensor cast(tn_dtype dtype) const;
  [[nodiscard]] Tensor reshape(Shape shape) const;  // one entry may be -1, and 0 means 0
  [[nodiscard]] Tensor transpose(const std::vector<int64_t>& permutation) const;
  [[nodiscard]] Tensor broadcast(const Shape& shape) const;
  [[nodiscard]] Tensor slice(int64_t axis, Dim start, Dim end,
                             int64_t step = 1) const;  // as Python
  [[nodiscard]] Tensor unsqueeze(int64_t axis) const;
  [[nodiscard]] Tensor squeeze(int64_t axis) const;

  // A scalar of this tensor's dtype. It rounds and saturates as Tenon's cast does.
  [[nodiscard]] Tensor literal(double value) const;

  // The elements, in row-major order. They cost nothing if is_constant(). Otherwise they are read
  // from the run's inputs, or the graph is cut here and the part so far is run; what follows is
  // then compiled for each set of values. Only dims() keeps the sizes in a shape tensor symbolic.
  [[nodiscard]] Shape dims() const;
  [[nodiscard]] std::vector<int64_t> integers() const;
  [[nodiscard]] std::vector<double> reals() const;
  // The same, for a tensor that must have one element.
  [[nodiscard]] int64_t integer() const;
  [[nodiscard]] double real() const;

  // Whether it depends on neither the data nor the sizes of a run.
  [[nodiscard]] bool is_constant() const;
  // Whether it depends on more of a run than its sizes.
  [[nodiscard]] bool depends_on_data() const;

  // The one element, which is not negative, as a size that stays symbolic. It cuts the graph if it
  // depends on data, and what follows serves many values.
  [[nodiscard]] Dim measure() const;

  [[nodiscard]] Trace& trace() const;
  [[nodiscard]] uint32_t index() const { return index_; }

 private:
  Trace* trace_ = nullptr;
  uint32_t index_ = 0;
};

using Tensors = std::vector<Tensor>;

// Adds a Tenon node, labelled with the ONNX node's name. At least one input must be present. Small
// tensors of known integers are computed at once instead. Sizes that Tenon cannot prove to agree
// are equated for elementwise operators, matmul, concat and the views; for any other operator, call
// equate() first, or the sizes become fixed.
Tensor apply(std::string_view name, const Tensors& inputs, const Settings& settings = {});
Tensors apply_many(std::string_view name, const Tensors& inputs, const Settings& settings,
                   uint32_t output_count);

Tensor concat(const Tensors& parts, int64_t axis);
Tensor select(const Tensor& condition, const Tensor& chosen, const Tensor& otherwise);

// A number becomes a literal of the other operand's dtype. Integer division truncates.
Tensor operator-(const Tensor& x);
Tensor operator+(const Tensor& left, const Tensor& right);
Tensor operator-(const Tensor& left, const Tensor& right);
Tensor operator*(const Tensor& left, const Tensor& right);
Tensor operator/(const Tensor& left, const Tensor& right);
Tensor operator+(const Tensor& left, double right);
Tensor operator-(const Tensor& left, double right);
Tensor operator*(const Tensor& left, double right);
Tensor operator/(const Tensor& left, double right);
Tensor operator+(double left, const Tensor& right);
Tensor operator-(double left, const Tensor& right);
Tensor operator*(double left, const Tensor& right);
Tensor operator/(double left, const Tensor& right);

constexpr bool is_float(tn_dtype dtype) {
  return TN_DTYPE_CODE(dtype) == TN_CODE_FLOAT || TN_DTYPE_CODE(dtype) == TN_CODE_BFLOAT;
}

}  // namespace tenon::models::onnx
