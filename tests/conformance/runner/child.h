// Forked child processes, and the messages that pass between them and the parent.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::conformance {

using Message = std::vector<std::string>;

// One end of a socket, which it owns.
class Channel {
 public:
  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { close(); }

  // Makes these two, which have none yet, the ends of a new socket. Both close on exec.
  void connect(Channel& other);
  void close();
  [[nodiscard]] int descriptor() const { return descriptor_; }

  // Both do nothing if the other end is gone, which the next read shows.
  void send(const Message& message) const;
  void send_text(std::string_view text) const;
  void finish_sending() const;

  // Waits for more bytes. False once the other end is closed.
  bool read_more();
  // A message that has arrived whole.
  std::optional<Message> take();
  // Waits for a message. Nothing once the other end is closed.
  std::optional<Message> receive();
  // The same for a line of text, without its newline.
  std::optional<std::string> receive_line();

 private:
  std::optional<std::string> take_until(char terminator);

  int descriptor_ = -1;
  std::string received_;
};

// The wait status of a child process, or nothing if it has not ended in that time.
std::optional<int> wait_for_exit(pid_t id, std::chrono::milliseconds patience);

// A wait status in words, as in "exited with status 3".
std::string describe_exit(int wait_status);

// Runs `body` in a copy of this process, which then exits as a program does, destructors and all.
// The copy dies with this object or this process. One that outlasts SIGKILL is abandoned.
class Child {
 public:
  explicit Child(const std::function<void(Channel&)>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  Channel& channel() { return channel_; }

  // For a child that has closed its channel. Gives how it ended, or "" for a clean exit.
  std::string reap();

 private:
  pid_t id_ = 0;
  Channel channel_;
};

}  // namespace tenon::conformance
