// Einsum, as transposes, sums and products of matrices.
#include <algorithm>
#include <cctype>
#include <map>
#include <string>

#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {
namespace {

// A tensor of an Einsum, with a label for each axis. Those of an ellipsis are digits, which count
// from the back.
struct Term {
  Tensor value;
  std::string labels;
};

bool has(const std::string& labels, char label) {
  return labels.find(label) != std::string::npos;
}

// Those of `labels` that are in `others`, or that are not.
std::string filtered(const std::string& labels, const std::string& others, bool is_in) {
  std::string kept;
  for (const char label : labels) {
    if (has(others, label) == is_in) {
      kept += label;
    }
  }
  return kept;
}

std::string ellipsis_labels(int64_t count) {
  std::string labels;
  for (int64_t place = count; place-- > 0;) {
    labels += static_cast<char>('0' + place);
  }
  return labels;
}

std::string read_labels(std::string text, int64_t ellipsis_rank) {
  const size_t ellipsis = text.find("...");
  if (ellipsis != std::string::npos) {
    text.erase(ellipsis, 3);
  }
  const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0; };
  require(std::all_of(text.begin(), text.end(), is_letter),
          "a term of the equation has only letters and at most one ellipsis");
  return ellipsis == std::string::npos ? text
                                       : text.insert(ellipsis, ellipsis_labels(ellipsis_rank));
}

// Sums over the labels that are not wanted, and puts the others in that order.
Tensor arranged(const Term& term, const std::string& wanted) {
  Integers summed;
  for (const char label : filtered(term.labels, wanted, false)) {
    summed.push_back(static_cast<int64_t>(term.labels.find(label)));
  }
  const std::string kept = filtered(term.labels, wanted, true);
  Integers order;
  for (const char label : wanted) {
    order.push_back(static_cast<int64_t>(kept.find(label)));
  }
  return reduce("reduce_sum", term.value, summed, false).transpose(order);
}

// Replaces each pair of axes that share a label by their diagonal.
Term without_repeats(Term term) {
  for (size_t first = 0; first < term.labels.size();) {
    const char label = term.labels[first];
    const size_t second = term.labels.find(label, first + 1);
    if (second == std::string::npos) {
      ++first;
      continue;
    }
    const Tensor square =
        moved(moved(term.value, static_cast<int64_t>(second), -1), static_cast<int64_t>(first), -1);
    require(equate(square.dim(-1), square.dim(-2)), "the axes of a diagonal differ in size");
    const Tensor flat = flattened(square, square.rank() - 2);
    term.value = flat.slice(-1, 0, flat.dim(-1), square.dim(-1).fixed() + 1);
    term.labels.erase(second, 1).erase(first, 1).push_back(label);
  }
  return term;
}

class Einsum {
 public:
  explicit Einsum(const Node& node) {
    std::string equation(node.text("equation"));
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    const std::string all_labels = read_terms(node, equation.substr(0, arrow));
    const auto ellipsis_rank = std::count_if(sizes_.begin(), sizes_.end(),
                                             [](const auto& size) { return size.first <= '9'; });
    if (arrow != std::string::npos) {
      output_ = read_labels(equation.substr(arrow + 2), ellipsis_rank);
    } else {
      output_ = ellipsis_labels(ellipsis_rank);
      for (const auto& [label, size] : sizes_) {
        if (!has(output_, label) && all_labels.find(label) == all_labels.rfind(label)) {
          output_ += label;
        }
      }
    }
    for (const char label : output_) {
      require(has(all_labels, label) && output_.find(label) == output_.rfind(label),
              "each label of the output must come once, and be one of an input");
    }
  }

  // Contracts the terms from left to right.
  [[nodiscard]] Tensor compute() const {
    Term result = terms_.front();
    for (size_t next = 1; next < terms_.size(); ++next) {
      std::string needed = output_;
      for (size_t later = next + 1; later < terms_.size(); ++later) {
        needed += terms_[later].labels;
      }
      result = contract(result, terms_[next], needed);
    }
    return arranged(result, output_);
  }

 private:
  // Gives the labels of all the terms, with their repeats.
  std::string read_terms(const Node& node, const std::string& inputs) {
    const size_t count = std::count(inputs.begin(), inputs.end(), ',') + 1;
    require(count == node.input_count(), "the equation needs a term for each input");
    std::string all_labels;
    for (size_t start = 0; terms_.size() < count;) {
      const Tensor value = node.input(terms_.size());
      const std::string text = inputs.substr(start, inputs.find(',', start) - start);
      start += text.size() + 1;
      const std::string labels = read_labels(text, value.rank() - std::ssize(read_labels(text, 0)));
      require(std::ssize(labels) == value.rank(), "a term needs a label for each axis");
      all_labels += labels;
      const Term& term = terms_.emplace_back(without_repeats({value, labels}));
      for (int64_t axis = 0; axis < term.value.rank(); ++axis) {
        Dim& size = sizes_.try_emplace(term.labels[axis], 1).first->second;
        size = broadcast_shapes({size}, {term.value.dim(axis)}).front();
      }
    }
    for (Term& term : terms_) {
      term.value = term.value.broadcast(shape_of(term.labels));
    }
    return all_labels;
  }

  [[nodiscard]] Shape shape_of(const std::string& labels) const {
    Shape shape;
    for (const char label : labels) {
      shape.push_back(sizes_.at(label));
    }
    return shape;
  }

  [[nodiscard]] Term contract(const Term& left, const Term& right,
                              const std::string& needed) const {
    const std::string shared = filtered(left.labels, right.labels, true);
    const std::string batch = filtered(shared, needed, true);
    const std::string inner = filtered(shared, needed, false);
    const std::string rows = filtered(filtered(left.labels, shared, false), needed, true);
    const std::string columns = filtered(filtered(right.labels, shared, false), needed, true);
    const auto matrices = [&](const Term& term, const std::string& down,
                              const std::string& across) {
      const Shape matrix{product(shape_of(down)), product(shape_of(across))};
      return arranged(term, batch + down + across).reshape(joined(shape_of(batch), matrix));
    };
    const Tensor factor = matrices(left, rows, inner);
    const std::string labels = batch + rows + columns;
    return {matrix_product(factor, matrices(right, inner, columns)).reshape(shape_of(labels)),
            labels};
  }

  std::vector<Term> terms_;
  std::map<char, Dim> sizes_;
  std::string output_;
};

void lower_einsum(Node& node) {
  node.output(Einsum(node).compute());
}

}  // namespace

void define_einsum(Lowerings& lowerings) {
  lowerings.push_back({"Einsum", 12, lower_einsum});
}

}  // namespace tenon::models::onnx
