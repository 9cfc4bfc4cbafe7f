// Tells from the label cells what kind of task they describe.
#pragma once

#include "data/labels.hpp"

namespace tamis::data {

enum class LabelKind {
  classes,  // one name or id a row
  soft,     // the probability of the second of two classes
  lists,    // any number of names or ids a row
  columns,  // one column a label, from 0 to 1
  values,   // regression
};

// Refuses cells that fit two kinds equally well, naming the option that decides.
LabelKind find_label_kind(const Dataset& dataset, const LabelOptions& options);

}  // namespace tamis::data
