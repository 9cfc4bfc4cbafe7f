// Copies, conversions and sums of rows. Part of kernels.cpp.

inline void blend(const op::Blend& args, Index begin, Index end) {
  const bool accumulate = args.accumulate;
  for (Index row = begin; row < end; ++row) {
    const Row input(args.input, row);
    const Row gate(args.gate, row);
    const Row output(args.output, row);
    const RowDropout dropout(args.dropout, row);
    for_lanes(args.output.cols, [&](Index col, Index count) TAMIS_INLINED {
      Vector v = dropout(input.load(col, count), col);
      if (gate) v = hn::Mul(v, gate.load(col, count));
      output.store(accumulate ? hn::Add(v, output.load(col, count)) : v, col, count);
    });
  }
}

inline void column_sums(const Matrix& input, const Matrix& sums, bool accumulate) {
  const Row total(sums, 0);
  for_lanes(input.cols, [&](Index col, Index count) TAMIS_INLINED {
    Vector sum = accumulate ? total.load(col, count) : hn::Zero(kFloats);
    for (Index row = 0; row < input.rows; ++row) sum = hn::Add(sum, Row(input, row).load(col, count));
    total.store(sum, col, count);
  });
}
