#include "bindings/models/sampler.h"

#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <memory>

#include "tests/models/harness.h"

namespace tenon::testing {
namespace {

constexpr float unbounded = std::numeric_limits<float>::infinity();

class Sampler {
 public:
  explicit Sampler(const NamedValues& options) {
    tn_sampler* sampler = nullptr;
    check(tn_sampler_create(to_c(options).data(), count_of(options), &sampler));
    sampler_.reset(sampler, tn_sampler_release);
  }

  Tokens draw(const Logits& logits, size_t count = 1) {
    Tokens tokens(count);
    for (int64_t& token : tokens) {
      check(tn_sampler_sample(sampler_.get(), logits.data(), logits.size(), &token));
    }
    return tokens;
  }

 private:
  std::shared_ptr<tn_sampler> sampler_;
};

const Logits tenths = {std::log(0.1F), std::log(0.4F), std::log(0.2F), std::log(0.3F)};

// Each count must be within five standard deviations, which is exactly for a share of 0 or 1.
void check_shares(const NamedValues& options, const std::vector<double>& shares) {
  constexpr double draws = 20'000;
  std::vector<double> counts(shares.size());
  for (const int64_t token : Sampler(options).draw(tenths, static_cast<size_t>(draws))) {
    ++counts.at(token);
  }
  for (size_t token = 0; token < shares.size(); ++token) {
    const double mean = draws * shares[token];
    CHECK(std::abs(counts[token] - mean) <= 5 * std::sqrt(mean * (1 - shares[token])));
  }
}

TEST_CASE("tokens are drawn in proportion to their probabilities") {
  check_shares({}, {0.1, 0.4, 0.2, 0.3});
  check_shares({{"temperature", 0.5}}, {1 / 30.0, 16 / 30.0, 4 / 30.0, 9 / 30.0});
}

TEST_CASE("top_k keeps the likeliest tokens") {
  check_shares({{"top_k", 2}}, {0, 4 / 7.0, 0, 3 / 7.0});
  check_shares({{"top_k", 100}}, {0.1, 0.4, 0.2, 0.3});
}

TEST_CASE("top_p keeps the token that crosses it, and follows top_k") {
  check_shares({{"top_p", 0.75}}, {0, 4 / 9.0, 2 / 9.0, 3 / 9.0});
  check_shares({{"top_p", 1e-9}}, {0, 1, 0, 0});
  check_shares({{"top_p", 0.75}, {"top_k", 3}}, {0, 4 / 7.0, 0, 3 / 7.0});
}

TEST_CASE("the greedy choice is the first of the largest") {
  CHECK(Sampler({{"temperature", 0}}).draw({1, 5, 5, -unbounded}, 3) == Tokens{1, 1, 1});
  CHECK(Sampler({{"top_k", 1}}).draw({1, 5, 5, -unbounded}, 3) == Tokens{1, 1, 1});
  CHECK(Sampler({{"temperature", 1e-300}}).draw({-3e38F, 3e38F, 0}) == Tokens{1});
}

TEST_CASE("a seed repeats its tokens, and a refused call uses up no draw") {
  const Tokens expected = Sampler({{"seed", 7}}).draw(tenths, 50);
  Sampler again({{"seed", 7}});
  check_refused([&] { again.draw({0, NAN}); }, TN_ERROR_INVALID_ARGUMENT, {"token 1 is nan"});
  CHECK(again.draw(tenths, 50) == expected);
  CHECK(Sampler({{"seed", 8}}).draw(tenths, 50) != expected);
}

TEST_CASE("an impossible token is not drawn by the smallest or the largest random number") {
  for (const double uniform : {0.0, 1 - 0x1p-53}) {
    for (const models::Sampling& sampling :
         {models::Sampling{}, {.temperature = 1e300}, {.top_k = 2}, {.top_p = 1 - 0x1p-53}}) {
      CHECK(models::sample(sampling, Logits{-unbounded, 0, -unbounded}, uniform) == 1);
    }
    CHECK(models::sample({}, Logits{-1e4F, 0, -1e4F}, uniform) == 1);
  }
}

TEST_CASE("bad logits and settings are refused") {
  constexpr tn_status bad = TN_ERROR_INVALID_ARGUMENT;
  check_refused([] { Sampler({}).draw({unbounded, 0}); }, bad, {"token 0 is inf"});
  check_refused([] { Sampler({}).draw({-unbounded, -unbounded}); }, bad, {"none of the 2"});
  for (const double temperature : {-1.0, double{NAN}, double{unbounded}}) {
    check_refused([=] { const Sampler sampler({{"temperature", temperature}}); }, bad,
                  {"temperature"});
  }
  for (const double top_p : {0.0, 1.5, double{NAN}}) {
    check_refused([=] { const Sampler sampler({{"top_p", top_p}}); }, bad, {"top_p"});
  }
  check_refused([] { const Sampler sampler({{"top_k", -1}}); }, bad, {"top_k is -1"});
}

}  // namespace
}  // namespace tenon::testing
