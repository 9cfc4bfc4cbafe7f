// Files of tags and spans, as their tools write them.
#include <gmock/gmock.h>

#include "support/scratch.hpp"
#include "tasks/kind.hpp"
#include "tasks/labels.hpp"
#include "tasks/tag_set.hpp"

namespace tamis::tasks {
namespace {

using ::testing::HasSubstr;

// Each row's text and entities; or the task, if it is another.
std::string tagged_rows(const std::string& name, std::string_view bytes,
                        const data::DatasetOptions& options = {}, std::string_view names = {}) {
  const test::Scratch scratch;
  const fs::path file = scratch.write(name, bytes);
  const data::Dataset rows = data::read_dataset({&file, 1}, options);
  const data::LabelSet labels =
      infer_labels(rows, {.names_file = names.empty() ? fs::path() : scratch.write("names", names)});
  const data::Targets targets = encode_labels(rows, labels);
  if (!targets.tagged) return std::string(describe_task(labels.task).name);
  std::string all;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::string text = rows.texts[row].first;
    all.append(text).append(" (").append(
        spelled_entities(text, targets.tagged->entities[row], TagSet(labels.names))) += ") ";
  }
  return all;
}

constexpr const char* kTwoRows = "Zoë Li in Rome (PER: Zoë Li; LOC: Rome) # fine () ";

TEST(TaggedRows, ConllInItsManyForms) {
  for (const char* name : {"rows.conll", "rows.txt", "rows.tsv", "eng.train"}) {
    for (const char* bytes : {
             "Zoë\tB-PER\nLi\tI-PER\nin\tO\nRome\tB-LOC\n\t\n#\tO\nfine\tO\n",
             "\xEF\xBB\xBFZoë B-PER\r\nLi E-PER\r\nin O\r\nRome S-LOC \r\n\r\n\r\n# O\r\nfine O",
             "B-PER\tZoë\nI-PER\tLi\nO\tin\nB-LOC\tRome\n\nO\t#\nO\tfine\n",
             "Zoë b-PER\nLi i-PER\nin o\nRome b-LOC\n\n# o\nfine o\n",
             "Zoë PER-B\nLi PER-I\nin O\nRome LOC-B\n-DOCSTART- O\n# O\nfine O\n",
             "#\tnews of "
             "2005\t[2005]\n1\tZoë\tB-PER\tO\n2\tLi\tI-PER\tO\n3\tin\tO\tO\n4\tRome\tB-LOC\tO\n\n# text = # "
             "O\n1\t#\tO\tO\n2\tfine\tO\tO\n",
             "1 Zoë B-NP B-PER\n2 Li I-NP I-PER\n3 in B-PP O\n4 Rome B-NP B-LOC\n\n1 # O O\n2 fine O O\n",
             "token\ttag\nZoë\tPER\nLi\tPER\nin\tO\nRome\tLOC\n\n#\tO\nfine\tO\n",
             "-DOCSTART- -X- -X- O\n\nZoë N B-NP I-PER\nLi N I-NP I-PER\nin P B-PP O\nRome N B-NP I-LOC\n\n# "
             "X O O\nfine A O O\n",
             "# sent_id = 1\n1\tZoë\tB-PER\t-\n2\tLi\tI-PER\t-\n3\tin\tO\t-\n4\tRome\tB-LOC\t-\n\n# text = "
             "fine\n1\t#\tO\t-\n2\tfine\tO\t-\n",
         })
      EXPECT_EQ(tagged_rows(name, bytes), kTwoRows) << name << '\n' << bytes;
  }
}

TEST(TaggedRows, ListsOfWordsAndTags) {
  EXPECT_EQ(
      tagged_rows(
          "a.jsonl",
          R"({"text": "x", "tokens": ["Zoë", "Li", "in", "Rome"], "pos_tags": [1, 1, 2, 1], "ner_tags": ["B-PER", "L-PER", "O", "U-LOC"]}
{"text": "y", "tokens": ["#", "fine"], "pos_tags": [3, 4], "ner_tags": ["O", "O"]})"),
      kTwoRows);
  EXPECT_EQ(tagged_rows("a.csv",
                        "words,labels\n['Zoë' 'Li' 'in' 'Rome'],['B-PER' 'I-per' 'O' 'B-LOC']\n\"['#', "
                        "'fine']\",\"['O', 'O']\"\n"),
            kTwoRows);
  EXPECT_EQ(
      tagged_rows("a.csv", "text,tags\nZoë Li in Rome,B-PER I-PER O B-LOC\n# fine,O O\n", {.tagged = true}),
      kTwoRows);
  const char* ids = R"({"tokens": ["Zoë", "Li", "in", "Rome"], "ner_tags": [1, 2, 0, 3]}
{"tokens": ["#", "fine"], "ner_tags": [0, 0]})";
  EXPECT_EQ(tagged_rows("a.jsonl", ids, {}, "O\nB-PER\nI-PER\nB-LOC\nI-LOC\n"), kTwoRows);
  EXPECT_EQ(tagged_rows("a.csv", "tokens,ner_tags\n['Zoë' 'Li' 'in' 'Rome'],[1 2 0 3]\n['#' 'fine'],[0 0]\n",
                        {}, "O\nB-PER\nI-PER\nB-LOC\nI-LOC\n"),
            kTwoRows);
  EXPECT_EQ(
      tagged_rows("a.jsonl", R"({"tokens": ["to", "New York"], "tags": ["O", "B-LOC"]})", {.tagged = true}),
      "to New York (LOC: New York) ");
  EXPECT_THAT(test::refusal([&] { tagged_rows("a.jsonl", ids); }), HasSubstr("--labels"));
}

TEST(TaggedRows, SpansAsEachToolExportsThem) {
  for (
      const char* bytes : {
          // doccano, without and with relations
          R"({"id": 1, "text": "Zoë Li in Rome", "label": [[10, 14, "LOC"], [0, 7, "PER"], [10, 14, "LOC"]], "Comments": []}
{"id": 2, "text": "# fine", "label": [], "Comments": []})",
          R"({"text": "Zoë Li in Rome", "entities": [{"id": 1, "label": "PER", "start_offset": 0, "end_offset": 6}, {"id": 2, "label": "LOC", "start_offset": 10, "end_offset": 14}], "relations": []}
{"text": "# fine", "entities": [], "relations": []})",
          // Prodigy
          R"({"text": "Zoë Li in Rome", "tokens": [{"text": "Zoë"}], "spans": [{"start": 0, "end": 6, "label": "PER"}, {"start": 10, "end": 14, "label": "LOC"}], "answer": "accept", "_task_hash": 1}
{"text": "no", "tokens": [], "spans": [{"start": 0, "end": 2, "label": "PER"}], "answer": "reject", "_task_hash": 2}
{"text": "# fine", "tokens": [], "answer": "accept", "_task_hash": 3})",
          // Label Studio's JSON and JSON-MIN
          R"([{"id": 1, "data": {"text": "Zoë Li in Rome"}, "annotations": [{"result": [
{"from_name": "ner", "type": "labels", "value": {"start": 10, "end": 14, "text": "Rome", "labels": ["LOC"]}},
{"from_name": "ner", "type": "labels", "value": {"start": 0, "end": 6, "text": "Zoë Li", "labels": ["PER"]}}]}]},
{"id": 2, "data": {"text": "not yet"}, "annotations": []}, {"id": 3, "data": {"text": "# fine"}, "annotations": [{"result": []}]}])",
          R"([{"id": 1, "text": "Zoë Li in Rome", "annotator": 1, "annotation_id": 1, "label": [{"start": 0, "end": 6, "labels": ["PER"]}, {"start": 10, "end": 14, "labels": ["LOC"]}]},
{"id": 2, "text": "# fine", "annotator": 1, "annotation_id": 2}])",
      })
    EXPECT_EQ(tagged_rows("a.json", bytes), kTwoRows) << bytes;
}

TEST(TaggedRows, OffsetsCountCharactersUnlessTheSpansOwnTextShowsUtf16) {
  EXPECT_EQ(tagged_rows("a.jsonl", R"({"text": "🎉 Al x", "spans": [[2, 4, "PER"]]})"), "🎉 Al x (PER: Al) ");
  EXPECT_EQ(
      tagged_rows("a.jsonl",
                  R"({"text": "🎉 Al x", "spans": [{"start": 3, "end": 5, "text": "Al", "label": "PER"}]})"),
      "🎉 Al x (PER: Al) ");
}

TEST(TaggedRows, LabelsOfWholeTextsComeFirstUnlessTagsAreAskedFor) {
  const char* both = R"({"text": "Al is in", "label": "yes", "spans": [[0, 2, "PER"]]}
{"text": "nobody is", "label": "no", "spans": []})";
  EXPECT_EQ(tagged_rows("a.jsonl", both), "single-label");
  EXPECT_EQ(tagged_rows("a.jsonl", both, {.tagged = true}), "Al is in (PER: Al) nobody is () ");
  EXPECT_EQ(tagged_rows("a.jsonl", R"({"text": "a b", "tags": ["O", "A-list"]}
{"text": "c d", "tags": ["B-side"]})"),
            "multi-label");
  EXPECT_EQ(tagged_rows("a.tsv", "text\tlabel\nfirst one\tO\nsecond one\tB-side\n\nthird one\tO\n"),
            "single-label");
}

TEST(TaggedRows, TablesWhoseCellsLookLikeTagsAreNoConll) {
  for (const char* bytes :
       {"doc\ttext\tlabel\nd0\tfirst one\tO\nd0\tsecond one\tB-Claim\nd0\tthird one\tO\n",
        "text\tlabel\n北京\tL_1\n上海\tL_2\n南京\tL_1\n\n", "text\tlabel\n北京\tO\n上海\tB-side\n\n南京\tO\n",
        "id\tuser\ttext\tlabel\n0\tU_0\ta b\tpos\n1\tU_1\tc d\tneg\n\n2\tU_2\te f\tpos\n"})
    EXPECT_EQ(tagged_rows("a.tsv", bytes), "single-label") << bytes;
}

TEST(TaggedRows, FaultsAreRefusedWithTheirLine) {
  const std::pair<const char*, const char*> cases[] = {
      {R"([[0, 5, "A"], [4, 7, "B"]])", "overlap"},
      {R"([{"start": 0, "end": 3, "labels": ["A", "B"]}])", "overlap"},
      {R"([[4, 8, "A"]])", "lies outside the text, which has 7 characters"},
      {R"([[-1, 2, "A"]])", "lies outside"},
      {R"([[2, 2, "A"]])", "does not end after it starts"},
      {R"([[3, 4, "A"]])", "only white space"},
      {R"([[0, 3, ""]])", "is empty"},
      {R"([{"start": 0, "end": 3, "label": "A", "text": "two"}])", "but the text there is \"one\""},
      {R"([{"start": 0, "label": "A"}])", "a list of spans"},
      {R"(["O", "O", "O"])", "2 words and 3 tags"}};
  for (const auto& [cell, said] : cases) {
    const std::string bytes = std::string(R"({"text": "fine", "spans": [[0, 4, "A"]]})") + "\n" +
                              R"({"text": "one two", "spans": )" + cell + "}";
    EXPECT_THAT(test::refusal([&] { tagged_rows("a.jsonl", bytes); }),
                ::testing::AllOf(HasSubstr("line 2"), HasSubstr(said)));
  }
  EXPECT_THAT(test::refusal([] { tagged_rows("a.conll", "a O\nb B-X\nc\nd O\n"); }),
              HasSubstr("line 3: the line has 1 column"));
  EXPECT_THAT(test::refusal([] { tagged_rows("a.conll", "a O\n\nb O\n"); }),
              HasSubstr("no row has an entity"));
}

}  // namespace
}  // namespace tamis::tasks
