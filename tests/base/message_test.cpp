// A message names options, each front end spells them, and users' text is left alone.
#include <gtest/gtest.h>

#include "base/notes.hpp"

namespace tamis {
namespace {

std::string without_limit(std::string_view option) {
  return option == "limit" ? "" : "<" + std::string(option) + ">";
}

TEST(MarkedText, AnErrorReadsAsFlagsAndCanBeReworded) {
  try {
    refuse("{}: try a lower @batch_size, or @lr {:.1f}", "a.csv", 0.25F);
  } catch (const InputError& error) {
    EXPECT_STREQ(error.what(), "a.csv: try a lower --batch-size, or --lr 0.2");
    EXPECT_EQ(error.message().text(without_limit), "a.csv: try a lower <batch_size>, or <lr> 0.2");
  }
}

TEST(MarkedText, UsersTextIsNeverRewritten) {
  for (const std::string text : {"@lr", "--lr", "me@", "@@", "@[@limit@]", "@", "{}"}) {
    const MarkedText inner = worded("{} {}", text, '@');
    EXPECT_EQ(worded("{}{} @seed", text, inner).text(without_limit), text + text + " @ <seed>");
    EXPECT_EQ(Error(text).message().text(without_limit), text);
  }
}

TEST(MarkedText, AdviceIsLeftOutWhereItsOptionIsLacking) {
  const MarkedText message("few rows@[ (see @limit)@]@[; give @valid@]; check @limit");
  EXPECT_EQ(message.text(), "few rows (see --limit); give --valid; check --limit");
  EXPECT_EQ(message.text(without_limit), "few rows; give <valid>; check limit");
}

TEST(MarkedText, NotesAndWarningsAreInTheObserversWording) {
  struct Listener : Observer {
    void on_note(std::string_view message) override { heard += message; }
    void on_warning(std::string_view message) override { heard += message; }
    std::string word_for(std::string_view option) const override { return without_limit(option); }
    std::string heard;
  } listener;
  note(&listener, "@seed, ");
  warn(&listener, "@lr");
  warn(nullptr, "@lr");
  EXPECT_EQ(listener.heard, "<seed>, <lr>");
}

}  // namespace
}  // namespace tamis
