#include "model/seal.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/errors.hpp"
#include "formats/safetensors.hpp"

namespace tamis::model {
namespace {

using Checksums = std::map<std::string, std::string>;

// Its value is "NAME DIGITS NAME DIGITS ...", on one line so that it is easy to delete. The file's own are
// last.
constexpr std::string_view kSealOpening = "\n  \"checksums\": \"";

std::string checksum_of_file(const fs::path& file) {
  if (!fs::exists(file)) return {};
  return file.extension() == ".safetensors" ? formats::stated_checksum(file)
                                            : formats::Crc().add(read_file(file)).text();
}

[[noreturn]] void refuse_changed(const fs::path& changed, const fs::path& sealed) {
  refuse(
      "{}: {}; copy or download the model again. If you changed it on purpose, delete the line \"checksums\" "
      "from "
      "{}",
      changed.string(),
      fs::exists(changed) ? "fails its checksum, so it is not as Tamis saved it" : "is missing",
      sealed.string());
}

// The line's value, within `text`.
std::string_view seal_in(std::string_view text) {
  const std::size_t found = text.find(kSealOpening);
  if (found == std::string_view::npos) return {};
  text.remove_prefix(found + kSealOpening.size());
  return text.substr(0, text.find('"'));
}

// Gives the file's own checksum its right digits.
std::string with_own_checksum(std::string text) {
  const std::string_view seal = seal_in(text);
  const std::size_t digits = formats::kBlankChecksum.size();
  const std::size_t place = seal.data() + seal.size() - text.data() - digits;
  text.replace(place, digits, formats::kBlankChecksum);
  text.replace(place, digits, formats::Crc().add(text).text());
  return text;
}

Checksums read_seal(const fs::path& file) {
  std::error_code ignored;
  const std::string text = fs::is_regular_file(file, ignored) ? read_file(file) : "";
  if (seal_in(text).empty()) return {};
  if (with_own_checksum(text) != text) refuse_changed(file, file);
  Checksums listed;
  std::istringstream words{std::string(seal_in(text))};
  for (std::string name, digits; words >> name >> digits;) listed[name] = digits;
  return listed;
}

}  // namespace

void write_sealed_json(const fs::path& file, Json object, std::span<const std::string> names) {
  Checksums earlier = read_seal(file);
  std::string seal;
  for (const std::string& name : names) {
    const std::string digits =
        earlier.contains(name) ? earlier[name] : checksum_of_file(file.parent_path() / name);
    if (!digits.empty()) seal += fmt::format("{} {} ", name, digits);
  }
  object["checksums"] = fmt::format("{}{} {}", seal, file.filename().string(), formats::kBlankChecksum);
  write_file(file, with_own_checksum(
                       object.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n"));
}

void check_seal(const fs::path& file, std::span<const std::string> names) {
  for (const auto& [name, digits] : read_seal(file)) {
    const fs::path other = file.parent_path() / name;
    if (std::ranges::count(names, name) > 0 && checksum_of_file(other) != digits) refuse_changed(other, file);
  }
}

}  // namespace tamis::model
