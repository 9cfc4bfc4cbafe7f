// Loading, storing and looping over rows of f32 or bf16 as vectors of f32. Part of kernels.cpp.

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kWidestVector>;
using Vector = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr hn::Rebind<std::uint32_t, Floats> kWords;
constexpr hn::Rebind<std::int32_t, Floats> kInts;
constexpr hn::Rebind<std::uint16_t, Floats> kHalves;
using Words = hn::Vec<decltype(kWords)>;
constexpr Index kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Vector splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE float sum_lanes(Vector v) { return hn::GetLane(hn::SumOfLanes(kFloats, v)); }
HWY_INLINE Vector keep_first(Vector v, Index count) {
  return count >= kLanes ? v : hn::IfThenElseZero(hn::FirstN(kFloats, count), v);
}

// As to_bf16(), in the upper half of each word; the lower half is undefined. Highway's own conversion
// truncates.
HWY_INLINE Words round_to_bf16(Vector v) {
  const Words bits = hn::BitCast(kWords, v);
  const Words odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kWords, 1));
  const Words rounded = hn::Add(hn::Add(bits, hn::Set(kWords, 0x7FFF)), odd);
  return hn::IfThenElse(hn::RebindMask(kWords, hn::Eq(v, v)), rounded, hn::Set(kWords, 0x7FC00000));
}

// One row of a matrix. A `count` below kLanes is the row's ragged end: the other lanes load as zero.
class Row {
 public:
  HWY_INLINE Row(const Matrix& matrix, Index row)
      : data_(matrix ? matrix.at(row) : nullptr), half_(matrix.dtype == DType::bf16) {}

  explicit operator bool() const { return data_ != nullptr; }

  HWY_INLINE Vector load(Index col, Index count = kLanes) const {
    if (HWY_UNLIKELY(count < kLanes)) return load_end(*this, col, count);
    if (!half_) return hn::LoadU(kFloats, reinterpret_cast<const float*>(data_) + col);
    const auto halves = hn::LoadU(kHalves, reinterpret_cast<const std::uint16_t*>(data_) + col);
    return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kWords, halves)));
  }

  HWY_INLINE void store(Vector v, Index col, Index count = kLanes) const {
    if (HWY_UNLIKELY(count < kLanes)) return store_end(*this, v, col, count);
    if (!half_) return hn::StoreU(v, kFloats, reinterpret_cast<float*>(data_) + col);
    const auto upper = hn::BitCast(kInts, hn::ShiftRight<16>(round_to_bf16(v)));
    hn::StoreU(hn::DemoteTo(kHalves, upper), kHalves, reinterpret_cast<std::uint16_t*>(data_) + col);
  }

 private:
  Matrix view() const { return {data_, half_ ? DType::bf16 : DType::f32}; }

  // By value, so that the row can stay in registers in the loops that call these.
  HWY_NOINLINE static Vector load_end(Row row, Index col, Index count) {
    std::array<float, kLanes> lanes{};
    to_floats(row.view().at(0, col), row.view().dtype, count, lanes.data());
    return hn::LoadU(kFloats, lanes.data());
  }

  HWY_NOINLINE static void store_end(Row row, Vector v, Index col, Index count) {
    std::array<float, kLanes> lanes;
    hn::StoreU(v, kFloats, lanes.data());
    for (Index i = 0; i < count; ++i) row.view().set(0, col + i, lanes[i]);
  }

  std::byte* data_;
  bool half_;
};

// A row that is known to be f32 and to end with a whole vector, which spares a loop its branches.
class PlainRow {
 public:
  static bool suits(const Matrix& matrix) {
    return !matrix || (matrix.dtype == DType::f32 && matrix.cols % kLanes == 0);
  }

  HWY_INLINE PlainRow(const Matrix& matrix, Index row)
      : data_(matrix ? reinterpret_cast<float*>(matrix.data) + row * matrix.stride : nullptr) {}

  explicit operator bool() const { return data_ != nullptr; }
  HWY_INLINE Vector load(Index col, Index /*count*/) const { return hn::LoadU(kFloats, data_ + col); }
  HWY_INLINE void store(Vector v, Index col, Index /*count*/) const { hn::StoreU(v, kFloats, data_ + col); }

 private:
  float* data_;
};

// The rows of a tile lie too far apart for the processor to fetch them ahead by itself.
HWY_INLINE void prefetch_row(const Matrix& matrix, Index row) {
  if (!matrix || row >= matrix.rows) return;
  const std::byte* end = matrix.at(row, matrix.cols);
  for (const std::byte* line = matrix.at(row); line < end; line += 64) __builtin_prefetch(line);
}

// Calls body(col, count) for each vector of a row.
template <class Body>
HWY_INLINE void for_lanes(Index width, const Body& body) {
  Index col = 0;
  for (; col + kLanes <= width; col += kLanes) body(col, kLanes);
  if (col < width) body(col, width - col);
}

// Dropout::keeps() for a vector of columns.
class RowDropout {
 public:
  HWY_INLINE RowDropout(const Dropout& dropout, Index row, Index first_column = 0)
      : active_(dropout.active()),
        seed_(active_ ? dropout.seed(row) + static_cast<Word>(first_column) * Dropout::kColumnStep : 0),
        threshold_(dropout.threshold()),
        scale_(dropout.scale()) {}

  HWY_INLINE Vector operator()(Vector v, Index col) const {
    if (!active_) return v;
    const Words steps = hn::Mul(hn::Iota(kWords, 0), hn::Set(kWords, Dropout::kColumnStep));
    Words x = hn::Add(steps, hn::Set(kWords, seed_ + static_cast<Word>(col) * Dropout::kColumnStep));
    x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), hn::Set(kWords, Dropout::kFirstMultiplier));
    x = hn::Mul(hn::Xor(x, hn::ShiftRight<13>(x)), hn::Set(kWords, Dropout::kSecondMultiplier));
    x = hn::ShiftRight<8>(hn::Xor(x, hn::ShiftRight<16>(x)));
    const auto dropped = hn::Lt(hn::BitCast(kInts, x), hn::Set(kInts, threshold_));
    return hn::IfThenZeroElse(hn::RebindMask(kFloats, dropped), hn::Mul(v, splat(scale_)));
  }

 private:
  bool active_;
  Word seed_;
  std::int32_t threshold_;
  float scale_;
};
