// The rows of a JSON file one by one, however it lays them out.
#pragma once

#include <memory>

#include "data/json_row.hpp"
#include "data/table.hpp"

namespace tamis::data {

struct JsonRecord {
  std::vector<JsonField> fields;
  std::int64_t line = 0;
};

class JsonRecords {
 public:
  JsonRecords() = default;
  JsonRecords(const JsonRecords&) = delete;
  JsonRecords& operator=(const JsonRecords&) = delete;
  virtual ~JsonRecords() = default;

  virtual bool next(JsonRecord& record) = 0;

  // Whether the rows stand on their own, so that a program may send one and wait for its answer.
  virtual bool may_pause() const { return false; }
};

// `input` must outlive them. With `lines`, a list at the start is a row unless it holds objects. A frame's
// index becomes the column "index" if that is asked for.
std::unique_ptr<JsonRecords> open_json_records(Input& input, bool lines, const TableRequest& request);

}  // namespace tamis::data
