#include "data/worker.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "base/errors.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"
#include "data/workbook_script.hpp"

namespace tamis::data {
namespace {

std::string variable_or(const char* variable, const std::string& otherwise) {
  const char* named = std::getenv(variable);
  return named != nullptr && *named != '\0' ? named : otherwise;
}

// In lib/tamis under the prefix of the program or the library that holds this code, or else on the PATH.
std::string arrow_program() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&arrow_program), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool library = object != nullptr && *object->l_name != '\0';
  std::error_code ignored;
  fs::path prefix = fs::canonical(library ? object->l_name : "/proc/self/exe", ignored);
  for (int level = 0; level < (library ? 3 : 2); ++level) {
    prefix = prefix.parent_path();
    const fs::path program = prefix / "lib/tamis/tamis-arrow";
    if (fs::exists(program, ignored)) return program;
  }
  return "tamis-arrow";
}

// Gives the child `descriptors` as its 0, 1, 2 and 3. Returns an error number.
int spawn(pid_t& id, std::vector<std::string> words, const std::array<int, 4>& descriptors) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  std::array<Descriptor, 4> copies;  // above the numbers that are given, so that none is overwritten first
  for (int i = 0; i <= kWorkersFile; ++i) {
    copies[i] = Descriptor(fcntl(descriptors[i], F_DUPFD_CLOEXEC, kWorkersFile + 1));
    if (copies[i]) posix_spawn_file_actions_adddup2(&actions, copies[i].get(), i);
  }
  // A signal to the whole group is this process's to act on. The worker ends when its socket closes.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1}) sigaddset(&blocked, number);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = copies.back()
                        ? posix_spawnp(&id, arguments[0], &actions, &attributes, arguments.data(), environ)
                        : errno;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

int wait_for(pid_t id) {
  int status = 0;
  while (waitpid(id, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

WorkerCommand arrow_command(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {variable_or("TAMIS_ARROW_PROGRAM", arrow_program()), TAMIS_VERSION});
  return {
      std::move(arguments),
      "Parquet and Arrow files need the program tamis-arrow, which `make` builds and every package holds"};
}

WorkerCommand workbook_command() {
  return {{variable_or("TAMIS_PYTHON", TAMIS_WORKBOOK_PYTHON), "-c", std::string(kWorkbookPy)},
          "an Excel workbook needs Python with openpyxl; install python3-openpyxl, or set TAMIS_PYTHON to a "
          "Python that has it"};
}

Worker::Worker(const WorkerCommand& command, int file, std::string name, std::function<void()> check)
    : name_(std::move(name)),
      needs_(command.needs),
      check_(std::move(check)),
      errors_(memfd_create("errors", MFD_CLOEXEC)) {
  std::array<int, 2> ends{};
  if (!errors_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail("{}: cannot start a process for it: {}", name_, system_message());
  socket_ = Descriptor(ends[0]);
  const Descriptor other(ends[1]);
  if (const int error = spawn(id_, command.words, {ends[1], ends[1], errors_.get(), file})) {
    refuse("{}: {} ({}: {})", name_, needs_, command.words.front(), std::generic_category().message(error));
  }
}

Worker::~Worker() {
  // If the host has reaped it, the id may be another's.
  if (id_ == 0 || waitpid(id_, nullptr, WNOHANG) != 0) return;
  kill(id_, SIGKILL);
  wait_for(id_);
}

void Worker::send(std::string_view frames) {
  while (!frames.empty()) {
    const ssize_t count = ::send(socket_.get(), frames.data(), frames.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      frames.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      shutdown(socket_.get(), SHUT_WR);
      while (true) receive();  // its last words say why
    }
  }
}

void Worker::hold(std::size_t bytes) {
  constexpr std::size_t kBlock = std::size_t{1} << 16U;
  while (received_.size() - start_ < bytes) {
    received_.erase(0, std::exchange(start_, 0));
    const std::size_t held = received_.size();
    received_.resize(held + kBlock);
    ssize_t count = 0;
    while ((count = recv(socket_.get(), &received_[held], kBlock, 0)) < 0 && errno == EINTR) {
    }
    received_.resize(held + (count > 0 ? static_cast<std::size_t>(count) : 0));
    if (check_) check_();
    if (count <= 0) report_ending();
  }
}

Frame Worker::receive() {
  hold(kFrameHeadBytes);
  const std::size_t size = frame_size(&received_[start_]);
  if (size > kMaxRowBytes)
    refuse("{}: a cell is longer than the limit of {} MiB; shorten it", name_, kMaxRowBytes >> 20U);
  hold(kFrameHeadBytes + size);
  Frame frame{static_cast<Tag>(received_[start_]), received_.substr(start_ + kFrameHeadBytes, size)};
  start_ += kFrameHeadBytes + size;
  if (frame.tag == Tag::refusal) refuse("{}: {}", name_, frame.bytes);
  if (frame.tag == Tag::failure) fail("{}: {}", name_, frame.bytes);
  return frame;
}

void Worker::report_ending() {
  if (id_ == 0) fail("{}: the process that handles it has ended", name_);
  const int status = wait_for(std::exchange(id_, 0));
  if (WIFSIGNALED(status)) {
    fail("{}: the process that handles it ended with signal {}; the file may be damaged, or memory short",
         name_, WTERMSIG(status));
  }
  std::array<char, 4096> said{};
  const ssize_t count = pread(errors_.get(), said.data(), said.size(), 0);
  const std::string_view lines = trimmed({said.data(), count > 0 ? static_cast<std::size_t>(count) : 0});
  refuse("{}: {} ({})", name_, needs_, lines.substr(lines.rfind('\n') + 1));
}

}  // namespace tamis::data
