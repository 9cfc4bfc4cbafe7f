// A command of the program: its options drive its parsing, its help and its recipe files.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tamis/option_table.hpp"

namespace tamis::cli {

class Console;

struct Command {
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<OptionGroup> groups;
  bool takes_recipe = false;
  std::function<void(Console&)> run;  // owns the settings that the flags write to
  TrainOptions* training = nullptr;   // among those settings, if the command trains
};

Command train_command();
Command eval_command();
Command predict_command();
Command explain_command();
Command attention_command();
Command audit_command();
Command quantize_command();
Command distill_command();
Command convert_command();
Command tokenize_command();
Command embed_command();
Command serve_command();
Command info_command();
Command selftest_command();
Command completion_command();

// What could stand as the last of `words`, which follow "tamis": one a line, with its help after a tab.
// Nothing means a file's name.
std::string completions(std::span<const Command> commands, std::vector<std::string> words);

// Sets the command's flags from the words after its name. Returns its help if that was asked for, else
// nothing.
std::string parse_arguments(const Command& command, std::span<const std::string> words);

// A TOML file's values by key, each spelled as on the command line.
std::map<std::string, std::vector<std::string>> read_recipe(const std::string& path);

}  // namespace tamis::cli
