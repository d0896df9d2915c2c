// tn_comm: keeps a group's collectives in order, and gives each to the driver or the transport.
#pragma once

#include <set>

#include "hal/collectives/engine.h"

namespace tenon::hal {

class Comm final : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::comm;

  struct Settings {
    uint64_t timeout_ns;
    bool is_checking;
  };

  // `device` may be null.
  static Ref<Comm> create(Runtime& runtime, Device* device, Options options);
  Ref<Comm> create_subset(std::span<const uint32_t> ranks, Device* device, Options options);

  Comm(Runtime& runtime, std::unique_ptr<TransportGroup> group, Device* device, Settings settings);

  Seat seat() const { return group_->seat(); }
  void require_serves(const Device& device) const;

  // The collective has been checked, and the operands hold it.
  void submit(Stream& stream, const PlacedCollective& work);
  // Notes that this rank is out of step with the others, for good.
  void declare_lost(const Error& cause);

  bool is_orphaned() const override { return generation_ != process_generation(); }
  std::optional<Value> property(std::string_view name) override;

 private:
  class Deferred;

  void ensure_intact();
  bool goes_to_engine(const Collective& collective);
  void submit_to_engine(Stream& stream, const PlacedCollective& work);
  void defer(Stream& stream, const PlacedCollective& work);
  void run_in_this_call(Stream& stream, const PlacedCollective& work);
  void run(const PlacedCollective& work, Device& device, Stream* copier);
  template <typename Body>
  void with_other_ranks(const Collective& collective, Body body);

  uint32_t generation_ = process_generation();
  Ref<Runtime> runtime_;
  Ref<Device> device_;  // if it serves only one
  Settings settings_;
  std::unique_ptr<TransportGroup> group_;
  std::unique_ptr<Engine> engine_;

  std::mutex submission_mutex_;
  std::shared_ptr<Marker> unfinished_;  // the end of the last collective, if the call did not wait
  uint64_t unfinished_stream_ = 0;
  std::set<std::tuple<uint32_t, uint32_t, tn_dtype>> declined_;  // by the engine, and reported

  std::mutex loss_mutex_;
  std::optional<Error> loss_;
};

}  // namespace tenon::hal
