// Entities: a softmax for each word. A row's targets are its words' tag ids, and its logits [words, tags].
#include <algorithm>
#include <cmath>
#include <map>

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/notes.hpp"
#include "data/spelling.hpp"
#include "metrics/entities.hpp"
#include "tasks/kind.hpp"
#include "tasks/labels.hpp"
#include "tasks/tag_set.hpp"

namespace tamis::tasks {
namespace {

std::size_t first_row_with(const data::Dataset& dataset, std::size_t name) {
  std::size_t row = 0;
  while (row + 1 < dataset.size() && std::ranges::count(dataset.marks[row], name, &data::Mention::label) == 0)
    ++row;
  return row;
}

bool are_tag_ids(const data::Dataset& dataset) {
  return !dataset.mark_names.empty() && std::ranges::all_of(dataset.mark_names, [](const std::string& name) {
    return data::parse_number(name).has_value();
  });
}

// Their order is kept, so that a file of the same ids without the names means the same to the model.
bool declares_tags(const data::Dataset& dataset) {
  const std::vector<std::string>& names = dataset.declared.names;
  const auto is_declared = [&](const std::string& name) { return std::ranges::count(names, name) > 0; };
  return dataset.declared.ordered && std::ranges::all_of(names, data::is_tag) &&
         std::ranges::any_of(names, data::is_outside) && std::ranges::all_of(dataset.mark_names, is_declared);
}

// Sorted, and each as it is first spelled.
std::vector<std::string> types_in(const data::Dataset& dataset, Observer* observer) {
  const std::vector<std::string>& names = dataset.mark_names;
  const auto is_bare = [](const std::string& name) { return data::parse_tag(name).bare; };
  const auto is_prefixed = [](const std::string& name) {
    return !data::is_outside(name) && !data::parse_tag(name).bare;
  };
  if (const auto bare = std::ranges::find_if(names, is_bare);
      bare != names.end() && std::ranges::any_of(names, is_prefixed)) {
    warn(observer,
         "{}: the tag {} has no prefix such as B-, as others do, so it is a type; check for a misspelling",
         dataset.where(first_row_with(dataset, bare - names.begin())), in_quotes(*bare));
  }
  std::map<std::string, std::string> by_key;
  for (const std::string& name : names) {
    if (const std::string_view type = data::parse_tag(name).type; !type.empty())
      by_key.emplace(data::label_key(type), type);
  }
  std::vector<std::string> types;
  types.reserve(by_key.size());
  for (const auto& [key, type] : by_key) types.push_back(type);
  return types;
}

std::vector<std::string> bio_tags(std::span<const std::string> types) {
  std::vector<std::string> tags{"O"};
  for (const std::string& type : types) tags.insert(tags.end(), {"B-" + type, "I-" + type});
  return tags;
}

// What each of the dataset's marks says in the model's terms; nothing if the model lacks its type.
std::vector<std::optional<Tag>> meanings_of_marks(TargetSheet& sheet, const TagSet& tags) {
  const data::LabelIndex types(tags.types());
  sheet.used_ids = are_tag_ids(sheet.dataset);
  std::vector<std::optional<Tag>> meanings;
  for (const std::string& mark : sheet.dataset.mark_names) {
    const std::optional<std::size_t> id = sheet.used_ids ? sheet.index.by_number(mark) : std::nullopt;
    const data::TagName name = data::parse_tag(id ? sheet.labels.names[*id] : mark);
    const std::optional<std::size_t> type = name.place == data::Place::outside ? 0 : types.by_name(name.type);
    meanings.push_back(type ? std::optional(Tag{name.place, static_cast<std::uint32_t>(*type)})
                            : std::nullopt);
  }
  return meanings;
}

// Their offsets are bytes, and Entity's are characters.
std::vector<Entity> spelled_out(std::span<const FoundEntity> found, const TagSet& tags,
                                std::string_view text) {
  std::vector<Entity> entities;
  std::size_t byte = 0;
  std::int64_t character = 0;
  for (const auto& [mention, score] : found) {
    // Two tokens of one character may be in two entities, so it can have to step back.
    const auto [low, high] = std::minmax<std::size_t>({byte, mention.begin});
    character += (mention.begin < byte ? -1 : 1) * data::count_characters(text.substr(low, high - low));
    byte = mention.begin;
    const std::string_view own = text.substr(mention.begin, mention.end - mention.begin);
    entities.push_back({tags.types()[mention.label], std::string(own), score, character,
                        character + data::count_characters(own)});
  }
  return entities;
}

class Tags : public Kind {
 public:
  using Kind::Kind;

  bool suits(const data::Dataset& /*dataset*/, data::LabelKind cells) const override {
    return cells == data::LabelKind::marks;
  }

  // Whatever the file's scheme, the model's is BIO, unless it or a file of names lists other tags.
  FoundLabels find_labels(const data::Dataset& dataset, std::optional<data::LabelKind> /*cells*/,
                          const data::LabelOptions& options) const override {
    std::vector<std::string> names;
    if (!options.names_file.empty()) {
      names = data::read_label_names(options.names_file, options.encoding);
      if (!are_tag_ids(dataset) && std::ranges::none_of(names, data::is_tag)) names = bio_tags(names);
      if (std::ranges::none_of(names, data::is_outside) && std::ranges::any_of(names, data::is_tag))
        refuse("{}: lacks the tag O, for words outside any entity; add it", options.names_file.string());
    } else if (declares_tags(dataset)) {
      names = dataset.declared.names;
    } else if (are_tag_ids(dataset)) {
      refuse(
          "{}: the tags are numbers, which do not say where an entity begins; give their names@[ with "
          "@labels@]",
          dataset.files.front());
    } else {
      names = bio_tags(types_in(dataset, options.observer));
    }
    const std::vector<std::string> types = TagSet(names).types();
    if (types.empty())
      refuse("{}: no row has an entity in column {}; check @label", dataset.files.front(),
             in_quotes(dataset.label_columns.front()));
    return {names,
            worded("the task is to tag {} of entity: {}", counted(types.size(), "type"), quoted_list(types))};
  }

  void read_targets(TargetSheet& sheet) const override {
    const data::Dataset& dataset = sheet.dataset;
    const TagSet tags(sheet.labels.names);
    const std::vector<std::optional<Tag>> meanings = meanings_of_marks(sheet, tags);
    data::TaggedRows tagged{sheet.labels.names};
    for (std::size_t row = 0; row < dataset.size(); ++row) {
      std::vector<Tag> own;
      std::vector<Word> words;
      for (const auto& [begin, end, name] : dataset.marks[row]) {
        const std::optional<Tag> meaning = meanings[name];
        if (!meaning) {
          refuse("{}: the type {} is not one of {}; correct it or remove the row", dataset.where(row),
                 in_quotes(data::parse_tag(dataset.mark_names[name]).type), quoted_list(tags.types()));
        }
        own.push_back(*meaning);
        words.push_back({begin, end});
      }
      std::vector<data::Mention> entities;
      for (const Chunk& chunk : chunks_of(own, words)) entities.push_back(chunk.mention);
      tagged.entities.push_back(entities);
    }
    sheet.targets.tagged = std::move(tagged);
  }

  double loss(Floats logits, const Wanted& wanted, std::span<float> gradient) const override {
    std::ranges::fill(gradient, 0.F);
    double total = 0;
    for (std::size_t word = 0; word < wanted.targets.size(); ++word) {
      if (wanted.targets[word] < 0) continue;
      const std::size_t count = logits.size() / wanted.targets.size();
      const Floats own = logits.subspan(word * count, count);
      const auto right = static_cast<std::size_t>(wanted.targets[word]);
      const double log_sum = log_sum_exp(own);
      total += log_sum - own[right];
      for (std::size_t id = 0; id < count; ++id)
        gradient[word * count + id] = static_cast<float>(std::exp(own[id] - log_sum) - (id == right ? 1 : 0));
    }
    return total;
  }

  double share(const Wanted& wanted) const override {
    return static_cast<double>(std::ranges::count_if(wanted.targets, [](float id) { return id >= 0; }));
  }

  Prediction decide(Floats logits, const DecisionRule& rule) const override {
    const TagSet tags(rule.labels);
    Decoded decoded = tags.decode(logits, rule.words, rule.viterbi);
    Prediction prediction{std::move(decoded.ids), std::move(decoded.scores)};
    if (!rule.text.empty()) prediction.entities = spelled_out(decoded.entities, tags, rule.text);
    for (const Word& word : rule.words) prediction.words.push_back({0, word.begin, word.end});
    return prediction;
  }

  std::vector<OutputColumn> columns(const ModelInfo& /*model*/, ColumnChoice /*choice*/) const override {
    return {{"entities", [](const Prediction& row) { return entities_json(row.entities); }}};
  }

  Metrics measure(const Scored& scored) const override {
    const TagSet tags(scored.labels);
    const data::TaggedRows& rows = scored.targets.tagged.value();
    metrics::EntityCounts counts(tags.types());
    std::vector<float> unused;
    for (std::size_t row = 0; row < scored.rows(); ++row) {
      const Floats logits = scored.logits_of(row);
      std::vector<data::Mention> found;
      for (const FoundEntity& entity : tags.decode(logits, rows.words[row], scored.viterbi).entities)
        found.push_back(entity.mention);
      unused.resize(logits.size());
      const Wanted wanted{scored.targets_of(row)};
      counts.add_row(rows.entities[row], found, loss(logits, wanted, unused), share(wanted));
    }
    return counts.measure(scored.intervals, scored.seed);
  }
};

}  // namespace

const Kind& tags() {
  static constexpr Tags kKind(
      {.task = Task::tags,
       .info = {.name = "tags", .probabilities = true, .exclusive = true, .per_word = true},
       .architecture = "ForTokenClassification",
       .pipeline = "token-classification",
       .metrics = "loss f1 precision recall macro_f1",
       .headlines = "f1 precision recall macro_f1",
       .usual_metric = "f1",
       .budget_metric = "f1"});
  return kKind;
}

}  // namespace tamis::tasks

std::string tamis::entities_json(std::span<const Entity> entities) {
  const auto quoted = [](const std::string& text) {
    return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  std::string json = "[";
  for (const Entity& entity : entities) {
    json += fmt::format(R"({}{{"label":{},"text":{},"score":{},"start":{},"end":{}}})",
                        json.size() > 1 ? "," : "", quoted(entity.label), quoted(entity.text), entity.score,
                        entity.start, entity.end);
  }
  return json + ']';
}
