#include "data/shards.hpp"

#include <glob.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "data/input.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

using Paths = std::vector<fs::path>;

constexpr std::string_view kSplitWords =
    "train training test testing valid validation val dev eval evaluation holdout unsupervised";

bool is_shard_name(const fs::path& file) {
  return is_one_of(extension_of(file.string()), ".parquet .parq .pq .arrow .arrows .feather .ipc");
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

void collect_shards(const fs::path& folder, int depth, Paths& files) {  // NOLINT(misc-no-recursion)
  constexpr int kDeepest = 8;
  if (fs::exists(folder / "_delta_log") || fs::exists(folder / ".hoodie")) {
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
      collect_shards(entry.path(), depth + 1, files);
    } else if (is_shard_name(name)) {
      files.push_back(entry.path());
    }
  }
}

Paths files_named_by(const fs::path& path) {
  Paths files;
  if (fs::is_directory(path)) {
    collect_shards(path, 0, files);
    return files;
  }
  glob_t found{};
  const Paths matches = glob(path.c_str(), 0, nullptr, &found) == 0
                            ? Paths(found.gl_pathv, found.gl_pathv + found.gl_pathc)
                            : Paths();
  globfree(&found);
  for (const fs::path& match : matches) {
    if (fs::is_directory(match)) {
      collect_shards(match, 0, files);
    } else if (is_shard_name(match)) {
      files.push_back(match);
    }
  }
  return files;
}

// "train-00001-of-00004.parquet"
struct Numbering {
  std::string split;
  unsigned index = 0;
  unsigned count = 0;
};

std::optional<Numbering> numbering_of(const std::string& name) {
  const std::size_t of = name.rfind("-of-");
  const std::size_t dash = of == std::string::npos || of == 0 ? std::string::npos : name.rfind('-', of - 1);
  if (dash == std::string::npos) return std::nullopt;
  Numbering numbering{name.substr(0, dash)};
  if (std::sscanf(&name[dash], "-%9u-of-%9u", &numbering.index, &numbering.count) != 2) return std::nullopt;
  return numbering;
}

// A pattern for the files that belong with `file`: those of its split, in its folder or its partitions.
std::string split_pattern(const fs::path& file) {
  fs::path pattern;
  for (const fs::path& folder : file.parent_path()) {
    const std::string name = folder;
    const std::size_t sign = name.find('=');
    const bool splits = sign == std::string::npos || column_key(name.substr(0, sign)) == "split" ||
                        is_one_of(column_key(name.substr(sign + 1)), kSplitWords);
    pattern /= splits ? name : name.substr(0, sign + 1) + "*";
  }
  const std::string name = file.filename();
  if (const auto numbering = numbering_of(name)) return pattern / (numbering->split + "-*");
  constexpr const char* kBetween = "-_. 0123456789";
  for (std::size_t at = 0; (at = name.find_first_not_of(kBetween, at)) != std::string::npos;) {
    const std::string word = name.substr(at, name.find_first_of(kBetween, at) - at);
    if (is_one_of(column_key(word), kSplitWords)) return pattern / ("*" + word + "*");
    at += word.size();
  }
  return pattern / "*";
}

void require_one_split(const fs::path& path, const Paths& files) {
  std::vector<std::string> patterns;
  for (const fs::path& file : files) patterns.push_back(split_pattern(file));
  std::ranges::sort(patterns);
  patterns.erase(std::unique(patterns.begin(), patterns.end()), patterns.end());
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

bool names_shards(const fs::path& path) {
  std::error_code ignored;
  if (path == "-") return false;
  return is_directory(path, ignored) ||
         (path.native().find('*') != std::string::npos && !exists(path, ignored));
}

std::vector<Shard> find_shards(const fs::path& path) {
  Paths files;
  try {
    files = files_named_by(path);
  } catch (const fs::filesystem_error& error) {
    refuse("{}: cannot read it: {}", error.path1().string(), error.code().message());
  }
  if (files.empty()) {
    refuse("{}: this {} no Parquet or Arrow file; name the files of rows", path.string(),
           fs::is_directory(path) ? "folder has" : "pattern matches");
  }
  // "part-2" comes before "part-10".
  std::ranges::sort(
      files, [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  require_one_split(path, files);
  require_every_shard(path, files);
  std::vector<Shard> shards;
  for (const fs::path& file : files) shards.push_back(shard_of(file));
  return shards;
}

}  // namespace tamis::data
