// Each step of a decoder rewrites the list of tokens, and the text is what is left, end to end.
#include "text/decoder.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "text/settings.hpp"
#include "text/unicode.hpp"

namespace tamis::text {
namespace {

using Spellings = std::vector<std::string>;

void respell(std::string& token, std::string_view from, std::string_view to) {
  if (from.empty()) return;
  for (std::size_t at = 0; (at = token.find(from, at)) != std::string::npos; at += to.size())
    token.replace(at, from.size(), to);
}

std::string end_to_end(const Spellings& tokens) {
  std::string text;
  for (const std::string& token : tokens) text += token;
  return text;
}

// Tokens may end within a character. The longest start of one becomes one U+FFFD, as Unicode advises.
std::string with_whole_characters(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const auto lead = static_cast<unsigned char>(bytes[0]);
    const std::size_t wanted = lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    const auto can_begin = [&](std::size_t count) {
      return is_utf8(std::string(bytes.substr(0, count)).append(wanted - count, '\x80'));
    };
    std::size_t size = 1;
    while (size < std::min(wanted, bytes.size()) && can_begin(size + 1)) ++size;
    text += is_utf8(bytes.substr(0, size)) ? bytes.substr(0, size) : "\uFFFD";
    bytes.remove_prefix(size);
  }
  return text;
}

void join_word_pieces(const JsonFields& step, Spellings& tokens) {
  constexpr std::array<std::string_view, 9> kClitics = {" .",  " ?",  " !",   " ,",  " n't",
                                                        " 'm", " 's", " 've", " 're"};
  const std::string prefix = step.string("prefix").value_or("##");
  const bool cleanup = step.boolean("cleanup").value_or(true);
  for (std::string& token : tokens) {
    const bool continues = token.starts_with(prefix);
    if (&token != tokens.data()) token.replace(0, continues ? prefix.size() : 0, continues ? "" : " ");
    if (!cleanup) continue;
    for (const std::string_view clitic : kClitics) respell(token, clitic, clitic.substr(1));
  }
}

// A token that is not spelled in GPT-2's alphabet, such as an added one, stands for itself.
std::string bytes_spelled_by(const std::string& token) {
  std::string bytes;
  for (std::size_t at = 0; at < token.size();) {
    const Char c = char_at(token, at);
    at += c.size;
    // U+0100 onwards are the bytes that do not print: up to the space, 7F to A0, and AD.
    const char32_t byte = c.code < 0x100    ? c.code
                          : c.code <= 0x120 ? c.code - 0x100
                          : c.code <= 0x142 ? c.code - 0x121 + 0x7F
                                            : 0xAD;
    const bool prints = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    if (c.code > 0x143 || (c.code < 0x100 && !prints)) return token;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

void restore_spaces(const JsonFields& step, Spellings& tokens) {
  const std::string marker = required_string(step, "replacement");
  const bool prefixed = step.string("prepend_scheme") != "never" && step.boolean("add_prefix_space") != false;
  for (std::string& token : tokens) respell(token, marker, prefixed && &token == tokens.data() ? "" : " ");
}

// A run of tokens such as <0xE4> becomes its characters, or else one U+FFFD a byte.
void join_byte_tokens(Spellings& tokens) {
  Spellings joined;
  std::string run;
  const auto end_run = [&] {
    if (!is_utf8(run)) {
      joined.insert(joined.end(), run.size(), "\uFFFD");
    } else if (!run.empty()) {
      joined.push_back(run);
    }
    run.clear();
  };
  for (std::string& token : tokens) {
    unsigned char byte = 0;
    if (token.size() == 6 && token.starts_with("<0x") && token.ends_with('>') &&
        std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5]) {
      run += static_cast<char>(byte);
      continue;
    }
    end_run();
    joined.push_back(std::move(token));
  }
  end_run();
  tokens = std::move(joined);
}

void replace_in_each(const JsonFields& step, Spellings& tokens) {
  const std::optional<std::string> pattern =
      JsonFields(required(step, "pattern"), step.where()).string("String");
  if (!pattern) not_implemented(step, "a pattern that is not a String");
  const std::string content = required_string(step, "content");
  for (std::string& token : tokens) respell(token, *pattern, content);
}

void strip_each(const JsonFields& step, Spellings& tokens) {
  const std::string content = required_string(step, "content");
  const std::int64_t leading = step.integer("start").value_or(0);
  const std::int64_t trailing = step.integer("stop").value_or(0);
  if (content.empty()) return;
  for (std::string& token : tokens) {
    for (std::int64_t i = 0; i < leading && token.starts_with(content); ++i) token.erase(0, content.size());
    for (std::int64_t i = 0; i < trailing && token.ends_with(content); ++i)
      token.resize(token.size() - content.size());
  }
}

void decode_by(const JsonFields& step, Spellings& tokens) {
  const std::string type = required_string(step, "type");
  if (type == "WordPiece") return join_word_pieces(step, tokens);
  if (type == "Metaspace") return restore_spaces(step, tokens);
  if (type == "ByteFallback") return join_byte_tokens(tokens);
  if (type == "Replace") return replace_in_each(step, tokens);
  if (type == "Strip") return strip_each(step, tokens);
  if (type != "ByteLevel" && type != "Fuse") not_implemented(step, "the type " + in_quotes(type));
  if (type == "ByteLevel") std::ranges::transform(tokens, tokens.begin(), bytes_spelled_by);
  tokens = {with_whole_characters(end_to_end(tokens))};
}

}  // namespace

Decoder::Decoder(Definition definition) : definition_(std::move(definition)) {
  definition_.tables = {.vocabulary = std::move(definition_.tables.vocabulary)};
}

std::string Decoder::decode(std::span<const std::int32_t> ids, bool special_tokens) const {
  Spellings tokens;
  for (const std::int32_t id : ids) {
    if (!definition_.has(id)) refuse("id {} is not in the model's vocabulary", id);
    const auto added = definition_.added.find(id);
    if (added == definition_.added.end()) {
      tokens.emplace_back(definition_.tables.vocabulary.token(id));
    } else if (special_tokens || !added->second.special) {
      tokens.push_back(added->second.content);
    }
  }
  const std::vector<JsonFields> steps =
      stage_steps(*definition_.stages, definition_.where, "decoder", "decoders");
  for (const JsonFields& step : steps) decode_by(step, tokens);
  for (std::size_t i = 1; steps.empty() && i < tokens.size(); ++i) tokens[i].insert(0, " ");
  return end_to_end(tokens);
}

}  // namespace tamis::text
