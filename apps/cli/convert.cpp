// tamis convert: writes a model in another format, and shows that its answers are the same.
#include "tamis/convert.hpp"

#include <fmt/core.h>

#include "command.hpp"
#include "escape.hpp"
#include "json.hpp"
#include "layout.hpp"
#include "output.hpp"

namespace tamis::cli {

void convert_command(const Parser& parse, Console& console) {
  ConvertOptions options{.observer = &console};
  bool json = false;
  const Usage usage{.examples =
                        "  tamis convert roberta.base tf-roberta --to tf\n"
                        "  tamis convert my-model my-model.onnx --to onnx\n"
                        "  tamis convert roberta.base converted-elsewhere --to tf --check",
                    .groups = with_json({group_of(options)}, json)};
  if (!parse(usage)) return;
  const ConvertResult result = convert(options);
  console.settle();
  if (json) {
    JsonObject left_out;
    for (const LeftOutTensor& tensor : result.left_out) left_out.emplace_back(tensor.name, tensor.reason);
    return print(json_line({{"out", options.target.string()},
                            {"format", std::string(spelling_of(options.format))},
                            {"max_difference", result.max_difference},
                            {"tolerance", result.tolerance},
                            {"texts", result.texts},
                            {"converted", result.converted},
                            {"left_out", left_out}}));
  }
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const LeftOutTensor& tensor : result.left_out) by_reason[tensor.reason].push_back(tensor.name);
  Grid grid = {{"converted", counted(std::ssize(result.converted), "tensor"), ""}};
  for (const auto& [reason, names] : by_reason) {
    grid.push_back(
        {"left out", counted(std::ssize(names), "tensor"),
         fmt::format("{}: {}{}", reason, shortened(names.front(), 60), names.size() > 1 ? ", ..." : "")});
  }
  print(aligned(grid, 3) +
        fmt::format("On {} sample texts, the largest difference is {:.2g}; {:.2g} is allowed.\n",
                    result.texts, result.max_difference, result.tolerance) +
        fmt::format("{} {}\n", options.check_only ? "Checked" : "Saved", printable(options.target.string())));
}

}  // namespace tamis::cli
