#include "train/recipe.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "train/identity.hpp"

namespace tamis::training {
namespace {

struct ChoiceReader {
  const Json& value;

  void operator()(std::optional<double>* field) const { *field = value.get<double>(); }
  void operator()(auto* field) const { value.get_to(*field); }
  void operator()(const Option::Choice& choice) const {
    const auto found = std::ranges::find(choice.names, value.get<std::string>());
    if (found != choice.names.end()) choice.set(found - choice.names.begin());
  }
};

// By the options' names.
Json values_of(TrainOptions options) {
  Json values;
  for (const Option& option : options_of(options)) values[option.name] = stored_value(option);
  return values;
}

}  // namespace

std::string describe_choices(const TrainOptions& asked, Recipe recipe) {
  const Json given = values_of(asked);
  Json chosen = Json::object();
  for (const Option& option : options_of(recipe.options)) {
    if (const Json value = stored_value(option); value != given[option.name]) chosen[option.name] = value;
  }
  return Json{{"options", chosen},
              {"few_labels", recipe.method.few_labels},
              {"keeps_head_rows", recipe.method.keeps_head_rows},
              {"most_unlabelled_rows", recipe.method.most_unlabelled_rows}}
      .dump();
}

std::optional<Recipe> resumed_recipe(const TrainOptions& asked) {
  const std::string run = resumed_run(asked);
  if (run.empty()) return std::nullopt;
  const std::string where = asked.out.string();
  const Json object = parse_json_object(run, where);
  const Json* stored = JsonFields(object, where).find("chosen");
  if (stored == nullptr) return Recipe{asked};
  const JsonFields fields(*stored, where);
  Recipe recipe{asked,
                {.few_labels = fields.boolean("few_labels").value_or(false),
                 .keeps_head_rows = fields.boolean("keeps_head_rows").value_or(false),
                 .most_unlabelled_rows = fields.integer("most_unlabelled_rows").value_or(0)},
                stored->dump()};
  const Json given = values_of(asked);
  const Json unset = values_of({});
  const auto is_open = [&](const std::string& name) { return name.empty() || given[name] == unset[name]; };
  try {
    const Json& chosen = stored->at("options");
    for (const Option& option : options_of(recipe.options)) {
      if (chosen.contains(option.name) && is_open(option.name) && is_open(option.replaces))
        std::visit(ChoiceReader{chosen[option.name]}, option.field);
    }
  } catch (const Json::exception&) {
    refuse_damaged(where, "the run's choices cannot be read");
  }
  check_options(recipe.options);
  return recipe;
}

}  // namespace tamis::training
