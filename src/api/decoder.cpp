#include "tamis/decoder.hpp"

#include "model/layouts.hpp"
#include "text/decoder.hpp"

namespace tamis {
namespace {

// An adapter's tokenizer may be its base's.
fs::path tokenizer_folder_of(const ModelInfo& info) {
  fs::path folder = info.cascade ? info.cascade->large : info.folder;
  if (!formats::has_adapter(folder)) return folder;
  return model::locate({.name = folder.string(), .need = hub::Need::tokenizer}).found.folder;
}

}  // namespace

struct Decoder::State {
  text::Decoder decoder;
};

Decoder::Decoder(const ModelInfo& model)
    : state_(std::make_shared<const State>(
          State{text::Decoder(text::read_definition(tokenizer_folder_of(model)))})) {}

std::string Decoder::decode(std::span<const std::int32_t> ids, bool special_tokens) const {
  return state_->decoder.decode(ids, special_tokens);
}

}  // namespace tamis
