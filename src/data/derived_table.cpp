#include "data/derived_table.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "data/columns.hpp"
#include "data/exports.hpp"
#include "data/limits.hpp"

namespace tamis::data {
namespace {

struct ColumnPath {
  std::string name;
  std::size_t column = 0;
  std::vector<std::string> steps;  // inside its cells
  bool required = false;
};

// The names that are no column's, but start with one.
std::vector<ColumnPath> paths_asked_for(const Table& table, const TableRequest& request) {
  const std::vector<std::string_view> columns(table.columns().begin(), table.columns().end());
  std::vector<ColumnPath> paths;
  for (const std::vector<std::string>* names : {&request.required, &request.preferred}) {
    for (const std::string& name : *names) {
      const std::vector<std::string> steps = path_steps(name);
      if (steps.size() < 2 || find_column(table, name) ||
          std::ranges::count(paths, name, &ColumnPath::name) > 0)
        continue;
      std::optional<NameMatch> match = match_name(columns, steps);
      if (const auto numbered = match ? std::nullopt : find_column(table, steps[0])) match = {*numbered, 1};
      if (!match) continue;
      const Steps inside = Steps(steps).subspan(match->steps);
      paths.push_back({name, match->index, {inside.begin(), inside.end()}, names == &request.required});
    }
  }
  return paths;
}

}  // namespace

class DerivedTable final : public Table {
 public:
  DerivedTable(std::unique_ptr<Table> table, std::span<const ColumnPath> paths, const TableRequest& request)
      : Table(table->name()), inner_(std::move(table)), own_(inner_->columns().size()) {
    look_ahead();
    derived_ = exported_columns(*inner_, ahead_, request);
    for (const ColumnPath& path : paths) add_path(path);
    for (const std::string& column : inner_->columns()) add_column(column);
    for (const DerivedColumn& column : derived_) add_column(column.name);
    // Whoever asks which columns are labels must see the rows that made them.
    while (!ahead_.empty()) DerivedTable::read(sample_.emplace_back());
  }

  bool is_in_memory() const override { return inner_->is_in_memory(); }
  std::span<const CellType> types() const override { return inner_->types(); }
  std::span<const std::string> class_names(std::string_view column) const override {
    return inner_->class_names(column);
  }
  bool is_plain_lines() const override { return inner_->is_plain_lines(); }
  bool holds_tags() const override { return inner_->holds_tags(); }
  bool has_decimal_commas() const override { return inner_->has_decimal_commas(); }
  void report() override { inner_->report(); }

 private:
  // It never waits on a pipe for more than one row.
  void look_ahead() {
    constexpr std::size_t kRows = 2000;
    constexpr std::size_t kBytes = std::size_t{4} << 20U;
    Row row;
    for (std::size_t bytes = 0; ahead_.size() < kRows && bytes < kBytes &&
                                (ahead_.empty() || inner_->row_ready()) && inner_->read(row);) {
      for (const std::string& cell : row.cells) bytes += cell.size() + sizeof(std::string);
      ahead_.push_back(std::exchange(row, {}));
    }
  }

  void add_path(const ColumnPath& path) {
    if (std::ranges::count(derived_, path.name, &DerivedColumn::name) > 0) return;
    DerivedColumn column = column_of_field(*inner_, path.name, path.column, path.steps);
    // An empty list has every field.
    if (ahead_.empty() || std::ranges::any_of(ahead_, [&](const Row& row) {
          return column.field(row).value_or(Field{"[]"}).cell != "[]";
        })) {
      derived_.push_back(std::move(column));
      return;
    }
    for (const Row& row : ahead_) {
      const std::optional<Literal> value =
          path.required ? parse_literal(row.cells[path.column]) : std::nullopt;
      if (!value || value->items.empty()) continue;
      refuse("{}: no field {} in the first {}; that column has {}", name(), in_quotes(path.name),
             counted(ahead_.size(), "row"), quoted_list(paths_in(*value, inner_->columns()[path.column])));
    }
  }

  // The derived cells go before any that spill past the last column, which finish() may yet join up.
  bool read(Row& row) override {
    if (!ahead_.empty()) {
      row = std::move(ahead_.front());
      ahead_.pop_front();
    } else if (row = {}; !inner_->read(row)) {
      return false;
    }
    std::vector<std::string> cells;
    for (const DerivedColumn& column : derived_) {
      std::optional<Field> field = column.field(row);
      if (!field) row.missing.push_back(own_ + cells.size());
      if (field && field->nested) row.nested.push_back(own_ + cells.size());
      cells.push_back(field ? std::move(field->cell) : "");
    }
    row.cells.insert(first_derived(row), std::move_iterator(cells.begin()), std::move_iterator(cells.end()));
    return true;
  }

  void finish(Row& row) override {
    Columns own_texts;
    Columns derived_texts;
    for (const std::size_t column : text_columns())
      (column < own_ ? own_texts : derived_texts).push_back(column);
    check_text_fields(*this, row, derived_texts);
    const auto first = first_derived(row);
    const auto last = first + std::ssize(derived_);
    std::vector<std::string> cells{std::move_iterator(first), std::move_iterator(last)};
    row.cells.erase(first, last);
    inner_->set_text_columns(std::move(own_texts), takes_words());
    inner_->finish(row);
    std::ranges::move(cells, std::back_inserter(row.cells));
  }

  std::vector<std::string>::iterator first_derived(Row& row) const {
    return row.cells.begin() + static_cast<std::ptrdiff_t>(own_);
  }

  bool row_ready() override { return !ahead_.empty() || inner_->row_ready(); }

  std::unique_ptr<Table> inner_;
  std::size_t own_;  // how many columns it has
  std::deque<Row> ahead_;
  std::vector<DerivedColumn> derived_;
};

std::optional<Literal> nested_cell(const Table& table, const Row& row, std::size_t column) {
  std::optional<Literal> value = parse_literal(row.cells[column]);
  if (!value && std::ranges::count(row.nested, column) > 0) {
    refuse(
        "{}: {} holds more than the limit of {} values, or is nested deeper than {}; keep only what is "
        "needed",
        table.where(row.line), in_quotes(table.columns()[column]), kMaxCellValues, kMaxNesting);
  }
  return value;
}

DerivedColumn column_of_field(const Table& table, std::string name, std::size_t column, Steps steps) {
  return {std::move(name),
          [&table, column, inside = std::vector(steps.begin(), steps.end())](const Row& row) {
            const std::optional<Literal> value = nested_cell(table, row, column);
            return value ? find_field(*value, inside) : std::nullopt;
          }};
}

std::unique_ptr<Table> with_derived_columns(std::unique_ptr<Table> table, const TableRequest& request) {
  const std::vector<ColumnPath> paths = paths_asked_for(*table, request);
  if (paths.empty() && !may_be_nested_export(*table, request)) return table;
  return std::make_unique<DerivedTable>(std::move(table), paths, request);
}

void check_text_fields(const Table& table, const Row& row, std::span<const std::size_t> text_columns) {
  for (const std::size_t column : text_columns) {
    const std::string& name = table.columns()[column];
    if (std::ranges::count(row.missing, column) > 0) {
      refuse("{}: the row has no key {}; add it, with \"\" for an empty text", table.where(row.line),
             in_quotes(name));
    }
    if (std::ranges::count(row.nested, column) == 0) continue;
    const Literal value = nested_cell(table, row, column).value_or(Literal());
    if (table.takes_words() && is_flat_list(value)) continue;
    refuse("{}: {} holds a list or an object, not a text; give @text a path into it, such as {}",
           table.where(row.line), in_quotes(name), quoted_list(paths_in(value, name)));
  }
}

}  // namespace tamis::data
