#include "tests/conformance/collectives/job.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <sstream>
#include <system_error>
#include <utility>

namespace tenon::conformance {
namespace {

// A launcher gives its ranks a second or two between its signals.
constexpr std::chrono::seconds longest_launcher_exit(15);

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
  // No exit status can tell of a failed exec: a launcher passes on those of its ranks.
  Channel exec_errors;
  Channel reporter;
  exec_errors.connect(reporter);
  const pid_t id = fork();
  if (id < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start the launcher");
  }
  if (id == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(socket, STDIN_FILENO);
    dup2(socket, STDOUT_FILENO);
    execvp(arguments[0], arguments.data());
    reporter.send({std::to_string(errno)});
    _exit(EXIT_FAILURE);
  }
  reporter.close();
  if (const std::optional<Message> error = exec_errors.receive()) {
    waitpid(id, nullptr, 0);
    throw Unsupported(fmt::format("cannot start the launcher {}: {}", words.front(),
                                  std::strerror(std::stoi(error->front()))));
  }
  return id;
}

}  // namespace

Job::Job(const Launching& launching, uint32_t rank_count) : rank_count_(rank_count) {
  Channel theirs;
  channel_.connect(theirs);
  id_ = start_launcher(launch_command(launching, rank_count), theirs.descriptor());
}

Job::~Job() {
  channel_.finish_sending();
  if (id_ > 0 && !wait_for_exit(id_, longest_launcher_exit)) {
    kill(id_, SIGTERM);
    wait_for_exit(id_, longest_launcher_exit);
  }
}

int Job::reap() {
  int status = 0;
  waitpid(std::exchange(id_, 0), &status, 0);
  return status;
}

void Job::run(const std::string& case_name) {
  if (!refusal_.empty()) {
    throw Unsupported(refusal_);
  }
  channel_.send_text(case_name + "\n");
  std::string mistake;
  for (uint32_t answers = 0; answers < rank_count_;) {
    const std::optional<std::string> line = channel_.receive_line();
    if (!line) {
      throw std::runtime_error("the ranks ended in mid-case: the launcher " +
                               describe_exit(reap()));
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
  while (const std::optional<std::string> line = channel_.receive_line()) {
    fmt::print(stderr, "{}\n", *line);
  }
  if (const int status = reap(); status != 0) {
    throw Failure("the launcher " + describe_exit(status));
  }
}

}  // namespace tenon::conformance
