#include "infer/zero_shot.hpp"

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "data/class_names.hpp"
#include "data/json_row.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"
#include "infer/scoring.hpp"
#include "vectors/similarity.hpp"

namespace tamis::infer {
namespace {

constexpr std::string_view kSlot = "{}";
// transformers' own.
constexpr std::string_view kNliTemplate = "This example is {}.";
constexpr std::size_t kLongestHypothesis = 1000;
// The factor that sentence encoders are trained with, from a cosine to a logit.
constexpr float kCosineScale = 20;
// Where a class that is scored by itself gets one half.
constexpr float kEvenCosine = 0.3F;

std::size_t entailment_id(const model::Settings& settings) {
  const auto entails = [](const std::string& label) { return data::folded(label).starts_with("entail"); };
  return std::ranges::find_if(settings.labels, entails) - settings.labels.begin();
}

// Contradiction, or with two labels the other one.
std::size_t contradiction_id(const model::Settings& settings) {
  for (std::size_t id = 0; id < settings.labels.size(); ++id) {
    if (data::folded(settings.labels[id]).starts_with("contradict")) return id;
  }
  return entailment_id(settings) == 0 ? settings.labels.size() - 1 : 0;
}

}  // namespace

bool is_nli(const model::Settings& settings) {
  return settings.head && describe_task(settings.task).exclusive &&
         entailment_id(settings) < settings.labels.size();
}

void check_zero_shot(const ZeroShotOptions& options) {
  const std::string& pattern = options.hypothesis_template;
  if (options.classes.empty()) refuse("there are no classes to choose from; name them with @classes");
  if (options.classes.size() > data::kMaxLabels)
    refuse("@classes has {} names, more than the limit of {}", options.classes.size(), data::kMaxLabels);
  if (!pattern.empty() && pattern.find(kSlot) == std::string::npos)
    refuse("@template needs {{}} where the class goes, as in \"This is about {{}}.\"");
  std::set<std::string> seen;
  for (const std::string& name : options.classes) {
    if (data::trimmed(name).empty()) refuse("@classes has an empty name; remove it");
    if (name.size() + pattern.size() > kLongestHypothesis)
      refuse("@classes has {}, which with @template is over the limit of {} bytes", in_quotes(name),
             kLongestHypothesis);
    if (!data::is_utf8(name) || !data::is_utf8(pattern)) refuse("@classes and @template must be UTF-8");
    if (!seen.insert(data::label_key(name)).second)
      refuse("@classes has {} twice; keep one", in_quotes(name));
  }
}

void require_single_texts(const data::Texts& texts) {
  if (std::ranges::any_of(texts, [](const Text& text) { return text.second || text.tokens; }))
    refuse("@classes needs one text a row, not pairs or tokens@[; choose one column with @text@]");
}

ZeroShot::ZeroShot(const OpenedModel& model, const ZeroShotOptions& options, Tape& tape, ThreadPool& pool)
    : model_(model) {
  const bool nli = is_nli(model.source.settings);
  if (model.source.settings.head && !nli) {
    refuse(
        "{}: has labels of its own; @classes needs a sentence encoder, or an NLI model with a label "
        "\"entailment\"",
        model.source.name);
  }
  settings_ = {.head = Head::standard, .task = options.task(), .labels = options.classes};
  for (std::string& sentence : options.hypotheses(nli)) hypotheses_.push_back({std::move(sentence)});
  if (nli) return;
  class_vectors_ = sentence_vectors(model.network, tape, model.tokenize(hypotheses_, pool), nullptr);
  model.require_finite(class_vectors_.values);
}

Outputs ZeroShot::answer(Tape& tape, const data::Texts& texts, ThreadPool& pool, Observer* observer) const {
  require_single_texts(texts);
  return class_vectors_.size() == 0 ? by_entailment(tape, texts, pool, observer)
                                    : by_closeness(tape, texts, pool, observer);
}

Outputs ZeroShot::by_entailment(Tape& tape, const data::Texts& texts, ThreadPool& pool,
                                Observer* observer) const {
  constexpr std::size_t kBytesAtOnce = 32'768;
  const model::Settings& own = model_.source.settings;
  const std::size_t entailment = entailment_id(own);
  const std::size_t contradiction = contradiction_id(own);
  const bool exclusive = describe_task(settings_.task).exclusive;
  const std::size_t classes = hypotheses_.size();
  Outputs outputs{.truncated = std::vector<bool>(texts.size())};
  while (outputs.logits.size() < texts.size() * classes) {
    if (observer != nullptr && observer->stop_requested()) throw Interrupted("interrupted");
    const std::size_t first = outputs.logits.size();
    std::vector<Text> pairs;
    for (std::size_t pair = first, bytes = 0; pair < texts.size() * classes && bytes < kBytesAtOnce; ++pair) {
      pairs.push_back({texts[pair / classes].first, hypotheses_[pair % classes].first});
      bytes += pairs.back().first.size() + hypotheses_[pair % classes].first.size() + 1;
    }
    const TokenRows rows = model_.tokenize(pairs, pool);
    const Vectors logits{own.outputs(), model_.logits(tape, rows, nullptr).to_vector()};
    // One logit for two labels is the second's, and the first's is 0.
    const std::size_t implied = own.labels.size() - logits.width;
    for (Index i = 0; i < logits.size(); ++i) {
      const auto logit = [&](std::size_t id) { return id < implied ? 0 : logits[i][id - implied]; };
      outputs.logits.push_back(logit(entailment) - (exclusive ? 0 : logit(contradiction)));
      if (rows.truncated(i)) outputs.truncated[(first + i) / classes] = true;
    }
    if (observer != nullptr)
      observer->on_scoring({static_cast<Index>(outputs.logits.size() / classes), std::ssize(texts)});
  }
  return outputs;
}

Outputs ZeroShot::by_closeness(Tape& tape, const data::Texts& texts, ThreadPool& pool,
                               Observer* observer) const {
  constexpr std::size_t kRowsAtOnce = 512;
  Similarity similarity(tape.backend(), class_vectors_);
  Outputs outputs;
  while (outputs.size() < texts.size()) {
    if (observer != nullptr && observer->stop_requested()) throw Interrupted("interrupted");
    const TokenRows rows = model_.tokenize(
        texts.range(outputs.size(), std::min(kRowsAtOnce, texts.size() - outputs.size())), pool);
    const Vectors cosines = similarity.of(sentence_vectors(model_.network, tape, rows, nullptr));
    model_.require_finite(cosines.values);
    for (const float value : cosines.values) outputs.logits.push_back(kCosineScale * (value - kEvenCosine));
    std::ranges::copy(rows.truncation(), std::back_inserter(outputs.truncated));
    if (observer != nullptr) observer->on_scoring({std::ssize(outputs), std::ssize(texts)});
  }
  return outputs;
}

}  // namespace tamis::infer

std::vector<std::string> tamis::ZeroShotOptions::hypotheses(bool nli) const {
  infer::check_zero_shot(*this);
  const std::string_view usual = nli ? infer::kNliTemplate : infer::kSlot;
  std::vector<std::string> sentences;
  for (const std::string& name : classes) {
    std::string& sentence = sentences.emplace_back(hypothesis_template.empty() ? usual : hypothesis_template);
    sentence.replace(sentence.find(infer::kSlot), infer::kSlot.size(), data::spelled_out(name));
  }
  return sentences;
}
