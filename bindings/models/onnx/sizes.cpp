#include "bindings/models/onnx/sizes.h"

#include <algorithm>
#include <array>
#include <bit>

#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

// Roomy enough that most sessions compile once, and small enough that the products of several stay
// within what drivers plan for. A larger size compiles again, with room to grow.
constexpr int64_t usual_batch = 64;
constexpr int64_t usual_length = 4096;
constexpr int64_t room_to_grow = 4;
constexpr int64_t largest_size = int64_t{1} << 58;

constexpr std::array<const char*, 5> operation_names{"", "add", "subtract", "multiply", "divide"};

std::optional<int64_t> calculate(Operation operation, int64_t left, int64_t right) {
  int64_t result = 0;
  bool fails = false;
  if (operation == Operation::add) {
    fails = __builtin_add_overflow(left, right, &result);
  } else if (operation == Operation::subtract) {
    fails = __builtin_sub_overflow(left, right, &result);
  } else if (operation == Operation::multiply) {
    fails = __builtin_mul_overflow(left, right, &result);
  } else if (right > 0) {
    result = (left / right) - (left % right < 0 ? 1 : 0);
  } else {
    fails = true;
  }
  return fails ? std::nullopt : std::optional(result);
}

int64_t checked(Operation operation, int64_t left, int64_t right) {
  const std::optional<int64_t> result = calculate(operation, left, right);
  if (!result) {
    fail(TN_ERROR_INVALID_ARGUMENT, "cannot {} the sizes {} and {}",
         operation_names[static_cast<size_t>(operation)], left, right);
  }
  return *result;
}

// Adds `factor` times `other`.
void accumulate(Sum& sum, const Sum& other, int64_t factor) {
  const auto add = [&](int64_t& total, int64_t value) {
    total = checked(Operation::add, total, checked(Operation::multiply, value, factor));
  };
  add(sum.number, other.number);
  for (const auto& [symbol, own] : other.factors) {
    add(sum.factors[symbol], own);
  }
  std::erase_if(sum.factors, [](const auto& entry) { return entry.second == 0; });
}

// Solves `zero` for one symbol. The best is one that is a sum of the others, as a total length is,
// since Tenon can prove little about a difference.
std::optional<Substitution> solve(const Sum& zero) {
  std::optional<Substitution> best;
  bool is_best_positive = false;
  for (const auto& [symbol, factor] : zero.factors) {
    if (factor != 1 && factor != -1) {
      continue;
    }
    Substitution solution{symbol, {0, {{symbol, 1}}}};
    accumulate(solution.sum, zero, -factor);
    const bool is_positive = solution.sum.number >= 0 &&
                             std::ranges::all_of(solution.sum.factors, [](const auto& entry) {
                               return entry.second > 0;
                             });
    if (is_positive || !is_best_positive) {
      best = solution;
      is_best_positive = is_positive;
    }
  }
  return best;
}

bool holds(const Substitution& substitution, std::span<const int64_t> sizes) {
  int64_t total = substitution.sum.number;
  for (const auto& [symbol, factor] : substitution.sum.factors) {
    int64_t multiple = 0;
    if (__builtin_mul_overflow(sizes[symbol], factor, &multiple) ||
        __builtin_add_overflow(total, multiple, &total)) {
      return false;
    }
  }
  return total == sizes[substitution.symbol];
}

bool holds(const Contract::Guard& guard, std::span<const int64_t> terms) {
  const int64_t left = guard.left.evaluate(terms);
  const int64_t right = guard.right.evaluate(terms);
  if (guard.relation == Relation::differs) {
    return left != right;
  }
  return guard.relation == Relation::less ? left < right : left <= right;
}

// A graph's symbols need distinct identifiers. A model's names may be formulas, and two dimensions
// of one name may differ in a run.
std::string take_symbol_name(std::string_view given, size_t index, std::set<std::string>& taken) {
  constexpr std::string_view allowed =
      "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const bool is_identifier = !given.empty() && given.front() > '9' &&
                             given.find_first_not_of(allowed) == std::string_view::npos;
  std::string name = is_identifier ? std::string(given) : fmt::format("size{}", index);
  while (!taken.insert(name).second) {
    name += '_';
  }
  return name;
}

}  // namespace

Symbol symbol_around(int64_t value, bool may_be_zero, bool is_batch) {
  const auto rounded = std::bit_ceil(static_cast<uint64_t>(std::min(value, largest_size)));
  const int64_t roomy = static_cast<int64_t>(rounded) * room_to_grow;
  return {may_be_zero || value == 0 ? 0 : 1,
          std::max({value, roomy, is_batch ? usual_batch : usual_length})};
}

std::vector<int64_t> Contract::free_values(std::span<const int64_t> sizes) const {
  std::vector<int64_t> values(free_symbols.size());
  std::ranges::transform(free_symbols, values.begin(), [&](size_t index) { return sizes[index]; });
  return values;
}

std::optional<std::vector<int64_t>> Contract::evaluate(std::span<const int64_t> sizes) const {
  const auto is_in_range = [&](size_t index) {
    return sizes[index] >= symbols[index].minimum && sizes[index] <= symbols[index].maximum;
  };
  if (!std::ranges::all_of(free_symbols, is_in_range) ||
      !std::ranges::all_of(substitutions, [&](const auto& one) { return holds(one, sizes); })) {
    return std::nullopt;
  }
  std::vector<int64_t> values;
  values.reserve(terms.size());
  for (const auto& [operation, left, right] : terms) {
    const std::optional<int64_t> value =
        operation == Operation::symbol
            ? sizes[left.number]
            : calculate(operation, left.evaluate(values), right.evaluate(values));
    if (!value) {
      return std::nullopt;
    }
    values.push_back(*value);
  }
  if (!std::ranges::all_of(guards, [&](const Guard& guard) { return holds(guard, values); })) {
    return std::nullopt;
  }
  return values;
}

void Sizes::begin_part(Graph graph, const Contract& contract, std::span<const int64_t> guide) {
  const bool is_first = !graph_;
  const std::vector<Contract::Term> earlier = std::move(contract_.terms);
  const size_t count = contract.symbols.size();
  graph_ = std::move(graph);
  contract_ = {contract.symbols, contract.substitutions};
  guide_.assign(guide.begin(), guide.end());
  facts_.clear();
  terms_by_token_.clear();
  symbol_formulas_.assign(count, {});
  is_free_.resize(count, true);
  for (const Substitution& substitution : contract.substitutions) {
    is_free_[substitution.symbol] = false;
  }

  std::set<std::string> names;
  for (size_t index = 0; index < count; ++index) {
    if (is_free_[index]) {
      const auto [minimum, maximum, given] = contract.symbols[index];
      const int64_t token = graph_.symbol(take_symbol_name(given, index, names), minimum, maximum);
      contract_.free_symbols.push_back(index);
      symbol_formulas_[index] = add_term({Operation::symbol, {static_cast<int64_t>(index)}},
                                         {token, guide[index], true, {0, {{index, 1}}}});
    }
  }
  for (size_t index = contract.substitutions.size(); index-- > 0;) {
    const Substitution& substitution = contract.substitutions[index];
    Formula total{substitution.sum.number};
    for (const auto& [symbol, factor] : substitution.sum.factors) {
      total = combine(Operation::add, total,
                      combine(Operation::multiply, symbol_formulas_[symbol], Formula{factor}));
    }
    symbol_formulas_[substitution.symbol] = total;
  }
  if (is_first) {
    return;
  }
  std::vector<Formula>& successors = successors_.emplace_back();
  const auto renewed = [&](const Formula& old) {
    return old.is_number() ? old : successors[old.term];
  };
  for (const auto& [operation, left, right] : earlier) {
    successors.push_back(operation == Operation::symbol
                             ? symbol_formulas_[left.number]
                             : combine(operation, renewed(left), renewed(right)));
  }
}

Formula Sizes::formula(const Dim& dim) {
  if (dim.sizes_ == nullptr) {
    return {dim.value_};
  }
  const auto& successors = dim.sizes_->successors_;
  Formula current{0, dim.term_};
  for (size_t part = dim.part_; part < successors.size() && !current.is_number(); ++part) {
    current = successors[part][current.term];
  }
  return current;
}

bool Sizes::is_linear(const Dim& dim) {
  return dim.is_static() || dim.sizes_->facts(formula(dim)).is_linear;
}

int64_t Sizes::token(const Dim& dim) {
  const Formula current = formula(dim);
  if (!current.is_number()) {
    return dim.sizes_->facts_[current.term].token;
  }
  if (TN_DIM_IS_SYMBOLIC(current.number)) {
    fail(TN_ERROR_INVALID_ARGUMENT, "{} is no size or index of any tensor", current.number);
  }
  return current.number;
}

std::optional<Dim> Sizes::from_token(int64_t token) {
  if (!TN_DIM_IS_SYMBOLIC(token)) {
    return token;
  }
  const auto found = terms_by_token_.find(token);
  return found == terms_by_token_.end() ? std::nullopt : std::optional(to_dim({0, found->second}));
}

Sizes* Sizes::owner(const Dim& left, const Dim& right) {
  if (!left.is_static()) {
    return left.sizes_;
  }
  return right.is_static() ? nullptr : right.sizes_;
}

Sizes::Facts Sizes::facts(const Formula& formula) const {
  const int64_t number = formula.number;
  return formula.is_number() ? Facts{number, number, true, {number}} : facts_[formula.term];
}

Dim Sizes::to_dim(const Formula& formula) {
  if (formula.is_number()) {
    return formula.number;
  }
  Dim dim(facts_[formula.term].value);
  dim.sizes_ = this;
  dim.part_ = static_cast<uint32_t>(successors_.size());
  dim.term_ = static_cast<uint32_t>(formula.term);
  return dim;
}

Formula Sizes::add_term(const Contract::Term& term, const Facts& facts) {
  const auto [entry, is_new] = terms_by_token_.try_emplace(facts.token, std::ssize(facts_));
  if (is_new) {
    contract_.terms.push_back(term);
    facts_.push_back(facts);
  }
  return {0, entry->second};
}

Formula Sizes::combine(Operation operation, const Formula& left, const Formula& right) {
  const Facts first = facts(left);
  const Facts second = facts(right);
  if (left.is_number() && right.is_number()) {
    return {checked(operation, first.value, second.value)};
  }
  std::set<size_t> symbols;
  for (const Facts* operand : {&first, &second}) {
    for (const auto& [symbol, factor] : operand->sum.factors) {
      symbols.insert(symbol);
    }
  }
  const bool is_sum = operation == Operation::add || operation == Operation::subtract;
  const bool is_scaling =
      operation == Operation::multiply && (left.is_number() || right.is_number());
  Facts result{.is_linear = first.is_linear && second.is_linear && (is_sum || is_scaling)};
  try {
    result.value = checked(operation, first.value, second.value);
    result.token = graph_.combine(operation_names[static_cast<size_t>(operation)],
                                  token(to_dim(left)), token(to_dim(right)));
    if (!result.is_linear) {
      for (const size_t symbol : symbols) {
        result.sum.factors[symbol] = 1;
      }
    } else if (is_sum) {
      result.sum = first.sum;
      accumulate(result.sum, second.sum, operation == Operation::add ? 1 : -1);
    } else {
      accumulate(result.sum, left.is_number() ? second.sum : first.sum,
                 left.is_number() ? left.number : right.number);
    }
  } catch (const Error&) {
    fix_symbols(symbols);  // with numbers, it either works or fails for a reason that is real
  }
  return TN_DIM_IS_SYMBOLIC(result.token) ? add_term({operation, left, right}, result)
                                          : Formula{result.token};
}

Dim Sizes::combine(Operation operation, const Dim& left, const Dim& right) {
  Sizes* sizes = owner(left, right);
  if (sizes == nullptr) {
    return checked(operation, left.value_, right.value_);
  }
  return sizes->to_dim(sizes->combine(operation, formula(left), formula(right)));
}

bool Sizes::less(const Dim& left, const Dim& right, bool or_equal) {
  const bool answer = or_equal ? left.value_ <= right.value_ : left.value_ < right.value_;
  if (Sizes* sizes = owner(left, right)) {
    const Relation relation = answer == or_equal ? Relation::less_equal : Relation::less;
    sizes->contract_.guards.insert(
        {relation, formula(answer ? left : right), formula(answer ? right : left)});
  }
  return answer;
}

bool Sizes::equal(const Dim& left, const Dim& right, bool is_demanded) {
  Sizes* sizes = owner(left, right);
  if (sizes == nullptr || left.is(right)) {
    return left.value_ == right.value_;
  }
  if (sizes->is_guess_ ? is_demanded : left.value_ == right.value_) {
    sizes->unify(formula(left), formula(right));
  }
  if (left.value_ == right.value_) {
    throw NeedsRun();
  }
  sizes->contract_.guards.insert({Relation::differs, formula(left), formula(right)});
  return false;
}

void Sizes::unify(const Formula& left, const Formula& right) {
  const Facts difference = facts(combine(Operation::subtract, left, right));
  if (difference.is_linear) {
    if (const std::optional<Substitution> solution = solve(difference.sum)) {
      throw Restart{{*solution}};
    }
  }
  std::set<size_t> symbols;
  for (const auto& [symbol, factor] : difference.sum.factors) {
    symbols.insert(symbol);
  }
  fix_symbols(symbols);
}

void Sizes::fix_symbols(const std::set<size_t>& symbols) const {
  if (is_guess_) {
    throw NeedsRun();
  }
  if (symbols.empty()) {
    fail(TN_ERROR_INTERNAL, "a symbolic size has no symbol");
  }
  Restart restart;
  for (const size_t symbol : symbols) {
    restart.substitutions.push_back({symbol, {guide_[symbol]}});
  }
  throw Restart(std::move(restart));
}

void Sizes::fix(std::span<const Dim> dims) {
  const Sizes* sizes = nullptr;
  std::set<size_t> symbols;
  for (const Dim& dim : dims) {
    if (!dim.is_static()) {
      sizes = dim.sizes_;
      for (const auto& [symbol, factor] : sizes->facts_[formula(dim).term].sum.factors) {
        symbols.insert(symbol);
      }
    }
  }
  if (sizes != nullptr) {
    sizes->fix_symbols(symbols);
  }
}

void Sizes::fix_all() const {
  if (!contract_.free_symbols.empty()) {
    fix_symbols({contract_.free_symbols.begin(), contract_.free_symbols.end()});
  }
}

}  // namespace tenon::models::onnx
