#include "drivers/sim/streams.h"

#include <utility>

namespace tenon::sim {
namespace {

// Rare, long stalls reorder streams more than steady short ones do, and cost less in all.
constexpr double stall_probability = 0.125;

}  // namespace

bool Marker::reached() const {
  const std::lock_guard lock(mutex_);
  return arrival_.has_value();
}

Marker::Arrival Marker::wait() const {
  std::unique_lock lock(mutex_);
  while (!arrival_) {
    changed_.wait(lock);
  }
  return *arrival_;
}

void Marker::reach(Arrival arrival) {
  const std::lock_guard lock(mutex_);
  arrival_ = std::move(arrival);
  changed_.notify_all();
}

Stream::Stream(const Pace& pace) : pace_(pace), random_(pace.seed), thread_([this] { serve(); }) {}

Stream::~Stream() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Stream::submit(Work work) {
  push({.work = std::move(work)});
}

std::shared_ptr<const Marker> Stream::mark() {
  auto marker = std::make_shared<Marker>();
  push({.marker = marker});
  return marker;
}

bool Stream::idle() const {
  const std::lock_guard lock(mutex_);
  return unfinished_ == 0;
}

void Stream::push(Command command) {
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(command));
    ++unfinished_;
  }
  changed_.notify_one();
}

std::optional<Stream::Command> Stream::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return closing_ || !queue_.empty(); });
  if (queue_.empty()) {
    return std::nullopt;
  }
  Command command = std::move(queue_.front());
  queue_.pop_front();
  return command;
}

void Stream::pause() {
  std::chrono::microseconds time = pace_.delay;
  if (random_.chance(stall_probability)) {
    time += std::chrono::microseconds(random_.below(pace_.jitter.count() + 1));
  }
  std::this_thread::sleep_for(time);
}

void Stream::perform(Work work) {
  try {
    std::exchange(work, nullptr)();
  } catch (const driver::Failure& failure) {
    failure_ = failure_.value_or(failure);
  } catch (const std::bad_alloc&) {
    failure_ = failure_.value_or(out_of_memory_);
  } catch (const std::exception& exception) {
    failure_ = failure_.value_or(driver::Failure(TN_ERROR_DRIVER, exception.what()));
  }
}

void Stream::serve() {
  while (std::optional<Command> command = next()) {
    if (command->work) {
      pause();
      perform(std::exchange(command->work, nullptr));
    }
    // Whoever sees the last marker reached must also find the stream idle.
    const std::lock_guard lock(mutex_);
    --unfinished_;
    if (command->marker) {
      command->marker->reach({std::chrono::steady_clock::now(), std::exchange(failure_, {})});
    }
  }
}

}  // namespace tenon::sim
