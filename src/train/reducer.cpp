#include "train/reducer.hpp"

#include <algorithm>

namespace tamis::training {
namespace {

// Among 64 ranks a slice is then still over 100 kB, which hides a network's latency.
constexpr Index kBucketBytes = Index{8} << 20U;

std::vector<std::int32_t> slots_in_use(const Parameter& vocabulary, std::span<const std::int32_t> ids) {
  std::vector<std::int32_t> slots;
  for (const std::int32_t id : ids) slots.push_back(vocabulary.slots[id]);
  std::ranges::sort(slots);
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  return slots;
}

}  // namespace

Reducer::Reducer(const model::Network& network, Tape& tape, cluster::Team& team)
    : network_(network), tape_(tape), team_(team) {
  Index bytes = kBucketBytes;
  const auto& entries = network.tensors().entries();
  for (Index i = std::ssize(entries) - 1; i >= 0; --i) {
    const model::TensorEntry* entry = &entries[i];
    const Matrix& gradient = entry->parameter.gradient;
    if (!gradient) continue;
    if (entry->role == model::Role::table || entry->role == model::Role::vocabulary) {
      tables_.push_back(entry);
      continue;
    }
    if (bytes >= kBucketBytes) {
      buckets_.emplace_back();
      bytes = 0;
    }
    buckets_.back().gradients.push_back(gradient);
    bucket_of_[gradient.data] = buckets_.size() - 1;
    bytes += gradient.bytes();
  }
}

// Buckets leave in one order on every rank, whatever the order in which they fill.
void Reducer::send_early() {
  tape_.gradient_watcher = [this](const Parameter& parameter) {
    const auto bucket = bucket_of_.find(parameter.gradient.data);
    if (bucket != bucket_of_.end()) ++buckets_[bucket->second].filled;
    while (next_ < buckets_.size() && buckets_[next_].filled == buckets_[next_].gradients.size())
      send(buckets_[next_++].gradients);
  };
}

void Reducer::send(std::span<const Matrix> gradients) {
  tape_.backend().finish();
  team_.adder().start(gradients);
  for (const Matrix& gradient : gradients) bytes_ += gradient.bytes();
}

void Reducer::finish(const infer::TokenRows& tokens, std::span<const std::size_t> rows, bool computed) {
  Backend& backend = tape_.backend();
  tape_.gradient_watcher = nullptr;
  for (const model::TensorEntry& entry : network_.tensors().entries()) {
    if (!computed && entry.parameter.trainable()) backend.zero(entry.parameter.gradient);
  }
  while (next_ < buckets_.size()) send(buckets_[next_++].gradients);

  // Every rank knows the whole batch, so they agree on the rows in use without a word.
  Index longest = 0;
  for (const std::size_t row : rows) longest = std::max(longest, tokens.tokens(row));
  std::vector<Matrix> in_use;
  std::vector<std::int32_t> slots;
  Matrix words;
  for (const model::TensorEntry* table : tables_) {
    const Matrix& gradient = table->parameter.gradient;
    if (table->role == model::Role::vocabulary) {
      words = gradient;
      slots = slots_in_use(table->parameter, tokens.subset(rows).ids().to_vector());
      word_rows_ = tape_.arena().allocate(DType::f32, std::ssize(slots), words.cols);
      backend.gather({.table = words, .indices = slots, .output = word_rows_});
      in_use.push_back(word_rows_);
    } else if (table->names[0].starts_with("embeddings.position_embeddings")) {
      const model::Config& config = network_.config();
      const Index first = config.positions_follow_padding ? config.padding_id + 1 : 0;
      in_use.push_back(gradient.row_range(0, std::min(gradient.rows, first + longest)));
    } else {
      in_use.push_back(gradient);
    }
  }
  if (!in_use.empty()) send(in_use);
  team_.adder().finish();
  if (words) {
    backend.zero(words);
    backend.scatter_add({word_rows_, slots, words});
    word_rows_ = {};
  }
  for (Bucket& bucket : buckets_) bucket.filled = 0;
  next_ = 0;
  ++steps_;
}

// The other ranks' slices go out once, and this rank's totals go to each of them.
Index Reducer::bytes_sent_a_step() const {
  return steps_ == 0 ? 0 : bytes_ / steps_ * 2 * (team_.size() - 1) / team_.size();
}

}  // namespace tamis::training
