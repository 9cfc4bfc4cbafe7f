#include "train/record.hpp"

#include <nlohmann/json.hpp>

#include "base/json.hpp"

namespace tamis::training {

std::string write_record(const Record& record) {
  return Json{
      {"run", Json::parse(record.run)}, {"best_step", record.best_step}, {"finished", record.finished}}
      .dump();
}

std::optional<Record> read_record(const std::string& json, const std::string& where) {
  if (json.empty()) return std::nullopt;
  const Json object = parse_json_object(json, where);
  const JsonFields fields(object, where);
  const Json* run = fields.find("run");
  if (run == nullptr) return std::nullopt;
  return Record{run->dump(), fields.integer("best_step").value_or(0),
                fields.boolean("finished").value_or(false)};
}

}  // namespace tamis::training
