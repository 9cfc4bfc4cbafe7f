#include "server/served.hpp"

#include <sys/stat.h>

#include "server/replies.hpp"
#include "tamis/error.hpp"
#include "tamis/system.hpp"

namespace tamis::server {
namespace {

// Zeros for a Hub name, whose commit holds its parts together.
std::pair<dev_t, ino_t> folder_named(const std::string& name) {
  struct stat status {};
  stat(name.c_str(), &status);
  return {status.st_dev, status.st_ino};
}

std::string precision_of(const ModelInfo& model, const RuntimeOptions& runtime) {
  return model.int8_layers > 0 ? "int8" : describe_system(runtime).precision;
}

}  // namespace

std::shared_ptr<const Served> Served::load(const Origin& origin, const Settings& settings, int generation,
                                           Meters& meters) {
  const auto folder = folder_named(origin.name);
  const Model model = origin.load(origin.name, origin.options);
  const ModelInfo& info = model.info();
  Settings limits = settings;
  if (info.head.empty() || info.head == "zero-shot" || info.head == "setfit" ||
      describe_task(info.task).per_word)
    limits.max_explanations = 0;
  auto served = std::make_shared<const Served>(Served{
      .generation = generation,
      .model = model,
      .tokenizer = Tokenizer::load(origin.name, {.revision = info.commit}),
      .decoder = Decoder(info),
      .work = Workshop(model, origin.name, origin.options, meters),
      .explains = limits.max_explanations > 0,
      .info = info_body(origin.name, precision_of(info, origin.options.runtime), generation, info, limits),
      .name = settings.served_model_name.empty() ? origin.name : settings.served_model_name});
  // The parts are read one after another, and could then be of two models.
  if (folder_named(origin.name) != folder)
    throw Error(origin.name + ": was replaced while it was being loaded; try again");
  return served;
}

}  // namespace tamis::server
