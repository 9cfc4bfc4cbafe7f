// The program's commands, and their options as flags: those drive parsing, help, completion and recipe files.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "console.hpp"
#include "tamis/option_table.hpp"

namespace tamis::cli {

struct Usage {
  std::string examples;
  std::vector<OptionGroup> groups;
  bool takes_recipe = false;
  TrainOptions* training = nullptr;  // if the command trains; it is given the cluster
};

// Sets the options' fields. False if only the help or completions were wanted: the command must then return,
// so it does nothing before this call but declare its options.
using Parser = std::function<bool(const Usage& usage)>;
using Run = void(const Parser& parse, Console& console);

struct Command {
  std::string name;
  Run* run;
  std::string summary;
  bool trains = false;
};

Run train_command, eval_command, predict_command, explain_command, attention_command, audit_command,
    quantize_command, distill_command, convert_command, tokenize_command, embed_command, serve_command,
    info_command, calibrate_command, select_command, selftest_command, completion_command;

// What could stand as the last of `words`, which follow "tamis": one a line, with its help after a tab.
// Nothing means a file's name.
std::string completions(std::span<const Command> commands, std::vector<std::string> words, Console& console);

// Sets the command's flags from the words after its name. Returns its help if that was asked for, else
// nothing.
std::string parse_arguments(const Command& command, const Usage& usage, std::span<const std::string> words);

// A TOML file's values by key, each spelled as on the command line.
std::map<std::string, std::vector<std::string>> read_recipe(const std::string& path);

std::string spelling(const Option& option);
// What the help shows after the flag.
std::string value_name(const Option& option);
bool is_switch(const Option& option);  // its value is "true" or "false"
bool takes_many(const Option& option);

// Called once for each value. `where` names the flag, or the recipe's key, in a refusal.
void set_value(const Option& option, const std::string& word, const std::string& where);

Option model_argument(std::string& model);
Option json_flag(bool& json);

// `groups` with that flag at the end of the first.
std::vector<OptionGroup> with_json(std::vector<OptionGroup> groups, bool& json);
OptionGroup without(OptionGroup group, std::string_view option);

}  // namespace tamis::cli
