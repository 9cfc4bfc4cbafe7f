// What describes a model: its card, and a page. Every figure is computed here, and the scripts only draw.
#pragma once

#include "infer/evaluation.hpp"
#include "report/report_log.hpp"

namespace tamis::report {

// Rows with their `source`, and how a model did on them.
struct Judged {
  const infer::LabelledRows& rows;
  std::span<const float> logits;
  const Evaluation& evaluation;
  std::string by;         // the groups' column
  std::string_view role;  // "validation" or "test" in a run of `train`
};

// The page's data about those rows.
Json evaluation_json(const model::Source& model, const Judged& judged);

// With no `judged`, it has the log's curves alone. Its size does not grow with the rows or the steps.
std::string report_page(const model::Source& model, const std::optional<Judged>& judged,
                        const std::optional<Log>& log);

// A Hub name, or a folder's own name without the path to it. A model with a `commit` is from the Hub.
std::string public_name(const std::string& name, const std::string& commit);

// A trained model's README.md, as the Hugging Face Hub reads it. It quotes no row and names no path.
// `recipe` is our own Markdown, which says how the model was trained.
std::string model_card(const model::Source& model, const TrainResult& result, std::string_view recipe);

}  // namespace tamis::report
