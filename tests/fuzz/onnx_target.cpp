// An input is an ONNX file, beside one file of external data. What loads is also run.
#include <tenon/onnx.h>

#include <memory>
#include <span>
#include <sstream>

#include "tests/fuzz/onnx_mutations.h"
#include "tests/fuzz/onnx_notation.h"
#include "tests/models/seeded_checkpoint.h"

namespace tenon::fuzz {

// Generated: the name and the text of onnx_seeds.txt.
std::span<const std::pair<std::string_view, std::string_view>> onnx_seed_files();

namespace {

constexpr int64_t largest_input = 1 << 16;

// A line that starts with a space continues the one before.
Seeds make_onnx_seeds() {
  std::vector<std::string> notations;
  std::istringstream lines(std::string(onnx_seed_files().front().second));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(' ')) {
      notations.back() += line;
    } else if (!line.empty() && !line.starts_with('#')) {
      notations.push_back(line);
    }
  }
  Seeds seeds;
  for (const std::string& notation : notations) {
    seeds.push_back(onnx_model(notation));
  }
  return seeds;
}

std::string data_folder() {
  static const testing::TemporaryFolder folder;
  if (std::filesystem::is_empty(folder.path())) {
    // Long enough for a weight that is mapped and not copied.
    testing::write_file(folder.path() / "data", std::string(1 << 17, '\1'));
  }
  return folder.path();
}

class FuzzedSession {
 public:
  explicit FuzzedSession(std::string_view model) {
    const NamedValues options{{"folder", data_folder()}};
    tn_session* loaded = nullptr;
    check(tn_session_load_bytes(shared_runtime().get(), shared_cpu().get(), model.data(),
                                model.size(), to_c(options).data(), count_of(options), &loaded));
    session_.reset(loaded);
  }

  // Each size that the model leaves open is `open_size`. Asking for every node's result first lets
  // the device's limit stop a model whose work is vast, which fusion would hide.
  void run(int64_t open_size) {
    if (!make_inputs(open_size)) {
      return;
    }
    if (count("node") > 1) {
      run_for(inner_values());
    }
    run_for({});
  }

 private:
  Value item(const char* name, uint64_t index) const {
    tn_value value{};
    check(tn_session_query_item(session_.get(), name, index, &value));
    return Value::from_c(value);
  }

  [[nodiscard]] uint64_t count(const std::string& list) const {
    tn_value value{};
    check(tn_session_query(session_.get(), (list + ".count").c_str(), &value));
    return value.as.integer;
  }

  [[nodiscard]] std::vector<std::string> inner_values() const {
    std::vector<std::string> names;
    for (uint64_t node = 0; node < count("node"); ++node) {
      std::istringstream lines(item("node.outputs", node).text());
      for (std::string name; std::getline(lines, name);) {
        // A sequence cannot be a result.
        if (!name.empty() && !name.starts_with("list")) {
          names.push_back(name);
        }
      }
    }
    return names;
  }

  // Elements of 0 and 1 are valid as indices, masks and lengths.
  bool make_inputs(int64_t open_size) {
    feeds_.clear();
    for (uint64_t index = 0; index < count("input"); ++index) {
      const auto dtype = static_cast<tn_dtype>(item("input.dtype", index).integer());
      Dims shape = item("input.shape", index).integers();
      int64_t elements = 1;
      for (int64_t& size : shape) {
        size = size <= 0 ? open_size : size;
        if (__builtin_mul_overflow(elements, size, &elements) || elements > largest_input) {
          return false;
        }
      }
      Feed& feed = feeds_.emplace_back();
      feed = {item("input.name", index).text(), dense(dtype, shape)};
      feed.bytes.resize(dense_size(feed.type));
      for (int64_t element = 0; element < elements; element += 2) {
        const bool is_float = TN_DTYPE_CODE(dtype) == TN_CODE_FLOAT;
        const uint64_t width = dtype_size(dtype);
        feed.bytes[(element * width) + (is_float ? width - 1 : 0)] = is_float ? 0x3F : 1;
      }
    }
    return true;
  }

  void run_for(const std::vector<std::string>& outputs) {
    std::vector<tn_host_tensor> inputs;
    for (const Feed& feed : feeds_) {
      inputs.push_back({feed.name.c_str(), feed.bytes.data(), feed.type});
    }
    std::vector<const char*> names;
    for (const std::string& name : outputs) {
      names.push_back(name.c_str());
    }
    tn_results* results = nullptr;
    check(tn_session_run(session_.get(), inputs.data(), count_of(inputs), names.data(),
                         count_of(names), &results));
    tn_results_release(results);
  }

  struct Feed {
    std::string name;
    tn_tensor_type type;
    std::vector<char> bytes;
  };

  std::unique_ptr<tn_session, void (*)(tn_session*)> session_{nullptr, tn_session_release};
  std::vector<Feed> feeds_;
};

void run_onnx(std::string_view input) {
  FuzzedSession session(input);
  session.run(3);
  session.run(4);
}

}  // namespace

const Target onnx_target{"onnx", make_onnx_seeds, mutate_onnx, run_onnx};

}  // namespace tenon::fuzz
