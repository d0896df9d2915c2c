#include "hal/collectives/comm.h"

#include <algorithm>
#include <charconv>

#include "hal/base/environment.h"
#include "hal/base/log.h"
#include "hal/base/trace.h"
#include "hal/collectives/agreement.h"

namespace tenon::hal {
namespace {

// Long enough for one rank to load a model or save a checkpoint while the others wait.
constexpr uint64_t default_timeout_ns = 600'000'000'000;
// Thirty years: as good as for ever, and no deadline overflows.
constexpr uint64_t longest_timeout_ns = 1'000'000'000'000'000'000;

// A communicator must be declared lost even with no memory to say why, so these two never throw.
Error skipped_error(const Collective& collective) noexcept {
  try {
    return {TN_ERROR_COMM_LOST, collective.text() + " was skipped, since its stream had failed"};
  } catch (...) {
    return current_error();
  }
}

Error locate(const Error& cause, const Collective& collective, uint32_t rank) noexcept {
  try {
    return cause.within(fmt::format("{} on rank {}", collective.text(), rank));
  } catch (...) {
    return cause;
  }
}

Comm::Settings settings_from_environment() {
  Comm::Settings settings{default_timeout_ns, false};
  if (const std::string text = environment("TENON_COMM_TIMEOUT"); !text.empty()) {
    double seconds = 0;
    const char* const end = text.data() + text.size();
    if (std::from_chars(text.data(), end, seconds).ptr != end || !(seconds > 0)) {
      invalid("TENON_COMM_TIMEOUT is \"{}\", not a positive number of seconds", text);
    }
    settings.timeout_ns =
        static_cast<uint64_t>(std::clamp<double>(seconds * 1e9, 1, longest_timeout_ns));
  }
  const std::string checking = environment("TENON_COMM_CHECKING");
  if (!checking.empty() && checking != "0" && checking != "1") {
    invalid("TENON_COMM_CHECKING is \"{}\", not 0 or 1", checking);
  }
  settings.is_checking = checking == "1";
  return settings;
}

Comm::Settings with_options(Comm::Settings settings, Options options) {
  if (const std::optional<int64_t> timeout = options.take_integer("timeout_ns")) {
    const auto nanoseconds = static_cast<uint64_t>(*timeout);
    if (*timeout <= 0 && nanoseconds != TN_WAIT_FOREVER) {
      invalid("timeout_ns is {}, and must be positive or TN_WAIT_FOREVER", *timeout);
    }
    settings.timeout_ns = std::min(nanoseconds, longest_timeout_ns);
  }
  settings.is_checking = options.take_flag("checking", settings.is_checking);
  options.refuse_remaining();
  return settings;
}

void require_same_runtime(const Runtime& runtime, const Device* device) {
  if (device != nullptr && &device->runtime() != &runtime) {
    invalid("the communicator and the device belong to different runtimes");
  }
}

void check_subset(std::span<const uint32_t> ranks, Seat seat) {
  std::set<uint32_t> seen;
  for (const uint32_t rank : ranks) {
    if (rank >= seat.rank_count) {
      invalid("there is no rank {}: the parent has {}", rank, seat.rank_count);
    }
    if (!seen.insert(rank).second) {
      invalid("rank {} is listed twice", rank);
    }
  }
  if (!seen.contains(seat.rank)) {
    invalid("this is rank {}, which is not listed: only the subset's ranks create it", seat.rank);
  }
}

}  // namespace

// A collective in a worker's queue. A stream that has failed drops its work without running it.
class Comm::Deferred {
 public:
  Deferred(Comm& comm, Device& device, PlacedCollective work)
      : comm_(comm), device_(device), work_(std::move(work)) {}
  Deferred(const Deferred&) = delete;
  Deferred& operator=(const Deferred&) = delete;

  ~Deferred() {
    if (is_accepted_ && !has_run_) {
      comm_->declare_lost(skipped_error(work_.collective));
    }
  }

  void note_acceptance() { is_accepted_ = true; }

  void run() {
    has_run_ = true;
    comm_->run(work_, *device_, nullptr);
  }

 private:
  Ref<Comm> comm_;
  Ref<Device> device_;
  PlacedCollective work_;
  bool is_accepted_ = false;
  bool has_run_ = false;
};

Ref<Comm> Comm::create(Runtime& runtime, Device* device, Options options) {
  require_same_runtime(runtime, device);
  const Settings settings = with_options(settings_from_environment(), std::move(options));
  return make_ref<Comm>(runtime, std::make_unique<TransportGroup>(settings.timeout_ns), device,
                        settings);
}

Ref<Comm> Comm::create_subset(std::span<const uint32_t> ranks, Device* device, Options options) {
  require_same_runtime(*runtime_, device);
  check_subset(ranks, seat());
  const Settings settings = with_options(settings_, std::move(options));
  const std::lock_guard lock(submission_mutex_);
  ensure_intact();
  return make_ref<Comm>(*runtime_,
                        std::make_unique<TransportGroup>(*group_, ranks, settings.timeout_ns),
                        device, settings);
}

Comm::Comm(Runtime& runtime, std::unique_ptr<TransportGroup> group, Device* device,
           Settings settings)
    : Object(object_kind),
      runtime_(runtime),
      device_(device == nullptr ? Ref<Device>() : Ref(*device)),
      settings_(settings),
      group_(std::move(group)) {
  settings_.is_checking = std::ranges::max(group_->gather(uint8_t{settings.is_checking})) != 0;
  engine_ = Engine::create(*group_, device, settings.timeout_ns);
}

void Comm::require_serves(const Device& device) const {
  if (device_ && device_.get() != &device) {
    invalid("the communicator was created for {}, and does not serve {}{}", device_->name(),
            device.name(), device.name() == device_->name() ? ", opened separately" : "");
  }
}

void Comm::declare_lost(const Error& cause) {
  const std::lock_guard lock(loss_mutex_);
  loss_ = loss_.value_or(cause);
}

void Comm::ensure_intact() {
  if (const std::optional<Error> failure = engine_ ? engine_->failure() : std::nullopt) {
    declare_lost(*failure);
  }
  const std::lock_guard lock(loss_mutex_);
  if (loss_) {
    fail(TN_ERROR_COMM_LOST, "the communicator is lost: {}", loss_->what());
  }
}

void Comm::submit(Stream& stream, const PlacedCollective& work) {
  const std::lock_guard lock(submission_mutex_);
  ensure_intact();
  if (work.collective.does_nothing() && !settings_.is_checking) {
    return;
  }
  if (unfinished_ != nullptr && unfinished_stream_ != stream.id()) {
    stream.wait(unfinished_);
  }
  if (goes_to_engine(work.collective)) {
    submit_to_engine(stream, work);
  } else if (stream.mode() == Queue::Mode::worker && group_->info().caller_only == 0) {
    defer(stream, work);
  } else {
    run_in_this_call(stream, work);
  }
  unfinished_stream_ = stream.id();
}

bool Comm::goes_to_engine(const Collective& collective) {
  if (engine_ == nullptr || collective.does_nothing()) {
    return false;
  }
  if (engine_->accepts(collective)) {
    return true;
  }
  // A barrier moves no data, so it loses nothing there.
  if (collective.kind != TN_COLLECTIVE_BARRIER &&
      declined_.emplace(collective.kind, collective.reduction, collective.dtype).second) {
    log(TN_LOG_WARNING, "{} leaves {}, and all like it, to {}", device_->name(), collective.text(),
        group_->transport_name());
  }
  return false;
}

template <typename Body>
void Comm::with_other_ranks(const Collective& collective, Body body) {
  ensure_intact();
  try {
    if (settings_.is_checking) {
      require_agreement(*group_, collective);
    }
    body();
  } catch (...) {
    const Error cause = locate(current_error(), collective, seat().rank);
    declare_lost(cause);
    throw Error(cause);
  }
}

void Comm::submit_to_engine(Stream& stream, const PlacedCollective& work) {
  const TraceSpan span("enqueue", work.collective.name(), stream.device().name());
  // An empty command finds a stream that has failed, before anything has changed.
  stream.submit([](const CommandTarget&) {});
  try {
    with_other_ranks(work.collective, [&] { unfinished_ = engine_->submit(stream, work); });
  } catch (const Error& error) {
    stream.poison(error);
    throw;
  }
}

void Comm::defer(Stream& stream, const PlacedCollective& work) {
  const auto deferred = std::make_shared<Deferred>(*this, stream.device(), work);
  stream.submit([deferred](const CommandTarget&) { deferred->run(); });
  deferred->note_acceptance();
  unfinished_ = stream.mark();
}

void Comm::run_in_this_call(Stream& stream, const PlacedCollective& work) {
  stream.synchronize();
  unfinished_ = nullptr;
  try {
    run(work, stream.device(), stream.is_inline() ? nullptr : &stream);
  } catch (const Error& error) {
    stream.poison(error);
    throw;
  }
}

void Comm::run(const PlacedCollective& work, Device& device, Stream* copier) {
  const TraceSpan span("collective", work.collective.name(), device.name());
  with_other_ranks(work.collective, [&] {
    if (!work.collective.does_nothing()) {
      run_on_transport(*group_, work, device, copier);
    }
  });
}

std::optional<Value> Comm::property(std::string_view name) {
  if (name == "engine") {
    return engine_ ? device_->driver()->driver().manifest().name : group_->transport_name();
  }
  const tn_transport_group_info& info = group_->info();
  const std::initializer_list<std::pair<std::string_view, int64_t>> numbers{
      {"rank", info.rank},
      {"size", info.rank_count},
      {"local_rank", info.local_rank},
      {"local_size", info.local_rank_count},
      {"timeout_ns", static_cast<int64_t>(settings_.timeout_ns)},
      {"checking", settings_.is_checking},
  };
  for (const auto& [known, number] : numbers) {
    if (name == known) {
      return number;
    }
  }
  return std::nullopt;
}

}  // namespace tenon::hal
