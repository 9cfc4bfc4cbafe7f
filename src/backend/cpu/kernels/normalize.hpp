// LayerNorm and softmax, forward and backward, and a step of Gram-Schmidt. Part of kernels.cpp.

inline void add_norm(const op::AddNorm& args, Index begin, Index end) {
  const Index width = args.output.cols;
  const Row gain(args.gain, 0);
  const Row bias(args.bias, 0);
  for (Index row = begin; row < end; ++row) {
    const Row branch(args.branch, row);
    const Row residual(args.residual, row);
    const Row output(args.output, row);
    const Row operand(args.operand, row);
    const Row normalized(args.normalized, row);
    const RowDropout dropout(args.dropout, row);

    Vector sum = hn::Zero(kFloats);
    for_lanes(width, [&](Index col, Index count) TAMIS_INLINED {
      Vector x = dropout(branch.load(col, count), col);
      if (residual) x = hn::Add(x, residual.load(col, count));
      output.store(x, col, count);
      sum = hn::Add(sum, x);
    });
    const Vector mean = splat(sum_lanes(sum) / static_cast<float>(width));

    Vector squares = hn::Zero(kFloats);
    for_lanes(width, [&](Index col, Index count) TAMIS_INLINED {
      const Vector centred = keep_first(hn::Sub(output.load(col, count), mean), count);
      squares = hn::MulAdd(centred, centred, squares);
    });
    const float inverse = 1 / std::sqrt(sum_lanes(squares) / static_cast<float>(width) + args.epsilon);
    if (normalized) *args.inverse_deviation.floats(row) = inverse;

    for_lanes(width, [&](Index col, Index count) TAMIS_INLINED {
      const Vector x = hn::Mul(hn::Sub(output.load(col, count), mean), splat(inverse));
      const Vector y = hn::MulAdd(x, gain.load(col, count), bias ? bias.load(col, count) : hn::Zero(kFloats));
      output.store(y, col, count);
      if (operand) operand.store(y, col, count);
      if (normalized) normalized.store(x, col, count);
    });
  }
}

inline void add_norm_backward(const op::AddNormBackward& args, Index begin, Index end,
                              const Matrix& partial) {
  const Index width = args.gain.cols;
  const Row gain(args.gain, 0);
  const Row gain_share(partial.col_range(0, width), 0);
  const Row bias_share(partial.col_range(width, width), 0);
  std::fill_n(partial.floats(), 2 * width, 0.F);
  for (Index row = begin; row < end; ++row) {
    const Row gradient(args.output_gradient, row);
    const Row normalized(args.normalized, row);
    const Row branch(args.branch_gradient, row);
    const Row residual(args.residual_gradient, row);
    const RowDropout dropout(args.dropout, row);

    Vector sum = hn::Zero(kFloats);
    Vector dot = hn::Zero(kFloats);
    for_lanes(width, [&](Index col, Index count) TAMIS_INLINED {
      const Vector dy = gradient.load(col, count);
      const Vector x = normalized.load(col, count);
      const Vector scaled = hn::Mul(dy, gain.load(col, count));
      sum = hn::Add(sum, scaled);
      dot = hn::MulAdd(scaled, x, dot);
      gain_share.store(hn::MulAdd(dy, x, gain_share.load(col, count)), col, count);
      bias_share.store(hn::Add(dy, bias_share.load(col, count)), col, count);
    });
    const Vector mean = splat(sum_lanes(sum) / static_cast<float>(width));
    const Vector along = splat(sum_lanes(dot) / static_cast<float>(width));
    const Vector inverse = splat(*args.inverse_deviation.floats(row));

    for_lanes(width, [&](Index col, Index count) TAMIS_INLINED {
      const Vector centred = hn::MulSub(gradient.load(col, count), gain.load(col, count), mean);
      const Vector dx = hn::Mul(hn::NegMulAdd(along, normalized.load(col, count), centred), inverse);
      if (residual) residual.store(dx, col, count);
      branch.store(dropout(dx, col), col, count);
    });
  }
}

// Turns one row of scores into unnormalised weights, and returns the factor that normalises them.
HWY_INLINE Vector exponentiate(float* scores, Index keys, float scale) {
  Vector top = splat(scores[0]);
  for_lanes(keys, [&](Index col, Index count) TAMIS_INLINED {
    const auto real = hn::FirstN(kFloats, std::min(count, kLanes));
    top = hn::IfThenElse(real, hn::Max(top, hn::LoadU(kFloats, scores + col)), top);
  });
  top = hn::MaxOfLanes(kFloats, top);
  Vector total = hn::Zero(kFloats);
  for_lanes(keys, [&](Index col, Index count) TAMIS_INLINED {
    const Vector shifted = hn::Mul(hn::Sub(hn::LoadU(kFloats, scores + col), top), splat(scale));
    const Vector weight = keep_first(exp_of_negative(shifted), count);
    hn::StoreU(weight, kFloats, scores + col);
    total = hn::Add(total, weight);
  });
  return hn::Div(splat(1), hn::SumOfLanes(kFloats, total));
}

// The rows are scratch, so whole vectors are read and written even at their ends.
inline void softmax(const Softmax& args) {
  const Index keys = args.scores.cols;
  for (Index row = 0; row < args.scores.rows; ++row) {
    float* scores = args.scores.floats(row);
    const Vector share = exponentiate(scores, keys, args.scale);
    const auto weight = [&](Index col)
                            TAMIS_INLINED { return hn::Mul(hn::LoadU(kFloats, scores + col), share); };
    const RowDropout dropout(args.dropout, row, args.first_column);
    const Row weights(args.weights, row);
    for (Index col = 0; col < keys; col += kLanes) weights.store(dropout(weight(col), col), col);
    if (!args.weight_gradient) continue;

    const Row gradient(args.weight_gradient, row);
    const Row result(args.score_gradient, row);
    Vector mean = hn::Zero(kFloats);
    for_lanes(keys, [&](Index col, Index count) TAMIS_INLINED {
      const Vector kept = keep_first(dropout(gradient.load(col), col), count);
      gradient.store(kept, col);
      mean = hn::MulAdd(kept, weight(col), mean);
    });
    mean = hn::SumOfLanes(kFloats, mean);
    for (Index col = 0; col < keys; col += kLanes) {
      result.store(hn::Mul(hn::Mul(weight(col), splat(args.scale)), hn::Sub(gradient.load(col), mean)), col);
    }
  }
}

// Four sums hide the latency of each addition.
inline Remainder remove_part(const float* unit, float* row, Index count) {
  const auto sum_of = [count](const auto& add_term) TAMIS_INLINED {
    Vector sums[] = {splat(0), splat(0), splat(0), splat(0)};
    for (Index col = 0; col < count; col += 4 * kLanes) {
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) sums[i] = add_term(col + i * kLanes, sums[i]);
    }
    return sum_lanes(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
  };
  const float length = sum_of([&](Index col, Vector sum) TAMIS_INLINED {
    return hn::MulAdd(hn::LoadU(kFloats, unit + col), hn::LoadU(kFloats, row + col), sum);
  });
  return {length, sum_of([&](Index col, Vector sum) TAMIS_INLINED {
            const Vector rest =
                hn::NegMulAdd(splat(length), hn::LoadU(kFloats, unit + col), hn::LoadU(kFloats, row + col));
            hn::StoreU(rest, kFloats, row + col);
            return hn::MulAdd(rest, rest, sum);
          })};
}
