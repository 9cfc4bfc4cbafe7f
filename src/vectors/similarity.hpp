// Dot products with a fixed set of vectors, on a back end: for unit vectors, their cosines.
#pragma once

#include "backend/backend.hpp"
#include "vectors/vectors.hpp"

namespace tamis {

// A copy of a matrix of the host's, where the back end can read it.
Buffer uploaded(Backend& backend, Arena& arena, const Matrix& matrix);
Vectors downloaded(Backend& backend, const Matrix& matrix);

struct Neighbour {
  Index row = 0;
  float similarity = 0;
};

class Similarity {
 public:
  // `known` is copied, and holds at least one vector.
  Similarity(Backend& backend, const Vectors& known);

  // [queries, known]
  Vectors of(const Vectors& queries);

  // [queries, count], the most similar first. `count` is at most the number of known vectors.
  std::vector<Neighbour> nearest(const Vectors& queries, Index count);

 private:
  Vectors multiply(const Matrix& queries);

  Backend& backend_;
  Arena arena_;
  Buffer known_;
  Buffer prepared_;
};

}  // namespace tamis
