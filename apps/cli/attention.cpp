// tamis attention: where each head of each layer looks, as a page or as JSON.
#include "command.hpp"
#include "json.hpp"
#include "output.hpp"
#include "tamis/error.hpp"
#include "tamis/model.hpp"

namespace tamis::cli {
namespace {

JsonObject attention_json(const Attention& attention) {
  std::vector<std::string> tokens;
  tokens.reserve(attention.tokens.size());
  for (const Token& token : attention.tokens) tokens.push_back(token.spelling);
  const std::vector<JsonValue> heads =
      in_runs_of(tokens.size(), in_runs_of(tokens.size(), attention.weights));
  return {{"tokens", tokens},
          {"truncated", attention.truncated},
          {"attention", in_runs_of(attention.heads, heads)}};
}

}  // namespace

void attention_command(const Parser& parse, Console& console) {
  std::string model;
  LoadOptions load{.observer = &console};
  Text text;
  std::string second;
  std::filesystem::path out;
  bool json = false;
  const Usage usage{
      .examples =
          "  tamis attention my-model 'The cat sat because it was tired.' --out attention.html\n"
          "  tamis attention google-bert/bert-base-chinese 阿明去買東西， 回來的時候要給他錢。 --out "
          "pair.html",
      .groups = {{"Options",
                  {required(model_argument(model)),
                   required({"TEXT", &text.first, "", "Of at most 256 tokens in all"}),
                   {"SECOND", &second, "", "The second text of a pair"},
                   {"out", &out, "PAGE.html", "Write the head view and the model view"},
                   {"json", &json, "", "Print the weights as [layer][head][from][to]"}}},
                 without(without(without(group_of(load), "long_text"), "max_windows"), "task"),
                 group_of(load.runtime)}};
  if (!parse(usage)) return;
  if (out.empty() && !json) throw InputError("give --out PAGE.html for a page, or --json for the weights");
  Output page(out);
  if (!page.is_standard()) {
    require_page_or_nothing(out, "--out");
  } else if (!out.empty() && json) {
    throw InputError("--json needs standard output; give --out a file's name");
  }
  // One text is quick in any precision, and only f32 keeps the weights within 1e-4 of transformers'.
  Precision& precision = load.runtime.precision;
  if (precision == Precision::automatic && describe_model(model, load).int8_layers == 0)
    precision = Precision::f32;
  if (!second.empty()) text.second = second;
  const Attention attention = Model::load(model, load).attention(text);
  console.settle();
  if (attention.truncated) console.on_note("the text was cut to the length limit");
  if (!out.empty()) {
    page.write(attention_page(attention, model));
    page.commit();
    if (!page.is_standard()) console.on_note("wrote " + out.string());
  }
  if (json) print(json_line(attention_json(attention)));
}

}  // namespace tamis::cli
