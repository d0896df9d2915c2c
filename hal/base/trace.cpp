#include "hal/base/trace.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <system_error>
#include <utility>

#include "hal/base/environment.h"
#include "hal/base/error.h"
#include "hal/base/fork.h"
#include "hal/base/log.h"
#include "hal/base/text.h"

namespace tenon::hal {
namespace {

// Each event overwrites the closing bracket and writes a new one, so the file is whole JSON however
// the process ends.
constexpr std::string_view ending = "\n]\n";

std::mutex file_mutex;
int file = -1;
off_t end_of_events = 0;
// The process generation that owns the file, or 0. A forked child must not write at its offsets.
std::atomic<uint32_t> owner{0};

bool append(std::string text) {
  text += ending;
  const auto size = static_cast<ssize_t>(text.size());
  if (pwrite(file, text.data(), text.size(), end_of_events) != size) {
    return false;
  }
  end_of_events += size - static_cast<ssize_t>(ending.size());
  return true;
}

// Opens and empties a file, unless another process is tracing to it. Else gives -1, with errno.
int open_alone(const std::string& path) {
  const int opened = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (opened < 0 || (flock(opened, LOCK_EX | LOCK_NB) == 0 && ftruncate(opened, 0) == 0)) {
    return opened;
  }
  const int cause = errno;
  close(opened);
  errno = cause;
  return -1;
}

}  // namespace

void start_trace() {
  const std::string path = environment("TENON_TRACE");
  if (path.empty() || owner != 0) {
    return;
  }
  const std::lock_guard lock(file_mutex);
  if (file >= 0) {
    return;
  }
  file = open_alone(path);
  if (file < 0 && errno == EWOULDBLOCK) {
    file = open_alone(fmt::format("{}.{}", path, getpid()));
  }
  const std::string header = fmt::format(
      R"([{{"name":"process_name","ph":"M","pid":{},"args":{{"name":"Tenon"}}}})", getpid());
  if (file < 0 || !append(header)) {
    const std::string cause = std::generic_category().message(errno);
    close(std::exchange(file, -1));
    invalid("TENON_TRACE: cannot write {}: {}", path, cause);
  }
  owner = process_generation();
}

bool is_tracing() {
  const uint32_t generation = owner.load(std::memory_order_relaxed);
  return generation != 0 && generation == process_generation();
}

int64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

TraceSpan::TraceSpan(std::string_view category, std::string_view name, std::string_view device,
                     std::string_view label) {
  if (is_tracing()) {
    fields_ = fmt::format(R"("cat":{},"name":{},"args":{{"device":{},"label":{}}})",
                          json_string(category), json_string(name), json_string(device),
                          json_string(label));
    start_ns_ = monotonic_ns();
  }
}

TraceSpan::~TraceSpan() {
  if (fields_.empty()) {
    return;
  }
  const auto microseconds = [](int64_t ns) { return static_cast<double>(ns) / 1e3; };
  const int64_t duration_ns = monotonic_ns() - start_ns_;
  try {
    std::string event = fmt::format(
        ",\n{{\"ph\":\"X\",\"pid\":{},\"tid\":{},\"ts\":{:.3f},\"dur\":{:.3f},{}}}", getpid(),
        gettid(), microseconds(start_ns_), microseconds(duration_ns), fields_);
    const std::lock_guard lock(file_mutex);
    if (!append(std::move(event)) && owner.exchange(0) != 0) {
      write_log(TN_LOG_ERROR, "TENON_TRACE: the file cannot grow, so tracing stops");
    }
  } catch (const std::exception&) {
    write_log(TN_LOG_ERROR, "TENON_TRACE: an event was lost for want of memory");
  }
}

}  // namespace tenon::hal
