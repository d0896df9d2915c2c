// Submits a schedule's actions to a stream.
#include <algorithm>
#include <cstring>

#include "hal/base/dtype.h"
#include "hal/base/small_array.h"
#include "hal/base/trace.h"
#include "hal/collectives/nodes.h"
#include "hal/compiler/host_node.h"
#include "hal/compiler/schedule.h"

namespace tenon::hal {
namespace {

// What the commands of one launch share, and keep alive.
struct Launch {
  std::shared_ptr<const Schedule> schedule;
  std::vector<Place> bases;

  Place place(const Location& location) const {
    if (location.base == Location::no_base) {
      return {location.constant, location.offset};
    }
    return bases[location.base] + location.offset;
  }
};

tn_driver_binding resolve(const Location& location, std::span<const tn_driver_binding> bases) {
  if (location.base == Location::no_base) {
    const Block* block = location.constant.get();
    return {block == nullptr ? nullptr : block->buffer, static_cast<uint64_t>(location.offset)};
  }
  return {bases[location.base].buffer, bases[location.base].offset + location.offset};
}

size_t operand_count(const KernelBatch& batch) {
  size_t count = 0;
  for (const KernelCall& call : batch.calls) {
    count += call.operands.size();
  }
  return count;
}

// Writes the call's operands to `bindings`.
tn_driver_launch launch_of(const KernelCall& call, std::span<const tn_driver_binding> bases,
                           tn_driver_binding fault, tn_driver_binding* bindings) {
  std::ranges::transform(call.operands, bindings,
                         [&](const Location& location) { return resolve(location, bases); });
  return {
      .size = sizeof(tn_driver_launch),
      .inputs = bindings,
      .outputs = bindings + call.input_count,
      .workspace = resolve(call.workspace, bases),
      .fault = call.fault_code != 0 ? fault : tn_driver_binding{},
      .fault_code = call.fault_code,
      .label = call.node->short_name(),
  };
}

void run_alone(const KernelCall& call, tn_driver_stream* stream, const tn_driver_launch& launch) {
  try {
    call.plan->launch(stream, launch);
  } catch (const Error& error) {
    throw error.within(call.node->title());
  }
}

class BatchRunner {
 public:
  BatchRunner(const Schedule& schedule, const KernelBatch& batch,
              std::span<const tn_driver_binding> bases, const CommandTarget& target)
      : device_(*schedule.program->device->driver()),
        calls_(batch.calls),
        stream_(target.stream),
        bindings_(operand_count(batch)),
        launches_(calls_.size()) {
    tn_driver_binding* next = bindings_.data();
    tn_driver_launch* launch = launches_.data();
    for (const KernelCall& call : calls_) {
      *launch = launch_of(call, bases, target.fault, next);
      launch->plan = call.plan->driver_plan().value_or(nullptr);
      ++launch;
      next += call.operands.size();
    }
  }

  void run() const {
    // A trace shows each node, so it gives up batching.
    const bool can_batch =
        calls_.size() > 1 && device_.extensions().batch.size != 0 && !is_tracing();
    for (size_t first = 0; first < calls_.size();) {
      size_t end = first;
      while (can_batch && end < calls_.size() && calls_[end].plan->driver_plan()) {
        ++end;
      }
      if (end > first + 1) {
        run_together(first, end);
        first = end;
      } else {
        run_traced(first++);
      }
    }
  }

 private:
  void run_traced(size_t index) const {
    const Node& node = *calls_[index].node;
    const TraceSpan span(stream_ == nullptr ? "kernel" : "enqueue", node.schema->name,
                         device_.info().name, node.label);
    run_alone(calls_[index], stream_, launches_[index]);
  }

  void run_together(size_t first, size_t end) const {
    std::vector<const tn_driver_launch*> launches(end - first);
    for (size_t index = first; index < end; ++index) {
      launches[index - first] = &launches_[index];
    }
    uint64_t failed = 0;
    try {
      device_.call(device_.extensions().batch.launch_batch, stream_, launches.data(),
                   launches.size(), &failed);
    } catch (const Error& error) {
      throw error.within(calls_[first + std::min(failed, launches.size() - 1)].node->title());
    }
  }

  const DriverDevice& device_;
  const std::vector<KernelCall>& calls_;
  tn_driver_stream* stream_;
  SmallArray<tn_driver_binding> bindings_;
  SmallArray<tn_driver_launch> launches_;
};

void check_indices(const IndexCheck& check, const Place& place, Stream& stream) {
  const tn_tensor_type& type = check.type;
  std::vector<std::byte> bytes(extent_of(type).size());
  stream.read(place, bytes.data(), std::ssize(bytes));

  int64_t count = 1;
  for (const int64_t length : std::span(type.shape, type.rank)) {
    count *= length;
  }
  for (int64_t element = 0; element < count; ++element) {
    int64_t position = 0;
    for (int64_t rest = element, axis = type.rank; axis-- > 0; rest /= type.shape[axis]) {
      position += rest % type.shape[axis] * type.strides[axis];
    }
    const int64_t size = element_size(type.dtype);
    int64_t index = 0;
    std::memcpy(&index, &bytes[position * size], size);
    index = type.dtype == TN_I32 ? static_cast<int32_t>(index) : index;
    if ((index < check.lowest || index > check.highest) && index != check.exception) {
      fail(TN_ERROR_OUT_OF_RANGE, "{}: the index {} is out of range: it must be from {} to {}",
           check.node->title(), index, check.lowest, check.highest);
    }
  }
}

class Submitter {
 public:
  Submitter(std::shared_ptr<const Launch> launch, Stream& stream)
      : launch_(std::move(launch)), stream_(stream) {
    if (!launch_->schedule->program->nanoseconds.empty()) {
      stream_.synchronize();
      lap_start_ns_ = monotonic_ns();
    }
  }

  void operator()(const KernelBatch& batch) const {
    const auto run = [launch = launch_, &batch](const CommandTarget& target) {
      SmallArray<tn_driver_binding> bases(launch->bases.size());
      std::ranges::transform(launch->bases, bases.begin(), [](const Place& base) {
        return base.block == nullptr ? tn_driver_binding{} : base.binding();
      });
      BatchRunner(*launch->schedule, batch, bases, target).run();
    };
    stream_.submit(run, batch.may_fault);
  }

  void operator()(const ByteCopy& copy) const {
    stream_.copy(launch_->place(copy.target), launch_->place(copy.source), copy.size);
  }

  void operator()(const HostCall& call) const {
    call.step->host->run(stream_, places(call.inputs), places(call.outputs),
                         launch_->schedule->symbols);
  }

  void operator()(const CollectiveCall& call) const {
    comm_of(*call.node)
        .submit(stream_,
                {call.collective, launch_->place(call.source), launch_->place(call.target)});
  }

  void operator()(const IndexCheck& check) const {
    check_indices(check, launch_->place(check.location), stream_);
  }

  void operator()(const Lap& lap) {
    stream_.synchronize();
    const int64_t now = monotonic_ns();
    launch_->schedule->program->nanoseconds[lap.step] += now - std::exchange(lap_start_ns_, now);
  }

 private:
  std::vector<Place> places(const std::vector<Location>& locations) const {
    std::vector<Place> found;
    found.reserve(locations.size());
    for (const Location& location : locations) {
      found.push_back(launch_->place(location));
    }
    return found;
  }

  std::shared_ptr<const Launch> launch_;
  Stream& stream_;
  int64_t lap_start_ns_ = 0;
};

}  // namespace

bool can_execute_at_once(const Schedule& schedule, const Stream& stream) {
  return schedule.workspace_size == 0 && schedule.actions.size() == 1 &&
         std::holds_alternative<KernelBatch>(schedule.actions.front()) && stream.is_inline();
}

void execute_at_once(const Schedule& schedule, Stream& stream,
                     std::span<const tn_driver_binding> bases) {
  const auto run = [&](const CommandTarget& target) {
    const auto& batch = std::get<KernelBatch>(schedule.actions.front());
    if (batch.calls.size() != 1 || is_tracing()) {
      BatchRunner(schedule, batch, bases, target).run();
      return;
    }
    const KernelCall& call = batch.calls.front();
    const SmallArray<tn_driver_binding> bindings(call.operands.size());
    run_alone(call, target.stream, launch_of(call, bases, target.fault, bindings.data()));
  };
  stream.submit(std::cref(run));
}

void execute(const std::shared_ptr<const Schedule>& schedule, Stream& stream,
             std::vector<Place> bases) {
  Submitter submitter(std::make_shared<const Launch>(schedule, std::move(bases)), stream);
  auto action = schedule->actions.begin();
  try {
    for (; action != schedule->actions.end(); ++action) {
      std::visit(submitter, *action);
    }
  } catch (...) {
    // Part of the launch may have run, so the failure sticks wherever it was found. Other ranks go
    // on to the collectives that this one leaves out.
    const Error failure = current_error();
    for (; action != schedule->actions.end(); ++action) {
      if (const auto* call = std::get_if<CollectiveCall>(&*action)) {
        comm_of(*call->node).declare_lost(failure.within("a launch failed on this rank"));
      }
    }
    stream.poison(failure);
    throw;
  }
}

}  // namespace tenon::hal
