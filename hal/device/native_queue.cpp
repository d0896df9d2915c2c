// The queue over a driver's own stream.
//
// Work is grouped into batches, each ended by an event. A thread waits for the oldest event, frees
// what its batch held and completes its marker. So time-outs, polling and the release of memory
// need nothing of a driver but a blocking wait. When that thread finds work with no event behind
// it, it records one: a busy stream gets few events, and an idle one holds on to nothing.
//
// That thread has nobody to report to, so it must get by without allocating. A batch has all that
// it will need from the moment that it is opened.
#include <cstring>
#include <list>
#include <thread>
#include <utility>

#include "hal/device/fault_codes.h"
#include "hal/device/queue.h"

namespace tenon::hal {
namespace {

constexpr int64_t fault_word_size = sizeof(uint32_t);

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
    std::unique_lock lock(mutex_);
    changed_.wait(lock,
                  [&] { return pending_commands_ < most_pending_commands || is_own_thread(); });
    if (known_failure_) {
      throw Error(*known_failure_);
    }
    if (Batch& batch = open_batch(); batch.fault_copy == nullptr) {
      batch.fault_copy = std::move(fault_copy);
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
    if (!is_imported_ && open_.empty()) {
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
    if (is_imported_ || !open_.empty()) {
      if (const std::shared_ptr<NativeEvent> event = device_->events().borrow(device_)) {
        marker = close_batch(event, false);
      } else {
        // With no event to spare, the thread closes the batch when its turn comes. Waiting for that
        // through the marker, not here, keeps the time-out.
        marker = open_batch().marker;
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
      open_batch().awaited.push_back(marker);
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
    changed_.wait(lock, [&] { return open_.empty() && batches_.empty() && !is_retiring_; });
    device_->ensure_usable();
    std::shared_ptr<Marker> fresh_start = complete_marker();
    zero_fault_word(*fault_word_);
    known_failure_.reset();
    retired_failure_.reset();
    last_marker_ = std::move(fresh_start);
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
    std::shared_ptr<Marker> marker = std::make_shared<Marker>();
    bool uses_own_event = false;
    // What its work needs of the queue, if nothing can say when that work ends.
    std::shared_ptr<tn_driver_stream> stream;
    std::shared_ptr<Block> fault_word;
  };

  // Takes the batch out of its list, and never destroys it.
  static void keep_for_ever(std::list<Batch>& one) {
    static std::mutex mutex;
    static union Kept {
      Kept() : batches() {}
      ~Kept() {}  // NOLINT(modernize-use-equals-default): that would delete it
      std::list<Batch> batches;
    } kept;
    const std::lock_guard lock(mutex);
    kept.batches.splice(kept.batches.end(), one);
  }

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

  // The lock is held.
  Batch& open_batch() {
    if (open_.empty()) {
      open_.emplace_back();
      changed_.notify_all();
    }
    return open_.front();
  }

  // The lock is held. A command that fails may have enqueued part of its work, so it is kept too.
  void run(Command command) {
    Batch& batch = open_batch();
    const Command& kept = batch.commands.emplace_back(std::move(command));
    ++pending_commands_;
    try {
      kept({stream_.get(), {fault_word_->buffer, 0}});
    } catch (...) {
      note_failure(batch, current_error());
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
    Batch& batch = open_batch();
    batches_.splice(batches_.end(), open_);
    batch.marker->attach(event, is_timing);
    last_marker_ = batch.marker;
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
      if (error.status() != TN_ERROR_DEVICE_LOST) {
        batch.stream = stream_;
        batch.fault_word = fault_word_;
      }
      note_failure(batch, make_error(TN_ERROR_DEVICE_LOST, error.what()));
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
      changed_.wait(lock, [&] { return is_stopping_ || !batches_.empty() || !open_.empty(); });
      if (batches_.empty() && open_.empty()) {
        return;
      }
      if (batches_.empty()) {
        close_idle_batch();
      }
      retire_oldest(lock);
    }
  }

  void retire_oldest(std::unique_lock<std::mutex>& lock) {
    std::list<Batch> oldest;
    oldest.splice(oldest.end(), batches_, batches_.begin());
    is_retiring_ = true;
    lock.unlock();

    const Batch& batch = oldest.front();
    const std::optional<Error> failure = finish(batch);
    const std::shared_ptr<Marker> marker = batch.marker;
    const bool used_own_event = batch.uses_own_event;
    const size_t command_count = batch.commands.size();
    if (batch.fault_word != nullptr) {
      keep_for_ever(oldest);
    }
    oldest.clear();

    lock.lock();
    if (failure) {
      retired_failure_ = retired_failure_.value_or(*failure);
      known_failure_ = retired_failure_;
    }
    marker->complete(retired_failure_);
    is_retiring_ = false;
    pending_commands_ -= command_count;
    is_own_event_busy_ = is_own_event_busy_ && !used_own_event;
    changed_.notify_all();
  }

  // Prefers a fresh event, since another stream can wait for the marker only through one.
  void close_idle_batch() {
    std::shared_ptr<NativeEvent> event;
    try {
      event = device_->events().borrow(device_);
    } catch (const std::exception&) {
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
  std::list<Batch> open_;  // one or none
  std::list<Batch> batches_;
  size_t pending_commands_ = 0;
  std::shared_ptr<Marker> last_marker_ = complete_marker();
  std::optional<Error> known_failure_;    // refuses submissions
  std::optional<Error> retired_failure_;  // of the batches that have ended
  bool is_own_event_busy_ = false;
  bool is_retiring_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Queue> make_native_queue(std::shared_ptr<DriverDevice> device, Pool& pinned_pool,
                                         std::optional<uint64_t> imported_handle) {
  return std::make_unique<NativeQueue>(std::move(device), pinned_pool, imported_handle);
}

}  // namespace tenon::hal
