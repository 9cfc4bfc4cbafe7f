#include "data/json_shape.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "data/column_names.hpp"
#include "data/field_path.hpp"
#include "data/json_scan.hpp"
#include "data/limits.hpp"

namespace tamis::data {
namespace {

std::string_view past_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kJsonSpace), text.size()));
}

struct Member {
  std::string key;
  std::string_view value;  // the last one's may be cut off

  bool is_object() const { return value.starts_with('{'); }
  bool is_list() const { return value.starts_with('['); }
  bool is_list_of(char opener) const { return is_list() && past_space(value.substr(1)).starts_with(opener); }
};

using Members = std::vector<Member>;

std::string_view cut_value(std::string_view& text) {
  text = past_space(text);
  const std::string_view value = text.substr(0, ValueScanner().scan(text).value_or(text.size()));
  text = past_space(text.substr(value.size()));
  return value;
}

// The first few, as far as the text goes and is well formed.
Members members_of(std::string_view object) {
  constexpr std::size_t kEnough = 1000;
  Members members;
  while (members.size() < kEnough && object.starts_with(members.empty() ? '{' : ',')) {
    object.remove_prefix(1);
    const std::optional<Literal> key = parse_literal(fmt::format("[{}]", cut_value(object)));
    if (!key || key->items.size() != 1 || !object.starts_with(':')) break;
    object.remove_prefix(1);
    members.push_back({key->items[0].text, cut_value(object)});
  }
  return members;
}

class ShapeFinder {
 public:
  ShapeFinder(std::string_view object, const TableRequest& request)
      : members_(members_of(object)), names_(request.required), tagged_(request.tagged == true) {
    names_.insert(names_.end(), request.preferred.begin(), request.preferred.end());
  }

  JsonShape find() const {
    if (members_.empty() || std::ranges::any_of(members_, [&](const Member& one) { return shows_row(one); }))
      return {};
    if (std::ranges::all_of(members_, &Member::is_object)) return {kind_of_objects()};
    const Member* data = member("data");
    if (data != nullptr && data->is_object()) return {};
    // The reader refuses a second list like the first.
    if (std::ranges::count_if(members_, [&](const Member& one) { return holds_texts(one); }) > 1)
      data = nullptr;
    const auto is_cells = [&](const Member& one) {
      return one.is_list() && !one.is_list_of('{') && is_text(one.key);
    };
    const bool split = data != nullptr && member("columns") != nullptr;
    if (!split && std::ranges::all_of(members_, &Member::is_list) && std::ranges::any_of(members_, is_cells))
      return {JsonShape::Kind::by_column};
    if (data != nullptr && data->is_list() &&
        (split || member("index") != nullptr || data->is_list_of('{') || members_.size() == 1))
      return {JsonShape::Kind::wrapped, data->key, column_names()};
    const auto has_prose = [](const Member& one) {
      return one.value.starts_with('"') && is_prose(one.value);
    };
    auto rows = std::ranges::find_if(members_, [&](const Member& one) { return holds_texts(one); });
    if (rows == members_.end())
      rows = std::ranges::find_if(members_, [](const Member& one) { return one.is_list_of('{'); });
    if (rows != members_.end() &&
        (std::ranges::none_of(members_, has_prose) || count_known(first_row_of(*rows)) > 1))
      return {JsonShape::Kind::wrapped, rows->key};
    if (members_.size() > 1 && std::ranges::all_of(members_, &Member::is_list))
      return {JsonShape::Kind::by_column};
    // A pandas Series of texts.
    const bool series =
        members_.size() > 2 && are_numbered(members_) &&
        std::ranges::all_of(members_, [](const Member& one) { return one.value.starts_with('"'); });
    return {series ? JsonShape::Kind::by_index : JsonShape::Kind::rows};
  }

 private:
  const Member* member(std::string_view key) const {
    const auto found = std::ranges::find(members_, key, &Member::key);
    return found == members_.end() ? nullptr : &*found;
  }

  bool is_named(const std::string& key) const {
    return std::ranges::count(names_, column_key(key), column_key) > 0 && !parse_number(key);
  }
  bool is_text(const std::string& key) const { return is_text_name(column_key(key)) || is_named(key); }

  std::ptrdiff_t count_known(const Members& members) const {
    return std::ranges::count_if(
        members, [&](const Member& one) { return is_usual_name(column_key(one.key)) || is_named(one.key); });
  }

  static Members first_row_of(const Member& list) { return members_of(past_space(list.value.substr(1))); }

  bool holds_texts(const Member& list) const {
    return list.is_list_of('{') &&
           std::ranges::any_of(first_row_of(list), [&](const Member& one) { return is_text(one.key); });
  }

  static bool are_numbered(const Members& members) {
    return std::ranges::all_of(members, [](const Member& one) { return parse_number(one.key).has_value(); });
  }

  // It is a text or a list of words, or a path that was asked for leads through it.
  bool shows_row(const Member& one) const {
    if (tagged_ && one.is_list_of('"') && is_one_of(column_key(one.key), "tokens words")) return true;
    if (!one.is_object() && !one.is_list()) {
      // Beside the rows, a "comment" or a "message" is about the file.
      const Member* data = member("data");
      return one.key == "text" || (is_text(one.key) && (data == nullptr || !holds_texts(*data)));
    }
    return std::ranges::any_of(names_, [&](const std::string& name) {
      const std::vector<std::string> steps = path_steps(name);
      if (steps.size() < 2 || steps[0] != one.key) return false;
      const std::optional<Literal> value = parse_literal(one.value);
      const std::optional<Field> field = value ? find_field(*value, Steps(steps).subspan(1)) : std::nullopt;
      return field && !field->nested;
    });
  }

  // Either the outer keys or the inner ones name the columns.
  JsonShape::Kind kind_of_objects() const {
    const Members inner = members_of(members_[0].value);
    if (inner.empty()) return JsonShape::Kind::by_column;
    const Members second = members_.size() > 1 ? members_of(members_[1].value) : Members();
    const auto is_inner = [&](const Member& one) {
      return std::ranges::count(inner, one.key, &Member::key) > 0;
    };
    if (member("data") != nullptr && !are_numbered(inner) && std::ranges::none_of(second, is_inner))
      return JsonShape::Kind::rows;
    const auto evidence = [&](const Members& names, const Members& rows) {
      return std::tuple(count_known(names), are_numbered(rows), rows.size());
    };
    return evidence(inner, members_) > evidence(members_, inner) ? JsonShape::Kind::by_index
                                                                 : JsonShape::Kind::by_column;
  }

  std::vector<std::string> column_names() const {
    const Member* columns = member("columns");
    const Literal list = parse_literal(columns != nullptr ? columns->value : "").value_or(Literal());
    std::vector<std::string> names;
    for (const Literal& name : list.items) names.push_back(field_of(name).cell);
    return names;
  }

  Members members_;
  std::vector<std::string> names_;
  bool tagged_;
};

}  // namespace

JsonShape find_json_shape(Input& input, const TableRequest& request) {
  const auto look_further = [&] { return input.held().size() <= kMaxRowBytes && input.fill(); };
  ValueScanner scanner;
  std::optional<std::size_t> size;
  while (!(size = scanner.scan(input.held())) && look_further()) {
  }
  JsonShape shape =
      ShapeFinder(input.held().substr(0, size.value_or(std::string_view::npos)), request).find();
  if (shape.kind == JsonShape::Kind::rows || !size) return shape;
  while (past_space(input.held().substr(*size)).empty() && look_further()) {
  }
  return past_space(input.held().substr(*size)).empty() ? shape : JsonShape();
}

}  // namespace tamis::data
