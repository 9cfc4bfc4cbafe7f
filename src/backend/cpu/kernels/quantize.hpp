// Rounds inputs and weights to 8 bits. Part of kernels.cpp.

inline void quantize_inputs(const Matrix& input, const Int8Weight& weight, const Matrix& levels,
                            const Matrix& ranges) {
  const hn::Rebind<std::uint8_t, Floats> bytes;
  const Row shift(weight.input_shift, 0);
  const Row scale(weight.input_scale, 0);
  for (Index row = 0; row < input.rows; ++row) {
    const Row source(input, row);
    const auto smoothed = [&](Index col, Index count) TAMIS_INLINED {
      const Vector x = source.load(col, count);
      return shift ? hn::Mul(hn::Sub(x, shift.load(col, count)), scale.load(col, count)) : x;
    };
    Vector low = hn::Zero(kFloats);
    Vector high = low;
    for_lanes(input.cols, [&](Index col, Index count) TAMIS_INLINED {
      const Vector x = smoothed(col, count);
      low = hn::Min(low, x);
      high = hn::Max(high, x);
    });
    const TokenRange range = TokenRange::covering(hn::GetLane(hn::MinOfLanes(kFloats, low)),
                                                  hn::GetLane(hn::MaxOfLanes(kFloats, high)));
    std::memcpy(ranges.at(row), &range, sizeof range);

    const Vector inverse = splat(1 / range.step);
    const Vector zero = splat(range.zero);
    auto* target = reinterpret_cast<std::uint8_t*>(levels.at(row));
    const std::byte* next = input.at(std::min(row + 1, input.rows - 1));
    const Index element = input.element_bytes();
    for_lanes(input.cols, [&](Index col, Index count) TAMIS_INLINED {
      __builtin_prefetch(next + col * element);
      const Vector level = hn::Add(hn::Round(hn::Mul(smoothed(col, count), inverse)), zero);
      hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(kInts, level)), bytes, target + col);
    });
  }
}

inline void quantize_weights(const op::Quantize& args, Index first_output, const Matrix& levels) {
  const hn::Rebind<std::int8_t, Floats> bytes;
  const Row scale(args.target.input_scale, 0);
  for (Index row = 0; row < levels.rows; ++row) {
    const Row source(args.weight, first_output + row);
    const auto value = [&](Index col, Index count) TAMIS_INLINED {
      const Vector w = source.load(col, count);
      return scale ? keep_first(hn::Div(w, scale.load(col, count)), count) : w;
    };
    Vector top = hn::Zero(kFloats);
    for_lanes(levels.cols,
              [&](Index col, Index count) TAMIS_INLINED { top = hn::Max(top, hn::Abs(value(col, count))); });
    const float step = level_step(hn::GetLane(hn::MaxOfLanes(kFloats, top)), Int8Weight::kTopLevel);

    const Vector inverse = splat(1 / step);
    Vector sum = hn::Zero(kFloats);
    auto* target = reinterpret_cast<std::int8_t*>(levels.at(row));
    for_lanes(levels.cols, [&](Index col, Index count) TAMIS_INLINED {
      const Vector level = hn::Round(hn::Mul(value(col, count), inverse));
      sum = hn::Add(sum, level);
      hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(kInts, level)), bytes, target + col);
    });
    args.target.scales.floats()[first_output + row] = step;
    args.target.sums.floats()[first_output + row] = sum_lanes(sum);
  }
}
