// The cases for attention, with each kind of position.
#include <cmath>

#include "backend/conformance/cases.hpp"

namespace tamis::conformance {
namespace {

// From -40 to 40, one a bucket near 0 and ever more further out. They fall, and skip some, as models' do.
std::vector<std::int32_t> uneven_buckets() {
  std::vector<std::int32_t> buckets;
  for (int distance = -40; distance <= 40; ++distance) {
    const int steps = static_cast<int>(3 * std::log2(1 + std::abs(distance)));
    buckets.push_back(distance > 0 ? 20 - steps : 20 + steps);
  }
  return buckets;
}

constexpr Index kFirstBucket = 3;
constexpr Index kBuckets = 35;

op::RelativeTerms relative_terms(const Heads& one, DType type,
                                 const std::function<Matrix(DType, Index)>& make) {
  if (one.positions == Positions::bias) return {make(kF32, one.count)};
  if (one.positions != Positions::terms) return {};
  return {{}, make(type, one.count * one.size), make(type, one.count * one.size)};
}

}  // namespace

void check_heads(Suite& suite, const Heads& one) {
  const DType type = suite.type;
  const Layout keys(one.lengths);
  const Layout queries = one.firsts_only ? Layout(std::vector<Index>(one.lengths.size(), 1)) : keys;
  const Index width = one.count * one.size;
  // The weights and their gradients are rounded to the operand type before they multiply values of up to 2.
  const double tolerance = 2 * rounding_of(type) + sum_tolerance(one.size);
  // A bucket's gradient sums such errors over the queries.
  const double bucket_tolerance = tolerance * std::sqrt(queries.rows());
  std::vector<float> frequencies;
  for (Index i = 0; one.positions == Positions::rotary && i < one.size / 2; ++i)
    frequencies.push_back(std::pow(0.7F, static_cast<float>(i)));
  const std::vector<std::int32_t> buckets = uneven_buckets();
  // As a model's, so that the quick check asks a GPU for no matmul with unaligned rows.
  const Index table_rows = suite.quick ? round_up(kBuckets, 8) : kBuckets;
  const std::string name = joined(one.count, " heads of ", one.size, ", ", keys.rows(), " keys");
  suite.check(name, [&](Backend& backend, Operands& m) {
    op::Attention args{{m.input(type, queries.rows(), width, 2), m.input(type, keys.rows(), width, 2),
                        m.input(type, keys.rows(), width)},
                       queries.sequences(),
                       keys.sequences(),
                       one.count,
                       queries.dropout(one.dropout),
                       m.output(type, queries.rows(), width, tolerance),
                       one.window,
                       frequencies};
    args.relative =
        relative_terms(one, type, [&](DType dtype, Index cols) { return m.input(dtype, table_rows, cols); });
    if (args.relative.buckets() > 0) args.buckets = {buckets, kFirstBucket};
    backend.attention(args);
    args.output = m.input(type, queries.rows(), width);
    args.relative_gradients = relative_terms(one, type, [&](DType dtype, Index cols) {
      return m.output(dtype, table_rows, cols, bucket_tolerance);
    });
    backend.attention_backward(
        args, {m.output(type, queries.rows(), width, tolerance),
               m.output(type, keys.rows(), width, tolerance), m.output(type, keys.rows(), width, tolerance)});
  });
}

void check_attention(Suite& suite) {
  const auto shorter = std::span(kLengths).first(7);
  check_heads(suite, {shorter.first(2), 1, 64, 0, false});
  if (suite.quick) return;
  check_heads(suite, {shorter, 2, 16, 0.2F, false});
  check_heads(suite, {shorter, 3, 5, 0, false});
  check_heads(suite, {kLengths, 2, 26, 0.2F, true});
  check_heads(suite, {std::span(kLengths).last(1), 1, 32, 0.2F, false});
  check_heads(suite, {std::span(kLengths).last(1), 1, 64, 0, false});
}

void check_windows_and_rotation(Suite& suite) {
  using Lengths = std::array<Index, 3>;
  check_heads(suite, {Lengths{1, 9, 67}, 1, 32, 0, false, 8, Positions::rotary});
  if (suite.quick) return;
  check_heads(suite, {Lengths{65, 66, 200}, 1, 64, 0.2F, false, 64, Positions::rotary});
  check_heads(suite, {Lengths{30, 530, 1}, 1, 4, 0.2F, false, 20, Positions::rotary});
  check_heads(suite, {Lengths{5, 6, 97}, 3, 6, 0.2F, false, 4});
  check_heads(suite, {Lengths{2, 33, 50}, 2, 22, 0, false, op::Attention::kNoWindow, Positions::rotary});
  check_heads(suite, {Lengths{1, 20, 600}, 2, 32, 0.2F, true, 17, Positions::rotary});
  check_heads(suite, {Lengths{1, 20, 600}, 1, 32, 0, true, op::Attention::kNoWindow, Positions::rotary});
}

void check_relative_positions(Suite& suite) {
  // More sequences than the processor keeps sums for.
  constexpr std::array<Index, 10> kMany = {1, 2, 3, 17, 4, 5, 16, 6, 7, 50};
  for (const Positions positions : {Positions::bias, Positions::terms}) {
    const auto check = [&](std::span<const Index> lengths, Index count, Index size, float dropout,
                           bool firsts) {
      check_heads(suite, {lengths, count, size, dropout, firsts, op::Attention::kNoWindow, positions});
    };
    check(std::span(kMany).first(4), 2, 32, 0, false);
    if (suite.quick) continue;
    check(kMany, 3, 5, 0.2F, false);
    check(kMany, 2, 32, 0.2F, true);
    check(std::array<Index, 1>{250}, 1, 64, 0.2F, false);
  }
}

}  // namespace tamis::conformance
