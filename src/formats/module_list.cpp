#include "formats/module_list.hpp"

#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/json.hpp"

namespace tamis::formats {

std::vector<ListedModule> read_module_list(const fs::path& folder) {
  constexpr std::size_t kMostModules = 64;
  const std::string where = (folder / kModuleListFile).string();
  const Json list = parse_json_object(R"({"list": )" + read_file(where) + "}", where)["list"];
  if (!list.is_array() || list.empty() || list.size() > kMostModules)
    refuse("{}: must be a list of 1 to {} modules", where, kMostModules);
  std::vector<ListedModule> modules;
  for (const Json& item : list) {
    const JsonFields fields(item, where);
    std::string type = fields.string("type").value_or("");
    if (type.starts_with("sentence_transformers.")) type.erase(0, type.rfind('.') + 1);
    const std::string path = fields.string("path").value_or("");
    if (path.starts_with('.') || path.find_first_of(std::string_view("/\0", 2)) != std::string::npos)
      refuse("{}: the path {} is not the name of a folder inside the model's", where, in_quotes(path));
    modules.push_back({type, path});
  }
  return modules;
}

bool is_cross_encoder(const fs::path& folder) {
  const Json config = read_json_if_present(folder / kSentenceConfigFile);
  return JsonFields(config, (folder / kSentenceConfigFile).string()).string("model_type") == "CrossEncoder";
}

}  // namespace tamis::formats
