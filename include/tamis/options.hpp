// Settings that several parts of the interface share. A zero or an empty value means "choose for me".
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>
#include "tamis/task.hpp"

namespace tamis {

class Observer;

enum class Precision {
  automatic,  // bf16 where the device has it, else int16 where that outruns f32, else f32
  f32,
  bf16,
  // For prediction. A float model is quantized as it loads, with no check of its accuracy; see quantize().
  int8,
  int16,  // on the processor: each vector of a matmul is scaled to 16 bits
};

enum class Device {
  automatic,  // a CUDA device if there is one and it passes a quick check, else the processor
  cpu,
  reference,  // plain loops in double precision: very slow, for checking the others
  cuda,
};

struct RuntimeOptions {
  Precision precision = Precision::automatic;
  Device device = Device::automatic;
  int threads = 0;  // 0: every core that affinity and the cgroup allow
};

// What becomes of a row with more tokens than the length limit.
enum class LongText {
  head,       // its beginning is kept
  head_tail,  // a quarter of the limit goes to its beginning, the rest to its end
  windows,    // overlapping windows are scored, and their logits averaged
};

// How a model is found and run. A model's name is a folder or a Hub name such as "FacebookAI/roberta-base".
struct LoadOptions {
  std::string revision;  // a Hub branch, tag or commit; empty: main
  int max_length = 0;    // tokens kept of each row; 0: what the model was trained with, else its limit
  std::optional<LongText> long_text;  // unset: as the model was trained, else head
  RuntimeOptions runtime;
  Observer* observer = nullptr;  // used during the call only
  int max_windows = 0;           // with LongText::windows; 0: as the model was trained, else 8
  std::optional<Task> task;      // what the logits mean, for a folder that does not say or says wrongly
};

enum class FileFormat { automatic, csv, tsv, jsonl, json, fasttext, lines, parquet, arrow, xlsx, conll };

// Rows that the caller holds. Cells are UTF-8, and are read as a CSV file's would be.
struct MemoryTable {
  struct Column {
    std::string name;
    std::vector<std::string> cells;  // one a row
  };

  std::string name;  // given in place of a file's path, and used in messages
  std::vector<Column> columns;
};

// How a file of rows is read. A column is given by its name, or by its number counted from 1.
struct TableOptions {
  std::vector<std::string> text;   // one column, or two for a pair
  std::vector<std::string> label;  // the label's column, or one column for each label
  std::string by;                  // metrics are also given for each value of this column
  std::string encoding;            // any name that iconv knows; empty: UTF-8
  FileFormat format = FileFormat::automatic;
  bool header = true;  // false: the first row is data
  // A path that is the name of one of these means its rows, and no file is opened.
  std::vector<std::shared_ptr<const MemoryTable>> in_memory;
  std::string quote;  // the character that encloses a cell of CSV or TSV; empty: a double quote
  std::string sheet;  // of a workbook, by name or by number from 1; empty: the one that has rows
  std::vector<std::string> skip_label;  // rows with one of these label cells are left out
};

}  // namespace tamis
