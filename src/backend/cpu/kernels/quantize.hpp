// Rounds inputs and weights to 8 bits. Part of kernels.cpp.

// Adding this to a small number leaves the nearest integer in the lowest byte.
constexpr float kShifter = 0x1.8p23F;

HWY_INLINE void store_lowest_bytes(Vector shifted, std::byte* target) {
  const hn::Rebind<std::uint8_t, Floats> bytes;
  hn::StoreU(hn::TruncateTo(bytes, hn::BitCast(kWords, shifted)), bytes,
             reinterpret_cast<std::uint8_t*>(target));
}

template <class R>
void quantize_inputs_as(const Matrix& input, const Int8Weight& weight, const Matrix& levels,
                        const Matrix& ranges) {
  const R shift(weight.input_shift, 0);
  const R scale(weight.input_scale, 0);
  const Index width = input.cols;
  const Index element = input.element_bytes();
  for (Index row = 0; row < input.rows; ++row) {
    const R source(input, row);
    const auto smoothed = [&](Index col, Index count) TAMIS_INLINED {
      const Vector x = source.load(col, count);
      return shift ? hn::Mul(hn::Sub(x, shift.load(col, count)), scale.load(col, count)) : x;
    };
    // Two of each, taking turns, since a comparison takes longer than a load.
    std::array low = {hn::Zero(kFloats), hn::Zero(kFloats)};
    std::array high = low;
    for_lanes(width, [&](Index col, Index count) TAMIS_INLINED {
      const Vector x = smoothed(col, count);
      low = {low[1], hn::Min(low[0], x)};
      high = {high[1], hn::Max(high[0], x)};
    });
    const TokenRange range =
        TokenRange::covering(hn::GetLane(hn::MinOfLanes(kFloats, hn::Min(low[0], low[1]))),
                             hn::GetLane(hn::MaxOfLanes(kFloats, hn::Max(high[0], high[1]))));
    std::memcpy(ranges.at(row), &range, sizeof range);

    const Vector inverse = splat(1 / range.step);
    const Vector zero = splat(range.zero);
    std::byte* target = levels.at(row);
    const std::byte* next = input.at(std::min(row + 1, input.rows - 1));
    for_lanes(width, [&](Index col, Index count) TAMIS_INLINED {
      __builtin_prefetch(next + col * element);
      const Vector level = hn::Add(hn::Round(hn::Mul(smoothed(col, count), inverse)), zero);
      store_lowest_bytes(hn::Add(hn::Min(level, splat(255)), splat(kShifter)), target + col);
    });
  }
}

inline void quantize_inputs(const Matrix& input, const Int8Weight& weight, const Matrix& levels,
                            const Matrix& ranges) {
  (PlainRow::suits(input) ? quantize_inputs_as<PlainRow> : quantize_inputs_as<Row>)(input, weight, levels,
                                                                                    ranges);
}

template <class R>
void quantize_weights_as(const Matrix& weight, const Matrix& input_scale, const Matrix& levels,
                         const ColumnLevels& outputs) {
  const R scale(input_scale, 0);
  const Index width = weight.cols;
  const Index element = weight.element_bytes();
  for (Index row = 0; row < weight.rows; ++row) {
    const R source(weight, row);
    const auto value = [&](Index col, Index count) TAMIS_INLINED {
      const Vector w = source.load(col, count);
      return scale ? keep_first(hn::Div(w, scale.load(col, count)), count) : w;
    };
    std::array top = {hn::Zero(kFloats), hn::Zero(kFloats)};
    for_lanes(width, [&](Index col, Index count) TAMIS_INLINED {
      top = {top[1], hn::Max(top[0], hn::Abs(value(col, count)))};
    });
    const float step =
        level_step(hn::GetLane(hn::MaxOfLanes(kFloats, hn::Max(top[0], top[1]))), Int8Weight::kTopLevel);

    const Vector inverse = splat(1 / step);
    Vector sum = hn::Zero(kFloats);
    std::byte* target = levels.at(row);
    const std::byte* next = weight.at(std::min(row + 2, weight.rows - 1));
    for_lanes(width, [&](Index col, Index count) TAMIS_INLINED {
      __builtin_prefetch(next + col * element, 0, 2);
      const Vector level = hn::Round(hn::Mul(value(col, count), inverse));
      sum = hn::Add(sum, level);
      store_lowest_bytes(hn::Add(level, splat(kShifter)), target + col);
    });
    outputs.scales.floats()[row] = step;
    outputs.sums.floats()[row] = sum_lanes(sum);
  }
}

inline void quantize_weights(const Matrix& weight, const Matrix& input_scale, const Matrix& levels,
                             const ColumnLevels& outputs) {
  (PlainRow::suits(weight) ? quantize_weights_as<PlainRow> : quantize_weights_as<Row>)(weight, input_scale,
                                                                                       levels, outputs);
}

template <class R>
void column_peaks_as(const Matrix& matrix, float* peaks) {
  constexpr Index kRowsAhead = 16;
  const Matrix source = matrix;
  std::fill_n(peaks, round_up(source.cols, kLanes), 0.F);
  for (Index row = 0; row < source.rows; ++row) {
    if (source.cols <= kPanelWidth) prefetch_row(source, row + kRowsAhead);
    const R values(source, row);
    for_lanes(source.cols, [&](Index col, Index count) TAMIS_INLINED {
      hn::Store(hn::Max(hn::Load(kFloats, peaks + col), hn::Abs(values.load(col, count))), kFloats,
                peaks + col);
    });
  }
}

template <class R>
void quantize_columns_as(const Matrix& matrix, bool as_left, Word* panel, const ColumnLevels& columns) {
  const Matrix source = matrix;
  alignas(64) std::array<float, kPanelWidth> inverses{};
  column_peaks_as<R>(source, inverses.data());
  for (Index col = 0; col < source.cols; ++col) {
    columns.scales.floats()[col] = level_step(inverses[col], Int8Weight::kTopLevel);
    inverses[col] = 1 / columns.scales.floats()[col];
  }

  const Vector shifter = splat(kShifter + 128);
  const Words flip = hn::Set(kWords, as_left ? 0 : 0x80808080U);
  alignas(64) std::array<float, kPanelWidth> sums{};
  for (Index row = 0; row < source.rows; row += Int8Weight::kInputsPerWord, panel += kPanelWidth) {
    const auto row_at = [&](Index i)
                            TAMIS_INLINED { return R(row + i < source.rows ? source : Matrix{}, row + i); };
    const std::array rows = {row_at(0), row_at(1), row_at(2), row_at(3)};
    for_lanes(source.cols, [&](Index col, Index count) TAMIS_INLINED {
      const Vector inverse = hn::Load(kFloats, inverses.data() + col);
      Vector sum = hn::Load(kFloats, sums.data() + col);
      Words word = hn::Zero(kWords);
#pragma GCC unroll 4
      for (const R& values : rows) {
        const Vector level = values ? hn::MulAdd(values.load(col, count), inverse, shifter) : shifter;
        sum = hn::Add(sum, hn::Sub(level, shifter));
        word = hn::Or(hn::ShiftRight<8>(word), hn::ShiftLeft<24>(hn::BitCast(kWords, level)));
      }
      hn::Store(sum, kFloats, sums.data() + col);
      hn::Store(hn::Xor(word, flip), kWords, panel + col);
    });
  }
  std::copy_n(sums.data(), source.cols, columns.sums.floats());
}

inline void quantize_columns(const Matrix& source, bool as_left, Word* panel, const ColumnLevels& columns) {
  (PlainRow::suits(source) ? quantize_columns_as<PlainRow> : quantize_columns_as<Row>)(source, as_left, panel,
                                                                                       columns);
}
