// The files that sentence-transformers, SetFit and simpletransformers save beside transformers' own.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace tamis::formats {

inline constexpr std::string_view kModuleListFile = "modules.json";
inline constexpr std::string_view kSentenceConfigFile = "config_sentence_transformers.json";
// Of the first module. Early releases named it after the family.
inline constexpr auto kEncoderConfigFiles = std::to_array<std::string_view>(
    {"sentence_bert_config.json", "sentence_roberta_config.json", "sentence_distilbert_config.json",
     "sentence_camembert_config.json", "sentence_xlm-roberta_config.json"});
inline constexpr std::string_view kSetFitHeadFile = "model_head.pkl";
inline constexpr std::string_view kSetFitConfigFile = "config_setfit.json";
inline constexpr std::string_view kSimpleArgumentsFile = "model_args.json";

struct ListedModule {
  std::string type;  // the library's own by its class alone, as "Pooling"; any other with its package
  std::string path;  // empty, or one folder inside the model's

  bool has_weights() const { return type == "Dense" || type == "LayerNorm"; }
};

std::vector<ListedModule> read_module_list(const fs::path& folder);

bool is_cross_encoder(const fs::path& folder);

}  // namespace tamis::formats
