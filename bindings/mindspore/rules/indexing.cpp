// Embeddings and gathers, with their gradients.
#include "bindings/mindspore/rules/table.h"

namespace tenon::mindspore_plugin {
namespace {

NamedValues counting_from_either_end(int64_t axis) {
  return {{"axis", axis}, {"negative_indices", true}};
}

Terms gather(Call& call) {
  if (call.integer(3) != 0) {
    decline("it has batch_dims");
  }
  return {
      call.tensor(0).apply("gather", {call.tensor(1)}, counting_from_either_end(call.integer(2)))};
}

// The gradient of gather. A negative index drops its row.
Terms segment_sum(Call& call) {
  const Term given = call.tensor(1);
  const Term sums = call.blank_result();
  const int64_t width = adapter::product_of(sums.sizes(1, sums.rank()));
  const Term indices = given.reshape({given.count()});
  const Term rows = call.tensor(0).reshape({given.count(), width});
  const Term kept = (indices >= 0).unsqueeze(1).select(rows, rows.like(0));
  return {kept.apply("embedding_backward", {indices.apply("maximum", {indices.like(0)})},
                     {{"rows", sums.size(0)}})};
}

Terms gather_elements(Call& call) {
  return {call.tensor(0).ranked().apply("gather_elements", {call.tensor(2).ranked()},
                                        counting_from_either_end(call.integer(1)))};
}

Terms gather_elements_gradient(Call& call) {
  NamedValues attributes = counting_from_either_end(call.integer(1));
  attributes.push_back({"reduction", "add"});
  return {call.blank_result().ranked().apply(
      "scatter_elements", {call.tensor(2).ranked(), call.tensor(3).ranked()}, attributes)};
}

Terms embedding(Call& call) {
  if (call.has(3)) {
    decline("it has a max_norm");
  }
  return {call.tensor(1).apply("gather", {call.tensor(0)})};
}

Terms embedding_gradient(Call& call) {
  if (call.flag(4)) {
    decline("it has scale_grad_by_freq");
  }
  const int64_t rows = call.integer(2);
  NamedValues attributes{{"rows", rows}};
  if (call.has(3)) {
    const int64_t padding = call.integer(3);
    attributes.push_back({"padding_index", padding < 0 ? padding + rows : padding});
  }
  return {call.tensor(0).apply("embedding_backward", {call.tensor(1)}, attributes)};
}

}  // namespace

void add_indexing(Rules& table) {
  table["Gather"] = {gather};
  table["UnsortedSegmentSum"] = {segment_sum};
  table["GatherD"] = {gather_elements};
  table["GatherDGradV2"] = {gather_elements_gradient};
  table["Embedding"] = {embedding};
  table["EmbeddingDenseBackward"] = {embedding_gradient};
}

}  // namespace tenon::mindspore_plugin
