#include "model/saving.hpp"

#include "model/int8_weights.hpp"
#include "model/sentence_modules.hpp"
#include "model/weights.hpp"

namespace tamis::model {
namespace {

Settings settings_of_copy(const Source& source, const text::Fit& fit) {
  Settings settings = source.settings;
  settings.set_fit(fit);

  return settings;
}

}  // namespace

void save_float_model(const Network& network, const Source& base, const Settings& settings,
                      const fs::path& folder) {
  save_weights(network, folder / formats::kWeightsFile);
  write_config_file(folder, *base.config_json, *base.family, settings);
  base.tokenizer.save(folder);
  write_settings_file(folder, settings);
  write_sentence_modules(folder, settings);
}

void write_beside_weights(const Source& source, const text::Fit& fit, const fs::path& folder) {
  Settings settings = settings_of_copy(source, fit);
  write_config_file(folder, *source.config_json, *source.family, settings);
  settings.training.clear();
  source.tokenizer.save(folder);
  write_settings_file(folder, settings);
}

void save_copy(const Network& network, const Source& source, const text::Fit& fit, const fs::path& folder) {
  if (!source.checkpoint.is_int8())
    return save_float_model(network, source, settings_of_copy(source, fit), folder);
  copy_int8_weights(source.checkpoint, folder / formats::kInt8WeightsFile);
  write_beside_weights(source, fit, folder);
}

}  // namespace tamis::model
