// A model's tokenizer, without its weights.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tamis/options.hpp"
#include "tamis/text.hpp"

namespace tamis {

// Immutable: copies share one tokenizer, and any number of threads may call it.
class Tokenizer {
 public:
  // Fetches no weights. Texts are truncated only if `options.max_length` is set.
  static Tokenizer load(const std::string& model, const LoadOptions& options = {});

  Encoding encode(const Text& text) const;
  std::vector<Encoding> encode(std::span<const Text> texts) const;

  // What a model with these settings reads: one encoding, or one for each window. ModelInfo has its settings.
  std::vector<Encoding> fit(const Text& text, int max_length, LongText long_text = LongText::head,
                            int max_windows = 1) const;

  // The vocabulary's spelling of a token.
  std::string token(std::int32_t id) const;

  // The text columns that the model was trained on; empty unless Tamis trained it.
  const std::vector<std::string>& text_columns() const;

 private:
  struct State;
  explicit Tokenizer(std::shared_ptr<const State> state);
  std::shared_ptr<const State> state_;
};

}  // namespace tamis
