// Files that are whole or absent, however the program that writes them is stopped.
#pragma once

#include <array>
#include <csignal>
#include <initializer_list>
#include <string>
#include <string_view>

namespace tenon::console {

// While one lives, Ctrl-C and its like wait. They take effect when it is destroyed. It is for one
// thread at a time, and may be nested.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();

 private:
  static constexpr std::array signals{SIGHUP, SIGINT, SIGTERM};
  std::array<struct sigaction, signals.size()> previous_{};
};

// If it cannot write all of the pieces, it removes the file and throws. The path may also be a
// pipe's or a device's.
void write_whole_file(const std::string& path, std::initializer_list<std::string_view> pieces);

}  // namespace tenon::console
