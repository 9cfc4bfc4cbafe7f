// transformers' small files beside a vocabulary: tokenizer_config.json and the older ones that it replaced.
#pragma once

#include <nlohmann/json.hpp>

#include "formats/layout.hpp"
#include "text/definition.hpp"

namespace tamis::text {

class FolderSettings {
 public:
  explicit FolderSettings(const fs::path& folder);

  // tokenizer_config.json, with special_tokens_map.json laid over it.
  JsonFields config() const { return {config_, config_path_}; }
  const std::string& tokenizer_class() const { return class_; }  // without "Fast"; may be empty
  const std::string& model_type() const { return model_type_; }  // from config.json; may be empty
  // By the class, or without one by the family.
  bool is_of(std::string_view tokenizer_class, std::string_view model_type) const {
    return class_.empty() ? model_type_ == model_type : class_ == tokenizer_class;
  }

  // Whose config, and whose vocabulary files. transformers would load neither.
  bool is_googles() const { return layout_ == Layout::google || layout_ == Layout::keras_roberta; }
  bool is_fairseqs() const { return layout_ == Layout::fairseq || layout_ == Layout::keras_roberta; }

  // The token that plays a role such as "unk_token", if the files name one.
  std::optional<std::string> role(std::string_view key) const;

  // Adds the tokens that these files list, and gives each role its token. A role that they leave open goes to
  // its usual token: with `all_listed` only if that was added already, else if it is in the vocabulary.
  void add_tokens(Definition& definition, bool all_listed) const;

 private:
  using Layout = formats::Layout;

  fs::path folder_;
  std::string config_path_;
  Json config_;
  std::string class_;
  std::string model_type_;
  Layout layout_;
};

// An entry of "added_tokens" or its kind: an object, or a bare string.
AddedToken parse_added_token(const Json& entry, bool special, const std::string& where);

// Numbers it as `tokenizers` does, whatever id a file states: as in the vocabulary, else next after all
// others. A token that was added before is left as it is.
void add_token(AddedToken token, Definition& definition);

}  // namespace tamis::text
