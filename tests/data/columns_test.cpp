// Finding and choosing columns, pre-tokenized rows, and several files as one dataset.
#include "support.hpp"

namespace tamis::data {
namespace {

std::string dataset_fault(std::string_view bytes, const DatasetOptions& options = {}) {
  return test::refusal([&] { dataset_of("a.csv", bytes, options); });
}

TEST(Columns, ByNameInAnySpellingOrByNumber) {
  for (const char* name : {"comment_text", "Comment Text", "COMMENT-TEXT ", "2"}) {
    EXPECT_THAT(texts_of("a.csv", "text,comment_text\na,b\n", {.table = {.text = {name}}}), ElementsAre("b"));
  }
  EXPECT_THAT(fault_in("a.csv", "id,body\n1,a\n", {.table = {.text = {"nope"}}}),
              HasSubstr(R"(no column "nope"; give --text one of "id", "body")"));
  EXPECT_THAT(fault_in("a.csv", "text,text\na,b\n", {.table = {.text = {"text"}}}),
              HasSubstr("columns 1 and 2 are both called"));
}

TEST(Columns, ObviousOnesAreChosenAndTold) {
  const std::vector<std::tuple<std::string, Strings, Strings>> cases{
      {"id,comment_text,lang,toxic\n1,a,es,0\n", {"comment_text"}, {"toxic"}},
      {"index,genre,sentence1,sentence2,score\n0,news,a,b,1.5\n", {"sentence1", "sentence2"}, {"score"}},
      {"id,comment_text,toxic,threat\nab,a,0,1\n", {"comment_text"}, {"toxic", "threat"}},
      {"v1,v2\nham,see you at the station\n", {"v2"}, {"v1"}},
      {"好坏,评论\n1,很快，好吃，味道足\n", {"评论"}, {"好坏"}},
  };
  for (const auto& [bytes, text, label] : cases) {
    Heard heard;
    const Dataset dataset = dataset_of("a.csv", bytes, {.observer = &heard});
    EXPECT_EQ(dataset.text_columns, text);
    EXPECT_EQ(dataset.label_columns, label);
    EXPECT_THAT(heard.notes, AllOf(HasSubstr(text[0]), HasSubstr(label[0])));
  }
}

TEST(Columns, DoubtfulOnesAreListed) {
  EXPECT_THAT(dataset_fault("content,comment,label\na,b,1\n"),
              AllOf(HasSubstr("--text"), HasSubstr(R"("content", "comment", "label")")));
  EXPECT_THAT(dataset_fault("text,sentiment,topic\na,b,c\n"),
              AllOf(HasSubstr("--label"), HasSubstr(R"("sentiment", "topic")")));
  EXPECT_THAT(fault_in("a.csv", "Frage,Thema\n"), HasSubstr("no rows"));
  EXPECT_THAT(dataset_fault("id,text\n1,a\n"), HasSubstr("--label"));
  EXPECT_THAT(dataset_fault("text,label\na,1\n", {.table = {.text = {"1"}, .label = {"text"}}}),
              HasSubstr("both the text and the label"));
}

TEST(Columns, AModelsOwnWinWhereTheFileHasThem) {
  EXPECT_THAT(texts_of("a.csv", "text,title\na,b\n", {.preferred_text = {"title"}}), ElementsAre("b"));
  EXPECT_THAT(texts_of("a.csv", "id,content,lang\n0,hola,es\n", {.preferred_text = {"comment_text"}}),
              ElementsAre("hola"));
  EXPECT_THAT(texts_of("a.csv", "id,text\n0,a\n", {.preferred_text = {"1"}}), ElementsAre("a"));
}

TEST(Columns, AModelOfPairsNeedsTwo) {
  Heard heard;
  const ReaderOptions pairs{.preferred_text = {"sentence1", "sentence2"}, .observer = &heard};
  EXPECT_THAT(texts_of("a.csv", "premise,hypothesis\na,b\n", pairs), ElementsAre("a|b"));
  EXPECT_THAT(fault_in("a.csv", "id,text\n1,a\n", pairs), HasSubstr("pair"));
  EXPECT_THAT(texts_of("a.txt", "a\tb\nc\n", pairs), ElementsAre("a|b", "c"));
  EXPECT_THAT(heard.warnings, HasSubstr("line 2: one text"));
}

TEST(Columns, KeptCellsPassThroughTheTextIncluded) {
  EXPECT_THAT(rows_of("a.csv", "ID,text\n 007,a\n", {.keep = {"text", "id"}})[0].kept,
              ElementsAre("a", " 007"));
  EXPECT_THAT(rows_of("a.txt", "a\tb\n", {.keep = {"text"}})[0].kept, ElementsAre("a\tb"));
}

TEST(Pretokenized, IdsAreReadUnlessTheTextIsAskedFor) {
  const std::string file =
      "comment_text,toxic,input_word_ids,input_mask,all_segment_id\n"
      "hi,1,\"(101, 7, 102, 0)\",\"(1, 1, 1, 0)\",\"(0, 0, 0, 0)\"\n";
  const Dataset dataset = dataset_of("a.csv", file, {.preferred_text = {"comment_text"}});
  EXPECT_EQ(dataset.texts[0], (Text{"hi", std::nullopt, Tokens{{101, 7, 102}}}));
  EXPECT_THAT(dataset.texts[0].tokens->origin, HasSubstr("a.csv, line 2"));
  EXPECT_THAT(dataset.label_columns, ElementsAre("toxic"));
  EXPECT_EQ(dataset_of("a.csv", file, {.table = {.text = {"comment_text"}}}).texts[0], Text{"hi"});
}

TEST(Pretokenized, TheTextColumnMayBeAbsent) {
  const ReaderOptions options{.table = {.text = {"comment_text"}}};
  EXPECT_EQ(rows_of("a.csv", "id,input_word_ids,all_segment_id\n0,[101 7 102 0],[0 0 1 0]\n", options)[0]
                .text.tokens,
            (Tokens{{101, 7, 102}, {0, 0, 1}}));
  EXPECT_THAT(fault_in("a.csv", "id,input_word_ids\n0,[101 ... 0]\n"),
              HasSubstr("line 2: \"input_word_ids\" has \"...\""));
  EXPECT_THAT(fault_in("a.csv", "input_word_ids,input_mask\n[101 102],[1]\n"), HasSubstr("equally long"));
  EXPECT_THAT(fault_in("a.csv", "input_word_ids,input_mask\n[101 102],[0 0]\n"), HasSubstr("no token ids"));
}

TEST(Dataset, FilesAreJoinedByColumnName) {
  const test::Scratch scratch;
  const std::vector files{scratch.write("a.csv", "text,x,w,lang\na,1,0,es\n"),
                          scratch.write("b.jsonl", R"({"lang": "it ", "w": 1, "x": 0, "content": "b"})"
                                                   "\n"
                                                   R"({"lang": "tr", "w": 0, "x": 0, "content": "c"})")};
  const Dataset dataset = read_dataset(files, {.table = {.by = "lang"}});
  EXPECT_THAT(dataset.label_cells, ElementsAre("1", "0", "0", "1", "0", "0"));
  EXPECT_THAT(dataset.by, ElementsAre("es", "it", "tr"));
  const Dataset last = dataset.subset(std::vector<std::size_t>{2});
  EXPECT_THAT(last.texts, ElementsAre(Text{"c"}));
  EXPECT_THAT(last.where(0), HasSubstr("b.jsonl, line 2"));
  EXPECT_EQ(read_dataset(files, {.limit = 2}).size(), 2U);
  EXPECT_THAT(test::refusal([&] {
                read_dataset(std::vector{files[0], scratch.write("c.csv", "text,x,z\na,1,0\n")});
              }),
              HasSubstr("same label columns"));
}

TEST(Dataset, RefusesWhatCannotBeTrainedOn) {
  EXPECT_THAT(dataset_fault(""), HasSubstr("no rows"));
  EXPECT_THAT(dataset_fault("text,label\n"), HasSubstr("no rows"));
  EXPECT_THAT(dataset_fault("text,label\n,0\n,1\n"), HasSubstr("empty in every row"));
  EXPECT_THAT(dataset_fault("text,label\na,1\n", {.table = {.by = "lang"}}), HasSubstr("give --by one of"));
  EXPECT_THAT(dataset_fault("text,label\na,1\nb,0\nc,1\nTotal,2\n"),
              HasSubstr("line 5: this row holds the totals"));
  EXPECT_EQ(dataset_of("a.csv", "text,label\na,1\nb,0\nc,1\ntotal,1\n").size(), 4U);
}

}  // namespace
}  // namespace tamis::data
