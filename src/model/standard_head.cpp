#include "model/standard_head.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/notes.hpp"
#include "formats/module_list.hpp"
#include "model/network.hpp"
#include "tasks/kind.hpp"

namespace tamis::model {
namespace {

using LabelNames = std::vector<std::string>;

std::string label_spelling(const Json& name) {
  return name.is_string() ? name.get<std::string>() : name.dump();
}

LabelNames names_by_id(const JsonFields& config) {
  LabelNames labels;
  const Json* names = config.find("id2label");
  for (std::size_t id = 0; names != nullptr && id < names->size(); ++id) {
    const auto name = names->find(std::to_string(id));
    if (name == names->end() || !name->is_primitive())
      refuse("{}: id2label has no name for id {}", config.where(), id);
    labels.push_back(label_spelling(*name));
  }
  return labels;
}

// Empty unless `ids` gives each id one name.
LabelNames names_of_ids(const Json* ids) {
  if (ids == nullptr || !ids->is_object()) return {};
  std::map<std::string, std::string> names;
  for (const auto& [name, id] : ids->items()) names[label_spelling(id)] = name;
  LabelNames labels;
  for (std::size_t id = 0; id < ids->size(); ++id) {
    if (!names.contains(std::to_string(id))) return {};
    labels.push_back(names[std::to_string(id)]);
  }
  return labels;
}

// The keys may contradict each other, since scripts set one and leave the rest. The weights decide.
LabelNames read_label_names(const JsonFields& config, Index outputs, Observer& observer) {
  LabelNames by_id = names_by_id(config);
  LabelNames by_name = names_of_ids(config.find("label2id"));
  const auto says_something = [](const LabelNames& names) {
    return names != numbered_labels(std::ssize(names));
  };
  const auto fits = [&](const LabelNames& names) { return outputs == 0 || std::ssize(names) == outputs; };
  if (says_something(by_id) && fits(by_id)) return by_id;
  const bool by_name_fits = says_something(by_name) && fits(by_name);
  const Index stated = config.integer("num_labels").value_or(config.integer("_num_labels").value_or(0));
  // bind_weights refuses a count that is not the weights'.
  if (!by_name_fits && (stated != outputs || outputs == 0)) return by_id.empty() ? numbered_labels(2) : by_id;
  if (says_something(by_id)) {
    warn(&observer, "{}: id2label has {} names for {} outputs, so they are not used", config.where(),
         by_id.size(), outputs);
  }
  return by_name_fits ? by_name : numbered_labels(outputs);
}

// CrossEncoder has kept its activation in three places.
std::optional<Task> cross_encoder_task(const HeadFiles& files, std::size_t outputs, Observer& observer) {
  const fs::path file = files.folder / formats::kSentenceConfigFile;
  const Json own = read_json_if_present(file);
  std::optional<std::string> name = JsonFields(own, file.string()).string("activation_fn");
  if (const Json* section = files.config.find("sentence_transformers"); !name && section != nullptr)
    name = JsonFields(*section, files.config.where()).string("activation_fn");
  if (!name) name = files.config.string("sbert_ce_default_activation_function");
  if (!name) return std::nullopt;
  if (name->ends_with(".Sigmoid")) return task_with(/*probabilities=*/true, /*exclusive=*/false);
  if (name->ends_with(".Identity") && outputs == 1) return task_with(false, false);
  // Of several outputs, Identity is what the library saves for classes.
  if (!name->ends_with(".Identity") && !name->ends_with(".Softmax")) {
    warn(&observer, "{}: the activation {} is not implemented, and is not applied", files.folder.string(),
         in_quotes(*name));
  }
  return std::nullopt;
}

// What else CrossEncoder does to a pair before the model reads it.
void read_cross_encoder_input(const HeadFiles& files, Settings& settings, Observer& observer) {
  const fs::path file = files.folder / formats::kEncoderConfigFiles.front();
  const Json object = read_json_if_present(file);
  const JsonFields encoder(object, file.string());
  if (settings.max_length == 0)
    settings.max_length =
        static_cast<int>(std::clamp<Index>(encoder.integer("max_seq_length").value_or(0), 0, INT32_MAX));
  if (encoder.boolean("do_lower_case").value_or(false))
    warn(&observer, "{}: do_lower_case is not applied in a classifier; give it lower-case texts",
         encoder.where());
  const fs::path prompts = files.folder / formats::kSentenceConfigFile;
  const Json own = read_json_if_present(prompts);
  if (const auto name = JsonFields(own, prompts.string()).string("default_prompt_name")) {
    warn(&observer, "{}: the default prompt {} is not applied in a classifier; put it before each first text",
         prompts.string(), in_quotes(*name));
  }
}

// simpletransformers keeps all that config.json would say of the head in a file of its own.
void read_simple_arguments(const HeadFiles& files, Settings& settings, Observer& observer) {
  const fs::path file = files.folder / formats::kSimpleArgumentsFile;
  const Json object = read_json_if_present(file);
  const JsonFields arguments(object, file.string());
  const std::string kind = arguments.string("model_class").value_or("");
  if (!kind.ends_with("ClassificationModel")) return;
  const auto limit = arguments.integer("max_seq_length").value_or(0);
  if (settings.max_length == 0)
    settings.max_length = static_cast<int>(std::clamp<Index>(limit, 0, INT32_MAX));
  if (arguments.boolean("sliding_window").value_or(false)) {
    settings.long_text = LongText::windows;
    warn(&observer, "{}: sliding_window lets the windows vote; Tamis cuts its own, and averages their logits",
         arguments.where());
  }
  if (kind.starts_with("MultiLabel")) {
    settings.task = task_with(/*probabilities=*/true, /*exclusive=*/false);
    const Json* threshold = arguments.find("threshold");
    if (threshold == nullptr) return;
    const Json each = threshold->is_array() ? *threshold : Json(settings.labels.size(), *threshold);
    if (each.size() != settings.labels.size() || !std::ranges::all_of(each, &Json::is_number))
      refuse("{}: threshold must be a number, or one for each label", arguments.where());
    if (std::ranges::any_of(each, [](const Json& value) { return value != 0.5; }))
      settings.thresholds = each.get<std::vector<float>>();
  } else if (arguments.boolean("regression").value_or(false)) {
    settings.task = task_with(false, false);
  } else if (const LabelNames names = names_of_ids(arguments.find("labels_map"));
             names.size() == settings.labels.size()) {
    settings.labels = names;
  }
}

// A tagger with layers of its own, such as a CRF, stays a plain encoder.
void read_token_head(const HeadFiles& files, Settings& settings, Observer& observer) {
  const auto* output =
      files.checkpoint.find(fmt::format("{}.weight", token_head_layout(files.family).output));
  const auto is_extra = [](const auto& item) {
    return item.first.find("crf") != std::string::npos || item.first.find("lstm") != std::string::npos;
  };
  if (output == nullptr || output->shape.size() != 2 ||
      std::ranges::any_of(files.checkpoint.tensors(), is_extra)) {
    warn(&observer, "{}: its head for tokens is not transformers' own, so it is not used",
         files.folder.string());
    return;
  }
  settings.head = Head::standard;
  const auto is_per_word = [](const tasks::Kind* kind) { return kind->facts.info.per_word; };
  settings.task = (*std::ranges::find_if(tasks::all_kinds(), is_per_word))->facts.task;
  settings.labels = read_label_names(files.config, output->shape[0], observer);
  const fs::path file = files.folder / formats::kSimpleArgumentsFile;
  const Json object = read_json_if_present(file);
  const JsonFields arguments(object, file.string());
  if (const LabelNames listed =
          arguments.string("model_class") == "NERModel" ? arguments.strings("labels_list") : LabelNames();
      listed.size() == settings.labels.size() && settings.labels == numbered_labels(std::ssize(listed)))
    settings.labels = listed;
  make_distinct(settings.labels, files.config.where(), observer);
}

}  // namespace

Task task_with(bool probabilities, bool exclusive) {
  const auto is_so = [&](const tasks::Kind* kind) {
    return kind->facts.info.probabilities == probabilities && kind->facts.info.exclusive == exclusive;
  };
  return (*std::ranges::find_if(tasks::all_kinds(), is_so))->facts.task;
}

std::vector<std::string> numbered_labels(Index count) {
  LabelNames labels;
  for (Index id = 0; id < count; ++id) labels.push_back(fmt::format("LABEL_{}", id));
  return labels;
}

void make_distinct(std::vector<std::string>& labels, const std::string& where, Observer& observer) {
  std::set<std::string> taken(labels.begin(), labels.end());
  std::set<std::string> seen;
  LabelNames renamed;
  for (std::size_t id = 0; id < labels.size(); ++id) {
    if (seen.insert(labels[id]).second) continue;
    while (!taken.insert(labels[id]).second) labels[id] += fmt::format("_{}", id);
    renamed.push_back(labels[id]);
  }
  if (!renamed.empty())
    warn(&observer, "{}: labels share a name, so the later ones are called {}", where, quoted_list(renamed));
}

void read_standard_head(const HeadFiles& files, std::optional<Task> asked, Settings& settings,
                        Observer& observer) {
  const auto* output = files.checkpoint.find(fmt::format("{}.weight", files.family.standard_head.output));
  const bool ours = settings.head.has_value();
  // Heads for tokens and for multiple choice have the same tensor names, so the class decides.
  const std::vector<std::string> classes = files.config.strings("architectures");
  const auto is_a = [&](std::string_view ending) {
    return std::ranges::any_of(classes, [&](const std::string& name) { return name.ends_with(ending); });
  };
  const bool several = output != nullptr && is_a("ForMultiLabelSequenceClassification");
  const bool of_texts = several || is_a("ForSequenceClassification");
  if (ours ? settings.is_tagger()
           : !of_texts && (is_a("ForTokenClassification") || (asked && describe_task(*asked).per_word)))
    return read_token_head(files, settings, observer);
  if (!ours && !of_texts) {
    if (is_a("ForMultipleChoice")) return;
    if (output == nullptr || (!classes.empty() && !asked)) {
      // The mean-norm head leaves a tensor of that name with nothing in it.
      const auto in_head = [](const auto& item) {
        return item.first.starts_with("classifier.") && !item.second.bytes.empty();
      };
      if (!classes.empty() && std::ranges::any_of(files.checkpoint.tensors(), in_head)) {
        warn(&observer, "{}: the code of the class {} is not known, so its classifier is not used{}",
             files.folder.string(), in_quotes(classes.front()),
             output != nullptr ? worded("@[; in prediction, @task reads it as transformers' own@]")
                               : MarkedText(""));
      }
      return;
    }
  }
  settings.head = Head::standard;
  const Index outputs =
      output != nullptr && output->shape.size() == 2 && !output->bytes.empty() ? output->shape[0] : 0;
  settings.labels = read_label_names(files.config, outputs, observer);
  make_distinct(settings.labels, files.config.where(), observer);

  const std::optional<Task> stated = read_problem_type(files.config);
  const std::optional<Task> task = several ? task_with(/*probabilities=*/true, /*exclusive=*/false) : stated;
  const std::optional<Task> activated =
      ours ? std::nullopt : cross_encoder_task(files, settings.labels.size(), observer);
  settings.task = tasks::task_of_head(activated ? activated : task, settings.labels.size());
  if (!ours && formats::is_cross_encoder(files.folder)) read_cross_encoder_input(files, settings, observer);
  if (!ours) read_simple_arguments(files, settings, observer);
  settings.bare_score = settings.labels.size() == 1 &&
                        (describe_task(settings.task).probabilities || activated) && !several &&
                        stated != settings.task;
}

void impose_task(Task task, const std::string& name, Settings& settings, Observer& observer) {
  if (!settings.head) refuse("{}: has no classifier head, so it has no @task", name);
  settings.bare_score = false;
  if (task == settings.task) return;
  if (settings.is_tagger() || describe_task(task).per_word) {
    refuse("{}: its head is for {}, so @task cannot be {}", name,
           settings.is_tagger() ? "tokens" : "whole texts", describe_task(task).name);
  }
  const Index outputs = settings.outputs();
  settings.task = task;
  if (settings.outputs() != outputs || settings.labels.size() < tasks::kind_of(task).facts.fewest_labels) {
    refuse("{}: its head has {} for {}, so @task cannot be {}", name, counted(outputs, "output"),
           counted(settings.labels.size(), "label"), describe_task(task).name);
  }
  if (settings.is_calibrated())
    warn(&observer, "{}: its temperature, thresholds and abstention are another task's, and are not used",
         name);
  settings.drop_calibration();
}

}  // namespace tamis::model
