/* Language models on Tenon, in C99: the ABI of libtenon_model.
 *
 * The rules of tenon.h hold here too, for errors, options and threads. These handles are not
 * reference-counted and are not for tn_release or tn_query: each has a release function, which
 * ignores NULL. A sequence keeps what it needs of its model, and a model of its device, so any
 * release order is legal. Text and integers from a query are valid until this thread's next query.
 *
 * docs/models.md lists the models and the files that are read.
 */
#ifndef TENON_MODEL_H
#define TENON_MODEL_H

#include <tenon/comm.h>
#include <tenon/tenon.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tn_model tn_model;
typedef struct tn_sequence tn_sequence;
typedef struct tn_sampler tn_sampler;

/* ---- Models: weights on a device ----
 *
 * Properties: "architecture" ("gpt2", "llama" or "qwen2"), "vocabulary" (the number of token ids,
 * and of logits), "context" (the most tokens in a sequence), "end_tokens" (integers, maybe none),
 * "parameters", "weights" (the option's value), "weight_bytes" (of all the weights, as loaded),
 * "host_nodes" (text: a line for each node that runs on the host, with the reason; else ""). */

/* Loads a Hugging Face folder onto a device of `runtime`. Its files must not change while the model
 * lives. NOT_FOUND for a missing file, INVALID_DATA for a malformed one, and UNSUPPORTED for a
 * model or a setting that this version or this device cannot run. Options:
 *   "weights"          "f32" (the default), "f16", "bf16", "q8" or "q4": how the matrices are held,
 *                      whatever the files store. Sums are f32, or integer as a device chooses.
 *   "fallback"         1 lets nodes run on the host, as in tn_graph_compile.
 *   "fallback_device"  as in tn_graph_compile. */
TN_EXPORT tn_status tn_model_load(tn_runtime* runtime, tn_device* device, const char* folder,
                                  const tn_named_value* options, uint32_t option_count,
                                  tn_model** out_model);

/* Tensor parallelism: each rank of `comm` loads only its share of the heads, the feed-forward
 * columns and the vocabulary, which is what "parameters" and "weight_bytes" then count. Ranks must
 * feed their sequences the same tokens, in the same order, and all get the same logits. With a NULL
 * `comm`, it is tn_model_load. UNSUPPORTED for GPT-2, and for more ranks than heads. */
TN_EXPORT tn_status tn_model_load_share(tn_runtime* runtime, tn_device* device, tn_comm* comm,
                                        const char* folder, const tn_named_value* options,
                                        uint32_t option_count, tn_model** out_model);

TN_EXPORT void tn_model_release(tn_model* model);

/* NOT_FOUND for an unknown name. */
TN_EXPORT tn_status tn_model_query(tn_model* model, const char* name, tn_value* out_value);

/* ---- Sequences: the tokens seen so far, as a KV cache ----
 *
 * Sequences share their model's weights. Each has a stream of its own, so different ones run side
 * by side; calls on the same one take turns.
 *
 * Properties: "length" (tokens so far), "limit" (the most that it may hold), "capacity" (how many
 * its cache has room for now), "cache" (the option's value), "cache_bytes". */

/* Options:
 *   "cache"     "f32" (the default) or "f16": how keys and values are held.
 *   "capacity"  the most tokens that the sequence will hold, up to the context. The cache is
 *               allocated at once, and never again. By default, the limit is the context and the
 *               cache grows as tokens arrive. */
TN_EXPORT tn_status tn_sequence_create(tn_model* model, const tn_named_value* options,
                                       uint32_t option_count, tn_sequence** out_sequence);

TN_EXPORT void tn_sequence_release(tn_sequence* sequence);

/* NOT_FOUND for an unknown name. */
TN_EXPORT tn_status tn_sequence_query(tn_sequence* sequence, const char* name, tn_value* out_value);

/* Appends at least one token, and waits for the logits of the last `logit_rows` of them: 1 to
 * generate, `token_count` to score a text, or 0. `out_logits` has room for `logit_rows` rows of
 * "vocabulary" floats. OUT_OF_RANGE for an id outside the vocabulary, and INVALID_ARGUMENT for more
 * tokens than the limit leaves room for. After any failure the sequence is as it was. */
TN_EXPORT tn_status tn_sequence_feed(tn_sequence* sequence, const int64_t* tokens,
                                     uint64_t token_count, float* out_logits, uint64_t logit_rows);

/* Keeps only the first `length` tokens; 0 resets the sequence. The cache keeps its memory. */
TN_EXPORT tn_status tn_sequence_rewind(tn_sequence* sequence, uint64_t length);

/* ---- Samplers: the choice of the next token, on the host ---- */

/* The same options and logits give the same tokens. Options, applied in this order:
 *   "temperature"  divides the logits; 1 by default. 0 takes the first of the largest.
 *   "top_k"        keeps only this many of the likeliest tokens; 0, the default, keeps all.
 *   "top_p"        keeps the fewest likeliest tokens whose probabilities add up to this, which is
 *                  above 0 and at most 1, the default.
 *   "seed"         any integer; 0 by default. */
TN_EXPORT tn_status tn_sampler_create(const tn_named_value* options, uint32_t option_count,
                                      tn_sampler** out_sampler);

TN_EXPORT void tn_sampler_release(tn_sampler* sampler);

/* Draws an index into `logits`. One whose logit is minus infinity is never drawn. INVALID_ARGUMENT
 * if a logit is NaN or plus infinity, or if no token is possible. */
TN_EXPORT tn_status tn_sampler_sample(tn_sampler* sampler, const float* logits,
                                      uint64_t logit_count, int64_t* out_token);

#ifdef __cplusplus
}
#endif

#endif
