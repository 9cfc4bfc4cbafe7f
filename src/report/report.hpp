// What describes a model: its card, and a page. Every figure is computed here, and the scripts only draw.
#pragma once

#include "infer/evaluation.hpp"
#include "infer/verdicts.hpp"
#include "report/report_log.hpp"

namespace tamis::report {

// Rows with their `source`, and how a model did on them.
struct Judged {
  const infer::LabelledRows& rows;
  Stored<float> logits;
  const Evaluation& evaluation;
  std::string by;                   // the groups' column
  std::string_view role;            // "validation" or "test" in a run of `train`
  Stored<infer::Verdict> verdicts;  // of a model that abstains, with the rows out of scope
};

// The page's data about those rows.
Json evaluation_json(const text::Tokenizer& tokenizer, const model::Settings& settings, const Judged& judged);

// Its part for a tagger: the rows with mistakes, and how many there are of each kind.
Json entity_mistakes_json(const model::Settings& settings, const Judged& judged);

// Accuracy against coverage, for classes.
Json coverage_json(const model::Settings& settings, const Judged& judged);

// With no `judged`, it has the log's curves alone. Its size does not grow with the rows or the steps.
std::string report_page(const model::Source& model, const model::Settings& settings,
                        const std::optional<Judged>& judged, const std::optional<Log>& log);

// A Hub name, or a folder's own name without the path to it. A model with a `commit` is from the Hub.
std::string public_name(const std::string& name, const std::string& commit);

// Any text, as Markdown that shows it.
std::string markdown_text(std::string_view text);

// A trained model's README.md, as the Hugging Face Hub reads it. It quotes no row and names no path.
// `recipe` is our own Markdown, which says how the model was trained.
std::string model_card(const model::Source& model, const TrainResult& result, std::string_view recipe);

}  // namespace tamis::report
