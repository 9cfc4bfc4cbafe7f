// A labelled file as a model answered it, with the rows whose labels it lacks.
#pragma once

#include "infer/evaluation.hpp"
#include "metrics/coverage.hpp"

namespace tamis::infer {

// The rows whose class the model has; with another task, all. Warns of the others, which are out of scope.
RowList rows_in_scope(const data::Dataset& rows, const model::Settings& settings, Observer* observer);

struct Verdict {
  float confidence = 0;  // the highest score
  float novelty = 0;
  bool in_scope = false;
  bool right = false;  // or it would be, were it answered
  bool answered = true;
};

// One for each row of `outputs`. `targets` are those of the rows `in_scope`.
Stored<Verdict> verdicts_of(const Outputs& outputs, const RowList& in_scope, const data::Targets& targets,
                            const model::Settings& settings);

Coverage coverage_of(const Stored<Verdict>& verdicts);

// By confidence, of the rows whose novelty is within `most_novelty`.
Stored<metrics::Cut> cuts_of(const Stored<Verdict>& verdicts, float most_novelty);

struct Judgement {
  LabelledRows rows;     // those in scope, with their source and no tokens
  Stored<float> logits;  // of those
  Evaluation evaluation;
  Stored<Verdict> verdicts;  // of all the rows, if the model abstains
};

// Of `rows`, it keeps those `in_scope`. Any fault in their labels shows here, before a model has scored them.
LabelledRows labelled_rows(const data::Dataset& rows, const RowList& in_scope,
                           const model::Settings& settings, Observer* observer);

// `outputs` are of all the rows.
Judgement judge(const Outputs& outputs, const RowList& in_scope, LabelledRows rows,
                const model::Settings& settings, Observer* observer);

}  // namespace tamis::infer
