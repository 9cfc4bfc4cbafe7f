// Writes a tokenizer as tokenizer.json, with the settings that make transformers load that file as it is.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "text/definition.hpp"

namespace tamis::text {
namespace {

std::string json_string(std::string_view text) { return Json(text).dump(); }

// The tables are written as text: ids keep their order, and scores their digits.
std::string tables_json(const Tables& tables) {
  const Vocabulary& vocabulary = tables.vocabulary;
  const bool scored = !tables.scores.empty();
  std::string_view scores = tables.score_text;
  std::string out = scored ? "\"vocab\":[" : "\"vocab\":{";
  for (std::int32_t id = 0; id < vocabulary.id_limit(); ++id) {
    if (scored) {
      const std::string_view score = scores.substr(0, scores.find(' '));
      scores.remove_prefix(score.size() + 1);
      out.append("[").append(json_string(vocabulary.token(id))).append(",").append(score).append("],");
    } else if (vocabulary.has(id) && vocabulary.find(vocabulary.token(id)) == id) {
      out.append(json_string(vocabulary.token(id))).append(":").append(std::to_string(id)).append(",");
    }
  }
  out.back() = scored ? ']' : '}';
  if (!tables.has_merges) return out;

  // Versions of `tokenizers` before 0.20 read merges only as lines, which cannot hold a token with a space.
  const bool as_pairs = std::ranges::any_of(tables.merges, [&](const Merge& merge) {
    return vocabulary.token(merge.merged).find(' ') != std::string_view::npos;
  });
  out += ",\"merges\":[";
  for (const Merge& merge : tables.merges) {
    const std::string_view left = vocabulary.token(merge.left);
    const std::string_view right = vocabulary.token(merge.right);
    if (out.back() != '[') out += ',';
    out += as_pairs ? Json::array({left, right}).dump()
                    : json_string(std::string(left).append(" ").append(right));
  }
  return out + "]";
}

std::string tokenizer_json(const Definition& definition) {
  Json rest = *definition.stages;
  std::string model = rest["model"].dump();
  rest.erase("model");
  rest["version"] = "1.0";
  rest["added_tokens"] = Json::array();
  for (const auto& [id, token] : definition.added) {
    rest["added_tokens"].push_back({{"id", id},
                                    {"content", token.content},
                                    {"single_word", token.single_word},
                                    {"lstrip", token.lstrip},
                                    {"rstrip", token.rstrip},
                                    {"normalized", token.normalized},
                                    {"special", token.special}});
  }
  std::string out = rest.dump();
  out.back() = ',';
  model.back() = ',';
  return out + "\"model\":" + model + tables_json(definition.tables) + "}}\n";
}

}  // namespace

void write_definition(const Definition& definition, const Frames& frames, const fs::path& folder) {
  Json config = definition.roles;
  // A family's own class would rebuild the stages from its defaults, which differ between versions.
  config["tokenizer_class"] = "PreTrainedTokenizerFast";
  const bool typed = definition.reads_type_ids && frames.pair.text_types[0] != frames.pair.text_types[1];
  config["model_input_names"] = typed ? Json::array({"input_ids", "token_type_ids", "attention_mask"})
                                      : Json::array({"input_ids", "attention_mask"});
  if (definition.model_max_length) config["model_max_length"] = *definition.model_max_length;
  write_file(folder / "tokenizer.json", tokenizer_json(definition));
  write_json(folder / "tokenizer_config.json", config);
}

}  // namespace tamis::text
