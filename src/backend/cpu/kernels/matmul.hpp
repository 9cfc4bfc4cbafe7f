// The f32 matmul's innermost loop without AVX-512, and the rearrangements that feed matmuls. Part of
// kernels.cpp.

// Six rows of sums, the panel's row and one broadcast fill the registers: 32 of them, or AVX2's 16.
constexpr Index kStripVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;

HWY_INLINE void multiply_add(Vector& sum, Vector left, Vector right) {
#if HWY_TARGET == HWY_AVX2
  // Around the intrinsic, GCC copies sums between registers.
  asm volatile("vfmadd231ps %2, %1, %0" : "+x"(sum.raw) : "x"(left.raw), "x"(right.raw));
#else
  sum = hn::MulAdd(left, right, sum);
#endif
}

template <Index kRows, Index kVectors>
void multiply_block(const Strip& strip, Index col) {
  Vector sums[kRows][kVectors];
  float* c = strip.c + col;
  const Index c_stride = strip.c_stride;
  const Index a_stride = strip.a_stride;
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(kFloats);
  const std::byte* a = strip.a;
  const auto* b = reinterpret_cast<const float*>(strip.b) + col;
  const auto add_word = [&]() TAMIS_INLINED {
    Vector right[kVectors];
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) right[v] = hn::Load(kFloats, b + v * kLanes);
#pragma GCC unroll 6
    for (Index r = 0; r < kRows; ++r) {
      const Vector value = splat(*reinterpret_cast<const float*>(a + r * a_stride));
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) multiply_add(sums[r][v], value, right[v]);
    }
    a += sizeof(float);
    b += kPanelWidth;
  };
  // With few rows, fetching this block's share of the weights in one burst would stall the core.
  constexpr Index kTurn = 4;
  const Index strip_step = strip.upcoming.weight_lines * Upcoming::kLine * kTurn / 16;
  const Index turns = strip.depth / kTurn;
  const Index step = strip_step * kVectors * kLanes / kPanelWidth;
  const std::byte* ahead = strip.upcoming.weights + strip_step * turns * col / kPanelWidth;
  for (Index turn = turns; turn > 0; --turn, ahead += step) {
    Upcoming::fetch(ahead);
#pragma GCC unroll 4
    for (Index word = 0; word < kTurn; ++word) add_word();
  }
  for (Index left = strip.depth % kTurn; left > 0; --left) add_word();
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
    strip.upcoming.fetch_outputs(col);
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

#if HWY_TARGET != HWY_SCALAR
// Four words from each of the rows 0, 4, 8 and so on.
template <class Tag>
HWY_INLINE auto load_quarters(Tag tag, const std::byte* row, Index stride) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::BitCast(tag,
                       hn::LoadU(hn::Full128<std::uint8_t>(), reinterpret_cast<const std::uint8_t*>(row)));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quarters(half, row + hn::MaxLanes(half) * stride, stride),
                       load_quarters(half, row, stride));
  }
}

// Turns blocks of four columns, each as tall as a vector is wide, so that whole vectors are stored.
template <class Tag>
HWY_INLINE void transpose_blocks(Tag words, const std::byte* source, Index source_stride, Index first_row,
                                 Index end_row, Index cols, std::byte* target, Index target_stride) {
  const hn::Repartition<std::uint64_t, Tag> pairs;
  const hn::Repartition<std::uint8_t, Tag> bytes;
  for (Index row = first_row; row < end_row; row += hn::MaxLanes(words)) {
    for (Index col = 0; col < cols; col += 4) {
      const auto load = [&](Index i) TAMIS_INLINED {
        return load_quarters(words, source + (row + i) * source_stride + col * sizeof(Word), source_stride);
      };
      const auto store = [&](auto top, auto bottom, Index i) TAMIS_INLINED {
        auto* to = reinterpret_cast<std::uint8_t*>(target + (col + i) * target_stride + row * sizeof(Word));
        hn::StoreU(hn::BitCast(bytes, hn::InterleaveLower(pairs, hn::BitCast(pairs, top),
                                                          hn::BitCast(pairs, bottom))),
                   bytes, to);
        hn::StoreU(hn::BitCast(bytes, hn::InterleaveUpper(pairs, hn::BitCast(pairs, top),
                                                          hn::BitCast(pairs, bottom))),
                   bytes, to + target_stride);
      };
      const std::array rows = {load(0), load(1), load(2), load(3)};
      store(hn::InterleaveLower(words, rows[0], rows[1]), hn::InterleaveLower(words, rows[2], rows[3]), 0);
      store(hn::InterleaveUpper(words, rows[0], rows[1]), hn::InterleaveUpper(words, rows[2], rows[3]), 2);
    }
  }
}
#endif

inline void transpose(const std::byte* source, Index source_stride, Index rows, Index cols, std::byte* target,
                      Index target_stride) {
  const auto from = [=](Index row, Index col) { return source + row * source_stride + col * sizeof(Word); };
  const auto to = [=](Index row, Index col) { return target + col * target_stride + row * sizeof(Word); };
  Index block_rows = 0;
  Index block_cols = 0;
#if HWY_TARGET != HWY_SCALAR
  block_rows = rows / 4 * 4;
  block_cols = cols / 4 * 4;
  const Index tall_rows = rows / kLanes * kLanes;
  transpose_blocks(kWords, source, source_stride, 0, tall_rows, block_cols, target, target_stride);
  transpose_blocks(hn::Full128<Word>(), source, source_stride, tall_rows, block_rows, block_cols, target,
                   target_stride);
#endif
  for (Index row = block_cols == cols ? block_rows : 0; row < rows; ++row) {
    for (Index col = row < block_rows ? block_cols : 0; col < cols; ++col) {
      std::memcpy(to(row, col), from(row, col), sizeof(Word));
    }
  }
}
