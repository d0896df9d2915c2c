#include "hal/device/driver_device.h"

#include <bit>

#include "hal/base/dtype.h"
#include "hal/base/log.h"

namespace tenon::hal {
namespace {

// Far above any chip's alignment or padding, and small enough never to overflow a size.
constexpr int64_t largest_limit = 1 << 20;

template <typename Table, typename... Members>
Table table_or_nulls(const DriverDevice& device, const char* name, Members... required) {
  return device.find_extension<Table>(name, required...).value_or(Table{});
}

}  // namespace

DriverDevice::DriverDevice(std::shared_ptr<Driver> driver, DeviceInfo info, const Options& options)
    : driver_(std::move(driver)), info_(std::move(info)), table_(&driver_->load()) {
  driver_->note_opening();
  const std::vector<tn_named_value> given = options.remaining();
  tn_driver_device* opened = nullptr;
  try {
    call_foreign([&] {
      return table_->open(info_.index, given.data(), static_cast<uint32_t>(given.size()), &opened);
    });
  } catch (const Error& error) {
    throw error.within(info_.name);
  }
  handle_ = {opened, Closer{table_}};
  read_limits();
  read_extensions();
}

void DriverDevice::Closer::operator()(tn_driver_device* device) const noexcept {
  try {
    table->close(device);
  } catch (...) {
    log_escape();
  }
}

void DriverDevice::log_escape() noexcept {
  write_log(TN_LOG_ERROR, "an exception escaped from a driver while it destroyed something");
}

int64_t DriverDevice::query_size(const char* name, int64_t fallback) const {
  const Value value = query(name).value_or(fallback);
  const auto* size = std::get_if<int64_t>(&value);
  if (size == nullptr || *size < fallback || *size > largest_limit) {
    fail(TN_ERROR_DRIVER, "{}: its {} must be an integer from {} to {}", info_.name, name, fallback,
         largest_limit);
  }
  return *size;
}

void DriverDevice::read_limits() {
  limits_.alignment = query_size("alignment", 1);
  limits_.tail_padding = query_size("tail_padding", 0);
  limits_.copy_alignment = query_size("copy_alignment", 1);
  if (!std::has_single_bit(static_cast<uint64_t>(limits_.alignment))) {
    fail(TN_ERROR_DRIVER, "{}: its alignment, {}, is no power of two", info_.name,
         limits_.alignment);
  }
  const Value dtypes =
      query("dtypes").value_or(std::vector<int64_t>(all_dtypes().begin(), all_dtypes().end()));
  if (!std::holds_alternative<std::vector<int64_t>>(dtypes)) {
    fail(TN_ERROR_DRIVER, "{}: its dtypes must be a list of integers", info_.name);
  }
  limits_.dtypes = std::get<std::vector<int64_t>>(dtypes);
}

void DriverDevice::read_extensions() {
  using Streams = tn_streams_extension;
  extensions_.streams = table_or_nulls<Streams>(
      *this, TN_EXTENSION_STREAMS, &Streams::create_stream, &Streams::destroy_stream,
      &Streams::create_event, &Streams::destroy_event, &Streams::record_event, &Streams::wait_event,
      &Streams::synchronize_event);
  extensions_.timestamps = table_or_nulls<tn_timestamps_extension>(
      *this, TN_EXTENSION_TIMESTAMPS, &tn_timestamps_extension::elapsed);
  extensions_.batch = table_or_nulls<tn_batch_extension>(*this, TN_EXTENSION_BATCH,
                                                         &tn_batch_extension::launch_batch);
  extensions_.host_memory = table_or_nulls<tn_host_memory_extension>(
      *this, TN_EXTENSION_HOST_MEMORY, &tn_host_memory_extension::host_address,
      &tn_host_memory_extension::import_host);
  extensions_.pinned_memory = table_or_nulls<tn_pinned_memory_extension>(
      *this, TN_EXTENSION_PINNED_MEMORY, &tn_pinned_memory_extension::allocate_pinned,
      &tn_pinned_memory_extension::free_pinned);
  extensions_.native_handles =
      table_or_nulls<tn_native_handles_extension>(*this, TN_EXTENSION_NATIVE_HANDLES);
  extensions_.packing = table_or_nulls<tn_packing_extension>(*this, TN_EXTENSION_PACKING,
                                                             &tn_packing_extension::choose_layout,
                                                             &tn_packing_extension::pack);
  extensions_.operand_order = table_or_nulls<tn_operand_order_extension>(
      *this, TN_EXTENSION_OPERAND_ORDER, &tn_operand_order_extension::choose_order);
}

const void* DriverDevice::find_extension_table(const char* name) const {
  return table_->find_extension == nullptr ? nullptr : ask(table_->find_extension, name);
}

void DriverDevice::refuse_incomplete(const char* extension) const {
  fail(TN_ERROR_DRIVER, "{}: its extension {} is incomplete", info_.name, extension);
}

std::optional<Value> DriverDevice::query(const std::string& name) const {
  tn_value value{};
  try {
    call(table_->query, name.c_str(), &value);
  } catch (const Error& error) {
    if (error.status() == TN_ERROR_NOT_FOUND) {
      return std::nullopt;
    }
    throw;
  }
  return copy_value(name, value);
}

bool DriverDevice::supports(tn_dtype dtype) const {
  return std::ranges::find(limits_.dtypes, int64_t{dtype}) != limits_.dtypes.end();
}

Error DriverDevice::attribute(const Error& error) const {
  if (error.status() == TN_ERROR_DEVICE_LOST) {
    declare_lost(error);
  }
  return error.within(info_.name);
}

void DriverDevice::declare_lost(const Error& cause) const noexcept {
  const std::lock_guard lock(loss_mutex_);
  if (!is_lost_) {
    loss_ = cause;
    is_lost_ = true;
  }
}

void DriverDevice::refuse_use() const {
  driver_->refuse_if_orphaned();
  fail(TN_ERROR_DEVICE_LOST, "{} is lost: {}", info_.name, loss_ ? loss_->what() : "");
}

}  // namespace tenon::hal
