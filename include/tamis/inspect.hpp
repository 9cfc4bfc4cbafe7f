// Seeing inside a model: where it attends, and which words drove a score.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "tamis/text.hpp"

namespace tamis {

class Observer;

struct Token {
  std::string spelling;  // the vocabulary's
  Offset offset;
};

struct Attention {
  // The weights number layers * heads * tokens^2, so a longer text is refused.
  static constexpr int kMostTokens = 256;

  Text text;
  std::vector<Token> tokens;
  int layers = 0;
  int heads = 0;
  std::vector<float> weights;  // [layer][head][from][to]; each row sums to 1
  bool truncated = false;
};

struct ExplainOptions {
  static constexpr int kMostSteps = 1024;

  std::string label;    // whose score is explained; empty: for each text, the one with the highest
  int steps = 0;        // points on the path from the baseline; 0: from 32, doubled until the gap is small
  bool logits = false;  // explain the label's logit in place of its score
  Observer* observer = nullptr;
};

// A stretch of the original text, and how far it moved the score.
struct Attribution {
  Offset offset;
  float value = 0;
};

// By integrated gradients over the word embeddings. The baseline is the text with each token but the special
// ones replaced by padding.
struct Explanation {
  Text text;
  std::string label;
  float score = 0;
  float baseline_score = 0;
  float gap = 0;  // the attributions' sum, less (score - baseline_score); more steps narrow it
  std::vector<Token> tokens;
  std::vector<float> token_attributions;  // one a token
  std::vector<Attribution> words;         // the same, summed by word; in order, and none overlaps another
  int steps = 0;
  bool logits = false;  // the scores are logits
  bool truncated = false;

  // Over 5% of (score - baseline_score), and over 0.005. The attributions are then unreliable.
  bool gap_is_large() const {
    return std::abs(gap) > 0.05 * std::max(std::abs(score - baseline_score), 0.1F);
  }
};

// One line, as `tamis explain --json` prints it.
std::string explanation_json(const Explanation& explanation);

// Each is one HTML document that needs no network. `model` is the name to show.
std::string attention_page(const Attention& attention, const std::string& model);
std::string explanation_page(std::span<const Explanation> explanations, const std::string& model);

}  // namespace tamis
