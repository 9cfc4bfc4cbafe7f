// Joins a folder's definition, its pipeline and its frames, and checks what callers pass in.
#include "text/tokenizer.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "text/covering.hpp"
#include "text/definition.hpp"
#include "text/fitting.hpp"

namespace tamis::text {
namespace {

void check_text(std::string_view text, std::string_view name) {
  // Spans are 32 bits wide, and normalizing can make a text a dozen times longer.
  constexpr std::size_t kMostMebibytes = 128;
  if (text.size() > kMostMebibytes << 20U) {
    refuse("the {} has {} bytes, over the limit of {} MiB; split it", name, text.size(), kMostMebibytes);
  }
  if (!is_utf8(text)) refuse("the {} is not valid UTF-8: {}; convert it first", name, in_quotes(text));
}

}  // namespace

struct Tokenizer::State {
  Definition definition;
  Pipeline pipeline;
  Frames frames;
};

Tokenizer::Tokenizer(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Tokenizer Tokenizer::load(const fs::path& folder) {
  auto state = std::make_shared<State>();
  state->definition = read_definition(folder);
  state->pipeline = build_pipeline(state->definition);
  state->frames = build_frames(state->definition, state->pipeline);
  return Tokenizer(std::move(state));
}

Encoding Tokenizer::encode(const Text& text, int max_length) const {
  return std::move(fit(text, {.max_length = max_length}).front());
}

std::vector<Encoding> Tokenizer::fit(const Text& text, const Fit& fit) const {
  if (text.tokens) {
    for (const std::int32_t id : text.tokens->ids) {
      if (state_->definition.has(id)) continue;
      refuse("{}: id {} is not in this model's vocabulary of {}, so {}", text.tokens->origin, id, id_limit(),
             MarkedText(kForeignRowAdvice));
    }
  } else {
    check_text(text.first, "text");
    if (text.second) check_text(*text.second, "second text");
  }
  return fit_row(state_->pipeline, state_->frames, text, fit);
}

Covering Tokenizer::cover(const Text& text, const Fit& fit) const {
  if (text.second) refuse("a tagger reads single texts, and not pairs; give @text one column");
  if (text.tokens)
    refuse("{}: a tagger needs the text, and not its ids; name it with @text", text.tokens->origin);
  check_text(text.first, "text");
  const Pieces all = state_->pipeline.read(text.first, SIZE_MAX / 2, TextEnd::head);
  return cover_pieces(all.items, text, state_->definition, state_->frames.single, fit);
}

std::string Tokenizer::token(std::int32_t id) const {
  const Definition& definition = state_->definition;
  if (!definition.has(id)) refuse("id {} is not in the vocabulary of {}", id, definition.where);
  const auto added = definition.added.find(id);
  return added != definition.added.end() ? added->second.content
                                         : std::string(definition.tables.vocabulary.token(id));
}

bool Tokenizer::has(std::int32_t id) const { return state_->definition.has(id); }

std::optional<std::int32_t> Tokenizer::id(std::string_view token) const {
  const std::int32_t found = state_->definition.find(token);
  return found == kNoToken ? std::nullopt : std::optional(found);
}

std::int32_t Tokenizer::id_limit() const {
  const Definition& definition = state_->definition;
  return std::max(definition.tables.vocabulary.id_limit(),
                  definition.added.empty() ? 0 : definition.added.rbegin()->first + 1);
}

int Tokenizer::special_count(bool pair) const {
  return static_cast<int>((pair ? state_->frames.pair : state_->frames.single).size());
}

std::optional<int> Tokenizer::model_max_length() const { return state_->definition.model_max_length; }

void Tokenizer::save(const fs::path& folder) const {
  write_definition(state_->definition, state_->frames, folder);
}

const Tables& Tokenizer::tables() const { return state_->definition.tables; }

const std::string& Tokenizer::guess() const { return state_->definition.guess; }

}  // namespace tamis::text
