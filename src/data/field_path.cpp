#include "data/field_path.hpp"

#include <algorithm>
#include <charconv>

#include "data/json_row.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

std::optional<std::int64_t> index_in(std::string_view step) {
  std::int64_t index = 0;
  const auto [stop, error] = std::from_chars(step.data(), step.data() + step.size(), index);
  return error == std::errc() && stop == step.data() + step.size() ? std::optional(index) : std::nullopt;
}

// NOLINTNEXTLINE(misc-no-recursion)
std::optional<Field> field_of_each(const Literal& list, Steps steps) {
  Field all{"[", /*nested=*/true};
  for (const Literal& item : list.items) {
    const std::optional<Field> one = find_field(item, steps);
    if (!one || one->cell.empty()) continue;
    if (all.cell.size() > 1) all.cell += ',';
    one->nested ? void(all.cell += one->cell) : append_list_item(all.cell, one->cell);
  }
  if (all.cell.size() == 1 && !list.items.empty()) return std::nullopt;
  all.cell += ']';
  return all;
}

// NOLINTNEXTLINE(misc-no-recursion)
void add_paths(const Literal& value, const std::string& path, std::vector<std::string>& paths) {
  constexpr std::size_t kEnough = 40;
  if (paths.size() == kEnough) return;
  if (value.kind == Literal::Kind::object) {
    for (const Literal& item : value.items) add_paths(item, path + "." + item.key, paths);
  } else if (value.items.empty()) {
    paths.push_back(path);
  } else {
    add_paths(value.items.front(), path + ".0", paths);
  }
}

}  // namespace

std::vector<std::string> path_steps(std::string_view path) {
  std::vector<std::string> steps;
  for (std::string_view step : split_at(path, ".")) {
    const std::size_t first = steps.size();
    for (std::size_t open = 0; step.ends_with(']') && (open = step.rfind('[')) != std::string_view::npos;) {
      const std::string_view index = step.substr(open + 1, step.size() - open - 2);
      if (!index_in(index) || steps.size() > kMaxNesting) break;
      steps.emplace(steps.begin() + static_cast<std::ptrdiff_t>(first), index);
      step = step.substr(0, open);
    }
    steps.emplace(steps.begin() + static_cast<std::ptrdiff_t>(first), step);
    if (steps.size() > kMaxNesting + 1) return {};
  }
  return steps;
}

std::optional<NameMatch> match_name(std::span<const std::string_view> names, Steps steps) {
  for (const bool exact : {true, false}) {
    std::optional<NameMatch> longest;
    std::string start;
    for (std::size_t count = 1; count <= steps.size(); ++count) {
      start.append(count == 1 ? "" : ".") += steps[count - 1];
      const auto found =
          exact ? std::ranges::find(names, start) : std::ranges::find(names, column_key(start), column_key);
      if (found != names.end()) longest = {static_cast<std::size_t>(found - names.begin()), count};
    }
    if (longest) return longest;
  }
  return std::nullopt;
}

Field field_of(const Literal& value) {
  if (value.is_nested()) return {std::string(value.source), /*nested=*/true};
  return {value.is_null() ? "" : value.text};
}

std::optional<Field> find_field(const Literal& value, Steps steps) {  // NOLINT(misc-no-recursion)
  if (steps.empty()) return field_of(value);
  if (value.kind == Literal::Kind::object) {
    std::vector<std::string_view> keys;
    for (const Literal& item : value.items) keys.emplace_back(item.key);
    const std::optional<NameMatch> match = match_name(keys, steps);
    return match ? find_field(value.items[match->index], steps.subspan(match->steps)) : std::nullopt;
  }
  if (value.kind != Literal::Kind::list || value.source == "{}") return std::nullopt;
  const std::optional<std::int64_t> index = index_in(steps.front());
  if (!index) return field_of_each(value, steps);
  const std::int64_t at = *index < 0 ? *index + std::ssize(value.items) : *index;
  if (at < 0 || at >= std::ssize(value.items)) return std::nullopt;
  return find_field(value.items[at], steps.subspan(1));
}

std::vector<std::string> paths_in(const Literal& value, const std::string& prefix) {
  std::vector<std::string> paths;
  add_paths(value, prefix, paths);
  return paths;
}

}  // namespace tamis::data
