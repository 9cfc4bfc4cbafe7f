// The page that `eval --report` and `train` write. Every figure is computed here, and the scripts only draw.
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

// With no `judged`, it has the log's curves alone. Its size does not grow with the rows or the steps.
std::string report_page(const model::Source& model, const std::optional<Judged>& judged,
                        const std::optional<Log>& log);

// A Hub name, or a folder's own name without the path to it. A model with a `commit` is from the Hub.
std::string public_name(const std::string& name, const std::string& commit);

}  // namespace tamis::report
