#include "server/vector_call.hpp"

#include <fmt/core.h>

#include <limits>

namespace tamis::server {
namespace {

std::string read_string(const Json* item, const std::string& where) {
  if (item == nullptr || !item->is_string()) {
    const bool ids = item != nullptr &&
                     (item->is_number() || (item->is_array() && !item->empty() && item->front().is_number()));
    refuse_field(where, ids ? "a text, since token ids may be another model's" : "a text");
  }
  if (item->get_ref<const std::string&>().empty())
    throw Refusal(kEmpty, fmt::format("`{}` cannot be empty", where));
  return item->get<std::string>();
}

std::vector<std::string> read_strings(const Json* list, const std::string& where, int most_texts) {
  if (list == nullptr || !list->is_array()) refuse_field(where, "a list of texts");
  if (list->empty()) throw Refusal(kEmpty, fmt::format("`{}` cannot be empty", where));
  if (std::ssize(*list) > most_texts) throw too_many_texts(most_texts);
  std::vector<std::string> texts;
  for (const Json& item : *list)
    texts.push_back(read_string(&item, fmt::format("{}[{}]", where, texts.size())));
  return texts;
}

}  // namespace

bool embeds(const ModelInfo& model) {
  return model.head.empty() || model.head == "setfit" || (model.head == "zero-shot" && !model.nli);
}

bool reranks(const ModelInfo& model) {
  return model.head != "zero-shot" &&
         (model.labels.size() == 1 || describe_task(model.task).is_binary(model.labels.size()));
}

CallKind kind_meant(Fields& fields, CallKind usual, const ModelInfo& model) {
  const Json* inputs = fields.peek("inputs");
  if (inputs == nullptr) return fields.peek("query") != nullptr ? CallKind::rerank : usual;
  if (member(*inputs, "source_sentence") != nullptr) return CallKind::similarity;
  return model.head.empty() && fields.peek("candidate_labels") == nullptr ? CallKind::embed : usual;
}

void read_embedding_call(Fields& fields, const ModelInfo& model, int most_texts, Call& call) {
  if (!embeds(model)) throw Refusal(kInvalid, "this model is a classifier, and embeddings need an encoder");
  const EmbeddingInfo& own = model.embedding;
  if (!own.refusal.empty()) throw Refusal(kInvalid, own.refusal);
  call.field = call.kind == CallKind::openai ? "input" : "inputs";
  const Json* inputs = fields.find(call.field);
  std::vector<std::string> texts;
  if (call.kind == CallKind::similarity) {
    if (inputs == nullptr || !inputs->is_object())
      refuse_field("inputs", R"(like {"source_sentence": "a", "sentences": ["b", "c"]})");
    texts = read_strings(member(*inputs, "sentences"), "sentences", most_texts);
    texts.insert(texts.begin(), read_string(member(*inputs, "source_sentence"), "source_sentence"));
  } else {
    call.batch = inputs != nullptr && inputs->is_array();
    texts = call.batch ? read_strings(inputs, call.field, most_texts)
                       : std::vector{read_string(inputs, call.field)};
    call.dimensions = fields.count("dimensions", own.width);
  }
  for (std::string& text : texts) call.texts.push_back({std::move(text)});

  std::vector<std::string> names;
  for (const auto& prompt : own.prompts) names.push_back(prompt.first);
  call.prompt.name = fields.choice("prompt_name", names);
  if (call.kind == CallKind::openai) {
    call.base64 = fields.choice("encoding_format", {"float", "base64"}) == "base64";
  } else {
    fields.choice("encoding_format", {"float"});
  }
  if (call.kind == CallKind::embed) call.normalize = fields.truth("normalize");
  if (!call.normalize && (call.kind != CallKind::embed || !own.has_modules || call.dimensions > 0))
    call.normalize = true;
}

void read_rerank_call(Fields& fields, const ModelInfo& model, int most_texts, Call& call) {
  if (!reranks(model))
    throw Refusal(kInvalid,
                  "reranking needs a model with one output or two classes, such as a cross-encoder");
  const std::string query = read_string(fields.find("query"), "query");
  call.field = "texts";
  call.batch = true;
  std::vector<std::string> texts = read_strings(fields.find(call.field), call.field, most_texts);
  // Each pair holds the query, which would let a body within the limit grow to many times that.
  constexpr std::size_t kMostQueryBytes = 65'536;
  if (query.size() > kMostQueryBytes) refuse_field("query", fmt::format("at most {} bytes", kMostQueryBytes));
  for (const std::string& text : texts) call.texts.push_back({query, text});
  if (fields.truth("return_text").value_or(false)) call.echoed = std::move(texts);
  if (fields.truth("raw_scores").value_or(false)) call.scores = Scores::logits;
  call.top_k = fields.count("top_n", std::numeric_limits<int>::max());
}

}  // namespace tamis::server
