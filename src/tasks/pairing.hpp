// The difference between two models' scores on the same rows.
#pragma once

#include "base/thread_pool.hpp"
#include "tasks/measure.hpp"

namespace tamis::tasks {

// `one`'s less `other`'s, for each score that both have. The intervals come from leaving groups of rows out
// of both in turn (the jackknife), so what the two get wrong alike adds nothing to them.
std::vector<Score> paired_differences(const Scored& one, const Scored& other, ThreadPool& pool);

}  // namespace tamis::tasks
