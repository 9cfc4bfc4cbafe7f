#include "server/fitting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "server/message.hpp"
#include "tamis/error.hpp"

namespace tamis::server {
namespace {

// A text's pairs or windows are one piece of work, for which every other request waits.
constexpr std::int64_t kMostBatchesAText = 32;

// Each text of a pair keeps as many tokens as it would of its beginning. Only the ends are tokenized: with
// four times the length, the tail that head-tail keeps of either text is longer than all that is wanted.
Encoding last_tokens(const Text& text, const Tokenizer& tokenizer, int max_length) {
  const Encoding ends = std::move(tokenizer.fit(text, 4 * max_length, LongText::head_tail).front());
  Encoding kept = std::move(tokenizer.fit(text, max_length).front());
  std::size_t from = ends.ids.size();
  for (std::size_t to = kept.ids.size(); to-- > 0;) {
    while (ends.offsets[--from].text != kept.offsets[to].text) {
    }
    kept.ids[to] = ends.ids[from];
  }
  return kept;
}

// Empty unless the call is zero-shot.
std::vector<std::string> hypotheses_of(const Call& call, const ModelInfo& model, const Settings& limits) {
  if (call.wants_vectors() || (!call.zero_shot && limits.classes.classes.empty())) return {};
  if (call.keep_end || call.max_length > 0 ||
      std::ranges::any_of(call.texts, [](const Text& text) { return text.second.has_value(); }))
    throw Refusal(kInvalid,
                  "zero-shot takes no pairs, no `max_length`, and no `truncation_direction` but Right");
  try {
    return (call.zero_shot ? *call.zero_shot : limits.classes).hypotheses(model.nli);
  } catch (const InputError& error) {
    const auto field_of = [](std::string_view option) {
      return option == "classes" ? "`candidate_labels`" : "`hypothesis_template`";
    };
    throw Refusal(kInvalid, error.message().text(field_of));
  }
}

int tokens_to_tag(const Text& text, const Tokenizer& tokenizer, const Settings& limits) {
  const auto most =
      static_cast<int>(std::min<std::int64_t>(kMostBatchesAText * limits.max_batch_tokens, 1 << 24));
  const Encoding encoding = std::move(tokenizer.fit(text, most).front());
  if (encoding.truncated) {
    throw Refusal(
        kTooManyTokens,
        fmt::format(
            "a text has more than {} tokens, which is {} times --max-batch-tokens; split it, or raise that",
            most, kMostBatchesAText));
  }
  return static_cast<int>(encoding.ids.size());
}

// Adds one text to `fitted`.
void fit_text(Text& text, const Call& call, const Tokenizer& tokenizer, const Model& served, Fitted& fitted) {
  const ModelInfo& model = served.info();
  const bool as_vector = call.wants_vectors() || (model.head == "setfit" && !call.zero_shot);
  const Text read = as_vector ? served.prompted(text, call.prompt) : text;
  const int limit = as_vector ? model.embedding.max_length : model.max_length;
  const bool own_length = call.max_length > 0;
  const int length = own_length ? std::min(call.max_length, limit) : limit;
  std::vector<Encoding> windows =
      tokenizer.fit(read, length, own_length ? LongText::head : model.long_text, model.max_windows);
  const bool cut = windows.front().truncated;
  if (cut && (!call.truncate || call.max_length > length)) {
    throw Refusal(kTooManyTokens,
                  fmt::format("`{}{}` is longer than {}, {} tokens{}; shorten it, or {}", call.field,
                              call.batch ? fmt::format("[{}]", fitted.tokens.size()) : "",
                              length < limit ? "`max_length`" : "the model reads", length,
                              windows.size() > 1 ? fmt::format(" in each of {} windows", windows.size()) : "",
                              call.truncate ? "ask for no greater `max_length`" : "set `truncate` to true"));
  }
  if (cut && call.keep_end && read != text)
    throw Refusal(
        kInvalid,
        "cutting a text's start would cut its prompt; shorten it, or leave out `truncation_direction`");
  if (cut && call.keep_end) windows = {last_tokens(read, tokenizer, length)};
  fitted.truncated += static_cast<int>(cut);
  int& tokens = fitted.tokens.emplace_back();
  for (const Encoding& window : windows) tokens += static_cast<int>(window.ids.size());
  if (cut && (call.keep_end || own_length))
    text = {.tokens = Tokens{std::move(windows[0].ids), std::move(windows[0].type_ids), "`inputs`"}};
}

}  // namespace

Fitted fit_texts(Call& call, const Tokenizer& tokenizer, const Model& served, const Settings& limits) {
  const ModelInfo& model = served.info();
  const std::vector<std::string> hypotheses = hypotheses_of(call, model, limits);
  const bool paired = model.nli && !hypotheses.empty();
  const std::string longest = paired ? std::ranges::max(hypotheses, {}, &std::string::size) : "";
  Fitted fitted;
  for (Text& text : call.texts) {
    if (describe_task(model.task).per_word) {
      fitted.tokens.push_back(tokens_to_tag(text, tokenizer, limits));
      continue;
    }
    if (paired) text.second = longest;
    fit_text(text, call, tokenizer, served, fitted);
    if (!paired) continue;
    text.second.reset();
    const std::int64_t all = fitted.tokens.back() * std::ssize(hypotheses);
    if (all > std::min<std::int64_t>(kMostBatchesAText * limits.max_batch_tokens,
                                     std::numeric_limits<int>::max())) {
      throw Refusal(kTooManyTokens,
                    fmt::format("with each of its classes a text comes to {} tokens, over {} times "
                                "--max-batch-tokens; send a shorter text or fewer classes",
                                all, kMostBatchesAText));
    }
    fitted.tokens.back() = static_cast<int>(all);
  }
  return fitted;
}

}  // namespace tamis::server
