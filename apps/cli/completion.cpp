// tamis completion: each shell's script, and the answers that it asks for, read off the commands' own flags.
#include "cli/completions.hpp"
#include "command.hpp"
#include "output.hpp"

namespace tamis::cli {
namespace {

class Candidates {
 public:
  explicit Candidates(std::string typed) : typed_(std::move(typed)) {}

  void offer(const std::string& word, const std::string& help = "") {
    if (word.starts_with(typed_)) lines_ += word + (help.empty() ? "" : "\t" + help) + "\n";
  }

  void offer_choices(const Option& flag, const std::string& prefix = "") {
    if (const auto* choice = std::get_if<Option::Choice>(&flag.field)) {
      for (const std::string_view name : choice->names) offer(prefix + std::string(name));
    }
  }

  const std::string& lines() const { return lines_; }

 private:
  std::string typed_;
  std::string lines_;
};

void offer_arguments(const Command& command, const Usage& usage, const std::string& previous,
                     const std::string& typed, Candidates& candidates) {
  for (const OptionGroup& group : usage.groups) {
    for (const Option& flag : group.options) {
      const std::string spelled = spelling(flag);
      if (flag.positional() ? previous == command.name : previous == spelled) candidates.offer_choices(flag);
      if (flag.positional() || !typed.starts_with('-')) continue;
      candidates.offer(spelled, MarkedText(flag.help).text());
      if (typed.starts_with(spelled + "=")) candidates.offer_choices(flag, spelled + "=");
    }
  }
  if (!typed.starts_with('-')) return;
  if (usage.takes_recipe) candidates.offer("--recipe", "TOML whose keys are these flags");
  candidates.offer("--help", "Show the flags, with examples");
}

}  // namespace

std::string completions(std::span<const Command> commands, std::vector<std::string> words, Console& console) {
  // bash makes three words of --head=mean.
  if (words.empty() || words.back() == "=") words.emplace_back();
  std::erase(words, "=");
  Candidates candidates(words.back());
  const bool first = words.size() == 1;
  for (const Command& command : commands) {
    if (first || (words.size() == 2 && words[0] == "help")) {
      candidates.offer(command.name, command.summary);
    } else if (command.name == words[0]) {
      const auto offer = [&](const Usage& usage) {
        offer_arguments(command, usage, words[words.size() - 2], words.back(), candidates);
        return false;
      };
      command.run(offer, console);
    }
  }
  if (first && words[0].starts_with('-')) {
    candidates.offer("--help", "List the commands");
    candidates.offer("--version", "Show the version");
  }
  return candidates.lines();
}

void completion_command(const Parser& parse, Console& /*console*/) {
  std::string_view script;
  const Spellings<std::string_view> scripts{{"bash", kTamisBash}, {"zsh", kTamisZsh}, {"fish", kTamisFish}};
  const Usage usage{
      .examples =
          "  source <(tamis completion bash)\n"
          "  source <(tamis completion zsh)\n"
          "  tamis completion fish > ~/.config/fish/completions/tamis.fish",
      .groups = {{"Options", {required({"SHELL", choice_of(script, scripts), "", "bash, zsh or fish"})}}}};
  if (parse(usage)) print(script);
}

}  // namespace tamis::cli
