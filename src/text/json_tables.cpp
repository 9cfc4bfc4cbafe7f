// Reads the tables in tokenizer.json and vocab.json with simdjson, without building a tree of them.
#include <simdjson.h>

#include <optional>
#include <utility>

#include "base/errors.hpp"
#include "text/tables.hpp"

namespace tamis::text {
namespace {

namespace ondemand = simdjson::ondemand;

// Calls read(object) on the file's one object, which is to fill `tables`.
template <class Read>
void parse_file(const fs::path& path, Tables& tables, const Read& read) {
  std::string file = read_file(path);
  const std::size_t size = file.size();
  tables.reserve_for(size);
  // simdjson reads a little past the end.
  file.append(simdjson::SIMDJSON_PADDING, ' ');
  const std::string_view text = without_bom(std::string_view(file).substr(0, size));
  try {
    ondemand::parser parser;
    ondemand::document document =
        parser.iterate(text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING);
    read(document.get_object().value());
  } catch (const simdjson::simdjson_error& error) {
    refuse("{}: {}; fetch the file again", path.string(),
           error.error() == simdjson::INCORRECT_TYPE ? "a value has the wrong type for a tokenizer"
                                                     : "not valid JSON: it is damaged or cut short");
  }
}

std::string_view number_text(ondemand::value value) {
  const std::string_view token = value.raw_json_token();
  std::size_t size = token.size();
  while (size > 0 && static_cast<unsigned char>(token[size - 1]) <= ' ') --size;
  return token.substr(0, size);
}

// Calls first(value) and second(value) on a list of exactly two.
template <class First, class Second>
void read_two(ondemand::value list, const First& first, const Second& second) {
  int count = 0;
  for (ondemand::value item : list.get_array()) {
    if (count == 0) first(item);
    if (count == 1) second(item);
    ++count;
  }
  if (count != 2) throw simdjson::simdjson_error(simdjson::INCORRECT_TYPE);
}

void read_ids(ondemand::object ids, Tables& tables, const std::string& where) {
  for (ondemand::field field : ids) {
    const std::string_view token = field.unescaped_key();
    tables.vocabulary.add(token, field.value().get_int64(), where);
  }
}

void read_scored(ondemand::array entries, Tables& tables, const std::string& where) {
  for (const ondemand::value entry : entries) {
    std::string_view token;
    read_two(
        entry, [&](ondemand::value item) { token = item.get_string(); },
        [&](ondemand::value item) { tables.add_scored(token, number_text(item), where); });
  }
}

// Two tokens, or a line that holds both. They stay in the parser's memory.
using MergeText = std::pair<std::string_view, std::optional<std::string_view>>;

void read_merge_texts(ondemand::array entries, std::vector<MergeText>& merges) {
  for (ondemand::value entry : entries) {
    MergeText& merge = merges.emplace_back();
    if (entry.type() == ondemand::json_type::string) {
      merge.first = entry.get_string();
    } else {
      read_two(
          entry, [&](ondemand::value item) { merge.first = item.get_string(); },
          [&](ondemand::value item) { merge.second = item.get_string().value(); });
    }
  }
}

// Adds a field to an unfinished JSON object. Keys that need escaping are none of a tokenizer's.
void copy_field(std::string& object, std::string_view key, std::string_view value) {
  if (key.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") != std::string_view::npos) return;
  object += object.size() == 1 ? "\"" : ",\"";
  object.append(key).append("\":").append(value);
}

std::string read_model(ondemand::object model, Tables& tables, const std::string& where) {
  std::string rest = "{";
  std::vector<MergeText> merges;  // they may come before the vocabulary
  for (ondemand::field field : model) {
    const std::string_view key = field.unescaped_key();
    ondemand::value& value = field.value();
    if (key == "merges") {
      tables.has_merges = true;
      read_merge_texts(value.get_array(), merges);
    } else if (key != "vocab") {
      copy_field(rest, key, simdjson::to_json_string(value));
    } else if (value.type() == ondemand::json_type::array) {
      read_scored(value.get_array(), tables, where);
    } else {
      read_ids(value.get_object(), tables, where);
    }
  }
  tables.vocabulary.index();
  tables.merges.reserve(merges.size());
  for (const auto& [first, second] : merges) {
    if (second) {
      tables.add_merge(first, *second, where);
    } else {
      tables.add_merge_line(first, where);
    }
  }
  return rest + "}";
}

}  // namespace

std::string read_tokenizer_json(const fs::path& path, Tables& tables) {
  std::string rest = "{";
  parse_file(path, tables, [&](ondemand::object root) {
    for (ondemand::field field : root) {
      const std::string_view key = field.unescaped_key();
      if (key == "model") {
        copy_field(rest, key, read_model(field.value().get_object(), tables, path.string()));
      } else {
        copy_field(rest, key, simdjson::to_json_string(field.value()));
      }
    }
  });
  return rest + "}";
}

void read_vocab_json(const fs::path& path, Tables& tables) {
  parse_file(path, tables, [&](ondemand::object root) { read_ids(root, tables, path.string()); });
  tables.vocabulary.index();
}

}  // namespace tamis::text
