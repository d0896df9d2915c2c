#include "bindings/cli/onnx/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <set>
#include <string_view>
#include <system_error>
#include <utility>

#include "bindings/cli/onnx/npy.h"
#include "bindings/cli/onnx/output.h"
#include "bindings/cli/onnx/seeding.h"

namespace tenon::cli {
namespace {

using Declared = std::vector<DeclaredInput>;

// One word of --dim, --shape or --range. A name may hold '=', and a value never does.
struct Setting {
  Setting(std::string_view option, std::string_view form, const std::string& word)
      : text(fmt::format("{} {}", option, word)), expected(form) {
    const size_t sign = word.rfind('=');
    if (sign == std::string::npos) {
      malformed();
    }
    name = word.substr(0, sign);
    value = word.substr(sign + 1);
  }

  [[noreturn]] void malformed() const { fail<UsageError>("{}: expected {}", text, expected); }

  // The value, as numbers with one of the `separators` between them.
  template <typename Number>
  [[nodiscard]] std::vector<Number> numbers(const char* separators) const {
    std::vector<Number> found;
    for (size_t start = 0; !value.empty() && start <= value.size();) {
      const size_t end = std::min(value.find_first_of(separators, start), value.size());
      const auto [stop, error] =
          std::from_chars(value.data() + start, value.data() + end, found.emplace_back());
      if (error != std::errc() || stop != value.data() + end) {
        malformed();
      }
      start = end + 1;
    }
    return found;
  }

  [[nodiscard]] Dims sizes() const {
    Dims found = numbers<int64_t>(",x");
    if (std::ranges::any_of(found, [](int64_t size) { return size < 0; })) {
      malformed();
    }
    return found;
  }

  std::string text;
  std::string_view expected;
  std::string name;
  std::string value;
};

Declared read_declarations(const Session& session) {
  Declared inputs(session.count("input"));
  for (uint64_t index = 0; index < inputs.size(); ++index) {
    DeclaredInput& input = inputs[index];
    input.name = session.query("input.name", index).text();
    input.dtype = static_cast<tn_dtype>(session.query("input.dtype", index).integer());
    if (session.query("input.rank", index).integer() >= 0) {
      input.shape = session.query("input.shape", index).integers();
      input.dim_names = session.lines("input.dim_names", index);
      input.dim_names.resize(input.shape->size());
    }
  }
  return inputs;
}

std::string names_of(const Declared& inputs) {
  std::string names;
  for (const DeclaredInput& input : inputs) {
    names += (names.empty() ? "" : ", ") + input.name;
  }
  return names.empty() ? "none" : names;
}

// The name and the path in NAME=FILE, either of which may hold '='. So may a FILE alone.
std::pair<std::string, std::string> split_file_word(const Declared& inputs,
                                                    const std::string& word) {
  size_t sign = word.find('=');
  for (const DeclaredInput& input : inputs) {
    if (word.starts_with(input.name + '=')) {
      sign = std::max(sign, input.name.size());
    }
  }
  std::error_code unreadable;
  if (sign != std::string::npos && !std::filesystem::exists(word, unreadable)) {
    return {word.substr(0, sign), word.substr(sign + 1)};
  }
  if (inputs.size() != 1) {
    fail("say which input {0} is, as NAME={0}; the model's inputs are {1}", word, names_of(inputs));
  }
  return {inputs.front().name, word};
}

// Fixes an input's shape, and so the sizes of its named dimensions. A shape that the model does not
// take is left for the session to refuse.
void set_shape(DeclaredInput& input, const Dims& shape, SizesByName& sizes) {
  if (input.dim_names.size() != shape.size()) {
    input.dim_names.assign(shape.size(), "");
  }
  input.shape = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!input.dim_names[axis].empty()) {
      sizes.emplace(input.dim_names[axis], shape[axis]);
    }
  }
}

std::vector<HostTensor> read_files(const InputRequest& request, Declared& inputs,
                                   SizesByName& sizes) {
  std::vector<HostTensor> tensors;
  for (const std::string& word : request.files) {
    const auto [name, path] = split_file_word(inputs, word);
    if (std::ranges::find(tensors, name, &HostTensor::name) != tensors.end()) {
      fail<UsageError>("the input {} is given twice", name);
    }
    HostTensor tensor = read_npy(path);
    tensor.name = name;
    // Any other name may be an initializer's, which only the session knows.
    if (const auto input = std::ranges::find(inputs, name, &DeclaredInput::name);
        input != inputs.end()) {
      set_shape(*input, shape_of(tensor.type), sizes);
      if (input->dtype == TN_BF16 && tensor.type.dtype == TN_F32) {
        note(fmt::format("the input {} is bf16, so the f32 of {} is rounded", name, path));
        tensor = converted(tensor.view(), TN_BF16);
      }
    }
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

void apply_dim(const Setting& setting, const Declared& inputs, SizesByName& sizes) {
  const Dims size = setting.sizes();
  if (size.size() != 1) {
    setting.malformed();
  }
  std::set<std::string> known;
  for (const DeclaredInput& input : inputs) {
    known.insert(input.dim_names.begin(), input.dim_names.end());
  }
  known.erase("");
  if (!known.contains(setting.name)) {
    fail("{}: no input has a dimension of that name; the names are [{}]", setting.text,
         fmt::join(known, ", "));
  }
  if (const auto [entry, is_new] = sizes.emplace(setting.name, size.front());
      entry->second != size.front()) {
    fail("{}: a file or another option makes it {}", setting.text, entry->second);
  }
}

// The finite values of a float dtype, or the integers of another that a double holds exactly.
Range limits_of(tn_dtype dtype) {
  constexpr std::pair<tn_dtype, double> largest_floats[] = {
      {TN_F16, 0x1.FFCp15}, {TN_BF16, 0x1.FEp127}, {TN_F32, FLT_MAX}, {TN_F64, DBL_MAX}};
  for (const auto& [float_dtype, largest] : largest_floats) {
    if (dtype == float_dtype) {
      return {-largest, largest};
    }
  }
  constexpr int exact_bits = 53;
  const bool is_signed = TN_DTYPE_CODE(dtype) == TN_CODE_INT;
  const int bits = dtype == TN_BOOL ? 1 : static_cast<int>(TN_DTYPE_BITS(dtype)) - int{is_signed};
  const double end = std::ldexp(1, std::min(bits, exact_bits));
  return {is_signed ? -end : 0, end - 1};
}

void apply_range(const Setting& setting, DeclaredInput& input) {
  const std::vector<double> ends = setting.numbers<double>(":");
  if (ends.empty() || ends.size() > 2 || !(ends.front() <= ends.back())) {
    setting.malformed();
  }
  const Range limits = limits_of(input.dtype);
  const bool is_whole = !is_float(input.dtype);
  for (const double end : ends) {
    if ((is_whole && end != std::floor(end)) || end < limits.low || end > limits.high) {
      fail("{}: the input is {}, and takes {}numbers from {} to {}", setting.text,
           dtype_name(input.dtype), is_whole ? "whole " : "", limits.low, limits.high);
    }
  }
  input.range = Range{ends.front(), ends.back()};
}

}  // namespace

Inputs::Inputs(const Session& session, const InputRequest& request) {
  Declared inputs = read_declarations(session);
  SizesByName sizes;
  tensors_ = read_files(request, inputs, sizes);
  const auto is_given = [&](const DeclaredInput& input) {
    return std::ranges::find(tensors_, input.name, &HostTensor::name) != tensors_.end();
  };
  const auto input_to_seed = [&](const Setting& setting) -> DeclaredInput& {
    const auto input = std::ranges::find(inputs, setting.name, &DeclaredInput::name);
    if (input == inputs.end()) {
      fail("{}: the model's inputs are {}", setting.text, names_of(inputs));
    }
    if (is_given(*input)) {
      fail("{}: that input comes from a file", setting.text);
    }
    return *input;
  };

  for (const std::string& word : request.shapes) {
    const Setting setting("--shape", "NAME=SIZE,SIZE,...", word);
    const Dims shape = setting.sizes();
    set_shape(input_to_seed(setting), shape, sizes);
  }
  for (const std::string& word : request.dims) {
    apply_dim(Setting("--dim", "NAME=SIZE", word), inputs, sizes);
  }
  for (const std::string& word : request.ranges) {
    const Setting setting("--range", "NAME=VALUE or NAME=LOW:HIGH, with LOW at most HIGH", word);
    apply_range(setting, input_to_seed(setting));
  }
  for (const DeclaredInput& input : inputs) {
    // With some files, a missing one is more likely a slip than a wish for noise.
    if (!request.files.empty() && !request.seed && !is_given(input) && !input.range) {
      fail("the input {} has no file: give one, or --seed N to seed it; the model's inputs are {}",
           input.name, names_of(inputs));
    }
    if (!input.shape) {
      fail("the model declares no shape for the input {0}: give a file, or --shape {0}=SIZE,...",
           input.name);
    }
  }

  has_guessed_sizes_ = choose_sizes(inputs, sizes);
  for (const DeclaredInput& input : inputs) {
    if (!is_given(input)) {
      tensors_.push_back(seeded_tensor(input, sizes, request.seed.value_or(0)));
      has_seeded_values_ = true;
    }
  }
}

Results Inputs::run(const Session& session, const std::vector<std::string>& names) const {
  std::vector<tn_host_tensor> views;
  views.reserve(tensors_.size());
  for (const HostTensor& tensor : tensors_) {
    views.push_back(tensor.view());
  }
  try {
    return session.run(views, names);
  } catch (const Error& error) {
    std::string message = error.what();
    if (error.status() == TN_ERROR_OUT_OF_RANGE && has_seeded_values_) {
      message += "; --range sets the values of a seeded input";
    } else if (error.status() == TN_ERROR_INVALID_ARGUMENT && has_guessed_sizes_) {
      message += "; --dim and --shape set the sizes that were guessed";
    }
    throw Error(error.status(), message);
  }
}

}  // namespace tenon::cli
