// A token's vectors at many points of a smooth path lie close to a space of few dimensions. Finds its basis.
#pragma once

#include <vector>

#include "backend/cpu/workers.hpp"

namespace tamis::cpu {

// One token's rows of a matrix that holds `tokens` rows for each point.
inline Matrix rows_of_token(const Matrix& all, Index token, Index tokens) {
  return all ? Matrix{all.at(token), all.dtype, all.rows / tokens, all.cols, all.stride * tokens} : all;
}

// A token's rows are its `shares` times the rows of `vectors` from `first` on.
struct PathBasis {
  struct Token {
    Index first = 0;
    Matrix shares;  // [points, dimensions]
  };

  Matrix vectors;
  std::vector<Token> tokens;
};

// Each row is matched within `error` times the mean length of its token's rows. The result is in the workers'
// scratch, and the tokens' places in it vary from run to run.
PathBasis find_path_basis(Workers& workers, const Matrix& input, Index points, float error);

}  // namespace tamis::cpu
