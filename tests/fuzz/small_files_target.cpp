// An input is one line that names a kind of file, and then the file.
#include <fmt/core.h>
#include <tenon/custom.h>

#include <fstream>
#include <set>
#include <sstream>

#include "bindings/cli/onnx/npy.h"
#include "bindings/schemas/schema.h"
#include "drivers/common/errors.h"
#include "drivers/common/kernel_cache.h"
#include "tests/conformance/runner/policy.h"
#include "tests/fuzz/mutations.h"
#include "tests/models/seeded_checkpoint.h"

namespace tenon::fuzz {
namespace {

namespace fs = std::filesystem;

// For the readers that throw a plain runtime_error. Any other exception is a fault.
template <typename Reader>
void read_as_data(const Reader& read) {
  try {
    read();
  } catch (const std::runtime_error& error) {
    throw Error(TN_ERROR_INVALID_DATA, error.what());
  }
}

// One file, alone in its folder.
fs::path store_alone(const char* name, std::string_view text) {
  static const testing::TemporaryFolder root;
  const fs::path folder = root.path() / fs::path(name).stem();
  fs::create_directory(folder);
  testing::write_file(folder / name, text);
  return folder / name;
}

void run_npy(const std::string& text) {
  cli::HostTensor tensor;
  read_as_data([&] { tensor = cli::read_npy(store_alone("array.npy", text)); });
  if (tensor.bytes.size() != dense_size(tensor.type)) {
    fault("an array's bytes do not fill its shape");
  }
}

// The length of the header is left out of the input, so that the header can change.
void run_npy_header(const std::string& text) {
  const size_t length = text.find('\n') + 1;
  const std::string start{'\x93',
                          'N',
                          'U',
                          'M',
                          'P',
                          'Y',
                          1,
                          0,
                          static_cast<char>(length),
                          static_cast<char>(length >> 8)};
  run_npy(start + text);
}

// A manifest of that name is listed without being loaded, until a device of it is asked for.
void run_manifest(const std::string& text) {
  const fs::path path = store_alone("fuzzed.toml", text);
  const Runtime runtime = Runtime::create({{"driver_path", path.parent_path().string()}});
  try {
    const Device device(runtime, "fuzzed");
  } catch (const Error& error) {
    // No seed's module exists, so this is as far as a good manifest gets.
    if (std::string_view(error.what()).find("absent.so") == std::string_view::npos) {
      throw;
    }
  }
}

// What registers is also read as the tools read it, and its first case is built.
void run_schema(const std::string& text) {
  const Runtime runtime = Runtime::create();
  const tn_operator_definition definition{.size = sizeof definition, .schema = text.c_str()};
  check(tn_runtime_register_operator(runtime.get(), &definition));
  uint64_t index = runtime.count("schema") - 1;
  while (runtime.query("schema.name", index).text().find('.') == std::string::npos && index > 0) {
    --index;
  }
  const schemas::Schema schema = schemas::parse_schema(runtime.query("schema.text", index).text());
  const std::vector<tn_dtype> dtypes = schemas::main_dtypes(schema);
  const OperatorDescription node = schemas::plain_node(schema, dtypes.back());
  Graph graph(runtime);
  std::vector<tn_tensor_id> inputs;
  for (const tn_tensor_type& type : node.inputs) {
    inputs.push_back(type.dtype == 0 ? TN_NO_TENSOR : graph.input("", type));
  }
  graph.node_with_outputs(count_of(schema.outputs), node.name, inputs, node.attributes, "",
                          node.version);
}

void run_waivers(const std::string& text) {
  static const conformance::Case cases[] = {{.name = "operators/add/f16/tail"},
                                            {.name = "runtime/memory/limit"}};
  read_as_data([&] { conformance::read_waivers(store_alone("waivers.toml", text), cases); });
}

void run_profile(const std::string& text) {
  const Device device(shared_runtime(), "sim",
                      {{"profile", store_alone("profile.toml", text).string()}});
  const tn_tensor_type type = dense(TN_F32, {3, 3});
  const Memory x(device, dense_size(type));
  const Memory y(device, dense_size(type));
  const Stream stream(device);
  stream.fill(x, 0, 0, x.size());
  Operator(device, {"matmul", {type, type}}).launch(stream, {x, x}, {y});
  stream.synchronize();
}

// The folder of a kernel cache with one entry, and that entry's bytes.
struct CacheEntry {
  static constexpr driver::KernelKey key{"device", "compiler", "options", "source"};

  CacheEntry() {
    static const tn_driver_host silent{.size = sizeof silent, .log = [](int32_t, const char*) {}};
    driver::host = &silent;
    driver::KernelCache(folder.path()).load_or_compile(key, {}, [] { return "binary"; });
    path = fs::directory_iterator(folder.path())->path();
    std::ifstream file(path, std::ios::binary);
    bytes.assign(std::istreambuf_iterator<char>(file), {});
  }

  testing::TemporaryFolder folder;
  fs::path path;
  std::string bytes;
};

const CacheEntry& cache_entry() {
  static const CacheEntry entry;
  return entry;
}

void run_cache_entry(const std::string& text) {
  const CacheEntry& entry = cache_entry();
  testing::write_file(entry.path, text);
  bool is_loaded = false;
  driver::KernelCache(entry.folder.path())
      .load_or_compile(
          CacheEntry::key, [&](const std::string&) { is_loaded = true; }, [] { return ""; });
  if (is_loaded != (text == entry.bytes)) {
    fault("the kernel cache took a damaged entry, or missed a whole one");
  }
}

constexpr std::pair<std::string_view, void (*)(const std::string&)> readers[] = {
    {"npy", run_npy},           {"header", run_npy_header}, {"manifest", run_manifest},
    {"schema", run_schema},     {"waivers", run_waivers},   {"profile", run_profile},
    {"cache", run_cache_entry},
};

void run_small_file(std::string_view input) {
  const std::string_view kind = input.substr(0, input.find('\n'));
  for (const auto& [name, read] : readers) {
    if (name == kind && kind.size() < input.size()) {
      return read(std::string(input.substr(kind.size() + 1)));
    }
  }
  throw Error(TN_ERROR_INVALID_ARGUMENT, "the first line names no kind of file");
}

// A built-in operator for each shape rule, as a user would register it.
void add_schema_seeds(Seeds& seeds) {
  const Runtime& runtime = shared_runtime();
  std::set<std::string> rules;
  for (uint64_t index = 0; index < runtime.count("schema"); ++index) {
    const std::string text = runtime.query("schema.text", index).text();
    const schemas::Schema schema = schemas::parse_schema(text);
    const bool is_open = schema.operator_class == "core" || schema.operator_class == "composite";
    if (!is_open || !rules.insert(schema.shape_rule).second) {
      continue;
    }
    std::string seed = "schema\nformat = 1\n[[operator]]\n";
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      const size_t start = line.find_first_not_of(' ');
      if (start != std::string::npos && line[start] == '[' && line.back() == ']' &&
          line.find_first_of(",' ", start) == std::string::npos) {
        line.insert(line.find_first_not_of('[', start), "operator.");
      }
      seed += line + "\n";
    }
    const std::string name = fmt::format("name = '{}'", schema.name);
    seeds.push_back(seed.insert(seed.find(name) + name.find('\'') + 1, "zz."));
  }
}

Seeds make_small_file_seeds() {
  Seeds seeds{
      "npy\n" + cli::npy_header(dense(TN_I16, {2, 3})) + "123456789012",
      "npy\n" + cli::npy_header(dense(TN_BOOL, {})) + "1",
      "header\n{'descr': '>f4', 'fortran_order': True, 'shape': (2, 1, 2), }\n1234567890123456",
      "header\n{\"shape\": (0L, 3L), \"descr\": \"|V2\", \"fortran_order\": False}\n",
      "cache\n" + cache_entry().bytes,
      R"(manifest
format = 1
name = "fuzzed"
module = "absent.so"
abi_major = 1
abi_minor = 0
priority = 5
status = "testing"
fork_safe = "until_opened"
)",
      R"(waivers
format = 1
[[waiver]]
cases = ["operators/*/f16/*", 'runtime/mem?ry/[a-z]*']
reason = """A long
reason."""
)",
      R"(profile
format = 1
alignment = 32
tail_padding = 32
copy_alignment = 4
pinned_copies = false
max_events = 16
timestamps = true
portable_kernels = true
max_subgraph_nodes = 4
max_dimension = 100
dense_only = true
checks_indices = false
weight_tile = [4, 16]
channels_last = ["convolution"]
missing_dtypes = ["i64", "bf16"]
missing_kernels = ["matmul:f16"]
)",
      R"(schema
format = 1
template.base = { like = "root", class = "core", types.T = ["float", "i32"] }
template.root = { tolerance = { kind = "exact" } }
[[operator]]
like = "base"
name = "zz.scale"
shape = "elementwise"
inputs = [{ name = "x", type = "T" }]
outputs = [{ name = "y", type = "T", overwrites = "x" }]
attributes = [{ name = "factor", type = "real", default = 1.5 }]
cases = [{ name = "plain", inputs = { x = [2, 3] } }]
)",
  };
  add_schema_seeds(seeds);
  return seeds;
}

}  // namespace

const Target small_files_target{"small_files", make_small_file_seeds, mutate_text, run_small_file};

}  // namespace tenon::fuzz
