#include "model/cascade_folder.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "formats/layout.hpp"
#include "model/seal.hpp"

namespace tamis::model {
namespace {

constexpr int kCascadeVersion = 1;

// The margin was fitted to them. Each member's other files are its own tamis.json's concern.
std::vector<std::string> members_weights() {
  std::vector<std::string> names;
  for (const std::string_view member : {kSmallFolder, kLargeFolder}) {
    for (const std::string_view file : {formats::kWeightsFile, formats::kInt8WeightsFile})
      names.push_back(fmt::format("{}/{}", member, file));
  }
  return names;
}

}  // namespace

bool is_cascade(const fs::path& folder) {
  std::error_code ignored;
  const fs::path file = folder / formats::kConfigFile;
  if (!fs::is_regular_file(file, ignored)) return false;
  // Whatever is wrong with another model's config is for its own reader to say.
  const Json config = Json::parse(read_file(file), nullptr, /*allow_exceptions=*/false);
  const auto type = config.find("model_type");
  return type != config.end() && type->is_string() && type->get<std::string>() == kCascadeType;
}

std::vector<fs::path> replaced_folders(const fs::path& folder) {
  if (!is_cascade(folder)) return {folder};
  return {folder, folder / kSmallFolder, folder / kLargeFolder};
}

bool is_replaced_with(const fs::path& model, const fs::path& folder) {
  std::error_code ignored;
  return std::ranges::any_of(replaced_folders(folder),
                             [&](const fs::path& other) { return fs::equivalent(model, other, ignored); });
}

CascadeConfig read_cascade_config(const fs::path& folder) {
  const fs::path file = folder / formats::kConfigFile;
  const Json object = read_json_object(file);
  const JsonFields fields(object, file.string());
  const auto version = fields.integer("format_version").value_or(0);
  if (version > kCascadeVersion) {
    refuse("{}: format version {} is newer than this Tamis reads ({}); upgrade it", fields.where(), version,
           kCascadeVersion);
  }
  const double margin = fields.number("margin").value_or(-1);
  if (version < 1 || margin < 0)
    refuse("{}: is damaged: a cascade needs a format_version, and a margin of 0 or more", fields.where());
  for (const std::string_view part : {kSmallFolder, kLargeFolder}) {
    if (!fs::is_directory(folder / part))
      refuse("{}: is a cascade that lacks its folder {}; copy it whole", folder.string(), part);
  }
  check_seal(file, members_weights());
  return {{.small = folder / kSmallFolder,
           .large = folder / kLargeFolder,
           .margin = margin,
           .metric = fields.string("metric").value_or(""),
           .budget = fields.number("budget").value_or(0),
           .handed_on = fields.number("handed_on").value_or(0)},
          fields.boolean("same_tokenizer").value_or(false)};
}

void write_cascade_config(const fs::path& folder, const CascadeConfig& config) {
  write_sealed_json(folder / formats::kConfigFile,
                    {{"model_type", kCascadeType},
                     {"format_version", kCascadeVersion},
                     {"margin", config.info.margin},
                     {"same_tokenizer", config.same_tokenizer},
                     {"metric", config.info.metric},
                     {"budget", config.info.budget},
                     {"handed_on", config.info.handed_on}},
                    members_weights());
}

}  // namespace tamis::model
