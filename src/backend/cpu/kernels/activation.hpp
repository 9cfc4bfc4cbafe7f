// The exponential, the activations with their derivatives, and the epilogue of a matmul. Part of
// kernels.cpp.

template <class... Rest>
HWY_INLINE Vector polynomial(Vector x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(constant));
  }
}

// exp(x) for x <= 0, within 3e-7 of its value. Results below 1e-26 become zero, so that products of them are
// never subnormal, which is slow on some processors.
HWY_INLINE Vector exp_of_negative(Vector x) {
  // Adding this leaves the nearest integer in the low bits.
  const Vector shifter = splat(0x1.8p23F);
  const Vector shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), shifter);
  const Vector whole = hn::Sub(shifted, shifter);
  const Vector rest = hn::MulAdd(whole, splat(2.12194440e-4F), hn::NegMulAdd(whole, splat(0.693359375F), x));
  const Vector series = polynomial(rest, 1.F, 1.F, 1.F / 2, 1.F / 6, 1.F / 24, 1.F / 120, 1.F / 720);
  const Words exponent =
      hn::Add(hn::ShiftLeft<23>(hn::BitCast(kWords, shifted)), hn::Set(kWords, 0x3F800000));
  return hn::IfThenZeroElse(hn::Lt(x, splat(-60)), hn::Mul(series, hn::BitCast(kFloats, exponent)));
}

HWY_INLINE Vector tanh_of(Vector x) {
  const Vector e = exp_of_negative(hn::Mul(hn::Abs(x), splat(-2)));
  const Vector far = hn::CopySign(hn::Div(hn::Sub(splat(1), e), hn::Add(splat(1), e)), x);
  // Near zero that difference cancels, and the series is better.
  const Vector near = hn::Mul(x, polynomial(hn::Mul(x, x), 1.F, -1.F / 3, 2.F / 15, -17.F / 315));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0.125F)), near, far);
}

struct Activated {
  Vector value;
  Vector slope;
};

template <op::Activation kActivation>
HWY_INLINE Activated activate(Vector x) {
  const Vector one = splat(1);
  const Vector zero = hn::Zero(kFloats);
  if constexpr (kActivation == op::Activation::gelu) {
    // Abramowitz and Stegun's 7.1.26 for erf, within 1.5e-7. Its exponential is also the derivative's.
    const Vector bell = exp_of_negative(hn::Mul(hn::Mul(x, x), splat(-0.5F)));
    const Vector t =
        hn::Div(one, hn::MulAdd(hn::Abs(x), splat(0.3275911F / std::numbers::sqrt2_v<float>), one));
    const Vector series = polynomial(t, 0.254829592F / 2, -0.284496736F / 2, 1.421413741F / 2,
                                     -1.453152027F / 2, 1.061405429F / 2);
    const Vector tail = hn::Mul(hn::Mul(series, t), bell);
    const Vector share = hn::IfThenElse(hn::Lt(x, zero), tail, hn::Sub(one, tail));
    return {hn::Mul(x, share), hn::MulAdd(hn::Mul(x, bell), splat(0.3989422804F), share)};
  } else if constexpr (kActivation == op::Activation::gelu_tanh) {
    constexpr float kLinear = 0.7978845608F;
    constexpr float kCubic = 0.044715F * kLinear;
    const Vector square = hn::Mul(x, x);
    const Vector t = tanh_of(hn::Mul(x, polynomial(square, kLinear, kCubic)));
    const Vector share = hn::MulAdd(t, splat(0.5F), splat(0.5F));
    const Vector inner = hn::Mul(x, polynomial(square, kLinear / 2, 3 * kCubic / 2));
    return {hn::Mul(x, share), hn::MulAdd(inner, hn::NegMulAdd(t, t, one), share)};
  } else if constexpr (kActivation == op::Activation::relu) {
    return {hn::IfThenZeroElse(hn::Lt(x, zero), x), hn::IfThenElseZero(hn::Gt(x, zero), one)};
  } else if constexpr (kActivation == op::Activation::tanh) {
    const Vector t = tanh_of(x);
    return {t, hn::NegMulAdd(t, t, one)};
  } else {
    return {x, one};
  }
}

// kExtras: whether there may be a multiplier, a slope or values to add to.
template <op::Activation kActivation, class R, bool kExtras>
void finish_rows(const Matrix& sums, const Epilogue& epilogue) {
  constexpr Index kRowsAhead = 8;
  const R bias(epilogue.bias, 0);
  const R weight_scales(epilogue.dequantize.columns.scales, 0);
  const R weight_sums(epilogue.dequantize.columns.sums, 0);
  const bool accumulate = kExtras && epilogue.accumulate;
  const Index rows = epilogue.output.rows;
  for (Index row = 0; row < rows; ++row) {
    if (row + kRowsAhead < rows) {
      prefetch_row(epilogue.multiplier, row + kRowsAhead);
      prefetch_row(epilogue.output, row + kRowsAhead);
      prefetch_row(epilogue.slope, row + kRowsAhead);
    }
    const PlainRow sum(sums, row);
    const R multiplier(kExtras ? epilogue.multiplier : Matrix{}, row);
    const R output(epilogue.output, row);
    const R slope(kExtras ? epilogue.slope : Matrix{}, row);
    TokenRange range{};
    if (weight_scales) std::memcpy(&range, epilogue.dequantize.ranges.at(row), sizeof range);
    const Vector step = splat(range.step);
    const Vector zero = splat(range.zero);
    for_lanes(epilogue.output.cols, [&](Index col, Index count) TAMIS_INLINED {
      Vector x = sum.load(col, count);
      if (weight_sums) x = hn::NegMulAdd(zero, weight_sums.load(col, count), x);
      if (weight_scales) x = hn::Mul(x, hn::Mul(step, weight_scales.load(col, count)));
      Activated result = activate<kActivation>(bias ? hn::Add(x, bias.load(col, count)) : x);
      if (multiplier) result.value = hn::Mul(result.value, multiplier.load(col, count));
      if (accumulate) result.value = hn::Add(result.value, output.load(col, count));
      output.store(result.value, col, count);
      if (slope) slope.store(result.slope, col, count);
    });
  }
}

template <op::Activation kActivation>
void finish_with(const Matrix& sums, const Epilogue& epilogue) {
  const bool extras = epilogue.multiplier || epilogue.slope || epilogue.accumulate;
  if constexpr (kActivation == op::Activation::none || kActivation == op::Activation::gelu) {
    if (PlainRow::suits(epilogue.output) && PlainRow::suits(epilogue.multiplier) &&
        PlainRow::suits(epilogue.slope)) {
      return extras ? finish_rows<kActivation, PlainRow, true>(sums, epilogue)
                    : finish_rows<kActivation, PlainRow, false>(sums, epilogue);
    }
    if (!extras) return finish_rows<kActivation, Row, false>(sums, epilogue);
  }
  finish_rows<kActivation, Row, true>(sums, epilogue);
}

inline void finish(const Matrix& sums, const Epilogue& epilogue) {
  using op::Activation;
  switch (epilogue.activation) {
    case Activation::none:
      return finish_with<Activation::none>(sums, epilogue);
    case Activation::gelu:
      return finish_with<Activation::gelu>(sums, epilogue);
    case Activation::gelu_tanh:
      return finish_with<Activation::gelu_tanh>(sums, epilogue);
    case Activation::relu:
      return finish_with<Activation::relu>(sums, epilogue);
    case Activation::tanh:
      return finish_with<Activation::tanh>(sums, epilogue);
  }
}
