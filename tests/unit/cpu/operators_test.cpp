// The tuned operators at the edges of their blocks, and at sizes that threads share.
#include <doctest/doctest.h>

#include <array>
#include <cstring>
#include <limits>

#include "tests/unit/cpu/trial.h"

namespace tenon::cpu::testing {
namespace {

constexpr double exact = 0;
constexpr double rounded = 2e-6;  // for results of about 1
constexpr double exact_but_for_sign = std::numeric_limits<double>::min();
constexpr std::array weight_dtypes = {TN_F32, TN_F16, TN_BF16};

TEST_CASE("a product is exact for b packed, row-major, transposed or scattered") {
  for (const auto& [m, k, n] : {std::array<int64_t, 3>{1, 1, 1},
                                {1, 301, 333},
                                {3, 70, 45},
                                {5, 1100, 41},
                                {150, 33, 70},
                                {9, 270, 530},
                                {37, 1030, 97},
                                {290, 21, 130}}) {
    for (const tn_dtype dtype : weight_dtypes) {
      INFO(m, " x ", k, " x ", n, " in ", dtype_name(dtype));
      for (const Operand& b :
           {Operand(dtype, {k, n}).constant(), Operand(dtype, {n, k}).constant({1, 0}),
            Operand(dtype, {k, n}), Operand(dtype, {k, n}, {1, k + 1}),
            Operand(dtype, {k, n}, {2, 2 * k})}) {
        Trial{"linear", {{TN_F32, {m, k}}, b, {TN_F32, {n}}}, {}, {n + 3, 1}}.check(
            exact_but_for_sign);
      }
    }
  }
}

TEST_CASE("leading dimensions of a product merge, broadcast or step apart") {
  const auto check = [](const Operand& a, const Operand& b) {
    Trial{"matmul", {a, b}}.check(exact_but_for_sign);
  };
  check({TN_F32, {2, 3, 5, 40}}, Operand(TN_F32, {40, 37}).constant());
  check({TN_F32, {3, 5, 40}, {300, 41, 1}}, Operand(TN_F16, {1, 40, 37}).constant());
  check({TN_F32, {3, 9, 40}}, Operand(TN_F32, {3, 40, 37}).constant());
  check({TN_F32, {2, 1, 20, 64}}, {TN_F32, {1, 6, 64, 50}});
  check({TN_F32, {7, 1, 40}}, {TN_F32, {7, 40, 37}});
  check({TN_F32, {2, 40}, {1, 2}}, {TN_F32, {40, 37}, {1, 40}});
  check({TN_F32, {30, 40}, {1, 30}}, {TN_F32, {40, 37}, {0, 1}});
  check({TN_F32, {600, 3}}, {TN_F32, {3, 520}});
  Trial{"linear", {{TN_F32, {40}}, {TN_F32, {40, 37}}}}.check(exact_but_for_sign);
}

TEST_CASE("linear activates once, after the whole depth and the bias") {
  for (const char* activation : {"relu", "gelu", "gelu_tanh", "silu"}) {
    for (const int64_t rows : {1, 11}) {
      const Operand x(TN_F32, {rows, 300});
      const Operand weight(TN_F32, {300, 70});
      const Operand bias(TN_F32, {70});
      Trial{"linear", {x, weight, bias}, {{"activation", activation}}}.check(4 * rounded);
      Trial{"linear", {x, weight.constant()}, {{"activation", activation}}}.check(4 * rounded);
    }
  }
}

// A [B, G, S, D] cache, seen as [B, S, G, D], with NaN in the slots that are not in use.
Operand cache(tn_dtype dtype, const Dims& lengths, int64_t capacity, int64_t groups, int64_t size) {
  const auto sequences = static_cast<int64_t>(lengths.size());
  Operand operand(dtype, {sequences, capacity, groups, size},
                  {groups * capacity * size, size, capacity * size, 1});
  const size_t slot = size * dtype_size(dtype);
  for (int64_t head = 0; head < sequences * groups; ++head) {
    const int64_t length = lengths[head / groups];
    std::memset(operand.bytes.data() + (head * capacity + length) * slot, 0xFF,
                (capacity - length) * slot);
  }
  return operand;
}

TEST_CASE("attention reads only the part of a cache that is in use") {
  const Dims lengths = {530, 0, 5};
  for (const int64_t queries : {1, 7, 8, 37}) {
    for (const tn_dtype dtype : weight_dtypes) {
      for (const char* causal : {"none", "top_left", "bottom_right"}) {
        INFO(queries, " queries, ", dtype_name(dtype), ", ", std::string(causal));
        Trial{
            "attention",
            {{TN_F32, {3, queries, 6, 20}},
             cache(dtype, lengths, 600, 2, 20),
             cache(dtype, lengths, 600, 2, 67),
             Operand::indices({3}, lengths)},
            {{"scale", 0.9}, {"causal", causal}, {"hidden_row", dtype == TN_F16 ? "nan" : "zero"}}}
            .check(rounded);
      }
    }
  }
}

TEST_CASE("attention applies masks and biases, also when they hide whole blocks") {
  constexpr int64_t keys = 300;
  Operand late(TN_F32, {keys});
  const std::vector<float> hidden(keys - 3, -std::numeric_limits<float>::infinity());
  std::memcpy(late.bytes.data(), hidden.data(), hidden.size() * sizeof(float));
  for (const int64_t queries : {2, 35}) {
    const std::vector<std::pair<Operand, Operand>> masks_and_biases = {
        {{TN_BOOL, {11, queries, keys}}, {TN_F32, {queries, keys}, {1, queries}}},
        {{TN_BOOL, {keys}}, {}},
        {{TN_BOOL, {queries, 1}}, late}};
    for (const auto& [mask, bias] : masks_and_biases) {
      Trial{"attention",
            {{TN_F32, {1, queries, 11, 16}},
             {TN_F32, {1, keys, 1, 16}},
             {TN_F32, {1, keys, 1, 16}},
             {},
             mask,
             bias},
            {{"scale", 1.5}}}
          .check(rounded);
    }
  }
}

TEST_CASE("elementwise operators and casts follow strides and broadcasts") {
  const Operand x(TN_F32, {5, 70, 131}, {10000, 140, 1});
  for (const char* name : {"relu", "sigmoid", "silu", "gelu", "tanh", "exp", "sin", "cos"}) {
    Trial{name, {x}}.check(rounded);
  }
  Trial{"gelu", {x}, {{"approximation", "tanh"}}}.check(rounded);
  for (const char* name : {"add", "sub", "mul", "swiglu"}) {
    Trial{name, {x, {TN_F32, {131}}}}.check(rounded);
    Trial{name, {{TN_F32, {70, 1}}, x}, {}, {131, 655, 1}}.check(rounded);
    Trial{name, {{TN_F32, {}}, {TN_F32, {}}}}.check(rounded);
  }
  for (const tn_dtype dtype : {TN_F16, TN_BF16}) {
    Trial{"cast", {x}, {{"dtype", dtype}}}.check(exact);
  }
  for (const tn_dtype dtype : {TN_F16, TN_BF16, TN_I32, TN_I64}) {
    Trial{"cast", {{dtype, {300, 101}, {103, 1}}}, {{"dtype", TN_F32}}}.check(exact);
  }
}

TEST_CASE("row operators follow the strides between rows") {
  const Operand x(TN_F32, {2, 50, 3, 70}, {11000, 70, 3600, 1});
  const Operand row(TN_F32, {70});
  Trial{"softmax", {x}}.check(rounded);
  Trial{"log_softmax", {x}}.check(rounded);
  Trial{"layer_norm", {x, row, row}}.check(rounded);
  Trial{"layer_norm", {x, {}, row}}.check(rounded);
  Trial{"rms_norm", {x, row}, {{"epsilon", 0.5}}}.check(rounded);
  for (const char* pairing : {"halves", "adjacent"}) {
    Trial{"rotary", {x, {TN_F32, {1, 50, 19}}, {TN_F32, {1, 50, 19}}}, {{"pairing", pairing}}}
        .check(rounded);
  }
}

TEST_CASE("copy, gather and scatter move the bits of every size of element") {
  for (const tn_dtype dtype : {TN_U8, TN_I16, TN_I32, TN_I64}) {
    CAPTURE(dtype_name(dtype));
    const Operand transposed(dtype, {3, 150, 101}, {16000, 1, 151});
    Trial{"copy", {transposed}}.check(exact);
    Trial{"copy", {{dtype, {300, 7, 40}}}, {}, {80, 24000, 2}}.check(exact);
    for (const int64_t axis : {0, 1, 2}) {
      const NamedValues attributes = {{"axis", axis}, {"negative_indices", true}};
      Trial{"gather", {transposed, Operand::indices({2, 2}, {2, -3, 0, -1})}, attributes}.check(
          exact);
      Dims updates = shape_of(transposed.type);
      updates[axis] = 4;
      Trial{"scatter",
            {{dtype, {3, 150, 101}}, Operand::indices({4}, {2, 0, -1, 0}), {dtype, updates}},
            attributes}
          .check(exact);
    }
  }
}

}  // namespace
}  // namespace tenon::cpu::testing
