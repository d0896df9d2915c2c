// A model on a device: its compiled parts, and the runs that choose among them.
#pragma once

#include <tenon/onnx.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "bindings/models/onnx/compiler.h"
#include "bindings/models/onnx/proto.h"
#include "bindings/models/onnx/run.h"

namespace tenon::models::onnx {

struct Route;

class Session {
 public:
  Session(const Runtime& runtime, const Device& device, const Source& source,
          const NamedValues& compile_options, size_t cache_size);

  std::vector<Result> run(std::span<const tn_host_tensor> inputs, const Names& output_names);

  // As onnx.h lists them. In properties.cpp.
  Value property(std::string_view name);
  Value property(std::string_view name, uint64_t index);
  std::shared_ptr<const Part> part(uint64_t index);

 private:
  // Runs that agree in this differ only in sizes and data.
  struct Signature {
    std::vector<int64_t> ranks;  // for each input of the graph; -1 if it is not given
    Names outputs;
    bool operator==(const Signature&) const = default;
  };

  struct Request {
    std::vector<const tn_host_tensor*> inputs;  // for each of the graph's, or null
    Signature signature;
  };

  // The parts that one run went through. Several share the parts that they start with.
  struct Path {
    Signature signature;
    Parts parts;
  };

  struct Latest {
    Parts parts;
    std::vector<int64_t> sizes;
  };

  [[nodiscard]] Request read_request(std::span<const tn_host_tensor> inputs,
                                     const Names& output_names) const;
  void start(const Request& request, Run& run) const;
  [[nodiscard]] Contract first_contract(const Request& request) const;
  void compile_ahead();

  bool follow_cache(const Signature& signature, Run& run, Parts& taken);
  void import(const Request& request, Run& run, Route& route, bool has_data);
  void remember(const Signature& signature, const Parts& parts, const Run& run);
  // Without the parts that launch nothing.
  Latest latest();

  Stream take_stream();

  ModelProto model_;
  Compiler compiler_;
  size_t cache_size_;
  uint64_t entropy_;
  std::atomic<uint64_t> run_count_ = 0;
  std::unordered_map<std::string_view, size_t> input_indices_;
  std::vector<const ValueInfo*> required_inputs_;
  std::unordered_set<std::string_view> value_names_;

  std::mutex import_mutex_;                         // so that runs which miss together compile once
  std::mutex mutex_;                                // guards the rest
  std::vector<std::shared_ptr<const Path>> paths_;  // the latest first
  Latest latest_;
  std::vector<Stream> idle_streams_;
};

}  // namespace tenon::models::onnx
