// What the reference back end's loops are written with.
#pragma once

#include "backend/dropout.hpp"

namespace tamis::reference {

template <class Body>
void for_each_cell(const Matrix& matrix, const Body& body) {
  for (Index row = 0; row < matrix.rows; ++row) {
    for (Index col = 0; col < matrix.cols; ++col) body(row, col);
  }
}

template <class Term>
double sum_of(Index count, const Term& term) {
  double total = 0;
  for (Index i = 0; i < count; ++i) total += term(i);
  return total;
}

inline double cell(const Matrix& matrix, Index row, Index col, double if_absent = 0) {
  return matrix ? matrix.get(row, col) : if_absent;
}

inline void put(const Matrix& matrix, Index row, Index col, double value, bool accumulate = false) {
  if (matrix) matrix.set(row, col, static_cast<float>(value + (accumulate ? matrix.get(row, col) : 0)));
}

inline double mask_at(const Dropout& dropout, Index row, Index col) {
  if (!dropout.active()) return 1;
  return dropout.keeps(row, col) ? 1 / (1.0 - dropout.rate) : 0;
}

}  // namespace tamis::reference
