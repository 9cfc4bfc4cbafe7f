// Reads a folder's tokenizer. Without tokenizer.json, the stages are those that transformers gives the
// family.
#include <openssl/evp.h>

#include <algorithm>
#include <climits>
#include <initializer_list>

#include "text/folder_settings.hpp"
#include "text/settings.hpp"
#include "text/tables.hpp"

namespace tamis::text {
namespace {

// Without tokenizer.json only the class says how the vocabulary is used.
void require_class(const FolderSettings& settings, std::initializer_list<std::string_view> known) {
  const std::string& name = settings.tokenizer_class();
  if (!name.empty() && std::ranges::find(known, name) == known.end()) {
    not_implemented(settings.config(), "tokenizer_class " + in_quotes(name) + " without tokenizer.json");
  }
}

void read_wordpiece_folder(const FolderSettings& settings, Definition& definition) {
  require_class(settings, {"BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer", "MobileBertTokenizer",
                           "MPNetTokenizer"});
  const JsonFields config = settings.config();
  if (!config.boolean("do_basic_tokenize").value_or(true))
    not_implemented(config, "do_basic_tokenize: false");
  if (!config.strings("never_split").empty()) not_implemented(config, "never_split");
  read_vocab_txt(definition.where, definition.tables);
  *definition.stages = Json::parse(R"({
    "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
                   "strip_accents": null, "lowercase": true},
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "model": {"type": "WordPiece", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100},
    "post_processor": {"type": "BertProcessing"},
    "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true}})");
  (*definition.stages)["model"]["unk_token"] = settings.role("unk_token").value_or("[UNK]");
  if (settings.is_of("MPNetTokenizer", "mpnet"))
    (*definition.stages)["post_processor"] = {
        {"type", "RobertaProcessing"}, {"add_prefix_space", false}, {"trim_offsets", true}};
  if (!settings.is_googles() || config.boolean("do_lower_case")) return;
  const bool uncased = looks_uncased(definition.tables.vocabulary);
  (*definition.stages)["normalizer"]["lowercase"] = uncased;
  definition.guess = fmt::format(
      R"(text is {}, since vocab.txt has {}capitals ("do_lower_case": {} in bert_config.json changes that))",
      uncased ? "lower-cased" : "not lower-cased", uncased ? "no " : "", !uncased);
}

void read_bpe_folder(const fs::path& folder, const FolderSettings& settings, Definition& definition) {
  require_class(settings, {"RobertaTokenizer", "BartTokenizer", "LongformerTokenizer"});
  if (definition.where.ends_with("dict.txt")) {
    read_fairseq_bpe(folder, definition.tables);
  } else {
    read_vocab_json(definition.where, definition.tables);
    read_merges_txt(folder / "merges.txt", definition.tables);
  }
  *definition.stages = Json::parse(R"({
    "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true},
    "model": {"type": "BPE"},
    "post_processor": {"type": "RobertaProcessing", "add_prefix_space": false, "trim_offsets": true},
    "decoder": {"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true}})");
}

std::string to_base64(const std::string& bytes, const std::string& where) {
  if (bytes.size() > INT_MAX / 2) refuse("{}: the normalizer's table takes more than 1 GiB", where);
  std::string text(2 * bytes.size() + 4, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

Json charsmap_step(const SentencePieceExtras& extras, const Definition& definition) {
  return {{"type", "Precompiled"}, {"precompiled_charsmap", to_base64(extras.charsmap, definition.where)}};
}

void apply_extras(const SentencePieceExtras& extras, Definition& definition) {
  if (Json& stages = *definition.stages; extras.byte_fallback) {
    stages["model"]["byte_fallback"] = true;
    const Json steps = Json::array({stages["decoder"], Json{{"type", "ByteFallback"}}});
    stages["decoder"] = {{"type", "Sequence"}, {"decoders", steps}};
  }
  for (const std::string& token : extras.control_tokens)
    add_token({.content = token, .special = true}, definition);
}

void read_sentencepiece_folder(const fs::path& folder, const FolderSettings& settings,
                               Definition& definition) {
  require_class(settings, {"XLMRobertaTokenizer"});
  // CamemBERT and mBART ship a file of the same name, and number its pieces otherwise.
  const std::string& family = settings.model_type();
  if (settings.tokenizer_class().empty() && !family.empty() && !family.starts_with("xlm-roberta")) {
    not_implemented(settings.config(), "model_type " + in_quotes(family) + " without tokenizer.json");
  }
  const fs::path dictionary = formats::dictionary_in(folder);
  const SentencePieceExtras extras =
      read_sentencepiece(definition.where, definition.tables,
                         fs::exists(dictionary) ? read_dictionary(dictionary) : std::vector<std::string>());
  Json& stages = *definition.stages;
  stages = Json::parse(R"({
    "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}]},
    "model": {"type": "Unigram", "unk_id": 3},
    "post_processor": {"type": "RobertaProcessing", "add_prefix_space": false, "trim_offsets": false},
    "decoder": {"type": "Metaspace", "replacement": "\u2581", "prepend_scheme": "always"}})");
  if (!settings.config().boolean("add_prefix_space").value_or(true))
    stages["decoder"]["prepend_scheme"] = "never";
  stages["pre_tokenizer"]["pretokenizers"].push_back(stages["decoder"]);
  if (!extras.charsmap.empty()) stages["normalizer"] = charsmap_step(extras, definition);
  apply_extras(extras, definition);
}

void read_deberta_folder(const FolderSettings& settings, Definition& definition) {
  require_class(settings, {"DebertaV2Tokenizer"});
  const JsonFields config = settings.config();
  if (config.boolean("split_by_punct").value_or(false)) not_implemented(config, "split_by_punct");
  const SentencePieceExtras extras = read_plain_sentencepiece(definition.where, definition.tables);
  Json& stages = *definition.stages;
  stages = Json::parse(R"({
    "normalizer": {"type": "Sequence", "normalizers": [
      {"type": "Strip", "strip_left": false, "strip_right": true},
      {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}]},
    "model": {"type": "Unigram"},
    "post_processor": {"type": "BertProcessing"},
    "decoder": {"type": "Metaspace", "replacement": "\u2581", "prepend_scheme": "always"}})");
  Json& steps = stages["normalizer"]["normalizers"];
  if (!extras.charsmap.empty()) steps.insert(steps.begin(), charsmap_step(extras, definition));
  if (config.boolean("do_lower_case").value_or(false))
    steps.insert(steps.begin(), Json{{"type", "Lowercase"}});
  if (!config.boolean("add_prefix_space").value_or(true)) stages["decoder"]["prepend_scheme"] = "first";
  stages["pre_tokenizer"] = stages["decoder"];
  stages["model"]["unk_id"] = extras.unknown;
  apply_extras(extras, definition);
}

// Completes the post_processor of the functions above, once the special tokens have ids.
void name_frame_tokens(Definition& definition) {
  for (const std::string key : {"cls", "sep"}) {
    const auto role = definition.roles.find(key + "_token");
    if (role == definition.roles.end()) {
      refuse("{}: the vocabulary has no {}_token; name one in tokenizer_config.json", definition.where, key);
    }
    (*definition.stages)["post_processor"][key] =
        Json::array({role->second, static_cast<std::uint32_t>(definition.find(role->second))});
  }
}

void read_tokenizer_file(Definition& definition) {
  Json& stages = *definition.stages;
  stages = parse_json_object(read_tokenizer_json(definition.where, definition.tables), definition.where);
  const JsonFields file(stages, definition.where);
  const JsonFields model(required(file, "model"), definition.where);
  if (!model.string("type")) {
    const char* unscored = definition.tables.has_merges ? "BPE" : "WordPiece";
    stages["model"]["type"] = definition.tables.scores.empty() ? unscored : "Unigram";
  }
  if (file.find("added_tokens") != nullptr) {
    for (const Json& entry : required_list(file, "added_tokens")) {
      add_token(parse_added_token(entry, /*special=*/false, definition.where), definition);
    }
  }
  // The lengths in "truncation" and "padding" are left over from the last call before saving.
  const Json* truncation = file.find("truncation");
  if (truncation != nullptr && JsonFields(*truncation, definition.where).string("direction") == "Left") {
    not_implemented(file, "truncation with direction \"Left\"");
  }
  for (const char* key : {"version", "added_tokens", "truncation", "padding"}) stages.erase(key);
}

// Where the two files disagree, a family's class in transformers follows tokenizer_config.json.
void apply_overrides(const FolderSettings& settings, Json& stages) {
  const std::string& name = settings.tokenizer_class();
  if (name == "PreTrainedTokenizer" || name == "TokenizersBackend") return;
  const auto copy = [&](const char* from, const char* stage, const char* type, const char* to) {
    Json& step = stages[stage];
    if (!step.is_object() || !step.contains("type") || step["type"] != type) return;
    if (const std::optional<bool> value = settings.config().boolean(from)) step[to] = *value;
  };
  copy("do_lower_case", "normalizer", "BertNormalizer", "lowercase");
  copy("strip_accents", "normalizer", "BertNormalizer", "strip_accents");
  copy("tokenize_chinese_chars", "normalizer", "BertNormalizer", "handle_chinese_chars");
  copy("add_prefix_space", "pre_tokenizer", "ByteLevel", "add_prefix_space");
  copy("add_prefix_space", "post_processor", "RobertaProcessing", "add_prefix_space");
  copy("trim_offsets", "post_processor", "RobertaProcessing", "trim_offsets");
}

}  // namespace

Definition read_definition(const fs::path& folder) {
  const FolderSettings settings(folder);
  const JsonFields config = settings.config();
  if (config.boolean("split_special_tokens").value_or(false)) not_implemented(config, "split_special_tokens");
  if (config.string("truncation_side") == "left") not_implemented(config, "truncation_side \"left\"");

  const std::string& family = settings.model_type();
  Definition definition{
      .stages = std::make_shared<Json>(),
      .reads_type_ids = family != "distilbert" && family != "modernbert" && family != "mpnet"};
  const auto holds = [&](const char* name) {
    definition.where = (folder / name).string();
    std::error_code ignored;
    return fs::exists(definition.where, ignored);
  };
  // A fairseq model's ids are those of its dict.txt, whatever files its tokenizer was trained into.
  const bool fairseqs = settings.is_fairseqs();
  const bool complete = !fairseqs && holds("tokenizer.json");
  if (complete) {
    read_tokenizer_file(definition);
  } else if (!fairseqs && holds("vocab.txt")) {
    read_wordpiece_folder(settings, definition);
  } else if ((!fairseqs && holds("vocab.json")) ||
             (!holds("sentencepiece.bpe.model") && (holds("dict.txt") || holds("input0/dict.txt")))) {
    read_bpe_folder(folder, settings, definition);
  } else if (holds("sentencepiece.bpe.model")) {
    read_sentencepiece_folder(folder, settings, definition);
  } else if (holds("spm.model")) {
    read_deberta_folder(settings, definition);
  } else {
    refuse(
        "{}: no tokenizer; copy in the model's tokenizer.json, vocab.txt, vocab.json with merges.txt, "
        "sentencepiece.bpe.model, spm.model, or dict.txt with encoder.json and vocab.bpe",
        folder.string());
  }
  if (definition.tables.vocabulary.id_limit() == 0) {
    refuse("{}: the vocabulary is empty; fetch the file again", definition.where);
  }
  settings.add_tokens(definition, /*all_listed=*/complete);
  if (!complete) name_frame_tokens(definition);
  apply_overrides(settings, *definition.stages);

  // transformers writes 1e30 for no limit.
  const double limit = config.number("model_max_length").value_or(config.number("max_len").value_or(0));
  if (limit >= 1 && limit <= INT_MAX) definition.model_max_length = static_cast<int>(limit);
  return definition;
}

}  // namespace tamis::text
