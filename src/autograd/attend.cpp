// Attention, with its positions.
#include <algorithm>
#include <utility>

#include "autograd/functions.hpp"
#include "autograd/tracer.hpp"

namespace tamis::nn {
namespace {

op::QueryKeyValue split_projections(const Matrix& projected, const Matrix& query) {
  const Index width = query ? query.cols : projected.cols / 3;
  return {query ? query : projected.col_range(0, width),
          projected.col_range(projected.cols - 2 * width, width),
          projected.col_range(projected.cols - width, width)};
}

op::RelativeTerms relative_terms(const Matrix& bias, const Matrix& projected, const Matrix& query) {
  const op::QueryKeyValue parts = split_projections(projected, query);
  return {bias, parts.query, parts.key};
}

op::Attention arguments_of(const Tensor& projected, const Tensor& query, const AttentionSettings& settings,
                           const Matrix& output) {
  const Positions& positions = settings.positions;
  return {.input = split_projections(projected.value, query.value),
          .queries = settings.queries,
          .keys = settings.keys,
          .heads = settings.heads,
          .dropout = settings.dropout,
          .output = output,
          .window = positions.window,
          .frequencies = positions.frequencies,
          .buckets = positions.buckets,
          .relative = relative_terms(positions.bias.value, positions.projected.value, positions.query.value)};
}

void attention_backward(Tape& tape, const Tensor& projected, const Tensor& query,
                        const AttentionSettings& settings, const Matrix& gradient) {
  const Positions& positions = settings.positions;
  const auto room_for = [&](const Tensor& input) { return input.value ? tape.like(input.value) : Buffer(); };
  const Buffer to_projected = room_for(projected);
  const Buffer to_query = room_for(query);
  const Buffer to_bias = positions.bias.slot != Tensor::kConstant ? room_for(positions.bias) : Buffer();
  const Buffer to_buckets = room_for(positions.projected);
  const Buffer to_bucket_queries = room_for(positions.query);
  if (to_buckets) {
    // The buckets' values are never used.
    tape.backend().elementwise(
        {.input = split_projections(positions.projected.value, positions.query.value).value,
         .output = split_projections(to_buckets, to_bucket_queries).value,
         .scale = 0});
  }
  op::Attention args = arguments_of(projected, query, settings, gradient);
  args.relative_gradients = relative_terms(to_bias, to_buckets, to_bucket_queries);
  tape.backend().attention_backward(args, split_projections(to_projected, to_query));
  tape.add_gradient(projected.slot, to_projected);
  tape.add_gradient(query.slot, to_query);
  tape.add_gradient(positions.bias.slot, to_bias);
  tape.add_gradient(positions.projected.slot, to_buckets);
  tape.add_gradient(positions.query.slot, to_bucket_queries);
}

}  // namespace

std::pair<op::Buckets, Index> buckets_in_reach(Tape& tape, const PackedBatch& batch, const op::Buckets& all) {
  // A graph serves every length, and a device that repeats its work wants one shape.
  const bool any_length = tape.tracer != nullptr || tape.backend().traits().repeats_work;
  const Index reach = any_length ? all.reach() : std::min(all.reach(), batch.tokens().longest() - 1);
  const auto reached = all.by_distance.subspan(all.reach() - reach, 2 * reach + 1);
  const auto [lowest, highest] = std::ranges::minmax(reached);
  return {{reached, lowest}, highest - lowest + 1};
}

Tensor attention(Tape& tape, const Tensor& projected, const Tensor& query,
                 const AttentionSettings& settings) {
  if (tape.tracer != nullptr) return tape.tracer->attention(projected, query, settings);
  op::Attention args = arguments_of(projected, query, settings, {});
  if (tape.attention_watcher) tape.attention_watcher(args);
  Tensor output{tape.computed_once([&] {
    Buffer result = tape.like(args.input.query);
    args.output = result;
    tape.replay().fill(result, {}, [&] { tape.backend().attention(args); });
    return result;
  })};
  const Positions& positions = settings.positions;
  if (!tape.wants({tape.read(projected), tape.read(query), tape.read(positions.bias),
                   tape.read(positions.projected), tape.read(positions.query)}))
    return output;

  tape.record(output, [&tape, projected, query, settings](const Buffer& gradient) {
    attention_backward(tape, projected, query, settings, gradient);
  });
  return output;
}

}  // namespace tamis::nn
