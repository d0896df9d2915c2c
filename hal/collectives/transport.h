// The transport module, and its groups of ranks.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "api/internal/transport.h"
#include "hal/base/retention.h"
#include "hal/collectives/collective.h"

namespace tenon::hal {

class TransportGroup {
 public:
  // All the job's processes. Loads the module on first use.
  explicit TransportGroup(uint64_t timeout_ns);
  TransportGroup(const TransportGroup& parent, std::span<const uint32_t> ranks,
                 uint64_t timeout_ns);
  TransportGroup(const TransportGroup&) = delete;
  TransportGroup& operator=(const TransportGroup&) = delete;
  ~TransportGroup();

  const char* transport_name() const { return table_.name; }
  const tn_transport_group_info& info() const { return info_; }
  Seat seat() const { return {info_.rank, info_.rank_count}; }

  // If this throws, the operands' memory must be kept for ever.
  void run(const Collective& collective, tn_transport_operand source,
           tn_transport_operand target) const;

  // These three move the runtime's own messages, which are plain structs.
  template <typename Message>
  std::vector<Message> gather(const Message& own) const {
    std::vector<Message> all(info_.rank_count);
    all[info_.rank] = own;
    return run_in_place(TN_COLLECTIVE_ALL_GATHER, 0, std::move(all), info_.rank);
  }

  template <typename Message>
  Message broadcast(const Message& first_ranks) const {
    return run_in_place(TN_COLLECTIVE_BROADCAST, 0, std::vector<Message>(1, first_ranks)).front();
  }

  // Gives the peer's message. Ranks that visit their peers in rising order cannot deadlock.
  template <typename Message>
  Message swap(uint32_t peer, const Message& own) const {
    const bool speaks_first = info_.rank < peer;
    if (speaks_first) {
      run_in_place(TN_COLLECTIVE_SEND, peer, std::vector<Message>(1, own));
    }
    const Message other =
        run_in_place(TN_COLLECTIVE_RECEIVE, peer, std::vector<Message>(1, own)).front();
    if (!speaks_first) {
      run_in_place(TN_COLLECTIVE_SEND, peer, std::vector<Message>(1, own));
    }
    return other;
  }

 private:
  template <typename Message>
  std::vector<Message> run_in_place(uint32_t kind, uint32_t peer, std::vector<Message> messages,
                                    size_t source_index = 0) const {
    const Collective collective = Collective::of(kind, TN_U8, sizeof(Message), peer);
    Message* source = collective.source_parts(seat()) == 0 ? nullptr : &messages[source_index];
    Message* target = collective.target_parts(seat()) == 0 ? nullptr : messages.data();
    try {
      run(collective, {source, sizeof(Message)}, {target, sizeof(Message)});
    } catch (...) {
      keep_for_ever(std::make_shared<std::vector<Message>>(std::move(messages)));
      throw;
    }
    return messages;
  }

  const tn_transport& table_;
  tn_transport_group_info info_{sizeof(info_)};
  tn_transport_group* handle_ = nullptr;
};

}  // namespace tenon::hal
