#include "metrics/curves.hpp"

namespace tamis::metrics {
namespace {

double share_of(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 1;
}

}  // namespace

std::vector<Ranked> Outcomes::scored_for(std::size_t label) const {
  std::vector<Ranked> rows(truths.size());
  for (std::uint32_t row = 0; row < rows.size(); ++row) rows[row] = {score(row, label), has(row, label), row};
  return rows;
}

std::vector<ConfidenceBin> Outcomes::reliability() const {
  std::vector<ConfidenceBin> bins(kConfidenceBins);
  for (std::size_t row = 0; row < truths.size(); ++row) {
    for (std::size_t label = 0; label < labels.size(); ++label) {
      if (!claims(row, label)) continue;
      ConfidenceBin& bin = bins[confidence_bin(score(row, label))];
      const auto count = static_cast<double>(++bin.count);
      bin.confidence += (score(row, label) - bin.confidence) / count;
      bin.truth += (target(row, label) - bin.truth) / count;
    }
  }
  return bins;
}

std::vector<Mistake> Outcomes::mistakes(const std::function<float(std::size_t, std::size_t)>& size_of) const {
  std::vector<Mistake> found;
  for (std::uint32_t row = 0; row < truths.size(); ++row) {
    Mistake worst{row, 0, -1};
    for (std::uint32_t label = 0; label < labels.size(); ++label) {
      if (const float size = size_of(row, label); size > worst.size) worst = {row, label, size};
    }
    if (worst.size >= 0) found.push_back(worst);
  }
  std::sort(found.begin(), found.end(), [](const Mistake& a, const Mistake& b) {
    return a.size != b.size ? a.size > b.size : a.row < b.row;
  });
  return found;
}

std::vector<Flagged> flagged_above(std::span<const Ranked> rows, std::span<const float> thresholds) {
  std::vector<Flagged> counts(thresholds.size());
  Flagged above;
  std::size_t next = 0;
  for (std::size_t i = thresholds.size(); i-- > 0;) {
    for (; next < rows.size() && rows[next].score > thresholds[i]; ++next)
      ++(rows[next].positive ? above.hits : above.alarms);
    counts[i] = above;
  }
  return counts;
}

std::vector<Flagged> ranking_curve(std::span<const Ranked> rows, double resolution) {
  const std::int64_t positives = std::ranges::count(rows, true, &Ranked::positive);
  const auto far_apart = [&](const Flagged& a, const Flagged& b) {
    return std::max({share_of(b.hits - a.hits, positives),
                     share_of(b.alarms - a.alarms, std::ssize(rows) - positives),
                     std::abs(share_of(a.hits, a.hits + a.alarms) - share_of(b.hits, b.hits + b.alarms))}) >
           resolution;
  };
  std::vector<Flagged> curve(1);
  Flagged previous;
  Flagged current;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    ++(rows[i].positive ? current.hits : current.alarms);
    if (i + 1 < rows.size() && rows[i + 1].score == rows[i].score) continue;
    // Deciding one point late keeps the corner before each jump.
    if (previous.hits + previous.alarms > 0 && far_apart(curve.back(), current)) curve.push_back(previous);
    previous = current;
  }
  curve.push_back(current);
  return curve;
}

std::vector<Ranked> spread_by_score(std::span<const Ranked> rows, std::size_t count) {
  count = std::min(count, rows.size());
  std::vector<Ranked> chosen;
  std::size_t next = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double wanted = 1 - static_cast<double>(i) / static_cast<double>(count);
    while (next + count - i < rows.size() && rows[next].score > wanted) ++next;
    chosen.push_back(rows[next++]);
  }
  return chosen;
}

}  // namespace tamis::metrics
