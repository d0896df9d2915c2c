// Draws the data of a trial.
#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/conformance/data/patterns.h"
#include "tests/conformance/operators/trial.h"

namespace tenon::conformance {
namespace {

// Valid values with repeats, among them both ends of the range, and one bad value if asked.
void fill_indices(Tensor& tensor, const Trial& trial, const TrialInput& input, Random& random) {
  const int64_t extent = trial.index_extent(input);
  const Value* from_back = trial.attribute("negative_indices");
  const int64_t low = from_back != nullptr && from_back->integer() != 0 ? -extent : 0;
  const int64_t high = trial.operand(input).counts.empty() ? extent - 1 : extent;
  const size_t count = tensor.count();
  for (size_t index = 0; index < count; ++index) {
    // A lone length is never 0, which would hide all of the data.
    tensor.set_integer(index, random.integer(count == 1 ? (low + high + 1) / 2 : low, high));
  }
  if (count >= 3) {
    tensor.set_integer(0, high);
    tensor.set_integer(count - 1, low);
  }
  if (count >= 4) {
    tensor.set_bits(2, tensor.bits(1));
  }
  if (const Value* exception = trial.attribute(trial.operand(input).except);
      exception != nullptr && count >= 5) {
    tensor.set_integer(3, exception->integer());
  }
  if (trial.bad_index == BadIndex::past_end) {
    tensor.set_integer(count - 1, high + 1);
  } else if (trial.bad_index == BadIndex::before_start) {
    tensor.set_integer(0, low - 1);
  } else if (trial.bad_index == BadIndex::past_32_bits) {
    tensor.set_integer(count / 2, (int64_t{1} << 32) + high);
  }
}

// C leaves it open whether a signalling NaN acts as a quiet one, as in pow(NaN, 0).
void quieten_nans(Tensor& tensor) {
  for (size_t index = 0; index < tensor.count(); ++index) {
    if (std::isnan(tensor.real(index))) {
      tensor.set_real(index, std::numeric_limits<double>::quiet_NaN());
    }
  }
}

// Puts NaN in the slots of a cache [B, S, ...] that lie past each sequence's length.
void poison_unused(Tensor& cache, const Tensor& lengths) {
  if (cache.count() == 0) {
    return;
  }
  const auto capacity = static_cast<size_t>(cache.shape()[1]);
  const size_t slot_size = cache.count() / (lengths.count() * capacity);
  for (size_t index = 0; index < cache.count(); ++index) {
    const size_t slot = index / slot_size;
    if (static_cast<int64_t>(slot % capacity) >= lengths.integer(slot / capacity)) {
      cache.set_real(index, std::numeric_limits<double>::quiet_NaN());
    }
  }
}

// A length covers the input that it names, and the others of that input's type variable.
void poison_caches(const Trial& trial, Tensors& data) {
  for (size_t counter = 0; counter < data.size(); ++counter) {
    const std::string& counted = trial.operand(trial.inputs[counter]).counts;
    if (counted.empty()) {
      continue;
    }
    const std::string& variable = trial.operand(*trial.find_input(counted)).type;
    for (size_t index = 0; index < data.size(); ++index) {
      const TrialInput& input = trial.inputs[index];
      // Sequences that share their slots cannot each have unused ones.
      if (trial.operand(input).type == variable && input.layout != Layout::broadcast) {
        poison_unused(data[index], data[counter]);
      }
    }
  }
}

}  // namespace

Tensors make_inputs(const Trial& trial, Random& random) {
  Tensors data;
  size_t period = 1;
  for (const TrialInput& input : trial.inputs) {
    Tensor tensor(input.dtype, input.shape);
    if (input.source == Source::previous) {
      tensor = data.back();
    } else if (trial.is_index(input)) {
      fill_indices(tensor, trial, input, random);
    } else if (trial.all_edges) {
      fill_with_edges(tensor, period);
      period *= edge_count(input.dtype);
      if (trial.inputs.size() > 1 && is_float(input.dtype)) {
        quieten_nans(tensor);
      }
    } else {
      fill(tensor, input.pattern, input.domain, random);
    }
    data.push_back(as_stored(tensor, input.layout));
  }
  poison_caches(trial, data);
  return data;
}

}  // namespace tenon::conformance
