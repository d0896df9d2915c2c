// The two queues for a synchronous driver.
#include <deque>
#include <thread>

#include "hal/device/queue.h"

namespace tenon::hal {
namespace {

// The first failure of a queue, kept until it is cleared.
class StickyFailure {
 public:
  std::optional<Error> get() const {
    if (!has_failed_.load(std::memory_order_acquire)) {
      return std::nullopt;
    }
    const std::lock_guard lock(mutex_);
    return failure_;
  }

  void rethrow() const {
    if (const std::optional<Error> failure = get()) {
      throw Error(*failure);
    }
  }

  void set(std::optional<Error> failure) {
    const std::lock_guard lock(mutex_);
    if (!failure_) {
      failure_ = std::move(failure);
      has_failed_ = failure_.has_value();
    }
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    failure_.reset();
    has_failed_ = false;
  }

  // Skips the command after a failure.
  void run(const Command& command) {
    try {
      if (!get()) {
        command({});
      }
    } catch (...) {
      set(current_error());
    }
  }

  void wait(const Marker& marker, Queue::Wait kind) {
    std::optional<Error> failure = marker.outcome();
    if (kind == Queue::Wait::with_failure) {
      set(std::move(failure));
    }
  }

 private:
  mutable std::mutex mutex_;
  std::optional<Error> failure_;
  std::atomic<bool> has_failed_{false};  // spares the usual case the lock
};

class InlineQueue final : public Queue {
 public:
  Mode mode() const override { return Mode::in_line; }

  void submit(Command command, bool /*may_fault*/) override {
    const std::lock_guard lock(running_);
    failure_.run(command);
    failure_.rethrow();
  }

  // Work whose call has not returned is not yet submitted, so there is never any to wait for.
  std::shared_ptr<Marker> mark(bool /*is_timing*/) override {
    auto marker = std::make_shared<Marker>();
    marker->complete(failure_.get());
    return marker;
  }

  void synchronize(uint64_t /*timeout_ns*/) override { failure_.rethrow(); }

  void wait(std::shared_ptr<Marker> marker, Wait kind) override { failure_.wait(*marker, kind); }

  void clear_failure() override { failure_.clear(); }

 private:
  std::mutex running_;
  StickyFailure failure_;
};

class WorkerQueue final : public Queue {
 public:
  WorkerQueue() : thread_([this] { work(); }) {}

  ~WorkerQueue() override {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }

  Mode mode() const override { return Mode::worker; }

  void submit(Command command, bool /*may_fault*/) override {
    if (!is_own_thread()) {
      std::unique_lock lock(mutex_);
      has_room_.wait(lock, [&] { return unfinished_ < most_pending_commands; });
    }
    failure_.rethrow();
    enqueue([this, command = std::move(command)] { failure_.run(command); });
  }

  std::shared_ptr<Marker> mark(bool /*is_timing*/) override {
    auto marker = std::make_shared<Marker>();
    {
      // An idle queue answers at once, so that polling it says that it is idle.
      const std::lock_guard lock(mutex_);
      if (unfinished_ == 0) {
        marker->complete(failure_.get());
        return marker;
      }
    }
    enqueue([this, marker] { marker->complete(failure_.get()); }, false);
    return marker;
  }

  void wait(std::shared_ptr<Marker> marker, Wait kind) override {
    enqueue([this, marker = std::move(marker), kind] { failure_.wait(*marker, kind); });
  }

  void clear_failure() override {
    enqueue([this] { failure_.clear(); });
    mark(false)->outcome();
  }

  bool is_own_thread() const override { return std::this_thread::get_id() == thread_.get_id(); }

 private:
  struct Task {
    std::function<void()> run;
    bool is_work;
  };

  void enqueue(std::function<void()> run, bool is_work = true) {
    {
      const std::lock_guard lock(mutex_);
      tasks_.push_back({std::move(run), is_work});
      unfinished_ += is_work ? 1 : 0;
    }
    changed_.notify_one();
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return is_stopping_ || !tasks_.empty(); });
      if (tasks_.empty()) {
        return;
      }
      Task task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task.run();
      task.run = nullptr;  // frees its resources outside the lock
      lock.lock();
      unfinished_ -= task.is_work ? 1 : 0;
      // Not at the first free place, or the two threads would wake each other for every command.
      if (++finished_ % (most_pending_commands / 2) == 0) {
        has_room_.notify_all();
      }
    }
  }

  StickyFailure failure_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable has_room_;
  std::deque<Task> tasks_;
  size_t unfinished_ = 0;
  uint64_t finished_ = 0;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Queue> make_inline_queue() {
  return std::make_unique<InlineQueue>();
}

std::unique_ptr<Queue> make_worker_queue() {
  return std::make_unique<WorkerQueue>();
}

}  // namespace tenon::hal
