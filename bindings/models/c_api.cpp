// The entry points of model.h: check the arguments, call C++, turn an exception into a status.
#include <tenon/model.h>

#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <tenon/tenon.hpp>
#include <utility>

#include "bindings/models/boundary.h"
#include "bindings/models/model.h"
#include "bindings/models/options.h"
#include "bindings/models/report.h"
#include "bindings/models/sampler.h"
#include "bindings/models/sequence.h"

struct tn_model {
  static constexpr const char* kind = "model";
  static constexpr uint64_t own_tag = 0x544E'4D4F'4445'4C31;
  uint64_t tag = own_tag;
  std::shared_ptr<tenon::models::Model> model;
};

struct tn_sequence {
  static constexpr const char* kind = "sequence";
  static constexpr uint64_t own_tag = 0x544E'5345'5155'4531;
  uint64_t tag = own_tag;
  std::unique_ptr<tenon::models::Sequence> sequence;
};

struct tn_sampler {
  static constexpr const char* kind = "sampler";
  static constexpr uint64_t own_tag = 0x544E'5341'4D50'4C31;
  uint64_t tag = own_tag;
  tenon::models::Sampling sampling;
  std::mt19937_64 generator;
  std::mutex mutex;
};

namespace tenon::models {
namespace {

ModelSettings read_model_settings(const Options& options) {
  ModelSettings settings{.weights = WeightFormat::named(options.text("weights").value_or("f32"))};
  if (const auto fallback = options.integer("fallback")) {
    settings.compile_options.push_back({"fallback", *fallback});
  }
  if (const auto host = options.text("fallback_device")) {
    settings.compile_options.push_back({"fallback_device", *host});
  }
  return settings;
}

tn_dtype read_cache_dtype(const Options& options) {
  const std::string cache = options.text("cache").value_or("f32");
  if (cache != "f32" && cache != "f16") {
    fail(TN_ERROR_INVALID_ARGUMENT, "cache is '{}', but must be f32 or f16", cache);
  }
  return dtype_from_name(cache);
}

}  // namespace

// C linkage gives these the header's names, whatever namespace they are in.
extern "C" {

TN_EXPORT tn_status tn_model_load(tn_runtime* runtime, tn_device* device, const char* folder,
                                  const tn_named_value* options, uint32_t option_count,
                                  tn_model** out_model) {
  return tn_model_load_share(runtime, device, nullptr, folder, options, option_count, out_model);
}

TN_EXPORT tn_status tn_model_load_share(tn_runtime* runtime, tn_device* device, tn_comm* comm,
                                        const char* folder, const tn_named_value* options,
                                        uint32_t option_count, tn_model** out_model) {
  return to_status([&] {
    clear(out_model, "out_model");
    const auto shared_runtime = share_checked<Runtime>(runtime, "runtime", "schema.count");
    const auto shared_device = share_checked<Device>(device, "device", "memory.in_use");
    require(folder, "folder");
    const Options given(options, option_count, {"weights", "fallback", "fallback_device"});
    ModelSettings settings = read_model_settings(given);
    if (comm != nullptr) {
      settings.comm = share_checked<Comm>(comm, "comm", "local_rank");
    }
    auto handle = std::make_unique<tn_model>();
    handle->model =
        std::make_shared<Model>(shared_runtime, shared_device, folder, std::move(settings));
    *out_model = handle.release();
  });
}

TN_EXPORT void tn_model_release(tn_model* model) {
  release(model);
}

TN_EXPORT tn_status tn_model_query(tn_model* model, const char* name, tn_value* out_value) {
  return to_status([&] { query(*checked(model).model, name, out_value); });
}

TN_EXPORT tn_status tn_sequence_create(tn_model* model, const tn_named_value* options,
                                       uint32_t option_count, tn_sequence** out_sequence) {
  return to_status([&] {
    clear(out_sequence, "out_sequence");
    const std::shared_ptr<Model>& shared = checked(model).model;
    const Options given(options, option_count, {"cache", "capacity"});
    auto handle = std::make_unique<tn_sequence>();
    handle->sequence =
        std::make_unique<Sequence>(shared, read_cache_dtype(given), given.integer("capacity"));
    *out_sequence = handle.release();
  });
}

TN_EXPORT void tn_sequence_release(tn_sequence* sequence) {
  release(sequence);
}

TN_EXPORT tn_status tn_sequence_query(tn_sequence* sequence, const char* name,
                                      tn_value* out_value) {
  return to_status([&] { query(*checked(sequence).sequence, name, out_value); });
}

TN_EXPORT tn_status tn_sequence_feed(tn_sequence* sequence, const int64_t* tokens,
                                     uint64_t token_count, float* out_logits, uint64_t logit_rows) {
  return to_status([&] {
    Sequence& target = *checked(sequence).sequence;
    if (token_count != 0) {
      require(tokens, "tokens");
    }
    if (logit_rows != 0) {
      require(out_logits, "out_logits");
    }
    target.feed({tokens, token_count}, out_logits, logit_rows);
  });
}

TN_EXPORT tn_status tn_sequence_rewind(tn_sequence* sequence, uint64_t length) {
  return to_status([&] { checked(sequence).sequence->rewind(length); });
}

TN_EXPORT tn_status tn_sampler_create(const tn_named_value* options, uint32_t option_count,
                                      tn_sampler** out_sampler) {
  return to_status([&] {
    clear(out_sampler, "out_sampler");
    const Options given(options, option_count, {"temperature", "top_k", "top_p", "seed"});
    auto handle = std::make_unique<tn_sampler>();
    Sampling& sampling = handle->sampling;
    sampling.temperature = given.real("temperature").value_or(sampling.temperature);
    sampling.top_k = given.integer("top_k").value_or(sampling.top_k);
    sampling.top_p = given.real("top_p").value_or(sampling.top_p);
    check_sampling(sampling);
    handle->generator.seed(static_cast<uint64_t>(given.integer("seed").value_or(0)));
    *out_sampler = handle.release();
  });
}

TN_EXPORT void tn_sampler_release(tn_sampler* sampler) {
  release(sampler);
}

TN_EXPORT tn_status tn_sampler_sample(tn_sampler* sampler, const float* logits,
                                      uint64_t logit_count, int64_t* out_token) {
  return to_status([&] {
    tn_sampler& self = checked(sampler);
    require(logits, "logits");
    require(out_token, "out_token");
    const std::scoped_lock lock(self.mutex);
    // A call that is refused must not use up a draw. The standard fixes the generator's output but
    // not a distribution's, so the top 53 bits are scaled here.
    std::mt19937_64 advanced = self.generator;
    const double uniform = static_cast<double>(advanced() >> 11) * 0x1p-53;
    *out_token = sample(self.sampling, {logits, logit_count}, uniform);
    self.generator = advanced;
  });
}

}  // extern "C"

}  // namespace tenon::models
