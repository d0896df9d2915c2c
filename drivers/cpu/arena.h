// A device's share of oneTBB's threads. Nothing else in the driver sees oneTBB.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tenon::cpu {

class Arena {
 public:
  // The count includes a seat for the caller, seat 0.
  explicit Arena(int64_t threads);
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  // Fewer than were asked for only if the application has limited oneTBB.
  int64_t threads() const;

  // Has a worker call `task` with its seat, some time: maybe after the arena is gone, or never. A
  // thread sanitizer cannot see that this call comes before that one.
  void enqueue(void (*task)(uint64_t argument, size_t seat), uint64_t argument);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tenon::cpu
