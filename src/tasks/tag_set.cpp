#include "tasks/tag_set.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace tamis::tasks {

using data::Place;

std::vector<Chunk> chunks_of(std::span<const Tag> tags, std::span<const Word> words) {
  std::vector<Chunk> chunks;
  Tag before;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Tag& tag = tags[i];
    const bool extends = words[i].inner ? before.place != Place::outside : tag.continues(before);
    if (extends) {
      chunks.back().end = i + 1;
      chunks.back().mention.end = words[i].end;
    } else if (!words[i].inner && tag.place != Place::outside) {
      chunks.push_back({i, i + 1, {words[i].begin, words[i].end, tag.type}});
    }
    // In BIOES, a word of several parts is closed by its last.
    if (!words[i].inner || (tag.place == Place::end && tag.continues(before))) before = tag;
  }
  return chunks;
}

TagSet::TagSet(std::span<const std::string> names) {
  std::map<std::string_view, std::uint32_t> numbers;
  for (const std::string& name : names) {
    const data::TagName parsed = data::parse_tag(name);
    const auto id = static_cast<int>(tags_.size());
    if (parsed.place == Place::outside) {
      outside_ = id;
      tags_.emplace_back();
      continue;
    }
    const auto [type, added] = numbers.try_emplace(parsed.type, types_.size());
    if (added) {
      types_.emplace_back(parsed.type);
      ids_.emplace_back().fill(-1);
    }
    ids_[type->second][static_cast<std::size_t>(parsed.place)] = id;
    tags_.push_back({parsed.place, type->second});
  }
}

int TagSet::id_of(Tag wanted) const {
  if (wanted.place == Place::outside) return outside_;
  const bool starts = !wanted.goes_on();
  for (const Place place : {wanted.place, starts ? Place::begin : Place::inside, Place::inside}) {
    if (const int id = exact_id(place, wanted.type); id >= 0) return id;
  }
  return -1;
}

// Without a tag to begin with, as in IO, any may.
bool TagSet::may_start(const Tag& tag) const {
  return !tag.goes_on() || exact_id(Place::begin, tag.type) < 0;
}

bool TagSet::may_stop(const Tag& tag) const {
  return !tag.is_open() || exact_id(Place::end, tag.type) < 0 || exact_id(Place::single, tag.type) < 0;
}

// A tag follows the best one that may stop, or one of its own type, so a word takes time linear in the tags.
std::vector<int> TagSet::best_path(std::span<const float> logits, std::span<const Word> words) const {
  // It is finite, so that even a set of tags that can spell nothing valid gets an answer.
  constexpr double kInvalid = 1e9;
  const std::size_t count = tags_.size();
  std::vector<double> totals(count);
  std::vector<double> next(count);
  std::vector<int> previous(logits.size());
  const auto stopped = [&](std::size_t id) { return totals[id] - (may_stop(tags_[id]) ? 0 : kInvalid); };
  const auto best_stop = [&] {
    std::size_t best = 0;
    for (std::size_t id = 1; id < count; ++id) best = stopped(id) > stopped(best) ? id : best;
    return best;
  };
  for (std::size_t word = 0; word < words.size(); ++word) {
    const std::size_t stop = best_stop();
    for (std::size_t id = 0; id < count; ++id) {
      const Tag& tag = tags_[id];
      int& from = previous[word * count + id] = static_cast<int>(stop);
      double total = stopped(stop) - (may_start(tag) && !words[word].inner ? 0 : kInvalid);
      const auto consider = [&](int other) {
        if (word == 0 || other < 0 || totals[other] <= total) return;
        total = totals[other];
        from = other;
      };
      if (tag.place == Place::outside) consider(static_cast<int>(id));
      if (tag.goes_on()) consider(exact_id(Place::begin, tag.type));
      if (tag.goes_on()) consider(exact_id(Place::inside, tag.type));
      next[id] = total + logits[word * count + id];
    }
    std::swap(totals, next);
  }
  std::vector<int> path(words.size());
  for (std::size_t word = words.size(), id = best_stop(); word-- > 0; id = previous[word * count + id])
    path[word] = static_cast<int>(id);
  return path;
}

Decoded TagSet::decode(std::span<const float> logits, std::span<const Word> words, bool viterbi) const {
  const std::size_t count = tags_.size();
  Decoded decoded;
  for (std::size_t word = 0; word < words.size(); ++word) {
    const std::span<const float> own = logits.subspan(word * count, count);
    const auto top = std::ranges::max_element(own);
    decoded.ids.push_back(static_cast<int>(top - own.begin()));
    double sum = 0;
    for (const float logit : own) sum += std::exp(logit - *top);
    for (const float logit : own) decoded.scores.push_back(static_cast<float>(std::exp(logit - *top) / sum));
  }
  if (viterbi) decoded.ids = best_path(logits, words);
  std::vector<Tag> chosen;
  for (const int id : decoded.ids) chosen.push_back(tags_[id]);
  for (const auto& [first, end, mention] : chunks_of(chosen, words)) {
    double sum = 0;
    double heeded = 0;
    for (std::size_t word = first; word < end; ++word) {
      if (words[word].inner) continue;
      sum += decoded.scores[word * count + decoded.ids[word]];
      ++heeded;
    }
    decoded.entities.push_back({mention, static_cast<float>(sum / heeded)});
  }
  return decoded;
}

std::string spelled_entities(std::string_view text, std::span<const data::Mention> entities,
                             const TagSet& tags) {
  std::string spelled;
  for (const auto& [begin, end, type] : entities)
    spelled.append(spelled.empty() ? "" : "; ")
        .append(tags.types()[type])
        .append(": ")
        .append(text.substr(begin, end - begin));
  return spelled;
}

}  // namespace tamis::tasks
