// Checks flags' values, and declares the flags that several commands share.
#include "flags.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "tamis/error.hpp"

namespace tamis::cli {
namespace {

constexpr Names<FileFormat, 7> kFormatNames{{{"auto", FileFormat::automatic},
                                             {"csv", FileFormat::csv},
                                             {"tsv", FileFormat::tsv},
                                             {"jsonl", FileFormat::jsonl},
                                             {"json", FileFormat::json},
                                             {"fasttext", FileFormat::fasttext},
                                             {"lines", FileFormat::lines}}};
constexpr Names<Precision, 4> kPrecisionNames{{{"auto", Precision::automatic},
                                               {"f32", Precision::f32},
                                               {"bf16", Precision::bf16},
                                               {"int8", Precision::int8}}};
constexpr Names<Device, 4> kDeviceNames{{{"auto", Device::automatic},
                                         {"cpu", Device::cpu},
                                         {"cuda", Device::cuda},
                                         {"reference", Device::reference}}};
constexpr std::uint64_t kMostThreads = 1024;

template <class T>
bool parse_number(const std::string& word, T& number) {
  const char* end = word.data() + word.size();
  const auto result = std::from_chars(word.data(), end, number);
  return result.ec == std::errc() && result.ptr == end;
}

}  // namespace

void refuse_value(const std::string& word, const std::string& expected) {
  throw InputError(fmt::format("must be {}, not \"{}\"", expected, word));
}

std::uint64_t parse_whole(const std::string& word, std::uint64_t least, std::uint64_t most) {
  std::uint64_t number = 0;
  if (!parse_number(word, number) || number < least || number > most) {
    refuse_value(word, fmt::format("a whole number from {} to {}", least, most));
  }
  return number;
}

double parse_real(const std::string& word, Range range) {
  double number = 0;
  const bool valid = parse_number(word, number) && std::isfinite(number) && number >= 0;
  if (range == Range::up_to_one && !(valid && number <= 1)) refuse_value(word, "a number from 0 to 1");
  if (range == Range::below_one && !(valid && number < 1))
    refuse_value(word, "a number from 0 to less than 1");
  if (!valid) refuse_value(word, "a number, 0 or more");
  return number;
}

Flag switch_flag(std::string name, bool& target, std::string help) {
  const bool clears = name.starts_with("no-");
  const auto set = [&target, clears](const std::string& word) {
    if (word != "true" && word != "false") refuse_value(word, "true or false");
    target = (word == "true") != clears;
  };
  return {std::move(name), "", std::move(help), set, Arity::none};
}

Flag columns_flag(std::string name, std::string value, std::vector<std::string>& target, std::string help) {
  const auto set = [&target](const std::string& word) {
    for (std::size_t begin = 0; begin <= word.size();) {
      const std::size_t end = std::min(word.find(',', begin), word.size());
      if (end == begin) refuse_value(word, "columns with one comma between them");
      target.push_back(word.substr(begin, end - begin));
      begin = end + 1;
    }
  };
  return {std::move(name), std::move(value), std::move(help), set, Arity::many};
}

Flag required(Flag flag) {
  flag.required = true;
  return flag;
}

Flag model_argument(std::string& model) { return text_flag("MODEL", "", model, "A folder or a Hub name"); }

Flag revision_flag(std::string& revision) {
  return text_flag("revision", "REV", revision, "The Hub branch, tag or commit (default: main)");
}

Flag json_flag(bool& json) { return switch_flag("json", json, "Print JSON"); }

FlagGroup text_table_flags(TableOptions& table) {
  return {
      "Reading files",
      {columns_flag("text", "COLUMN[,COLUMN]", table.text, "By name or by number from 1; two make a pair"),
       choice_flag("format", table.format, kFormatNames, "The file's layout (default: auto)"),
       switch_flag("no-header", table.header, "The first row is data"),
       text_flag("encoding", "NAME", table.encoding, "Such as windows-1252 (default: UTF-8)")}};
}

FlagGroup labelled_table_flags(TableOptions& table) {
  FlagGroup group = text_table_flags(table);
  group.flags.insert(group.flags.begin() + 1,
                     {columns_flag("label", "COLUMN[,COLUMN...]", table.label, "Several make it multi-label"),
                      text_flag("by", "COLUMN", table.by, "Give metrics for each value of this column too")});
  return group;
}

FlagGroup load_flags(LoadOptions& load) {
  return {"Model",
          {revision_flag(load.revision),
           whole_flag("max-length", "N", load.max_length, 1, "Tokens kept of each row (default: as trained)"),
           choice_flag("long-text", load.long_text, kLongTextNames,
                       "What becomes of a longer row (default: as trained)")}};
}

FlagGroup runtime_flags(RuntimeOptions& runtime) {
  const auto set_threads = [&runtime](const std::string& word) {
    runtime.threads = static_cast<int>(parse_whole(word, 0, kMostThreads));
  };
  return {"Hardware",
          {choice_flag("precision", runtime.precision, kPrecisionNames,
                       "auto is bf16 where the device has it, else f32"),
           choice_flag("device", runtime.device, kDeviceNames, "auto takes a GPU that passes a quick check"),
           {"threads", "N", "Default: every core that the process may use", set_threads}}};
}

}  // namespace tamis::cli
