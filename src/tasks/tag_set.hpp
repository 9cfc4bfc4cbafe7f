// A tagger's labels: what each says of a word, which may follow which, and the entities that they spell.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/word.hpp"
#include "data/mention.hpp"
#include "data/tag_names.hpp"

namespace tamis::tasks {

struct Tag {
  data::Place place = data::Place::outside;
  std::uint32_t type = 0;

  bool is_open() const { return place == data::Place::begin || place == data::Place::inside; }
  bool goes_on() const { return place == data::Place::inside || place == data::Place::end; }
  bool continues(const Tag& before) const { return goes_on() && before.is_open() && type == before.type; }
};

// Words [first, end) of a row.
struct Chunk {
  std::size_t first = 0;
  std::size_t end = 0;
  data::Mention mention;
};

// As seqeval reads tags by default: one that goes on from nothing starts an entity. An inner word's tag is
// not heeded.
std::vector<Chunk> chunks_of(std::span<const Tag> tags, std::span<const Word> words);

struct FoundEntity {
  data::Mention mention;
  float score = 0;
};

struct Decoded {
  std::vector<int> ids;       // of each word's tag
  std::vector<float> scores;  // [words, tags]
  std::vector<FoundEntity> entities;
};

class TagSet {
 public:
  explicit TagSet(std::span<const std::string> names);

  // In the order of their first tags.
  const std::vector<std::string>& types() const { return types_; }

  // The tag that comes nearest to saying so, or -1.
  int id_of(Tag wanted) const;

  // `logits` are [words, tags]. With `viterbi` it takes the likeliest valid sequence, and else each word's
  // likeliest tag.
  Decoded decode(std::span<const float> logits, std::span<const Word> words, bool viterbi) const;

 private:
  int exact_id(data::Place place, std::uint32_t type) const {
    return ids_[type][static_cast<std::size_t>(place)];
  }
  bool may_start(const Tag& tag) const;
  bool may_stop(const Tag& tag) const;
  std::vector<int> best_path(std::span<const float> logits, std::span<const Word> words) const;

  std::vector<Tag> tags_;
  std::vector<std::string> types_;
  std::vector<std::array<int, 5>> ids_;  // by type and place
  int outside_ = -1;
};

// "PER: Ada Lovelace; LOC: London"
std::string spelled_entities(std::string_view text, std::span<const data::Mention> entities,
                             const TagSet& tags);

}  // namespace tamis::tasks
