// Compiled parts of a model, and the state of one run through them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tenon/tenon.hpp>
#include <vector>

#include "bindings/models/onnx/sizes.h"

namespace tenon::models::onnx {

struct HostTensor {
  tn_tensor_type type;
  std::string_view bytes;
};

// Work that the importer does itself between two parts. It gives rows of integers.
using HostFunction = std::function<std::vector<int64_t>(const std::vector<HostTensor>&)>;

// A run numbers its tensors as slots: its random keys, its inputs, then the results of each part in
// turn.
struct Part {
  struct Input {
    std::optional<size_t> slot;
    Formula size;  // without a slot, it is this as an i64 scalar
  };
  struct Output {
    tn_dtype dtype;
    std::vector<Formula> shape;
  };
  // Adds a symbol after the launch: the number of rows that `function` gives, which fill one more
  // slot. Without a function, it is the element of the one argument.
  struct Count {
    std::vector<size_t> arguments;
    HostFunction function;
    int64_t row_length = 0;
  };

  Contract contract;
  std::vector<std::pair<size_t, std::string>> contents;  // what slots must hold for it to serve
  Operator compiled;                                     // null if it has no outputs
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::optional<Count> count;
  std::vector<size_t> spent_slots;  // that no later part uses
  std::string reason;               // why the graph was cut after it; empty for the last
};

using Parts = std::vector<std::shared_ptr<const Part>>;

// A device with the properties that every run needs.
struct Target {
  explicit Target(Device opened);

  Device device;
  bool is_host_addressable;
  bool needs_padding;
  uint64_t alignment;
};

// An output, in host memory that it owns.
struct Result {
  std::string name;
  tn_tensor_type type;
  void* data = nullptr;
  Memory memory;
  std::unique_ptr<std::byte[]> copy;
};

class Run {
 public:
  // The first slot has a key for the random nodes that have a seed, and one for the others.
  static constexpr int64_t seeded_key = 0;
  static constexpr int64_t unseeded_key = 1;
  static constexpr int64_t key_count = 2;

  // `number` counts the session's runs, and `entropy` is the session's own.
  Run(const Target& target, Stream stream, uint64_t number, uint64_t entropy);

  // `data` is borrowed until the stream is idle.
  void add_input(const tn_tensor_type& type, const void* data);
  void add_size(int64_t size) { sizes_.push_back(size); }
  [[nodiscard]] const std::vector<int64_t>& sizes() const { return sizes_; }

  // Launches the part that comes next, if it serves this run.
  bool try_launch(const Part& part);

  // Waits for a slot. The bytes stay for the whole run.
  std::string_view contents(size_t slot);

  // Waits for the outputs of the last part.
  std::vector<Result> finish(size_t output_count);

 private:
  struct Slot {
    tn_tensor_type type;
    const void* host = nullptr;
    Memory memory;
    std::unique_ptr<std::string> copy;  // what `host` points to, unless it is an input
  };

  void add_integers(const Dims& shape, std::span<const int64_t> values);
  const Memory& on_device(Slot& slot);
  void launch(const Part& part, const std::vector<int64_t>& terms);
  void count(const Part::Count& step);

  const Target& target_;
  Stream stream_;
  std::vector<Slot> slots_;
  std::vector<int64_t> sizes_;
};

}  // namespace tenon::models::onnx
