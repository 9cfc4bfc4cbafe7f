// Copies, conversions and sums of rows. Part of kernels.cpp.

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
