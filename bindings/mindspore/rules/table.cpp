#include "bindings/mindspore/rules/table.h"

namespace tenon::mindspore_plugin {

const Rules& rules() {
  static const Rules* const all = [] {
    auto* const table = new Rules;
    for (const auto add :
         {add_convolutions, add_elementwise, add_indexing, add_losses, add_matrices,
          add_normalization, add_optimizers, add_pools, add_reductions}) {
      add(*table);
    }
    return table;
  }();
  return *all;
}

}  // namespace tenon::mindspore_plugin
