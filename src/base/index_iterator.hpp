// An iterator for any list that has size() and gives its items by value through operator[].
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>

namespace tamis {

template <class List, class Item>
class IndexIterator {
 public:
  using value_type = Item;
  using reference = Item;
  using pointer = void;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::forward_iterator_tag;

  IndexIterator() = default;
  IndexIterator(const List* list, std::size_t index) : list_(list), index_(index) {}

  Item operator*() const { return (*list_)[index_]; }
  IndexIterator& operator++() { return *this = {list_, index_ + 1}; }
  IndexIterator operator++(int) { return {list_, index_++}; }
  bool operator==(const IndexIterator&) const = default;

 private:
  const List* list_ = nullptr;
  std::size_t index_ = 0;
};

// What such a list has in common with the standard containers. `List` derives from it.
template <class List, class Item>
class Indexed {
 public:
  using value_type = Item;
  using const_iterator = IndexIterator<List, Item>;

  const_iterator begin() const { return {&list(), 0}; }
  const_iterator end() const { return {&list(), list().size()}; }
  bool empty() const { return list().size() == 0; }
  Item front() const { return list()[0]; }
  Item back() const { return list()[list().size() - 1]; }

  friend bool operator==(const List& one, const List& other) {
    return one.size() == other.size() && std::equal(one.begin(), one.end(), other.begin());
  }

 private:
  const List& list() const { return static_cast<const List&>(*this); }
};

}  // namespace tamis
