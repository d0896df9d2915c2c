// The entry points of onnx.h: check the arguments, call C++, turn an exception into a status.
#include <tenon/onnx.h>

#include <cstring>
#include <memory>
#include <span>

#include "bindings/models/boundary.h"
#include "bindings/models/onnx/session.h"
#include "bindings/models/options.h"

struct tn_session {
  static constexpr const char* kind = "session";
  static constexpr uint64_t own_tag = 0x544E'5345'5353'4931;
  uint64_t tag = own_tag;
  std::unique_ptr<tenon::models::onnx::Session> session;
};

struct tn_results {
  static constexpr const char* kind = "set of results";
  static constexpr uint64_t own_tag = 0x544E'5245'5355'4C31;
  uint64_t tag = own_tag;
  std::vector<tenon::models::onnx::Result> results;
};

namespace tenon::models {
namespace {

constexpr int64_t default_cache_size = 16;

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

// `open` gives the model's source, once the other arguments are known to be good.
template <typename Open>
tn_status load(tn_runtime* runtime, tn_device* device, const tn_named_value* options,
               uint32_t option_count, tn_session** out_session, const Open& open) {
  return to_status([&] {
    clear(out_session, "out_session");
    const auto shared_runtime = share_checked<Runtime>(runtime, "runtime", "schema.count");
    const auto shared_device = share_checked<Device>(device, "device", "memory.in_use");
    const Options given(
        options, option_count,
        {"cache_size", "folder", "fallback", "fallback_device", "skip_passes", "precision",
         "precision_dtype", "precision_lower", "precision_keep", "explain", "profile"});
    const int64_t cache_size = given.integer("cache_size").value_or(default_cache_size);
    if (cache_size < 1) {
      fail(TN_ERROR_INVALID_ARGUMENT, "cache_size is {}, but must be at least 1", cache_size);
    }
    NamedValues compile_options;
    for (const tn_named_value& option : std::span(options, option_count)) {
      const std::string name = option.name;
      if (name != "cache_size" && name != "folder") {
        compile_options.push_back({name, Value::from_c(option.value)});
      }
    }
    onnx::Source source = open();
    if (const std::optional<std::string> folder = given.text("folder")) {
      source.folder = folder;
    }
    auto handle = std::make_unique<tn_session>();
    handle->session = std::make_unique<onnx::Session>(shared_runtime, shared_device, source,
                                                      compile_options, cache_size);
    *out_session = handle.release();
  });
}

}  // namespace

extern "C" {

TN_EXPORT tn_status tn_session_load(tn_runtime* runtime, tn_device* device, const char* path,
                                    const tn_named_value* options, uint32_t option_count,
                                    tn_session** out_session) {
  return load(runtime, device, options, option_count, out_session, [&] {
    require(path, "path");
    return onnx::Source{std::make_shared<const Mapping>(std::string(path)), path, folder_of(path)};
  });
}

TN_EXPORT tn_status tn_session_load_bytes(tn_runtime* runtime, tn_device* device, const void* bytes,
                                          uint64_t size, const tn_named_value* options,
                                          uint32_t option_count, tn_session** out_session) {
  return load(runtime, device, options, option_count, out_session, [&] {
    onnx::Source source;
    if (size != 0) {
      require(bytes, "bytes");
      source.file = std::make_shared<const Mapping>(size);
      std::memcpy(source.file->data(), bytes, size);
    }
    return source;
  });
}

TN_EXPORT void tn_session_release(tn_session* session) {
  release(session);
}

TN_EXPORT tn_status tn_session_query(tn_session* session, const char* name, tn_value* out_value) {
  return to_status([&] { query(*checked(session).session, name, out_value); });
}

TN_EXPORT tn_status tn_session_query_item(tn_session* session, const char* name, uint64_t index,
                                          tn_value* out_value) {
  return to_status([&] { query(*checked(session).session, name, out_value, index); });
}

TN_EXPORT tn_status tn_session_get_part(tn_session* session, uint64_t index,
                                        tn_operator** out_operator) {
  return to_status([&] {
    clear(out_operator, "out_operator");
    const std::shared_ptr<const onnx::Part> part = checked(session).session->part(index);
    tn_retain(part->compiled.get());
    *out_operator = part->compiled.get();
  });
}

TN_EXPORT tn_status tn_session_run(tn_session* session, const tn_host_tensor* inputs,
                                   uint32_t input_count, const char* const* output_names,
                                   uint32_t output_count, tn_results** out_results) {
  return to_status([&] {
    clear(out_results, "out_results");
    onnx::Session& self = *checked(session).session;
    for (uint32_t index = 0; index < input_count; ++index) {
      require(inputs, "inputs");
      require(inputs[index].name, "the name of an input");
    }
    onnx::Names names;
    for (uint32_t index = 0; index < output_count; ++index) {
      require(static_cast<const void*>(output_names), "output_names");
      require(output_names[index], "the name of an output");
      names.emplace_back(output_names[index]);
    }
    auto handle = std::make_unique<tn_results>();
    handle->results = self.run({inputs, input_count}, names);
    *out_results = handle.release();
  });
}

TN_EXPORT tn_status tn_results_get(tn_results* results, uint32_t index,
                                   tn_host_tensor* out_tensor) {
  return to_status([&] {
    const std::vector<onnx::Result>& all = checked(results).results;
    require(out_tensor, "out_tensor");
    if (index >= all.size()) {
      fail(TN_ERROR_INVALID_ARGUMENT, "there are {} results, and no result {}", all.size(), index);
    }
    *out_tensor = {all[index].name.c_str(), all[index].data, all[index].type};
  });
}

TN_EXPORT void tn_results_release(tn_results* results) {
  release(results);
}

}  // extern "C"

}  // namespace tenon::models
