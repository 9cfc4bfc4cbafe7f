#include "data/language.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "data/spelling.hpp"

namespace tamis::data {
namespace {

constexpr std::string_view kEnglishWords =
    "the of and to is it that this you i for with are was have has not be my your on at but they what how "
    "why "
    "can will would from there their about been were which when we he she his her its an or if by just very";

// Common in Spanish, Portuguese, Italian, French, German, Dutch, the Nordic languages, Polish, Turkish or
// Indonesian, and rare in English.
constexpr std::string_view kForeignWords =
    "de la el que los las es en un una por para del se muy pero como uma os com em mais il di che non sono "
    "della "
    "molto questo le les des est et je pas une du pour avec dans ce der das und ist nicht ich ein eine mit "
    "sehr zu "
    "het een van niet ik och att det som og ikke er jag nie jest na bir ve bu ama yang dan tidak ini saya";

struct WordCounts {
  int words = 0;
  int english = 0;
  int foreign = 0;  // in the list above, or with a letter outside ASCII
  int letters = 0;
  int other_script = 0;

  void add(const std::string& word, bool accented) {
    if (word.empty()) return;
    ++words;
    english += !accented && is_one_of(word, kEnglishWords) ? 1 : 0;
    foreign += accented || is_one_of(word, kForeignWords) ? 1 : 0;
  }

  bool is_foreign() const { return 3 * other_script > letters || (foreign >= 2 && foreign > english); }
};

WordCounts count_words(std::string_view text) {
  constexpr char32_t kFirstAfterLatin = 0x0370;
  WordCounts counts;
  std::string word;
  bool accented = false;
  while (!text.empty()) {
    const char32_t character = take_character(text);
    const auto code = static_cast<utf8proc_int32_t>(character);
    if (utf8proc_category_string(code)[0] != 'L') {
      counts.add(std::exchange(word, {}), std::exchange(accented, false));
      continue;
    }
    ++counts.letters;
    counts.other_script += character >= kFirstAfterLatin ? 1 : 0;
    accented = accented || character >= 0x80;
    word += character < 0x80 ? static_cast<char>(utf8proc_tolower(code)) : '?';
  }
  counts.add(word, accented);
  return counts;
}

}  // namespace

bool looks_english(const Texts& texts) {
  constexpr std::size_t kTexts = 2000;
  constexpr std::size_t kBytes = 500;
  const std::size_t sampled = std::min(texts.size(), kTexts);
  std::size_t foreign_texts = 0;
  int words = 0;
  int english_words = 0;
  for (std::size_t i = 0; i < sampled; ++i) {
    const Text text = texts[i * texts.size() / sampled];
    if (text.tokens) return false;  // Kaggle's ids are those of multilingual BERT
    const WordCounts counts =
        count_words(text.first.substr(0, kBytes) + ' ' + (text.second ? text.second->substr(0, kBytes) : ""));
    foreign_texts += counts.is_foreign() ? 1 : 0;
    words += counts.words;
    english_words += counts.english;
  }
  // A language that neither list knows shows in how few English words it has: prose has over a quarter.
  return 20 * foreign_texts < std::max<std::size_t>(sampled, 1) && 12 * english_words >= words;
}

}  // namespace tamis::data
