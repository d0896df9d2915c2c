#include "tests/unit/kernel_compilers/bare_compiler.h"

#include <array>
#include <stdexcept>

#include "drivers/common/shared_library.h"

namespace tenon::testing {
namespace {

constexpr size_t argument_count = TN_KERNEL_MAX_ARGUMENT_SIZE / sizeof(int64_t);

thread_local std::string message;

void expect_ok(tn_status status) {
  if (status != TN_OK) {
    throw std::runtime_error(message);
  }
}

std::string kernel_text(const std::string& body) {
  return "typedef struct { tn_i64 values[" + std::to_string(argument_count) + R"(]; } Arguments;
typedef struct { tn_i64 values[TN_THREADS]; } Scratch;
TN_FUNCTION void test(const tn_context* context, const Arguments* arguments,
                      TN_LOCAL Scratch* scratch) {
  TN_GLOBAL tn_i64* out = (TN_GLOBAL tn_i64*)context->buffers[0].address;
  const TN_GLOBAL tn_i64* in = (const TN_GLOBAL tn_i64*)context->buffers[11].address;
)" + body +
         "\n}\nTN_KERNEL(test, Arguments, Scratch)\n";
}

const tn_driver* load_driver() {
  static const tn_driver_host host{
      .size = sizeof host,
      .abi_major = TN_ABI_MAJOR,
      .fail =
          [](tn_status status, int64_t /*vendor_code*/, const char* text) {
            message = text;
            return status;
          },
      .log = [](int32_t /*level*/, const char* /*text*/) {},
  };
  const driver::SharedLibrary module("TENON_TEST_MODULE", {}, "the driver");
  const tn_driver* table = nullptr;
  expect_ok(
      driver::Symbol<"tenon_driver_entry", decltype(tenon_driver_entry)>(module)(&host, &table));
  return table;
}

}  // namespace

const std::string& driver_message() {
  return message;
}

BareCompiler::BareCompiler() : driver_(load_driver()) {
  const tn_named_value threads{"block_threads", {TN_VALUE_INTEGER, 0, {.integer = 4}}};
  expect_ok(driver_->open(0, &threads, driver_->name == std::string("opencl") ? 1 : 0, &device_));
  kernels_ = static_cast<const tn_kernels_extension*>(
      driver_->find_extension(device_, TN_EXTENSION_KERNELS));
  streams_ = static_cast<const tn_streams_extension*>(
      driver_->find_extension(device_, TN_EXTENSION_STREAMS));
}

BareCompiler::~BareCompiler() {
  for (const auto& release : releases_) {
    release();
  }
  driver_->close(device_);
}

int64_t BareCompiler::property(const char* name) const {
  tn_value value{};
  expect_ok(driver_->query(device_, name, &value));
  return value.as.integer;
}

tn_kernel_limits BareCompiler::limits() const {
  tn_kernel_limits limits{sizeof limits};
  expect_ok(kernels_->get_limits(device_, &limits));
  return limits;
}

tn_driver_kernel* BareCompiler::build(const std::string& body) {
  return build_text("sample", kernel_text(body));
}

tn_driver_kernel* BareCompiler::build_text(const std::string& name, const std::string& text) {
  const tn_kernel_source source{sizeof source, name.c_str(), text.c_str()};
  tn_driver_kernel* kernel = nullptr;
  expect_ok(kernels_->build_kernel(device_, &source, &kernel));
  releases_.emplace_back([this, kernel] { kernels_->destroy_kernel(device_, kernel); });
  return kernel;
}

tn_driver_buffer* BareCompiler::upload(const std::vector<int64_t>& values) {
  const uint64_t size = values.size() * sizeof(int64_t);
  tn_driver_buffer* buffer = nullptr;
  expect_ok(driver_->allocate(device_, size, &buffer));
  releases_.emplace_back([this, buffer] { driver_->free(device_, buffer); });
  expect_ok(driver_->write(device_, nullptr, {buffer, 0}, values.data(), size));
  return buffer;
}

std::vector<int64_t> BareCompiler::download(tn_driver_buffer* buffer, size_t count) const {
  std::vector<int64_t> values(count);
  expect_ok(driver_->read(device_, nullptr, {buffer, 0}, values.data(), count * sizeof(int64_t)));
  return values;
}

tn_driver_stream* BareCompiler::stream() {
  tn_driver_stream* stream = nullptr;
  expect_ok(streams_->create_stream(device_, &stream));
  releases_.emplace_back([this, stream] { streams_->destroy_stream(device_, stream); });
  return stream;
}

void BareCompiler::finish(tn_driver_stream* stream) const {
  tn_driver_event* event = nullptr;
  expect_ok(streams_->create_event(device_, 0, &event));
  expect_ok(streams_->record_event(device_, stream, event));
  expect_ok(streams_->synchronize_event(device_, event));
  streams_->destroy_event(device_, event);
}

tn_status BareCompiler::launch(const Launch& launch) const {
  std::array<tn_driver_binding, TN_KERNEL_MAX_BUFFERS> buffers{launch.out};
  buffers.back() = launch.in;
  std::vector<int64_t> arguments = launch.arguments;
  arguments.resize(argument_count);
  const tn_kernel_launch description{
      .size = sizeof description,
      .kernel = launch.kernel,
      .label = "the label",
      .block_count = launch.block_count,
      .buffers = buffers.data(),
      .arguments = arguments.data(),
      .buffer_count = buffers.size(),
      .argument_size = TN_KERNEL_MAX_ARGUMENT_SIZE,
      .fault = launch.fault,
      .fault_code = launch.fault_code,
      .reports_faults = launch.reports_faults ? 1U : 0U,
  };
  return kernels_->launch_kernel(device_, launch.stream, &description);
}

}  // namespace tenon::testing
