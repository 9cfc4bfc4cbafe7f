// The labels that one cell lists, however it spells them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tamis::data {

struct ListedLabel {
  std::string name;
  double score = 1;
};

struct LabelList {
  std::vector<ListedLabel> items;  // trimmed, and none empty
  // In a notation that no name has: square brackets, quoted items, a call or an object. `a,b`, `(a, b)` and
  // `{a}` may each be the name of one class.
  bool written = false;
  bool scored = false;  // it gives its labels' scores
  std::string fault;    // what keeps it from being a list of labels, to follow "the label ..."
  std::string field;    // with a fault, a path that may lead to the label
};

// `separator` parts a cell that has no brackets. Empty: a bar, else a semicolon, else a comma.
LabelList read_label_list(std::string_view cell, std::string_view separator = {});

bool is_written_by_r(std::string_view cell);

// The values of a list whose items stand for labels by their position: `[1, 0, 1]`, `(0.9, 0.1)`,
// `True|False` or `101`. Empty for any other list.
std::vector<double> positional_values(const LabelList& list);

}  // namespace tamis::data
