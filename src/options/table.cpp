// Declares each option: its name, field, value and help, then its range, part in resuming, and place in
// Python.
#include <span>

#include "model/settings.hpp"
#include "tamis/option_table.hpp"
#include "tamis/task.hpp"

namespace tamis {
namespace {

using Range = Option::Range;
using Resume = Option::Resume;
using Python = Option::Python;

constexpr Range kAny;
constexpr Range kPositive{1};
constexpr Range kFolds{2};
constexpr Range kThreads{0, 1024};
constexpr Range kCount{1, HUGE_VAL, "positive, and below two billion", 2e9};
constexpr Range kCountOrZero{0, HUGE_VAL, kCount.words, kCount.below};
constexpr Range kNotNegative{0, HUGE_VAL, "0 or more"};
constexpr Range kNorm{0, HUGE_VAL, "0 (no clipping) or more"};
constexpr Range kShareOfSteps{0, 1, "a share of the steps, from 0 to 1"};
constexpr Range kBelowOne{0, 1, "from 0 to below 1", 1};
constexpr Range kDropout{0, 1, kBelowOne.words, 0.9999};
constexpr Range kRank{1, 1024, "from 1 to 1024"};
constexpr Range kAlpha{1e-3, 1e6, "from 0.001 to a million"};

constexpr Resume settled(const char* key) { return {Resume::settled, key}; }
constexpr Resume harmless(const char* reason) { return {Resume::harmless, reason}; }
constexpr Resume kCompared{Resume::compared};
constexpr Resume kInRows = settled("@data");
constexpr Resume kInLabels = settled("labels");
constexpr Resume kRounding = harmless("it changes the rounding, and the resumed run says so");
constexpr Resume kAfterTraining = harmless("it applies once the student is trained");
constexpr Resume kNoState;  // for a call that is never resumed

constexpr Python parameter(const char* name = "") { return {name}; }
constexpr Python classifier_only(const char* name) { return {name, Python::classifier_parameter}; }
constexpr Python argument(const char* name) { return {name, Python::argument}; }
constexpr Python kNoPython{"", Python::absent};

// For names that are listed in the order of the enumeration.
template <class T, class Target>
Option::Choice in_order(Target& target, std::span<const std::string_view> names) {
  Spellings<T> spellings;
  for (const std::string_view name : names) spellings.emplace_back(name, static_cast<T>(spellings.size()));
  return choice_of(target, spellings);
}

constexpr std::string_view kPrecisions[] = {"auto", "f32", "bf16", "int8", "int16"};
constexpr std::string_view kFileFormats[] = {"auto",  "csv",     "tsv",   "jsonl", "json", "fasttext",
                                             "lines", "parquet", "arrow", "xlsx",  "conll"};
constexpr std::string_view kModelFormats[] = {"hf", "torch", "tf", "onnx"};
constexpr std::string_view kSchedules[] = {"linear", "constant"};

// One of a group's options, for a call that takes only some, or that has other words for it.
Option pick(OptionGroup group, std::string_view name, const char* help = nullptr) {
  Option option = group[name];
  if (help != nullptr) option.help = help;
  return option;
}

Option revision(std::string& field, Resume resume = kNoState) {
  return {"revision", &field, "REV", "The Hub branch, tag or commit (default: main)", kAny, resume};
}

OptionGroup data_group(TrainOptions& o) {
  return {"Data",
          {required(
               {"data", &o.data, "FILE...", "The rows to train on (required)", kAny, kInRows, argument("X")}),
           required({"out", &o.out, "DIR", "The folder for the trained model (required)", kAny,
                     harmless("it says which run is meant"), kNoPython}),
           {"valid", &o.valid, "FILE", "The rows that pick the best model (default: held out)", kAny,
            settled("@valid"), argument("valid")},
           {"valid_fraction", &o.valid_fraction, "FRACTION", "The share to hold out; 0 trains on every row",
            kBelowOne, kInRows},
           {"group", &o.group, "COLUMN", "Rows that share its value stay on one side of the split", kAny,
            kInRows, argument("groups")},
           {"test", &o.test, "FILE", "Scored once at the end, and used for no choice", kAny,
            harmless("it is scored after training"), kNoPython},
           {"eval_before", &o.eval_before, "", "Score training and validation rows before and after", kAny,
            kCompared, kNoPython},
           {"limit", &o.limit, "ROWS", "Read only the first rows of @data", kCount, kInRows, kNoPython},
           {"weight", &o.weight, "COLUMN", "How much each row counts; 0 leaves it out", kAny, kInRows,
            argument("sample_weight")},
           {"time", &o.time, "DURATION", "Train the best model that fits, such as 90s, 10m or 2h", kAny,
            kCompared}}};
}

Option classes(std::vector<std::string>& field, const char* help) {
  return {"classes", &field, "NAME...", help, kAny, kInLabels, classifier_only("")};
}

Option hypothesis_template(std::string& field) {
  return {"template",         &field, "TEXT", "A sentence with {} where the class goes", kAny, kCompared,
          classifier_only("")};
}

OptionGroup unlabelled_group(TrainOptions& o) {
  return {"With no labels",
          {classes(o.classes, "A model labels @data from these names"),
           hypothesis_template(o.hypothesis_template),
           {"labeller", &o.labeller, "MODEL", "That model: for NLI, or a sentence encoder (default: @model)",
            kAny, kCompared, classifier_only("")}}};
}

OptionGroup label_group(TrainOptions& o) {
  return {"Labels",
          {{"task", choice_of(o.task, task_names()), "", "Default: told from the label cells", kAny,
            settled("@task"), kNoPython},
           {"labels", &o.label_names, "FILE", "The labels' names, one a line in id order", kAny, kInLabels,
            kNoPython},
           {"label_separator", &o.label_separator, "TEXT", "Each cell lists labels with this between", kAny,
            kInLabels, kNoPython},
           {"positive", &o.positive, "LABEL", "Of two classes, the one that gets id 1", kAny, kInLabels,
            kNoPython},
           {"class_weights", &o.class_weights, "WEIGHTS", "balanced, or a list such as spam=5,ham=1", kAny,
            settled("@class_weights"), classifier_only("class_weight")}}};
}

OptionGroup model_group(TrainOptions& o) {
  return {"Model",
          {{"model", &o.model, "MODEL", "A folder or a Hub name (default: chosen for the rows)", kAny,
            settled("@model"), argument("model")},
           revision(o.revision, settled("@model")),
           {"head", in_order<Head>(o.head, model::kHeadNames), "",
            "default is the family's own in transformers", kAny, settled("@head")},
           {"max_length", &o.max_length, "N", "Tokens kept of each row", kPositive, settled("@max_length")},
           {"long_text", in_order<LongText>(o.long_text, model::kLongTextNames), "",
            "What becomes of a longer row (default: head)", kAny, settled("@long_text")},
           {"max_windows", &o.max_windows, "N", "The most windows for one row (default: 8)", kPositive,
            settled("@max_windows")},
           {"freeze_layers", &o.freeze_layers, "N", "Leave the embeddings and N lower layers as is",
            kCountOrZero, kCompared},
           {"dropout", &o.dropout, "X", "The encoder's (default: its config's)", kDropout, kCompared},
           {"head_dropout", &o.head_dropout, "X", "The head's (default: the config's)", kDropout, kCompared},
           {"lora", &o.lora, "RANK", "Freeze the encoder, and train adapters of this rank", kRank, kCompared},
           {"lora_alpha", &o.lora_alpha, "X", "Scales them by X / RANK (default: twice the rank)", kAlpha,
            kCompared},
           {"lora_targets", &o.lora_targets, "NAME...", "Their layers, or all (default: queries and values)",
            kAny, kCompared},
           {"lora_merge", &o.lora_merge, "", "Save a whole model, and not an adapter", kAny, kCompared,
            kNoPython}}};
}

OptionGroup optimiser_group(TrainOptions& o) {
  return {
      "Optimiser",
      {{"epochs", &o.epochs, "N", "Passes over the data", kCount, settled("steps"), parameter(), "max_steps"},
       {"max_steps", &o.max_steps, "N", "The run's length in steps, in place of @epochs", kCount,
        settled("steps"), parameter(), "epochs"},
       {"batch_size", &o.batch_size, "N", "Rows in a step", kCount, settled("@batch_size")},
       {"token_budget", &o.token_budget, "N", "Tokens in one pass; larger batches accumulate", kCount,
        kRounding},
       {"lr", &o.learning_rate, "X", "AdamW's peak learning rate", kNotNegative, settled("@lr"),
        parameter("learning_rate")},
       {"schedule", in_order<Schedule>(o.schedule, kSchedules), "", "After the warm-up (default: linear)",
        kAny, kCompared},
       {"warmup", &o.warmup, "FRACTION", "Of the steps (default: 0.1; 0 if constant)", kShareOfSteps,
        settled("@warmup")},
       {"weight_decay", &o.weight_decay, "X", "Default: 0.01", kNotNegative, kCompared},
       {"clip", &o.clip, "NORM", "The largest gradient norm (default: 1; 0: any)", kNorm, kCompared},
       {"seed", &o.seed, "N", "Default: 0", kAny, kCompared, parameter("random_state")},
       {"no_shuffle", &o.shuffle, "", "Take the rows in file order", kAny, kCompared},
       {"fast", &o.fast, "", "Skip easy rows' backward pass, and use int8 where it is faster", kAny,
        kCompared}}};
}

OptionGroup validation_group(TrainOptions& o) {
  return {"Validating and saving",
          {{"eval_every", &o.eval_every, "STEPS", "Default: at the end of each epoch", kCountOrZero,
            settled("@eval_every")},
           {"metric", &o.metric, "NAME", "What picks the best model, such as f1, auc or loss", kAny,
            settled("@metric")},
           {"patience", &o.patience, "N", "Stop after N validations with no gain", kCountOrZero, kCompared},
           {"no_calibrate", &o.calibrate, "", "Fit no temperature on the validation rows", kAny, kCompared,
            classifier_only("calibrate")},
           {"save_every", &o.save_every, "STEPS", "Save the run's state (default: every 5 minutes)",
            kCountOrZero, harmless("saving changes no weight"), kNoPython},
           {"resume", &o.resume, "", "Go on from the state in @out", kAny,
            harmless("it asks for the comparison"), kNoPython}}};
}

}  // namespace

std::string_view spelling_of(LongText policy) { return model::name_of(policy); }
std::string_view spelling_of(ModelFormat format) { return kModelFormats[static_cast<std::size_t>(format)]; }

OptionGroup group_of(RuntimeOptions& options) {
  const Spellings<Device> devices{{"auto", Device::automatic},
                                  {"cpu", Device::cpu},
                                  {"cuda", Device::cuda},
                                  {"reference", Device::reference}};
  return {"Hardware",
          {{"precision", in_order<Precision>(options.precision, kPrecisions), "",
            "auto is the fastest of bf16, int16 and f32 here; f32 is exact", kAny, kRounding},
           {"device", choice_of(options.device, devices), "", "auto takes a GPU that passes a quick check",
            kAny, kRounding},
           {"threads", &options.threads, "N", "Default: every core that the process may use", kThreads,
            kRounding}}};
}

OptionGroup group_of(LoadOptions& options) {
  return {
      "Model",
      {revision(options.revision),
       {"max_length", &options.max_length, "N", "Tokens kept of each row (default: as trained)", kPositive},
       {"long_text", in_order<LongText>(options.long_text, model::kLongTextNames), "",
        "What becomes of a longer row (default: as trained)"},
       {"max_windows", &options.max_windows, "N",
        "The most windows for one row (default: as trained, else 8)", kPositive},
       {"task", choice_of(options.task, task_names()), "",
        "What the logits mean (default: as the folder says)"}}};
}

OptionGroup group_of(TableOptions& options) {
  return {"Reading files",
          {{"text", &options.text, "COLUMN[,COLUMN]", "By name or by number from 1; two make a pair", kAny,
            kInRows, argument("X")},
           {"label", &options.label, "COLUMN[,COLUMN...]", "Several make it multi-label", kAny, kInRows,
            kNoPython},
           {"by", &options.by, "COLUMN", "Give metrics for each value of this column too", kAny,
            harmless("it only groups the metrics"), argument("by")},
           {"format", in_order<FileFormat>(options.format, kFileFormats), "",
            "The file's layout (default: auto)", kAny, kInRows, argument("format")},
           {"no_header", &options.header, "", "The first row is data", kAny, kInRows, argument("header")},
           {"encoding", &options.encoding, "NAME", "Such as windows-1252 (default: UTF-8)", kAny, kInRows,
            argument("encoding")},
           {"quote", &options.quote, "CHARACTER", "What encloses a cell (default: a double quote)", kAny,
            kInRows, kNoPython},
           {"sheet", &options.sheet, "SHEET", "A workbook's, by name or by number from 1", kAny, kInRows,
            argument("sheet")},
           {"skip_label", &options.skip_label, "LABEL...", "Leave out the rows with this label, such as -1",
            kAny, kInRows, kNoPython}}};
}

OptionGroup unlabelled_group_of(TableOptions& options) {
  OptionGroup group = group_of(options);
  std::erase_if(group.options, [](const Option& one) {
    return one.name == "label" || one.name == "by" || one.name == "skip_label";
  });
  return group;
}

OptionGroup group_of(ExplainOptions& options) {
  return {"Options",
          {{"target", &options.label, "LABEL", "Whose score (default: the highest)", kAny, kNoState,
            parameter("label")},
           {"steps", &options.steps, "N", "Default: from 32, until the gap is small", kPositive},
           {"logits", &options.logits, "", "Explain the logit in place of the score"}}};
}

OptionGroup group_of(ZeroShotOptions& options) {
  return {"Zero-shot",
          {classes(options.classes, "Choose among these, with a sentence encoder or an NLI model"),
           hypothesis_template(options.hypothesis_template),
           {"multi_label", &options.multi_label, "", "Score each of @classes by itself"}}};
}

OptionGroup group_of(ConvertOptions& options) {
  return {
      "Options",
      {required({"SOURCE", &options.source, "", "A folder, a checkpoint file or a Hub name", kAny, kNoState,
                 parameter("source")}),
       required({"TARGET", &options.target, "", "A new folder for hf and tf, a new file for torch and onnx",
                 kAny, kNoState, parameter("target")}),
       required({"to", in_order<ModelFormat>(options.format, kModelFormats), "",
                 "The format to write (required)"}),
       {"encoder_only", &options.encoder_only, "", "Leave out the classifier"},
       {"head", &options.head, "NAME", "Which of a fairseq model's heads, if it has several"},
       {"check", &options.check_only, "", "Write nothing: compare SOURCE with a TARGET that exists"},
       revision(options.revision),
       {"threads", &options.threads, "N", "Default: every core that may be used"}}};
}

std::vector<OptionGroup> groups_of(TrainOptions& options) {
  return {data_group(options),       group_of(options.table),  label_group(options),
          unlabelled_group(options), model_group(options),     optimiser_group(options),
          validation_group(options), group_of(options.runtime)};
}

std::vector<OptionGroup> groups_of(AuditOptions& options) {
  TrainOptions& o = options.training;
  const OptionGroup data = data_group(o);
  const OptionGroup own{"Options",
                        {pick(data, "data"),
                         {"folds", &options.folds, "N", "Models to train (default: 5)", kFolds},
                         pick(data, "group", "Rows that share its value stay in one fold"),
                         pick(data, "limit")}};
  OptionGroup model = model_group(o);
  model["model"] = required(pick(model, "model", "A folder or a Hub name (required)"));
  std::erase_if(model.options, [](const Option& one) { return one.name == "lora_merge"; });
  return {own, group_of(o.table), label_group(o), model, optimiser_group(o), group_of(o.runtime)};
}

std::vector<OptionGroup> groups_of(DistillOptions& options) {
  TrainOptions& o = options.training;
  const OptionGroup own{
      "Options",
      {required(
           {"MODEL", &options.teacher, "", "The teacher: a folder or a Hub name", kAny, settled("teacher")}),
       revision(options.teacher_revision, settled("teacher")),
       {"temperature", &options.temperature, "X", "Softens the teacher's probabilities (default: 2)", kAny,
        settled("@temperature")},
       {"augment", &options.augment, "X", "Recombined rows to add for each row (default: 1.5)", kAny,
        settled("@augment")},
       {"match_hidden", &options.match_hidden, "WEIGHT",
        "Of hidden states in the loss (default: 5 for classes)", kAny, settled("@match_hidden")},
       {"cascade", &options.cascade, "", "Save a model that hands the student's unsure rows to the teacher",
        kAny, kAfterTraining},
       {"budget", &options.budget, "POINTS", "The loss allowed to a cascade (default: 0.3)", kAny,
        kAfterTraining}}};
  OptionGroup data = data_group(o);
  data.options = {pick(data, "data"),
                  required(pick(data, "valid", "Labelled rows that pick the best student (required)")),
                  pick(data, "out", "The folder for the student (required)"), pick(data, "test"),
                  pick(data, "limit")};
  OptionGroup model = model_group(o);
  model["model"] = {"student", &o.model,         "MODEL", "A folder or a Hub name (default: a MiniLM)",
                    kAny,      settled("@model")};
  model["revision"] = {"layers",  &options.layers,  "N", "Or N of the teacher's own layers",
                       kPositive, settled("@model")};
  return {own, data, group_of(o.table), model, optimiser_group(o), validation_group(o), group_of(o.runtime)};
}

std::vector<OptionGroup> groups_of(QuantizeOptions& options) {
  const OptionGroup own{
      "Options",
      {required({"MODEL", &options.model, "", "A folder or a Hub name"}),
       required({"valid", &options.valid, "FILE", "Labelled rows to measure the loss on (required)"}),
       required({"out", &options.out, "DIR", "The folder for the int8 model (required)"}),
       {"test", &options.test, "FILE", "The rows of the final check (default: half of @valid)"},
       {"limit", &options.limit, "ROWS", "Read only the first rows of each file", kPositive},
       {"metric", &options.metric, "NAME", "What the budget is on (default: accuracy, for classes)"},
       {"budget", &options.budget, "POINTS", "The loss allowed (default: 0.3)"}}};
  return {own, group_of(options.table), group_of(options.load), group_of(options.load.runtime)};
}

std::vector<OptionGroup> groups_of(CalibrateOptions& options) {
  const OptionGroup own{
      "Options",
      {required({"MODEL", &options.model, "", "A folder or a Hub name"}),
       required({"valid", &options.valid, "FILE", "Labelled rows that it was not trained on (required)"}),
       required({"accuracy", &options.accuracy, "SHARE",
                 "Wanted of the answered rows, such as 0.97 (required)", kBelowOne}),
       required({"out", &options.out, "DIR", "The folder for the model that abstains (required)"}),
       {"data", &options.data, "FILE...", "The training rows, so that it knows more texts"},
       {"unfamiliar", &options.unfamiliar, "SHARE",
        "Of usual texts, the most to turn away as novel (default: 0.05)", kBelowOne}}};
  return {own, group_of(options.table), group_of(options.load), group_of(options.load.runtime)};
}

std::vector<Option> options_of(TrainOptions& options) {
  std::vector<Option> all;
  for (const OptionGroup& group : groups_of(options))
    all.insert(all.end(), group.options.begin(), group.options.end());
  return all;
}

}  // namespace tamis
