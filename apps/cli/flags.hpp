// An option as a flag: its spelling and its values, and the flags that several commands share.
#pragma once

#include "command.hpp"

namespace tamis::cli {

std::string spelling(const Option& option);
// What the help shows after the flag.
std::string value_name(const Option& option);
bool is_switch(const Option& option);  // its value is "true" or "false"
bool takes_many(const Option& option);

// Called once for each value. Throws InputError with a message that can follow the flag's name.
void set_value(const Option& option, const std::string& word);

Option model_argument(std::string& model);
Option json_flag(bool& json);

// `groups` with that flag at the end of the first.
std::vector<OptionGroup> with_json(std::vector<OptionGroup> groups, bool& json);

}  // namespace tamis::cli
