// f32 matrix products on `cpu`, against the FMA peak of the same threads.
#include <fmt/core.h>

#include <cmath>
#include <stdexcept>
#include <tenon/tenon.hpp>
#include <vector>

#include "tests/benchmarks/machine_limits.h"
#include "tests/benchmarks/measure.h"
#include "tests/models/seeded_checkpoint.h"

namespace tenon::benchmark {
namespace {

struct Case {
  int64_t m;
  int64_t k;
  int64_t n;
  bool constant_b;
  std::optional<double> target;
};

std::vector<float> seeded_matrix(int64_t rows, int64_t columns, uint64_t seed) {
  const testing::SeededTensor tensor{.shape = {rows, columns}, .seed = seed};
  std::vector<float> values(tensor.count());
  for (size_t index = 0; index < values.size(); ++index) {
    values[index] = tensor.at(index);
  }
  return values;
}

// One element of each row, in columns that range over the whole width.
void check_product(const Case& size, const std::vector<float>& a, const std::vector<float>& b,
                   const std::vector<float>& c) {
  for (int64_t row = 0; row < size.m; ++row) {
    const int64_t column = (row + 1) * size.n / size.m - 1;
    double exact = 0;
    for (int64_t k = 0; k < size.k; ++k) {
      exact += static_cast<double>(a[row * size.k + k]) * b[k * size.n + column];
    }
    const bool is_close = std::abs(c[row * size.n + column] - exact) < 1e-3;
    if (!is_close) {
      throw std::runtime_error("the product is wrong");
    }
  }
}

void measure(const Runtime& runtime, const Device& device, const Case& size) {
  const std::vector<float> a = seeded_matrix(size.m, size.k, 1);
  const std::vector<float> b = seeded_matrix(size.k, size.n, 2);
  const Stream stream(device);
  Graph graph(runtime);
  std::vector<Memory> inputs;
  const auto input = [&](const tn_tensor_type& type, const std::vector<float>& values) {
    stream.write(inputs.emplace_back(device, dense_size(type)), values);
    return graph.input("", type);
  };
  const tn_tensor_type b_type = dense(TN_F32, {size.k, size.n});
  const tn_tensor_id left = input(dense(TN_F32, {size.m, size.k}), a);
  const tn_tensor_id right =
      size.constant_b ? graph.constant(Constant(b_type, b.data())) : input(b_type, b);
  graph.output("c", graph.node("matmul", {left, right}));
  const Operator product = graph.compile(device);

  const Memory c(device, dense_size(product.output_type(0)));
  const std::vector<Binding> bindings(inputs.begin(), inputs.end());
  const auto multiply = [&] {
    product.launch(stream, bindings, {c});
    stream.synchronize();
  };
  multiply();
  check_product(size, a, b, stream.read<float>(c));

  const double gigaflops = 2e-9 * static_cast<double>(size.m * size.k * size.n);
  const int64_t threads = device.query("threads").integer();
  const std::string name = fmt::format("matmul {}x{}x{}, {} B", size.m, size.k, size.n,
                                       size.constant_b ? "constant" : "variable");
  report({name, "GFLOP/s", "FMA peak", size.target},
         compare([&] { return gigaflops * calls_per_second(multiply); },
                 [&] { return fma_peak(threads); }));
}

void measure_all() {
  const Runtime runtime = Runtime::create();
  const Device device(runtime, "cpu");
  fmt::print("{}, {}, {} threads\n", device.query("description").text(), device.query("isa").text(),
             device.query("threads").integer());
  for (const Case& size : {Case{128, 768, 3072, true, 0.8}, Case{128, 768, 3072, false},
                           Case{1024, 1024, 1024, true}, Case{1024, 1024, 1024, false}}) {
    measure(runtime, device, size);
  }
}

}  // namespace
}  // namespace tenon::benchmark

int main() {
  return tenon::benchmark::run(tenon::benchmark::measure_all);
}
