// A tagger's mistakes in a report, and the page of its predictions.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "data/spelling.hpp"
#include "report/page.hpp"
#include "report/pages.hpp"
#include "report/report.hpp"
#include "tasks/tag_set.hpp"
#include "text/unicode.hpp"

namespace tamis::report {
namespace {

// These bound a page's size. docs/report.md lists them.
constexpr std::size_t kMostRowsOfAKind = 100;
constexpr std::size_t kContextBytes = 200;
constexpr std::size_t kQuotedBytes = 800;

struct JudgedSpan {
  std::string_view kind;  // "right", "missed", "spurious" or "mistyped"
  data::Mention mention;  // with the model's type, unless it was missed
  std::uint32_t truth = 0;
  float score = 0;
};

// In the order of their starts. An entity with other borders than the true one is missed and spurious.
std::vector<JudgedSpan> judged_spans(std::span<const data::Mention> truths,
                                     std::span<const tasks::FoundEntity> found) {
  std::vector<JudgedSpan> spans;
  std::vector<bool> met(truths.size());
  for (const auto& [mention, score] : found) {
    const auto truth = std::ranges::lower_bound(truths, mention.begin, {}, &data::Mention::begin);
    if (truth == truths.end() || truth->begin != mention.begin || truth->end != mention.end) {
      spans.push_back({"spurious", mention, mention.label, score});
      continue;
    }
    met[truth - truths.begin()] = true;
    spans.push_back({truth->label == mention.label ? "right" : "mistyped", mention, truth->label, score});
  }
  for (std::size_t i = 0; i < truths.size(); ++i) {
    if (!met[i]) spans.push_back({"missed", truths[i], truths[i].label});
  }
  std::sort(spans.begin(), spans.end(), [](const JudgedSpan& a, const JudgedSpan& b) {
    return std::pair(a.mention.begin, a.kind) < std::pair(b.mention.begin, b.kind);
  });
  return spans;
}

// The part of the text that starts a little before `first`, with offsets in its characters.
Json quoted_spans(std::string_view text, std::span<const JudgedSpan> spans, const JudgedSpan& first,
                  const tasks::TagSet& tags) {
  std::size_t begin = text.size() > kQuotedBytes && first.mention.begin > kContextBytes
                          ? first.mention.begin - kContextBytes
                          : 0;
  while (begin > 0 && text::is_continuation(text[begin])) --begin;
  const std::string shown = excerpt(text.substr(begin), kQuotedBytes, "");
  const auto offset = [&](std::size_t byte) {
    return data::count_characters(std::string_view(shown).substr(0, std::max(byte, begin) - begin));
  };
  Json marks = Json::array();
  for (const auto& [kind, mention, truth, score] : spans) {
    if (mention.end <= begin || mention.begin >= begin + shown.size()) continue;
    marks.push_back({{"kind", kind},
                     {"start", offset(mention.begin)},
                     {"end", offset(mention.end)},
                     {"label", excerpt(tags.types()[mention.label])},
                     {"truth", excerpt(tags.types()[truth])},
                     {"score", score}});
  }
  return {{"text", shown},
          {"marks", marks},
          {"cut_before", begin > 0},
          {"cut_after", begin + shown.size() < text.size()}};
}

}  // namespace

Json entity_mistakes_json(const model::Settings& settings, const Judged& judged) {
  const tasks::Scored scored = infer::scored_view(judged.logits, judged.rows, settings);
  const data::TaggedRows& tagged = scored.targets.tagged.value();
  const data::Dataset& source = judged.rows.source;
  const tasks::TagSet tags(settings.labels);
  std::map<std::string_view, std::size_t> counts{
      {"right", 0}, {"missed", 0}, {"spurious", 0}, {"mistyped", 0}};
  std::map<std::string_view, std::size_t> quoted;
  std::size_t wrong = 0;
  Json rows = Json::array();
  for (std::size_t row = 0; row < scored.rows(); ++row) {
    const std::vector<JudgedSpan> spans = judged_spans(
        tagged.entities[row], tags.decode(scored.logits_of(row), tagged.words[row], scored.viterbi).entities);
    for (const JudgedSpan& span : spans) ++counts[span.kind];
    wrong += std::ranges::count(spans, "right", &JudgedSpan::kind) < std::ssize(spans) ? 1 : 0;
    const auto first = std::ranges::find_if(spans, [&](const JudgedSpan& span) {
      return span.kind != "right" && quoted[span.kind] < kMostRowsOfAKind;
    });
    if (first == spans.end()) continue;
    ++quoted[first->kind];
    Json& own = rows.emplace_back(quoted_spans(source.texts[row].first, spans, *first, tags));
    own.update({{"file", source.places[row].file}, {"line", source.places[row].line}});
    if (!source.by.empty()) own["group"] = excerpt(source.by[row]);
  }
  return {{"wrong", wrong}, {"mistakes", rows}, {"spans", counts}};
}

}  // namespace tamis::report

std::string tamis::entity_page(std::span<const TaggedText> texts, const std::string& model) {
  Json rows = Json::array();
  for (const auto& [text, entities] : texts) {
    Json marks = Json::array();
    for (const Entity& entity : entities)
      marks.push_back(
          {{"label", entity.label}, {"start", entity.start}, {"end", entity.end}, {"score", entity.score}});
    rows.push_back({{"text", text}, {"marks", marks}});
  }
  return report::make_page(
      {"Entities", report::kTaggedHtml, report::kEntitiesCss, {report::kEntitiesJs, report::kTaggedJs}},
      {{"model", model}, {"rows", rows}});
}
