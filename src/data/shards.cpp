#include "data/shards.hpp"

#include <glob.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/json.hpp"
#include "base/notes.hpp"
#include "data/binary_file.hpp"
#include "data/input.hpp"
#include "data/spelling.hpp"
#include "data/split_names.hpp"

namespace tamis::data {
namespace {

using Paths = std::vector<fs::path>;

// Hive gives its files no extension, and some writers end the name with their compression.
bool is_shard(const fs::path& file) {
  if (is_shard_name(file)) return true;
  const std::string extension = file.extension();
  if (!extension.empty() && !is_one_of(extension, ".gzip .snappy .zstd .zst .lz4 .br .brotli .c000"))
    return false;
  const FileFormat format = binary_format_of(file);
  return format == FileFormat::parquet || format == FileFormat::arrow;
}

// Not a data set's card, or what describes its files.
bool may_hold_rows(const fs::path& file) {
  if (is_one_of(file.filename().string(), "dataset_info.json dataset_infos.json dataset_dict.json"))
    return false;
  return is_one_of(extension_of(file.string()), ".csv .tsv .tab .json .jsonl .ndjson .xls .orc .avro") ||
         binary_format_of(file) != FileFormat::automatic;
}

bool is_iceberg_table(const fs::path& folder) {
  return fs::is_directory(folder / "metadata") &&
         std::ranges::any_of(fs::directory_iterator(folder / "metadata"),
                             [](const fs::directory_entry& entry) {
                               return entry.path().native().ends_with(".metadata.json");
                             });
}

// datasets' save_to_disk lists its files, and may keep what map() made of them in the same folder.
std::optional<Paths> saved_by_datasets(const fs::path& folder) {
  const fs::path file = folder / "state.json";
  if (!fs::exists(file)) return std::nullopt;
  const Json state = read_json_object(file);
  const Json* listed = JsonFields(state, file.string()).find("_data_files");
  if (listed == nullptr || !listed->is_array()) return std::nullopt;
  Paths files;
  for (const Json& entry : *listed)
    files.push_back(folder / JsonFields(entry, file.string()).string("filename").value_or(""));
  return files;
}

void collect_files(const fs::path& folder, int depth, Paths& files) {  // NOLINT(misc-no-recursion)
  constexpr int kDeepest = 8;
  if (fs::exists(folder / "_delta_log") || fs::exists(folder / ".hoodie") || is_iceberg_table(folder)) {
    refuse("{}: this table keeps deleted rows among its files; export it as plain Parquet", folder.string());
  }
  if (fs::exists(folder / "_temporary") && !fs::exists(folder / "_SUCCESS"))
    refuse("{}: the job that writes it has not finished; wait for its _SUCCESS", folder.string());
  if (const std::optional<Paths> saved = saved_by_datasets(folder)) {
    files.insert(files.end(), saved->begin(), saved->end());
    return;
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos)) continue;
    if (entry.is_directory()) {
      if (depth == kDeepest)
        refuse("{}: shards are looked for {} folders deep at most", folder.string(), depth);
      collect_files(entry.path(), depth + 1, files);
    } else {
      files.push_back(entry.path());
    }
  }
}

Paths files_named_by(const fs::path& path) {
  Paths files;
  if (fs::is_directory(path)) {
    collect_files(path, 0, files);
    return files;
  }
  glob_t found{};
  const Paths matches = glob(path.c_str(), 0, nullptr, &found) == 0
                            ? Paths(found.gl_pathv, found.gl_pathv + found.gl_pathc)
                            : Paths();
  globfree(&found);
  for (const fs::path& match : matches) {
    if (fs::is_directory(match)) {
      collect_files(match, 0, files);
    } else {
      files.push_back(match);
    }
  }
  return files;
}

void require_one_split(const fs::path& path, const Paths& files) {
  const std::vector<std::string> patterns = split_patterns(files);
  if (patterns.size() == 1) return;
  std::string listed;
  for (std::size_t i = 0; i < std::min<std::size_t>(patterns.size(), 6); ++i)
    listed += fmt::format("{}'{}'", i == 0 ? "" : ", ", patterns[i]);
  refuse("{}: this holds {} splits or data sets, which are not mixed; name one, with its quotes: {}",
         path.string(), patterns.size(), listed);
}

void require_every_shard(const fs::path& path, const Paths& files) {
  std::map<fs::path, std::vector<Numbering>> folders;
  for (const fs::path& file : files) {
    if (const auto numbering = numbering_of(file.filename()))
      folders[file.parent_path()].push_back(*numbering);
  }
  for (auto& [folder, shards] : folders) {
    const unsigned count = shards.front().count;
    const bool twice = std::ranges::adjacent_find(shards, {}, &Numbering::index) != shards.end();
    if (twice || std::ranges::count(shards, count, &Numbering::count) != std::ssize(shards))
      refuse("{}: this holds shards of two exports; remove the older ones", path.string());
    if (shards.size() != count) {
      refuse("{}: this has {} of the {} shards that their names count; fetch the rest, or name the files",
             path.string(), shards.size(), count);
    }
  }
}

// The Hub's converted shards are "0000.parquet", "0001.parquet" and so on.
void warn_of_gap(const Paths& files, Observer* observer) {
  const auto number_of = [](const fs::path& file) {
    const std::string stem = file.stem();
    const bool counts = stem.size() >= 4 && stem.starts_with('0') &&
                        stem.find_first_not_of("0123456789") == std::string::npos;
    return counts ? parse_number(stem) : std::nullopt;
  };
  const auto gap = std::ranges::adjacent_find(files, [&](const fs::path& a, const fs::path& b) {
    return a.parent_path() == b.parent_path() && number_of(a) && number_of(b) > *number_of(a) + 1;
  });
  if (gap == files.end()) return;
  warn(observer, "{}: the next shard is {}, so some seem to be missing; fetch them", gap->string(),
       std::next(gap)->filename().string());
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const bool escape = text[i] == '%' && i + 2 < text.size() &&
                        std::from_chars(&text[i + 1], &text[i] + 3, byte, 16).ptr == &text[i] + 3;
    decoded += escape ? static_cast<char>(byte) : text[i];
    i += escape ? 2 : 0;
  }
  return decoded;
}

Shard shard_of(const fs::path& file) {
  Shard shard{file};
  if (stat(file.c_str(), &shard.status) != 0)
    refuse("{}: cannot read it: {}", file.string(), system_message());
  for (const fs::path& folder : file.parent_path()) {
    const std::string_view name = folder.native();
    const std::size_t sign = name.find('=');
    if (sign == std::string_view::npos || sign == 0) {
      shard.partition.clear();
      continue;
    }
    const std::string_view value = name.substr(sign + 1);
    shard.partition.emplace_back(percent_decoded(name.substr(0, sign)),
                                 value == "__HIVE_DEFAULT_PARTITION__" ? "" : percent_decoded(value));
  }
  return shard;
}

}  // namespace

bool is_shard_name(const fs::path& file) {
  return is_one_of(extension_of(file.string()), ".parquet .parq .pq .arrow .arrows .feather .ipc");
}

bool names_shards(const fs::path& path) {
  std::error_code ignored;
  if (path == "-") return false;
  return is_directory(path, ignored) ||
         (path.native().find('*') != std::string::npos && !exists(path, ignored));
}

std::vector<Shard> find_shards(const fs::path& path, Observer* observer) {
  Paths files;
  try {
    files = files_named_by(path);
  } catch (const fs::filesystem_error& error) {
    refuse("{}: cannot read it: {}", error.path1().string(), error.code().message());
  }
  std::vector<std::string> left_out;
  std::erase_if(files, [&](const fs::path& file) {
    if (is_shard(file)) return false;
    if (may_hold_rows(file)) left_out.push_back(file.filename());
    return true;
  });
  if (files.empty()) {
    refuse("{}: this {} no Parquet or Arrow file; name the files of rows", path.string(),
           fs::is_directory(path) ? "folder has" : "pattern matches");
  }
  // "part-2" comes before "part-10".
  std::ranges::sort(
      files, [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  require_one_split(path, files);
  require_every_shard(path, files);
  warn_of_gap(files, observer);
  if (!left_out.empty()) {
    std::ranges::sort(left_out);
    warn(observer,
         "{}: only its Parquet and Arrow shards are read, and not {}; name any other file of rows itself",
         path.string(), quoted_list(left_out));
  }
  std::vector<Shard> shards;
  for (const fs::path& file : files) shards.push_back(shard_of(file));
  return shards;
}

}  // namespace tamis::data
