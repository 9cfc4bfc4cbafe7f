// A text's vector as sentence-transformers gives it, and the answers of a SetFit head on that.
#pragma once

#include "infer/opened_model.hpp"
#include "infer/outputs.hpp"
#include "model/sentence_encoder.hpp"
#include "model/setfit_head.hpp"

namespace tamis::infer {

// What is not implemented is refused only when it is asked for, since the encoder serves without it.
class Embedder {
 public:
  // Reads no weights of `model`, which must outlive it.
  Embedder(const OpenedModel& model, const LoadOptions& options);

  const EmbeddingInfo& info() const { return encoder_.info; }
  const std::optional<model::SetFitHead>& setfit() const { return setfit_; }

  // What the tokenizer is given.
  Text prompted(Text text, Pooling pooling, const Prompt& prompt) const;
  TokenRows tokenize(const data::Texts& texts, Pooling pooling, const Prompt& prompt, ThreadPool& pool) const;
  std::vector<Embedding> embed(Tape& tape, const TokenRows& rows, Pooling pooling,
                               const Prompt& prompt) const;

  // Of the SetFit head.
  Outputs answer(Tape& tape, const data::Texts& texts, ThreadPool& pool, Observer* observer) const;

 private:
  std::string_view text_of(const Prompt& prompt, Pooling pooling) const;
  std::vector<Embedding> pooled(Tape& tape, const TokenRows& rows, const Prompt& prompt) const;

  const OpenedModel& model_;
  model::SentenceEncoder encoder_;
  text::Fit fit_;
  std::optional<model::SetFitHead> setfit_;
};

}  // namespace tamis::infer
