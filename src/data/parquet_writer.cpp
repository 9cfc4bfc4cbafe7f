// Hands rows to the worker that writes Parquet.
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "data/worker.hpp"
#include "tamis/writer.hpp"

namespace tamis {
namespace {

Json column_json(const TypedColumn& column) {  // NOLINT(misc-no-recursion)
  Json fields = Json::array();
  for (const TypedColumn& field : column.fields) fields.push_back(column_json(field));
  return {{"name", column.name}, {"type", column.type}, {"lists", column.lists}, {"fields", fields}};
}

}  // namespace

struct ParquetWriter::State {
  State(int descriptor, std::string name)
      : worker(data::arrow_command({"write"}), descriptor, std::move(name)) {}

  data::Worker worker;
  std::size_t columns = 0;
  std::string frames;
};

ParquetWriter::ParquetWriter(int descriptor, std::string name)
    : state_(std::make_unique<State>(descriptor, std::move(name))) {
  state_->worker.receive();  // it has started
}

ParquetWriter::ParquetWriter(ParquetWriter&&) noexcept = default;
ParquetWriter& ParquetWriter::operator=(ParquetWriter&&) noexcept = default;
ParquetWriter::~ParquetWriter() = default;

void ParquetWriter::begin(std::span<const TypedColumn> columns) {
  for (const TypedColumn& column : columns) {
    append_frame(state_->frames, data::Tag::column,
                 column_json(column).dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace));
  }
  append_frame(state_->frames, data::Tag::end);
  state_->columns = columns.size();
}

void ParquetWriter::write(std::span<const std::string> cells) {
  constexpr std::size_t kBlock = std::size_t{1} << 16U;
  if (cells.size() != state_->columns)
    refuse("a row has {} for {}", counted(cells.size(), "cell"), counted(state_->columns, "column"));
  for (const std::string& cell : cells) append_frame(state_->frames, data::Tag::value, cell);
  append_frame(state_->frames, data::Tag::row);
  if (state_->frames.size() < kBlock) return;
  state_->worker.send(state_->frames);
  state_->frames.clear();
}

void ParquetWriter::finish() {
  append_frame(state_->frames, data::Tag::end);
  state_->worker.send(state_->frames);
  state_->worker.receive();
}

}  // namespace tamis
