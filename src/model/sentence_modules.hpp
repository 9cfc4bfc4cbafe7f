// Head::mean_norm as modules of sentence-transformers, whose `encode` then gives the logits.
#pragma once

#include <array>

#include "formats/module_list.hpp"
#include "model/settings.hpp"

namespace tamis::model {

// Any sentence encoder's folder has this.
inline constexpr std::string_view kModulesFile = formats::kModuleListFile;
inline constexpr std::array<std::string_view, 3> kModuleFolders = {"tamis-pooling", "tamis-norm",
                                                                   "tamis-output"};

// From the weights that `folder` holds already. For another head it writes nothing.
void write_sentence_modules(const fs::path& folder, const Settings& settings);

// Whether write_sentence_modules made this entry of a folder.
bool is_sentence_module(const fs::path& entry);

}  // namespace tamis::model
