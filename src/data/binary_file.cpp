#include "data/binary_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/notes.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

std::string first_bytes_of(int descriptor) {
  std::string bytes(512, '\0');
  bytes.resize(std::max<ssize_t>(0, pread(descriptor, bytes.data(), bytes.size(), 0)));
  return bytes;
}

// Opening a named pipe only to look would lose its writer.
Descriptor open_if_regular(const fs::path& file) {
  std::error_code ignored;
  return file != "-" && is_regular_file(file, ignored) ? open_to_read(file) : Descriptor();
}

Descriptor temporary_copy(const fs::path& file) {
  ByteSource source(file);
  Descriptor copy = nameless_file();
  const auto require = [&](bool done) {
    if (!done)
      fail("{}: cannot make a temporary copy of it: {}; check TMPDIR", source.name(), system_message());
  };
  require(static_cast<bool>(copy));
  for (std::string block; source.read(block);) {
    while (!block.empty()) {
      const ssize_t count = write(copy.get(), block.data(), block.size());
      require(count > 0);
      block.erase(0, static_cast<std::size_t>(count));
    }
  }
  return copy;
}

Descriptor open_seekable(const fs::path& file, FileFormat format, const std::string& name, FileStamp& stamp) {
  Descriptor opened = open_if_regular(file);
  if (opened && !first_bytes_of(opened.get()).starts_with("\x1F\x8B")) {
    stamp = FileStamp(opened.get(), name, file);
  } else {
    opened = temporary_copy(file);
  }
  const std::string start = first_bytes_of(opened.get());
  if (binary_format_in(start) == format || (format == FileFormat::parquet && start.starts_with("PAR1")))
    return opened;
  if (binary_format_in(start) == FileFormat::automatic)
    require_text_file(name, start, /*encoding_given=*/true);
  refuse("{}: this is {}not {}; copy or download it again, or give its real @format", name,
         start.empty() ? "empty, and " : "",
         format == FileFormat::parquet ? "a Parquet file"
         : format == FileFormat::arrow ? "an Arrow file"
                                       : "an Excel workbook");
}

}  // namespace

FileFormat binary_format_in(std::string_view first_bytes) {
  using namespace std::string_view_literals;
  // A text may start with the same four letters. After them comes the first field of a page's header or of
  // the footer.
  if (first_bytes.starts_with("PAR1\x15")) return FileFormat::parquet;
  if (first_bytes.starts_with("ARROW1\0"sv) || first_bytes.starts_with("\xFF\xFF\xFF\xFF"))
    return FileFormat::arrow;
  const bool open_document = first_bytes.find("mimetypeapplication/vnd.oasis") == 30;
  return first_bytes.starts_with("PK\x03\x04") && !open_document ? FileFormat::xlsx : FileFormat::automatic;
}

FileFormat binary_format_of(const fs::path& file) {
  const Descriptor opened = open_if_regular(file);
  const FileFormat found = binary_format_in(first_bytes_of(file == "-" ? STDIN_FILENO : opened.get()));
  const std::string extension = extension_of(file.string());
  if (found != FileFormat::automatic && !is_one_of(extension, ".xlsb .numbers")) return found;
  if (is_one_of(extension, ".parquet .parq .pq")) return FileFormat::parquet;
  if (is_one_of(extension, ".arrow .arrows .feather .ipc")) return FileFormat::arrow;
  return is_one_of(extension, ".xlsx .xlsm") ? FileFormat::xlsx : FileFormat::automatic;
}

BinaryFile::BinaryFile(const fs::path& file, FileFormat format, const WorkerCommand& command,
                       Observer* observer)
    : name_(name_of_input(file)),
      observer_(observer),
      file_(open_seekable(file, format, name_, stamp_)),
      worker_(command, file_.get(), name_, [this] { stamp_.require_unchanged(); }) {}

std::vector<std::string> BinaryFile::read_list() {
  std::vector<std::string> items;
  for (Frame frame; (frame = worker_.receive()).tag != Tag::end;) items.push_back(std::move(frame.bytes));
  return items;
}

bool BinaryFile::read(BinaryRow& row) {
  row = {};
  for (std::size_t bytes = 0; !ended_;) {
    Frame frame = worker_.receive();
    const std::size_t column = row.cells.size();
    switch (frame.tag) {
      case Tag::row:
        row.line = rows_ = frame.bytes.empty() ? rows_ + 1 : std::stoll(frame.bytes);
        return true;
      case Tag::end:
        stamp_.require_unchanged();
        ended_ = true;
        continue;
      case Tag::warning:
        warn(observer_, "{}: {}", name_, frame.bytes);
        continue;
      case Tag::nested:
        row.nested.push_back(column);
        break;
      case Tag::binary:
        row.binary.push_back(column);
        break;
      case Tag::formula:
        row.formulas.emplace_back(column, std::exchange(frame.bytes, {}));
        break;
      default:
        break;
    }
    bytes += frame.bytes.size();
    if (bytes > kMaxRowBytes) {
      refuse("{}, row {}: the row is longer than the limit of {} MiB; shorten it", name_, rows_ + 1,
             kMaxRowBytes >> 20U);
    }
    row.cells.push_back(std::move(frame.bytes));
  }
  return false;
}

}  // namespace tamis::data
