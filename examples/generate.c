/* Continues a prompt with the likeliest tokens, in C99. It reads and prints token ids: turning text
 * into ids is a tokenizer's job. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenon/model.h>

#define MOST_NEW_TOKENS 16

static void check(tn_status status) {
  if (status != TN_OK) {
    fprintf(stderr, "%s: %s\n", tn_status_name(status), tn_error_message());
    exit(EXIT_FAILURE);
  }
}

static void* allocate(size_t size) {
  void* block = malloc(size);
  check(block != NULL ? TN_OK : tn_fail(TN_ERROR_OUT_OF_MEMORY, "malloc failed"));
  return block;
}

static int64_t parse_token(const char* text) {
  char* end;
  const int64_t token = strtoll(text, &end, 10);
  if (end == text || *end != '\0') {
    fprintf(stderr, "'%s' is not a token id\n", text);
    exit(EXIT_FAILURE);
  }
  return token;
}

static int is_end_token(tn_model* model, int64_t token) {
  tn_value ends;
  check(tn_model_query(model, "end_tokens", &ends));
  for (uint32_t index = 0; index < ends.count; ++index) {
    if (ends.as.integers[index] == token) {
      return 1;
    }
  }
  return 0;
}

int main(int argc, char** argv) {
  if (argc < 3) {
    fprintf(stderr, "usage: %s MODEL_FOLDER TOKEN_ID...\n", argv[0]);
    return EXIT_FAILURE;
  }
  uint64_t token_count = argc - 2;
  int64_t* tokens = allocate(token_count * sizeof *tokens);
  for (uint64_t index = 0; index < token_count; ++index) {
    tokens[index] = parse_token(argv[index + 2]);
  }

  tn_runtime* runtime;
  tn_device* device;
  tn_model* model;
  tn_sequence* sequence;
  tn_sampler* sampler;
  const tn_named_value greedy = {"temperature", {TN_VALUE_REAL, 0, {.real = 0}}};
  check(tn_runtime_create(NULL, 0, &runtime));
  check(tn_device_open(runtime, NULL, NULL, 0, &device));
  check(tn_model_load(runtime, device, argv[1], NULL, 0, &model));
  check(tn_sequence_create(model, NULL, 0, &sequence));
  check(tn_sampler_create(&greedy, 1, &sampler));

  tn_value vocabulary;
  check(tn_model_query(model, "vocabulary", &vocabulary));
  float* logits = allocate(vocabulary.as.integer * sizeof *logits);

  /* The first step feeds the prompt, and each later one the token before it. */
  for (int step = 0; step < MOST_NEW_TOKENS; ++step) {
    check(tn_sequence_feed(sequence, tokens, token_count, logits, 1));
    check(tn_sampler_sample(sampler, logits, vocabulary.as.integer, &tokens[0]));
    token_count = 1;
    if (is_end_token(model, tokens[0])) {
      break;
    }
    printf("%" PRId64 "\n", tokens[0]);
  }

  free(logits);
  free(tokens);
  tn_sampler_release(sampler);
  tn_sequence_release(sequence);
  tn_model_release(model);
  tn_release(device);
  tn_release(runtime);
  return EXIT_SUCCESS;
}
