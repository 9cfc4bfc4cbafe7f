// Signal handlers. Their state is global because a handler has no other.
#include "signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <string_view>

namespace tamis::cli {
namespace {

// timeout(1) signals its child and then the whole process group, which is one request and not two.
constexpr std::int64_t kSameRequestNanoseconds = 100'000'000;

std::atomic<std::int64_t> first_signal_at = 0;
std::atomic<const char*> stop_notice = "";
std::atomic<bool> has_unfinished_file = false;
std::array<char, PATH_MAX> unfinished_file;

void end_now(int number) {
  if (has_unfinished_file) unlink(unfinished_file.data());
  (void)std::signal(number, SIG_DFL);
  (void)std::raise(number);
}

void ask_to_stop(int number) {
  const int saved_errno = errno;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = time.tv_sec * 1'000'000'000 + time.tv_nsec;
  std::int64_t first = 0;
  if (first_signal_at.compare_exchange_strong(first, now)) {
    const std::string_view notice = stop_notice.load();
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, notice.data(), notice.size());
  } else if (number != SIGHUP && number != SIGUSR1 && now - first > kSameRequestNanoseconds) {
    end_now(number);
  }
  errno = saved_errno;
}

void handle_endings(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // nohup
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

void report_failed_writes() {
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
}

void stop_gently_on_signal(const char* notice) {
  stop_notice = notice;
  handle_endings(ask_to_stop);
}

void stop_gently_on_launchers_signal() { (void)std::signal(SIGUSR1, ask_to_stop); }

void withdraw_stop_notice() { stop_notice = ""; }

bool stop_signalled() { return first_signal_at != 0; }

void remove_on_signal(const std::filesystem::path& file) {
  has_unfinished_file = false;
  if (file.empty()) return;
  unfinished_file[file.native().copy(unfinished_file.data(), unfinished_file.size() - 1)] = '\0';
  has_unfinished_file = true;
  handle_endings(end_now);
}

}  // namespace tamis::cli
