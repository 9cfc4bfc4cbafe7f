// Lists that have an item for each row, and so lie in a Store. Copies share it until one of them is changed.
// A span or a view that one gives is valid until it is next changed.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <array>
#include "base/index_iterator.hpp"
#include "base/store.hpp"

namespace tamis {

template <class T>
class Stored : public Indexed<Stored<T>, T> {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Stored() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands in for a vector.
  Stored(std::span<const T> items) { append(items); }
  Stored(const std::vector<T>& items) { append(std::span(items)); }
  Stored(std::initializer_list<T> items) { append(std::span(items)); }
  // NOLINTEND(google-explicit-constructor)

  static Stored zeros(std::size_t count) {
    Stored items;
    items.grow(count);
    return items;
  }

  std::size_t size() const { return store_ ? store_->size() / sizeof(T) : 0; }
  T operator[](std::size_t index) const {
    T item{};
    read(index, std::span(&item, 1));
    return item;
  }
  // Out of order, it is far cheaper than a view.
  void read(std::size_t first, std::span<T> items) const {
    if (!items.empty()) store_->read(first * sizeof(T), items.size_bytes(), items.data());
  }
  std::span<const T> view(std::size_t first, std::size_t count) const {
    return {count == 0 ? nullptr : place(first, count), count};
  }
  std::vector<T> to_vector() const {
    std::vector<T> items;
    items.reserve(size());
    in_pieces([&](std::span<const T> piece) { items.insert(items.end(), piece.begin(), piece.end()); });
    return items;
  }

  // Calls `use` with spans that make up the whole, in order.
  template <class Use>
  void in_pieces(const Use& use) const {
    for (std::size_t first = 0; first < size(); first += kPiece)
      use(view(first, std::min(kPiece, size() - first)));
  }

  // The runs of `width` items that have these numbers. An empty list stays so.
  Stored subset(const Stored<std::size_t>& rows, std::size_t width = 1) const {
    Stored part;
    if (this->empty()) return part;
    part.reserve(rows.size() * width);
    for (const std::size_t row : rows) part.append(view(row * width, width));
    return part;
  }

  std::span<T> edit(std::size_t first, std::size_t count) {
    own();
    return {place(first, count), count};
  }
  T& edit(std::size_t index) { return edit(index, 1).front(); }

  void reserve(std::size_t count) { own().reserve(count * sizeof(T)); }
  // By so many zeros.
  void grow(std::size_t more) { own().grow(more * sizeof(T)); }
  void push_back(const T& item) { append(std::span(&item, 1)); }
  void append(std::span<const T> items) {
    std::size_t end = size();
    grow(items.size());
    for (std::size_t count = 0; !items.empty(); items = items.subspan(count), end += count) {
      count = std::min(kPiece, items.size());
      std::copy_n(items.data(), count, place(end, count));
    }
  }

 private:
  static constexpr std::size_t kPiece = Store::kResidentBytes / 4 / sizeof(T);

  T* place(std::size_t first, std::size_t count) const {
    return reinterpret_cast<T*>(store_->at(first * sizeof(T), count * sizeof(T)));
  }

  Store& own() {
    if (store_.use_count() == 1) return *store_;
    const Stored shared = *this;
    store_ = std::make_shared<Store>();
    shared.in_pieces([&](std::span<const T> piece) { append(piece); });
    return *store_;
  }

  std::shared_ptr<Store> store_;
};

// Row numbers.
using RowList = Stored<std::size_t>;

inline RowList all_rows(std::size_t count) {
  RowList rows;
  for (std::size_t row = 0; row < count; ++row) rows.push_back(row);
  return rows;
}

// Lists of different lengths, end to end. Each is given as a `View`.
template <class T, class View = std::span<const T>>
class Ragged : public Indexed<Ragged<T, View>, View> {
 public:
  Ragged() = default;
  template <class List>
  Ragged(const std::vector<List>& lists) {  // NOLINT(google-explicit-constructor): it stands in for a vector.
    for (const List& list : lists) push_back(list);
  }

  std::size_t size() const { return ends_.size(); }
  View operator[](std::size_t index) const {
    const auto [first, end] = bounds(index);
    return {items_.view(first, end - first).data(), end - first};
  }
  // As a string or a vector. Out of order, it is far cheaper than a view.
  template <class List>
  List copy(std::size_t index) const {
    const auto [first, end] = bounds(index);
    List list(end - first, T{});
    items_.read(first, list);
    return list;
  }

  const Stored<T>& items() const { return items_; }
  // Of a list among items(). `index` may be size().
  std::size_t start(std::size_t index) const { return index == 0 ? 0 : ends_[index - 1]; }

  // As in Stored.
  Ragged subset(const RowList& rows, std::size_t width = 1) const {
    Ragged part;
    if (this->empty()) return part;
    for (const std::size_t row : rows) {
      for (std::size_t i = 0; i < width; ++i) part.push_back((*this)[row * width + i]);
    }
    return part;
  }

  void push_back(View list) {
    items_.append(list);
    ends_.push_back(items_.size());
  }

 private:
  std::array<std::size_t, 2> bounds(std::size_t index) const {
    std::array<std::size_t, 2> both{};
    index == 0 ? ends_.read(0, std::span(both).last(1)) : ends_.read(index - 1, both);
    return both;
  }

  Stored<T> items_;
  Stored<std::size_t> ends_;
};

using StoredStrings = Ragged<char, std::string_view>;

}  // namespace tamis
