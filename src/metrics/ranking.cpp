#include "metrics/ranking.hpp"

#include <algorithm>
#include <numeric>

#include "metrics/intervals.hpp"

namespace tamis::metrics {
namespace {

// Rows of equal score, which pass any threshold together.
struct TiedRows {
  std::size_t end = 0;
  double positives = 0;
  double negatives = 0;
  double hits = 0;    // the positives here and above
  double alarms = 0;  // the negatives here and above

  double precision() const { return hits / (hits + alarms); }
};

Stored<TiedRows> find_ties(const std::vector<Ranked>& rows) {
  Stored<TiedRows> ties;
  TiedRows tie;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    ++(rows[i].positive ? tie.positives : tie.negatives);
    ++(rows[i].positive ? tie.hits : tie.alarms);
    if (i + 1 < rows.size() && rows[i + 1].score == rows[i].score) continue;
    tie.end = i + 1;
    ties.push_back(tie);
    tie.positives = tie.negatives = 0;
  }
  return ties;
}

}  // namespace

void sort_by_score(std::vector<Ranked>& rows) {
  std::sort(rows.begin(), rows.end(), [](const Ranked& a, const Ranked& b) { return a.score > b.score; });
}

void RankingMeans::add_label(std::vector<Ranked>& rows) {
  const auto positives = static_cast<double>(std::ranges::count(rows, true, &Ranked::positive));
  const double negatives = static_cast<double>(rows.size()) - positives;
  if (positives == 0 || negatives == 0) return;
  sort_by_score(rows);
  const Stored<TiedRows> ties = find_ties(rows);
  double auc = 0;
  double precision = 0;
  for (const TiedRows& tie : ties) {
    auc += tie.positives * (negatives - tie.alarms + tie.negatives / 2);
    precision += tie.positives * tie.precision();
  }
  auc /= positives * negatives;
  precision /= positives;
  ++labels_;
  auc_ += auc;
  precision_ += precision;

  // From the bottom up: a row changes the precision at its own score and at every lower one.
  double gain = 0;
  double harm = 0;
  for (std::size_t index = ties.size(); index-- > 0;) {
    const TiedRows tie = ties[index];
    const double chosen = tie.hits + tie.alarms;
    gain += tie.positives * tie.alarms / (chosen * chosen);
    harm += tie.positives * tie.hits / (chosen * chosen);
    for (std::size_t i = index == 0 ? 0 : ties[index - 1].end; i < tie.end; ++i) {
      const std::uint32_t row = rows[i].row;
      if (rows[i].positive) {
        auc_influence_[row] += ((negatives - tie.alarms + tie.negatives / 2) / negatives - auc) / positives;
        precision_influence_[row] += (tie.precision() - precision + gain) / positives;
      } else {
        auc_influence_[row] += ((tie.hits - tie.positives / 2) / positives - auc) / negatives;
        precision_influence_[row] -= harm / positives;
      }
    }
  }
}

std::vector<Score> RankingMeans::scores() const {
  if (labels_ == 0) return {};
  const auto mean = [&](const char* name, double sum, const std::vector<double>& influence) {
    const double squares = std::inner_product(influence.begin(), influence.end(), influence.begin(), 0.0);
    return Score{name, sum / labels_, logit_interval(sum / labels_, squares / labels_ / labels_)};
  };
  return {mean("auc", auc_, auc_influence_), mean("average_precision", precision_, precision_influence_)};
}

}  // namespace tamis::metrics
