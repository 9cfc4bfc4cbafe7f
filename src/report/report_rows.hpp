// The part of a report's data that comes from the rows one by one: curves, confusions, mistakes and examples.
#pragma once

#include <functional>

#include "report/report.hpp"

namespace tamis::report {

Json rows_json(const model::Source& model, const Judged& judged);

// Name -> [value, low, high], or [value] where there is no interval.
Json scores_json(std::span<const Score> scores);

// Of the indices below `count`, the `most` with the largest sizes, in rising order.
std::vector<std::size_t> largest(std::size_t count, std::size_t most,
                                 const std::function<std::int64_t(std::size_t)>& size_of);

}  // namespace tamis::report
