// tamis attention: where each head of each layer looks, as a page or as JSON.
#include <memory>

#include "console.hpp"
#include "flags.hpp"
#include "json.hpp"
#include "output.hpp"
#include "tamis/error.hpp"
#include "tamis/model.hpp"

namespace tamis::cli {
namespace {

struct AttentionSettings {
  std::string model;
  LoadOptions load;
  Text text;
  std::string second;
  std::filesystem::path out;
  bool json = false;
};

template <class T>
std::vector<JsonValue> in_runs_of(std::size_t size, const std::vector<T>& items) {
  std::vector<JsonValue> runs;
  for (std::size_t start = 0; start < items.size(); start += size)
    runs.emplace_back(std::span(items).subspan(start, size));
  return runs;
}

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

void run_attention(AttentionSettings& settings, Console& console) {
  if (settings.out.empty() && !settings.json)
    throw InputError("give --out PAGE.html for a page, or --json for the weights");
  Output page(settings.out);
  if (!page.is_standard()) {
    require_page_or_nothing(settings.out, "--out");
  } else if (!settings.out.empty() && settings.json) {
    throw InputError("--json needs standard output; give --out a file's name");
  }
  settings.load.observer = &console;
  // One text is quick in any precision, and only f32 keeps the weights within 1e-4 of transformers'.
  Precision& precision = settings.load.runtime.precision;
  if (precision == Precision::automatic && describe_model(settings.model, settings.load).int8_layers == 0)
    precision = Precision::f32;
  if (!settings.second.empty()) settings.text.second = settings.second;
  const Attention attention = Model::load(settings.model, settings.load).attention(settings.text);
  console.settle();
  if (attention.truncated) console.on_note("the text was cut to the length limit");
  if (!settings.out.empty()) {
    page.write(attention_page(attention, settings.model));
    page.commit();
    if (!page.is_standard()) console.on_note("wrote " + settings.out.string());
  }
  if (settings.json) print(json_line(attention_json(attention)));
}

}  // namespace

Command attention_command() {
  const auto settings = std::make_shared<AttentionSettings>();
  OptionGroup model = group_of(settings->load);
  std::erase_if(model.options, [](const Option& option) { return option.name == "long_text"; });
  return {.name = "attention",
          .summary = "Draw where each head of each layer attends",
          .examples =
              "  tamis attention my-model 'The cat sat because it was tired.' --out attention.html\n"
              "  tamis attention google-bert/bert-base-chinese 阿明去買東西， 回來的時候要給他錢。 --out "
              "pair.html",
          .groups = {{"Options",
                      {required(model_argument(settings->model)),
                       required({"TEXT", &settings->text.first, "", "Of at most 256 tokens in all"}),
                       {"SECOND", &settings->second, "", "The second text of a pair"},
                       {"out", &settings->out, "PAGE.html", "Write the head view and the model view"},
                       {"json", &settings->json, "", "Print the weights as [layer][head][from][to]"}}},
                     model,
                     group_of(settings->load.runtime)},
          .run = [settings](Console& console) { run_attention(*settings, console); }};
}

}  // namespace tamis::cli
