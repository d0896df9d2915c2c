// The portable matmul against CLBlast's SGEMM, on the same OpenCL queue and the same buffers.
#include <clblast_c.h>
#include <fmt/core.h>

#include <cmath>
#include <random>
#include <stdexcept>
#include <tenon/tenon.hpp>

#include "tests/benchmarks/measure.h"

namespace tenon::benchmark {
namespace {

constexpr int64_t size = 1024;
constexpr double gigaflop = 2e-9 * size * size * size;

using Matrix = std::vector<float>;

Matrix seeded_matrix(uint32_t seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  Matrix matrix(size * size);
  for (float& element : matrix) {
    element = uniform(random);
  }
  return matrix;
}

std::vector<double> exact_product(const Matrix& a, const Matrix& b) {
  std::vector<double> product(size * size);
  for (int64_t row = 0; row < size; ++row) {
    for (int64_t inner = 0; inner < size; ++inner) {
      const double factor = a[(row * size) + inner];
      for (int64_t column = 0; column < size; ++column) {
        product[(row * size) + column] += factor * b[(inner * size) + column];
      }
    }
  }
  return product;
}

void check_product(const char* name, const Matrix& actual, const std::vector<double>& expected) {
  // A thousand roundings of sums near 10 leave about 1e-5, and one missing term about 0.25.
  constexpr double tolerance = 1e-3;
  for (size_t index = 0; index < expected.size(); ++index) {
    if (!(std::abs(actual[index] - expected[index]) < tolerance)) {
      throw std::runtime_error(fmt::format("{} gave {} for element {}, not {}", name, actual[index],
                                           index, expected[index]));
    }
  }
}

template <typename Handle, typename Owner>
Handle native(const Owner& owner) {
  return reinterpret_cast<Handle>(owner.query("native_handle").integer());
}

void compare_with_clblast() {
  const Device device(Runtime::create(), "opencl");
  fmt::print("{}\n", device.query("description").text());
  const Stream stream(device);
  const tn_tensor_type type = dense(TN_F32, {size, size});
  const Matrix a_values = seeded_matrix(1);
  const Matrix b_values = seeded_matrix(2);
  const Memory a(device, dense_size(type));
  const Memory b(device, dense_size(type));
  const Memory ours(device, dense_size(type));
  const Memory theirs(device, dense_size(type));
  stream.write(a, a_values);
  stream.write(b, b_values);
  stream.fill(theirs, 0, 0, theirs.size());

  const Operator matmul(device, {"matmul", {type, type}});
  const auto portable = [&] {
    matmul.launch(stream, {a, b}, {ours});
    stream.synchronize();
  };

  // CLBlast would otherwise allocate its scratch at every call.
  auto* queue = native<cl_command_queue>(stream);
  size_t scratch_size = 0;
  CLBlastSGemmTempBufferSize(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, size,
                             size, size, 0, size, 0, size, 0, size, &queue, &scratch_size);
  const Memory scratch(device, scratch_size + 1);
  const auto clblast = [&] {
    const CLBlastStatusCode status = CLBlastSgemmWithTempBuffer(
        CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, size, size, size, 1,
        native<cl_mem>(a), 0, size, native<cl_mem>(b), 0, size, 0, native<cl_mem>(theirs), 0, size,
        &queue, nullptr, native<cl_mem>(scratch));
    if (status != CLBlastSuccess || clFinish(queue) != CL_SUCCESS) {
      throw std::runtime_error(
          fmt::format("CLBlast failed with status {}", static_cast<int>(status)));
    }
  };

  const Comparison comparison = compare([&] { return gigaflop * calls_per_second(portable); },
                                        [&] { return gigaflop * calls_per_second(clblast); });
  const std::vector<double> expected = exact_product(a_values, b_values);
  check_product("the portable matmul", stream.read<float>(ours), expected);
  check_product("CLBlast", stream.read<float>(theirs), expected);
  report({"portable matmul 1024x1024x1024 on opencl", "GFLOP/s", "CLBlast", 1.0}, comparison);
}

}  // namespace
}  // namespace tenon::benchmark

int main() {
  return tenon::benchmark::run(tenon::benchmark::compare_with_clblast);
}
