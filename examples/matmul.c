/* Multiplies two matrices on the default device, in C99. */
#include <stdio.h>
#include <stdlib.h>
#include <tenon/tenon.h>

static void check(tn_status status) {
  if (status != TN_OK) {
    fprintf(stderr, "%s: %s\n", tn_status_name(status), tn_error_message());
    exit(EXIT_FAILURE);
  }
}

int main(void) {
  const float a[2][3] = {{1, 2, 3}, {4, 5, 6}};
  const float b[3][2] = {{7, 8}, {9, 10}, {11, 12}};
  float product[2][2];

  tn_runtime* runtime;
  tn_device* device;
  tn_stream* stream;
  check(tn_runtime_create(NULL, 0, &runtime));
  check(tn_device_open(runtime, NULL, NULL, 0, &device));
  check(tn_stream_create(device, NULL, 0, &stream));

  /* An operator is made once for its shapes, and launched as often as needed. */
  const tn_tensor_type types[] = {{TN_F32, 2, {2, 3}}, {TN_F32, 2, {3, 2}}};
  const tn_operator_description description = {
      .size = sizeof description, .operator_name = "matmul", .inputs = types, .input_count = 2};
  tn_operator* matmul;
  check(tn_operator_create(device, &description, NULL, 0, &matmul));

  tn_binding inputs[2] = {{0}};
  tn_binding output = {0};
  check(tn_memory_allocate(device, stream, TN_MEMORY_DEVICE, sizeof a, &inputs[0].memory));
  check(tn_memory_allocate(device, stream, TN_MEMORY_DEVICE, sizeof b, &inputs[1].memory));
  check(tn_memory_allocate(device, stream, TN_MEMORY_DEVICE, sizeof product, &output.memory));

  const tn_launch launch = {.size = sizeof launch,
                            .inputs = inputs,
                            .input_count = 2,
                            .outputs = &output,
                            .output_count = 1};
  check(tn_stream_write(stream, inputs[0].memory, 0, a, sizeof a));
  check(tn_stream_write(stream, inputs[1].memory, 0, b, sizeof b));
  check(tn_operator_launch(matmul, stream, &launch));
  check(tn_stream_read(stream, output.memory, 0, product, sizeof product));

  for (int row = 0; row < 2; ++row) {
    printf("%g %g\n", product[row][0], product[row][1]);
  }

  /* Any order will do. */
  tn_release(runtime);
  tn_release(device);
  tn_release(stream);
  tn_release(matmul);
  tn_release(inputs[0].memory);
  tn_release(inputs[1].memory);
  tn_release(output.memory);
  return EXIT_SUCCESS;
}
