// The texts of many rows, each of which is made only when it is asked for.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/stored.hpp"
#include "tamis/text.hpp"

namespace tamis::data {

class StoredTexts : public Indexed<StoredTexts, Text> {
 public:
  std::size_t size() const { return records_.size(); }
  Text operator[](std::size_t row) const;

  void push_back(const Text& text);
  StoredTexts subset(const RowList& rows) const;

 private:
  StoredStrings records_;
};

// From wherever they lie. Threads may read them together.
class Texts : public Indexed<Texts, Text> {
 public:
  Texts() = default;
  Texts(std::size_t count, std::function<Text(std::size_t)> make) : count_(count), make_(std::move(make)) {}
  // NOLINTBEGIN(google-explicit-constructor): it stands in for a span.
  Texts(const StoredTexts& texts) : Texts(texts.size(), [texts](std::size_t row) { return texts[row]; }) {}
  // These two must outlive it.
  Texts(std::span<const Text> texts) : Texts(texts.size(), [texts](std::size_t row) { return texts[row]; }) {}
  Texts(const std::vector<Text>& texts) : Texts(std::span(texts)) {}
  // NOLINTEND(google-explicit-constructor)

  std::size_t size() const { return count_; }
  Text operator[](std::size_t row) const { return make_(row); }

  Texts subset(const RowList& rows) const {
    return {rows.size(), [make = make_, rows](std::size_t row) { return make(rows[row]); }};
  }
  Texts range(std::size_t first, std::size_t count) const {
    return {count, [make = make_, first](std::size_t row) { return make(first + row); }};
  }
  Texts followed_by(const Texts& more) const {
    return {count_ + more.count_, [own = *this, more](std::size_t row) {
              return row < own.count_ ? own[row] : more[row - own.count_];
            }};
  }

 private:
  std::size_t count_ = 0;
  std::function<Text(std::size_t)> make_;
};

}  // namespace tamis::data
