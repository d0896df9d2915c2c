#include "tests/conformance/runner/child.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <thread>
#include <utility>

namespace tenon::conformance {
namespace {

// On the wire, each field and each message ends with a character that no field contains.
constexpr char end_of_field = '\x1F';
constexpr char end_of_message = '\x1E';

// A child that closed its channel is exiting, unless a driver closed descriptors not its own.
constexpr std::chrono::seconds longest_exit(30);
// No signal ends a process that is stuck in an uninterruptible call to a device.
constexpr std::chrono::seconds longest_death(5);

[[noreturn]] void throw_errno(const char* what) {
  throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace

void Channel::connect(Channel& other) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot make a socket for a child process");
  }
  descriptor_ = ends[0];
  other.descriptor_ = ends[1];
}

void Channel::close() {
  if (descriptor_ >= 0) {
    ::close(std::exchange(descriptor_, -1));
  }
}

void Channel::send(const Message& message) const {
  std::string wire;
  for (std::string field : message) {
    std::ranges::replace(field, end_of_field, ' ');
    std::ranges::replace(field, end_of_message, ' ');
    wire += field + end_of_field;
  }
  send_text(wire + end_of_message);
}

void Channel::send_text(std::string_view text) const {
  for (size_t done = 0; done < text.size();) {
    const ssize_t sent = ::send(descriptor_, &text[done], text.size() - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) {
      return;
    }
    done += static_cast<size_t>(std::max<ssize_t>(sent, 0));
  }
}

void Channel::finish_sending() const {
  shutdown(descriptor_, SHUT_WR);
}

bool Channel::read_more() {
  std::array<char, 16384> buffer{};
  const ssize_t count = read(descriptor_, buffer.data(), buffer.size());
  if (count > 0) {
    received_.append(buffer.data(), static_cast<size_t>(count));
  }
  return count > 0 || (count < 0 && errno == EINTR);
}

std::optional<std::string> Channel::take_until(char terminator) {
  const size_t end = received_.find(terminator);
  if (end == std::string::npos) {
    return std::nullopt;
  }
  std::string text = received_.substr(0, end);
  received_.erase(0, end + 1);
  return text;
}

std::optional<Message> Channel::take() {
  const std::optional<std::string> wire = take_until(end_of_message);
  if (!wire) {
    return std::nullopt;
  }
  Message message;
  for (size_t start = 0; start < wire->size();) {
    const size_t stop = std::min(wire->find(end_of_field, start), wire->size());
    message.push_back(wire->substr(start, stop - start));
    start = stop + 1;
  }
  return message;
}

std::optional<Message> Channel::receive() {
  std::optional<Message> message = take();
  while (!message && read_more()) {
    message = take();
  }
  return message;
}

std::optional<std::string> Channel::receive_line() {
  std::optional<std::string> line = take_until('\n');
  while (!line && read_more()) {
    line = take_until('\n');
  }
  return line;
}

std::optional<int> wait_for_exit(pid_t id, std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  int status = 0;
  while (waitpid(id, &status, WNOHANG) != id) {
    if (std::chrono::steady_clock::now() > deadline) {
      return std::nullopt;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return status;
}

std::string describe_exit(int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    const int number = WTERMSIG(wait_status);
    return fmt::format("died of signal {} ({})", number, strsignal(number));
  }
  return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
}

Child::Child(const std::function<void(Channel&)>& body) {
  Channel theirs;
  channel_.connect(theirs);
  std::fflush(nullptr);
  id_ = fork();
  if (id_ < 0) {
    throw_errno("cannot start a child process");
  }
  if (id_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    channel_.close();
    dup2(STDERR_FILENO, STDOUT_FILENO);  // what a driver prints stays out of the report
    // An exception must not unwind into the parent's frames. The channel stays open until the very
    // end, so that the parent sees a hang in a static destructor.
    [&]() noexcept { body(theirs); }();
    std::exit(EXIT_SUCCESS);
  }
}

Child::~Child() {
  if (id_ > 0) {
    kill(id_, SIGKILL);
    if (!wait_for_exit(id_, longest_death)) {
      std::fprintf(stderr, "tenon conformance: abandoning process %d, which cannot be killed\n",
                   id_);
    }
  }
}

std::string Child::reap() {
  const std::optional<int> ending = wait_for_exit(id_, longest_exit);
  if (!ending) {
    return "the process lost its connection to the runner";
  }
  id_ = 0;
  return *ending == 0 ? "" : "the process " + describe_exit(*ending);
}

}  // namespace tenon::conformance
