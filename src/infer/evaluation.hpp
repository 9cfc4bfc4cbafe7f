// Labelled rows, and how a classifier's logits score on them.
#pragma once

#include <string>
#include <vector>

#include "infer/outputs.hpp"
#include "infer/token_rows.hpp"
#include "tamis/observer.hpp"
#include "tasks/labels.hpp"
#include "tasks/measure.hpp"

namespace tamis::infer {

struct LabelledRows {
  TokenRows tokens;
  data::Targets targets;
  StoredStrings groups;  // one a row, or empty
  data::Dataset source;  // the rows as they were read; kept only where a report may quote them
};

LabelledRows tokenize_labelled(const data::Dataset& rows, data::Targets targets, const model::Source& source,
                               const text::Fit& fit, ThreadPool& pool, Observer* observer = nullptr);

data::LabelSet label_set(const model::Settings& settings);

// A bare logit is scored as a label's, unless the rows have other values than 0 and 1.
model::Settings scored_as(const data::Dataset& rows, model::Settings settings);

// Columns that `table` does not name are the model's own if the file has them, or else the obvious ones.
data::Dataset read_labelled_file(const fs::path& file, const TableOptions& table,
                                 const model::Settings& settings, Observer* observer, Index limit = 0,
                                 bool every_row = false);

// Views of the arguments, with the model's temperature and thresholds.
tasks::Scored scored_view(const Stored<float>& logits, const LabelledRows& rows,
                          const model::Settings& settings);

// Warns if every row got the same label.
Evaluation evaluate_logits(const Stored<float>& logits, const LabelledRows& rows,
                           const model::Settings& settings, Observer* observer);

// The same, with the rows that were cut or handed on as `outputs` has them.
Evaluation evaluate_outputs(const Outputs& outputs, const LabelledRows& rows, const model::Settings& settings,
                            Observer* observer);

}  // namespace tamis::infer
