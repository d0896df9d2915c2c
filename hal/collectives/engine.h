// A driver's own collectives, and the thread that holds them to the time-out.
#pragma once

#include <thread>

#include "hal/collectives/staging.h"

namespace tenon::hal {

class Engine {
 public:
  // Every rank of the group calls this, with its device or null. It gives null on all of them,
  // unless all have devices of one driver that has the extension.
  static std::unique_ptr<Engine> create(const TransportGroup& group, Device* device,
                                        uint64_t timeout_ns);

  struct State;
  explicit Engine(std::shared_ptr<State> state);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  // Work that is still running ends as it would have.
  ~Engine();

  bool accepts(const Collective& collective) const;
  // Gives the marker of its end.
  std::shared_ptr<Marker> submit(Stream& stream, PlacedCollective work);
  // What made it give up, if anything has.
  std::optional<Error> failure() const;

 private:
  std::shared_ptr<State> state_;
  std::thread watchdog_;
};

}  // namespace tenon::hal
