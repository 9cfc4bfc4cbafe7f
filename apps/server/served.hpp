// One loading of the model, with all that is made from it. A request keeps the one that it began with.
#pragma once

#include "server/settings.hpp"
#include "server/work.hpp"
#include "tamis/decoder.hpp"
#include "tamis/tokenizer.hpp"

namespace tamis::server {

// Where the model comes from. It is fixed when the server starts, so no request can name another.
struct Origin {
  std::string name;
  LoadOptions options;  // the observer hears of each reload, on the thread that does it
  std::function<Model(const std::string& name, const LoadOptions& options)> load = Model::load;
};

struct Served {
  // Refuses a model that cannot answer.
  static std::shared_ptr<const Served> load(const Origin& origin, const Settings& settings, int generation,
                                            Meters& meters);

  int generation;  // 1 for the first
  Model model;
  Tokenizer tokenizer;
  Decoder decoder;
  Workshop work;
  bool explains;
  std::string info;  // the body of /info
  std::string name;  // that replies give the model
};

}  // namespace tamis::server
