// The gradient's norm and the AdamW update. Part of kernels.cpp.

inline double squared_norm(const float* values, Index size) {
  const Row row(Matrix::over(values, DType::f32, 1, size), 0);
  Vector sum = hn::Zero(kFloats);
  for_lanes(size, [&](Index col, Index count) TAMIS_INLINED {
    const Vector v = row.load(col, count);
    sum = hn::MulAdd(v, v, sum);
  });
  return sum_lanes(sum);
}

// The moments of a rare word decay for thousands of steps. Subnormal numbers are slow, and far below epsilon.
HWY_INLINE Vector flush_tiny(Vector v) { return hn::IfThenZeroElse(hn::Lt(hn::Abs(v), splat(1e-30F)), v); }

inline void adamw(const op::AdamW& args, Index begin, Index end) {
  const auto constant = [](double value) TAMIS_INLINED { return splat(static_cast<float>(value)); };
  const Vector clip = constant(args.gradient_scale);
  const Vector first_rate = constant(1 - args.beta1);
  const Vector second_rate = constant(1 - args.beta2);
  const Vector step_size = constant(args.learning_rate / (1 - std::pow(args.beta1, args.step)));
  const Vector correction = constant(1 / std::sqrt(1 - std::pow(args.beta2, args.step)));
  const Vector decay = constant(1 - args.learning_rate * args.weight_decay);
  const Vector epsilon = constant(args.epsilon);
  const Row values(args.value, 0);
  const Row gradients(args.gradient, 0);
  const Row firsts(args.first_moment, 0);
  const Row seconds(args.second_moment, 0);
  for (Index i = begin; i < end; i += kLanes) {
    const Index count = end - i;
    const Vector gradient = hn::Mul(gradients.load(i, count), clip);
    Vector first = firsts.load(i, count);
    Vector second = seconds.load(i, count);
    first = flush_tiny(hn::MulAdd(hn::Sub(gradient, first), first_rate, first));
    second = flush_tiny(hn::MulAdd(hn::MulSub(gradient, gradient, second), second_rate, second));
    const Vector direction = hn::Div(first, hn::MulAdd(hn::Sqrt(second), correction, epsilon));
    firsts.store(first, i, count);
    seconds.store(second, i, count);
    values.store(hn::NegMulAdd(step_size, direction, hn::Mul(values.load(i, count), decay)), i, count);
  }
}
