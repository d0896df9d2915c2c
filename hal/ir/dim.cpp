#include "hal/ir/dim.h"

#include <algorithm>
#include <array>
#include <map>

#include "hal/base/arithmetic.h"

namespace tenon::hal {

struct Dim::Interval {
  int64_t low;
  int64_t high;
};

// A symbol, or an operation that does not simplify. Equal keys mean equal values.
struct Dim::Factor {
  char operation;  // 's' for a symbol, '/' for a quotient, '<' for a minimum, '>' for a maximum
  size_t symbol;
  Dim left;
  Dim right;
  Interval bounds;
  std::string key;
};

struct Dim::Term {
  int64_t coefficient;
  std::vector<std::shared_ptr<const Factor>> factors;  // sorted by key

  std::string key() const {
    std::string joined;
    for (const auto& factor : factors) {
      joined += (joined.empty() ? "" : "*") + factor->key;
    }
    return joined;
  }
};

namespace {

// Bounds the work that a hostile graph can cause; real shapes have a few terms of a few factors.
constexpr size_t most_terms = 256;
constexpr size_t longest_key = 4096;

}  // namespace

Dim::Dim(const Symbol& symbol)
    : terms_(std::make_shared<std::vector<Term>>(
          1, Term{1,
                  {std::make_shared<Factor>('s', symbol.index, 0, 0,
                                            Interval{symbol.minimum, symbol.maximum},
                                            symbol.name)}})) {}

Dim::Dim(std::vector<Term> terms) {
  std::map<std::string, Term> merged;
  for (Term& term : terms) {
    std::string key = term.key();
    if (key.empty()) {
      constant_ = checked_add(constant_, term.coefficient);
    } else if (key.size() > longest_key || merged.size() > most_terms) {
      unsupported("a symbolic dimension is past the limit of {} terms of {} characters", most_terms,
                  longest_key);
    } else if (const auto found = merged.find(key); found != merged.end()) {
      found->second.coefficient = checked_add(found->second.coefficient, term.coefficient);
    } else {
      merged.emplace(std::move(key), std::move(term));
    }
  }
  terms.clear();
  for (auto& [key, term] : merged) {
    if (term.coefficient != 0) {
      terms.push_back(std::move(term));
    }
  }
  if (!terms.empty()) {
    terms_ = std::make_shared<std::vector<Term>>(std::move(terms));
  }
}

Dim Dim::opaque(char operation, const Dim& left, const Dim& right, Interval bounds) {
  if (bounds.low == bounds.high) {
    return bounds.low;
  }
  const char* name = operation == '<' ? "min" : "max";
  std::string key = operation == '/' ? fmt::format("(({}) / ({}))", left, right)
                                     : fmt::format("{}({}, {})", name, left, right);
  return Dim({{1, {std::make_shared<Factor>(operation, 0, left, right, bounds, std::move(key))}}});
}

std::vector<Dim::Term> Dim::all_terms() const {
  std::vector<Term> terms = is_static() ? std::vector<Term>() : *terms_;
  terms.push_back({constant_, {}});
  return terms;
}

int64_t Dim::value() const {
  if (!is_static()) {
    invalid("{} is symbolic where a number is needed", *this);
  }
  return constant_;
}

Dim::Interval Dim::bounds() const {
  Interval sum{constant_, constant_};
  if (is_static()) {
    return sum;
  }
  for (const Term& term : *terms_) {
    Interval product{term.coefficient, term.coefficient};
    for (const auto& factor : term.factors) {
      const auto [low, high] = std::minmax({checked_multiply(product.low, factor->bounds.low),
                                            checked_multiply(product.low, factor->bounds.high),
                                            checked_multiply(product.high, factor->bounds.low),
                                            checked_multiply(product.high, factor->bounds.high)});
      product = {low, high};
    }
    sum = {checked_add(sum.low, product.low), checked_add(sum.high, product.high)};
  }
  return sum;
}

int64_t Dim::lower_bound() const {
  return bounds().low;
}

int64_t Dim::upper_bound() const {
  return bounds().high;
}

int64_t Dim::evaluate(std::span<const int64_t> symbols) const {
  if (is_static()) {
    return constant_;
  }
  const auto factor_value = [&](const Factor& factor) {
    if (factor.operation == 's') {
      return symbols[factor.symbol];
    }
    const int64_t left = factor.left.evaluate(symbols);
    const int64_t right = factor.right.evaluate(symbols);
    if (factor.operation == '/') {
      return floor_divide(left, right);
    }
    return factor.operation == '<' ? std::min(left, right) : std::max(left, right);
  };
  int64_t sum = constant_;
  for (const Term& term : *terms_) {
    int64_t product = term.coefficient;
    for (const auto& factor : term.factors) {
      product = checked_multiply(product, factor_value(*factor));
    }
    sum = checked_add(sum, product);
  }
  return sum;
}

bool Dim::is_multiple_of(int64_t factor) const {
  const auto divides = [&](const Term& term) { return term.coefficient % factor == 0; };
  return constant_ % factor == 0 && (is_static() || std::ranges::all_of(*terms_, divides));
}

std::string Dim::text() const {
  if (is_static()) {
    return std::to_string(constant_);
  }
  std::string text;
  for (const Term& term : *terms_) {
    text += text.empty() ? "" : " + ";
    text += term.coefficient == 1 ? term.key() : fmt::format("{}*{}", term.coefficient, term.key());
  }
  return constant_ == 0 ? text : fmt::format("{} + {}", text, constant_);
}

bool operator==(const Dim& left, const Dim& right) {
  if (left.constant_ != right.constant_ || left.is_static() != right.is_static()) {
    return false;
  }
  return left.terms_ == right.terms_ || left.text() == right.text();
}

Dim operator+(const Dim& left, const Dim& right) {
  if (left.is_static() || right.is_static()) {
    Dim sum = left.is_static() ? right : left;
    sum.constant_ = checked_add(left.constant_, right.constant_);
    return sum;
  }
  std::vector<Dim::Term> terms = left.all_terms();
  std::ranges::move(right.all_terms(), std::back_inserter(terms));
  return Dim(std::move(terms));
}

Dim operator*(const Dim& left, const Dim& right) {
  if (left.is_static() && right.is_static()) {
    return checked_multiply(left.constant_, right.constant_);
  }
  if (left == 1 || right == 1) {
    return left == 1 ? right : left;
  }
  std::vector<Dim::Term> terms;
  for (const Dim::Term& first : left.all_terms()) {
    for (const Dim::Term& second : right.all_terms()) {
      Dim::Term& product =
          terms.emplace_back(checked_multiply(first.coefficient, second.coefficient));
      std::ranges::merge(first.factors, second.factors, std::back_inserter(product.factors),
                         [](const auto& one, const auto& other) { return one->key < other->key; });
    }
  }
  return Dim(std::move(terms));
}

std::optional<Dim> Dim::divide_exactly(const Dim& divisor) const {
  std::vector<Term> parts = divisor.all_terms();
  std::erase_if(parts, [](const Term& term) { return term.coefficient == 0; });
  if (parts.size() != 1 || parts[0].coefficient < 0) {
    return divisor != 0 && *this == divisor ? std::optional<Dim>(1) : std::nullopt;
  }
  std::vector<Term> terms = all_terms();
  for (Term& term : terms) {
    if (term.coefficient == 0) {
      continue;
    }
    if (term.coefficient % parts[0].coefficient != 0) {
      return std::nullopt;
    }
    term.coefficient /= parts[0].coefficient;
    for (const auto& factor : parts[0].factors) {
      const auto found = std::ranges::find_if(
          term.factors, [&](const auto& candidate) { return candidate->key == factor->key; });
      if (found == term.factors.end()) {
        return std::nullopt;
      }
      term.factors.erase(found);
    }
  }
  return Dim(std::move(terms));
}

Dim operator/(const Dim& left, const Dim& right) {
  const Dim::Interval divisor = right.bounds();
  if (divisor.low <= 0) {
    invalid("cannot divide the dimension {} by {}, which is not always positive", left, right);
  }
  if (left.is_static() && right.is_static()) {
    return floor_divide(left.constant_, right.constant_);
  }
  if (std::optional<Dim> exact = left.divide_exactly(right)) {
    return *exact;
  }
  if (right.is_static()) {
    if (std::optional<Dim> exact = (left - left.constant_).divide_exactly(right)) {
      return *exact + floor_divide(left.constant_, right.constant_);
    }
  }
  const Dim::Interval dividend = left.bounds();
  const auto [low, high] = std::minmax(
      {floor_divide(dividend.low, divisor.low), floor_divide(dividend.low, divisor.high),
       floor_divide(dividend.high, divisor.low), floor_divide(dividend.high, divisor.high)});
  return Dim::opaque('/', left, right, {low, high});
}

bool Dim::never_exceeds(const Dim& other) const {
  if (upper_bound() <= other.lower_bound()) {
    return true;
  }
  // The difference is tighter when the two share symbols, and only then is it safe from overflow.
  return !is_static() && !other.is_static() && (*this - other).upper_bound() <= 0;
}

Dim minimum(const Dim& left, const Dim& right) {
  if (left.never_exceeds(right) || right.never_exceeds(left)) {
    return left.never_exceeds(right) ? left : right;
  }
  return Dim::opaque('<', left, right,
                     {std::min(left.lower_bound(), right.lower_bound()),
                      std::min(left.upper_bound(), right.upper_bound())});
}

Dim maximum(const Dim& left, const Dim& right) {
  if (left.never_exceeds(right) || right.never_exceeds(left)) {
    return left.never_exceeds(right) ? right : left;
  }
  return Dim::opaque('>', left, right,
                     {std::max(left.lower_bound(), right.lower_bound()),
                      std::max(left.upper_bound(), right.upper_bound())});
}

Dim element_count(std::span<const Dim> shape) {
  Dim count = 1;
  for (const Dim& dim : shape) {
    count = count * dim;
  }
  return count;
}

bool is_empty(const Shape& shape) {
  return std::ranges::any_of(shape, [](const Dim& dim) { return dim.upper_bound() <= 0; });
}

bool is_static(const Shape& shape) {
  return std::ranges::all_of(shape, &Dim::is_static);
}

Shape evaluate(const Shape& shape, std::span<const int64_t> symbols) {
  Shape numbers;
  numbers.reserve(shape.size());
  for (const Dim& dim : shape) {
    numbers.emplace_back(dim.evaluate(symbols));
  }
  return numbers;
}

Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

std::string to_text(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

}  // namespace tenon::hal
