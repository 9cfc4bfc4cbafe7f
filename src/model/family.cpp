#include "model/family.hpp"

#include <array>

#include "base/errors.hpp"
#include "base/json.hpp"

namespace tamis::model {

extern const Family kXlmRoberta;
extern const Family kDistilBert;
extern const Family kModernBert;
extern const Family kDeberta;
extern const Family kMpnet;
extern const Family kElectra;
extern const Family kCamembert;
extern const Family kData2Vec;
extern const Family kErnie;

const Family& find_family(const JsonFields& config) {
  const auto type = config.string("model_type");
  if (!type) refuse("{}: there is no model_type, so the architecture is unknown", config.where());
  std::vector<std::string> known;
  for (const Family* family : std::array{&kBert, &kRoberta, &kXlmRoberta, &kDistilBert, &kModernBert,
                                         &kDeberta, &kMpnet, &kElectra, &kCamembert, &kData2Vec, &kErnie}) {
    if (family->model_type == *type) return *family;
    known.emplace_back(family->model_type);
  }
  refuse("{}: the architecture {} is not supported; these are: {}", config.where(), in_quotes(*type),
         quoted_list(known));
}

}  // namespace tamis::model
