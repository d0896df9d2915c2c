// Writes a new operator once, and runs it: custom_operator [DEVICE]
//
// The operator is the Snake activation, x + sin(x)^2. A device with a compiler builds its kernel.
// Any other runs its expansion into operators that Tenon already has.
#include <tenon/custom.h>

#include <cstdio>
#include <cstdlib>
#include <tenon/tenon.hpp>
#include <vector>

namespace {

constexpr const char* schema = R"(
format = 1

[[operator]]
name = "example.snake"
class = "composite"
shape = "elementwise"
summary = "x + sin(x)^2."
types = { T = ["f16", "bf16", "f32"] }
inputs = [{ name = "x", type = "T" }]
outputs = [{ name = "result", type = "T" }]
)";

// The buffers are the outputs and then the inputs.
constexpr const char* kernel_source = R"(
typedef struct { tn_i64 count; tn_i64 dtype; } Arguments;
typedef struct { tn_number tile[1024]; } Scratch;

TN_FUNCTION void snake(const tn_context* context, const Arguments* arguments,
                       TN_LOCAL Scratch* scratch) {
  const tn_i64 first = context->block * 1024;
  const int count = (int)tn_min(1024, arguments->count - first);
  const tn_window window = tn_dense_window(first, count);
  tn_read(scratch->tile, context->buffers[1], arguments->dtype, window);
  TN_FOR(item, count) {
    const tn_number wave = sin(scratch->tile[item]);
    scratch->tile[item] += wave * wave;
  }
  tn_write(context->buffers[0], arguments->dtype, scratch->tile, window);
}

TN_KERNEL(snake, Arguments, Scratch)
)";

struct Arguments {
  uint64_t count;
  uint64_t dtype;
};

tn_status plan_kernel(void* /*user*/, const tn_custom_node* node, tn_custom_launch* out_launch) {
  const tn_tensor_type& x = node->inputs[0];
  if (x.layout != TN_LAYOUT_DENSE || node->outputs[0].layout != TN_LAYOUT_DENSE) {
    // Tenon then makes dense copies, and asks again.
    return tn_fail(TN_ERROR_UNSUPPORTED, "the kernel takes only dense tensors");
  }
  const uint64_t count = tenon::element_count(x);
  *static_cast<Arguments*>(out_launch->arguments) = {count, x.dtype};
  out_launch->argument_size = sizeof(Arguments);
  out_launch->block_count = (count + 1023) / 1024;
  out_launch->number = TN_F32;
  return TN_OK;
}

tn_status expand(void* /*user*/, tn_graph* borrowed, const tn_node* node,
                 tn_tensor_id* out_tensors) {
  return tenon::to_status([&] {
    tenon::Graph graph = tenon::Graph::share(borrowed);
    const tn_tensor_id x = node->inputs[0];
    const tn_tensor_id wave = graph.node("sin", {x});
    out_tensors[0] = graph.node("add", {x, graph.node("mul", {wave, wave})});
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const tenon::Runtime runtime = tenon::Runtime::create();
  const tn_operator_definition definition{.size = sizeof(definition),
                                          .schema = schema,
                                          .expand = expand,
                                          .kernel_source = kernel_source,
                                          .plan_kernel = plan_kernel};
  tenon::check(tn_runtime_register_operator(runtime.get(), &definition));

  const tenon::Device device(runtime, argc > 1 ? argv[1] : "");
  const tenon::Stream stream(device);
  const tn_tensor_type type = tenon::dense(TN_F32, {4});
  const tenon::Operator snake(device, {"example.snake", {type}});
  std::printf("%s:", snake.query("node.placement", 0).text().c_str());

  const tenon::Memory x(device, tenon::dense_size(type));
  const tenon::Memory result(device, tenon::dense_size(type));
  stream.write(x, std::vector<float>{-1, 0, 1, 2});
  snake.launch(stream, {x}, {result});
  for (const float value : stream.read<float>(result)) {
    std::printf(" %.4f", value);
  }
  std::printf("\n");
  return EXIT_SUCCESS;
} catch (const tenon::Error& error) {
  std::fprintf(stderr, "%s: %s\n", tn_status_name(error.status()), error.what());
  return EXIT_FAILURE;
}
