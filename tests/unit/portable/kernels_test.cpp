// What the conformance kit cannot reach: the kernels' text, and blocks of grids too large to run.
#include <doctest/doctest.h>

#include <algorithm>
#include <span>

#include "kernels/portable/planning/planner.h"
#include "kernels/portable/planning/text.h"
#include "kernels/primitives/targets/host.h"

namespace tenon::portable {

// The kernels' files by name, embedded by the build.
std::span<const std::pair<std::string_view, std::string_view>> embedded_text();

}  // namespace tenon::portable

namespace {

using tenon::kernels::find_built_kernel;
namespace portable = tenon::portable;

// More blocks than 32 bits count, and an edge that is not a whole tile.
constexpr int64_t huge = (int64_t{1} << 44) + 5;

tn_tensor_type vector_type(tn_dtype dtype, int64_t length, int64_t stride) {
  const uint64_t layout = stride == 1 ? TN_LAYOUT_DENSE : TN_LAYOUT_STRIDED;
  return {dtype, 1, {length}, {stride}, layout};
}

portable::Recipe plan(const char* name, const std::vector<tn_tensor_type>& inputs,
                      const tn_tensor_type& output,
                      const std::vector<tn_named_value>& attributes = {}) {
  return portable::plan({.size = sizeof(tn_driver_node),
                         .name = name,
                         .inputs = inputs.data(),
                         .outputs = &output,
                         .attributes = attributes.data(),
                         .input_count = static_cast<uint32_t>(inputs.size()),
                         .output_count = 1,
                         .attribute_count = static_cast<uint32_t>(attributes.size())});
}

void run_last_block(const portable::Launch& launch, const std::vector<void*>& buffers) {
  const auto* kernel = find_built_kernel(launch.variant, portable::revision());
  REQUIRE(kernel != nullptr);
  REQUIRE(kernel->argument_size == launch.arguments.size() * sizeof(uint64_t));
  tn_context context{static_cast<tn_i64>(launch.block_count - 1)};
  std::ranges::transform(buffers, context.buffers.begin(),
                         [](void* buffer) { return tn_buffer{static_cast<tn_u8*>(buffer)}; });
  std::vector<uint64_t> scratch(TN_KERNEL_MAX_SCRATCH_SIZE / sizeof(uint64_t));
  kernel->run(context, launch.arguments.data(), scratch.data());
}

}  // namespace

TEST_CASE("the last block of a grid past 2^32 blocks knows its indices") {
  // A stride of 0 gathers every result in one place, and the last to be written stays.
  const portable::Recipe recipe = plan("iota", {}, vector_type(TN_I64, huge, 0));
  REQUIRE(recipe.launches.size() == 1);
  CHECK(recipe.launches[0].block_count > uint64_t{1} << 32);
  int64_t last = 0;
  run_last_block(recipe.launches[0], {&last});
  CHECK(last == huge - 1);
}

TEST_CASE("a huge reduction is spread over blocks, and ends in one") {
  const int64_t axis = 0;
  const portable::Recipe recipe =
      plan("reduce_sum", {vector_type(TN_F32, huge, 1)}, {TN_F32},
           {{"axes", {.kind = TN_VALUE_INTEGERS, .count = 1, .as = {.integers = &axis}}}});
  CHECK(recipe.launches.front().block_count > uint64_t{1} << 24);
  CHECK(recipe.launches.back().block_count == 1);
  CHECK(recipe.launches.back().buffers.front().kind == portable::Place::Kind::output);
}

TEST_CASE("moving f64 needs no f64 arithmetic") {
  const tn_tensor_type type = vector_type(TN_F64, 7, 1);
  CHECK(plan("copy", {type}, type).launches.at(0).variant == "elementwise_i64");
  CHECK(plan("neg", {type}, type).launches.at(0).variant == "elementwise_f64");
}

TEST_CASE("every variant is built ahead of time, and only for this revision") {
  REQUIRE(!portable::variant_names().empty());
  for (const std::string_view variant : portable::variant_names()) {
    CHECK(find_built_kernel(variant, portable::revision()) != nullptr);
    CHECK(find_built_kernel(variant, portable::revision() + 1) == nullptr);
  }
  CHECK(find_built_kernel("matmul_f8", portable::revision()) == nullptr);
}

// FNV-1a, of all but the comments and the spacing.
uint64_t hash_of_code(std::initializer_list<std::string_view> files) {
  uint64_t hash = 0xcbf29ce484222325;
  const auto embedded = portable::embedded_text();
  for (const std::string_view file : files) {
    const auto found =
        std::ranges::find(embedded, file, [](const auto& each) { return each.first; });
    REQUIRE(found != embedded.end());
    for (std::string_view text = found->second; !text.empty(); text.remove_prefix(1)) {
      if (text.starts_with("//")) {
        text = text.substr(text.find('\n'));
      }
      if (text.front() != ' ' && text.front() != '\n') {
        hash = (hash ^ static_cast<unsigned char>(text.front())) * 0x100000001b3;
      }
    }
  }
  return hash;
}

TEST_CASE("what the runtime and the kernels agree on changes only with the revision") {
  // When the hash changes, raise TN_PORTABLE_REVISION, and then write both here.
  CHECK(portable::revision() == 2);
  CHECK(hash_of_code({"arguments.h", "fused_arguments.h", "layout.h"}) == 0xbbda3a597663336b);
}

TEST_CASE("a variant's text is complete, and its kernel knows nothing of targets or threads") {
  for (const std::string_view variant : portable::variant_names()) {
    const std::string text = portable::variant_text(variant);
    CHECK(text.find("#include") == std::string::npos);
    // What follows the last line of the primitives is kernels/portable.
    const std::string own = text.substr(text.rfind("\"primitives.h\""));
    CHECK(own.find("TN_KERNEL(") != std::string::npos);
    for (const char* word :
         {"__", "TN_GLOBAL", "TN_THREADS", "tn_thread", "tn_barrier", ".address"}) {
      INFO(std::string(variant), " has ", std::string(word));
      CHECK(own.find(word) == std::string::npos);
    }
  }
}
