#include "zero_shot.hpp"

#include <fmt/core.h>

#include "tamis/error.hpp"
#include "tamis/observer.hpp"

namespace tamis::cli {

void check_classes(const ZeroShotOptions& options) {
  if (options.classes.empty()) {
    if (options.multi_label || !options.hypothesis_template.empty())
      throw InputError("--template and --multi-label need the names of the classes; give --classes");
    return;
  }
  // --classes takes several words, so a file's name after it would leave the command reading nothing.
  const std::filesystem::path last = options.classes.back();
  if (std::error_code ignored; last.has_extension() && is_regular_file(last, ignored))
    throw InputError(fmt::format("{} was taken as a class; --classes takes names, and a file goes before it",
                                 last.string()));
  if (options.classes.size() == 1 && options.classes[0].find(',') != std::string::npos &&
      !options.multi_label)
    throw InputError(
        "--classes takes names with spaces between, not commas; for one class, add --multi-label");
}

Model load_for(const std::string& model, const LoadOptions& load, const ZeroShotOptions& options) {
  check_classes(options);
  Model loaded = Model::load(model, load);
  if (options.classes.empty()) return loaded;
  Model classifier = loaded.with_classes(options);
  if (!loaded.info().zero_shot && load.observer != nullptr)
    load.observer->on_warning(model +
                              " is neither a sentence encoder nor an NLI model, so its answers will be poor");
  return classifier;
}

}  // namespace tamis::cli
