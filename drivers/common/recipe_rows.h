// For a vendor's driver whose plans are all of one class: a recipe, or list of its library's calls.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <vector>

#include "drivers/common/vendor_driver.h"

namespace tenon::driver {

// As a PlanRow. `write` adds the node's calls to an empty recipe.
template <typename Recipe>
struct RecipeRow {
  const char* name;
  const char* attributes;
  uint32_t input_count;
  std::function<void(Recipe&, const NodeView&)> write;
};

// The rows of every family, for Vendor::operators. `start` makes an empty recipe.
template <typename Recipe>
std::vector<PlanRow> plan_rows(
    std::unique_ptr<Recipe> (*start)(VendorDevice&, const NodeView&),
    std::initializer_list<std::vector<RecipeRow<Recipe>> (*)()> families) {
  std::vector<PlanRow> rows;
  for (const auto family : families) {
    for (const RecipeRow<Recipe>& row : family()) {
      const auto plan = [start, write = row.write](VendorDevice& device, const NodeView& node) {
        std::unique_ptr<Recipe> recipe = start(device, node);
        write(*recipe, node);
        return recipe;
      };
      rows.push_back({row.name, row.attributes, row.input_count, plan});
    }
  }
  return rows;
}

}  // namespace tenon::driver
