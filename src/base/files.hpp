// Reading, mapping and writing files, with every system call checked.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tamis {

namespace fs = std::filesystem;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int value = -1) : value_(value) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return value_; }
  explicit operator bool() const { return value_ >= 0; }

 private:
  int value_;
};

// A missing or unreadable file is an InputError, in these two and in MappedFile.
Descriptor open_to_read(const fs::path& path);
std::string read_file(const fs::path& path);

// Reading it kills the process if another cuts the file short, so it is for files that no user replaces.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }

  // Drops the pages read so far from this process's memory. They stay readable.
  void release_pages() const;

 private:
  std::span<const std::byte> bytes_;
};

// Writes beside `path`; the file appears under its name, whole and on disk, only at commit(). What a
// killed process was writing for the same path is removed.
class AtomicFile {
 public:
  explicit AtomicFile(fs::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  // Replaces bytes that were written before.
  void overwrite(std::size_t offset, std::string_view text);
  void commit();

 private:
  fs::path path_;
  fs::path temporary_;
  std::optional<Descriptor> claim_;
  Descriptor file_;
};

void write_file(const fs::path& path, std::string_view bytes);

// In the temporary folder; it vanishes when it is closed. On failure it is not open, and errno says why.
Descriptor nameless_file();

// A name beside `path` that no other process or thread is using.
fs::path temporary_beside(const fs::path& path);

// Removes the files and folders with such a name that killed processes left. One that is in use is told by
// its claim: take try_claim(temporary) before making it.
void remove_abandoned(const fs::path& path);

// Claims `path`, which need not exist, for as long as the result is open. Unset if another holds the claim.
// It leaves no file behind, even after a kill; a file system without locks always grants it.
std::optional<Descriptor> try_claim(const fs::path& path);

bool same_file_system(const fs::path& one, const fs::path& other);

// Makes a rename inside `folder` survive a power cut.
void sync_folder(const fs::path& folder);

}  // namespace tamis
