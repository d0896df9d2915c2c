#include "hal/device/device.h"

#include <algorithm>

#include "hal/base/environment.h"
#include "hal/device/kernel_sources.h"
#include "hal/device/stream.h"
#include "hal/device/subgraph_compiler.h"
#include "hal/ir/schema.h"
#include "hal/portable/portable_source.h"

namespace tenon::hal {
namespace {

bool prefers_portable_kernels(Options& options) {
  const std::string variable = environment("TENON_KERNELS");
  const std::optional<std::string> option = options.take_text("kernels");
  const std::string choice = option.value_or(variable.empty() ? "native" : variable);
  if (choice != "native" && choice != "portable") {
    invalid("{} is \"{}\", not native or portable", option ? "the option kernels" : "TENON_KERNELS",
            choice);
  }
  return choice == "portable";
}

// Equal for two nodes exactly when one plan serves both.
class PlanKey {
 public:
  PlanKey(const KernelSource& source, const Schema& schema, const tn_driver_node& node) {
    append(&source);
    append(&schema);
    for (const tn_tensor_type& type : std::span(node.inputs, node.input_count)) {
      append_type(type);
    }
    for (const tn_tensor_type& type : std::span(node.outputs, node.output_count)) {
      append_type(type);
    }
    for (const tn_named_value& attribute : std::span(node.attributes, node.attribute_count)) {
      append_value(attribute.value);
    }
  }

  std::string bytes;

 private:
  template <typename T>
  void append(const T& item) {
    bytes.append(reinterpret_cast<const char*>(&item), sizeof(T));  // NOLINT(bugprone-sizeof-*)
  }

  void append_list(const int64_t* items, uint32_t count) {
    append(count);
    for (const int64_t item : std::span(items, count)) {
      append(item);
    }
  }

  void append_type(const tn_tensor_type& type) {
    append(type.dtype);
    append(type.layout);
    append_list(type.shape, type.rank);
    append_list(type.strides, type.rank);
  }

  void append_value(const tn_value& value) {
    if (value.kind == TN_VALUE_TEXT) {
      bytes.append(value.as.text).push_back('\0');
    } else if (value.kind == TN_VALUE_INTEGERS) {
      append_list(value.as.integers, value.count);
    } else {
      append(value.as);
    }
  }
};

}  // namespace

Ref<Device> Device::open(Runtime& runtime, std::string_view name, Options options) {
  return make_ref<Device>(runtime, runtime.choose_device(name), std::move(options));
}

Device::Device(Runtime& runtime, const Runtime::Choice& choice, Options options)
    : Object(object_kind), runtime_(runtime) {
  const int64_t limit = options.take_integer("memory_limit").value_or(INT64_MAX);
  if (limit < 0) {
    invalid("memory_limit is negative: {}", limit);
  }
  const bool is_portable_first = prefers_portable_kernels(options);

  driver_ = std::make_shared<DriverDevice>(choice.driver, choice.info, options);
  pool_ = std::make_shared<Pool>(driver_, Pool::Kind::device, limit);
  pinned_pool_ = std::make_shared<Pool>(driver_, Pool::Kind::pinned, INT64_MAX);

  sources_.push_back(make_native_source(driver_));
  sources_.push_back(make_portable_source(driver_));
  if (is_portable_first) {
    std::ranges::reverse(sources_);
  }
  sources_.push_back(SubgraphCompiler::open(driver_));
  sources_.push_back(make_host_function_source(driver_));
  std::erase(sources_, nullptr);
}

void Device::trim() {
  {
    const std::lock_guard lock(streams_mutex_);
    for (Stream* stream : streams_) {
      stream->drop_scratch();
    }
  }
  pool_->trim();
  pinned_pool_->trim();
}

void Device::add_stream(Stream& stream) {
  const std::lock_guard lock(streams_mutex_);
  streams_.insert(&stream);
}

void Device::remove_stream(Stream& stream) {
  const std::lock_guard lock(streams_mutex_);
  streams_.erase(&stream);
}

std::shared_ptr<const Plan> Device::plan(KernelSource& source, const Schema& schema,
                                         const tn_driver_node& node) {
  PlanKey key(source, schema, node);
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = plans_.find(key.bytes); found != plans_.end()) {
      if (std::shared_ptr<const Plan> plan = found->second.lock()) {
        return plan;
      }
    }
  }
  // Outside the lock, since it may compile. Two threads that race make one plan too many.
  std::shared_ptr<const Plan> plan = source.create_plan(schema, node);
  ++plans_created_;

  const std::lock_guard lock(mutex_);
  if (plans_.size() > 2 * plans_after_sweep_) {
    std::erase_if(plans_, [](const auto& entry) { return entry.second.expired(); });
    plans_after_sweep_ = plans_.size();
  }
  plans_.insert_or_assign(std::move(key.bytes), plan);
  return plan;
}

Ref<Device> Device::fallback_device(const std::string& name) {
  const std::lock_guard lock(mutex_);
  Ref<Device>& fallback = fallback_devices_[name];
  if (!fallback) {
    Ref<Device> opened = open(*runtime_, name, {});
    if (!opened->driver_->is_host_addressable()) {
      invalid("{} cannot stand for the host: it does not compute on host memory", name);
    }
    fallback = std::move(opened);
  }
  fallback->ensure_usable();
  return fallback;
}

std::optional<Value> Device::property(std::string_view name) {
  const Pool::Statistics memory = pool_->statistics();
  int64_t kernels_built = 0;
  for (const auto& source : sources_) {
    kernels_built += source->built_count();
  }
  const std::initializer_list<std::pair<std::string_view, int64_t>> numbers{
      {"alignment", limits().alignment},
      {"tail_padding", limits().tail_padding},
      {"host_addressable", driver_->is_host_addressable()},
      {"asynchronous", driver_->has_streams()},
      {"memory.limit", pool_->limit()},
      {"memory.in_use", memory.in_use},
      {"memory.cached", memory.cached},
      {"memory.peak", memory.peak},
      {"memory.requests", memory.requests},
      {"memory.allocations", memory.allocations},
      {"plans.created", plans_created_},
      {"kernels.built", kernels_built},
  };
  for (const auto& [known, number] : numbers) {
    if (name == known) {
      return number;
    }
  }
  if (name == "dtypes") {
    return limits().dtypes;
  }
  if (std::optional<Value> listed = describe_device(driver_->driver(), driver_->info(), name)) {
    return listed;
  }
  return driver_->query(std::string(name));
}

}  // namespace tenon::hal
