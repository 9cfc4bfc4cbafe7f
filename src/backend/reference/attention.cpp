#include "backend/reference/attention.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/reference/cells.hpp"

namespace tamis::reference {
namespace {

// A matrix in double precision, whose columns are the heads', side by side.
class ByHead {
 public:
  static ByHead zeros_like(const Matrix& shape, Index heads) { return {shape, heads}; }
  static ByHead copy_of(const Matrix& source, Index heads) {
    ByHead copy(source, heads);
    for_each_cell(source, [&](Index row, Index col) { copy.of(row)[col] = source.get(row, col); });
    return copy;
  }

  double* of(Index row, Index head = 0) { return values_.data() + row * cols_ + head * size_; }
  void add(Index row, Index head, double factor, const double* other) {
    for (Index i = 0; i < size_; ++i) of(row, head)[i] += factor * other[i];
  }
  double dot(Index row, Index head, const double* other) {
    return std::inner_product(other, other + size_, of(row, head), 0.0);
  }

  // Forward with a `direction` of 1, and back with -1.
  void turn(const Sequences& sequences, std::span<const float> frequencies, double direction,
            DType rounding) {
    const auto rounded = [&](double x) {
      return rounding == DType::bf16 ? to_float(to_bf16(static_cast<float>(x))) : x;
    };
    for (Index sequence = 0; sequence < sequences.count(); ++sequence) {
      for (Index position = 0; position < sequences.length(sequence); ++position) {
        for (Index i = 0; i < std::ssize(frequencies); ++i) {
          // As in transformers, the angle itself is a float.
          const double angle = direction * (static_cast<float>(position) * frequencies[i]);
          for (Index head = 0; head < cols_ / size_; ++head) {
            double* pair = of(sequences.offsets[sequence] + position, head) + i;
            const double x = pair[0];
            const double y = pair[size_ / 2];
            pair[0] = rounded(x * std::cos(angle) - y * std::sin(angle));
            pair[size_ / 2] = rounded(y * std::cos(angle) + x * std::sin(angle));
          }
        }
      }
    }
  }

  void write(const Matrix& target) {
    for_each_cell(target, [&](Index row, Index col) { put(target, row, col, of(row)[col]); });
  }

 private:
  ByHead(const Matrix& shape, Index heads) : cols_(shape.cols), size_(cols_ / heads), values_(shape.size()) {}

  Index cols_;
  Index size_;
  std::vector<double> values_;
};

// The five matrices that scores are made of, or their gradients.
struct ScoreParts {
  ScoreParts(const op::Attention& a, ByHead (*make)(const Matrix&, Index))
      : query(make(a.input.query, a.heads)),
        key(make(a.input.key, a.heads)),
        bias(make(a.relative.bias, a.heads)),
        relative_query(make(a.relative.query, a.heads)),
        relative_key(make(a.relative.key, a.heads)) {}

  void turn(const op::Attention& a, double direction, DType rounding) {
    query.turn(a.queries, a.frequencies, direction, rounding);
    key.turn(a.keys, a.frequencies, direction, rounding);
  }

  ByHead query, key, bias, relative_query, relative_key;
};

// What one query of one head makes of one key.
struct Meeting {
  Index key;
  Index bucket;
  double weight;
  double mask;
};

// Calls body(parts, query, head, a meeting for each key of the query's sequence).
template <class Body>
void for_each_query(const op::Attention& a, const Body& body) {
  ScoreParts parts(a, ByHead::copy_of);
  parts.turn(a, 1, a.input.query.dtype);
  const auto meet = [&](Index query, Index head, Index key, Index distance, Index position) {
    const Index bucket = a.buckets ? a.buckets.row_of(distance) : 0;
    double score = parts.query.dot(query, head, parts.key.of(key, head));
    if (a.relative.key) {
      score += parts.query.dot(query, head, parts.relative_key.of(bucket, head)) +
               parts.key.dot(key, head, parts.relative_query.of(bucket, head));
    }
    score = score * a.scale() + (a.relative.bias ? *parts.bias.of(bucket, head) : 0);
    return Meeting{key, bucket, std::abs(distance) <= a.window ? score : -HUGE_VAL,
                   mask_at(a.dropout, query, head * Dropout::kColumnsPerHead + position)};
  };
  for (Index sequence = 0; sequence < a.queries.count(); ++sequence) {
    std::vector<Meeting> keys(a.keys.length(sequence));
    for (Index head = 0; head < a.heads; ++head) {
      for (Index from = 0; from < a.queries.length(sequence); ++from) {
        const Index query = a.queries.offsets[sequence] + from;
        for (Index to = 0; to < std::ssize(keys); ++to)
          keys[to] = meet(query, head, a.keys.offsets[sequence] + to, to - from, to);
        const double top = std::ranges::max(keys, {}, &Meeting::weight).weight;
        double total = 0;
        for (Meeting& one : keys) total += one.weight = std::exp(one.weight - top);
        for (Meeting& one : keys) one.weight /= total;
        body(parts, query, head, keys);
      }
    }
  }
}

}  // namespace

void attention(const op::Attention& args) {
  ByHead values = ByHead::copy_of(args.input.value, args.heads);
  ByHead output = ByHead::zeros_like(args.output, args.heads);
  for_each_query(args, [&](ScoreParts&, Index query, Index head, std::span<const Meeting> keys) {
    for (const Meeting& one : keys) output.add(query, head, one.weight * one.mask, values.of(one.key, head));
  });
  output.write(args.output);
}

void attention_backward(const op::Attention& args, const op::QueryKeyValue& gradients) {
  ByHead values = ByHead::copy_of(args.input.value, args.heads);
  ByHead output = ByHead::copy_of(args.output, args.heads);
  ByHead to_values = ByHead::zeros_like(gradients.value, args.heads);
  ScoreParts to(args, ByHead::zeros_like);
  for_each_query(args, [&](ScoreParts& parts, Index query, Index head, std::span<const Meeting> keys) {
    const auto weight_gradient = [&](const Meeting& one) {
      return output.dot(query, head, values.of(one.key, head)) * one.mask;
    };
    const double mean =
        sum_of(std::ssize(keys), [&](Index i) { return weight_gradient(keys[i]) * keys[i].weight; });
    for (const Meeting& one : keys) {
      const double score_gradient = one.weight * (weight_gradient(one) - mean);
      const auto through_dot = [&](ByHead ScoreParts::*left, Index row, ByHead ScoreParts::*right,
                                   Index other) {
        (to.*left).add(row, head, score_gradient * args.scale(), (parts.*right).of(other, head));
        (to.*right).add(other, head, score_gradient * args.scale(), (parts.*left).of(row, head));
      };
      to_values.add(one.key, head, one.weight * one.mask, output.of(query, head));
      through_dot(&ScoreParts::query, query, &ScoreParts::key, one.key);
      if (args.relative.bias) *to.bias.of(one.bucket, head) += score_gradient;
      if (!args.relative.key) continue;
      through_dot(&ScoreParts::query, query, &ScoreParts::relative_key, one.bucket);
      through_dot(&ScoreParts::key, one.key, &ScoreParts::relative_query, one.bucket);
    }
  });
  to.turn(args, -1, DType::f32);
  to.query.write(gradients.query);
  to.key.write(gradients.key);
  to_values.write(gradients.value);
  to.bias.write(args.relative_gradients.bias);
  to.relative_query.write(args.relative_gradients.query);
  to.relative_key.write(args.relative_gradients.key);
}

void append_attention_weights(const op::Attention& args, std::vector<float>& weights) {
  for_each_query(args, [&](ScoreParts&, Index, Index, std::span<const Meeting> keys) {
    for (const Meeting& one : keys) weights.push_back(static_cast<float>(one.weight));
  });
}

}  // namespace tamis::reference
