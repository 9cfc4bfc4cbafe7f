// Copies, conversions, gates, rotations and sums of rows. Part of kernels.cpp.

inline void elementwise(const op::Elementwise& args, Index begin, Index end) {
  const bool accumulate = args.accumulate;
  const float scale = args.scale;
  for (Index row = begin; row < end; ++row) {
    const Row input(args.input, row);
    const Row multiplier(args.multiplier, row);
    const Row output(args.output, row);
    const RowDropout dropout(args.dropout, row);
    for_lanes(args.output.cols, [&](Index col, Index count) TAMIS_INLINED {
      Vector v = dropout(input.load(col, count), col);
      if (multiplier) v = hn::Mul(v, multiplier.load(col, count));
      if (scale != 1) v = hn::Mul(v, splat(scale));
      output.store(accumulate ? hn::Add(v, output.load(col, count)) : v, col, count);
    });
  }
}

template <op::Activation kActivation>
void gate_rows(const op::GatedActivate& args, const Matrix& input_gradient, Index begin, Index end) {
  const Index width = args.output.cols;
  for (Index row = begin; row < end; ++row) {
    const Row input(args.input, row);
    const Row output(args.output, row);
    const Row gradient(input_gradient, row);
    for_lanes(width, [&](Index col, Index count) TAMIS_INLINED {
      const Activated left = activate<kActivation>(input.load(col, count));
      const Vector right = input.load(width + col, count);
      if (!gradient) return output.store(hn::Mul(left.value, right), col, count);
      const Vector incoming = output.load(col, count);
      gradient.store(hn::Mul(hn::Mul(incoming, right), left.slope), col, count);
      gradient.store(hn::Mul(incoming, left.value), width + col, count);
    });
  }
}

inline void gated_activate(const op::GatedActivate& args, const Matrix& input_gradient, Index begin,
                           Index end) {
  using enum op::Activation;
  // In the enumeration's order.
  static constexpr std::array kLoops = {gate_rows<none>, gate_rows<gelu>, gate_rows<gelu_tanh>,
                                        gate_rows<relu>, gate_rows<tanh>};
  kLoops[static_cast<std::size_t>(args.activation)](args, input_gradient, begin, end);
}

inline void rotate(const Matrix& input, const Matrix& turns, bool backward, const Matrix& output) {
  constexpr Index kRowsAhead = 8;
  const Index half = input.cols / 2;
  const Vector direction = splat(backward ? -1 : 1);
  for (Index row = 0; row < input.rows; ++row) {
    prefetch_row(backward ? output : input, row + kRowsAhead);
    const Row source(input, row);
    const Row turn(turns, row);
    const Row target(output, row);
    for_lanes(half, [&](Index col, Index count) TAMIS_INLINED {
      const Vector x = source.load(col, count);
      const Vector y = source.load(half + col, count);
      const Vector cosine = turn.load(col, count);
      const Vector sine = hn::Mul(turn.load(half + col, count), direction);
      target.store(hn::NegMulAdd(y, sine, hn::Mul(x, cosine)), col, count);
      target.store(hn::MulAdd(x, sine, hn::Mul(y, cosine)), half + col, count);
    });
  }
}

inline void column_sums(const Matrix& input, const Matrix& sums, bool accumulate) {
  const Row total(sums, 0);
  if (!accumulate) std::fill_n(sums.floats(), input.cols, 0.F);
  // A few rows at a time, whose lines then stay in the cache however far apart they lie.
  constexpr Index kRowsAtOnce = 8;
  for (Index first = 0; first < input.rows; first += kRowsAtOnce) {
    const Index end = std::min(first + kRowsAtOnce, input.rows);
    for_lanes(input.cols, [&](Index col, Index count) TAMIS_INLINED {
      Vector sum = total.load(col, count);
      for (Index row = first; row < end; ++row) sum = hn::Add(sum, Row(input, row).load(col, count));
      total.store(sum, col, count);
    });
  }
}
