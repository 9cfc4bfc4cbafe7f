// The largest input that is read. Each is far above real use, and what is past one is refused at once.
#pragma once

#include <cstddef>

namespace tamis::data {

inline constexpr std::size_t kMaxRowBytes = std::size_t{64} << 20U;
inline constexpr std::size_t kMaxRows = 1'000'000'000;  // so that a row's number has 32 bits
inline constexpr std::size_t kMaxColumns = 20'000;
inline constexpr int kMaxNesting = 64;
inline constexpr std::size_t kMaxCellValues = 1'000'000;  // in a list or an object that is looked into
inline constexpr std::size_t kMaxLabels = 10'000;
inline constexpr std::size_t kMaxLabelBytes = 1000;
inline constexpr std::size_t kMaxTargetValues = 2'000'000'000;  // rows times labels, unless one-hot

}  // namespace tamis::data
