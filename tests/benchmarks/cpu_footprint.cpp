// What Tenon costs an application before any real work: the size of libtenon with the `cpu` driver,
// and the life of a process that runs one operator. Each such process is this program again.
#include <fmt/format.h>

#include <filesystem>
#include <span>
#include <stdexcept>
#include <tenon/tenon.hpp>

#include "tests/benchmarks/fresh_process.h"
#include "tests/benchmarks/measure.h"

namespace tenon::benchmark {
namespace {

constexpr double target_megabytes = 10;
constexpr double target_milliseconds = 50;
constexpr int processes = 41;  // so that the median and the quartiles are samples
constexpr const char* with_listing = "--list-and-run";
constexpr const char* without_listing = "--run";

const char* verdict(double figure, double target) {
  return figure < target ? "met" : "MISSED";
}

std::vector<std::string> list_devices(const Runtime& runtime) {
  std::vector<std::string> names(runtime.query("device.count").integer());
  for (size_t index = 0; index < names.size(); ++index) {
    names[index] = runtime.query("device.name", index).text();
  }
  return names;
}

void run_first_operator(const Runtime& runtime) {
  const Device device(runtime, "cpu");
  const Stream stream(device);
  const tn_tensor_type type = dense(TN_F32, {2, 2});
  const Operator matmul(device, {"matmul", {type, type}});
  const Memory matrix(device, dense_size(type));
  const Memory square(device, dense_size(type));
  stream.write(matrix, std::vector<float>{1, 2, 3, 4});
  matmul.launch(stream, {matrix, matrix}, {square});
  if (stream.read<float>(square) != std::vector<float>{7, 10, 15, 22}) {
    throw std::runtime_error("the product is wrong");
  }
}

void report_process(std::string_view name, const char* mode) {
  run_fresh_process({mode});  // brings the files into memory
  std::vector<double> elapsed;
  std::vector<double> busy;
  for (int process = 0; process < processes; ++process) {
    elapsed.push_back(1e3 * seconds_of([&] { busy.push_back(1e3 * run_fresh_process({mode})); }));
  }
  const Spread spread = spread_of(elapsed);
  fmt::print("{}: {:.1f} ms [{:.1f}, {:.1f}], {:.1f} ms on the processor; target {:g} ms {}\n",
             name, spread.median, spread.lower_quartile, spread.upper_quartile,
             spread_of(busy).median, target_milliseconds,
             verdict(spread.median, target_milliseconds));
}

void report_size(std::span<char* const> stripped_files) {
  double total = 0;
  for (const std::filesystem::path file : stripped_files) {
    const double megabytes = 1e-6 * static_cast<double>(std::filesystem::file_size(file));
    fmt::print("{}: {:.2f} MB\n", file.filename().string(), megabytes);
    total += megabytes;
  }
  fmt::print("together: {:.2f} MB; target {:g} MB {}\n", total, target_megabytes,
             verdict(total, target_megabytes));
}

void run_as(std::span<char* const> arguments) {
  if (arguments.empty()) {
    throw std::runtime_error("its arguments are the stripped libraries");
  }
  const std::string_view mode = arguments.front();
  if (mode == with_listing || mode == without_listing) {
    const Runtime runtime = Runtime::create();
    if (mode == with_listing) {
      list_devices(runtime);
    }
    run_first_operator(runtime);
    return;
  }
  report_size(arguments);
  report_process("a process that lists the devices and runs a matmul on cpu", with_listing);
  report_process("the same without listing", without_listing);
  fmt::print("the devices: {}\n", fmt::join(list_devices(Runtime::create()), ", "));
}

}  // namespace
}  // namespace tenon::benchmark

int main(int count, char** words) {
  return tenon::benchmark::run([&] { tenon::benchmark::run_as({words + 1, words + count}); });
}
