// The queue over a driver's own stream.
//
// Work is grouped into batches, each ended by an event. A thread waits for the oldest event, frees
// what its batch held and completes its marker. So time-outs, polling and the release of memory
// need nothing of a driver but a blocking wait. When that thread finds work with no event behind
// it, it records one: a busy stream gets few events, and an idle one holds on to nothing.
#include <cstring>
#include <deque>
#include <thread>
#include <unordered_map>
#include <utility>

#include "hal/base/retention.h"
#include "hal/device/queue.h"

namespace tenon::hal {
namespace {

constexpr int64_t fault_word_size = sizeof(uint32_t);

// Code n stands for name n - 1. There is one entry for each distinct name, for good.
struct FaultNames {
  std::mutex mutex;
  std::vector<std::string> names;
  std::unordered_map<std::string, uint32_t> codes;
};

FaultNames& fault_names() {
  static auto* const names = new FaultNames();
  return *names;
}

Error describe_fault(uint32_t code) {
  FaultNames& known = fault_names();
  const std::lock_guard lock(known.mutex);
  const std::string node = code <= known.names.size() ? known.names[code - 1] : "a kernel";
  return {TN_ERROR_OUT_OF_RANGE, node + ": an index is out of range"};
}

class NativeQueue final : public Queue {
 public:
  NativeQueue(std::shared_ptr<DriverDevice> device, Pool& pinned_pool,
              std::optional<uint64_t> imported_handle)
      : device_(std::move(device)),
        streams_(device_->extensions().streams),
        pinned_pool_(pinned_pool.shared_from_this()),
        is_imported_(imported_handle.has_value()),
        stream_(open_stream(imported_handle)),
        own_event_(device_->events().keep(device_, false)),
        fault_word_(allocate_fault_word()),
        thread_([this] { retire_batches(); }) {}

  ~NativeQueue() override {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  Mode mode() const override { return Mode::native; }

  void submit(Command command, bool may_fault) override {
    // Taken before the lock, because the pool may wait for this queue's thread.
    std::shared_ptr<Block> fault_copy = may_fault ? pinned_pool_->take(fault_word_size) : nullptr;
    const std::lock_guard lock(mutex_);
    if (known_failure_) {
      throw Error(*known_failure_);
    }
    if (open_.fault_copy == nullptr) {
      open_.fault_copy = std::move(fault_copy);
    }
    run(std::move(command));
  }

  std::shared_ptr<Marker> mark(bool is_timing) override {
    if (is_timing) {
      const std::shared_ptr<NativeEvent> event = device_->events().keep(device_, true);
      const std::lock_guard lock(mutex_);
      return close_batch(event, true);
    }
    std::unique_lock lock(mutex_);
    // An imported stream may hold its owner's work, of which this queue knows nothing.
    if (!is_imported_ && open_.is_empty()) {
      return last_marker_;
    }
    if (const std::shared_ptr<NativeEvent> event = device_->events().borrow(device_)) {
      return close_batch(event, false);
    }
    changed_.wait(lock, [&] { return !is_own_event_busy_; });
    return close_batch(nullptr, false);
  }

  void synchronize(uint64_t timeout_ns) override {
    std::unique_lock lock(mutex_);
    std::shared_ptr<Marker> marker = last_marker_;
    if (is_imported_ || !open_.is_empty()) {
      if (const std::shared_ptr<NativeEvent> event = device_->events().borrow(device_)) {
        marker = close_batch(event, false);
      } else {
        // With no event to spare, the thread closes the batch when its turn comes. Waiting for that
        // through the marker, not here, keeps the time-out.
        open_.early_marker =
            open_.early_marker != nullptr ? open_.early_marker : std::make_shared<Marker>();
        marker = open_.early_marker;
        changed_.notify_all();
      }
    }
    lock.unlock();
    marker->synchronize(timeout_ns);
  }

  void wait(std::shared_ptr<Marker> marker, Wait kind) override {
    std::shared_ptr<NativeEvent> event = marker->native_event();
    const bool device_can_wait = event != nullptr && event->device == device_.get();
    if (!device_can_wait) {
      marker->outcome();
    }
    const std::lock_guard lock(mutex_);
    if (kind == Wait::with_failure) {
      open_.awaited.push_back(marker);
      changed_.notify_all();
    }
    if (device_can_wait) {
      run([this, event = std::move(event)](const CommandTarget& target) {
        device_->call(streams_.wait_event, target.stream, event->handle);
      });
    }
  }

  void clear_failure() override {
    if (!mark(false)->outcome()) {
      return;
    }
    // A failed queue refuses new work, so it drains.
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return open_.is_empty() && batches_.empty(); });
    device_->ensure_usable();
    zero_fault_word(*fault_word_);
    known_failure_.reset();
    retired_failure_.reset();
    last_marker_ = complete_marker();
  }

  bool is_own_thread() const override { return std::this_thread::get_id() == thread_.get_id(); }
  tn_driver_stream* native_stream() const override { return stream_.get(); }

 private:
  struct Batch {
    std::vector<Command> commands;
    std::vector<std::shared_ptr<Marker>> awaited;
    std::shared_ptr<Block> fault_copy;   // receives the fault word, if a command may set it
    std::optional<Error> failure;        // of a submission
    std::shared_ptr<NativeEvent> event;  // null if recording failed
    std::shared_ptr<Marker> marker;
    std::shared_ptr<Marker> early_marker;  // given out before the batch was closed
    bool uses_own_event = false;
    bool may_still_run = false;

    bool is_empty() const { return commands.empty() && awaited.empty() && early_marker == nullptr; }
  };

  static std::shared_ptr<Marker> complete_marker() {
    auto marker = std::make_shared<Marker>();
    marker->complete(std::nullopt);
    return marker;
  }

  std::shared_ptr<tn_driver_stream> open_stream(std::optional<uint64_t> imported_handle) const {
    tn_driver_stream* stream = nullptr;
    if (imported_handle) {
      device_->call(device_->extensions().native_handles.import_stream, *imported_handle, &stream);
    } else {
      device_->call(streams_.create_stream, &stream);
    }
    return {stream,
            [this](tn_driver_stream* idle) { device_->dispose(streams_.destroy_stream, idle); }};
  }

  std::shared_ptr<Block> allocate_fault_word() const {
    Allocation allocation{.size = fault_word_size + device_->limits().tail_padding};
    device_->call(device_->table().allocate, allocation.size, &allocation.buffer);
    std::shared_ptr<Block> word = adopt_buffer(device_, allocation);
    zero_fault_word(*word);
    return word;
  }

  void zero_fault_word(const Block& word) const {
    const uint32_t zero = 0;
    device_->call(device_->table().write, nullptr, tn_driver_binding{word.buffer, 0}, &zero,
                  sizeof(zero));
  }

  // The lock is held. A command that fails may have enqueued part of its work, so it is kept too.
  void run(Command command) {
    const Command& kept = open_.commands.emplace_back(std::move(command));
    changed_.notify_all();
    try {
      kept({stream_.get(), {fault_word_->buffer, 0}});
    } catch (...) {
      note_failure(open_, current_error());
      throw;
    }
  }

  void note_failure(Batch& batch, const Error& failure) {
    batch.failure = batch.failure.value_or(failure);
    known_failure_ = known_failure_.value_or(failure);
  }

  // The lock is held. Without an event it uses the queue's own, which other streams never see, so
  // that a driver with few events cannot stall the queue.
  std::shared_ptr<Marker> close_batch(const std::shared_ptr<NativeEvent>& event, bool is_timing) {
    last_marker_ = std::make_shared<Marker>(event, is_timing);
    Batch& batch = batches_.emplace_back(std::exchange(open_, {}));
    batch.marker = last_marker_;
    batch.uses_own_event = event == nullptr;
    is_own_event_busy_ = is_own_event_busy_ || batch.uses_own_event;
    read_fault_word(batch);
    try {
      batch.event = batch.uses_own_event ? own_event_ : event;
      record_event(batch);
    } catch (const Error& error) {
      // Nothing can ever say that the work has ended.
      device_->declare_lost(error);
      batch.event = nullptr;
      batch.may_still_run = error.status() != TN_ERROR_DEVICE_LOST;
      note_failure(batch, {TN_ERROR_DEVICE_LOST, error.what()});
    }
    changed_.notify_all();
    return last_marker_;
  }

  // Tries twice, since without an event the batch's memory can never be freed.
  void record_event(Batch& batch) {
    try {
      device_->call(streams_.record_event, stream_.get(), batch.event->handle);
    } catch (const Error& error) {
      if (error.status() == TN_ERROR_DEVICE_LOST) {
        throw;
      }
      note_failure(batch, error);
      device_->call(streams_.record_event, stream_.get(), batch.event->handle);
    }
  }

  void read_fault_word(Batch& batch) {
    if (batch.fault_copy == nullptr) {
      return;
    }
    std::memset(batch.fault_copy->host, 0, fault_word_size);
    try {
      device_->call(device_->table().read, stream_.get(), tn_driver_binding{fault_word_->buffer, 0},
                    batch.fault_copy->host, fault_word_size);
    } catch (const Error& error) {
      note_failure(batch, error);
    }
  }

  // Blocks until the batch's work has ended, and gives its first failure.
  std::optional<Error> finish(const Batch& batch) const {
    std::optional<Error> own_failure;
    try {
      if (batch.event != nullptr) {
        device_->call(streams_.synchronize_event, batch.event->handle);
      }
    } catch (...) {
      own_failure = current_error();
    }
    for (const std::shared_ptr<Marker>& marker : batch.awaited) {
      if (std::optional<Error> inherited = marker->outcome()) {
        return inherited;
      }
    }
    if (!own_failure && batch.event != nullptr && batch.fault_copy != nullptr) {
      uint32_t code = 0;
      std::memcpy(&code, batch.fault_copy->host, sizeof(code));
      own_failure = code == 0 ? std::nullopt : std::optional(describe_fault(code));
    }
    return own_failure ? own_failure : batch.failure;
  }

  void retire_batches() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return is_stopping_ || !batches_.empty() || !open_.is_empty(); });
      if (batches_.empty() && open_.is_empty()) {
        return;
      }
      if (batches_.empty()) {
        close_idle_batch();
      }
      // The emptied entry stays in place until the marker is complete, to show that work remains.
      Batch batch = std::move(batches_.front());
      lock.unlock();
      const std::optional<Error> failure = finish(batch);
      const std::shared_ptr<Marker> marker = batch.marker;
      const std::shared_ptr<Marker> early_marker = batch.early_marker;
      const bool used_own_event = batch.uses_own_event;
      if (batch.may_still_run) {
        keep_for_ever(std::make_shared<Batch>(std::move(batch)));
        keep_for_ever(fault_word_);
        keep_for_ever(stream_);
      }
      batch = {};
      lock.lock();

      if (failure) {
        retired_failure_ = retired_failure_.value_or(*failure);
        known_failure_ = retired_failure_;
      }
      marker->complete(retired_failure_);
      if (early_marker != nullptr) {
        early_marker->complete(retired_failure_);
      }
      batches_.pop_front();
      is_own_event_busy_ = is_own_event_busy_ && !used_own_event;
      changed_.notify_all();
    }
  }

  // Prefers a fresh event, since another stream can wait for the marker only through one.
  void close_idle_batch() {
    std::shared_ptr<NativeEvent> event;
    try {
      event = device_->events().borrow(device_);
    } catch (const Error&) {
      event = nullptr;
    }
    close_batch(event, false);
  }

  std::shared_ptr<DriverDevice> device_;
  const tn_streams_extension& streams_;
  std::shared_ptr<Pool> pinned_pool_;
  bool is_imported_;
  std::shared_ptr<tn_driver_stream> stream_;
  std::shared_ptr<NativeEvent> own_event_;
  std::shared_ptr<Block> fault_word_;

  std::mutex mutex_;  // also keeps the calls that submit to the stream from overlapping
  std::condition_variable changed_;
  Batch open_;
  std::deque<Batch> batches_;
  std::shared_ptr<Marker> last_marker_ = complete_marker();
  std::optional<Error> known_failure_;    // refuses submissions
  std::optional<Error> retired_failure_;  // of the batches that have ended
  bool is_own_event_busy_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Queue> make_native_queue(std::shared_ptr<DriverDevice> device, Pool& pinned_pool,
                                         std::optional<uint64_t> imported_handle) {
  return std::make_unique<NativeQueue>(std::move(device), pinned_pool, imported_handle);
}

uint32_t fault_code(const std::string& node_name) {
  FaultNames& known = fault_names();
  const std::lock_guard lock(known.mutex);
  const auto next = static_cast<uint32_t>(known.names.size() + 1);
  const auto [entry, is_new] = known.codes.try_emplace(node_name, next);
  if (is_new) {
    known.names.push_back(node_name);
  }
  return entry->second;
}

}  // namespace tenon::hal
