// A child process that holds a format's library. Nothing of that library enters this process, where it could
// meet another version of itself, and a file that crashes it gives an error.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "data/frames.hpp"

namespace tamis::data {

struct WorkerCommand {
  std::vector<std::string> words;
  std::string needs;  // "X needs ...; install it", for when it does not start
};

// tamis-arrow, for Parquet and Arrow files.
WorkerCommand arrow_command(std::vector<std::string> arguments);

// Python with openpyxl, for workbooks.
WorkerCommand workbook_command();

class Worker {
 public:
  // `name` is what messages call `file`. `check` is called between receiving bytes and using them.
  Worker(const WorkerCommand& command, int file, std::string name, std::function<void()> check = {});
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Both throw the worker's refusal or failure, or that it has ended.
  void send(std::string_view frames);
  Frame receive();

 private:
  void hold(std::size_t bytes);
  [[noreturn]] void report_ending();

  std::string name_;
  std::string needs_;
  std::function<void()> check_;
  Descriptor socket_;
  Descriptor errors_;  // its standard error
  pid_t id_ = 0;
  std::string received_;
  std::size_t start_ = 0;
};

}  // namespace tamis::data
