// Reads and writes the vocabulary files of fairseq and of Google's BERT.
#include "text/tables.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "formats/layout.hpp"

namespace tamis::text {
namespace {

constexpr std::array<std::string_view, 4> kFairseqSpecials = {"<s>", "<pad>", "</s>", "<unk>"};
constexpr auto kFirstListedId = static_cast<std::int32_t>(kFairseqSpecials.size());

bool has_fairseq_numbering(const Vocabulary& vocabulary) {
  return vocabulary.distinct() == vocabulary.id_limit() &&
         vocabulary.find("<mask>") == vocabulary.id_limit() - 1 &&
         std::ranges::all_of(kFairseqSpecials, [&](const std::string_view& token) {
           return vocabulary.find(token) == &token - kFairseqSpecials.data();
         });
}

// GPT-2 numbers the single characters in their order, then each merge's result, then the rest. Programs that
// fetch GPT-2's own encoder.json rely on that.
std::map<std::int32_t, std::size_t> gpt2_numbers(const Tables& tables) {
  const Vocabulary& vocabulary = tables.vocabulary;
  std::vector<bool> merged(vocabulary.id_limit());
  for (const Merge& merge : tables.merges) merged[merge.merged] = true;
  std::map<std::string_view, std::int32_t> characters;
  for (std::int32_t id = kFirstListedId; id < vocabulary.id_limit(); ++id) {
    if (!merged[id] && vocabulary.token(id).size() <= 2) characters[vocabulary.token(id)] = id;
  }
  std::map<std::int32_t, std::size_t> numbers;
  for (const auto& [token, id] : characters) numbers.emplace(id, numbers.size());
  for (const Merge& merge : tables.merges) numbers.emplace(merge.merged, numbers.size());
  for (std::int32_t id = kFirstListedId; id + 1 < vocabulary.id_limit(); ++id) {
    if (!vocabulary.token(id).starts_with("madeupword")) numbers.emplace(id, numbers.size());
  }
  return numbers;
}

void write_fairseq_bpe(const Tables& tables, const fs::path& folder) {
  const Vocabulary& vocabulary = tables.vocabulary;
  const std::map<std::int32_t, std::size_t> numbers = gpt2_numbers(tables);
  Json encoder = Json::object();
  for (const auto& [id, number] : numbers) encoder[std::string(vocabulary.token(id))] = number;
  // The counts are lost, and nothing that reads a model needs them.
  std::string dictionary;
  for (std::int32_t id = kFirstListedId; id + 1 < vocabulary.id_limit(); ++id) {
    dictionary += numbers.contains(id) ? std::to_string(numbers.at(id)) : std::string(vocabulary.token(id));
    dictionary += " 1\n";
  }
  std::string merges = "#version: 0.2\n";
  for (const Merge& merge : tables.merges)
    merges += fmt::format("{} {}\n", vocabulary.token(merge.left), vocabulary.token(merge.right));
  write_file(folder / "encoder.json", encoder.dump(-1, ' ', /*ensure_ascii=*/true));
  write_file(folder / "dict.txt", dictionary);
  write_file(folder / "vocab.bpe", merges);
}

}  // namespace

std::vector<std::string> read_dictionary(const fs::path& path) {
  std::vector<std::string> symbols;
  for_each_line(path, [&](std::string_view line) {
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (line.empty()) return;
    const std::size_t space = line.rfind(' ');
    if (space == std::string_view::npos ||
        line.find_first_not_of("0123456789", space + 1) != std::string_view::npos)
      refuse("{}: {} is not a symbol and its count", path.string(), in_quotes(line));
    symbols.emplace_back(line.substr(0, space));
  });
  return symbols;
}

void read_fairseq_bpe(const fs::path& folder, Tables& tables) {
  const std::string where = formats::dictionary_in(folder).string();
  const auto either = [&](const char* name, const char* other_name) {
    if (!fs::exists(folder / name) && !fs::exists(folder / other_name)) {
      refuse(
          "{}: has no {}; copy in GPT-2's encoder.json and vocab.bpe, which fairseq downloads apart from "
          "RoBERTa, or XLM-R's sentencepiece.bpe.model",
          folder.string(), name);
    }
    return folder / (fs::exists(folder / name) ? name : other_name);
  };
  Tables gpt2;
  read_vocab_json(either("encoder.json", "vocab.json"), gpt2);
  read_merges_txt(either("vocab.bpe", "merges.txt"), gpt2);
  Vocabulary& vocabulary = tables.vocabulary;
  const auto append = [&](std::string_view token) { vocabulary.add(token, vocabulary.id_limit(), where); };
  std::ranges::for_each(kFairseqSpecials, append);
  for (const std::string& symbol : read_dictionary(where)) {
    std::int32_t number = 0;
    const auto [end, error] = std::from_chars(symbol.data(), symbol.data() + symbol.size(), number);
    const bool numbered = error == std::errc() && end == symbol.data() + symbol.size();
    if (numbered && !gpt2.vocabulary.has(number))
      refuse("{}: lists {}, which encoder.json lacks; take both from one model", where, number);
    if (symbol != "<mask>") append(numbered ? gpt2.vocabulary.token(number) : symbol);
  }
  append("<mask>");
  vocabulary.index();
  if (vocabulary.distinct() != vocabulary.id_limit())
    refuse("{}: lists a token twice; fetch the file again", where);
  const auto renumbered = [&](std::int32_t number) {
    const std::int32_t id = vocabulary.find(gpt2.vocabulary.token(number));
    if (id == kNoToken)
      refuse("{}: does not list the token {}; a dictionary of only some tokens is not implemented", where,
             number);
    return id;
  };
  tables.has_merges = true;
  for (const Merge& merge : gpt2.merges)
    tables.merges.push_back({renumbered(merge.left), renumbered(merge.right), renumbered(merge.merged)});
}

bool looks_uncased(const Vocabulary& vocabulary) {
  for (std::int32_t id = 0; id < vocabulary.id_limit(); ++id) {
    const std::string_view token = vocabulary.has(id) ? vocabulary.token(id) : "";
    if (!token.empty() && token.front() >= 'A' && token.front() <= 'Z') return false;
  }
  return true;
}

void write_older_files(const Tables& tables, const fs::path& folder) {
  const Vocabulary& vocabulary = tables.vocabulary;
  if (tables.has_merges && has_fairseq_numbering(vocabulary)) write_fairseq_bpe(tables, folder);
  if (tables.has_merges || !tables.scores.empty()) return;
  std::string lines;
  for (std::int32_t id = 0; id < vocabulary.id_limit(); ++id)
    lines.append(vocabulary.has(id) ? vocabulary.token(id) : "").append("\n");
  write_file(folder / "vocab.txt", lines);
}

bool older_files_agree(const Tables& tables, const fs::path& folder) {
  Tables older;
  if (tables.has_merges && fs::exists(folder / "dict.txt")) read_fairseq_bpe(folder, older);
  if (!tables.has_merges && fs::exists(folder / "vocab.txt")) read_vocab_txt(folder / "vocab.txt", older);
  if (older.vocabulary.id_limit() == 0) return true;
  for (std::int32_t id = 0; id < tables.vocabulary.id_limit(); ++id) {
    if (tables.vocabulary.has(id) &&
        !(older.vocabulary.has(id) && older.vocabulary.token(id) == tables.vocabulary.token(id)))
      return false;
  }
  return std::ranges::equal(older.merges, tables.merges, {}, &Merge::merged, &Merge::merged);
}

}  // namespace tamis::text
