#include "train/defaults.hpp"

#include <algorithm>
#include <cmath>

#include "base/notes.hpp"
#include "data/language.hpp"

#include "train/head_start.hpp"
#include "train/pace.hpp"
#include "train/plan.hpp"

namespace tamis::training {
namespace {

constexpr std::string_view kEnglishModel = "FacebookAI/roberta-base";
constexpr std::string_view kMultilingualModel = "FacebookAI/xlm-roberta-base";
constexpr std::string_view kPretokenizedModel = "google-bert/bert-base-multilingual-cased";
constexpr std::string_view kEnglishEncoder = "sentence-transformers/all-MiniLM-L6-v2";
constexpr std::string_view kMultilingualEncoder =
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
// Half of a base-size model, for English. It was trained on pairs, and knows a text's tone better than its
// subject.
constexpr std::string_view kMiddleModel = "cross-encoder/nli-MiniLM2-L6-H768";
constexpr double kLargeModelsWeights = 85e6;
// It starts more slowly than roberta-base, and is ahead in a run of so many rows.
constexpr std::string_view kModernModel = "answerdotai/ModernBERT-base";
constexpr double kModernModelsWeights = 110e6;
constexpr double kModernModelsVisits = 100'000;

// Below either, too few rows could be held out to judge by.
constexpr double kFewRows = 1000;
constexpr double kFewRowsALabel = 32;
// A base-size model with a random head overtakes a small sentence encoder from so many rows a label, if it
// has the time to take so many through training.
constexpr double kLargeModelsRows = 500;
constexpr double kLargeModelsVisits = 2500;
constexpr double kMiddleModelsVisits = 1000;
constexpr double kMostProbeBytes = 4e9;

constexpr double kMostUnlabelledRows = 20'000;
constexpr int kHurriedLength = 128;
constexpr Index kFewestSteps = 30;
// A forward pass is a third of a step.
constexpr double kScoringGain = 3;
constexpr Index kAtTheEnd = 1'999'999'999;

template <class T, class Value>
void unless_given(T& field, const Value& value) {
  if (field == T{}) field = value;
}

}  // namespace

std::string large_model_for(const data::Texts& texts, Observer& observer) {
  const auto chosen = [&](std::string_view name, std::string_view reason) {
    note(&observer, "base model: {}, since {} (@model sets another)", name, reason);
    return std::string(name);
  };
  if (texts.front().tokens) return chosen(kPretokenizedModel, "Kaggle's pre-tokenized files hold its ids");
  return data::looks_english(texts) ? chosen(kEnglishModel, "the text looks English")
                                    : chosen(kMultilingualModel, "the text is not all English");
}

Chooser::Chooser(const TrainOptions& asked, const data::Dataset& rows, const data::LabelSet& labels,
                 Observer& observer, Backend& backend)
    : asked_(asked),
      texts_(rows.texts),
      observer_(observer),
      rows_(static_cast<double>(rows.size())),
      tags_(describe_task(labels.task).per_word),
      // Each of a tagger's rows teaches it many words, and it has no fitted head for when they are few.
      labels_(tags_ ? 2 : std::max<double>(2, static_cast<double>(labels.names.size()))),
      recipe_{asked} {
  if (!asked.time.empty()) work_ = parse_duration(asked.time) * measure_speed(asked, backend);
}

// On average, by the texts' bytes, since the tokenizer comes with the model.
double Chooser::tokens_of_a_row(int max_length) const {
  constexpr double kBytesAToken = 4.4;
  double total = 0;
  for (const Text& text : texts_) {
    const auto bytes = static_cast<double>(text.first.size() + (text.second ? text.second->size() : 0));
    total += std::min<double>(
        text.tokens ? static_cast<double>(text.tokens->ids.size()) : 2 + bytes / kBytesAToken,
        tags_                   ? INT32_MAX
        : asked_.max_length > 0 ? asked_.max_length
                                : max_length);
  }
  return total / static_cast<double>(texts_.size());
}

double Chooser::rows_in_time(double weights, int max_length) const {
  return work_ > 0 ? work_ / weights / tokens_of_a_row(max_length) : HUGE_VAL;
}

// A run with no time limit keeps to a family that every format of `convert` holds.
bool Chooser::suits_modern_model() const {
  constexpr double kUsualEpochs = 3;
  const bool own_recipe = asked_.epochs > 0 || asked_.max_steps > 0 || asked_.learning_rate;
  return work_ > 0 && !own_recipe && !tags_ && !texts_.front().tokens &&
         std::min(kUsualEpochs * rows_, rows_in_time(kModernModelsWeights, kHurriedLength)) >=
             kModernModelsVisits &&
         data::looks_english(texts_);
}

std::string Chooser::choose_model() {
  std::string& model = recipe_.options.model;
  if (!model.empty()) return model;
  const bool unlabelled = !asked_.classes.empty();
  const bool few = !tags_ && rows_ < kLargeModelsRows * labels_;
  const bool hurried = rows_in_time(kLargeModelsWeights, kHurriedLength) < kLargeModelsVisits * labels_;
  // These were given with the large model in mind.
  const bool implied = asked_.freeze_layers > 0 || asked_.lora > 0 || !asked_.revision.empty();
  if (!unlabelled && !implied && !few && !hurried && suits_modern_model()) {
    note(&observer_,
         "base model: {}, since the text looks English and the time is ample (@model sets another)",
         kModernModel);
    unless_given(recipe_.options.batch_size, 64);
    recipe_.options.learning_rate = 6e-5;
    return model = kModernModel;
  }
  if (texts_.front().tokens || (!unlabelled && (implied || !(few || hurried))))
    return model = large_model_for(texts_, observer_);
  small_ = true;
  const bool english = data::looks_english(texts_);
  const bool middle = texts_.front().second || (!unlabelled && !few &&
                                                rows_in_time(kLargeModelsWeights / 2, kHurriedLength) >=
                                                    kMiddleModelsVisits * labels_);
  model = !english ? kMultilingualEncoder : middle ? kMiddleModel : kEnglishEncoder;
  note(&observer_, "base model: {}, since the text {} and {} (@model sets another)", model,
       english ? "looks English" : "is not all English",
       unlabelled ? "has no labels"
       : few      ? "each label has few rows"
                  : "the time is too short for a larger one");
  return model;
}

Recipe Chooser::choose_rest(const model::Source& base, Start start) {
  tags_ ? choose_for_tags(base.config) : choose_for_texts(base, start);
  if (work_ > 0) choose_for_time(base.config);
  recipe_.stored = describe_choices(asked_, recipe_);
  return recipe_;
}

// Most words are outside any entity, so the rare tags need more steps and a higher rate than classes do.
void Chooser::choose_for_tags(const model::Config& config) {
  TrainOptions& options = recipe_.options;
  unless_given(options.batch_size, 16);
  unless_given(options.learning_rate, usual_learning_rate(options, config) * 5 / 3);
}

void Chooser::choose_for_texts(const model::Source& base, Start start) {
  TrainOptions& options = recipe_.options;
  const bool unlabelled = !asked_.classes.empty();
  // Whoever names a model and its schedule has a recipe of their own, and expects transformers' head.
  const bool own_recipe =
      asked_.epochs > 0 || asked_.max_steps > 0 || asked_.learning_rate || asked_.lora > 0;
  const bool suits_probe =
      small_ || (!start.continues && (unlabelled || (base.is_sentence_encoder() && !own_recipe)));
  if (suits_probe && (unlabelled || probe_bytes(rows_, labels_) <= kMostProbeBytes)) {
    unless_given(options.head, Head::mean_norm);
  } else if (suits_probe && !options.head) {
    options.head = Head::standard;
    note(&observer_,
         "the head starts at random, since fitting it to so many rows and labels would take {:.0f} GB",
         probe_bytes(rows_, labels_) / 1e9);
  }
  recipe_.method.keeps_head_rows = start.relabels;
  const Head head = options.head.value_or(base.settings.head.value_or(Head::standard));
  const bool fitted = start.continues ? start.adds_labels : head == Head::mean_norm;

  if (unlabelled) choose_for_no_labels(base, start.labelling_cost, fitted);
  const bool few = rows_ < std::max(kFewRows, kFewRowsALabel * labels_);
  if (fitted && few) {
    choose_for_few_rows(base.config, start.relabels);
  } else if (fitted && !start.relabels) {
    choose_for_fitted_head(base.config);
  } else if (few && !start.continues && !own_recipe && !asked_.head && !asked_.model.empty() &&
             !texts_.front().tokens) {
    note(
        &observer_,
        "with so few rows, leaving out @model would start from a fitted head, which scores higher as a rule");
  }
}

void Chooser::choose_for_no_labels(const model::Source& base, double labelling_cost, bool fitted) {
  TrainOptions& options = recipe_.options;
  // Scoring as many rows as a run could train on takes a third of its time.
  const double affordable = rows_in_time(labelling_cost, static_cast<int>(base.config.length_limit()));
  rows_ = std::min({rows_, kMostUnlabelledRows, std::max(labels_, affordable)});
  recipe_.method.most_unlabelled_rows = static_cast<Index>(rows_);
  options.valid_fraction = 0;
  // An encoder learns nothing from labels that it made itself but their mistakes; the head does the work.
  if (fitted && asked_.labeller.empty() && !base.settings.head && options.epochs == 0)
    unless_given(options.max_steps, kFewestSteps);
}

void Chooser::choose_for_few_rows(const model::Config& config, bool relabels) {
  TrainOptions& options = recipe_.options;
  recipe_.method.few_labels = true;
  unless_given(options.batch_size, 16);
  // An NLI model knows more of pairs than a handful of them can teach it.
  const Index fewest = texts_.front().second ? 4 : kFewestSteps;
  const double epochs = relabels ? 2 : 4;
  if (options.epochs == 0)
    unless_given(options.max_steps,
                 std::max(fewest, static_cast<Index>(epochs * rows_ / options.batch_size)));
  unless_given(options.learning_rate, usual_learning_rate(options, config) * (relabels ? 0.5 : 1));
  // These two ask for the best step.
  if (options.patience > 0 || options.eval_every > 0) return;
  if (options.valid.empty()) unless_given(options.valid_fraction, 0.0);
  options.eval_every = kAtTheEnd;
}

void Chooser::choose_for_fitted_head(const model::Config& config) {
  TrainOptions& options = recipe_.options;
  // More would only learn the mistakes in a model's labels by heart.
  const int epochs = !asked_.classes.empty() ? 1 : work_ > 0 ? 10 : 4;
  if (options.max_steps == 0) unless_given(options.epochs, epochs);
  // A run of a few dozen steps has no time to recover from a high rate.
  constexpr double kFewVisits = 3000;
  const bool brief = rows_in_time(dense_weights(config), kHurriedLength) < kFewVisits;
  unless_given(options.learning_rate, (brief ? 1 : 2) * usual_learning_rate(options, config));
}

void Chooser::choose_for_time(const model::Config& config) {
  constexpr double kValidationShareOfTime = 0.04;
  constexpr double kFewestValidationRows = 64;
  TrainOptions& options = recipe_.options;
  const double weights = dense_weights(config);
  const auto longest = static_cast<int>(config.length_limit());
  // The start of a text says the most, so more rows are worth more than their ends.
  if (rows_in_time(weights, longest) < rows_ && !options.long_text && !tags_)
    unless_given(options.max_length, std::min(kHurriedLength, longest));
  const double visits = rows_in_time(weights, options.max_length > 0 ? options.max_length : longest);
  // It needs a few hundred steps more than it needs even gradients.
  unless_given(options.batch_size, visits < 10'000 ? 16 : 32);
  const Index most_steps = make_plan(options, config, static_cast<Index>(rows_)).steps;
  if (visits < static_cast<double>(most_steps * options.batch_size) && !recipe_.method.few_labels)
    options.fast = true;
  if (options.patience == 0) unless_given(options.eval_every, kAtTheEnd);
  const double affordable = std::max(kFewestValidationRows, kValidationShareOfTime * kScoringGain * visits);
  if (options.valid.empty() && affordable < usual_valid_fraction(rows_) * rows_)
    unless_given(options.valid_fraction, affordable / rows_);
}

}  // namespace tamis::training
