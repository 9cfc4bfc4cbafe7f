// Preloaded into the program, it stops or kills it at the nth call of one kind. call_points.py sets it up.
#include <dlfcn.h>
#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

struct Points {
  const char* kind = std::getenv("POINT_KIND");
  long chosen = std::atol(std::getenv("POINT_NUMBER"));
  std::atomic<long> passed = 0;

  ~Points() {
    if (chosen < 0) std::fprintf(stderr, "\npoints: %ld\n", passed.load());
  }
};

bool is_chosen(const char* kind) {
  static Points points;
  return std::strcmp(kind, points.kind) == 0 && points.passed++ == points.chosen;
}

template <class Result, class... Args>
Result real(const char* name, Args... args) {
  return reinterpret_cast<Result (*)(Args...)>(dlsym(RTLD_NEXT, name))(args...);
}

template <class... Args>
int naming(const char* name, Args... args) {
  if (is_chosen("name")) std::raise(SIGKILL);
  return real<int>(name, args...);
}

template <class... Args>
ssize_t reading(const char* name, Args... args) {
  if (is_chosen("read")) std::raise(SIGSTOP);
  return real<ssize_t>(name, args...);
}

// The kill leaves half of the bytes written.
template <class... Place>
ssize_t writing(const char* name, int file, const void* bytes, size_t count, Place... place) {
  const bool last = file > 2 && is_chosen("write");
  const auto written = real<ssize_t>(name, file, bytes, last ? count / 2 : count, place...);
  if (last) std::raise(SIGKILL);
  return written;
}

}  // namespace

// Under names of their own, which need not match the declarations in the system's headers.
#define REPLACES(name, result, parameters, body)    \
  result replaced_##name parameters __asm__(#name); \
  result replaced_##name parameters { return body; }

using Name = const char*;

REPLACES(read, ssize_t, (int file, void* to, size_t count), reading("read", file, to, count))
REPLACES(pread, ssize_t, (int file, void* to, size_t count, off_t at), reading("pread", file, to, count, at))
REPLACES(write, ssize_t, (int file, const void* from, size_t count), writing("write", file, from, count))
REPLACES(pwrite, ssize_t, (int file, const void* from, size_t count, off_t at),
         writing("pwrite", file, from, count, at))
REPLACES(rename, int, (Name from, Name to), naming("rename", from, to))
REPLACES(link, int, (Name from, Name to), naming("link", from, to))
REPLACES(mkdir, int, (Name name, mode_t mode), naming("mkdir", name, mode))
REPLACES(remove, int, (Name name), naming("remove", name))
REPLACES(unlink, int, (Name name), naming("unlink", name))
REPLACES(unlinkat, int, (int folder, Name name, int flags), naming("unlinkat", folder, name, flags))
// What a killed process wrote is read back whether or not it has reached the disk.
REPLACES(fsync, int, (int /*file*/), 0)
// As NFS answers.
REPLACES(renameat2, int, (int here, Name from, int there, Name to, unsigned flags),
         std::getenv("NO_EXCHANGE") != nullptr ? (errno = EINVAL, -1)
                                               : naming("renameat2", here, from, there, to, flags))
