// Applies a command line, and the recipe that it names, to a command's flags.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <set>

#include "command.hpp"
#include "tamis/error.hpp"

namespace tamis::cli {
namespace {

struct BoundFlag {
  const Option* flag;
  const CLI::Option* option;
};

// CLI11 only sorts the words: counting and converting them is shared with recipes.
CLI::Option* declare(CLI::App& app, const Option& flag) {
  CLI::Option* option = is_switch(flag) ? app.add_flag(spelling(flag)) : app.add_option(spelling(flag));
  option->description(MarkedText(flag.help).text())->take_all();
  if (takes_many(flag)) option->expected(1, -1)->allow_extra_args();
  if (flag.positional()) option->required(flag.required);
  if (!is_switch(flag)) option->option_text(flag.positional() ? " " : value_name(flag));
  return option;
}

void set_flag(const Option& flag, const std::vector<std::string>& values, const std::string& where) {
  if (!is_switch(flag) && !takes_many(flag) && values.size() > 1) {
    throw InputError(fmt::format("{} takes one value, but has {}", where, values.size()));
  }
  if (values.empty()) throw InputError(where + " needs a value");
  for (const std::string& value : values) {
    // A value that looks like a flag is the next flag, taken because this one's value was left out.
    if (value.empty() || (value.starts_with("--") && value.size() > 2)) {
      throw InputError(where + " needs a value");
    }
    set_value(flag, value, where);
  }
}

// Returns the options that it set.
std::set<std::string> apply_recipe(const Command& command, const std::string& path,
                                   std::span<const BoundFlag> flags) {
  std::set<std::string> names;
  for (const auto& entry : read_recipe(path)) {
    const std::string& key = entry.first;
    const auto found = std::ranges::find(flags, "--" + key,
                                         [](const BoundFlag& bound) { return flag_of(bound.flag->name); });
    if (found == flags.end()) {
      throw InputError(
          fmt::format("{}: unknown key \"{}\"; the keys are the flags of `tamis {} --help`, "
                      "such as batch-size",
                      path, key, command.name));
    }
    const std::string& name = found->flag->name;
    const bool overridden = std::any_of(flags.begin(), flags.end(), [&](const BoundFlag& bound) {
      return bound.option->count() > 0 && (bound.flag->name == name || bound.flag->replaces == name);
    });
    if (overridden) continue;
    set_flag(*found->flag, entry.second, fmt::format("{}: {}", path, key));
    names.insert(name);
  }
  return names;
}

}  // namespace

std::string parse_arguments(const Command& command, const Usage& usage, std::span<const std::string> words) {
  CLI::App app(command.summary, "tamis " + command.name);
  app.allow_extras()->footer("Examples:\n" + usage.examples);
  app.set_help_flag("-h,--help", "Show this help");
  app.get_formatter()->column_width(32);
  std::string recipe;
  const Option recipe_flag{"recipe", &recipe, "FILE",
                           "TOML whose keys are these flags; the command line wins"};
  const CLI::Option* recipe_option = usage.takes_recipe ? declare(app, recipe_flag) : nullptr;
  std::vector<BoundFlag> flags;
  for (const OptionGroup& group : usage.groups) {
    for (const Option& flag : group.options) flags.push_back({&flag, declare(app, flag)->group(group.title)});
  }

  const std::string advice = fmt::format("see `tamis {} --help`", command.name);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::ArgumentMismatch&) {
    throw InputError(words.back() + " needs a value");
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; {}", error.what(), advice));
  }
  for (const std::string& word : app.remaining()) {
    if (word != "--")
      throw InputError(fmt::format("{} does not take \"{}\"; {}", command.name, word, advice));
  }

  std::set<std::string> from_recipe;
  if (recipe_option != nullptr && recipe_option->count() > 0) {
    set_flag(recipe_flag, recipe_option->results(), "--recipe");
    from_recipe = apply_recipe(command, recipe, flags);
  }
  for (const auto& [flag, option] : flags) {
    if (option->count() > 0) set_flag(*flag, option->results(), spelling(*flag));
  }
  for (const auto& [flag, option] : flags) {
    if (flag->required && option->count() == 0 && !from_recipe.contains(flag->name)) {
      throw InputError(fmt::format("{} is required; {}", spelling(*flag), advice));
    }
  }
  return {};
}

}  // namespace tamis::cli
