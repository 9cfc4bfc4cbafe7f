// fairseq's RoBERTa and XLM-R checkpoints, under every generation of their names.
#pragma once

#include "formats/torch_file.hpp"
#include "model/layouts.hpp"

namespace tamis::model {

bool is_fairseq(const formats::Pickled& saved);

StoredModel read_fairseq(formats::TorchFile& file, const fs::path& folder,
                         const std::optional<std::string>& head, Observer& observer);

}  // namespace tamis::model
