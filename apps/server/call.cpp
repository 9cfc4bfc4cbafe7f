// Reads the bodies of text-embeddings-inference's requests, and of the Hugging Face inference clients'.
#include "server/call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "server/vector_call.hpp"

namespace tamis::server {
namespace {

constexpr int kAnyCount = std::numeric_limits<int>::max();

Text read_text(const Json& item, const std::string& where) {
  const Json* first = &item;
  const Json* second = nullptr;
  if (item.is_object()) {
    first = member(item, "text");
    second = member(item, "text_pair");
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

void read_inputs(Fields& fields, CallKind kind, int most_texts, Call& call) {
  const Json* inputs = fields.find("inputs");
  if (inputs == nullptr) throw Refusal(kInvalid, R"(the body has no `inputs`; send {"inputs": "a text"})");
  if (inputs->is_array() && inputs->empty()) throw Refusal(kEmpty, "`inputs` cannot be empty");
  const bool flat = kind == CallKind::classify || kind == CallKind::tokenize;
  call.batch = inputs->is_array() && (flat || !inputs->front().is_string());
  if (!call.batch) return call.texts.push_back(read_text(*inputs, "inputs"));
  if (std::ssize(*inputs) > most_texts) throw too_many_texts(most_texts);
  for (const Json& item : *inputs)
    call.texts.push_back(read_text(item, fmt::format("inputs[{}]", call.texts.size())));
}

// `truncation` is transformers' word for `truncate`.
void read_truncation(Fields& fields, Call& call) {
  std::optional<bool> truncate = fields.truth("truncate");
  if (const Json* strategy = fields.find("truncation")) {
    const bool cuts = strategy->is_boolean()
                          ? strategy->get<bool>()
                          : fields.choice("truncation", {"longest_first", "only_first", "do_not_truncate"}) !=
                                "do_not_truncate";
    if (*strategy == "only_first" &&
        std::ranges::any_of(call.texts, [](const Text& text) { return text.second.has_value(); }))
      refuse_field("truncation", "longest_first for pairs");
    if (truncate == !cuts) refuse_field("truncation", "left out, or agree with `truncate`");
    truncate = cuts;
  }
  call.truncate = truncate.value_or(true);
  const std::string direction = fields.choice("truncation_direction", {"Right", "Left", "right", "left"});
  call.keep_end = direction == "Left" || direction == "left";
  call.max_length = fields.count("max_length", kAnyCount);
}

void read_scores(Fields& fields, Call& call) {
  call.top_k = fields.count("top_k", kAnyCount);
  if (fields.truth("return_all_scores") == false && call.top_k == 0) call.top_k = 1;
  const std::string function = fields.choice("function_to_apply", {"sigmoid", "softmax", "none"});
  const bool raw = fields.truth("raw_scores").value_or(false);
  if (raw && !function.empty() && function != "none")
    refuse_field("function_to_apply", R"("none" or left out, with `raw_scores`)");
  call.scores = raw || function == "none" ? Scores::logits
                : function == "sigmoid"   ? Scores::sigmoid
                : function == "softmax"   ? Scores::softmax
                                          : Scores::own;
}

std::optional<ZeroShotOptions> read_classes(Fields& fields, const ModelInfo& model, int most_classes) {
  const Json* labels = fields.find("candidate_labels");
  if (labels == nullptr) {
    if (!model.head.empty()) return std::nullopt;
    throw Refusal(
        kInvalid,
        R"(this model has no labels of its own; use /embed, or send "parameters": {"candidate_labels": [...]})");
  }
  if (!model.zero_shot)
    throw Refusal(kInvalid,
                  "`candidate_labels` needs a sentence encoder or an NLI model, and this is neither");
  ZeroShotOptions options{.multi_label = fields.truth("multi_label").value_or(false)};
  if (!labels->is_array() || labels->empty() || std::ssize(*labels) > most_classes ||
      !std::ranges::all_of(*labels, [](const Json& label) { return label.is_string(); }))
    refuse_field("candidate_labels", fmt::format("a list of 1 to {} texts", most_classes));
  labels->get_to(options.classes);
  if (const Json* pattern = fields.find("hypothesis_template")) {
    if (!pattern->is_string() || pattern->get_to(options.hypothesis_template).find("{}") == std::string::npos)
      refuse_field("hypothesis_template", "a text with {} where the label goes");
  }
  return options;
}

// A tagger's windows always overlap, so any `stride` has what it asks for.
void read_tagging(Fields& fields, Call& call) {
  if (std::ranges::any_of(call.texts, [](const Text& text) { return text.second.has_value(); }))
    refuse_field("inputs", R"(single texts for a tagger; a batch is [["a"], ["b"]])");
  if (call.keep_end || call.max_length > 0)
    throw Refusal(kInvalid,
                  "a tagger reads all of a text, and takes no `max_length` or `truncation_direction`");
  fields.choice("aggregation_strategy", {"first"});
  if (const Json* stride = fields.find("stride"); stride != nullptr && !stride->is_number_unsigned())
    refuse_field("stride", "a whole number");
  const Json* ignored = fields.find("ignore_labels");
  if (ignored == nullptr) return;
  if (!ignored->is_array() || !std::ranges::all_of(*ignored, &Json::is_string) ||
      std::ranges::count(*ignored, Json("O")) == 0)
    refuse_field("ignore_labels", R"(a list of texts with "O" among them, since only entities are given)");
  ignored->get_to(call.ignored);
}

std::vector<std::int32_t> read_ids(const Json& list) {
  const auto is_id = [](const Json& id) { return id.is_number_unsigned() && id.get<double>() <= kAnyCount; };
  if (!list.is_array() || !std::ranges::all_of(list, is_id))
    refuse_field("ids", "a list of token ids, or a list of such lists");
  return list.get<std::vector<std::int32_t>>();
}

}  // namespace

Refusal too_many_texts(int most_texts) {
  return {kBatchTooLarge, fmt::format("a request may hold {} texts, and this holds more; split it, or raise "
                                      "--max-client-batch-size",
                                      most_texts)};
}

Call read_call(std::string_view body, CallKind kind, const ModelInfo& model, const Settings& limits) {
  const int most_texts = limits.max_client_batch_size;
  // {"text": a, "text_pair": b} counts as six.
  Fields fields(body, 6 * std::int64_t{most_texts} + limits.max_classes, too_many_texts(most_texts));
  if (kind == CallKind::classify || kind == CallKind::invoke)
    kind = kind_meant(fields, kind == CallKind::invoke ? CallKind::predict : kind, model);
  Call call{.kind = kind};
  if (call.wants_vectors()) {
    read_embedding_call(fields, model, most_texts, call);
  } else if (kind == CallKind::rerank) {
    read_rerank_call(fields, model, most_texts, call);
  } else {
    read_inputs(fields, kind, most_texts, call);
  }
  call.special_tokens = fields.truth("add_special_tokens").value_or(true);
  if (kind != CallKind::tokenize) {
    if (!call.special_tokens) refuse_field("add_special_tokens", "true, since the model needs them");
    read_truncation(fields, call);
  }
  if (kind == CallKind::explain) {
    if (call.keep_end || call.max_length > 0)
      throw Refusal(kInvalid, "/explain takes no `max_length`, and no `truncation_direction` but Right");
    call.explain.logits = fields.truth("raw_scores").value_or(false);
    call.explain.label = fields.choice("label", model.labels);
    call.explain.steps = fields.count("steps", ExplainOptions::kMostSteps);
  } else if (kind != CallKind::tokenize && describe_task(model.task).per_word) {
    read_tagging(fields, call);
  } else if (kind == CallKind::predict || kind == CallKind::classify) {
    read_scores(fields, call);
    call.zero_shot = read_classes(fields, model, limits.max_classes);
  }
  fields.refuse_unread();
  return call;
}

DecodeCall read_decode_call(std::string_view body, const Settings& limits) {
  Fields fields(body, kMostTokens + 2 * std::int64_t{limits.max_client_batch_size},
                {kTooManyTokens, fmt::format("`ids` has more than {} tokens; split it", kMostTokens)});
  const Json* ids = fields.find("ids");
  if (ids == nullptr) throw Refusal(kInvalid, R"(the body has no `ids`; send {"ids": [101, 2307, 102]})");
  if (ids->is_array() && ids->empty()) throw Refusal(kEmpty, "`ids` cannot be empty");
  DecodeCall call{.special_tokens = !fields.truth("skip_special_tokens").value_or(true)};
  if (ids->is_array() && ids->front().is_array()) {
    if (std::ssize(*ids) > limits.max_client_batch_size) throw too_many_texts(limits.max_client_batch_size);
    for (const Json& list : *ids) call.ids.push_back(read_ids(list));
  } else {
    call.ids.push_back(read_ids(*ids));
  }
  fields.refuse_unread();
  return call;
}

}  // namespace tamis::server
