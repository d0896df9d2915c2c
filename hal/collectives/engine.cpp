#include "hal/collectives/engine.h"

#include <array>
#include <deque>

#include "hal/base/log.h"

namespace tenon::hal {

// The watchdog shares it, and may outlive the Engine.
struct Engine::State {
  // One collective on a stream.
  struct Watch {
    Collective collective;
    std::shared_ptr<Marker> start;
    std::shared_ptr<Marker> end;
    std::shared_ptr<Marker> verdict;  // which the stream waits for
  };

  void launch(tn_driver_stream* stream, const PlacedCollective& work) {
    const auto binding = [](const Place& place) {
      return place.block == nullptr ? tn_driver_binding{} : place.binding();
    };
    const std::lock_guard lock(mutex);
    if (failure) {
      throw Error(*failure);
    }
    try {
      device->call(table.launch, comm, stream, &work.collective, binding(work.source),
                   binding(work.target));
    } catch (const Error& error) {
      give_up(error.within(work.collective.text()));
      throw Error(*failure);
    }
  }

  // The lock is held.
  void give_up(const Error& cause) {
    if (!failure) {
      failure = cause;
      device->dispose(table.abort, comm);
    }
  }

  // The clock starts when the work before the collective has ended.
  std::optional<Error> await(const Watch& watch) const {
    watch.start->outcome();
    if (watch.end->wait_for(timeout_ns)) {
      return std::nullopt;
    }
    return Error(TN_ERROR_COMM_LOST,
                 fmt::format("{}: it has not ended after {:g} s: a rank is dead, late, or running "
                             "something else",
                             watch.collective.text(), static_cast<double>(timeout_ns) / 1e9));
  }

  void keep_watch() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return is_closed || !watches.empty(); });
      if (watches.empty()) {
        device->dispose(table.destroy_comm, comm);
        return;
      }
      const Watch watch = watches.front();
      lock.unlock();
      const std::optional<Error> lateness = await(watch);
      lock.lock();
      if (lateness) {
        give_up(*lateness);
        lock.unlock();
        watch.end->outcome();
        lock.lock();
      }
      watches.pop_front();
      watch.verdict->complete(failure);
    }
  }

  std::shared_ptr<DriverDevice> device;
  tn_collectives_extension table;
  uint32_t rank_count;
  uint64_t timeout_ns;
  tn_driver_comm* comm = nullptr;

  std::mutex mutex;  // also keeps the driver's calls on `comm` from overlapping
  std::condition_variable changed;
  std::deque<Watch> watches;
  std::optional<Error> failure;
  bool is_closed = false;
};

namespace {

// The name of a rank's driver, or zeros if that has no collectives.
using Offer = std::array<char, 128>;

struct Invitation {
  tn_status status;
  std::array<std::byte, TN_COMM_TOKEN_SIZE> token;
};

std::optional<tn_collectives_extension> find_collectives(const Device* device) {
  if (device == nullptr) {
    return std::nullopt;
  }
  const DriverDevice& driver = *device->driver();
  using Table = tn_collectives_extension;
  const auto table = driver.find_extension<Table>(TN_EXTENSION_COLLECTIVES, &Table::create_token,
                                                  &Table::create_comm, &Table::destroy_comm,
                                                  &Table::accepts, &Table::launch, &Table::abort);
  if (table && !driver.has_streams()) {
    fail(TN_ERROR_DRIVER, "{}: its extension {} needs {}", device->name(), TN_EXTENSION_COLLECTIVES,
         TN_EXTENSION_STREAMS);
  }
  return table;
}

// Rank 0 reports a failure only after the others have heard of it, so that none of them waits.
Invitation share_invitation(const TransportGroup& group, const Engine::State& state) {
  Invitation invitation{};
  std::optional<Error> failure;
  try {
    if (group.seat().rank == 0) {
      state.device->call(state.table.create_token, invitation.token.data());
    }
  } catch (const Error& error) {
    failure = error;
    invitation.status = error.status();
  }
  invitation = group.broadcast(invitation);
  if (invitation.status != TN_OK) {
    throw failure.value_or(Error(invitation.status, "they failed on rank 0"));
  }
  return invitation;
}

}  // namespace

std::unique_ptr<Engine> Engine::create(const TransportGroup& group, Device* device,
                                       uint64_t timeout_ns) {
  const std::optional<tn_collectives_extension> table = find_collectives(device);
  Offer offer{};
  if (table) {
    device->driver()->driver().manifest().name.copy(offer.data(), offer.size());
  }
  const std::vector<Offer> offers = group.gather(offer);
  if (!table) {
    return nullptr;
  }
  if (std::ranges::count(offers, offer) != std::ssize(offers)) {
    log(TN_LOG_WARNING, "not every rank has the collectives of {}, so all go through {}",
        device->name(), group.transport_name());
    return nullptr;
  }
  auto state =
      std::make_shared<State>(device->driver(), *table, group.seat().rank_count, timeout_ns);
  try {
    const Invitation invitation = share_invitation(group, *state);
    state->device->call(table->create_comm, invitation.token.data(), group.seat().rank,
                        group.seat().rank_count, timeout_ns, &state->comm);
  } catch (const Error& error) {
    fail(error.status(),
         "the driver's own collectives cannot start: {}; a communicator that is created without a "
         "device does not use them",
         error.what());
  }
  return std::make_unique<Engine>(std::move(state));
}

Engine::Engine(std::shared_ptr<State> state)
    : state_(std::move(state)), watchdog_([state = state_] { state->keep_watch(); }) {}

// A stream's own thread may drop the last reference, and the watchdog may be waiting for it.
Engine::~Engine() {
  std::unique_lock lock(state_->mutex);
  state_->is_closed = true;
  state_->changed.notify_one();
  const bool is_idle = state_->watches.empty();
  lock.unlock();
  if (is_idle) {
    watchdog_.join();
  } else {
    watchdog_.detach();
  }
}

bool Engine::accepts(const Collective& collective) const {
  return state_->device->ask(state_->table.accepts, &collective) != 0;
}

std::shared_ptr<Marker> Engine::submit(Stream& stream, PlacedCollective work) {
  // Libraries make an all-to-all of sends and receives, which cannot share memory.
  if (work.collective.kind == TN_COLLECTIVE_ALL_TO_ALL && work.is_in_place) {
    const int64_t size = work.collective.part_size() * state_->rank_count;
    const Place saved{stream.device().pool().take(size)};
    stream.copy(saved, std::exchange(work.source, saved), size);
  }
  State::Watch watch{work.collective, stream.mark()};
  stream.submit(
      [state = state_, work](const CommandTarget& on) { state->launch(on.stream, work); });
  watch.end = stream.mark();
  // With the event of the end, the stream can take on the verdict without the host waiting for it.
  watch.verdict = std::make_shared<Marker>(watch.end->native_event());
  {
    const std::lock_guard lock(state_->mutex);
    state_->watches.push_back(watch);
    state_->changed.notify_one();
  }
  stream.wait(watch.verdict);
  return watch.verdict;
}

std::optional<Error> Engine::failure() const {
  const std::lock_guard lock(state_->mutex);
  return state_->failure;
}

}  // namespace tenon::hal
