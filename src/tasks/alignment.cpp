#include "tasks/alignment.hpp"

#include <algorithm>

#include "base/notes.hpp"
#include "data/spelling.hpp"
#include "tasks/tag_set.hpp"

namespace tamis::tasks {
namespace {

data::Place place_of(bool first, bool last) {
  if (first) return last ? data::Place::single : data::Place::begin;
  return last ? data::Place::end : data::Place::inside;
}

class Aligner {
 public:
  Aligner(const data::Dataset& rows, std::span<const std::string> tags, Observer* observer)
      : rows_(rows), tags_(tags), observer_(observer) {}

  // Returns the ids of the words' tags.
  std::vector<float> align(std::size_t row, std::span<data::Mention> entities, std::span<const Word> words) {
    std::vector<float> ids(words.size(), static_cast<float>(tags_.id_of({})));
    const std::string text = entities.empty() ? "" : rows_.texts[row].first;
    const auto part = [&](std::uint32_t begin, std::uint32_t end) {
      return data::trimmed(std::string_view(text).substr(begin, end - begin));
    };
    auto unclaimed = words.begin();
    for (data::Mention& entity : entities) {
      const auto first = std::partition_point(unclaimed, words.end(),
                                              [&](const Word& word) { return word.end <= entity.begin; });
      const auto end =
          std::partition_point(first, words.end(), [&](const Word& word) { return word.begin < entity.end; });
      const std::string_view given = part(entity.begin, entity.end);
      if (first == end) {
        tell(row, given, "has no token of its own, so it cannot be learnt or found");
        continue;
      }
      entity.begin = first->begin;
      entity.end = (end - 1)->end;
      if (const std::string_view whole = part(entity.begin, entity.end);
          given.find(whole) == std::string_view::npos)
        tell(row, given, fmt::format("splits a word or a token, so it is taken as {}", in_quotes(whole)));
      for (auto word = first; word != end; ++word) {
        const data::Place place = place_of(word == first, word + 1 == end);
        ids[word - words.begin()] = static_cast<float>(tags_.id_of({place, entity.label}));
      }
      unclaimed = end;
    }
    return ids;
  }

  void sum_up() const {
    if (told_ > kMostTold) {
      warn(observer_, "{}: {} in all do not lie on whole words, of which the first {} are listed above",
           rows_.files.front(), counted(told_, "span"), kMostTold);
    }
  }

 private:
  static constexpr std::size_t kMostTold = 10;

  void tell(std::size_t row, std::string_view span, std::string_view what) {
    if (++told_ <= kMostTold) warn(observer_, "{}: the span {} {}", rows_.where(row), in_quotes(span), what);
  }

  const data::Dataset& rows_;
  TagSet tags_;
  Observer* observer_;
  std::size_t told_ = 0;
};

}  // namespace

void align_targets(data::Targets& targets, const Ragged<Word>& words, const data::Dataset& rows,
                   Observer* observer) {
  if (!targets.tagged) return;
  data::TaggedRows aligned{.tags = targets.tagged->tags, .words = words};
  Aligner aligner(rows, aligned.tags, observer);
  for (std::size_t row = 0; row < targets.rows; ++row) {
    auto entities = targets.tagged->entities.copy<std::vector<data::Mention>>(row);
    aligned.ids.push_back(aligner.align(row, entities, words[row]));
    aligned.entities.push_back(entities);
  }
  aligner.sum_up();
  targets.tagged = std::move(aligned);
}

}  // namespace tamis::tasks
