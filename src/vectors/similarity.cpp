#include "vectors/similarity.hpp"

#include <algorithm>

namespace tamis {

Buffer uploaded(Backend& backend, Arena& arena, const Matrix& matrix) {
  Buffer copy = arena.allocate(matrix.dtype, matrix.rows, matrix.cols);
  backend.upload(matrix.data, copy);
  return copy;
}

Vectors downloaded(Backend& backend, const Matrix& matrix) {
  Vectors copy = Vectors::zeros(matrix.rows, matrix.cols);
  backend.download(matrix, copy.values.data());
  return copy;
}

Similarity::Similarity(Backend& backend, const Vectors& known)
    : backend_(backend),
      arena_(backend.memory()),
      known_(uploaded(backend, arena_, known.matrix())),
      prepared_(backend.prepare(known_, DType::f32, arena_)) {}

Vectors Similarity::multiply(const Matrix& queries) {
  const Buffer input = uploaded(backend_, arena_, queries);
  const Buffer output = arena_.allocate(DType::f32, queries.rows, known_.rows);
  backend_.linear({.input = input, .weight = known_, .prepared = prepared_, .output = output});
  return downloaded(backend_, output);
}

Vectors Similarity::of(const Vectors& queries) {
  return queries.size() == 0 ? Vectors{known_.rows} : multiply(queries.matrix());
}

std::vector<Neighbour> Similarity::nearest(const Vectors& queries, Index count) {
  constexpr Index kQueriesAtOnce = 256;
  std::vector<Neighbour> found;
  std::vector<Neighbour> best;
  for (Index first = 0; first < queries.size(); first += kQueriesAtOnce) {
    const Vectors products =
        multiply(queries.matrix().row_range(first, std::min(kQueriesAtOnce, queries.size() - first)));
    for (Index query = 0; query < products.size(); ++query) {
      best.clear();
      for (Index row = 0; const float product : products[query]) {
        if (std::ssize(best) < count || product > best.back().similarity) {
          best.insert(std::ranges::upper_bound(best, product, std::greater(), &Neighbour::similarity),
                      {row, product});
          if (std::ssize(best) > count) best.pop_back();
        }
        ++row;
      }
      found.insert(found.end(), best.begin(), best.end());
    }
  }
  return found;
}

}  // namespace tamis
