#include "infer/embedder.hpp"

#include <cmath>
#include <numeric>

#include "base/notes.hpp"
#include "formats/module_list.hpp"
#include "model/standard_head.hpp"
#include "text/unicode.hpp"

namespace tamis::infer {
namespace {

using model::PoolingMode;
using model::VectorModule;

// The tokenizer refuses what is not UTF-8.
void lower_letters(std::string& words) {
  if (!text::is_utf8(words)) return;
  std::string lower;
  for (std::size_t at = 0; at < words.size(); at += text::char_at(words, at).size) {
    const text::Expansion letters = text::lower_case(text::char_at(words, at).code);
    for (const char32_t letter : letters.chars()) lower += text::to_utf8(letter);
  }
  words = std::move(lower);
}

// Over the tokens from `first` on.
void append_pooled(const Vectors& tokens, Index first, PoolingMode mode, std::vector<float>& vector) {
  std::vector<float> result(tokens.width);
  if (mode == PoolingMode::cls || mode == PoolingMode::last || mode == PoolingMode::max)
    std::ranges::copy(tokens[mode == PoolingMode::last ? tokens.size() - 1 : first], result.begin());
  const auto count = static_cast<float>(tokens.size() - first);
  for (Index token = first; token < tokens.size(); ++token) {
    if (mode == PoolingMode::max)
      std::ranges::transform(result, tokens[token], result.begin(), std::ranges::max);
    if (mode == PoolingMode::mean) add_scaled(result, tokens[token], 1 / count);
    if (mode == PoolingMode::mean_sqrt_length) add_scaled(result, tokens[token], 1 / std::sqrt(count));
    if (mode == PoolingMode::weighted_mean) {
      const float total = count * static_cast<float>(first + 1 + tokens.size()) / 2;
      add_scaled(result, tokens[token], static_cast<float>(token + 1) / total);
    }
  }
  vector.insert(vector.end(), result.begin(), result.end());
}

double dot_product(std::span<const float> one, std::span<const float> other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), 0.0);
}

void apply_module(const VectorModule& module, Embedding& embedding) {
  std::vector<float>& values = embedding.values;
  embedding.norm = 1;
  if (module.kind == VectorModule::Kind::normalize) {
    embedding.norm = static_cast<float>(std::sqrt(dot_product(values, values)));
    normalize(values);
  } else if (module.kind == VectorModule::Kind::layer_norm) {
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    for (float& value : values) value = static_cast<float>(value - mean);
    const double deviation = std::sqrt(dot_product(values, values) / count + model::kHeadNormEpsilon);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<float>(values[i] / deviation * module.weight.values[i] + module.bias[i]);
  } else {
    std::vector<float> outputs(module.bias.size());
    for (Index i = 0; i < std::ssize(outputs); ++i) {
      double output = module.activation(dot_product(module.weight[i], values) + module.bias[i]);
      if (module.adds_input)
        output += module.projection.size() > 0 ? dot_product(module.projection[i], values) : values[i];
      outputs[i] = static_cast<float>(output);
    }
    values = std::move(outputs);
  }
}

RowList rows_from(std::size_t first, std::size_t end) {
  RowList rows;
  for (std::size_t row = first; row < end; ++row) rows.push_back(row);
  return rows;
}

}  // namespace

Embedder::Embedder(const OpenedModel& model, const LoadOptions& options) : model_(model), fit_(model.fit) {
  const model::Source& source = model.source;
  Observer silent;
  Observer& observer = options.observer != nullptr ? *options.observer : silent;
  try {
    encoder_ = read_sentence_encoder(source, &observer);
    const int stated = std::min(encoder_.info.max_length, static_cast<int>(source.config.length_limit()));
    if (stated > 0 && options.max_length == 0 && source.settings.max_length == 0)
      fit_ = source.fit(stated, options.long_text, options.max_windows);
  } catch (const InputError& error) {
    encoder_.info = {.width = static_cast<int>(source.config.hidden), .refusal = error.what()};
  }
  encoder_.info.max_length = fit_.max_length;
  if (source.settings.head) {
    // The modules would follow the head.
    if (!info().refusal.empty()) warn(&observer, "{}; the scores are the classifier's own", info().refusal);
    return;
  }
  if (source.has_setfit_head()) {
    try {
      if (!info().refusal.empty()) refuse("{}", info().refusal);
      setfit_ = model::read_setfit_head(source.folder, info().width, observer);
    } catch (const InputError& error) {
      warn(&observer, "{}; only the SetFit model's encoder is used", std::string(error.what()));
    }
  }
  model::Settings headless;
  if (const std::optional<Task> task = options.task ? options.task : source.settings.read_as)
    impose_task(*task, source.name, setfit_ ? setfit_->settings : headless, observer);
}

std::string_view Embedder::text_of(const Prompt& prompt, Pooling pooling) const {
  if (pooling == Pooling::automatic && !info().refusal.empty())
    refuse("{}@[; @pool gives the encoder's own vector@]", info().refusal);
  if (prompt.text && !prompt.name.empty()) refuse("give @prompt or @prompt_name, and not both");
  if (prompt.text) return *prompt.text;
  const std::string& name =
      prompt.name.empty() && pooling == Pooling::automatic ? info().default_prompt : prompt.name;
  if (name.empty()) return {};
  if (const auto found = info().prompts.find(name); found != info().prompts.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& known : info().prompts) names.push_back(known.first);
  refuse("{}: has no prompt called {}, {}; @prompt takes any text", model_.source.name, in_quotes(name),
         names.empty() ? "nor any other" : "only " + quoted_list(names));
}

Text Embedder::prompted(Text text, Pooling pooling, const Prompt& prompt) const {
  text.first.insert(0, text_of(prompt, pooling));
  if (pooling == Pooling::automatic && encoder_.lower_case) {
    lower_letters(text.first);
    if (text.second) lower_letters(*text.second);
  }
  return text;
}

TokenRows Embedder::tokenize(const data::Texts& texts, Pooling pooling, const Prompt& prompt,
                             ThreadPool& pool) const {
  const text::Fit& fit = pooling == Pooling::automatic ? fit_ : model_.fit;
  if (text_of(prompt, pooling).empty() && !encoder_.lower_case) return {texts, model_.source, fit, pool};
  const data::Texts changed(texts.size(),
                            [&](std::size_t row) { return prompted(texts[row], pooling, prompt); });
  return {changed, model_.source, fit, pool};
}

std::vector<Embedding> Embedder::pooled(Tape& tape, const TokenRows& rows, const Prompt& prompt) const {
  Index skipped = 0;
  if (!encoder_.pools_prompt && !text_of(prompt, Pooling::automatic).empty()) {
    const Encoding alone =
        model_.source.tokenizer.encode(prompted({}, Pooling::automatic, prompt), fit_.max_length);
    const bool closed = !alone.ids.empty() && alone.offsets.back().text == Offset::kSpecial;
    skipped = std::ssize(alone.ids) - (closed ? 1 : 0);
  }
  if (skipped == 0 && encoder_.pooling == std::vector{PoolingMode::mean})
    return compute_embeddings(model_.network, tape, rows, Pooling::mean);
  if (skipped == 0 && encoder_.pooling == std::vector{PoolingMode::cls})
    return compute_embeddings(model_.network, tape, rows, Pooling::cls);
  // The other modes need every token's state, so a batch at a time is held.
  std::vector<Embedding> embeddings;
  while (embeddings.size() < rows.size()) {
    const std::size_t end = rows.end_of_batch(embeddings.size(), tape.backend().traits().scoring_tokens);
    for (Embedding& row : compute_embeddings(model_.network, tape,
                                             rows.subset(rows_from(embeddings.size(), end)), Pooling::none)) {
      const Vectors tokens{row.width, std::exchange(row.values, {})};
      for (const PoolingMode mode : encoder_.pooling)
        append_pooled(tokens, std::min(skipped, tokens.size() - 1), mode, row.values);
      embeddings.push_back(std::move(row));
    }
  }
  return embeddings;
}

std::vector<Embedding> Embedder::embed(Tape& tape, const TokenRows& rows, Pooling pooling,
                                       const Prompt& prompt) const {
  const bool own = pooling == Pooling::automatic;
  std::vector<Embedding> embeddings =
      own ? pooled(tape, rows, prompt) : compute_embeddings(model_.network, tape, rows, pooling);
  for (Embedding& embedding : embeddings) {
    if (own) {
      for (const VectorModule& module : encoder_.modules) apply_module(module, embedding);
      embedding.values.resize(embedding.width = info().width);
    }
    model_.require_finite(embedding.values);
  }
  return embeddings;
}

Outputs Embedder::answer(Tape& tape, const data::Texts& texts, ThreadPool& pool, Observer* observer) const {
  constexpr std::size_t kRowsAtOnce = 256;
  Outputs outputs;
  while (outputs.size() < texts.size()) {
    if (observer != nullptr && observer->stop_requested()) throw Interrupted("interrupted");
    const data::Texts some =
        texts.range(outputs.size(), std::min(kRowsAtOnce, texts.size() - outputs.size()));
    for (Embedding& row : embed(tape, tokenize(some, Pooling::automatic, {}, pool), Pooling::automatic, {})) {
      const std::vector<float> logits = setfit_->logits(std::move(row.values));
      model_.require_finite(logits);
      outputs.logits.append(logits);
      outputs.truncated.push_back(row.truncated);
    }
    if (observer != nullptr)
      observer->on_scoring({static_cast<Index>(outputs.size()), static_cast<Index>(texts.size())});
  }
  return outputs;
}

}  // namespace tamis::infer
