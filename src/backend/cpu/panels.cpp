#include "backend/cpu/panels.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "backend/cpu/saturation.hpp"

namespace tamis::cpu {
namespace {

std::byte* bytes_of(Word* words) { return reinterpret_cast<std::byte*>(words); }

// `source` is [at most kPanelWidth, depth]. Pieces of it are converted in the first-level cache, then turned.
void pack_transposed(const Kernels& kernels, const Matrix& source, const Panels& panel) {
  constexpr Index kRows = 16;
  constexpr Index kWords = 400;
  const Index per_word = elements_per_word(panel.dtype);
  if (source.dtype == panel.dtype && source.cols % per_word == 0) {
    return kernels.transpose(source.data, source.stride_bytes(), source.rows, panel.depth_words(),
                             bytes_of(panel.data), kPanelRowBytes);
  }
  alignas(64) std::array<Word, kRows * kWords> staging;
  for (Index row = 0; row < source.rows; row += kRows) {
    for (Index word = 0; word < panel.depth_words(); word += kWords) {
      const Index rows = std::min(kRows, source.rows - row);
      const Index cols = std::min(kWords * per_word, source.cols - word * per_word);
      const Matrix piece{bytes_of(staging.data()), panel.dtype, rows, cols, kWords * per_word};
      kernels.elementwise({.input = source.block(row, rows, word * per_word, cols), .output = piece}, 0,
                          rows);
      for (Index r = 0; r < rows && cols % per_word != 0; ++r)
        std::memset(piece.at(r, cols), 0, sizeof(Bf16));
      kernels.transpose(piece.data, piece.stride_bytes(), rows, ceil_div(cols, per_word),
                        bytes_of(panel.data + word * kPanelWidth + row), kPanelRowBytes);
    }
  }
}

// The sizes of pairs in the panels that the strips of one block of depth share. The first strip measures
// them.
class SharedPairSizes {
 public:
  // One strip alone would not repay the measuring.
  SharedPairSizes(const MicroKernel& kernel, const Matrix& a)
      : measure_(a.rows > kStripRows ? kernel.measure_pairs : nullptr) {}

  const PairSizes* of(const Strip& strip, Index panel, bool first) {
    if (measure_ == nullptr || panel >= std::ssize(panels_)) return nullptr;
    if (first) measure_(strip.b, ceil_div(strip.depth, elements_per_word(DType::i8)), panels_[panel]);
    return &panels_[panel];
  }

 private:
  decltype(MicroKernel::measure_pairs) measure_;
  std::array<PairSizes, kWidestTile / kPanelWidth> panels_;
};

}  // namespace

void pack_panels(const Kernels& kernels, const Unpacked& source, const Panels& panels) {
  if (!source.transposed) kernels.pack(source.matrix, panels.dtype, panels.data, panels.panel_words());
  for (Index col = 0; col < panels.cols; col += kPanelWidth) {
    const Panels panel = panels.col_range(col, std::min(kPanelWidth, panels.cols - col));
    if (source.transposed) pack_transposed(kernels, source.col_range(col, panel.cols).matrix, panel);
    const Index used = panel.depth_words() * kPanelWidth;
    std::memset(panel.data + used, 0, (panel.panel_words() - used) * sizeof(Word));
  }
}

// Packing pairs up the rows, which leaves whole words to turn.
void transpose_matrix(const Kernels& kernels, const Matrix& source, const Matrix& target) {
  constexpr Index kWords = 64;
  alignas(64) std::array<Word, kWords * kPanelWidth> staging;
  const Index per_word = elements_per_word(source.dtype);
  for (Index col = 0; col < source.cols; col += kPanelWidth) {
    const Index cols = std::min(kPanelWidth, source.cols - col);
    for (Index row = 0; row < source.rows; row += kWords * per_word) {
      const Index rows = std::min(kWords * per_word, source.rows - row);
      kernels.pack(source.block(row, rows, col, cols), source.dtype, staging.data(), 0);
      kernels.transpose(bytes_of(staging.data()), kPanelRowBytes, ceil_div(rows, per_word), cols,
                        target.at(col, row), target.stride_bytes());
    }
  }
  for (Index row = 0; row < target.rows && target.cols > source.rows; ++row) {
    std::memset(target.at(row, source.rows), 0, (target.cols - source.rows) * target.element_bytes());
  }
}

void multiply_panels(const Kernels& kernels, const MicroKernel& kernel, const Matrix& a, const Panels& b,
                     const Matrix& c, bool accumulate, const Epilogue* epilogue) {
  if (kernel.tiles != nullptr && a.rows > kStripRows)
    return kernel.tiles(kernels, a, b, c, accumulate, epilogue);
  const Index per_word = elements_per_word(b.dtype);
  const Index words = b.depth_words();
  const Index panel_words = b.panel_words();
  const Index block = b.block_words();
  const Index a_stride = a.stride_bytes();
  const Matrix other = epilogue == nullptr    ? Matrix{}
                       : epilogue->multiplier ? epilogue->multiplier
                                              : epilogue->slope;
  const auto rows_at = [](const Matrix& matrix, Index row, Index col) {
    return Upcoming::Rows{matrix ? matrix.at(row, col) : nullptr, matrix.stride_bytes()};
  };

  // The strips of one block share the fetching of the weights that lie `words_ahead` further on.
  constexpr Index kLinesPerStep = Panels::kDepthStep * kPanelRowBytes / Upcoming::kLine;
  const bool streaming = streams_weights(a);
  const Index share = std::min(Panels::kDepthStep, ceil_div(kLinesPerStep, ceil_div(a.rows, kStripRows)));
  SharedPairSizes sizes(kernel, a);
  const auto strip = [&](Index row, Index col, Index word, Index words_ahead) {
    const Word* panel = b.data + col / kPanelWidth * panel_words + word * kPanelWidth;
    const Index next_row = std::min(row + kStripRows + col / kPanelWidth * 2 % kStripRows, a.rows - 1);
    Strip work{.a = a.data + row * a_stride + word * sizeof(Word),
               .a_stride = a_stride,
               .b = panel,
               .c = c.floats(row) + col,
               .c_stride = c.stride,
               .rows = std::min(kStripRows, a.rows - row),
               .cols = std::min(kPanelWidth, b.cols - col),
               .depth = std::min(block * per_word, b.depth - word * per_word),
               .accumulate = accumulate || word > 0,
               .upcoming = {.left = a.data + next_row * a_stride + word * sizeof(Word), .weights = a.data}};
    if (epilogue == nullptr) {
      work.upcoming.output = rows_at(c, row, col);
    } else if (word + block >= words) {
      work.upcoming.output = rows_at(epilogue->output, row, col);
      work.upcoming.other = rows_at(other, row, col);
    }
    if (const Index fetched = row / kStripRows * share; words_ahead != 0 && fetched < kLinesPerStep) {
      work.upcoming.weights = reinterpret_cast<const std::byte*>(panel + words_ahead) +
                              fetched * (block / Panels::kDepthStep) * Upcoming::kLine;
      work.upcoming.weight_lines = streaming ? 0 : share;
      work.upcoming.stream_step = streaming ? share * Upcoming::kLine / Panels::kDepthStep : 0;
    }
    work.pair_sizes = sizes.of(work, streaming ? 0 : col / kPanelWidth, row == 0);
    kernel.multiply(work);
  };
  const auto finish = [&](Index row, Index rows, Index col, Index cols) {
    if (epilogue != nullptr)
      kernels.finish(c.block(row, rows, col, cols), epilogue->block(row, rows, col, cols));
  };

  if (streaming) {
    // The weights are read in the order of their addresses.
    for (Index col = 0; col < b.cols; col += kPanelWidth) {
      for (Index word = 0; word < words; word += block) {
        for (Index row = 0; row < a.rows; row += kStripRows) strip(row, col, word, block * kPanelWidth);
      }
      finish(0, a.rows, col, std::min(kPanelWidth, b.cols - col));
    }
    return;
  }
  for (Index word = 0; word < words; word += block) {
    const bool last = word + block >= words;
    for (Index row = 0; row < a.rows; row += kStripRows) {
      // After the last block, the next tile starts on the first.
      for (Index col = 0; col < b.cols; col += kPanelWidth)
        strip(row, col, word, (last ? -word : block) * kPanelWidth);
      if (last) finish(row, std::min(kStripRows, a.rows - row), 0, b.cols);
    }
  }
}

}  // namespace tamis::cpu
