// The two pieces of libtenon that are pure arithmetic, against brute force.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <random>

#include "hal/compiler/memory_plan.h"
#include "hal/ir/dim.h"

namespace tenon::hal {

TEST_CASE("dimensions that are always equal compare equal") {
  const Dim n(Symbol{0, "n", 1, 100});
  const Dim m(Symbol{1, "m", 0, 50});
  CHECK((n + m) * (n - m) == n * n - m * m);
  CHECK((n + m - n - m).is_static());
  CHECK((n * m * 12) / (n * 4) == m * 3);
  CHECK((n * 4 + 7) / 2 == n * 2 + 3);
  CHECK(minimum(n, n + m) == n);
  CHECK(maximum(m, 50) == 50);
  CHECK(minimum(n, INT64_MAX) == n);
  CHECK(n != m);
  CHECK(n / 2 * 2 != n);
  CHECK((n * 8 + 4).is_multiple_of(4));
  CHECK_FALSE((n * 8 + 4).is_multiple_of(8));
  CHECK_THROWS_AS(n * INT64_MAX * 2, Error);
}

TEST_CASE("random expressions evaluate as integers do, within their bounds") {
  for (uint32_t seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const std::array<int64_t, 2> symbols{static_cast<int64_t>(1 + random() % 9),
                                         static_cast<int64_t>(random() % 7)};
    const auto number = static_cast<int64_t>(random() % 11) - 5;
    std::vector<std::pair<Dim, int64_t>> known{{Dim(Symbol{0, "n", 1, 9}), symbols[0]},
                                               {Dim(Symbol{1, "m", 0, 6}), symbols[1]},
                                               {number, number},
                                               {3, 3}};
    for (int step = 0; step < 4; ++step) {
      const auto [left, a] = known[random() % known.size()];
      const auto [right, b] = known[random() % known.size()];
      known.insert(known.end(), {{left + right, a + b},
                                 {left - right, a - b},
                                 {left * right, a * b},
                                 {minimum(left, right), std::min(a, b)},
                                 {maximum(left, right), std::max(a, b)}});
      if (right.lower_bound() > 0) {
        known.emplace_back(left / right, (a - ((a % b) + b) % b) / b);
      }
    }
    for (const auto& [dim, value] : known) {
      CAPTURE(dim.text());
      REQUIRE(dim.evaluate(symbols) == value);
      REQUIRE((dim.lower_bound() <= value && value <= dim.upper_bound()));
    }
  }
}

TEST_CASE("a memory plan never overlaps live ranges, and merges what is freed") {
  for (uint32_t seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    MemoryPlan plan;
    std::vector<std::pair<int64_t, int64_t>> live;
    for (int step = 0; step < 300; ++step) {
      if (live.empty() || random() % 2 == 0) {
        const auto size = static_cast<int64_t>(1 + random() % 40);
        const int64_t offset = plan.allocate(size);
        REQUIRE(offset + size <= plan.total());
        REQUIRE(std::ranges::none_of(live, [&](const auto& other) {
          return offset < other.first + other.second && other.first < offset + size;
        }));
        live.emplace_back(offset, size);
      } else {
        std::swap(live[random() % live.size()], live.back());
        plan.free(live.back().first, live.back().second);
        live.pop_back();
      }
    }
    for (const auto& [offset, size] : live) {
      plan.free(offset, size);
    }
    CHECK(plan.allocate(plan.total()) == 0);
  }
}

}  // namespace tenon::hal
