#include "backend/cpu/path_basis.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

namespace tamis::cpu {
namespace {

// Gram-Schmidt, taking the longest remainder first. Returns which rows of `rest` became the basis.
std::vector<Index> orthonormalize(const Kernels& kernels, const Matrix& rest, const Matrix& shares,
                                  float error) {
  std::vector<float> squares(rest.rows);
  float lengths = 0;
  for (Index row = 0; row < rest.rows; ++row) {
    squares[row] = static_cast<float>(kernels.squared_norm(rest.floats(row), rest.cols));
    lengths += std::sqrt(squares[row]);
    std::fill_n(shares.floats(row), shares.cols, 0.F);
  }
  // Of the mean length, since gradients have peaks and are summed over the points.
  const float allowed = error * lengths / static_cast<float>(rest.rows);
  const float enough = allowed * allowed;
  std::vector<Index> chosen;
  while (std::ssize(chosen) < rest.rows) {
    const Index longest = std::ranges::max_element(squares) - squares.begin();
    if (squares[longest] <= enough && !chosen.empty()) break;
    const Index dimension = std::ssize(chosen);
    const float length = std::sqrt(std::exchange(squares[longest], 0.F));
    float* unit = rest.floats(longest);
    const float inverse = length == 0 ? 0 : 1 / length;
    std::transform(unit, unit + rest.cols, unit, [inverse](float value) { return value * inverse; });
    shares.floats(longest)[dimension] = length;
    chosen.push_back(longest);
    for (Index row = 0; row < rest.rows; ++row) {
      if (squares[row] <= enough) continue;
      const Remainder remainder = kernels.remove_part(unit, rest.floats(row), rest.cols);
      shares.floats(row)[dimension] = remainder.removed;
      squares[row] = remainder.squared_norm;
    }
  }
  return chosen;
}

}  // namespace

PathBasis find_path_basis(Workers& workers, const Matrix& input, Index points, float error) {
  const Index tokens = input.rows / points;
  PathBasis basis{workers.shared.matrix(DType::f32, input.rows, input.cols),
                  std::vector<PathBasis::Token>(tokens)};
  const Matrix shares = workers.shares.matrix(DType::f32, input.rows, points);
  std::atomic<Index> used = 0;
  workers.pool.run(tokens, [&](Index token, int thread) {
    const Matrix own = rows_of_token(input, token, tokens);
    const Matrix rest =
        workers.each[thread].values.matrix(DType::f32, points, round_up(input.cols, kPanelWidth));
    for (Index row = 0; row < points; ++row)
      std::fill(std::copy_n(own.floats(row), own.cols, rest.floats(row)), rest.floats(row) + rest.cols, 0.F);
    const Matrix own_shares = shares.row_range(token * points, points);
    const std::vector<Index> chosen = orthonormalize(workers.kernels, rest, own_shares, error);
    Index place = used.fetch_add(std::ssize(chosen));
    basis.tokens[token] = {place, own_shares.col_range(0, std::ssize(chosen))};
    for (const Index row : chosen) std::copy_n(rest.floats(row), input.cols, basis.vectors.floats(place++));
  });
  basis.vectors.rows = used;
  return basis;
}

}  // namespace tamis::cpu
