// A node bound to the loops that compute it. Nothing is prepared, so a plan is a copy of its node.
#pragma once

#include <tenon/driver.h>

#include <list>
#include <span>
#include <string>
#include <vector>

#include "drivers/reference/operator.h"

namespace tenon::reference {

// Every operator, as tn_driver.operators lists them.
std::span<const tn_driver_operator> operator_table();

class Plan {
 public:
  // Finds the operator by its name, and throws driver::Failure if there is none.
  explicit Plan(const tn_driver_node& node);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const tn_driver_node& node() const { return node_; }
  bool is_composite() const { return operator_->schema_class == Class::composite; }

  // Takes the address of each operand's element at index zero. A bad index throws driver::Failure.
  void run(std::span<std::byte* const> inputs, std::span<std::byte* const> outputs) const;

 private:
  const char* keep(const char* text);

  const Operator* operator_;
  tn_driver_node node_;
  // What node_ points to.
  std::vector<tn_tensor_type> inputs_;
  std::vector<tn_tensor_type> outputs_;
  std::vector<tn_named_value> attributes_;
  std::list<std::string> texts_;
  std::list<std::vector<int64_t>> lists_;
};

}  // namespace tenon::reference
