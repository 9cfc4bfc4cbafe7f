// Writes the rows that it is sent as Parquet, a row group at a time.
#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "data/workers/arrow_worker.hpp"
#include "tamis/column.hpp"

namespace tamis::data {
namespace {

// Arrow's own stream asks the descriptor for its position, which a pipe does not have.
class Sink final : public arrow::io::OutputStream {
 public:
  // NOLINTBEGIN(readability-identifier-naming)
  arrow::Status Write(const void* data, std::int64_t bytes) override {
    for (std::int64_t done = 0; done < bytes;) {
      const ssize_t count = ::write(kWorkersFile, static_cast<const char*>(data) + done, bytes - done);
      if (count < 0) return arrow::Status::IOError(std::generic_category().message(errno));
      done += count;
    }
    written_ += bytes;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return written_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  // NOLINTEND(readability-identifier-naming)
  bool closed() const override { return false; }

 private:
  std::int64_t written_ = 0;
};

std::shared_ptr<arrow::Field> field_of(const nlohmann::json& column) {  // NOLINT(misc-no-recursion)
  const std::map<CellType, std::shared_ptr<arrow::DataType>> types{
      {CellType::text, arrow::utf8()},      {CellType::boolean, arrow::boolean()},
      {CellType::int32, arrow::int32()},    {CellType::int64, arrow::int64()},
      {CellType::uint64, arrow::uint64()},  {CellType::float32, arrow::float32()},
      {CellType::float64, arrow::float64()}};
  arrow::FieldVector fields;
  for (const nlohmann::json& field : column.at("fields")) fields.push_back(field_of(field));
  auto type = fields.empty() ? types.at(column.at("type").get<CellType>()) : arrow::struct_(fields);
  for (int i = 0; i < column.at("lists").get<int>(); ++i) type = arrow::list(type);
  return arrow::field(column.at("name").get<std::string>(), type);
}

std::string cell_json(const std::string& cell, arrow::Type::type type) {
  if (type == arrow::Type::STRING)
    return nlohmann::json(cell).dump(-1, ' ', /*ensure_ascii=*/false,
                                     nlohmann::json::error_handler_t::replace);
  if (type == arrow::Type::BOOL && (cell == "0" || cell == "1")) return cell == "1" ? "true" : "false";
  if (cell == "inf" || cell == "-inf") return cell == "inf" ? "Inf" : "-Inf";
  return cell.empty() || cell.ends_with("nan") ? "null" : cell;
}

}  // namespace

void write_rows() {
  constexpr std::size_t kGroupBytes = std::size_t{32} << 20U;
  send_frame(Tag::end);
  arrow::FieldVector fields;
  for (Frame frame; (frame = receive_frame()).tag != Tag::end;)
    fields.push_back(field_of(nlohmann::json::parse(frame.bytes)));
  const auto schema = arrow::schema(fields);
  parquet::WriterProperties::Builder properties;
  properties.compression(parquet::Compression::SNAPPY)->enable_page_checksum();
  const auto writer = value_of(parquet::arrow::FileWriter::Open(
      *schema, arrow::default_memory_pool(), std::make_shared<Sink>(), properties.build()));

  std::vector<std::string> lists(fields.size());  // each column's cells, as a JSON list that is not closed
  std::size_t bytes = 0;
  const auto write_group = [&] {
    if (std::exchange(bytes, 0) == 0) return;
    std::vector<std::shared_ptr<arrow::Array>> arrays;
    for (std::size_t i = 0; i < fields.size(); ++i)
      arrays.push_back(
          value_of(arrow::json::ArrayFromJSONString(fields[i]->type(), std::exchange(lists[i], {}) + ']')));
    const auto table = arrow::Table::Make(schema, arrays);
    require(writer->WriteTable(*table, table->num_rows()));
  };
  std::size_t column = 0;
  for (Frame frame; (frame = receive_frame()).tag != Tag::end;) {
    if (frame.tag == Tag::row) {
      column = 0;
      if (bytes > kGroupBytes) write_group();
      continue;
    }
    std::string& list = lists.at(column);
    const std::string json = cell_json(frame.bytes, fields[column++]->type()->id());
    list.append(list.empty() ? "[" : ",").append(json);
    bytes += json.size() + 1;
  }
  write_group();
  require(writer->Close());
}

}  // namespace tamis::data
