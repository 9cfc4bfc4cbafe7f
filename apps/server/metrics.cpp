// The names of the metrics, and their text.
#include "server/metrics.hpp"

#include <fmt/core.h>

#include <cmath>

namespace tamis::server {
namespace {

struct Series {
  std::string_view name;
  std::string_view help;
  std::string_view label;  // a counter's
  double first_bound = 1;  // a histogram's; each is twice the one before
  bool even = false;       // they are its multiples instead
};

constexpr double kShortestSeconds = 1e-4;

// Both are in the order of their enumerations.
constexpr std::array kCounterSeries{
    Series{"te_request_count", "Well-formed requests for predictions or explanations.", "method"},
    Series{"te_request_success", "Those that were answered.", "method"},
    Series{"te_request_failure", "Requests of any kind that failed.", "err"},
    Series{"te_predict_count", "Texts sent for prediction."},
    Series{"te_predict_success", "Texts that were scored."},
    Series{"tamis_truncated_inputs_total", "Texts that were answered from only a part."},
    Series{"tamis_explanations_total", "Texts that were explained."},
    Series{"tamis_handed_on_total", "Texts that a cascade's large model scored."},
    Series{"tamis_abstained_total", "Texts that got no answer."},
    Series{"tamis_predicted_labels_total", "Texts that got each label.", "label"},
    Series{"tamis_reloads_total", "Attempts to load the model again.", "outcome"}};
constexpr std::array kHistogramSeries{
    Series{"te_request_duration", "Seconds to answer a request for predictions.", "", kShortestSeconds},
    Series{"te_request_tokenization_duration", "Of those, reading and tokenizing.", "", kShortestSeconds},
    Series{"te_request_queue_duration", "Of those, waiting for the model.", "", kShortestSeconds},
    Series{"te_request_inference_duration", "Of those, in the model.", "", kShortestSeconds},
    Series{"te_request_input_length", "Tokens read of each text."},
    Series{"te_batch_next_size", "Texts in each batch."},
    Series{"te_batch_next_tokens", "Tokens in each batch."},
    Series{"tamis_confidence", "Each text's highest score.", "", 0.05, /*even=*/true},
    Series{"tamis_novelty", "Each text's distance from those that the model knows.", "", 0.05,
           /*even=*/true},
    Series{"te_predict_duration", "Seconds to answer each text, which are its request's.", "",
           kShortestSeconds},
    Series{"te_predict_tokenization_duration", "Of those, reading and tokenizing.", "", kShortestSeconds},
    Series{"te_predict_queue_duration", "Of those, waiting for the model.", "", kShortestSeconds},
    Series{"te_predict_inference_duration", "Of those, in the model.", "", kShortestSeconds}};

std::string heading(const Series& series, std::string_view type) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", series.name, series.help, type);
}

std::string gauge(const Series& series, std::int64_t value) {
  return fmt::format("{}{} {}\n", heading(series, "gauge"), series.name, value);
}

double bound(const Series& series, int bucket) {
  return series.even ? (bucket + 1) / std::round(1 / series.first_bound)
                     : std::ldexp(series.first_bound, bucket);
}

// A label's name is the user's text.
std::string label_value(std::string_view text) {
  std::string value;
  for (const char c : text) {
    if (c == '\\' || c == '"' || c == '\n') value += '\\';
    value += c == '\n' ? 'n' : c;
  }
  return value;
}

}  // namespace

void Meters::count(Counter counter, std::string_view label, std::int64_t amount) {
  const std::lock_guard lock(mutex_);
  counters_.at(static_cast<std::size_t>(counter))[std::string(label)] += amount;
}

void Meters::observe(Histogram histogram, double value, std::int64_t times) {
  const auto kind = static_cast<std::size_t>(histogram);
  int bucket = 0;
  while (bucket < kBuckets && value > bound(kHistogramSeries.at(kind), bucket)) ++bucket;
  const std::lock_guard lock(mutex_);
  histograms_[kind].counts[bucket] += times;
  histograms_[kind].sum += value * static_cast<double>(times);
}

std::string Meters::render(std::int64_t to_predict, std::int64_t to_explain) const {
  static_assert(kCounterSeries.size() == kCounters && kHistogramSeries.size() == kHistograms);
  std::string text =
      gauge({"te_queue_size", "Texts that wait or are being scored."}, to_predict) +
      gauge({"tamis_explain_queue_size", "Texts that wait or are being explained."}, to_explain);
  const std::lock_guard lock(mutex_);
  for (std::size_t kind = 0; kind < kCounters; ++kind) {
    const Series& series = kCounterSeries[kind];
    text += heading(series, "counter");
    if (series.label.empty() && counters_[kind].empty()) text += fmt::format("{} 0\n", series.name);
    for (const auto& [label, count] : counters_[kind]) {
      text += series.label.empty()
                  ? fmt::format("{} {}\n", series.name, count)
                  : fmt::format("{}{{{}=\"{}\"}} {}\n", series.name, series.label, label_value(label), count);
    }
  }
  for (std::size_t kind = 0; kind < kHistograms; ++kind) {
    const Series& series = kHistogramSeries[kind];
    text += heading(series, "histogram");
    std::int64_t count = 0;
    for (int bucket = 0; bucket <= kBuckets; ++bucket) {
      count += histograms_[kind].counts[bucket];
      const std::string most = bucket < kBuckets ? fmt::format("{}", bound(series, bucket)) : "+Inf";
      text += fmt::format("{}_bucket{{le=\"{}\"}} {}\n", series.name, most, count);
    }
    text += fmt::format("{0}_sum {1}\n{0}_count {2}\n", series.name, histograms_[kind].sum, count);
  }
  return text;
}

}  // namespace tamis::server
