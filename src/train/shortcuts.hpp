// Which rows --fast spares the backward pass: most of those that the model already gets right.
#pragma once

#include <span>
#include <vector>

#include "base/random.hpp"

namespace tamis::training {

// Picks among rows by the size of their gradients, and always at least one. A row at least as large as
// `typical` is sure to be picked. Returns 0 for a row that is left out, and for the others one over their
// chance, so that the expected gradient is that of all the rows.
std::vector<float> sample_rows(std::span<const double> sizes, double typical, RandomKey key);

// A running root mean square of gradient sizes, after a step whose own mean square is given.
float next_typical_size(float typical, double mean_square);

}  // namespace tamis::training
