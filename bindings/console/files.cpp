#include "bindings/console/files.h"

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <optional>
#include <system_error>

namespace tenon::console {
namespace {

namespace fs = std::filesystem;

std::atomic<int> waiting_signal{0};

}  // namespace

// Blocking the signals would not do, since a driver's threads would still take them.
Uninterrupted::Uninterrupted() {
  struct sigaction note{};
  note.sa_handler = [](int number) { waiting_signal = number; };
  note.sa_flags = SA_RESTART;
  for (size_t index = 0; index < signals.size(); ++index) {
    sigaction(signals[index], &note, &previous_[index]);
  }
}

Uninterrupted::~Uninterrupted() {
  for (size_t index = 0; index < signals.size(); ++index) {
    sigaction(signals[index], &previous_[index], nullptr);
  }
  if (const int number = waiting_signal.exchange(0); number != 0) {
    std::raise(number);
  }
}

void write_whole_file(const std::string& path, std::initializer_list<std::string_view> pieces) {
  std::error_code ignored;
  // A pipe may block for ever, and Ctrl-C must end that.
  std::optional<Uninterrupted> uninterrupted;
  if (!fs::is_other(fs::status(path, ignored))) {
    uninterrupted.emplace();
  }

  std::ofstream file(path, std::ios::binary);
  const bool is_opened = file.is_open();
  for (const std::string_view piece : pieces) {
    file << piece;
  }
  file.close();
  if (!file) {
    const int cause = errno;
    if (is_opened && fs::is_regular_file(fs::symlink_status(path, ignored))) {
      fs::remove(path, ignored);
    }
    throw std::system_error(cause, std::generic_category(), "cannot write " + path);
  }
}

}  // namespace tenon::console
