#include "bindings/cli/onnx/seeding.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <initializer_list>
#include <random>
#include <string_view>

#include "bindings/cli/onnx/output.h"

namespace tenon::cli {
namespace {

// ImageNet's, and a multiple of the 32 by which detectors and U-Nets shrink an image.
constexpr int64_t image_side = 224;
constexpr int64_t image_channels = 3;
constexpr size_t image_rank = 4;
// Within the context of even a tiny model.
constexpr int64_t sequence_length = 16;
// A model does not declare its vocabulary, but even a tiny one has this many tokens.
constexpr double highest_id = 9;

bool mentions(std::string name, std::initializer_list<std::string_view> words) {
  for (char& letter : name) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return std::ranges::any_of(
      words, [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

// A decoder's mask covers its past and its new tokens. Exporters call that "total_sequence_length",
// or "past_sequence_length + 1" however many tokens are new.
bool is_total_length(const std::string& dim_name) {
  return mentions(dim_name, {"total"}) ||
         (mentions(dim_name, {"past"}) && mentions(dim_name, {"+"}));
}

int64_t past_length(const SizesByName& sizes) {
  for (const auto& [name, size] : sizes) {
    if (mentions(name, {"past"}) && !is_total_length(name)) {
      return size;
    }
  }
  return 0;
}

int64_t total_length(const std::vector<DeclaredInput>& inputs, const SizesByName& sizes) {
  int64_t new_tokens = sequence_length;
  for (const DeclaredInput& input : inputs) {
    if (mentions(input.name, {"ids", "tokens", "embeds"}) && input.shape->size() > 1 &&
        input.shape->at(1) >= 0) {
      new_tokens = input.shape->at(1);
      break;
    }
  }
  int64_t total = 0;
  if (__builtin_add_overflow(past_length(sizes), new_tokens, &total)) {
    fail("the lengths of the past and of the sequence overflow 64 bits");
  }
  return total;
}

int64_t guess_size(const DeclaredInput& input, size_t axis) {
  const std::string& name = input.dim_names[axis];
  const Dims& shape = *input.shape;
  if (mentions(name, {"batch"})) {
    return 1;
  }
  if (mentions(name, {"past"})) {
    return 0;
  }
  if (mentions(name, {"seq", "length"})) {
    return sequence_length;
  }
  if (mentions(name, {"channel"})) {
    return image_channels;
  }
  if (mentions(name, {"height", "width"})) {
    return image_side;
  }
  if (axis == 0 && shape.size() > 1) {
    return 1;
  }
  if (mentions(input.name, {"past"})) {
    return 0;
  }
  if (shape.size() == image_rank && !mentions(input.name, {"mask"})) {
    const bool has_channels_last = shape.back() > 0 && shape.back() <= image_channels;
    return axis == 1 && !has_channels_last ? image_channels : image_side;
  }
  return sequence_length;
}

Range guess_range(const DeclaredInput& input, uint64_t count) {
  if (mentions(input.name, {"mask"})) {
    return {1, 1};
  }
  if (is_float(input.dtype)) {
    return {-1, 1};
  }
  if (input.dtype == TN_BOOL) {
    // A single one is a switch, such as a merged decoder's use_cache_branch.
    return {0, count == 1 ? 0.0 : 1.0};
  }
  if (mentions(input.name, {"type", "segment"})) {
    return {0, 0};
  }
  if (mentions(input.name, {"length", "size", "shape"})) {
    return {1, 1};
  }
  if (mentions(input.name, {"ids", "token"})) {
    return {0, highest_id};
  }
  // Bytes are pixels. Any other integer may be an index.
  return {0, input.dtype == TN_U8 ? UINT8_MAX : 1.0};
}

std::string fill_with_positions(HostTensor& tensor, int64_t first) {
  const uint64_t count = element_count(tensor.type);
  for (uint64_t index = 0; index < count; ++index) {
    const uint64_t column = index % tensor.type.shape[tensor.type.rank - 1];
    tensor.set(index, static_cast<double>(first + column));
  }
  return fmt::format("positions from {}", first);
}

std::string fill_from_range(HostTensor& tensor, Range range, uint64_t seed) {
  // The standard fixes what these two give, but not what its distributions do.
  std::vector<uint32_t> key{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
  for (const char letter : tensor.name) {
    key.push_back(static_cast<uint8_t>(letter));
  }
  std::seed_seq sequence(key.begin(), key.end());
  std::mt19937_64 generator(sequence);

  const bool is_whole = !is_float(tensor.type.dtype);
  const uint64_t count = element_count(tensor.type);
  for (uint64_t index = 0; index < count; ++index) {
    const double fraction = static_cast<double>(generator() >> 11) * 0x1p-53;
    const double value = is_whole ? range.low + std::floor(fraction * (range.high - range.low + 1))
                                  : std::lerp(range.low, range.high, fraction);
    tensor.set(index, std::min(value, range.high));
  }
  if (range.low == range.high) {
    return fmt::format("all {}", range.low);
  }
  return fmt::format("uniform from {} to {} with the seed {}", range.low, range.high, seed);
}

}  // namespace

bool choose_sizes(std::vector<DeclaredInput>& inputs, SizesByName& sizes) {
  bool has_guessed = false;
  // Totals come last, since they are sums of others.
  for (const bool fills_totals : {false, true}) {
    for (DeclaredInput& input : inputs) {
      for (size_t axis = 0; axis < input.shape->size(); ++axis) {
        int64_t& size = input.shape->at(axis);
        const std::string& name = input.dim_names[axis];
        if (size >= 0 || is_total_length(name) != fills_totals) {
          continue;
        }
        if (sizes.contains(name)) {
          size = sizes.at(name);
          continue;
        }
        size = fills_totals ? total_length(inputs, sizes) : guess_size(input, axis);
        has_guessed = true;
        if (!name.empty()) {
          sizes[name] = size;
        }
      }
    }
  }
  return has_guessed;
}

HostTensor seeded_tensor(const DeclaredInput& input, const SizesByName& sizes, uint64_t seed) {
  const tn_tensor_type type = checked_type(input.dtype, *input.shape);
  HostTensor tensor{input.name, type, std::vector<std::byte>(dense_size(type))};
  const bool holds_positions = !input.range && mentions(input.name, {"position"}) &&
                               (input.dtype == TN_I32 || input.dtype == TN_I64) && type.rank > 0;
  const Range range = input.range.value_or(guess_range(input, element_count(type)));
  const std::string values = holds_positions ? fill_with_positions(tensor, past_length(sizes))
                                             : fill_from_range(tensor, range, seed);

  std::vector<std::string> dims;
  for (size_t axis = 0; axis < type.rank; ++axis) {
    const std::string& name = input.dim_names[axis];
    dims.push_back((name.empty() ? "" : name + "=") + std::to_string(type.shape[axis]));
  }
  note(printable(fmt::format("the input {} is {} [{}], {}", input.name, dtype_name(input.dtype),
                             fmt::join(dims, ", "), values)));
  return tensor;
}

}  // namespace tenon::cli
