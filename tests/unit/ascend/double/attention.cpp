// The double's fused attention and rotary embedding, in the layout BSND alone.
#include <string_view>

#include "tests/unit/ascend/double/executor.h"

namespace tenon::ascend_double {
namespace {

using reference::Index;

// As the kernel's large negative score does: a row that is all hidden attends to every key.
HostTensor visible_keys(const HostTensor& hidden) {
  HostTensor visible = HostTensor::scratch(TN_BOOL, hidden.shape());
  compute("bitwise_not", {hidden}, {visible});
  const reference::Tensor view = visible.view();
  for (const Index& row : view.indices().without(3)) {
    const reference::Tensor line = view.line(3, row);
    if (line.load_all<int64_t>() == Sizes(line.size(0), 0)) {
      for (const Index& at : line.indices()) {
        line.store(at, true);
      }
    }
  }
  return visible;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

ACLNN(FlashAttentionScore, Handle query, Handle key, Handle value, Handle shift, Handle drop_mask,
      Handle padding_mask, Handle attention_mask, Handle prefix, double scale, double keep,
      int64_t before, int64_t after, int64_t head_count, char* layout, int64_t precision_mode,
      int64_t sparse_mode, Handle softmax_max, Handle softmax_sum, Handle /*softmax*/, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand q = call.input(query, floats);
    const Operand k = call.input(key, {q.type.dtype});
    const Operand v = call.input(value, {q.type.dtype});
    const Operand hidden = call.optional_input(attention_mask, {TN_BOOL});
    require(shift == nullptr && drop_mask == nullptr && padding_mask == nullptr &&
                prefix == nullptr && keep == 1 && precision_mode == 0 && sparse_mode == 0 &&
                std::string_view(layout) == "BSND",
            "the double has only plain attention in the layout BSND");
    const Sizes shape = q.shape();
    require(q.rank() == 4 && k.shape() == v.shape() && shape[2] == head_count &&
                head_count <= 256 && shape[3] <= 768,
            "the sizes must be within the documented limits");
    const Sizes scores{shape[0], head_count, shape[1], k.type.shape[1]};
    require(before >= scores[2] && after >= scores[3], "the token range must cover the mask");
    const auto has_mask_of = [&](int64_t sequences, int64_t heads) {
      return hidden.shape() == Sizes{sequences, heads, scores[2], scores[3]};
    };
    require(!hidden || has_mask_of(1, 1) || has_mask_of(shape[0], 1) ||
                has_mask_of(shape[0], head_count),
            "the mask must be BNSS, B1SS or 11SS");
    const Operand result = call.output(out, q.type.dtype, shape);
    call.work = [=] {
      const HostTensor mask = hidden ? visible_keys(hidden.host()).broadcast(scores) : HostTensor{};
      compute("attention", {q.host(), k.host(), v.host(), {}, mask, {}}, {result.host()},
              {{"scale", scale}, {"causal", "none"}, {"hidden_row", "nan"}});
    };
    write_statistics(call, {softmax_max, softmax_sum}, {shape[0], head_count, shape[1], 8});
  });
}

// x times cos, plus x with its pairs turned a quarter, times sin.
ACLNN(RotaryPositionEmbedding, Handle input, Handle cos, Handle sin, int64_t mode, Handle out) {
  return prepare(FIRST_PHASE, [&](Call& call) {
    const Operand x = call.input(input, floats);
    const Operand cosines = call.input(cos, {x.type.dtype});
    const Operand sines = call.input(sin, {x.type.dtype});
    const Sizes shape = x.shape();
    require(x.rank() == 4 && shape[3] % 2 == 0 && shape[3] < 896 && shape[0] * shape[2] < 1000,
            "the sizes must be within the documented limits");
    require(cosines.shape() == sines.shape() &&
                (sines.shape() == Sizes{1, shape[1], 1, shape[3]} ||
                 (mode == 0 && sines.shape() == Sizes{shape[0], shape[1], 1, shape[3]})),
            "cos and sin must be 1S1D, or BS1D for halves");
    const Operand result = call.dense_output(out, x.type.dtype, shape);
    call.work = [=] {
      const reference::Tensor source = x.host().view();
      const reference::Tensor target = result.host().view();
      const reference::Tensor straight = cosines.host().broadcast(shape).view();
      const reference::Tensor across = sines.host().broadcast(shape).view();
      const int64_t distance = mode == 0 ? shape[3] / 2 : 1;
      for (const Index& at : target.indices()) {
        const bool is_first = at[3] / distance % 2 == 0;
        Index partner = at;
        partner[3] += is_first ? distance : -distance;
        const double turned = is_first ? -source.load(partner) : source.load(partner);
        target.store(at, source.load(at) * straight.load(at) + turned * across.load(at));
      }
    };
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::ascend_double
