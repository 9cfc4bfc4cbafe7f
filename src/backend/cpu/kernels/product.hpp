// The f32 product's innermost loop, and the rearrangements that feed products. Part of kernels.cpp.

// Six rows of sums, the panel's row and one broadcast fill the registers: 32 of them, or AVX2's 16.
constexpr Index kStripVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;

template <Index kRows, Index kVectors>
void multiply_block(const Strip& strip, Index col) {
  Vector sums[kRows][kVectors];
  float* c = strip.c + col;
  const Index c_stride = strip.c_stride;
  const Index a_stride = strip.a_stride;
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kVectors; ++i) {
    __builtin_prefetch(c + i / kVectors * c_stride + i % kVectors * kLanes);
    sums[i / kVectors][i % kVectors] = hn::Zero(kFloats);
  }
  const std::byte* a = strip.a;
  const auto* b = reinterpret_cast<const float*>(strip.b) + col;
  const std::ptrdiff_t to_next = strip.next_rows - a;
#pragma GCC unroll 2
  for (Index left = strip.depth; left > 0; --left, a += sizeof(float), b += kPanelWidth) {
    // AVX2 has no load slot to spare.
    if (kVectors > 2) {
      __builtin_prefetch(a + to_next, 0, 2);
      __builtin_prefetch(a + to_next + a_stride, 0, 2);
    }
    Vector right[kVectors];
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) right[v] = hn::Load(kFloats, b + v * kLanes);
#pragma GCC unroll 6
    for (Index r = 0; r < kRows; ++r) {
      const Vector value = splat(*reinterpret_cast<const float*>(a + r * a_stride));
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(value, right[v], sums[r][v]);
    }
  }
  const bool accumulate = strip.accumulate;
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kVectors; ++i) {
    float* target = c + i / kVectors * c_stride + i % kVectors * kLanes;
    const Vector sum = sums[i / kVectors][i % kVectors];
    hn::StoreU(accumulate ? hn::Add(sum, hn::LoadU(kFloats, target)) : sum, kFloats, target);
  }
}

template <Index... kShapes>
constexpr auto block_table(std::integer_sequence<Index, kShapes...> /*shapes*/) {
  return std::array{multiply_block<kShapes / kStripVectors + 1, kShapes % kStripVectors + 1>...};
}

inline void multiply_f32(const Strip& strip) {
  static constexpr auto kBlocks =
      block_table(std::make_integer_sequence<Index, kStripRows * kStripVectors>());
  for (Index col = 0; col < strip.cols; col += kStripVectors * kLanes) {
    const Index vectors = std::min(kStripVectors, ceil_div(strip.cols - col, kLanes));
    kBlocks[(strip.rows - 1) * kStripVectors + vectors - 1](strip, col);
  }
}

inline void pack(const Matrix& matrix, DType operand, Word* panels, Index panel_words) {
  // Rows lie too far apart for the processor to fetch them ahead by itself.
  constexpr Index kRowsAhead = 12;
  const Matrix source = matrix;
  const Index element = source.element_bytes();
  const Index row_bytes = source.stride_bytes();
  const bool pairs = operand == DType::bf16;
  const bool exact = source.dtype == DType::bf16;
  for (Index row = 0; row < source.rows; row += pairs ? 2 : 1, panels += kPanelWidth) {
    const Row lower(source, row);
    const Row upper(pairs && row + 1 < source.rows ? source : Matrix{}, row + 1);
    const std::byte* ahead = source.at(std::min(row + kRowsAhead, source.rows - 1));
    for_lanes(source.cols, [&](Index col, Index count) TAMIS_INLINED {
      __builtin_prefetch(ahead + col * element);
      const Vector first = lower.load(col, count);
      Words words = hn::BitCast(kWords, first);
      if (pairs) words = hn::ShiftRight<16>(exact ? words : round_to_bf16(first));
      if (upper) {
        __builtin_prefetch(ahead + col * element - row_bytes);
        const Vector second = upper.load(col, count);
        const Words high = exact ? hn::BitCast(kWords, second) : round_to_bf16(second);
        words = hn::Or(words, hn::And(high, hn::Set(kWords, 0xFFFF0000U)));
      }
      const auto column = static_cast<std::size_t>(col);
      hn::Store(words, kWords, panels + column / kPanelWidth * panel_words + column % kPanelWidth);
    });
  }
}

inline void transpose(const std::byte* source, Index source_stride, Index rows, Index cols, std::byte* target,
                      Index target_stride) {
  const auto from = [=](Index row, Index col) { return source + row * source_stride + col * sizeof(Word); };
  const auto to = [=](Index row, Index col) { return target + col * target_stride + row * sizeof(Word); };
  Index block_rows = 0;
  Index block_cols = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::Full128<std::uint8_t> bytes;
  const hn::Full128<std::uint32_t> words;
  const hn::Full128<std::uint64_t> pairs;
  const auto load = [&](Index row, Index col) TAMIS_INLINED {
    return hn::BitCast(words, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from(row, col))));
  };
  const auto store = [&](auto top, auto bottom, Index row, Index col) TAMIS_INLINED {
    const auto lower = hn::InterleaveLower(pairs, hn::BitCast(pairs, top), hn::BitCast(pairs, bottom));
    const auto upper = hn::InterleaveUpper(pairs, hn::BitCast(pairs, top), hn::BitCast(pairs, bottom));
    hn::StoreU(hn::BitCast(bytes, lower), bytes, reinterpret_cast<std::uint8_t*>(to(row, col)));
    hn::StoreU(hn::BitCast(bytes, upper), bytes, reinterpret_cast<std::uint8_t*>(to(row, col + 1)));
  };
  block_rows = rows / 4 * 4;
  block_cols = cols / 4 * 4;
  for (Index col = 0; col < block_cols; col += 4) {
    for (Index row = 0; row < block_rows; row += 4) {
      const auto a = load(row, col);
      const auto b = load(row + 1, col);
      const auto c = load(row + 2, col);
      const auto d = load(row + 3, col);
      store(hn::InterleaveLower(words, a, b), hn::InterleaveLower(words, c, d), row, col);
      store(hn::InterleaveUpper(words, a, b), hn::InterleaveUpper(words, c, d), row, col + 2);
    }
  }
#endif
  for (Index row = block_cols == cols ? block_rows : 0; row < rows; ++row) {
    for (Index col = row < block_rows ? block_cols : 0; col < cols; ++col) {
      std::memcpy(to(row, col), from(row, col), sizeof(Word));
    }
  }
}
