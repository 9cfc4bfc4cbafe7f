// Reads the bodies of text-embeddings-inference's requests, and of the Hugging Face inference clients'.
#include "server/call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "server/message.hpp"
#include "tamis/error.hpp"

namespace tamis::server {
namespace {

using Json = nlohmann::json;

Refusal too_many_texts(int most_texts) {
  return {kBatchTooLarge, fmt::format("a request may hold {} texts, and this holds more; split it, or raise "
                                      "--max-client-batch-size",
                                      most_texts)};
}

// Depth and size are checked as the parser goes, so a body past either costs little.
Json parse_body(std::string_view body, int most_texts, int most_classes) {
  constexpr int kDeepest = 16;
  std::int64_t events_left =
      1024 + 6 * std::int64_t{most_texts} + most_classes;  // {"text": a, "text_pair": b} is six
  const auto check = [&](int depth, Json::parse_event_t, Json&) {
    if (depth > kDeepest)
      throw Refusal(kMalformed, fmt::format("the body is nested more than {} levels deep", kDeepest));
    if (--events_left < 0) throw too_many_texts(most_texts);
    return true;
  };
  try {
    return Json::parse(body, check);
  } catch (const Json::exception& error) {
    // The parser's message begins with a code, and may go on to quote any amount of the body.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);
    throw Refusal(kMalformed,
                  fmt::format(R"(the body must be JSON in UTF-8, such as {{"inputs": "a text"}}: {})",
                              cause.substr(0, std::min<std::size_t>(cause.find("; last read"), 200))));
  }
}

// A null counts as absent. Keys that are not known are ignored, as in the protocols' own servers.
const Json* field(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

[[noreturn]] void refuse_field(std::string_view key, std::string_view expected) {
  throw Refusal(kInvalid, fmt::format("`{}` must be {}", key, expected));
}

bool truth(const Json& object, const char* key, bool otherwise) {
  const Json* value = field(object, key);
  if (value != nullptr && !value->is_boolean()) refuse_field(key, "true or false");
  return value != nullptr ? value->get<bool>() : otherwise;
}

// 0 if it is absent.
int count(const Json& object, const char* key, int most) {
  const Json* value = field(object, key);
  if (value == nullptr) return 0;
  if (!value->is_number_unsigned() || value->get<double>() < 1 || value->get<double>() > most)
    refuse_field(key, fmt::format("a whole number from 1 to {}", most));
  return value->get<int>();
}

// Empty if it is absent.
std::string choice(const Json& object, const char* key, const std::vector<std::string>& choices) {
  const Json* value = field(object, key);
  if (value == nullptr) return {};
  if (!value->is_string() || std::ranges::count(choices, value->get<std::string>()) == 0)
    refuse_field(key, "one of " + Json(choices).dump(-1, ' ', false, Json::error_handler_t::replace));
  return value->get<std::string>();
}

Text read_text(const Json& item, const std::string& where) {
  const Json* first = &item;
  const Json* second = nullptr;
  if (item.is_object()) {
    first = field(item, "text");
    second = field(item, "text_pair");
  } else if (item.is_array() && !item.empty() && item.size() <= 2) {
    first = &item.front();
    second = item.size() == 2 ? &item.back() : nullptr;
  }
  if (first == nullptr || !first->is_string() || (second != nullptr && !second->is_string()))
    refuse_field(where,
                 R"(a text or a pair of texts; `inputs` may be a batch, as in [["a"], ["b"], ["c", "d"]])");
  Text text{first->get<std::string>()};
  if (second != nullptr) text.second = second->get<std::string>();
  if (text.first.empty() && (!text.second || text.second->empty()))
    throw Refusal(kEmpty, fmt::format("`{}` cannot be empty", where));
  return text;
}

void read_inputs(const Json& body, CallKind kind, int most_texts, Call& call) {
  const Json* inputs = field(body, "inputs");
  if (inputs == nullptr) throw Refusal(kInvalid, R"(the body has no `inputs`; send {"inputs": "a text"})");
  if (inputs->is_array() && inputs->empty()) throw Refusal(kEmpty, "`inputs` cannot be empty");
  call.batch = inputs->is_array() && (kind == CallKind::list || !inputs->front().is_string());
  if (!call.batch) return call.texts.push_back(read_text(*inputs, "inputs"));
  if (std::ssize(*inputs) > most_texts) throw too_many_texts(most_texts);
  for (const Json& item : *inputs)
    call.texts.push_back(read_text(item, fmt::format("inputs[{}]", call.texts.size())));
}

ZeroShotOptions read_classes(const Json& labels, const Json& parameters, int most_classes) {
  ZeroShotOptions options{.multi_label = truth(parameters, "multi_label", false)};
  if (!labels.is_array() || labels.empty() || std::ssize(labels) > most_classes ||
      !std::ranges::all_of(labels, [](const Json& label) { return label.is_string(); }))
    refuse_field("candidate_labels", fmt::format("a list of 1 to {} texts", most_classes));
  labels.get_to(options.classes);
  if (const Json* pattern = field(parameters, "hypothesis_template")) {
    if (!pattern->is_string() || pattern->get_to(options.hypothesis_template).find("{}") == std::string::npos)
      refuse_field("hypothesis_template", "a text with {} where the label goes");
  }
  return options;
}

void read_parameters(const Json& parameters, int most_classes, Call& call) {
  if (!parameters.is_object()) refuse_field("parameters", "an object");
  call.top_k = count(parameters, "top_k", std::numeric_limits<int>::max());
  if (const Json* labels = field(parameters, "candidate_labels"))
    call.zero_shot = std::make_shared<const ZeroShotOptions>(read_classes(*labels, parameters, most_classes));
  const std::string function = choice(parameters, "function_to_apply", {"sigmoid", "softmax", "none"});
  if (function.empty()) return;
  call.scores = function == "none"      ? Scores::logits
                : function == "sigmoid" ? Scores::sigmoid
                                        : Scores::softmax;
}

// Each text of a pair keeps as many tokens as it would of its beginning.
Tokens last_tokens(const Text& text, const Tokenizer& tokenizer, int max_length) {
  const Encoding all = std::move(tokenizer.fit(text, /*max_length=*/0).front());
  Encoding kept = std::move(tokenizer.fit(text, max_length).front());
  std::size_t from = all.ids.size();
  for (std::size_t to = kept.ids.size(); to-- > 0;) {
    while (all.offsets[--from].text != kept.offsets[to].text) {
    }
    kept.ids[to] = all.ids[from];
  }
  return {std::move(kept.ids), std::move(kept.type_ids), "`inputs`"};
}

// Empty unless the call is zero-shot.
std::vector<std::string> hypotheses_of(const Call& call, const ModelInfo& model, const Settings& limits) {
  if (!call.zero_shot && limits.classes.classes.empty()) return {};
  if (call.keep_end ||
      std::ranges::any_of(call.texts, [](const Text& text) { return text.second.has_value(); }))
    throw Refusal(kInvalid, "zero-shot takes no pairs, and no `truncation_direction` but Right");
  try {
    return (call.zero_shot ? *call.zero_shot : limits.classes).hypotheses(model.nli);
  } catch (const InputError& error) {
    const auto field_of = [](std::string_view option) {
      return option == "classes" ? "`candidate_labels`" : "`hypothesis_template`";
    };
    throw Refusal(kInvalid, error.message().text(field_of));
  }
}

}  // namespace

Call read_call(std::string_view body, CallKind kind, const ModelInfo& model, const Settings& limits) {
  const int most_texts = limits.max_client_batch_size;
  const Json json = parse_body(body, most_texts, limits.max_classes);
  Call call;
  read_inputs(json, kind, most_texts, call);
  call.truncate = truth(json, "truncate", true);
  const std::string direction = choice(json, "truncation_direction", {"Right", "Left", "right", "left"});
  call.keep_end = direction == "Left" || direction == "left";
  call.special_tokens = truth(json, "add_special_tokens", true);
  call.explain.logits = truth(json, "raw_scores", false);
  if (call.explain.logits) call.scores = Scores::logits;
  if (kind == CallKind::explain) {
    call.explain.label = choice(json, "label", model.labels);
    call.explain.steps = count(json, "steps", ExplainOptions::kMostSteps);
  }
  if (const Json* parameters = field(json, "parameters"))
    read_parameters(*parameters, limits.max_classes, call);
  if (call.zero_shot && (!model.zero_shot || kind == CallKind::explain)) {
    throw Refusal(kInvalid,
                  kind == CallKind::explain
                      ? "/explain takes no `candidate_labels`"
                      : "`candidate_labels` needs a sentence encoder or an NLI model, and this is neither");
  }
  return call;
}

Fitted fit_texts(Call& call, const Tokenizer& tokenizer, const ModelInfo& model, const Settings& limits) {
  // A text's pairs are one piece of work, for which every other request waits.
  constexpr std::int64_t kMostBatchesAText = 32;
  const std::vector<std::string> hypotheses = hypotheses_of(call, model, limits);
  const bool paired = model.nli && !hypotheses.empty();
  const std::string longest = paired ? std::ranges::max(hypotheses, {}, &std::string::size) : "";
  Fitted fitted;
  for (Text& text : call.texts) {
    if (paired) text.second = longest;
    const std::vector<Encoding> windows =
        tokenizer.fit(text, model.max_length, model.long_text, model.max_windows);
    if (windows.front().truncated && !call.truncate) {
      throw Refusal(
          kTooManyTokens,
          fmt::format("`inputs{}` is longer than the model reads, {} tokens{}; shorten it, or set "
                      "`truncate` to true",
                      call.batch ? fmt::format("[{}]", fitted.tokens.size()) : "", model.max_length,
                      windows.size() > 1 ? fmt::format(" in each of {} windows", windows.size()) : ""));
    }
    fitted.truncated += static_cast<int>(windows.front().truncated);
    int& tokens = fitted.tokens.emplace_back();
    if (windows.front().truncated && call.keep_end) {
      text = {.tokens = last_tokens(text, tokenizer, model.max_length)};
      tokens = model.max_length;
    } else {
      for (const Encoding& window : windows) tokens += static_cast<int>(window.ids.size());
    }
    if (!paired) continue;
    text.second.reset();
    const std::int64_t all = tokens * std::ssize(hypotheses);
    if (all > std::min<std::int64_t>(kMostBatchesAText * limits.max_batch_tokens,
                                     std::numeric_limits<int>::max())) {
      throw Refusal(kTooManyTokens,
                    fmt::format("with each of its classes a text comes to {} tokens, over {} times "
                                "--max-batch-tokens; send a shorter text or fewer classes",
                                all, kMostBatchesAText));
    }
    tokens = static_cast<int>(all);
  }
  return fitted;
}

}  // namespace tamis::server
