// Parquet and Arrow: one file, or the shards of a data set one after another.
#include <algorithm>
#include <map>
#include <optional>

#include "base/notes.hpp"
#include "data/binary_file.hpp"
#include "data/derived_table.hpp"
#include "data/json_row.hpp"
#include "data/shards.hpp"
#include "data/spelling.hpp"
#include "data/table_formats.hpp"

namespace tamis::data {
namespace {

class ColumnarTable final : public Table {
 public:
  // `format` is `automatic` for listed shards, each of which shows its own.
  ColumnarTable(const fs::path& path, std::vector<Shard> shards, FileFormat format,
                const TableRequest& request)
      : Table(name_of_input(path), request.observer),
        shards_(std::move(shards)),
        format_(format),
        asked_for_(request.required) {
    first_ = open_shard();
    first_classes_ = classes_;
    for (const TypedColumn& column : first_) {
      add_column(column.name);
      types_.push_back(column.type);
      order_.push_back(order_.size());
    }
  }

  std::span<const CellType> types() const override { return types_; }

  std::span<const std::string> class_names(std::string_view column) const override {
    auto found = first_classes_.find(std::string(column));
    if (found == first_classes_.end() && column.find('.') != std::string_view::npos) {
      found = std::ranges::find_if(
          first_classes_, [&](const auto& one) { return column_key(one.first) == column_key(column); });
    }
    return found == first_classes_.end() ? std::span<const std::string>() : found->second;
  }

 private:
  // Returns its columns, those of its partition last.
  std::vector<TypedColumn> open_shard() {
    const Shard& shard = shards_[next_shard_++];
    std::vector<std::string> arguments{"read"};
    arguments.insert(arguments.end(), asked_for_.begin(), asked_for_.end());
    const bool listed = format_ == FileFormat::automatic;
    if (listed) require_as_listed(shard);
    file_.emplace(shard.file, listed ? binary_format_of(shard.file) : format_, arrow_command(arguments),
                  observer());
    if (listed) require_as_listed(shard);

    std::vector<TypedColumn> found;
    for (const std::string& item : file_->read_list())
      found.push_back({item.substr(1), static_cast<CellType>(item.front() - '0')});
    classes_.clear();
    for (const std::string& item : file_->read_list()) {
      const std::vector<std::string_view> words = split_at(item, std::string_view("\0", 1));
      classes_[std::string(words.front())].assign(words.begin() + 1, words.end());
    }
    partition_.clear();
    for (const auto& [key, value] : shard.partition) {
      if (std::ranges::count(found, key, &TypedColumn::name) > 0) continue;
      found.push_back({key});
      partition_.push_back(value);
    }
    const bool readable = std::ranges::all_of(found, is_utf8, &TypedColumn::name);
    if (!readable || !std::ranges::all_of(partition_, is_utf8))
      refuse_damaged(file_->name(), "a name is not UTF-8");
    return found;
  }

  static void require_as_listed(const Shard& shard) {
    struct stat now {};
    if (stat(shard.file.c_str(), &now) != 0 || !same_contents(shard.status, now))
      fail_changed(shard.file.string());
  }

  // A later shard may have the columns in another order.
  void match_columns(const std::vector<TypedColumn>& found) {
    const auto names_of = [](const std::vector<TypedColumn>& all) {
      std::vector<std::string> names(all.size());
      std::ranges::transform(all, names.begin(), &TypedColumn::name);
      return names;
    };
    const std::vector<std::string> names = names_of(found);
    const std::vector<std::string> wanted = names_of(first_);
    if (!std::ranges::is_permutation(names, wanted)) {
      refuse("{}: its columns are {}, but those of {} are {}; keep each data set in a folder of its own",
             file_->name(), quoted_list(names), shards_.front().file.string(), quoted_list(wanted));
    }
    for (std::size_t i = 0; i < names.size(); ++i)
      order_[i] = names == wanted ? i : std::ranges::find(wanted, names[i]) - wanted.begin();
    require_same_spellings(found);
  }

  // One value must not be "1" in this shard, and "true" or a class's name in another.
  void require_same_spellings(const std::vector<TypedColumn>& found) const {
    for (std::size_t i = 0; i < found.size(); ++i) {
      const CellType here = found[i].type;
      const CellType first = first_[order_[i]].type;
      // A column of nothing but nulls passes for text.
      if (here == CellType::text || first == CellType::text ||
          (here == CellType::boolean) == (first == CellType::boolean))
        continue;
      refuse("{}: column {} has booleans in only one of this and {}; cast it, and save it again",
             file_->name(), in_quotes(found[i].name), shards_.front().file.string());
    }
    if (classes_ != first_classes_) {
      refuse("{}: it does not name the same classes as {}; cast both to one ClassLabel, and save them again",
             file_->name(), shards_.front().file.string());
    }
  }

  bool read(Row& row) override {
    BinaryRow found;
    while (!file_->read(found)) {
      if (next_shard_ == shards_.size()) return false;
      match_columns(open_shard());
    }
    found.cells.insert(found.cells.end(), partition_.begin(), partition_.end());
    row = {.cells = std::vector<std::string>(order_.size()), .line = ++rows_};
    for (std::size_t i = 0; i < order_.size(); ++i) row.cells[order_[i]] = std::move(found.cells.at(i));
    for (const std::size_t column : found.nested) row.nested.push_back(order_[column]);
    for (const std::size_t column : found.binary) first_binary_.try_emplace(order_[column], row.line);
    return true;
  }

  void finish(Row& row) override {
    check_text_fields(*this, row, text_columns());
    for (const std::size_t column : text_columns()) {
      const auto binary = first_binary_.find(column);
      if (binary == first_binary_.end()) continue;
      refuse("{}: column {} holds bytes that are not UTF-8; decode it, or check @text", where(binary->second),
             in_quotes(columns()[column]));
    }
  }

  std::vector<Shard> shards_;
  FileFormat format_;
  std::vector<std::string> asked_for_;
  std::size_t next_shard_ = 0;
  std::optional<BinaryFile> file_;
  std::vector<TypedColumn> first_;
  std::map<std::string, std::vector<std::string>> classes_;  // of the open shard, by column or path
  std::map<std::string, std::vector<std::string>> first_classes_;
  std::vector<CellType> types_;
  std::vector<std::size_t> order_;  // the place of each of the open shard's columns
  std::vector<std::string> partition_;
  std::map<std::size_t, std::int64_t> first_binary_;  // by column, a row
  std::int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Table> open_columnar(const fs::path& file, FileFormat format, const TableRequest& request) {
  return std::make_unique<ColumnarTable>(file, std::vector{Shard{file}}, format, request);
}

std::unique_ptr<Table> open_shards(const fs::path& path, const TableRequest& request) {
  std::vector<Shard> shards = find_shards(path, request.observer);
  note(request.observer, "{}: reading {}{}", path.string(),
       shards.size() == 1 ? "" : counted(shards.size(), "shard") + ", from ", shards.front().file.string());
  return std::make_unique<ColumnarTable>(path, std::move(shards), FileFormat::automatic, request);
}

}  // namespace tamis::data
