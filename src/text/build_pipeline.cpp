// Builds the pipeline from tokenizer.json's normalizer, pre_tokenizer, model and added tokens.
#include <openssl/evp.h>

#include <climits>
#include <utility>

#include "text/definition.hpp"
#include "text/settings.hpp"

namespace tamis::text {
namespace {

std::string from_base64(const std::string& text, const std::string& where) {
  std::string bytes(text.size(), '\0');
  const int size = text.size() > INT_MAX
                       ? -1
                       : EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                         reinterpret_cast<const unsigned char*>(text.data()),
                                         static_cast<int>(text.size()));
  if (size < 0) refuse("{}: precompiled_charsmap is not base64; fetch the file again", where);
  bytes.resize(size);  // padding decodes as zero bytes, which is how the table ends anyway
  return bytes;
}

Normalizer build_replace(const JsonFields& step) {
  const JsonFields pattern(required(step, "pattern"), step.where());
  std::string content = required_string(step, "content");
  if (const auto regex = pattern.string("Regex")) {
    if (*regex == R"(\s{2,}|[\n\r\t])") return blank_normalizer(std::move(content));
    if (*regex != " {2,}") not_implemented(step, "Replace with the Regex " + in_quotes(*regex));
    return replace_normalizer("  ", std::move(content), /*whole_run=*/true);
  }
  std::string text = required_string(pattern, "String");
  if (text.empty()) not_implemented(step, "Replace with an empty String");
  return replace_normalizer(std::move(text), std::move(content), /*whole_run=*/false);
}

Normalizer build_normalizer(const JsonFields& step) {
  const std::string type = required_string(step, "type");
  if (type == "BertNormalizer") {
    const bool lower = step.boolean("lowercase").value_or(true);
    return bert_normalizer({.clean = step.boolean("clean_text").value_or(true),
                            .cjk = step.boolean("handle_chinese_chars").value_or(true),
                            .unaccent = step.boolean("strip_accents").value_or(lower),
                            .lower = lower});
  }
  if (type == "Lowercase") return bert_normalizer({.lower = true});
  if (type == "NFC") return nfc_normalizer();
  if (type == "Precompiled") {
    return charsmap_normalizer(from_base64(required_string(step, "precompiled_charsmap"), step.where()),
                               step.where());
  }
  if (type == "Strip") {
    return strip_normalizer(step.boolean("strip_left").value_or(false),
                            step.boolean("strip_right").value_or(false));
  }
  if (type == "Replace") return build_replace(step);
  not_implemented(step, in_quotes(type));
}

void set_metaspace(const JsonFields& step, Splitter& splitter) {
  splitter.marker = required_string(step, "replacement");
  if (splitter.marker.empty() || char_at(splitter.marker, 0).size != splitter.marker.size()) {
    refuse("{}: Metaspace's replacement must be one character", step.where());
  }
  splitter.split_at_marker = step.boolean("split").value_or(true);
  const std::string scheme = step.string("prepend_scheme").value_or("always");
  if (scheme != "always" && scheme != "first" && scheme != "never") {
    not_implemented(step, "prepend_scheme " + in_quotes(scheme));
  }
  if (scheme != "never" && step.boolean("add_prefix_space").value_or(true)) {
    splitter.prefix = scheme == "first" ? Splitter::Prefix::first : Splitter::Prefix::always;
  }
}

Splitter build_splitter(const std::vector<JsonFields>& steps) {
  Splitter splitter;
  std::string previous;
  for (const JsonFields& step : steps) {
    const std::string type = required_string(step, "type");
    if (!previous.empty() && (type != "Metaspace" || previous == "Metaspace" || previous == "ByteLevel")) {
      not_implemented(step, in_quotes(type) + " after " + in_quotes(previous));
    }
    if (type == "BertPreTokenizer") {
      splitter.rule = Splitter::Rule::bert;
    } else if (type == "WhitespaceSplit") {
      splitter.rule = Splitter::Rule::whitespace;
    } else if (type == "ByteLevel") {
      if (!step.boolean("use_regex").value_or(true)) not_implemented(step, "ByteLevel without use_regex");
      splitter.rule = Splitter::Rule::byte_level;
      if (step.boolean("add_prefix_space").value_or(true)) splitter.prefix = Splitter::Prefix::always;
    } else if (type == "Metaspace") {
      set_metaspace(step, splitter);
    } else {
      not_implemented(step, in_quotes(type));
    }
    previous = type;
  }
  return splitter;
}

std::int32_t unknown_id(const JsonFields& model, const Vocabulary& vocabulary) {
  const std::string token = required_string(model, "unk_token");
  const std::int32_t id = vocabulary.find(token);
  if (id == kNoToken) refuse("{}: the vocabulary lacks its unk_token, {}", model.where(), in_quotes(token));
  return id;
}

Subwords build_wordpiece(const JsonFields& model, const Tables& tables) {
  const std::int64_t longest = model.integer("max_input_chars_per_word").value_or(100);
  if (longest < 0) refuse("{}: max_input_chars_per_word must not be negative", model.where());
  return wordpiece(tables.vocabulary,
                   {.unknown = unknown_id(model, tables.vocabulary),
                    .continuation = model.string("continuing_subword_prefix").value_or("##"),
                    .longest_word = static_cast<std::size_t>(longest)});
}

ByteTokens byte_fallback(const JsonFields& model, const Tables& tables) {
  return model.boolean("byte_fallback").value_or(false) ? ByteTokens(tables.vocabulary) : ByteTokens();
}

Subwords build_bpe(const JsonFields& model, const Tables& tables, bool byte_level) {
  if (byte_level && model.boolean("byte_fallback").value_or(false))
    not_implemented(model, "byte_fallback with the ByteLevel pre_tokenizer");
  if (model.number("dropout").value_or(0) != 0) not_implemented(model, "dropout");
  if (model.boolean("ignore_merges").value_or(false)) not_implemented(model, "ignore_merges");
  for (const std::string_view key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!model.string(key).value_or("").empty()) not_implemented(model, key);
  }
  return bpe(tables.vocabulary, tables.merges,
             {.unknown = model.find("unk_token") == nullptr ? kNoToken : unknown_id(model, tables.vocabulary),
              .fuse_unknown = model.boolean("fuse_unk").value_or(false),
              .byte_level = byte_level,
              .fallback = byte_fallback(model, tables)});
}

Subwords build_unigram(const JsonFields& model, const Tables& tables) {
  const std::optional<std::int64_t> unknown = model.integer("unk_id");
  if (!unknown) not_implemented(model, "Unigram without unk_id");
  if (*unknown < 0 || *unknown >= std::ssize(tables.scores)) {
    refuse("{}: unk_id {} is not in the vocabulary", model.where(), *unknown);
  }
  return unigram(tables.vocabulary, tables.scores, static_cast<std::int32_t>(*unknown),
                 byte_fallback(model, tables));
}

Subwords build_subwords(const Definition& definition, bool byte_level) {
  const Tables& tables = definition.tables;
  const JsonFields model(definition.stages->at("model"), definition.where + ", model");
  const std::string type = required_string(model, "type");
  if (type != "WordPiece" && type != "BPE" && type != "Unigram") not_implemented(model, in_quotes(type));
  if (byte_level && type != "BPE") not_implemented(model, type + " with the ByteLevel pre_tokenizer");
  const std::int64_t scores_needed = type == "Unigram" ? tables.vocabulary.id_limit() : 0;
  if (std::ssize(tables.scores) != scores_needed || tables.has_merges != (type == "BPE")) {
    refuse("{}: vocab and merges are not in the form that {} needs; fetch the file again", model.where(),
           type);
  }
  if (type == "WordPiece") return build_wordpiece(model, tables);
  return type == "BPE" ? build_bpe(model, tables, byte_level) : build_unigram(model, tables);
}

}  // namespace

Pipeline build_pipeline(const Definition& definition) {
  Pipeline pipeline;
  for (const JsonFields& step :
       stage_steps(*definition.stages, definition.where, "normalizer", "normalizers")) {
    pipeline.normalizers.push_back(build_normalizer(step));
  }
  pipeline.splitter =
      build_splitter(stage_steps(*definition.stages, definition.where, "pre_tokenizer", "pretokenizers"));
  pipeline.subwords = build_subwords(definition, pipeline.splitter.rule == Splitter::Rule::byte_level);

  std::vector<AddedToken> raw;
  std::vector<AddedToken> normalized;
  for (const auto& [id, token] : definition.added) (token.normalized ? normalized : raw).push_back(token);
  for (AddedToken& token : normalized) token.content = pipeline.normalize(token.content);
  pipeline.raw_tokens = AddedTokenFinder(std::move(raw));
  pipeline.normalized_tokens = AddedTokenFinder(std::move(normalized));
  return pipeline;
}

}  // namespace tamis::text
