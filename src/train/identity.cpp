#include "train/identity.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/json.hpp"

#include "formats/crc.hpp"
#include "train/teamwork.hpp"

namespace tamis::training {
namespace {

constexpr const char* kHeedsExports = "heeds_exports";

std::string checksum_of(const infer::LabelledRows& rows, bool with_targets = true) {
  formats::Crc sum;
  const auto add = [&](auto values) { sum.add(std::as_bytes(values)); };
  rows.tokens.ids().in_pieces(add);
  for (std::size_t row = 0; with_targets && row < rows.targets.rows; ++row) add(rows.targets.row(row));
  rows.targets.weights.in_pieces(add);
  return fmt::format("{} rows, checksum {}", rows.tokens.size(), sum.text());
}

struct StoredValue {
  bool negated;

  Json operator()(bool* field) const { return *field != negated; }
  Json operator()(std::optional<double>* field) const { return *field ? Json(**field) : Json("unset"); }
  Json operator()(const Option::Choice& choice) const { return choice.get(); }
  Json operator()(const auto* field) const { return *field; }
};

// The stored keys are spelled as flags.
Json compared_options(TrainOptions options) {
  Json values;
  for (const Option& option : options_of(options)) {
    if (option.resume.part == Option::Resume::compared) values[flag_of(option.name)] = stored_value(option);
  }
  return values;
}

MarkedText subject_of(std::string key) {
  if (key == "steps") return MarkedText("its steps (@epochs, @max_steps)");
  std::ranges::replace(key, '-', '_');
  return MarkedText(key.starts_with('_') ? "@" + key.substr(2) : key);
}

// A difference in one of these also changes some that come later, so the first is the one to name.
constexpr std::array kCauses = {"teacher",    "@augment",     "@time", "@model", "@max_length",
                                "@long_text", "@max_windows", "@seed", "labels", "@data",
                                "@valid",     "@batch_size",  "steps"};

}  // namespace

Json stored_value(const Option& option) { return std::visit(StoredValue{option.negated()}, option.field); }

std::string resumed_run(const TrainOptions& options) {
  std::string run;
  if (options.resume && leads(options)) {
    const fs::path state = options.out / kStateFile;
    if (fs::exists(state)) {
      run = peek_state_header(state).run;
    } else if (const auto record =
                   read_record(model::read_settings_file(options.out).training, options.out.string())) {
      run = record->run;
    }
  }
  if (cluster::Team* team = team_of(options)) run = team->exchange(run).front();
  return run;
}

std::optional<data::LabelSet> resumed_labels(const TrainOptions& options) {
  const std::string run = resumed_run(options);
  if (run.empty()) return std::nullopt;
  const Json object = parse_json_object(run, options.out.string());
  const JsonFields fields(object, options.out.string());
  const std::vector<std::string> names = fields.strings("labels");
  for (const auto& [name, task] : task_names()) {
    if (!names.empty() && fields.string(flag_of("task")) == name)
      return data::LabelSet{.task = task, .names = names, .separator = options.label_separator};
  }
  return std::nullopt;
}

bool reads_every_row(const TrainOptions& options) {
  const std::string run = resumed_run(options);
  return !run.empty() && !parse_json_object(run, options.out.string()).contains(kHeedsExports);
}

std::string checksum_of(const model::Source& base) {
  constexpr std::size_t kPiece = std::size_t{1} << 16U;
  formats::Crc sum;
  sum.add(base.config_json->dump());
  for (const auto& [name, tensor] : base.checkpoint.tensors()) {
    for (std::size_t at = 0; at < tensor.bytes.size(); at += kPiece) {
      sum.add(base.checkpoint.read(tensor.bytes.subspan(at, std::min(kPiece, tensor.bytes.size() - at))));
    }
  }
  return "checksum " + sum.text();
}

std::string describe_run(const Job& job) {
  const Plan& plan = job.plan;
  // What the run made of the options that the table calls settled.
  const Json settled{{"@model", checksum_of(job.base)},
                     // A model's targets differ in rounding from one processor to another.
                     {"@data", checksum_of(job.train, /*with_targets=*/!job.teacher && job.labeller.empty())},
                     {"teacher", job.teacher ? job.teacher->checksum : "none"},
                     {"@temperature", job.teacher ? job.teacher->temperature : 1},
                     {"@augment", job.teacher ? job.teacher->augment : 0},
                     {"@match_hidden", job.teacher ? job.teacher->match_hidden : 0},
                     {"@valid", job.valid ? checksum_of(*job.valid) : "none"},
                     {"labels", job.settings.labels},
                     {"@task", describe_task(job.settings.task).name},
                     {"@head", model::name_of(job.settings.head.value_or(Head::standard))},
                     {"@max_length", job.settings.max_length},
                     {"@long_text", model::name_of(job.settings.long_text)},
                     {"@max_windows", job.settings.max_windows},
                     {"@class_weights", job.class_weights},
                     {"@batch_size", plan.batch_size},
                     {"steps", plan.steps},
                     {"@lr", plan.learning_rate},
                     {"@warmup", fmt::format("{} steps", plan.warmup_steps)},
                     {"@eval_every", plan.eval_every},
                     {"@metric", plan.metric}};
  Json run = compared_options(job.options);
  for (const auto& item : settled.items()) run[MarkedText(item.key()).text()] = item.value();
  if (!job.every_row) run[kHeedsExports] = true;
  if (!job.choices.empty()) run["chosen"] = Json::parse(job.choices);
  return run.dump();
}

std::optional<Difference> first_difference(const std::string& saved, const std::string& current,
                                           const std::string& where) {
  Json before = parse_json_object(saved, where);
  // What a run means that was saved by a release without these keys.
  const Json defaults = compared_options({});
  for (const auto& item : defaults.items()) before.emplace(item.key(), item.value());
  before.emplace("teacher", "none");
  for (const char* option : {"augment", "match_hidden"}) before.emplace(flag_of(option), 0.0);
  const Json now = Json::parse(current);
  std::vector<std::string> keys(kCauses.begin(), kCauses.end());
  for (std::string& key : keys) key = MarkedText(key).text();
  // Any other key that it lacks does not count, so that a release which adds one still resumes older runs.
  for (const auto& item : before.items()) keys.push_back(item.key());
  for (const std::string& key : keys) {
    if (!before.contains(key) || !now.contains(key) || before[key] == now[key]) continue;
    const auto shown = [&](const Json& run) {
      return run[key].is_number()
                 ? run[key].dump()
                 : in_quotes(run[key].is_string() ? run[key].get<std::string>() : run[key].dump());
    };
    return Difference{subject_of(key), shown(before), shown(now)};
  }
  return std::nullopt;
}

void require_same_run(const std::string& saved, const std::string& current, const MarkedText& where) {
  if (const auto difference = first_difference(saved, current, where.text())) {
    refuse("{}: cannot resume, since that run differs in {}: it had {}, and this one has {}", where,
           difference->what, difference->first, difference->second);
  }
}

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
