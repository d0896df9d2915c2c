/* A program of release 1.0: application DEVICE. It is built from that release's headers, and never
 * changes. Each step checks its own result. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/comm.h>
#include <tenon/custom.h>
#include <tenon/model.h>
#include <tenon/onnx.h>
#include <tenon/tenon.h>

#define EXPECT(condition) expect(condition, #condition)
#define SUCCEED(call) expect((call) == TN_OK, #call)

static void expect(int holds, const char* what) {
  if (!holds) {
    fprintf(stderr, "%s: %s\n", what, tn_error_message());
    exit(EXIT_FAILURE);
  }
}

static tn_runtime* runtime;
static tn_device* device;
static tn_stream* stream;

static tn_binding holding(const void* data, uint64_t size) {
  tn_binding binding = {0};
  SUCCEED(tn_memory_allocate(device, stream, TN_MEMORY_DEVICE, size, &binding.memory));
  SUCCEED(tn_stream_write(stream, binding.memory, 0, data, size));
  return binding;
}

static tn_tensor_id add_node(tn_graph* graph, const char* name, const tn_tensor_id* inputs,
                             uint32_t count, const tn_named_value* attribute) {
  const tn_node node = {.size = sizeof node,
                        .operator_name = name,
                        .inputs = inputs,
                        .input_count = count,
                        .attributes = attribute,
                        .attribute_count = attribute != NULL};
  tn_tensor_id result;
  SUCCEED(tn_graph_add_node(graph, &node, &result, 1));
  return result;
}

/* total += the sum over the rows of x * weights, for any number of rows. */
static void run_a_graph(void) {
  tn_graph* graph;
  int64_t rows;
  SUCCEED(tn_graph_create(runtime, &graph));
  SUCCEED(tn_graph_add_symbol(graph, "rows", 1, 8, &rows));
  const tn_tensor_type matrix = {TN_F32, 2, {rows, 2}};
  const tn_tensor_type pair = {TN_F32, 1, {2}};
  const float weights[] = {10, 100};
  const tn_constant_source source = {.size = sizeof source, .data = weights};
  tn_constant* constant;
  SUCCEED(tn_constant_create(&pair, &source, &constant));

  tn_tensor_id factors[2];
  tn_tensor_id terms[2];
  SUCCEED(tn_graph_add_input(graph, "x", &matrix, &factors[0]));
  SUCCEED(tn_graph_add_input(graph, "total", &pair, &terms[0]));
  SUCCEED(tn_graph_add_constant(graph, constant, &factors[1]));
  const tn_tensor_id product = add_node(graph, "mul", factors, 2, NULL);
  const int64_t first_axis = 0;
  const tn_named_value axes = {"axes", {TN_VALUE_INTEGERS, 1, {.integers = &first_axis}}};
  terms[1] = add_node(graph, "reduce_sum", &product, 1, &axes);
  SUCCEED(tn_graph_update_state(graph, terms[0], add_node(graph, "add", terms, 2, NULL)));
  tn_operator* compiled;
  const tn_named_value fallback = {"fallback", {TN_VALUE_INTEGER, 0, {.integer = 1}}};
  SUCCEED(tn_graph_compile(graph, device, &fallback, 1, &compiled));

  const float x[] = {1, 2, 3, 4, 5, 6};
  float total[] = {1, 2};
  const int64_t row_count = 3;
  const tn_binding inputs[] = {holding(x, sizeof x), holding(total, sizeof total)};
  const tn_launch launch = {.size = sizeof launch,
                            .inputs = inputs,
                            .input_count = 2,
                            .symbols = &row_count,
                            .symbol_count = 1};
  tn_event* done;
  SUCCEED(tn_event_create(device, NULL, 0, &done));
  SUCCEED(tn_operator_launch(compiled, stream, &launch));
  SUCCEED(tn_event_record(done, stream));
  SUCCEED(tn_event_synchronize(done, TN_WAIT_FOREVER));
  SUCCEED(tn_stream_read(stream, inputs[1].memory, 0, total, sizeof total));
  EXPECT(total[0] == 91 && total[1] == 1202);

  tn_value name;
  SUCCEED(tn_query_item(compiled, "input.name", 1, &name));
  EXPECT(strcmp(name.as.text, "total") == 0);
  void* const handles[] = {graph, constant, compiled, done, inputs[0].memory, inputs[1].memory};
  for (size_t index = 0; index < sizeof handles / sizeof *handles; ++index) {
    tn_release(handles[index]);
  }
}

static const char schema[] =
    "format = 1\n"
    "[[operator]]\n"
    "name = 'first.square'\n"
    "class = 'core'\n"
    "shape = 'elementwise'\n"
    "summary = 'x times x.'\n"
    "types = { T = ['f32'] }\n"
    "inputs = [{ name = 'x', type = 'T' }]\n"
    "outputs = [{ name = 'result', type = 'T' }]\n";

static const char kernel_source[] =
    "typedef struct { tn_i64 count; tn_i64 dtype; } Arguments;\n"
    "typedef struct { tn_number tile[16]; } Scratch;\n"
    "TN_FUNCTION void square(const tn_context* context, const Arguments* arguments,\n"
    "                        TN_LOCAL Scratch* scratch) {\n"
    "  const tn_window window = tn_dense_window(context->block, (int)arguments->count);\n"
    "  tn_read(scratch->tile, context->buffers[1], arguments->dtype, window);\n"
    "  TN_MAP(scratch->tile, i, window.columns, pow(scratch->tile[i], TN_REAL(2.0)));\n"
    "  tn_write(context->buffers[0], arguments->dtype, scratch->tile, window);\n"
    "}\n"
    "TN_KERNEL(square, Arguments, Scratch)\n";

static tn_status plan_square(void* user, const tn_custom_node* node, tn_custom_launch* launch) {
  const int64_t arguments[] = {node->inputs[0].shape[0], TN_F32};
  memcpy(launch->arguments, arguments, sizeof arguments);
  launch->argument_size = sizeof arguments;
  launch->block_count = 1;
  launch->number = TN_F32;
  return TN_OK;
}

static tn_status square_on_host(void* user, const tn_custom_node* node, const void* const* inputs,
                                void* const* outputs) {
  for (int64_t index = 0; index < node->inputs[0].shape[0]; ++index) {
    const float x = ((const float*)inputs[0])[index];
    ((float*)outputs[0])[index] = x * x;
  }
  return TN_OK;
}

/* It prints where the operator ran. */
static void run_an_own_operator(void) {
  const tn_operator_definition definition = {.size = sizeof definition,
                                             .schema = schema,
                                             .run_on_host = square_on_host,
                                             .kernel_source = kernel_source,
                                             .plan_kernel = plan_square};
  SUCCEED(tn_runtime_register_operator(runtime, &definition));
  const tn_tensor_type pair = {TN_F32, 1, {2}};
  const tn_operator_description description = {.size = sizeof description,
                                               .operator_name = "first.square",
                                               .inputs = &pair,
                                               .input_count = 1};
  const tn_named_value fallback = {"fallback", {TN_VALUE_INTEGER, 0, {.integer = 1}}};
  tn_operator* square;
  SUCCEED(tn_operator_create(device, &description, &fallback, 1, &square));

  float values[] = {2, -4};
  const tn_binding input = holding(values, sizeof values);
  const tn_binding output = holding(values, sizeof values);
  const tn_launch launch = {.size = sizeof launch,
                            .inputs = &input,
                            .input_count = 1,
                            .outputs = &output,
                            .output_count = 1};
  SUCCEED(tn_operator_launch(square, stream, &launch));
  SUCCEED(tn_stream_read(stream, output.memory, 0, values, sizeof values));
  EXPECT(values[0] == 4 && values[1] == 16);

  tn_value placement;
  SUCCEED(tn_query_item(square, "node.placement", 0, &placement));
  puts(placement.as.text);
  tn_release(square);
  tn_release(input.memory);
  tn_release(output.memory);
}

/* Sums the application's own memory over a job of one rank. */
static void run_a_collective(void) {
  float values[] = {1, 2, 0, 0};
  const tn_import import = {
      .size = sizeof import, .byte_count = sizeof values, .host_address = values};
  tn_memory* memory;
  tn_comm* comm;
  SUCCEED(tn_memory_import(device, &import, &memory));
  SUCCEED(tn_comm_create(runtime, device, NULL, 0, &comm));
  const tn_collective sum = {.size = sizeof sum,
                             .kind = TN_COLLECTIVE_ALL_REDUCE,
                             .dtype = TN_F32,
                             .count = 2,
                             .source = memory,
                             .target = memory,
                             .target_offset = 2 * sizeof(float)};
  SUCCEED(tn_comm_submit(comm, stream, &sum));
  SUCCEED(tn_stream_synchronize(stream, TN_WAIT_FOREVER));
  EXPECT(values[2] == 1 && values[3] == 2);
  tn_release(comm);
  tn_release(memory);
}

static void use_the_model_library(void) {
  const tn_named_value greedy = {"temperature", {TN_VALUE_REAL, 0, {.real = 0}}};
  const float logits[] = {0, 3, 1};
  tn_sampler* sampler;
  int64_t token;
  SUCCEED(tn_sampler_create(&greedy, 1, &sampler));
  SUCCEED(tn_sampler_sample(sampler, logits, 3, &token));
  EXPECT(token == 1);
  tn_sampler_release(sampler);

  tn_session* session;
  EXPECT(tn_session_load(runtime, device, "absent.onnx", NULL, 0, &session) == TN_ERROR_NOT_FOUND);
  EXPECT(strstr(tn_error_message(), "absent.onnx") != NULL);
}

int main(int count, char** arguments) {
  EXPECT(count == 2);
  SUCCEED(tn_runtime_create(NULL, 0, &runtime));
  SUCCEED(tn_device_open(runtime, arguments[1], NULL, 0, &device));
  SUCCEED(tn_stream_create(device, NULL, 0, &stream));
  run_a_graph();
  run_an_own_operator();
  if (strcmp(arguments[1], "cpu") == 0) {
    run_a_collective();
  }
  use_the_model_library();
  tn_release(runtime);
  tn_release(device);
  tn_release(stream);
  return EXIT_SUCCESS;
}
