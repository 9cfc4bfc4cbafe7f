// The parts of tamis-arrow, the program that reads and writes Parquet and Arrow files for the library.
#pragma once

#include <arrow/result.h>

#include <span>
#include <stdexcept>
#include <string>

#include "data/frames.hpp"

namespace tamis::data {

// Its message is passed on as it is. Any other exception is one of Arrow's complaints.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T value_of(arrow::Result<T> result) {
  require(result.status());
  return std::move(result).ValueUnsafe();
}

// Both end the program once the library has gone. An `end` is sent at once.
void send_frame(Tag tag, std::string_view bytes = {});
Frame receive_frame();

// `asked_for` are the columns that the user named.
void read_rows(std::span<const std::string> asked_for);
void write_rows();

}  // namespace tamis::data
