#include "tamis/decoder.hpp"

#include "text/decoder.hpp"

namespace tamis {

struct Decoder::State {
  text::Decoder decoder;
};

Decoder::Decoder(const ModelInfo& model)
    : state_(std::make_shared<const State>(
          State{text::Decoder(text::read_definition(model.cascade ? model.cascade->large : model.folder))})) {
}

std::string Decoder::decode(std::span<const std::int32_t> ids, bool special_tokens) const {
  return state_->decoder.decode(ids, special_tokens);
}

}  // namespace tamis
