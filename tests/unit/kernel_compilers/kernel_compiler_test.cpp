// What driver_kernels.h asks of every driver that compiles. Each such driver runs this program.
#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <thread>

#include "tests/unit/common/files.h"
#include "tests/unit/kernel_compilers/bare_compiler.h"

namespace tenon::testing {
namespace {

using Values = std::vector<int64_t>;

const std::string accumulate =
    "if (tn_thread() == 0) out[context->block] += arguments->values[0] + context->block;";

TEST_CASE_FIXTURE(BareCompiler,
                  "a block's threads share scratch, and get every buffer and argument") {
  const int64_t threads = limits().block_threads;
  Values ramp(threads + 1);
  std::iota(ramp.begin(), ramp.end(), -1);
  Values arguments(TN_KERNEL_MAX_ARGUMENT_SIZE / sizeof(int64_t));
  arguments.back() = int64_t{1} << 40;
  tn_driver_buffer* out = upload(Values(threads + 2, -7));
  tn_driver_kernel* reverse = build(R"(
      scratch->values[tn_thread()] = in[tn_thread()];
      tn_barrier();
      out[tn_thread()] = scratch->values[TN_THREADS - 1 - tn_thread()] + arguments->values[95];)");
  REQUIRE(
      launch(
          {.kernel = reverse, .out = {out, 16}, .in = {upload(ramp), 8}, .arguments = arguments}) ==
      TN_OK);

  Values expected{-7, -7};
  for (int64_t thread = 0; thread < threads; ++thread) {
    expected.push_back(threads - 1 - thread + arguments.back());
  }
  CHECK(download(out, expected.size()) == expected);
}

TEST_CASE_FIXTURE(BareCompiler, "each block of a grid past the device's limit runs once") {
  Values expected(70001);
  tn_driver_buffer* out = upload(expected);
  REQUIRE(
      launch(
          {.kernel = build(accumulate), .out = {out, 0}, .block_count = 70000, .arguments = {5}}) ==
      TN_OK);
  std::iota(expected.begin(), expected.end() - 1, 5);
  CHECK(download(out, expected.size()) == expected);
}

TEST_CASE_FIXTURE(BareCompiler, "threads that launch one kernel at once keep their own arguments") {
  tn_driver_kernel* kernel = build(accumulate);
  tn_driver_buffer* out = upload(Values(4));
  std::vector<std::jthread> threads;
  for (int64_t index = 0; index < 4; ++index) {
    threads.emplace_back([=, this, own = stream()] {
      for (int64_t step = 1; step <= 1000; ++step) {
        CHECK(launch({.kernel = kernel,
                      .out = {out, index * sizeof(int64_t)},
                      .arguments = {step * (index + 1)},
                      .stream = own}) == TN_OK);
      }
      finish(own);
    });
  }
  threads.clear();
  CHECK(download(out, 4) == Values{500500, 1001000, 1501500, 2002000});
}

TEST_CASE_FIXTURE(BareCompiler, "a fault goes to the word, or fails a launch that has none") {
  Launch faulty{.kernel = build("if (arguments->values[0] != 0) tn_report_fault(context);"),
                .out = {},
                .reports_faults = true};
  CHECK(launch(faulty) == TN_OK);
  faulty.arguments = {1};
  CHECK(launch(faulty) == TN_ERROR_OUT_OF_RANGE);
  CHECK(driver_message() == "the label: an index is out of range");

  faulty.stream = stream();
  faulty.fault = {upload({0, 0}), 8};
  faulty.fault_code = 77;
  CHECK(launch(faulty) == TN_OK);
  finish(faulty.stream);
  CHECK(download(faulty.fault.buffer, 2) == Values{0, 77});
}

TEST_CASE_FIXTURE(BareCompiler,
                  "a kernel that fails to build gives its name and the compiler's log") {
  for (const char* part : {"the kernel sample failed with", ":7:", "misspelt_name"}) {
    CHECK_THROWS_WITH(build("out[0] = misspelt_name;"), doctest::Contains(part));
  }
  CHECK(build(accumulate) != nullptr);
}

TEST_CASE("a kernel comes from the disk cache, and is compiled again if its entry was cut") {
  const TemporaryFolder folder;
  setenv("TENON_CACHE_DIR", folder.path().c_str(), 1);
  const auto compilations_and_hits = [] {
    BareCompiler device;
    tn_driver_buffer* out = device.upload({1});
    CHECK(device.launch({.kernel = device.build(accumulate), .out = {out, 0}, .arguments = {2}}) ==
          TN_OK);
    CHECK(device.download(out, 1) == Values{3});
    return Values{device.property("kernels.compiled"), device.property("kernels.cache_hits")};
  };
  CHECK(compilations_and_hits() == Values{1, 0});
  CHECK(compilations_and_hits() == Values{0, 1});
  const auto entry = *std::filesystem::directory_iterator(folder.path() / "kernels");
  std::filesystem::resize_file(entry, entry.file_size() - 1);
  CHECK(compilations_and_hits() == Values{1, 0});
  CHECK(compilations_and_hits() == Values{0, 1});
}

}  // namespace
}  // namespace tenon::testing
