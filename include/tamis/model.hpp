// A loaded encoder or classifier: predict, embed, evaluate and explain.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tamis/inspect.hpp"
#include "tamis/metrics.hpp"
#include "tamis/options.hpp"
#include "tamis/text.hpp"

namespace tamis {

// Two classifiers in one folder: a small one answers, and hands the rows that it is unsure of to a large one.
struct CascadeInfo {
  std::filesystem::path small;  // each is an ordinary model's folder
  std::filesystem::path large;
  double margin = 0;  // a row is handed on if the small model's logits are closer than this to another answer
  std::string metric;  // the margin was fitted to lose at most `budget` points of it
  double budget = 0;
  double handed_on = 0;  // the share of the rows that it was fitted on
};

// When a classifier gives no answer; see calibrate().
struct AbstentionInfo {
  double accuracy = 0;          // that it was calibrated for; with several labels, each one's precision
  float least_score = 0;        // a class is an answer only with a score above this
  float most_novelty = 0;       // a text whose novelty is above this gets none
  std::int64_t known_rows = 0;  // that novelty is measured from; with none, every text's is 0
};

// What embed() gives with Pooling::automatic.
struct EmbeddingInfo {
  int width = 0;
  int max_length = 0;                          // the tokens kept of each row
  bool has_modules = false;                    // the folder is sentence-transformers', and they say the rest
  std::string pooling = "mean";                // as that library spells it; several are joined by +
  std::map<std::string, std::string> prompts;  // by name
  std::string default_prompt;                  // one of those names, or empty
  std::string refusal;                         // if not empty, why there are no such vectors
};

// A cascade's is its large model's, but for `folder` and `cascade`.
struct ModelInfo {
  std::filesystem::path folder;
  std::string commit;  // the Hub commit; empty for a local folder
  std::string family;  // "bert", "roberta", "xlm-roberta" or "distilbert"
  int layers = 0;
  int hidden_size = 0;
  int attention_heads = 0;
  int vocabulary_size = 0;
  int length_limit = 0;  // the most tokens that the encoder takes
  int max_length = 0;    // the tokens kept of each row
  LongText long_text = LongText::head;
  int max_windows = 1;  // of a row; what lies beyond them is cut
  std::int64_t parameters = 0;

  std::string head;  // as --head spells it, or "zero-shot" or "setfit"; empty for a plain encoder
  Task task = Task::single_label;
  std::vector<std::string> labels;  // in label-id order; empty for a plain encoder

  // Known only for a model that Tamis trained.
  std::string base_model;
  std::string base_commit;
  std::vector<std::string> text_columns;
  std::vector<std::string> label_columns;
  double temperature = 1;         // logits are divided by it to give scores
  std::vector<float> thresholds;  // multi-label: a label is chosen above its own; empty: 0.5

  int dense_layers = 0;  // of the encoder; queries, keys and values may share one
  int int8_layers = 0;   // how many of those are stored in int8

  std::optional<CascadeInfo> cascade;
  std::optional<AbstentionInfo> abstention;
  bool zero_shot = false;  // it is a sentence encoder or an NLI model, which is what with_classes() needs
  bool nli = false;        // it is the second, and so reads a text once for each class
  // It has one output and states no task, so its answer is a number: the sigmoid, or a CrossEncoder's logit.
  bool bare_score = false;
  EmbeddingInfo embedding;
};

struct Entity {
  std::string label;  // its type, such as PER
  std::string text;
  float score = 0;         // the mean of its words' probabilities
  std::int64_t start = 0;  // in characters (code points) of the text
  std::int64_t end = 0;
};

struct Prediction {
  // Indices into ModelInfo::labels: exactly one for a single-label task, any number for a multi-label one,
  // and none for regression or where the model abstains.
  std::vector<int> labels;
  std::vector<float> scores;  // one for each of ModelInfo::labels: probabilities, or regression's values
  std::vector<float> logits;  // as the head gave them; a one-logit head gives one
  bool truncated = false;
  bool handed_on = false;  // a cascade's large model answered
  bool abstained = false;
  float novelty = 0;  // of a model that abstains: the distance from the texts that it knows, from 0 to 2
  // A tagger's. It has a label for each of `words`, and its scores and logits are [words, labels].
  std::vector<Entity> entities;
  std::vector<Offset> words;
};

enum class ColumnChoice {
  automatic,  // scores where the training file had a column of 0 and 1 for each, else both
  label,      // the decision, in the training file's own layout
  scores,
  both,
};

struct OutputColumn {
  std::string name;
  std::function<std::string(const Prediction&)> cell;
};

// Of a table of predictions. They refer to `model`, which must outlive them.
std::vector<OutputColumn> output_columns(const ModelInfo& model, ColumnChoice choice, bool logits);

// One line of JSON, as `tamis predict` writes a row's entities.
std::string entities_json(std::span<const Entity> entities);

struct TaggedText {
  std::string text;
  std::vector<Entity> entities;
};

// One HTML document that needs no network. `model` is the name to show.
std::string entity_page(std::span<const TaggedText> texts, const std::string& model);

struct ZeroShotOptions {
  std::vector<std::string> classes;
  // A sentence with {} where the class goes. Empty: "This example is {}." for an NLI model, and the name
  // alone for a sentence encoder.
  std::string hypothesis_template;
  bool multi_label = false;  // each class is scored by itself, as a single class always is

  // What a model reads for each class. Refuses names or a template that none could use.
  std::vector<std::string> hypotheses(bool nli) const;
  Task task() const;
  bool operator==(const ZeroShotOptions&) const = default;
};

struct SelectOptions {
  static constexpr std::int64_t kMostRows = 10'000;

  std::int64_t rows = 0;
  std::vector<Text> labelled;  // never selected, whatever their letter case and spacing
  Observer* observer = nullptr;
};

struct SelectedRow {
  std::size_t row = 0;    // among the texts that were given
  float doubt = 1;        // from 0 to 1, which is a tie between two answers
  Prediction prediction;  // empty for a plain encoder
};

// Automatic is the vector of sentence-transformers for a folder of that library, and else the mean. The
// others take the hidden states as they are.
enum class Pooling { none, cls, mean, automatic };

// What goes before each text. With neither, and Pooling::automatic, it is the folder's default.
struct Prompt {
  std::string name;  // of one of EmbeddingInfo::prompts
  std::optional<std::string> text;
};

// One vector, or with Pooling::none one for each token.
struct Embedding {
  int width = 0;
  std::vector<float> values;
  bool truncated = false;
  float norm = 1;  // that the model's last module divided the vector by
};

struct Report {
  Evaluation evaluation;
  std::string page;  // one HTML document that needs no network
};

// Immutable: copies share the weights, and any number of threads may call it.
class Model {
 public:
  static Model load(const std::string& model, const LoadOptions& options = {});

  const ModelInfo& info() const;

  // Throws Error if the model can no longer give the answers that it was loaded with; a prediction then
  // throws the same. That befalls only one whose word embeddings are too large to hold (over 32 MiB), when
  // its weights are overwritten in place. It is cheap, and does not wait for other calls.
  void check_files() const;

  // A classifier of classes that no model was trained on, which shares this one's weights. It can predict,
  // evaluate and select, but not explain.
  Model with_classes(const ZeroShotOptions& options) const;

  // Throws InputError if the model is a plain encoder, as predict and evaluate do.
  void require_classifier() const;

  // One result for each text, in order. Batching is done inside: pass as many texts as are at hand.
  std::vector<Prediction> predict(std::span<const Text> texts) const;
  // A cascade is refused, here and by attention().
  std::vector<Embedding> embed(std::span<const Text> texts, Pooling pooling = Pooling::automatic,
                               const Prompt& prompt = {}) const;
  // What embed() tokenizes for a text, with Pooling::automatic. It does not wait for other calls.
  Text prompted(const Text& text, const Prompt& prompt) const;

  // Scores a labelled file. Columns that are not given are those of training, or else the obvious ones.
  Evaluation evaluate(const std::filesystem::path& file, const TableOptions& table = {},
                      Observer* observer = nullptr) const;
  // The same, with a page of curves and mistakes.
  Report report(const std::filesystem::path& file, const TableOptions& table = {},
                Observer* observer = nullptr) const;

  // Scores both models on one file. They need the same task, and each must know the file's labels.
  PairedEvaluation evaluate_against(const Model& other, const std::filesystem::path& file,
                                    const TableOptions& table = {}, Observer* observer = nullptr) const;

  // The texts that are most worth labelling next, the best first: those that the model doubts, and unlike
  // each other. A plain encoder or a regression model goes by variety alone. Duplicates count once.
  std::vector<SelectedRow> select(std::span<const Text> texts, const SelectOptions& options) const;

  // Of the text's beginning, whatever the long-text policy. It works on a plain encoder too.
  Attention attention(const Text& text) const;

  // One for each text, in order. The first call prepares a second copy of the weights. In a cascade, the
  // model that answers a text explains it.
  std::vector<Explanation> explain(std::span<const Text> texts, const ExplainOptions& options = {}) const;

 private:
  struct State;
  explicit Model(std::shared_ptr<const State> state);
  std::shared_ptr<const State> state_;
};

// What Model::info would say, without preparing the weights.
ModelInfo describe_model(const std::string& model, const LoadOptions& options = {});

}  // namespace tamis
