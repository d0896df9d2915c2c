#include "hal/collectives/staging.h"

#include "hal/base/dtype.h"

namespace tenon::hal {
namespace {

// Of one piece of an operand, over all its parts. A piece stays in the last-level cache, and below
// 1 MiB the handshakes between ranks show. Every rank must cut alike, whatever its device.
constexpr int64_t piece_size = 4 << 20;
// With many ranks, the piece grows instead.
constexpr int64_t least_piece_of_a_part = 64 << 10;

// A range of bytes within each part.
struct Slice {
  int64_t start;
  int64_t size;
};

// One end of a collective.
class Side {
 public:
  Side(Place place, int64_t parts, int64_t part_size)
      : place_(std::move(place)), parts_(parts), part_size_(part_size) {}

  int64_t parts() const { return parts_; }
  bool is_staged() const { return parts_ != 0 && place_.block->host == nullptr; }

  // Where the transport finds a slice: in `stage`, if there is one.
  tn_transport_operand operand(Slice slice, const Place& stage) const {
    if (parts_ == 0) {
      return {};
    }
    if (is_staged()) {
      return {stage.block->host, static_cast<uint64_t>(slice.size)};
    }
    return {place_.block->host + place_.offset + slice.start, static_cast<uint64_t>(part_size_)};
  }

  Place take_stage(Device& device, Slice slice) const {
    return is_staged() ? Place{device.pinned_pool().take(parts_ * slice.size)} : Place{};
  }

  // Gives up the memory that the transport was given.
  void write_off(Device& device, const Place& stage) const {
    if (is_staged()) {
      device.pinned_pool().write_off(stage.block);
    } else if (parts_ != 0) {
      device.pool().write_off(place_.block);
    }
  }

  // Calls `copy` with each run of the slice, as it lies in the operand and in the stage.
  template <typename Copy>
  void for_each_run(Slice slice, const Place& stage, Copy copy) const {
    if (!is_staged()) {
      return;
    }
    if (slice.size == part_size_) {
      copy(place_, stage, parts_ * part_size_);
      return;
    }
    for (int64_t part = 0; part < parts_; ++part) {
      copy(place_ + (part * part_size_ + slice.start), stage + part * slice.size, slice.size);
    }
  }

 private:
  Place place_;
  int64_t parts_;
  int64_t part_size_;
};

// While the transport moves one piece, the device stores the one before and fetches the one after.
class Pipeline {
 public:
  Pipeline(const TransportGroup& group, const PlacedCollective& work, Device& device)
      : group_(group),
        collective_(work.collective),
        device_(device),
        part_size_(work.collective.part_size()),
        source_(work.source, work.collective.source_parts(group.seat()), part_size_),
        target_(work.target, work.collective.target_parts(group.seat()), part_size_),
        step_(choose_step()) {}

  bool is_staged() const { return source_.is_staged() || target_.is_staged(); }
  bool has_several_pieces() const { return part_size_ > step_; }

  // `copier` may be null if nothing is staged.
  void run(Stream* copier) const {
    Fetched next = fetch(copier, 0);
    // A barrier has one piece, of no bytes.
    for (int64_t start = 0; start == 0 || start < part_size_; start += step_) {
      const Fetched current = std::move(next);
      next = start + step_ < part_size_ ? fetch(copier, start + step_) : Fetched{};
      if (current.ready != nullptr) {
        current.ready->synchronize();
      }
      const Slice slice = slice_at(start);
      const Place results = target_.take_stage(device_, slice);
      transfer(slice, current.stage, results);
      target_.for_each_run(slice, results,
                           [&](const Place& own, const Place& staged, int64_t size) {
                             copier->copy(own, staged, size);
                           });
    }
  }

 private:
  struct Fetched {
    Place stage;
    // It also follows the stores of the piece before last, which bounds the pinned memory in use.
    std::shared_ptr<Marker> ready;
  };

  int64_t choose_step() const {
    const int64_t parts = std::max({source_.parts(), target_.parts(), int64_t{1}});
    return std::max<int64_t>(piece_size / parts / least_piece_of_a_part, 1) * least_piece_of_a_part;
  }

  Slice slice_at(int64_t start) const { return {start, std::min(step_, part_size_ - start)}; }

  Fetched fetch(Stream* copier, int64_t start) const {
    if (!is_staged()) {
      return {};
    }
    const Slice slice = slice_at(start);
    const Place stage = source_.take_stage(device_, slice);
    source_.for_each_run(slice, stage, [&](const Place& own, const Place& staged, int64_t size) {
      copier->copy(staged, own, size);
    });
    return {stage, copier->mark()};
  }

  void transfer(Slice slice, const Place& source_stage, const Place& target_stage) const {
    Collective piece = collective_;
    piece.count = slice.size == 0 ? 0 : slice.size / element_size(piece.dtype);
    try {
      group_.run(piece, source_.operand(slice, source_stage), target_.operand(slice, target_stage));
    } catch (...) {
      source_.write_off(device_, source_stage);
      target_.write_off(device_, target_stage);
      throw;
    }
  }

  const TransportGroup& group_;
  Collective collective_;
  Device& device_;
  int64_t part_size_;
  Side source_;
  Side target_;
  int64_t step_;
};

}  // namespace

void run_on_transport(const TransportGroup& group, const PlacedCollective& work, Device& device,
                      Stream* stream) {
  const Pipeline pipeline(group, work, device);
  if (stream != nullptr || !pipeline.is_staged()) {
    pipeline.run(stream);
    return;
  }
  // A synchronous driver's copies overlap the transfers only from another thread.
  const tn_named_value mode{"asynchronous", view_value(int64_t{pipeline.has_several_pieces()})};
  const auto copier = make_ref<Stream>(device, Options({&mode, 1}));
  pipeline.run(copier.get());
  copier->synchronize();
}

}  // namespace tenon::hal
