// Reads a recipe: a TOML file whose keys are long flags.
#include <fmt/core.h>
#include <toml++/toml.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "command.hpp"
#include "tamis/error.hpp"

namespace tamis::cli {
namespace {

std::string read_recipe_text(const std::string& path) {
  constexpr std::streamsize kLimit = 1 << 20;
  std::ifstream file(path, std::ios::binary);
  std::string text(kLimit + 1, '\0');
  if (file) file.read(text.data(), kLimit + 1);
  if (!file.is_open() || file.bad()) {
    throw InputError(fmt::format("{}: cannot read it: {}", path, std::generic_category().message(errno)));
  }
  if (file.gcount() > kLimit) throw InputError(path + ": a recipe is a TOML file of at most 1 MB");
  text.resize(static_cast<std::size_t>(file.gcount()));
  return text;
}

std::string as_word(const toml::node& node, const std::string& path, const std::string& key) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  throw InputError(
      fmt::format("{}, line {}: \"{}\" must be a string, a number, true, false or a list of these; "
                  "a recipe has no sections",
                  path, node.source().begin.line, key));
}

}  // namespace

std::map<std::string, std::vector<std::string>> read_recipe(const std::string& path) {
  toml::table table;
  try {
    table = toml::parse(read_recipe_text(path));
  } catch (const toml::parse_error& error) {
    throw InputError(
        fmt::format("{}, line {}: not valid TOML: {}", path, error.source().begin.line, error.description()));
  }
  std::map<std::string, std::vector<std::string>> values;
  for (const auto& [name, node] : table) {
    const std::string key(name.str());
    std::vector<std::string>& words = values[key];
    if (const toml::array* list = node.as_array()) {
      for (const toml::node& item : *list) words.push_back(as_word(item, path, key));
    } else {
      words.push_back(as_word(node, path, key));
    }
  }
  return values;
}

}  // namespace tamis::cli
