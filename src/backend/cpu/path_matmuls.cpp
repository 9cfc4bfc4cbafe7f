#include "backend/cpu/path_matmuls.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>
#include <vector>

namespace tamis::cpu {
namespace {

// One token's rows of a matrix that holds `tokens` rows for each point.
Matrix rows_of_token(const Matrix& all, Index token, Index tokens) {
  return all ? Matrix{all.at(token), all.dtype, all.rows / tokens, all.cols, all.stride * tokens} : all;
}

// A token's rows are its `shares` times the rows of `vectors` from `first` on, which varies from run to run.
struct PathBasis {
  struct Token {
    Index first = 0;
    Matrix shares;  // [points, dimensions]
  };

  Matrix vectors;
  std::vector<Token> tokens;
};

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

// `vectors`, as large as `input`, and `shares`, [input.rows, points], are scratch.
PathBasis find_path_basis(Workers& workers, const Matrix& input, const Matrix& vectors, const Matrix& shares,
                          float error) {
  const Index points = shares.cols;
  const Index tokens = input.rows / points;
  PathBasis basis{vectors, std::vector<PathBasis::Token>(tokens)};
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

}  // namespace

// Multiplies only each token's basis, and mixes the results as the token's rows mix the basis.
void PathMatmuls::run(const Matmul& matmul, float error) {
  const PathBasis basis =
      find_path_basis(workers_, matmul.left, vectors_.matrix(DType::f32, matmul.left.rows, matmul.left.cols),
                      shares_.matrix(DType::f32, matmul.left.rows, points), error);
  const Index cols = matmul.epilogue.output.cols;
  const Matrix images = images_.matrix(DType::f32, basis.vectors.rows, cols);
  inner_.run({basis.vectors,
              matmul.right,
              matmul.prepared,
              {.output = images, .dequantize = matmul.epilogue.dequantize}},
             /*activations=*/false);
  const Index tokens = std::ssize(basis.tokens);
  workers_.pool.run(tokens, [&](Index token, int thread) {
    Worker& worker = workers_.each[thread];
    const auto& [first, shares] = basis.tokens[token];
    Epilogue own = matmul.epilogue;
    own.dequantize = {};
    for (Matrix* matrix : {&own.multiplier, &own.output, &own.slope})
      *matrix = rows_of_token(*matrix, token, tokens);
    Panels right{nullptr, DType::f32, shares.cols, cols};
    right.data = worker.panels.words(right.words());
    pack_panels(workers_.kernels, {images.row_range(first, shares.cols)}, right);
    for (Index row = 0; row < points; row += kStripRows) {
      const Index rows = std::min(kStripRows, points - row);
      multiply_tile(workers_.kernels, workers_.f32, worker, shares.row_range(row, rows), right,
                    own.block(row, rows, 0, cols));
    }
  });
}

}  // namespace tamis::cpu
