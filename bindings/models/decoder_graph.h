#pragma once

#include <cstdint>
#include <tenon/tenon.hpp>

#include "bindings/models/config.h"
#include "bindings/models/weights.h"

namespace tenon::models {

// Enough rows for matmuls to run near their peak, and few enough to keep activations small.
inline constexpr int64_t most_chunk_tokens = 256;
// A row of logits can be over half a megabyte, so fewer of them are made at once.
inline constexpr int64_t most_chunk_logits = 64;

// The graph that appends one chunk of tokens to a sequence, for prompts and decoding alike.
// Whatever changes from one step to the next is an operand, so decoding launches the same plans
// each time.
//
//   symbols  tokens; logit rows; the capacity of the cache
//   inputs   f32 embeddings [tokens, hidden]; then in i32: positions [tokens]; the tokens that need
//            logits [logit rows]; the length of the sequence with this chunk [1]
//   state    for each layer, keys and then values: [1, key heads, capacity, head size]
//   output   f32 logits [logit rows, vocabulary]
//
// With several ranks, which `comm` joins, the key heads are the share's, and the embeddings of
// tokens outside it are zeros. Every rank gets all the logits.
Graph build_decoder_graph(const Runtime& runtime, const Config& config, const Share& share,
                          const Comm& comm, const Weights& weights, tn_dtype cache_dtype);

}  // namespace tenon::models
