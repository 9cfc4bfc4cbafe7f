// Counters and histograms in Prometheus's text format, under text-embeddings-inference's names.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace tamis::server {

enum class Counter {
  requests,
  successes,
  failures,
  inputs,
  inputs_scored,
  inputs_cut,
  inputs_explained,
  inputs_handed_on,
  inputs_abstained,
  labels,
  reloads
};
enum class Histogram {
  duration,
  tokenizing,
  queueing,
  inference,
  input_tokens,
  batch_size,
  batch_tokens,
  confidence,
  novelty,
  text_duration,
  text_tokenizing,
  text_queueing,
  text_inference
};

// Any number of threads may call it.
class Meters {
 public:
  // `label` is the value of the counter's one label, if it has one.
  void count(Counter counter, std::string_view label = {}, std::int64_t amount = 1);
  void observe(Histogram histogram, double value, std::int64_t times = 1);

  std::string render(std::int64_t to_predict, std::int64_t to_explain) const;

 private:
  static constexpr std::size_t kCounters = 11;
  static constexpr std::size_t kHistograms = 13;
  static constexpr int kBuckets = 20;

  struct Distribution {
    std::array<std::int64_t, kBuckets + 1> counts{};  // the last is beyond every bound
    double sum = 0;
  };

  mutable std::mutex mutex_;
  std::array<std::map<std::string, std::int64_t>, kCounters> counters_;
  std::array<Distribution, kHistograms> histograms_;
};

}  // namespace tamis::server
