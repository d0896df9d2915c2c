// Runs kernels in Oclgrind, a simulator that reports races, uninitialised values and bad accesses.
// Its exit status says nothing of those, so each case starts this program again under it, on one of
// the skipped workloads, and reads its log.
#include <CL/cl.h>
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "kernels/portable/planning/text.h"
#include "tests/conformance/operators/shapes.h"
#include "tests/conformance/operators/trial.h"
#include "tests/unit/common/files.h"
#include "tests/unit/kernel_compilers/bare_compiler.h"

namespace tenon::testing {
namespace {

using doctest::Contains;
using doctest::skip;

// Oclgrind cannot follow uninitialised values through optimised code.
std::string log_of(std::string_view workload) {
  const TemporaryFolder folder;
  const std::string command = fmt::format(
      "TENON_CACHE_DIR='{0}' TENON_OPENCL_LIBRARY=liboclgrind-rt.so oclgrind --data-races "
      "--uniform-writes --uninitialized --check-api "
      "--build-options -cl-opt-disable --max-errors 5 --num-threads 1 --log '{0}/log' "
      "'{1}' --no-skip --test-case='workload: {2}'",
      folder.path().string(), std::filesystem::read_symlink("/proc/self/exe").string(), workload);
  CHECK(std::system(command.c_str()) == 0);
  REQUIRE_MESSAGE(std::filesystem::exists(folder.path() / "log"),
                  "oclgrind must be installed, and must have run the workload");
  return read_file(folder.path() / "log");
}

TEST_CASE("a planted race, uninitialised read and overrun are each found") {
  CHECK(log_of("race").c_str() == Contains("Read-write data race at local memory"));
  CHECK(log_of("uninitialised read").c_str() == Contains("Uninitialized value written"));
  CHECK(log_of("overrun").c_str() == Contains("Invalid read of size 8"));
}

TEST_CASE("no portable kernel has one in a first case") {
  CHECK(log_of("first cases") == "");
}

TEST_CASE("no generated kernel has one, for short rows or long") {
  CHECK(log_of("fused groups") == "");
}

TEST_CASE("no portable kernel has one in any small case" * skip()) {
  CHECK(log_of("small cases") == "");
}

void run_planted(const std::string& body) {
  BareCompiler device;
  const std::vector<int64_t> values(device.limits().block_threads);
  CHECK(device.launch(
            {device.build(body), {device.upload(values), 0}, {device.upload(values), 0}}) == TN_OK);
}

TEST_CASE("workload: race" * skip()) {
  run_planted(R"(scratch->values[tn_thread()] = in[tn_thread()];
                 out[tn_thread()] = scratch->values[0];)");
}

TEST_CASE("workload: uninitialised read" * skip()) {
  run_planted("out[tn_thread()] = scratch->values[tn_thread()];");
}

TEST_CASE("workload: overrun" * skip()) {
  run_planted("out[tn_thread()] = in[tn_thread() + 1];");
}

using Filter = std::function<bool(const schemas::Schema&, const schemas::Case&, tn_dtype)>;

struct Simulator {
  // The pool rounds sizes up and reuses blocks, which would hide overruns and uninitialised reads.
  Memory exact_memory(uint64_t size) {
    auto* context = reinterpret_cast<cl_context>(device.query("opencl.context").integer());
    cl_mem buffer =
        clCreateBuffer(context, CL_MEM_READ_WRITE, std::max<uint64_t>(size, 1), nullptr, nullptr);
    Memory memory(device, {.size = sizeof(tn_import),
                           .byte_count = size,
                           .native_handle = reinterpret_cast<uintptr_t>(buffer)});
    clReleaseMemObject(buffer);
    kept.push_back(memory);
    return memory;
  }

  void run(const conformance::Trial& trial) {
    INFO(conformance::describe(trial));
    const conformance::Tensors data = conformance::make_inputs(trial, random);
    std::vector<tn_tensor_type> output_types;
    const Operator op = conformance::build_graph(runtime, trial, data, output_types)
                            .compile(device, {{"skip_passes", "fuse"}});
    kept_operators.push_back(op);
    std::vector<Memory> inputs;
    for (size_t index = 0; index < data.size(); ++index) {
      inputs.push_back(exact_memory(data[index].bytes().size()));
      stream.write(inputs.back(), data[index].bytes());
    }
    std::vector<Memory> outputs;
    for (const tn_tensor_type& type : output_types) {
      outputs.push_back(exact_memory(dense_size(type)));
    }
    op.launch(stream, {inputs.begin(), inputs.end()}, {outputs.begin(), outputs.end()}, {},
              exact_memory(op.workspace_size()));
    stream.synchronize();
    exact_memory(1);  // takes the place of the driver's fault word, if it freed one
  }

  // Runs the schemas' cases that `is_wanted`.
  void run_cases(const Filter& is_wanted) {
    REQUIRE(device.query("description").text().starts_with("Oclgrind"));
    for (schemas::Schema& read : schemas::read_schemas(runtime)) {
      // These only use `copy`, and a copy between buffers makes Oclgrind forget the rest of its
      // target.
      if (read.operator_class == "runtime" || read.name == "pad") {
        continue;
      }
      const auto schema = std::make_shared<const schemas::Schema>(std::move(read));
      for (const tn_dtype dtype : schemas::main_dtypes(*schema)) {
        for (const schemas::Case& written : schema->cases) {
          if (is_wanted(*schema, written, dtype)) {
            auto trial =
                conformance::make_trial(schema, written, schemas::plain_typing(*schema, dtype));
            run(trial);
            // A scatter that adds has kernels of its own.
            if (schema->name.starts_with("scatter")) {
              schemas::set_value(trial.attributes, "reduction", "add");
              run(trial);
            }
          }
        }
      }
    }
  }

  // Runs an operator in f32 on inputs of these shapes. The last has `layout`.
  void run_shapes(std::string_view name, const std::vector<Dims>& shapes,
                  const NamedValues& attributes = {},
                  conformance::Layout layout = conformance::Layout::dense) {
    const std::vector<schemas::Schema> all = schemas::read_schemas(runtime);
    const auto found = std::ranges::find(all, name, &schemas::Schema::name);
    REQUIRE(found != all.end());
    schemas::Case written{.attributes = attributes};
    for (const Dims& shape : shapes) {
      written.inputs.push_back({.operand = written.inputs.size(), .shape = shape});
    }
    conformance::Trial trial =
        conformance::make_trial(std::make_shared<const schemas::Schema>(*found), written,
                                schemas::plain_typing(*found, TN_F32));
    trial.inputs.back().layout = layout;
    run(trial);
  }

  Runtime runtime = Runtime::create();
  // No tile divides evenly among five threads. Oclgrind crashes if a second host thread calls it.
  Device device{runtime, "opencl", {{"block_threads", 5}, {"synchronous", 1}}};
  Stream stream{device};
  // Oclgrind gives a new buffer the shadow of the freed one whose place it takes, so none is freed.
  std::vector<Memory> kept;
  std::vector<Operator> kept_operators;  // for their constants
  conformance::Random random{1, "oclgrind"};
};

bool is_first(const schemas::Schema& schema, const schemas::Case& written) {
  return &written == &schema.cases.front();
}

TEST_CASE_FIXTURE(Simulator, "workload: first cases" * skip()) {
  run_cases([](const auto& schema, const auto& written, tn_dtype dtype) {
    return is_first(schema, written) && dtype == conformance::primary_dtype(schema);
  });
  // No first case reaches matmul's dot products, or a loop's second pass over the same scratch.
  run_shapes("matmul", {{2, 300}, {300, 5}}, {}, conformance::Layout::transposed);
  run_shapes("matmul", {{9, 70}, {70, 9}});
  run_shapes("attention", {{1, 3, 1, 8}, {1, 40, 1, 8}, {1, 40, 1, 8}}, {{"scale", 0.35}});
}

TEST_CASE_FIXTURE(Simulator, "workload: small cases" * skip()) {
  run_cases([](const auto& schema, const auto& written, tn_dtype dtype) {
    constexpr int64_t several_tiles = 3200;
    if (dtype == conformance::primary_dtype(schema)) {
      return conformance::input_elements(written) <= several_tiles;
    }
    return is_first(schema, written) &&
           (dtype == TN_F16 || dtype == TN_F64 || dtype == TN_I32 || dtype == TN_U64);
  });
  // All but the interpreter of fused groups, which a device with a compiler never needs.
  CHECK(device.query("kernels.compiled").integer() == portable::variant_names().size() - 1);
}

TEST_CASE_FIXTURE(Simulator, "workload: fused groups" * skip()) {
  for (const Dims& shape : {Dims{3, 7}, Dims{1, 2100}}) {
    Graph graph(runtime);
    const tn_tensor_id x = graph.input("x", dense(TN_F32, shape));
    const NamedValues along_rows = {{"axes", Dims{1}}, {"keep_dims", true}};
    const tn_tensor_id squares = graph.node("mul", {x, x});
    const tn_tensor_id peaks = graph.node("neg", {graph.node("reduce_max", {squares}, along_rows)});
    graph.output("y", graph.node("add", {squares, peaks}));
    graph.output("peaks", peaks);
    const Operator op = graph.compile(device, {{"skip_passes", "composites"}});
    REQUIRE(op.count("step") == 1);

    std::vector<float> values(shape[0] * shape[1], 1);
    values.back() = 3;
    const Memory input = exact_memory(values.size() * sizeof(float));
    const Memory y = exact_memory(values.size() * sizeof(float));
    const Memory negated_peaks = exact_memory(shape[0] * sizeof(float));
    stream.write(input, values);
    op.launch(stream, {input}, {y, negated_peaks});
    CHECK(stream.read<float>(y).at(values.size() - shape[1]) == -8);
    CHECK(stream.read<float>(negated_peaks).back() == -9);
  }
}

}  // namespace
}  // namespace tenon::testing
