#include "tests/conformance/collectives/job.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <sstream>
#include <system_error>
#include <utility>

namespace tenon::conformance {
namespace {

// A launcher gives its ranks a second or two between its signals.
constexpr std::chrono::seconds longest_launcher_exit(15);
// As a shell reports a program that it cannot find.
constexpr int not_found_status = 127;

std::vector<std::string> launch_command(const Launching& launching, uint32_t rank_count) {
  std::vector<std::string> words;
  std::istringstream launcher(launching.launcher);
  for (std::string word; launcher >> word;) {
    words.push_back(word);
  }
  words.insert(words.end(), {"-n", std::to_string(rank_count),
                             std::filesystem::read_symlink("/proc/self/exe"), rank_flag});
  words.insert(words.end(), launching.arguments.begin(), launching.arguments.end());
  return words;
}

// The launcher ends its ranks on SIGTERM, which it gets if this process dies.
pid_t start_launcher(std::vector<std::string> words, int socket) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  const pid_t id = fork();
  if (id == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(socket, STDIN_FILENO);
    dup2(socket, STDOUT_FILENO);
    execvp(arguments[0], arguments.data());
    _exit(not_found_status);
  }
  return id;
}

}  // namespace

Job::Job(const Launching& launching, uint32_t rank_count)
    : launcher_(launching.launcher), rank_count_(rank_count) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a socket for the ranks");
  }
  channel_.adopt(ends[0]);
  const Channel theirs(ends[1]);
  id_ = start_launcher(launch_command(launching, rank_count), theirs.descriptor());
  if (id_ < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start the launcher");
  }
}

Job::~Job() {
  channel_.finish_sending();
  if (id_ > 0 && !wait_for_exit(id_, longest_launcher_exit)) {
    kill(id_, SIGTERM);
    wait_for_exit(id_, longest_launcher_exit);
  }
}

std::optional<std::string> Job::read_line() {
  size_t end = 0;
  while ((end = received_.find('\n')) == std::string::npos) {
    std::array<char, 4096> bytes{};
    const ssize_t count = read(channel_.descriptor(), bytes.data(), bytes.size());
    if (count > 0) {
      received_.append(bytes.data(), static_cast<size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      return std::nullopt;
    }
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

int Job::reap() {
  int status = 0;
  waitpid(std::exchange(id_, 0), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void Job::run(const std::string& case_name) {
  if (!refusal_.empty()) {
    throw Unsupported(refusal_);
  }
  const std::string request = case_name + "\n";
  send(channel_.descriptor(), request.data(), request.size(), MSG_NOSIGNAL);
  std::string mistake;
  for (uint32_t answers = 0; answers < rank_count_;) {
    const std::optional<std::string> line = read_line();
    if (!line) {
      if (reap() != not_found_status) {
        throw std::runtime_error("the ranks ended in mid-case");
      }
      refusal_ = fmt::format("the launcher is not installed: {}", launcher_);
      throw Unsupported(refusal_);
    }
    const size_t mark = line->find(verdict_mark);
    if (mark == std::string::npos) {
      fmt::print(stderr, "{}\n", *line);
      continue;
    }
    ++answers;
    const auto verdict = static_cast<Verdict>(line->at(mark + verdict_mark.size()));
    const std::string message = line->substr(mark + verdict_mark.size() + 1);
    if (verdict == Verdict::broken) {
      throw std::runtime_error(message);
    }
    if (verdict == Verdict::unsupported) {
      refusal_ = message;
      throw Unsupported(refusal_);
    }
    mistake = mistake.empty() ? message : mistake;
  }
  if (!mistake.empty()) {
    throw Failure(mistake);
  }
}

void Job::finish() {
  channel_.finish_sending();
  while (const std::optional<std::string> line = read_line()) {
    fmt::print(stderr, "{}\n", *line);
  }
  if (const int status = reap(); status != 0) {
    throw Failure(fmt::format("the launcher exited with status {}", status));
  }
}

}  // namespace tenon::conformance
