// Nested fields, and the files that pandas, R and the annotation tools save.
#include <fmt/core.h>

#include <random>

#include "data/field_path.hpp"
#include "support.hpp"

namespace tamis::data {
namespace {

// Each row as "text=label".
Strings labelled_rows(const std::string& name, std::string_view bytes, const DatasetOptions& options = {}) {
  const Dataset dataset = dataset_of(name, bytes, options);
  Strings rows;
  for (std::size_t row = 0; row < dataset.size(); ++row)
    rows.push_back(fmt::format("{}={}", dataset.texts[row].first, dataset.label_cell(row)));
  return rows;
}

std::string export_fault(const std::string& name, std::string_view bytes,
                         const DatasetOptions& options = {}) {
  return test::refusal([&] { dataset_of(name, bytes, options); });
}

TEST(Paths, NameFieldsThroughObjectsAndLists) {
  const std::string row =
      R"({"d": {"Body": "a\n\"é", "x.y": 1, "x": {"y": 2}, "n": null}, "l": [{"k": "p"}, {"k": "q"}], "d.z": 3})";
  const std::vector<TextRow> rows =
      rows_of("a.jsonl", row,
              {.table = {.text = {"d.body"}},
               .keep = {"d.x.y", "d.x", "d.n", "l.0.k", "l[1].k", "l.-1.k", "l.k", "d.z", "2.0.k"}});
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].text.first, "a\n\"é");
  EXPECT_THAT(rows[0].kept, ElementsAre("1", R"({"y":2})", "", "p", "q", "q", R"(["p","q"])", "3", "p"));
  EXPECT_THAT(texts_of("a.jsonl", row, {.preferred_text = {"l.1.k"}}), ElementsAre("q"));
}

TEST(Paths, ReachIntoCellsOfAnyTable) {
  const DatasetOptions options{.table = {.label = {"meta.topic"}, .by = "meta.lang"}};
  const std::string file =
      "meta,text,\n\"{'topic': 'x', 'lang': 'es'}\",a,b\n\"{\"\"topic\"\": \"\"y\"\"}\",c,\n\"{'topic': "
      "'x'}\",d,\n";
  EXPECT_THAT(labelled_rows("a.csv", file, options), ElementsAre("a,b=x", "c=y", "d=x"));
  EXPECT_EQ(dataset_of("a.csv", file, options).by[0], "es");
  EXPECT_THAT(dataset_of("a.csv", file, options).where(1), HasSubstr("line 3"));
}

TEST(Paths, FaultsOfferTheFields) {
  const std::string file = "{\"d\": {\"body\": \"a\"}}\n{\"d\": {}}\n";
  EXPECT_THAT(fault_in("a.jsonl", file, {.table = {.text = {"d.text"}}}),
              AllOf(HasSubstr("no field \"d.text\""), HasSubstr("\"d.body\"")));
  EXPECT_THAT(fault_in("a.jsonl", file, {.table = {.text = {"d.body"}}}),
              HasSubstr("line 2: the row has no key \"d.body\""));
  EXPECT_THAT(fault_in("a.jsonl", file), AllOf(HasSubstr("a list or an object"), HasSubstr("\"d.body\"")));
  EXPECT_THAT(fault_in("a.csv", "text\na\n", {.keep = {"text.x"}}), HasSubstr("no column \"text.x\""));
}

TEST(Paths, FindWhatWasPutThere) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 500; ++trial) {
    std::string json = R"("found, \"it\"")";
    std::string path;
    for (auto depth = 1 + random() % 8; depth > 0; --depth) {
      if (random() % 2 == 0) {
        const std::string key = Strings{"a", "b c", "d.e", "7", "é"}[random() % 5];
        json = fmt::format(R"({{"other": [1, {{"a": "]"}}], "{}": {}, "last": null}})", key, json);
        path.insert(0, "." + key);
      } else {
        json = fmt::format(R"([{{}}, "x", {}, 4])", json);
        path.insert(0, Strings{".2", "[2]", ".-2"}[random() % 3]);
      }
    }
    const std::vector<std::string> steps = path_steps("column" + path);
    ASSERT_EQ(find_field(parse_literal(json).value(), Steps(steps).subspan(1)).value_or(Field()).cell,
              "found, \"it\"")
        << path << " in " << json;
  }
}

TEST(Pandas, EveryOrientGivesTheRows) {
  for (
      const char* file :
      {R"({"text":{"0":"a","1":"b"},"label":{"0":"x","1":"y"}})",
       R"({"text":{"0":"a","1":"b"},"label":{"1":"y","0":"x"}})", R"({"text":["a","b"],"label":["x","y"]})",
       R"({"comment":"c","data":[{"text":"a","label":"x"},{"text":"b","label":"y"}]})",
       R"({"kinds":[{"name":"x"}],"items":[{"text":"a","label":"x"},{"text":"b","label":"y"}],"by":[{"who":1},{"who":2}]})",
       R"({"7":{"text":"a","label":"x"},"k":{"text":"b","label":"y"}})",
       R"({"columns":["text","label"],"index":[0,1],"data":[["a","x"],["b","y"]]})",
       R"({"data":[["a","x"],["b","y"]],"columns":["text","label"]})",
       R"({"schema":{"fields":[{"name":"text"}]},"data":[{"index":0,"text":"a","label":"x"},{"index":1,"text":"b","label":"y"}]})",
       R"({"version": 1, "rows": [
           {"text": "a", "label": "x"},
           {"text": "b", "label": "y"}], "n": 2})"}) {
    EXPECT_THAT(labelled_rows("a.json", file), ElementsAre("a=x", "b=y")) << file;
    EXPECT_THAT(texts_of("a.json", file), ElementsAre("a", "b")) << file;
  }
  for (const char* file :
       {R"({"q":{"5":"a"}})", R"({"5":{"q":"a"}})", R"({"columns":["q"],"index":[5],"data":[["a"]]})"})
    EXPECT_THAT(rows_of("a.json", file, {.table = {.text = {"q"}}, .keep = {"index"}}).at(0).kept,
                ElementsAre("5"));
  EXPECT_THAT(texts_of("a.json", R"({"0":"a","1":"b","2":"c"})"), ElementsAre("a", "b", "c"));
}

TEST(Pandas, OneRowIsNoTable) {
  EXPECT_THAT(texts_of("a.json", R"({"text": "a", "spans": [{"text": "b"}]})"), ElementsAre("a"));
  EXPECT_THAT(texts_of("a.json", R"({"data": {"text": "a"}})"), ElementsAre("a"));
  EXPECT_THAT(texts_of("a.json", R"({"d": {"text": "a"}})", {.table = {.text = {"d.text"}}}),
              ElementsAre("a"));
}

TEST(Pandas, WhatWouldLoseRowsIsRefused) {
  EXPECT_THAT(fault_in("a.json", R"({"train": [{"text": "a"}], "test": [{"text": "b"}]})"),
              HasSubstr(R"(both "train" and "test")"));
  EXPECT_THAT(fault_in("a.json", R"({"text": ["a", "b"], "label": ["x"]})"),
              HasSubstr("\"label\" has 1 cell"));
  EXPECT_THAT(fault_in("a.json", R"({"columns": ["text", "y"], "data": [["a"]]})"),
              HasSubstr("row 1 has 1 cell"));
  EXPECT_THAT(fault_in("a.json", R"({"data": [{"text": "a"})"), HasSubstr("before its array is closed"));
}

std::string annotation(std::string_view choices, std::string_view more = "") {
  return fmt::format(
      R"({{"result": [{{"value": {{"start": 0, "labels": ["PER"]}}, "from_name": "names"}}, {{"value": {{"choices": [{}]}}, "from_name": "kind"}}]{}}})",
      choices, more);
}

std::string task(std::string_view text, std::string_view annotations) {
  return fmt::format(
      R"({{"id": 1, "annotations": [{}], "data": {{"text": "{}", "label": "old"}}, "project": 3}})"
      "\n",
      annotations, text);
}

TEST(LabelStudio, TasksGiveTheirTextsAndChoices) {
  const std::string x = annotation("\"x\"");
  const std::string y = annotation("\"y\"");
  const std::string file = task("a", "") + task("b", x) + task("c", annotation(R"("y", "x")")) +
                           task("d", annotation("", R"(, "was_cancelled": true)")) +
                           task("e", y + "," + y + "," + x) +
                           task("f", annotation("\"x\"", R"(, "ground_truth": true)") + "," + y);
  Heard heard;
  EXPECT_THAT(labelled_rows("a.json", file, {.observer = &heard}),
              ElementsAre("b=x", R"(c=["x","y"])", "e=y", "f=x"));
  EXPECT_THAT(heard.warnings, AllOf(HasSubstr("line 1: skipped 2 rows with no annotation"),
                                    HasSubstr("line 5: the annotators differ")));
  EXPECT_THAT(dataset_of("a.json", file).label_columns, ElementsAre("kind"));
  EXPECT_THAT(texts_of("a.json", file), ElementsAre("a", "b", "c", "d", "e", "f"));
  EXPECT_THAT(
      labelled_rows("a.json", task("a", x), {.table = {.text = {"data.text"}, .label = {"data.label"}}}),
      ElementsAre("a=old"));
}

TEST(LabelStudio, AnnotationsMayStartLate) {
  std::string file;
  for (int i = 0; i < 300; ++i) file += task("a", "");
  EXPECT_THAT(labelled_rows("a.json", file + task("b", annotation("\"x\""))), ElementsAre("b=x"));
}

TEST(LabelStudio, AChoiceIsOneName) {
  const std::string file = task("a", annotation(R"("x, y")")) + task("b", annotation(R"("x, z")"));
  const std::string flat = "annotation_id,annotator,kind,text\n1,1,\"x, y\",a\n2,1,\"x, z\",b\n";
  for (const Dataset& dataset : {dataset_of("a.json", file), dataset_of("a.csv", flat)}) {
    EXPECT_EQ(infer_labels(dataset).task, Task::single_label);
    EXPECT_THAT(infer_labels(dataset).names, ElementsAre("x, y", "x, z"));
  }
  const Dataset several = dataset_of("a.json", file + task("c", annotation(R"("w", "x, y")")));
  EXPECT_THAT(encode_labels(several, infer_labels(several)).flat().to_vector(),
              ElementsAre(0, 1, 0, 0, 0, 1, 1, 1, 0));
}

TEST(LabelStudio, FlatExportsLeaveOutTheirBookkeeping) {
  EXPECT_THAT(labelled_rows("a.csv",
                            "annotation_id,annotator,created_at,id,kind,lead_time,text,updated_at\n"
                            "1,1,2024,1,x,2.5,a,2024\n,,,2,,,b,\n2,1,2024,3,y,3.5,c,2024\n"),
              ElementsAre("a=x", "c=y"));
  EXPECT_THAT(
      labelled_rows(
          "a.json",
          R"([{"text": "a", "id": 1, "kind": {"choices": ["x", "y"]}, "annotator": 1, "annotation_id": 1, "lead_time": 2.5}, {"text": "b", "id": 2}])"),
      ElementsAre(R"(a={"choices":["x","y"]})"));
}

std::string verdict_row(std::string_view text, std::string_view label, std::string_view answer) {
  return fmt::format(R"({{"text": "{}", {}, "_input_hash": 1, "answer": "{}"}})"
                     "\n",
                     text, label, answer);
}

TEST(Prodigy, OnlyAcceptedLabelsAreTrue) {
  const std::string x = R"("label": "x")";
  const std::string file =
      verdict_row("a", x, "accept") + verdict_row("b", x, "reject") + verdict_row("c", x, "ignore");
  const std::string mixed = file + verdict_row("d", R"("label": "y")", "accept");
  Heard heard;
  EXPECT_THAT(labelled_rows("a.jsonl", mixed, {.observer = &heard}), ElementsAre("a=x", "d=y"));
  EXPECT_THAT(heard.warnings, AllOf(HasSubstr("1 row whose label was rejected"),
                                    HasSubstr("1 row that the annotator ignored")));
  EXPECT_EQ(texts_of("a.jsonl", mixed).size(), 4U);
  EXPECT_EQ(dataset_of("a.jsonl", mixed, {.table = {.label = {"answer"}}}).size(), 4U);
  EXPECT_THAT(labelled_rows("a.jsonl", file), ElementsAre("a=1", "b=0"));
  EXPECT_THAT(dataset_of("a.jsonl", file).label_columns, ElementsAre("x"));
  const std::string choice = R"("options": [{"id": "x"}], "accept": ["x"])";
  EXPECT_THAT(
      labelled_rows("a.jsonl", verdict_row("a", choice, "accept") + verdict_row("b", choice, "ignore")),
      ElementsAre(R"(a=["x"])"));
  const std::string rows = ",text,label,answer\n1,a,x,accept\n2,b,y,reject\n";
  EXPECT_EQ(dataset_of("a.csv", "_session_id" + rows).size(), 1U);
  EXPECT_EQ(dataset_of("a.csv", "loan" + rows, {.observer = &heard}).size(), 2U);
  EXPECT_THAT(heard.warnings, HasSubstr("line 3: \"answer\" is reject or ignore"));
}

TEST(Spacy, CatsAreTheLabels) {
  EXPECT_THAT(labelled_rows("a.jsonl", R"({"text": "a", "cats": {"x": 1.0}, "ents": [], "genre": "news"})"),
              ElementsAre(R"(a={"x":1.0})"));
}

TEST(RTables, RowNamesSpacesAndBackslashes) {
  for (const auto& [name, between] :
       std::vector<std::pair<std::string, std::string>>{{"a.tsv", "\t"}, {"a.csv", ","}, {"a.txt", " "}}) {
    const std::string file = fmt::format(
        "\"text\"{0}\"label\"\n\"1\"{0}\"say \\\"a\\\", b\"{0}\"x\"\n\"r\"{0}\"c\\d\"{0}NA\n", between);
    EXPECT_THAT(labelled_rows(name, file), ElementsAre("say \"a\", b=x", "c\\d=NA")) << name;
  }
  EXPECT_THAT(labelled_rows("a.tsv", "text\tlabel\n1\ta\tx\n2\tb\ty\n5\tc\tx\n"),
              ElementsAre("a=x", "b=y", "c=x"));
  EXPECT_THAT(labelled_rows("a.csv", "\"text\",\"label\"\n\"a \\\"b\\\"\",\"x\"\n"),
              ElementsAre("a \"b\"=x"));
  EXPECT_THAT(labelled_rows("a.tsv", "\"text\"\t\"label\"\t\n\"1\"\t\"a\"\t\"x\"\t\n"), ElementsAre("a=x"));
  EXPECT_THAT(fault_in("a.csv", "id,text\n1,a,b\n2,c,d\n3,e,f\n"), HasSubstr("3 cells"));
  EXPECT_THAT(fault_in("a.csv", "label,text\n1,a, b\n2,c, d\n3,e, f\n"), HasSubstr("3 cells"));
}

TEST(Quote, NamesWhatEnclosesACell) {
  const std::string file = "label;text\nx;'a; \"b\"'\ny;it's\nx;'c''d'\n";
  EXPECT_THAT(labelled_rows("a.csv", file, {.table = {.quote = "'"}}),
              ElementsAre("a; \"b\"=x", "it's=y", "c'd=x"));
  EXPECT_THAT(export_fault("a.csv", file), HasSubstr("add --quote \"'\""));
  EXPECT_THAT(texts_of("a.csv", "text,id\n\"Hi\" he said,1\n", {.table = {.quote = "none"}}),
              ElementsAre("\"Hi\" he said"));
  EXPECT_THAT(texts_of("a.tsv", "text\tid\n'a\tb'\t1\n", {.table = {.quote = "'"}}), ElementsAre("a\tb"));
  EXPECT_THAT(export_fault("a.csv", file, {.table = {.quote = "''"}}), HasSubstr("one ASCII character"));
}

TEST(SkipLabel, LeavesRowsOutWithACount) {
  const std::string file = "text,label\na,0\nb,-1.0\nc,1\nd,\ne,NaN\nf,[-1]\n";
  Heard heard;
  EXPECT_THAT(labelled_rows("a.csv", file, {.table = {.skip_label = {"-1", "NA"}}, .observer = &heard}),
              ElementsAre("a=0", "c=1"));
  EXPECT_THAT(heard.notes, HasSubstr("skipped 4 rows"));
  EXPECT_EQ(dataset_of("a.csv", file, {.table = {.skip_label = {"-1"}}}).size(), 4U);
  EXPECT_THAT(labelled_rows("a.csv", file, {.table = {.skip_label = {"-1"}}, .limit = 2}),
              ElementsAre("a=0", "c=1"));
  EXPECT_THAT(export_fault("a.csv", "text,label\na,x\n", {.table = {.skip_label = {"X"}}}),
              HasSubstr("every row was skipped"));
}

TEST(Messages, ALabelThatRunsIntoItsTextIsRefused) {
  const std::string file = "__label__a,My lamp\n__label__b,My desk\n";
  EXPECT_THAT(export_fault("a.txt", file), AllOf(HasSubstr("\"a,My\""), HasSubstr("--format fasttext")));
  EXPECT_THAT(labelled_rows("a.txt", file, {.table = {.format = FileFormat::fasttext}}),
              ElementsAre("lamp=a,My", "desk=b,My"));
  EXPECT_THAT(labelled_rows("a.txt", "__label__LOC:city a\n__label__x,y b\n"),
              ElementsAre("a=LOC:city", "b=x,y"));
}

TEST(Messages, OneBrokenCharacterIsNoOtherEncoding) {
  EXPECT_THAT(fault_in("a.csv", "text,id\nok,1\nlate \xF0\x9F,2\n"),
              HasSubstr("line 3: the file is UTF-8, but has one broken character after \"late \""));
  EXPECT_THAT(fault_in("a.txt", "好\n好\xE5\xA5\n"), HasSubstr("line 2: the file is UTF-8"));
  EXPECT_THAT(fault_in("a.txt", "\xCE\xB6\xB5\xC0\xBA\xDC\xBA\xC3\xB2\xBB\xB4\xED\n"),
              HasSubstr("--encoding"));  // GBK
  EXPECT_THAT(fault_in("a.txt", "caf\xE9\x92s na\xEFve\n"), HasSubstr("--encoding"));
}

TEST(Messages, LikelyColumnsComeFirst) {
  std::string wide;
  std::string bare;
  for (int row = -1; row < 12; ++row) {
    for (int column = 0; column < 15; ++column)
      wide += row < 0 ? fmt::format("c{},", column) : fmt::format("{}.5,", row);
    wide += row < 0 ? "shop,shop_sentiment,text\n" : fmt::format("s{},m{},a\n", row % 4, row % 3);
    bare += fmt::format("{},Mon May 11 03:0{}:40 UTC,{},My kettle number {} works well\n", 100 + row, row + 1,
                        row % 2 == 0 ? 0 : 4, row);
  }
  EXPECT_THAT(export_fault("a.csv", wide), HasSubstr(R"(one or more of "shop_sentiment", "shop")"));
  EXPECT_THAT(export_fault("a.csv", wide, {.table = {.label = {"sentiment"}}}),
              HasSubstr(R"(one of "shop_sentiment")"));
  EXPECT_THAT(export_fault("a.csv", bare), HasSubstr(R"(two, of "4" (as in "My kettle)"));
}

}  // namespace
}  // namespace tamis::data
