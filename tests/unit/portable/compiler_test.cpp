// How the runtime uses a driver's compiler, on OpenCL: when it builds, and what users' kernels get.
#include <doctest/doctest.h>
#include <tenon/custom.h>

#include <string>
#include <tenon/tenon.hpp>

#include "tests/unit/common/errors.h"

namespace {

using namespace std::string_literals;
using tenon::dense;

int64_t built(const tenon::Device& device) {
  return device.query("kernels.built").integer();
}

// Ones times ones.
float product(const tenon::Device& device, const tn_tensor_type& a, const tn_tensor_type& b) {
  const tenon::Stream stream(device);
  const tenon::Operator matmul(device, {"matmul", {a, b}});
  const std::vector<float> values(4096, 1);
  const tenon::Memory ones(device, values.size() * sizeof(float));
  const tenon::Memory result(device, tenon::dense_size(matmul.output_type(0)));
  stream.write(ones, values);
  matmul.launch(stream, {ones, ones}, {result});
  return stream.read<float>(result).back();
}

// Copies one i64, and reports a fault if it is negative.
constexpr const char* checked_copy = R"(
typedef struct { tn_i64 addend; } Arguments;
typedef struct { tn_i64 value; } Scratch;
TN_FUNCTION void run(const tn_context* context, const Arguments* arguments,
                     TN_LOCAL Scratch* scratch) {
  tn_read(&scratch->value, context->buffers[1], TN_I64, tn_dense_window(0, 1));
  if (tn_uniform(&scratch->value) < 0) {
    tn_report_fault(context);
  }
  TN_MAP(&scratch->value, item, 1, scratch->value + arguments->addend);
  tn_write(context->buffers[0], TN_I64, &scratch->value, tn_dense_window(0, 1));
}
TN_KERNEL(run, Arguments, Scratch)
)";

// Registers "test.kernel", whose plan_kernel answers with `launch`.
struct UserKernel {
  explicit UserKernel(std::string source, const char* device_name = "opencl") {
    const tn_operator_definition definition{.size = sizeof(definition),
                                            .schema = R"(format = 1
[[operator]]
name = "test.kernel"
class = "core"
shape = "elementwise"
summary = "x plus a number."
inputs = [{ name = "x", type = "i64" }]
outputs = [{ name = "result", type = "i64" }]
attributes = [{ name = "addend", type = "integer", default = 10, summary = "The number." }])",
                                            .user = this,
                                            .kernel_source = source.c_str(),
                                            .plan_kernel = plan};
    tenon::check(tn_runtime_register_operator(runtime.get(), &definition));
    device = tenon::Device(runtime, device_name);
  }

  static tn_status plan(void* user, const tn_custom_node* node, tn_custom_launch* out_launch) {
    tn_custom_launch answer = static_cast<UserKernel*>(user)->launch;
    answer.arguments = out_launch->arguments;
    *static_cast<int64_t*>(answer.arguments) = node->attributes[0].value.as.integer;
    *out_launch = answer;
    return TN_OK;
  }

  int64_t run(int64_t value, const tenon::NamedValues& attributes = {}) const {
    const tenon::Operator kernel(device, {"test.kernel", {dense(TN_I64, {1})}, attributes});
    const tenon::Stream stream(device);
    const tenon::Memory result(device, sizeof(value));
    kernel.launch(stream, {tenon::Binding::scalar(&value)}, {result});
    return stream.read<int64_t>(result).front();
  }

  tn_custom_launch launch{.size = sizeof(launch),
                          .block_count = 1,
                          .argument_size = sizeof(int64_t),
                          .number = TN_I64,
                          .checks_indices = 1};
  tenon::Runtime runtime = tenon::Runtime::create();
  tenon::Device device;
};

}  // namespace

TEST_CASE("a kernel is built at its first launch, and never for another shape") {
  const tenon::Device device(tenon::Runtime::create(), "opencl");
  const tenon::Operator probe(device, {"exp", {dense(TN_F32, {3})}});
  CHECK(probe.query("node.placement", 0).text() == "portable");
  CHECK(built(device) == 0);

  CHECK(product(device, dense(TN_F32, {50, 40}), dense(TN_F32, {40, 70})) == 40);
  CHECK(built(device) == 1);
  CHECK(product(device, dense(TN_F32, {1, 33}), dense(TN_F32, {33, 9})) == 33);
  CHECK(product(device, dense(TN_F32, {1, 300}), tenon::strided(TN_F32, {300, 9}, {1, 300})) ==
        300);
  CHECK(built(device) == 1);
}

TEST_CASE("a user's kernel is built once, and takes attributes as arguments") {
  const UserKernel user(checked_copy);
  CHECK(user.run(5) == 15);
  CHECK(user.run(5, {{"addend", 2}}) == 7);
  CHECK(built(user.device) == 1);
}

TEST_CASE("a user's kernel can report a bad index") {
  CHECK_FAILS(UserKernel{checked_copy}.run(-1), TN_ERROR_OUT_OF_RANGE, "test.kernel");
}

TEST_CASE("source that does not build gives the compiler's log, with the user's line") {
  const UserKernel user("\n\nno_such_type value;"s + checked_copy);
  CHECK_FAILS(user.run(0), TN_ERROR_DRIVER, "no_such_type");
  CHECK_FAILS(user.run(0), TN_ERROR_DRIVER, "test.kernel:3:");
  CHECK(built(user.device) == 0);
}

TEST_CASE("a launch that breaks a rule is refused before anything is built") {
  UserKernel user(checked_copy);
  SUBCASE("no blocks") {
    user.launch.block_count = 0;
    CHECK_FAILS(user.run(0), TN_ERROR_INVALID_ARGUMENT, "0 blocks");
  }
  SUBCASE("too many arguments") {
    user.launch.argument_size = 776;
    CHECK_FAILS(user.run(0), TN_ERROR_INVALID_ARGUMENT, "776 bytes");
  }
  SUBCASE("a number that is only for storage") {
    user.launch.number = TN_F16;
    CHECK_FAILS(user.run(0), TN_ERROR_INVALID_ARGUMENT, "f16");
  }
  CHECK(built(user.device) == 0);
}

TEST_CASE("a device without a compiler refuses an operator that has only source") {
  CHECK_FAILS(UserKernel(checked_copy, "cpu").run(0), TN_ERROR_UNSUPPORTED, "test.kernel");
}
