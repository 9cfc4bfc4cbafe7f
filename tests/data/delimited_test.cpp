// CSV and TSV as people save them: the same rows as the clean file, or a message that names the cause.
#include "base/random.hpp"
#include "data/limits.hpp"
#include "support.hpp"

namespace tamis::data {
namespace {

TEST(Delimited, EveryWayToSaveOneTableGivesTheSameRows) {
  const std::vector<std::pair<std::string, std::string>> files{
      {"a.csv", "text,label\n\"good, very\",1\n bad ,0\n"},
      {"a.csv", "\xEF\xBB\xBFtext,label\r\n\"good, very\",1\r\n bad ,0"},
      {"a.csv", "text,label\r\"good, very\",1\r bad ,0\r"},
      {"a.csv", "text,label\r\r\n\"good, very\",1\r\r\n bad ,0\r\r\n"},
      {"A.CSV", "Text ; LABEL\ngood, very;1,0\n bad ;0,0\n"},
      {"a.csv", "sep=;\ntext;label\ngood, very;1.0\n bad ;0.0\n"},
      {"a.csv", "text\tlabel\n\"good, very\"\t1\n bad \t0\n"},
      {"a.csv", "\n\ntext,label\n\n\"good, very\",1\n  \n,\n bad ,0\n,\n\n"},
      {"a.csv", "Reviews, March\n\ntext,label\n\"good, very\",1\n bad ,0\n"},
      {"a.csv", "Reviews;\n;\nAvis;Note\ngood, very;1\n bad ;0\n"},
      {"a.csv", "Exported,today\nBy,me\ntext,label\n\"good, very\",1\n bad ,0\n"},
      {"a.csv", "label, text\n1, \"good, very\"\n0,  bad \n"},
      {"a.csv", "label,text \n1,\"good, very\" \n0,\" bad \" \n"},
      {"a.csv", ",text,label,\n0,\"good, very\",1,\n1, bad ,0,\n"},
      {"a.csv", "text,label\n\"good, very\",1\ntext,label\n bad ,0\n"},
      {"a.csv", "\"good, very\",1\n bad ,0\n"},
      {"a.tsv", "text\tlabel\ngood, very\t1\n bad \t0\n"},
      {"a.tsv", "\"text\"\t\"label\"\n\"good, very\"\t1\n\" bad \"\t0\n"},
      {"a.txt", "text\tlabel\ngood, very\t1\n bad \t0\n"},
      {"a.txt", "__label__1 good, very\n__label__0  bad \n"},
      {"a.jsonl", "{\"text\": \"good, very\", \"label\": 1}\n\n{\"label\": 0.0, \"Text\": \" bad \"}\n"},
      {"a.json", "[\n{\"text\": \"good, very\",\n\"label\": \"1\"},{\"text\": \" bad \", \"label\": 0}]"},
      {"a.jsonl", "[\"good, very\", 1]\n[\" bad \", 0]\n"},
  };
  for (const auto& [name, bytes] : files) {
    SCOPED_TRACE(bytes);
    const Dataset dataset = dataset_of(name, bytes);
    EXPECT_THAT(dataset.texts, ElementsAre(Text{"good, very"}, Text{" bad "}));
    EXPECT_THAT(encode_labels(dataset, infer_labels(dataset)).flat().to_vector(), ElementsAre(0, 1, 1, 0));
    EXPECT_THAT(texts_of(name, bytes), ElementsAre("good, very", " bad "));
  }
}

TEST(Delimited, AnyQuotedTextComesBackWithItsLine) {
  const Strings pieces{"a",  " ",    ",", ";",    "\t", "\"",
                       "\n", "\r\n", "é", "text", "\\", std::string(9000, 'x')};
  for (const std::string separator : {",", ";", "\t"}) {
    Strings texts;
    std::vector<std::int64_t> lines;
    std::string file = "id" + separator + "text\n";
    std::int64_t line = 2;
    for (std::uint64_t row = 0; row < 300; ++row) {
      const RandomKey key = RandomKey(7).fork(separator).fork(row);
      lines.push_back(line++);
      texts.emplace_back();
      file += std::to_string(row) + separator + '"';
      for (std::uint64_t i = 0; i < key.below(8); ++i) {
        const std::string& piece = pieces[key.fork(i).below(pieces.size())];
        texts.back() += piece;
        file += piece == "\"" ? "\"\"" : piece;
        line += piece.ends_with('\n') ? 1 : 0;
      }
      file += "\"\n";
    }
    const std::vector<TextRow> rows = rows_of("a.csv", file);
    ASSERT_EQ(rows.size(), texts.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      ASSERT_EQ(rows[row].text.first, texts[row]);
      ASSERT_EQ(rows[row].line, lines[row]);
    }
  }
}

TEST(Delimited, QuotesInTsvAreOrdinary) {
  EXPECT_THAT(texts_of("a.tsv", "id\ttext\n1\t\"open\n2\tclosed\"\n3\t\"both\"\n"),
              ElementsAre("\"open", "closed\"", "\"both\""));
  Heard heard;
  const std::string quoted = "id\ttext\n1\t\"a \"\"b\"\"\"\n";
  EXPECT_THAT(texts_of("a.tsv", quoted, {.observer = &heard}), ElementsAre("\"a \"\"b\"\"\""));
  EXPECT_THAT(heard.notes, HasSubstr("--format csv"));
  EXPECT_THAT(texts_of("a.tsv", quoted, {.table = {.format = FileFormat::csv}}), ElementsAre("a \"b\""));
}

TEST(Delimited, TsvWithEveryCellQuotedIsUnquoted) {
  EXPECT_THAT(texts_of("a.tsv", "\"a b\"\t\"1\"\n\"c\"\t\"0\"\n\"d\"\t\"1\"\n", {.table = {.text = {"1"}}}),
              ElementsAre("a b", "c", "d"));
}

TEST(Delimited, QuoteOrReturnInsideAnUnquotedCellIsText) {
  EXPECT_THAT(texts_of("a.csv", "text,id\na 5\" nail,1\n\"x\",a\rb\nc\rd,3\n"),
              ElementsAre("a 5\" nail", "x", "c\rd"));
}

TEST(Delimited, RowsThatWouldMergeOrShiftAreRefusedWithTheirLine) {
  EXPECT_THAT(fault_in("a.csv", "text,id\nok,1\n\"Hi\" he said,2\nnext\",3\n"),
              HasSubstr("line 3: a quoted cell has a lone quote"));
  EXPECT_THAT(fault_in("a.csv", "text,id\n\"open,1\nok,2\n\"a, b\",3\n"),
              AllOf(HasSubstr("line 2:"), HasSubstr("at line 4")));
  EXPECT_THAT(fault_in("a.csv", "text,id\nok,1\n\"open,2\nlost,3\n"), HasSubstr("line 3: a quote opens"));
  EXPECT_THAT(fault_in("a.csv", "text,id\nok,1\nwell, no,2\n"),
              HasSubstr("line 3: the row has 3 cells where the header has 2"));
  EXPECT_THAT(fault_in("a.tsv", "text\tid\nbroken\nin two\t2\n"), HasSubstr("line 2: the row has 1 cell"));
  EXPECT_THAT(fault_in("a.csv", "avis,note\nun,1\na,b,2\nc,3\nd,4\n"), HasSubstr("line 3: the row has 3"));
}

TEST(Delimited, TextThatSpillsIntoUnnamedColumnsIsJoined) {
  Heard heard;
  EXPECT_THAT(
      texts_of("a.csv", "label,text,,\nham,one,,\nspam,two, three,four\nham,five,,\n", {.observer = &heard}),
      ElementsAre("one", "two, three,four", "five"));
  EXPECT_THAT(heard.warnings, HasSubstr("1 row, the first at line 3"));
  EXPECT_THAT(fault_in("a.csv", "text,label,\none,a,\ntwo, three,b\nfour,a,\n"),
              HasSubstr("line 3: \"b\" is in a column with no name"));
}

TEST(Delimited, EmptyTextsAreRows) {
  EXPECT_THAT(texts_of("a.csv", "id,text\n1,\n2,\"\"\n3, \n"), ElementsAre("", "", " "));
  EXPECT_THAT(texts_of("a.csv", "text\none\n\n\"\"\nwell, two\n\n\n"),
              ElementsAre("one", "", "", "well, two"));
}

TEST(Delimited, WhatIsSkippedIsTold) {
  Heard heard;
  texts_of("a.csv", "March\nid,text\n1,a\n,\nid,text\n2,b\n", {.observer = &heard});
  EXPECT_THAT(heard.notes, AllOf(HasSubstr("title above it, \"March\""),
                                 HasSubstr("empty rows (1 row, the first at line 4)"),
                                 HasSubstr("repeats of the header")));
}

TEST(Delimited, TitleAboveASingleColumn) {
  EXPECT_THAT(texts_of("a.csv", "March\n\ntext\none\n"), ElementsAre("one"));
  EXPECT_THAT(texts_of("a.csv", "# Source: shop\ntext\none\n"), ElementsAre("one"));
  EXPECT_THAT(texts_of("a.csv", "avis\none\ntext\ntwo\n"), ElementsAre("one", "text", "two"));
}

TEST(Delimited, FirstRowIsDataWhenItLooksLikeTheOthers) {
  EXPECT_THAT(texts_of("a.tsv", "Is this the way there?\t27\tx1\nNo it is not, sorry\t4,27\tx2\n"),
              ElementsAre("Is this the way there?", "No it is not, sorry"));
  EXPECT_THAT(
      texts_of("a.csv", "why,question\nno,comment\nhow,question\nah,comment\n", {.table = {.text = {"1"}}}),
      ElementsAre("why", "no", "how", "ah"));
  EXPECT_THAT(texts_of("a.csv", "one,x\ntwo,y\n", {.table = {.text = {"1"}, .header = false}}),
              ElementsAre("one", "two"));
}

TEST(Delimited, FirstRowIsAHeaderWhenItDiffersOrIsNamed) {
  EXPECT_THAT(texts_of("a.csv", "What did you think of it?,Points\nfine,3\n"), ElementsAre("fine"));
  EXPECT_THAT(texts_of("a.csv", "0,1\nfine,1\n"), ElementsAre("fine"));
  EXPECT_THAT(texts_of("a.csv", "text,spam\nbuy,spam\nhi,ham\n"), ElementsAre("buy", "hi"));
  EXPECT_THAT(texts_of("a.csv", "What did you think?\nfine\n", {.table = {.text = {"what did you think?"}}}),
              ElementsAre("fine"));
}

TEST(Delimited, TooManyColumnsAreRefused) {
  EXPECT_THAT(fault_in("a.csv", "id,text\n1" + std::string(kMaxColumns, ',') + "\n"),
              HasSubstr("line 2: the row has more columns than the limit"));
}

}  // namespace
}  // namespace tamis::data
