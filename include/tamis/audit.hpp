// Finding the rows of a labelled file that are most likely to be mislabelled.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <functional>
#include "tamis/metrics.hpp"
#include "tamis/model.hpp"
#include "tamis/train.hpp"

namespace tamis {

struct AuditOptions {
  // `model` and `data` are required. Nothing is saved or validated, so the options for that are not read.
  TrainOptions training;
  int folds = 5;
  // false: AuditResult::rows stays empty, and `row` reads each from the disk. For millions of rows.
  bool keep_rows = true;
};

struct AuditedRow {
  std::string file;
  std::int64_t line = 0;
  Text text;
  std::vector<std::string> label_cells;  // as the file spells them
  Prediction prediction;                 // by a model that saw neither this row nor a duplicate of it
  // How far the scores are from the label. With classes, from 0 to 1: the probability that it is another.
  float doubt = 0;
};

struct AuditResult {
  Task task = Task::single_label;
  std::vector<std::string> labels;
  std::vector<AuditedRow> rows;      // in file order
  std::vector<std::size_t> ranking;  // of `rows`, the most doubtful first
  // Sets of rows with the same text, letter case and spacing aside, and not all the same label.
  std::vector<std::vector<std::size_t>> conflicts;
  Evaluation evaluation;                       // of the predictions, against the labels as they are
  std::function<AuditedRow(std::size_t)> row;  // by its place in the files, kept or not
};

// Trains one model for each fold, on the others.
AuditResult audit(const AuditOptions& options);

}  // namespace tamis
