// The program: picks the command, runs it, and turns an exception into one line and an exit status.
#include <fmt/core.h>

#include <new>

#include "command.hpp"
#include "layout.hpp"
#include "output.hpp"
#include "signals.hpp"
#include "tamis/cluster.hpp"
#include "tamis/error.hpp"
#include "tamis/system.hpp"

namespace tamis::cli {
namespace {

std::string overview(std::span<const Command> commands) {
  Grid grid;
  for (const Command& command : commands) grid.push_back({command.name, command.summary});
  return fmt::format(R"(Tamis fine-tunes and runs BERT-family text classifiers.
Usage: tamis COMMAND [OPTIONS]

Commands:
{}
Examples:
  tamis train --data reviews.csv --out my-model
  tamis eval my-model test.csv
  echo 'A joy from start to finish.' | tamis predict my-model

`tamis COMMAND --help` lists a command's options, and `tamis --version` gives the version.
)",
                     aligned(grid, 2));
}

void run_command(const Command& command, std::span<const std::string> words, Console& console,
                 std::unique_ptr<Cluster>& cluster) {
  const auto parse = [&](const Usage& usage) {
    if (usage.training != nullptr) usage.training->cluster = cluster.get();
    const std::string help = parse_arguments(command, usage, words);
    if (!console.muted) print(help);
    return help.empty();
  };
  if (command.trains) cluster = Cluster::join();
  if (!cluster) return command.run(parse, console);
  console.muted = !cluster->speaks();
  cluster->together([&] { command.run(parse, console); });
}

void run_program(std::vector<std::string> words, Console& console, std::unique_ptr<Cluster>& cluster) {
  const std::vector<Command> commands{
      {"train", train_command, "Fine-tune a model on labelled text", /*trains=*/true},
      {"eval", eval_command, "Score a model on a labelled file"},
      {"predict", predict_command, "Label each row of a file, or each line of standard input"},
      {"select", select_command, "Pick the unlabelled rows that are most worth labelling"},
      {"calibrate", calibrate_command, "Save a classifier that abstains, to reach an accuracy"},
      {"explain", explain_command, "Show which words drove each row's score"},
      {"attention", attention_command, "Draw where each head of each layer attends"},
      {"audit", audit_command, "Rank the rows most likely to be mislabelled", /*trains=*/true},
      {"quantize", quantize_command, "Save a classifier in int8, within a measured loss"},
      {"distill", distill_command, "Train a small student to give a classifier's answers", /*trains=*/true},
      {"convert", convert_command, "Write a model in another format, and check its answers"},
      {"tokenize", tokenize_command, "Show the tokens that a model reads for each row"},
      {"embed", embed_command, "Give the encoder's vector for each row, or for each token"},
      {"serve", serve_command, "Answer HTTP requests, and show a page to try the model on"},
      {"info", info_command, "Describe a model, and what this build uses on this machine"},
      {"selftest", selftest_command, "Check every kernel of the processor or the GPU"},
      {"completion", completion_command, "Print a shell's script for completing commands and flags"}};
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  const std::string name = words.empty() ? "" : words[0];
  if (name == "--complete") return print(completions(commands, {words.begin() + 1, words.end()}, console));
  if (name == "--version") return print(fmt::format("tamis {}\n", version()));
  if (name == "--help" || name == "-h" || name == "help") return print(overview(commands));

  std::string names;
  for (const Command& command : commands) {
    names.append(names.empty() ? "" : ", ").append(command.name);
    if (command.name == name) return run_command(command, std::span(words).subspan(1), console, cluster);
  }
  throw InputError(
      fmt::format("{}; use one of {}, or see `tamis --help`",
                  words.empty() ? "no command given" : fmt::format("\"{}\" is not a command", name), names));
}

}  // namespace
}  // namespace tamis::cli

int main(int argc, char** argv) {
  constexpr int kFailure = 1;
  constexpr int kBadInput = 2;
  tamis::cli::report_failed_writes();
  tamis::cli::Console console;
  // It outlives the message, since a launcher ends every rank as soon as one has left with an error.
  std::unique_ptr<tamis::Cluster> cluster;
  const auto report = [&](std::string_view message) {
    console.muted = cluster && !cluster->speaks();
    console.error(message);
  };
  try {
    tamis::cli::run_program({argv + 1, argv + argc}, console, cluster);
    return 0;
  } catch (const tamis::InputError& error) {
    report(error.what());
    return kBadInput;
  } catch (const std::bad_alloc&) {
    report("out of memory");
  } catch (const std::exception& error) {
    report(error.what());
  }
  return kFailure;
}
