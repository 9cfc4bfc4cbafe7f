// Reads transformers' settings, and the special and added tokens that they name.
#include "text/folder_settings.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "text/settings.hpp"

namespace tamis::text {
namespace {

struct Role {
  std::string_view key;
  std::string_view bert;  // the usual token in each kind of vocabulary
  std::string_view roberta;
};

// In the order in which transformers gives ids to those that a vocabulary lacks.
constexpr std::array<Role, 7> kRoles = {{{"bos_token", "", "<s>"},
                                         {"eos_token", "", "</s>"},
                                         {"unk_token", "[UNK]", "<unk>"},
                                         {"sep_token", "[SEP]", "</s>"},
                                         {"pad_token", "[PAD]", "<pad>"},
                                         {"cls_token", "[CLS]", "<s>"},
                                         {"mask_token", "[MASK]", "<mask>"}}};

}  // namespace

AddedToken parse_added_token(const Json& entry, bool special, const std::string& where) {
  if (entry.is_string())
    return {.content = entry.get<std::string>(), .normalized = !special, .special = special};
  const JsonFields fields(entry, where);
  special = fields.boolean("special").value_or(special);
  return {.content = required_string(fields, "content"),
          .single_word = fields.boolean("single_word").value_or(false),
          .lstrip = fields.boolean("lstrip").value_or(false),
          .rstrip = fields.boolean("rstrip").value_or(false),
          .normalized = fields.boolean("normalized").value_or(!special),
          .special = special};
}

void add_token(AddedToken token, Definition& definition) {
  if (token.content.empty() || definition.added_ids.contains(token.content)) return;
  const Tables& tables = definition.tables;
  token.id = tables.vocabulary.find(token.content);
  if (token.id == kNoToken) {
    token.id = tables.scores.empty() ? tables.vocabulary.distinct() : tables.vocabulary.id_limit();
    if (!definition.added.empty()) token.id = std::max(token.id, definition.added.rbegin()->first + 1);
  }
  definition.added_ids[token.content] = token.id;
  definition.added[token.id] = token;
}

FolderSettings::FolderSettings(const fs::path& folder)
    : folder_(folder),
      config_path_((folder / "tokenizer_config.json").string()),
      config_(read_json_if_present(config_path_)),
      layout_(formats::layout_of(folder)) {
  if (!config_.contains("added_tokens_decoder"))
    config_.update(read_json_if_present(folder / "special_tokens_map.json"));
  const fs::path model_file = is_googles() ? formats::older_config_in(folder) : folder / formats::kConfigFile;
  const Json model_json = read_json_if_present(model_file);
  const JsonFields model(model_json, model_file.string());
  if (const auto lower = is_googles() ? model.boolean("do_lower_case") : std::nullopt)
    config_.emplace("do_lower_case", *lower);
  model_type_ = model.string("model_type").value_or("");
  class_ = config().string("tokenizer_class").value_or(model.string("tokenizer_class").value_or(""));
  if (class_.ends_with("Fast")) class_.resize(class_.size() - 4);
  // These two spell their special tokens as the other kind of vocabulary does.
  const bool deberta = is_of("DebertaV2Tokenizer", "deberta-v2");
  const bool mpnet = is_of("MPNetTokenizer", "mpnet");
  for (const Role& role : kRoles) {
    const std::string_view usual = mpnet && role.key != "unk_token" ? role.roberta : role.bert;
    if ((!deberta && !mpnet) || usual.empty()) continue;
    config_.emplace(role.key, Json{{"content", usual}, {"lstrip", mpnet && role.key == "mask_token"}});
  }
}

std::optional<std::string> FolderSettings::role(std::string_view key) const {
  const Json* entry = config().find(key);
  if (entry == nullptr) return std::nullopt;
  return parse_added_token(*entry, /*special=*/true, config_path_).content;
}

void FolderSettings::add_tokens(Definition& definition, bool all_listed) const {
  std::map<std::int64_t, AddedToken> listed;
  if (const Json* decoder = config().find("added_tokens_decoder")) {
    if (!decoder->is_object()) refuse("{}: \"added_tokens_decoder\" must be an object", config_path_);
    for (const auto& item : decoder->items()) {
      listed[std::strtoll(item.key().c_str(), nullptr, 10)] =
          parse_added_token(item.value(), /*special=*/false, config_path_);
    }
  }

  std::vector<AddedToken> specials;
  for (const Role& role : kRoles) {
    if (const Json* entry = config().find(role.key)) {
      specials.push_back(parse_added_token(*entry, /*special=*/true, config_path_));
      definition.roles[std::string(role.key)] = specials.back().content;
    }
  }
  for (const std::string_view key : {"additional_special_tokens", "extra_special_tokens"}) {
    const Json* entries = config().find(key);
    if (entries == nullptr) continue;
    for (const Json& entry : *entries)
      specials.push_back(parse_added_token(entry, /*special=*/true, config_path_));
  }

  if (listed.empty()) {
    const fs::path path = folder_ / "added_tokens.json";
    const Json ids = read_json_if_present(path);
    for (const auto& item : ids.items()) {
      const auto special = std::ranges::find(specials, item.key(), &AddedToken::content);
      listed[JsonFields(ids, path.string()).integer(item.key()).value_or(0)] =
          special != specials.end() ? *special : AddedToken{.content = item.key(), .normalized = true};
    }
  }
  for (const auto& [id, token] : listed) add_token(token, definition);
  for (const AddedToken& token : specials) add_token(token, definition);

  const std::string& type = definition.stages->at("model").at("type").get_ref<const std::string&>();
  for (const Role& role : kRoles) {
    const std::string usual(type == "WordPiece" ? role.bert : role.roberta);
    const bool present =
        all_listed ? definition.added_ids.contains(usual) : definition.find(usual) != kNoToken;
    if (usual.empty() || !present || !definition.roles.emplace(role.key, usual).second) continue;
    // RoBERTa's mask stands for a word with the space before it.
    add_token({.content = usual, .lstrip = type == "BPE" && role.key == "mask_token", .special = true},
              definition);
  }
}

}  // namespace tamis::text
