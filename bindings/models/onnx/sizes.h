// Symbolic sizes, and the conditions under which a graph that was built on them is right.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <tenon/cpp/graph.hpp>
#include <unordered_map>
#include <vector>

#include "bindings/models/onnx/dim.h"

namespace tenon::models::onnx {

// A size that a run gives: a dimension of an input, or a count that was read from data.
struct Symbol {
  int64_t minimum;
  int64_t maximum;
  std::string_view name = {};  // as the model has it, if it does
};

// The range of a symbol that has `value` now. Drivers choose kernels for the maximum.
Symbol symbol_around(int64_t value, bool may_be_zero, bool is_batch);

// A number, or a term of a Contract.
struct Formula {
  int64_t number = 0;
  int64_t term = -1;

  [[nodiscard]] bool is_number() const { return term < 0; }
  [[nodiscard]] int64_t evaluate(std::span<const int64_t> terms) const {
    return is_number() ? number : terms[term];
  }
  auto operator<=>(const Formula&) const = default;
};

// A number plus a multiple of each of some symbols.
struct Sum {
  int64_t number = 0;
  std::map<size_t, int64_t> factors;
};

// Takes a symbol out of a graph. The sum is over symbols that no earlier substitution took.
struct Substitution {
  size_t symbol;
  Sum sum;
};

enum class Operation : uint8_t { symbol, add, subtract, multiply, divide };
enum class Relation : uint8_t { less, less_equal, differs };

// What one compiled graph assumes of a run's sizes, and the formulas that its launch needs.
struct Contract {
  struct Term {
    Operation operation;
    Formula left;  // for a symbol, its index
    Formula right;
  };
  struct Guard {
    Relation relation;
    Formula left;
    Formula right;
    auto operator<=>(const Guard&) const = default;
  };

  std::vector<Symbol> symbols;  // all of the run's so far
  std::vector<Substitution> substitutions;
  std::vector<size_t> free_symbols;  // those of the Tenon graph, in its order
  std::vector<Term> terms;           // each over earlier ones
  std::set<Guard> guards;

  // The symbols of a launch.
  [[nodiscard]] std::vector<int64_t> free_values(std::span<const int64_t> sizes) const;

  // The value of each term, or nothing if the graph does not serve these sizes.
  [[nodiscard]] std::optional<std::vector<int64_t>> evaluate(std::span<const int64_t> sizes) const;
};

// Neither of these is a std::exception, so that only the importer's driver catches them.
// The current part must be imported again, with fewer symbols.
struct Restart {
  std::vector<Substitution> substitutions;
};
// The import cannot go on without a real run.
struct NeedsRun {};

// The owner of every symbolic Dim of one import. Tenon's graph does the algebra: two formulas are
// the same if their tokens are.
class Sizes {
 public:
  // With guessed sizes, nothing may depend on one's exact value.
  explicit Sizes(bool is_guess) : is_guess_(is_guess) {}

  // Moves on to a new graph, under the symbols and substitutions of `contract`. Dims stay valid.
  void begin_part(Graph graph, const Contract& contract, std::span<const int64_t> guide);
  [[nodiscard]] const Contract& contract() const { return contract_; }

  // For a symbol that is new in this part.
  Dim symbol(size_t index) { return to_dim(symbol_formulas_[index]); }

  static bool is_linear(const Dim& dim);
  static Formula formula(const Dim& dim);
  static int64_t token(const Dim& dim);
  // Nothing for a formula that only Tenon knows, such as a convolution's length.
  std::optional<Dim> from_token(int64_t token);

  static Dim combine(Operation operation, const Dim& left, const Dim& right);
  static bool less(const Dim& left, const Dim& right, bool or_equal);
  static bool equal(const Dim& left, const Dim& right, bool is_demanded);

  // These return only if there is no symbol to fix.
  static void fix(std::span<const Dim> dims);
  void fix_all() const;

 private:
  struct Facts {
    int64_t token = 0;
    int64_t value = 0;
    bool is_linear = true;
    Sum sum;  // if it is not linear, only which symbols occur is right
  };

  static Sizes* owner(const Dim& left, const Dim& right);
  [[nodiscard]] Facts facts(const Formula& formula) const;
  Dim to_dim(const Formula& formula);
  Formula add_term(const Contract::Term& term, const Facts& facts);
  Formula combine(Operation operation, const Formula& left, const Formula& right);
  [[noreturn]] void fix_symbols(const std::set<size_t>& symbols) const;
  [[noreturn]] void unify(const Formula& left, const Formula& right);

  bool is_guess_;
  Graph graph_;
  Contract contract_;
  std::vector<int64_t> guide_;
  std::vector<bool> is_free_;
  std::vector<Formula> symbol_formulas_;
  std::vector<Facts> facts_;  // of each term
  std::unordered_map<int64_t, int64_t> terms_by_token_;
  std::vector<std::vector<Formula>> successors_;  // what each part's terms are in the next
};

}  // namespace tenon::models::onnx
