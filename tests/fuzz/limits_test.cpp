// Each limit of docs/limits.md: what is past it is refused by name, and takes little memory.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/fuzz/memory_cap.h"
#include "tests/fuzz/onnx_fields.h"
#include "tests/fuzz/refusal.h"

namespace tenon::fuzz {
namespace {

using doctest::Contains;

std::string repeated(std::string_view piece, size_t count) {
  std::string text;
  text.reserve(piece.size() * count);
  while (count-- > 0) {
    text += piece;
  }
  return text;
}

// A model whose graph is `count` empty fields with that tag, of two bytes each.
std::string graph_of_empty(uint8_t tag, size_t count) {
  Field empty{.holds = Holds::graph};
  empty.add_text(tag, "");
  Field model{.holds = Holds::model};
  model.add_text(model_tag::graph, repeated(encode_message(empty), count));
  return encode_message(model);
}

// Each function calls the one before it `calls` times.
std::string nested_functions(int depth, int calls) {
  std::string notation = "function F0 ( input a:f32[] ; Relu a ) ;";
  for (int level = 1; level <= depth; ++level) {
    const std::string call = fmt::format(" ; local.F{} $", level - 1);
    notation += fmt::format(" function F{} ( input a:f32[]{} ) ;", level, repeated(call, calls));
  }
  return notation + fmt::format(" local.F{} f32[2]", depth);
}

std::string nested_branches(int depth) {
  return "input c:bool[] ; " + repeated("If c else_branch=( Not c ) then_branch=( ", depth) +
         "Not c" + repeated(" )", depth);
}

// The first seed, with the first `before` replaced.
std::string checkpoint_with(const std::string& before, const std::string& after) {
  std::string input = checkpoint_target.make_seeds().front();
  return input.replace(input.find(before), before.size(), after);
}

std::string config_with(const std::string& value) {
  return checkpoint_with("\"model_type\"", "\"unused\": " + value + ", \"model_type\"");
}

TEST_CASE("an ONNX file may not hold too much") {
  CHECK(refusal(onnx_target, graph_of_empty(graph_tag::node, 4 << 20)) ==
        Contains("more than 1048576 nodes"));
  CHECK(refusal(onnx_target, graph_of_empty(graph_tag::input, 9 << 20)) ==
        Contains("more than 8388608 fields"));
  CHECK(onnx_refusal("Relu f32[2]" + repeated(" a=1", 256)) == "");
  CHECK(onnx_refusal("Relu f32[2]" + repeated(" a=1", 257)) == Contains("more than 256 attr"));
  CHECK(onnx_refusal("Relu f32[1,1,1,1,1,1,1,1]") == "");
  CHECK(onnx_refusal("Relu f32[1,1,1,1,1,1,1,1,1]") == Contains("a rank above 8"));
  CHECK(onnx_refusal("Relu f32[1,1,1,1,1,1,1,1,1]{}") == Contains("rank of 9, which is above 8"));
  CHECK(onnx_refusal("Relu f32[65536,65536]~") == Contains("more than 4294967296 bytes"));
}

TEST_CASE("ONNX graphs and functions may not nest or multiply too far") {
  CHECK(onnx_refusal(nested_branches(32)) == "");
  CHECK(onnx_refusal(nested_branches(33)) == Contains("nested more than 32 deep"));
  CHECK(onnx_refusal(nested_functions(99, 1)) == "");
  CHECK(onnx_refusal(nested_functions(100, 1)) == Contains("nested more than 100 deep"));
  CHECK(onnx_refusal(nested_functions(60, 2)) == Contains("more than 1048576 nodes"));
}

TEST_CASE("ONNX operators may not unroll too far") {
  const std::string body = "body=( input i:i64[] c:bool[] x:f32[2] ; ";
  const std::string inner =
      "y = Loop i64[]{9999} _ x body=( input j:i64[] d:bool[] z:f32[2] ; "
      "output d z ) ; ";
  CHECK(onnx_refusal("Loop _ _ f32[2] " + body + "output c x )") == Contains("than 10000 turns"));
  CHECK(onnx_refusal("Loop i64[]{9999} _ f32[2] " + body + inner + "output c y )") ==
        Contains("more than 1048576 tensors"));
  CHECK(onnx_refusal("list = SplitToSequence f32[65537] ; SequenceLength list") ==
        Contains("more than 65536 items"));
  for (const char* notation :
       {"RNN f32[2147483647,1,1] f32[1,1,1]{} f32[1,1,1]{}", "Det f32[16385,16385]",
        "Unique f32[2,16385] axis=0", "Resize f32[1000000] _ _ {1} mode=linear antialias=1"}) {
    CHECK(onnx_refusal(notation) == Contains("more than 16384 steps"));
  }
}

TEST_CASE("ONNX lists and tables on the host may not be too long") {
  CHECK(onnx_refusal("ConstantOfShape {4294967296} value=i64[1]{1} ; Reshape f32[1] $") ==
        Contains("more than 65536 elements"));
  CHECK(onnx_refusal("Resize f32[2] _ _ {200000000}") == Contains("more than 8388608 weights"));
}

TEST_CASE("a window's strides, dilations and padding are bounded") {
  const std::string pool = "MaxPool f32[1,1,4] kernel_shape=[2] ";
  CHECK(onnx_refusal(pool + "strides=[2147483647] dilations=[1048576] pads=[0,1048576]") == "");
  CHECK(onnx_refusal(pool + "strides=[2147483648]") == Contains("the limit is 2147483647"));
  CHECK(onnx_refusal(pool + "dilations=[1048577]") == Contains("the limit is 1048576"));
  CHECK(onnx_refusal(pool + "pads=[0,4294967296]") == Contains("the limit is 1048576"));
}

TEST_CASE("JSON may not nest too deep or hold too much") {
  const auto nested = [](size_t depth) { return repeated("[", depth) + repeated("]", depth); };
  CHECK(refusal(checkpoint_target, config_with(nested(63))) == "");
  CHECK(refusal(checkpoint_target, config_with(nested(64))) == Contains("limit of 64 levels"));
  CHECK(refusal(checkpoint_target, config_with(nested(10'000'000))) == Contains("64 levels"));
  CHECK(refusal(checkpoint_target, config_with("\"\\\"" + repeated("[.", 100) + "\"")) == "");
  CHECK(refusal(checkpoint_target, config_with("[" + repeated("{},", 8 << 20) + "0]")) ==
        Contains("more values than the limit of 4194304"));
}

TEST_CASE("a checkpoint's counts are bounded") {
  CHECK(refusal(checkpoint_target, checkpoint_with("\"n_layer\": 1", "\"n_layer\": 4097")) ==
        Contains("from 1 to 4096"));
  CHECK(refusal(checkpoint_target, checkpoint_with("\"n_embd\": 32", "\"n_embd\": 16777217")) ==
        Contains("from 1 to 16777216"));
  for (const std::string list : {"\"eos_token_id\": [", "\"shape\": ["}) {
    CHECK(refusal(checkpoint_target, checkpoint_with(list, list + repeated("1,", 1 << 20))) ==
          Contains("the limit of a list is 16384 items"));
  }
}

TEST_CASE("TOML may not nest too deep or be too long") {
  for (const std::string kind : {"manifest\n", "schema\n", "waivers\n", "profile\n"}) {
    CAPTURE(kind);
    for (const std::string& text :
         {repeated("a.", 30000) + "a = 1", "[" + repeated("'a' . ", 10000) + "a]",
          "a = " + repeated("[\n", 65),
          "a = { b = \"\"\"'\"\"\"\", " + repeated("a.", 65) + "a = 1 }"}) {
      CHECK(refusal(small_files_target, kind + text) == Contains("limit of 64 levels"));
    }
    CHECK(refusal(small_files_target, kind + repeated("\n", 2 << 20)) ==
          Contains(kind == "manifest\n" ? "limit is 65536" : "limit of 1048576 bytes"));
  }
  const std::string dots = repeated(".[", 100);
  CHECK(refusal(small_files_target,
                fmt::format("waivers\nformat = 1 # {0}\n[[waiver]]\ncases = '*'\nreason = '{0}'",
                            dots)) == "");
}

TEST_CASE("a .npy file's header and rank are bounded") {
  using std::string_literals::operator""s;
  CHECK(refusal(small_files_target, "npy\n\x93NUMPY\2\0\xFF\xFF\xFF\xFF{"s) ==
        Contains("the limit is 65536"));
  CHECK(
      refusal(small_files_target,
              "header\n{'descr': '|u1', 'fortran_order': False, 'shape': (1,1,1,1,1,1,1,1,1)}\n") ==
      Contains("the most is 8"));
}

TEST_CASE("a graph's symbols are bounded") {
  const MemoryCap cap;
  Graph graph(shared_runtime());
  std::vector<int64_t> symbols;
  while (symbols.size() < 4096) {
    symbols.push_back(graph.symbol(fmt::format("s{}", symbols.size()), 0, 1));
  }
  CHECK_THROWS_WITH(graph.symbol("more", 0, 1), Contains("4096 symbols, which is the limit"));
  const auto add_all = [&] {
    int64_t sum = 0;
    for (const int64_t symbol : symbols) {
      sum = graph.combine("add", sum, symbol);
    }
  };
  CHECK_THROWS_WITH(add_all(), Contains("the limit of 256 terms"));
}

// It is slow to reach, since each node before the last is valid.
TEST_CASE("a graph's nodes are bounded" * doctest::test_suite("full")) {
  Graph graph(shared_runtime());
  const tn_tensor_id x = graph.input("x", dense(TN_F32, {}));
  for (int count = 0; count < 1 << 22; ++count) {
    graph.node("neg", {x});
  }
  CHECK_THROWS_WITH(graph.node("neg", {x}), Contains("4194304 nodes, which is the limit"));
}

}  // namespace
}  // namespace tenon::fuzz
