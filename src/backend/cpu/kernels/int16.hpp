// Rounds vectors to 16 bits. Part of kernels.cpp.
//
// Each vector is scaled to a length of kInt16Length. Then no level leaves 16 bits and, by the Cauchy-Schwarz
// inequality, no sum of products leaves 32: rounding adds at most sqrt(depth) / 2 to a length, which may
// reach 46,340.

constexpr double kInt16Length = 32760;

// What one level is worth, given the vector's sum of squares in f32. NaN or infinite if an element is.
inline float int16_step(float squares, const float* values, Index count, Index stride) {
  double exact = squares;
  if (HWY_UNLIKELY(!(squares > 1e-28F && squares < 1e37F))) {
    exact = 0;
    for (Index i = 0; i < count; ++i) exact += double{values[i * stride]} * values[i * stride];
  }
  const auto step = static_cast<float>(std::sqrt(exact) / kInt16Length);
  return step < std::numeric_limits<float>::min() ? 0 : step;
}

HWY_INLINE float inverse_of(float step) { return step == 0 ? 0 : 1 / step; }

// The nearest integer is in the lower half of each word.
HWY_INLINE Words int16_levels(Vector values, Vector inverse) {
  return hn::BitCast(kWords, hn::MulAdd(values, inverse, splat(kShifter)));
}

template <class R>
void round_rows_to_int16_as(const Matrix& input, const Matrix& levels, const Matrix& steps) {
  const Index width = input.cols;
  for (Index row = 0; row < input.rows; ++row) {
    const R source(input, row);
    // Four sums take turns, to hide the latency of each addition.
    std::array sums = {splat(0), splat(0), splat(0), splat(0)};
    for_lanes(width, [&](Index col, Index count) TAMIS_INLINED {
      const Vector x = source.load(col, count);
      sums = {sums[1], sums[2], sums[3], hn::MulAdd(x, x, sums[0])};
    });
    const float squares = sum_lanes(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
    *steps.floats(row) = int16_step(squares, input.floats(row), width, 1);

    const Vector inverse = splat(inverse_of(*steps.floats(row)));
    auto* target = reinterpret_cast<std::uint16_t*>(levels.at(row));
    if (width % 2 != 0) target[width] = 0;
    const float* next = input.floats(std::min(row + 2, input.rows - 1));
    for_lanes(width, [&](Index col, Index count) TAMIS_INLINED {
      __builtin_prefetch(next + col, 0, 2);
      hn::StoreU(hn::TruncateTo(kHalves, int16_levels(source.load(col, count), inverse)), kHalves,
                 target + col);
    });
  }
}

inline void round_rows_to_int16(const Matrix& input, const Matrix& levels, const Matrix& steps) {
  (PlainRow::suits(input) ? round_rows_to_int16_as<PlainRow> : round_rows_to_int16_as<Row>)(input, levels,
                                                                                            steps);
}

// The source's rows lie so far apart that they crowd each other out of the cache, so they are read only once.
template <class R>
void round_columns_to_int16_as(const Matrix& matrix, float* copy, Word* panel, float* steps) {
  constexpr Index kRowsAhead = 16;
  const Matrix source = matrix;
  alignas(64) std::array<float, kPanelWidth> factors{};
  for (Index row = 0; row < source.rows; ++row) {
    prefetch_row(source, row + kRowsAhead);
    const R values(source, row);
    for_lanes(source.cols, [&](Index col, Index count) TAMIS_INLINED {
      const Vector x = values.load(col, count);
      hn::Store(x, kFloats, copy + row * kPanelWidth + col);
      hn::Store(hn::MulAdd(x, x, hn::Load(kFloats, &factors[col])), kFloats, &factors[col]);
    });
  }
  for (Index col = 0; col < source.cols; ++col) {
    steps[col] = int16_step(factors[col], copy + col, source.rows, kPanelWidth);
    factors[col] = inverse_of(steps[col]);
  }

  if (source.rows % 2 != 0) std::fill_n(copy + source.rows * kPanelWidth, kPanelWidth, 0.F);
  for (Index row = 0; row < source.rows; row += 2, panel += kPanelWidth, copy += 2 * kPanelWidth) {
    for (Index col = 0; col < source.cols; col += kLanes) {
      const Vector inverse = hn::Load(kFloats, &factors[col]);
      const Words lower = int16_levels(hn::Load(kFloats, copy + col), inverse);
      const Words upper = int16_levels(hn::Load(kFloats, copy + kPanelWidth + col), inverse);
      hn::Store(hn::Or(hn::And(lower, hn::Set(kWords, 0xFFFF)), hn::ShiftLeft<16>(upper)), kWords,
                panel + col);
    }
  }
}

inline void round_columns_to_int16(const Matrix& source, float* copy, Word* panel, float* steps) {
  (PlainRow::suits(source) ? round_columns_to_int16_as<PlainRow>
                           : round_columns_to_int16_as<Row>)(source, copy, panel, steps);
}
