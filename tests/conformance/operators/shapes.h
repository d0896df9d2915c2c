// Derives shapes and attributes from a schema's cases. It knows no operator: it proposes a change,
// and keeps it if the operator's shape rule accepts it.
#pragma once

#include <memory>
#include <vector>

#include "bindings/schemas/schema.h"
#include "tests/conformance/operators/trial.h"

namespace tenon::conformance {

// f32 if the operator takes it, else i32, else its first dtype.
tn_dtype primary_dtype(const schemas::Schema& schema);

int64_t input_elements(const schemas::Case& written);

class ShapeDeriver {
 public:
  ShapeDeriver(Runtime runtime, std::shared_ptr<const schemas::Schema> schema);

  // The first case, grown to odd sizes that span several vectors.
  [[nodiscard]] const schemas::Case& body() const { return body_; }

  // Named cases: scalar, empty, single, odd, whole-tile, very long, and broadcast.
  [[nodiscard]] std::vector<schemas::Case> sizes() const;

  // Every combination of the flags, choices and dtypes that `written` does not set. The first
  // changes nothing. With `everything`, also those that it sets, and axes and reals.
  [[nodiscard]] std::vector<schemas::Case> attribute_variations(const schemas::Case& written,
                                                                bool everything) const;

 private:
  [[nodiscard]] Trial primary_trial(const schemas::Case& written) const;
  [[nodiscard]] bool is_affordable(const schemas::Case& proposal, int64_t size) const;
  [[nodiscard]] schemas::Case shrunk_around(schemas::Case proposal, int64_t size) const;
  [[nodiscard]] bool accepts(const schemas::Case& proposal) const;
  [[nodiscard]] schemas::Case resized(schemas::Case start, const Dims& from, const Dims& to) const;
  [[nodiscard]] std::vector<schemas::Case> one_dimension_changed() const;
  [[nodiscard]] std::vector<schemas::Case> broadcasts() const;

  Runtime runtime_;
  std::shared_ptr<const schemas::Schema> schema_;
  schemas::Case first_;
  Dims distinct_;  // the sizes in the first case, greatest first
  schemas::Case body_;
};

}  // namespace tenon::conformance
