#include "tamis/tokenizer.hpp"

#include "base/errors.hpp"
#include "model/cascade_folder.hpp"
#include "model/layouts.hpp"
#include "model/settings.hpp"
#include "text/tokenizer.hpp"

namespace tamis {

struct Tokenizer::State {
  text::Tokenizer tokenizer;
  text::Fit fit;
  std::vector<std::string> text_columns;
};

Tokenizer::Tokenizer(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Tokenizer Tokenizer::load(const std::string& model, const LoadOptions& options) {
  if (options.max_length < 0) refuse("@max_length cannot be negative");
  const std::string name =
      model::is_cascade(model) ? model::read_cascade_config(model).info.large.string() : model;
  const hub::Resolved found = model::locate({.name = name,
                                             .revision = options.revision,
                                             .need = hub::Need::tokenizer,
                                             .observer = options.observer})
                                  .found;
  model::Settings settings = model::read_settings_file(found.folder);
  // A row gives one encoding here, which for windows is the first.
  const text::Fit fit{options.max_length, options.long_text.value_or(settings.long_text), 1};
  const text::Tokenizer tokenizer = text::Tokenizer::load(found.folder);
  if (options.observer != nullptr && !tokenizer.guess().empty()) options.observer->on_note(tokenizer.guess());
  return Tokenizer(std::make_shared<const State>(State{tokenizer, fit, std::move(settings.text_columns)}));
}

Encoding Tokenizer::encode(const Text& text) const {
  if (state_->fit.max_length > 0) return std::move(state_->tokenizer.fit(text, state_->fit).front());
  // Each token takes some hundred bytes on its way out.
  constexpr int kMostTokens = 4'000'000;
  Encoding whole = std::move(state_->tokenizer.fit(text, {kMostTokens}).front());
  if (whole.truncated) refuse("a row has more tokens than the limit of {}; give @max_length", kMostTokens);
  return whole;
}

std::vector<Encoding> Tokenizer::encode(std::span<const Text> texts) const {
  std::vector<Encoding> encodings;
  encodings.reserve(texts.size());
  for (const Text& text : texts) encodings.push_back(encode(text));
  return encodings;
}

std::vector<Encoding> Tokenizer::fit(const Text& text, int max_length, LongText long_text,
                                     int max_windows) const {
  return state_->tokenizer.fit(text, {max_length, long_text, max_windows});
}

std::string Tokenizer::token(std::int32_t id) const { return state_->tokenizer.token(id); }

const std::vector<std::string>& Tokenizer::text_columns() const { return state_->text_columns; }

}  // namespace tamis
