// What label cells look like, the labels that they name, and the numbers that a task makes of them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/targets.hpp"
#include "tamis/task.hpp"

namespace tamis::data {

struct LabelSet {
  Task task{};
  std::vector<std::string> names;  // in id order; for regression, the columns' names
  bool named = true;               // false for LABEL_0, LABEL_1 and so on
  std::string separator;           // between the labels of one cell; empty: a comma, semicolon or bar
};

// The labels of a model that is already trained.
LabelSet model_labels(Task task, std::vector<std::string> names);

struct LabelOptions {
  std::optional<Task> task;      // unset: told from the cells
  std::string positive;          // with two classes, the one that gets id 1
  fs::path names_file;           // one name a line, in id order; the cells then hold these names or their ids
  std::string separator;         // the cells are lists with this between the labels
  Observer* observer = nullptr;  // told the task, the labels and which is positive
  std::string encoding;          // of `names_file`
  // Those of the run that is resumed. They stay if the cells now give other names, yet can be read as these.
  std::optional<LabelSet> resumed;
};

enum class LabelKind {
  classes,  // one name or id a row
  soft,     // the probability of the second of two classes
  lists,    // any number of names or ids a row
  columns,  // one column a label, from 0 to 1
  values,   // any numbers
  marks,    // tags of words, or spans
};

// Refuses cells that fit two kinds equally well, naming the option that decides. If `options` has a task,
// the cells are taken to stand for classes.
LabelKind find_label_kind(const Dataset& dataset, const LabelOptions& options);

// One a line, in id order.
std::vector<std::string> read_label_names(const fs::path& file, const std::string& encoding);

struct LabelNames {
  LabelKind kind;  // a file of names may show that fractions are classes
  std::vector<std::string> names;
};

// In id order. Refuses an empty label and a single class.
LabelNames find_names(const Dataset& dataset, LabelKind kind, const LabelOptions& options);

}  // namespace tamis::data
