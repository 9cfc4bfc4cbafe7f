// Label cells as each language prints a list or an object, and the net under them.
#include <random>

#include "data/support.hpp"

namespace tamis::data {
namespace {

using Values = std::vector<float>;

// The targets of all rows, end to end.
Values encoded(const Dataset& dataset, const LabelSet& labels) {
  return encode_labels(dataset, labels).flat().to_vector();
}

void expect_labels(const Strings& cells, Task task, const Strings& names, const Values& values,
                   const LabelOptions& options = {}) {
  SCOPED_TRACE(cells.front());
  const Dataset dataset = labelled(cells);
  const LabelSet labels = infer_labels(dataset, options);
  EXPECT_EQ(labels.task, task);
  EXPECT_EQ(labels.names, names);
  EXPECT_EQ(encoded(dataset, labels), values);
}

std::string refusal_of(const Strings& cells, const LabelOptions& options = {}) {
  return test::refusal([&] { encoded(labelled(cells), infer_labels(labelled(cells), options)); });
}

Strings repeated(const Strings& cells, int times) {
  Strings all;
  for (int i = 0; i < times; ++i) all.insert(all.end(), cells.begin(), cells.end());
  return all;
}

TEST(Notations, ListsOfNames) {
  for (const Strings& cells : std::vector<Strings>{
           {R"(["a", "b c"])", R"(["d"])", "[]"},
           {"('a', 'b c')", "('d',)", "()"},
           {"{'b c', 'a'}", "{'d'}", "set()"},
           {"frozenset({'a', 'b c'})", "frozenset({'d'})", "frozenset()"},
           {"['a'\n 'b c']", "['d']", "[]"},
           {"[u'a', b'b c']", "[u'd']", "[]"},
           {"[np.str_('a'), np.str_('b c')]", "(np.str_('d'),)", "[]"},
           {"array(['a', 'b c'], dtype='<U3')", "array(['d'], dtype=object)", "array([], dtype=float64)"},
           {R"(c("a", "b c"))", "d", "character(0)"},
           {R"({a,"b c"})", "{d}", "{}"},
           {"WrappedArray(a, b c)", "WrappedArray(d)", "WrappedArray()"},
           {R"({"choices": ["a", "b c"]})", "d", ""},
           {R"([{"id": 7, "name": "a"}, {"id": 8, "name": "b c"}])", R"([{"id": 9, "name": "d"}])", "[]"},
           {R"({"a": 1.0, "b c": 1.0, "d": 0.0})", R"({"d": 1.0})", R"({"a": 0})"},
           {"{'cats': {'a': True, 'b c': np.True_}}", "{'cats': {'d': np.float64(1.0)}}", "{'cats': {}}"},
           {"[('a', 1), ('b c', 1)]", "Counter({'d': 1})", "[('a', 0)]"}}) {
    expect_labels(cells, Task::multi_label, {"a", "b c", "d"}, {1, 1, 0, 0, 0, 1, 0, 0, 0});
  }
  expect_labels({"c(a = 1, b = 1)", "list(a = FALSE, b = TRUE)"}, Task::multi_label, {"a", "b"},
                {1, 1, 0, 1});
  expect_labels({"{a}", "{b}"}, Task::multi_label, {"a", "b"}, {1, 0, 0, 1});
  expect_labels({"[a (x, y), it's]", "[(b) z]"}, Task::multi_label, {"(b) z", "a (x, y)", "it's"},
                {0, 1, 1, 1, 0, 0});
  expect_labels({R"(["caf\u00e9", "\ud83d\ude42"])", R"(['caf\xe9'])", R"([b'caf\xc3\xa9'])"},
                Task::multi_label, {"café", "🙂"}, {1, 1, 1, 0, 1, 0});
  expect_labels({R"([{"taxonomy": [["a", "x"], ["b"]]}])", R"([{"taxonomy": [["b"]]}])"}, Task::multi_label,
                {"a/x", "b"}, {1, 1, 0, 1});
}

TEST(Notations, FlagsStandForLabelsByPosition) {
  for (const Strings& cells :
       std::vector<Strings>{{"(1, 0, 1)", "(0, 1, 0)"},
                            {"1,0,1", "0,1,0"},
                            {"1 0 1", "0 1 0"},
                            {"1|0|1", "0|1|0"},
                            {"True;False;True", "False;True;False"},
                            {"[1. 0.\n 1.]", "[0. 1. 0.]"},
                            {"[ True False  True]", "[False  True False]"},
                            {"[[1 0 1]]", "[[0 1 0]]"},
                            {"[np.int64(1), np.int64(0), np.int64(1)]", "array([0, 1, 0])"},
                            {"tensor([1., 0., 1.], device='cuda:0')", "tensor([0, 1, 0])"},
                            {"c(1L, 0L, 1L)", "c(FALSE, TRUE, FALSE)"},
                            {"{1,0,1}", "{f,t,f}"}}) {
    expect_labels(cells, Task::multi_label, {"0", "1", "2"}, {1, 0, 1, 0, 1, 0});
  }
  expect_labels({"1,0", "0,1", "1,1"}, Task::multi_label, {"0", "1"}, {1, 0, 0, 1, 1, 1});
  expect_labels({"[1, 0]", "", "[0.25, 1]"}, Task::multi_label, {"0", "1"}, {1, 0, 0, 0, 0.25, 1});
  expect_labels({"101", "010"}, Task::multi_label, {"0", "1", "2"}, {1, 0, 1, 0, 1, 0},
                {.task = Task::multi_label});
  Heard heard;
  infer_labels(labelled({"101", "010"}), {.observer = &heard});
  EXPECT_THAT(heard.warnings, HasSubstr("--task multi-label if each digit"));
  EXPECT_THAT(refusal_of({"1,0,1", "0,1,0", "0,1"}), HasSubstr("line 4: the label \"0,1\" is not 3 values"));
  EXPECT_THAT(test::refusal([] {
                encoded(labelled({"1,0,1"}), model_labels(Task::multi_label, {"a", "b"}));
              }),
              HasSubstr("each cell has 3 values"));
}

TEST(Notations, OneClassARow) {
  const LabelOptions single{.task = Task::single_label};
  for (const Strings& cells : std::vector<Strings>{{R"(["a"])", R"(["b"])"}, {"('a',)", "b"}, {"{a}", "{b}"}})
    expect_labels(cells, Task::single_label, {"a", "b"}, {1, 0, 0, 1}, single);
  expect_labels({"[0, 0, 1]", "[1, 0, 0]"}, Task::single_label, {"0", "1", "2"}, {0, 0, 1, 1, 0, 0}, single);
  expect_labels({R"({"a": 1, "b": 0})", R"({"a": 0.25, "b": 0.75})"}, Task::single_label, {"a", "b"},
                {1, 0, 0.25, 0.75});
  expect_labels({"np.str_('a')", "np.str_('b')"}, Task::single_label, {"a", "b"}, {1, 0, 0, 1});
  expect_labels({"tensor(0)", "np.int64(1)"}, Task::single_label, {"0", "1"}, {1, 0, 0, 1});
  expect_labels({"np.float64(2.5)", "tensor(4.)"}, Task::regression, {"label"}, {2.5, 4});
  EXPECT_THAT(refusal_of({"['a']", "['a', 'b']"}, single),
              HasSubstr("line 3: the label \"['a', 'b']\" lists 2 labels"));
  EXPECT_THAT(refusal_of({"[0, 1]", "[1, 1]"}, single), HasSubstr("line 3: the label's values add up to 2"));
}

TEST(Notations, HashesPartLabelsButNotNames) {
  const Strings cells{"a#b", "b", "a#c", "c"};
  expect_labels(cells, Task::multi_label, {"a", "b", "c"}, {1, 1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1});
  EXPECT_THAT(infer_labels(labelled(cells), {.task = Task::single_label}).names,
              ElementsAre("a#b", "a#c", "b", "c"));
  EXPECT_EQ(encoded(labelled({"a#b"}), model_labels(Task::multi_label, {"a", "b"})), (Values{1, 1}));
  for (const Strings& names : std::vector<Strings>{
           {"C", "C#", "F#"}, {"DRINK#PRICE", "FOOD#PRICE", "FOOD#TASTE"}, {"bug", "bug#1", "bug#2"}})
    EXPECT_EQ(infer_labels(labelled(names)).names, names);
}

TEST(Notations, WhatIsNoListOfLabelsIsRefusedWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"topic": "a"})", R"(--label "label.topic")"},
      {R"([{"rating": 3}])", R"(--label "label.0.rating")"},
      {R"({"a": 7})", "not a score from 0 to 1"},
      {R"([[0, 5, "PER"]])", "holds lists or objects"},
      {R"([{"start": 0, "label": "PER"}])", "holds lists or objects"},
      {"[character(a_name_too_long_for_a_short_string=0)]", "holds lists or objects"},
      {"['a', None]", "missing value"},
      {"[nan]", "missing value"},
      {"[0 0 ... 1]", "shortened"},
      {"['a', 'b]", "not a well-formed list"},
      {"['a', 'b'", "unbalanced brackets"},
      {"'a', 'b')", "unbalanced brackets"}};
  for (const auto& [cell, cause] : cases)
    EXPECT_THAT(refusal_of({"['a']", "['b']", cell}), AllOf(HasSubstr("line 4"), HasSubstr(cause))) << cell;
}

TEST(Notations, TheLimitOnLengthHoldsForEachLabel) {
  std::string many = "first label here";
  for (int i = 0; i < 150; ++i) many += "|topic_" + std::to_string(i);
  EXPECT_EQ(infer_labels(labelled({many, "topic_1", "topic_2"})).names.size(), 151U);
  EXPECT_THAT(refusal_of({"a", std::string(1001, 'x')}), HasSubstr("limit of 1000 bytes"));
  EXPECT_THAT(refusal_of({"[a]", "[" + std::string(1001, 'x') + "]"}), HasSubstr("limit of 1000 bytes"));
}

TEST(Notations, RandomListsComeBackInEveryNotation) {
  std::mt19937 random(7);
  const Strings pieces{"a", "Z", "é",  "好", " x",  ",",   "|",  "#", ":",
                       "=", "'", "\"", "\\", "(y)", "[z]", "{}", "1x"};
  const std::vector<std::array<std::string, 5>> notations{
      {"[", "\"", "\"", ",", "]"},        {"(", "'", "'", ", ", ",)"},
      {"[", "'", "'", "\n ", "]"},        {"c(", "\"", "\"", ", ", ")"},
      {"{", "\"", "\": 1", ", ", "}"},    {"frozenset({", "'", "'", ", ", "})"},
      {"[", "np.str_('", "')", ", ", "]"}};
  for (int trial = 0; trial < 2000; ++trial) {
    const auto& [open, before, after, between, close] = notations[random() % notations.size()];
    Strings names(1 + random() % 4, "n");
    std::string cell = open;
    for (std::string& name : names) {
      for (auto left = random() % 5; left > 0; --left) name += pieces[random() % pieces.size()];
      cell += (cell == open ? "" : between) + before;
      for (const char c : name) cell.append(c == '\\' || c == before.back() ? "\\" : "") += c;
      cell += after;
    }
    const LabelList list = read_label_list(cell += close);
    Strings found;
    for (const ListedLabel& item : list.items) found.push_back(item.name);
    ASSERT_EQ(found, names) << cell;
    ASSERT_TRUE(list.written && list.fault.empty()) << cell;
  }
}

TEST(LabelNet, NamesMayHaveBrackets) {
  for (const Strings& names : std::vector<Strings>{{":(", ":)", ":]"},
                                                   {"1) billing", "2) delivery", "c)"},
                                                   {"(0, 10]", "(10, 20]", "[20,30)"},
                                                   {"(none)", "happy :)", "sad :("},
                                                   {"(a, b)", "(c, d)", "{x}"},
                                                   {"Food (hot, cold)", "list", "set (other)"}})
    EXPECT_EQ(infer_labels(labelled(names)).names, names);
}

TEST(LabelNet, AFileOfNamesIsTheWayThrough) {
  const test::Scratch scratch;
  const Strings cut{"Card (prepaid", "Loan"};
  EXPECT_THAT(refusal_of(cut),
              AllOf(HasSubstr(R"("Card (prepaid" has unbalanced brackets)"), HasSubstr("--labels")));
  expect_labels(cut, Task::single_label, cut, {1, 0, 0, 1},
                {.names_file = scratch.write("cut.txt", "Card (prepaid\nLoan\n")});

  const Strings rooted = repeated({"news|sport", "art|News"}, 5);
  EXPECT_THAT(refusal_of(rooted),
              AllOf(HasSubstr("every row has the label \"News\""), HasSubstr("--labels")));
  EXPECT_THAT(
      infer_labels(labelled(rooted), {.names_file = scratch.write("all.txt", "news\nart\nsport\n")}).names,
      ElementsAre("news", "art", "sport"));
  EXPECT_THAT(refusal_of(repeated({"0,1,1", "1,0,1"}, 5)), HasSubstr("every row has the label \"2\""));
  EXPECT_THAT(test::refusal([] {
                infer_labels(labelled(repeated({"1", "0", "1", "1"}, 5), {"x", "y"}));
              }),
              HasSubstr("every row has the label \"x\""));
}

std::string warnings_of(const Strings& cells, const Strings& columns = {"label"}) {
  Heard heard;
  infer_labels(labelled(cells, columns), {.observer = &heard});
  return heard.warnings;
}

TEST(LabelNet, ValuesByPositionAreNoSetsOfNames) {
  for (const Strings& cells : std::vector<Strings>{{"yes,no,no", "no,yes,no", "no,no,no"},
                                                   {"['Y','N','N']", "['N','Y','N']"},
                                                   {"[1,-1,-1]", "[-1,1,-1]"},
                                                   {"[2,0,0]", "[0,1,0]", "[0,0,3]"},
                                                   {"1,,1", ",1,", ",,1", "1,1,"}})
    EXPECT_THAT(refusal_of(cells), HasSubstr("write 1 or 0 in each")) << cells[0];
  EXPECT_THAT(refusal_of({"a:1,b:0", "a:0,b:1", "a:1,b:1"}), HasSubstr("gives each name a value"));
  EXPECT_THAT(warnings_of({"a,a,b", "b,c,c"}), HasSubstr("repeats an item"));
  for (const Strings& cells : std::vector<Strings>{{"a,b", "b,c"}, {"a,a", "b", "a,b"}, {"|a|b|", "|b|c|"}})
    EXPECT_EQ(warnings_of(cells), "") << cells[0];
}

TEST(LabelNet, PairsThatShareNoPlaceAreClasses) {
  for (const Strings& names :
       std::vector<Strings>{{"(0, 10)", "(10, 20)"}, {"('NEG', 0.8)", "('POS', 0.9)"}}) {
    expect_labels(names, Task::single_label, names, {1, 0, 0, 1});
    EXPECT_THAT(warnings_of(names), HasSubstr("--task multi-label"));
  }
  expect_labels({"(0, 1)", "(1, 2)"}, Task::multi_label, {"0", "1", "2"}, {1, 1, 0, 0, 1, 1},
                {.task = Task::multi_label});
  expect_labels({"('a', 0.5)", "('a', 1)", "('b', 0.75)"}, Task::multi_label, {"a", "b"},
                {0.5, 0, 1, 0, 0, 0.75});
  const Strings aspects{"FOOD#PRICE", "FOOD#QUALITY", "PRICE#GENERAL", "SERVICE#GENERAL"};
  EXPECT_EQ(infer_labels(labelled(aspects)).names, aspects);
  EXPECT_THAT(warnings_of(aspects), HasSubstr("--label-separator '#'"));
  EXPECT_EQ(warnings_of({"FOOD#PRICE", "DRINK#PRICE", "FOOD#QUALITY"}), "");
}

TEST(LabelNet, CombinationsAreReadOrDrawAWarning) {
  for (const Strings& cells : std::vector<Strings>{{"List(a, b)", "List(a)"}, {"'a', 'b'", "'a'"}})
    expect_labels(cells, Task::multi_label, {"a", "b"}, {1, 1, 1, 0});
  expect_labels({"<a><b>", "<a>"}, Task::multi_label, {"<a>", "<b>"}, {1, 1, 1, 0});
  EXPECT_EQ(encoded(labelled({"'a', 'b'"}), model_labels(Task::multi_label, {"'a'", "'b'"})), (Values{1, 1}));
  for (const std::string mark : {"#", "\n", "，", "、", "/", "+", "&", " "}) {
    const Strings cells{"1" + mark + "4", "1"};
    EXPECT_THAT(warnings_of(cells), HasSubstr("--label-separator")) << mark;
    expect_labels(cells, Task::multi_label, {"1", "4"}, {1, 1, 1, 0}, {.separator = mark});
  }
  EXPECT_THAT(warnings_of({"1/0/1", "0/1/0"}), HasSubstr("--label-separator '/'"));
  EXPECT_THAT(warnings_of({"python java", "java"}, {"tags"}), HasSubstr("--label-separator ' '"));
  EXPECT_EQ(warnings_of({"very good", "good", "non-toxic", "toxic", "Sci/Tech", "C", "C++", "C#"}), "");
  EXPECT_THAT(refusal_of({"c(1, 4)", "1:3", "2"}), HasSubstr("a run of ids"));
  EXPECT_THAT(refusal_of({R"(c("a", NA))", "b"}), HasSubstr("missing value"));
}

TEST(LabelNet, OtherMarksOfAMissingLabelDrawAWarning) {
  for (const std::string mark : {"-1", "NULL", "null", "n/a", "NA"})
    EXPECT_THAT(warnings_of({"a", "b", mark}), HasSubstr("--skip-label " + mark));
  EXPECT_THAT(warnings_of({"a", "b", "\\N"}), HasSubstr("--skip-label '\\N'"));
  EXPECT_THAT(warnings_of({"0.2", "0.9", "-1"}), HasSubstr("--skip-label -1"));
  EXPECT_EQ(warnings_of({"0.2", "-0.5", "-1"}) + warnings_of({"None", "Mild"}), "");
  EXPECT_THAT(test::refusal([] {
                infer_labels(labelled({"1", "", "", "1"}, {"x", "y"}));
              }),
              HasSubstr("with 0 if the label does not apply"));
}

TEST(DeclaredLabels, KeepTheirOrderAndSpelling) {
  for (const Strings& names : std::vector<Strings>{{"non-toxic", "insult"},
                                                   {"yes", "no"},
                                                   {"Food, other", "Food, drink"},
                                                   {"NA", "1"},
                                                   {"1.5", "0.5"},
                                                   {"a#b", "b"},
                                                   {"[b]", "[a]"}}) {
    Dataset dataset = labelled({names[1], names[0]});
    dataset.declared = {names, true};
    const LabelSet labels = infer_labels(dataset);
    EXPECT_EQ(labels.task, Task::single_label);
    EXPECT_EQ(labels.names, names);
    EXPECT_EQ(encoded(dataset, labels), (Values{0, 1, 1, 0}));
    const LabelSet begun{Task::single_label, {names[1], names[0]}};
    EXPECT_EQ(infer_labels(dataset, {.resumed = begun}).names, begun.names);
  }
  Dataset alike = labelled({"US", "us", "x"});
  alike.declared = {{"US", "us", "x"}, true};
  EXPECT_THAT(test::refusal([&] { infer_labels(alike); }), HasSubstr("would be one label"));
}

TEST(LabelNet, NotAvailableIsMissingUnlessItMayBeAName) {
  EXPECT_THAT(infer_labels(labelled({"NA", "Europe", "Asia"})).names, ElementsAre("Asia", "Europe", "NA"));
  EXPECT_THAT(
      refusal_of({R"(c("a", "b"))", "NA", "b", "NA"}),
      AllOf(HasSubstr("line 3"), HasSubstr("missing value in R (2 rows)"), HasSubstr("--skip-label NA")));
  EXPECT_THAT(refusal_of({"TRUE", "NA", "FALSE"}), HasSubstr("missing value"));
  Heard heard;
  EXPECT_THAT(infer_labels(labelled({"a", "NA"}), {.task = Task::single_label, .observer = &heard}).names,
              ElementsAre("a", "NA"));
  EXPECT_THAT(heard.warnings, HasSubstr("taken as a label"));
  EXPECT_THAT(infer_labels(labelled({"EU", "NA", "APAC"})).names, ElementsAre("APAC", "EU", "NA"));
}

TEST(LabelNet, MinusOneDrawsAWarningUnlessItEndsAScale) {
  EXPECT_THAT(warnings_of({"0", "1", "2", "-1"}), HasSubstr("--skip-label -1"));
  EXPECT_THAT(warnings_of({"0", "1", "-100"}), HasSubstr("--skip-label -100"));
  Strings rare = repeated({"0", "1"}, 20);
  rare.insert(rare.end(), {"-1", "-1"});
  EXPECT_THAT(warnings_of(rare), HasSubstr("--skip-label -1"));
  for (const Strings& scale :
       std::vector<Strings>{{"-1", "0", "1"}, {"-1", "1"}, {"-2", "-1", "0", "1", "2"}})
    EXPECT_EQ(warnings_of(scale), "");
}

// These are the labels that 0.1.0 found in the cells.
TEST(LabelNet, AModelOrARunKeepsTheLabelsItBeganWith) {
  const std::vector<std::tuple<Strings, LabelSet, Values>> cases{
      {{"(1, 0, 1)", "(0, 1, 1)"},
       {Task::multi_label, {"0", "1", "(0", "(1", "1)"}},
       {1, 0, 0, 1, 1, 0, 1, 1, 0, 1}},
      {{"1,0,1", "0,0,0"}, {Task::multi_label, {"0", "1"}}, {1, 1, 1, 0}},
      {{"('a', 'b')", "('a',)"}, {Task::multi_label, {"'b')", "('a'", ")"}}, {1, 1, 0, 0, 1, 1}},
      {{"['a']", "['b']"}, {Task::single_label, {"['a']", "['b']"}}, {1, 0, 0, 1}},
      {{"a#b", "b"}, {Task::single_label, {"a#b", "b"}}, {1, 0, 0, 1}},
      {{"a", "NA"}, {Task::single_label, {"a", "NA"}}, {1, 0, 0, 1}}};
  for (const auto& [cells, before, values] : cases)
    expect_labels(cells, before.task, before.names, values, {.resumed = before});
  // Any other difference is left for the run to refuse.
  EXPECT_THAT(infer_labels(labelled({"a", "c"}), {.resumed = LabelSet{Task::single_label, {"a", "b"}}}).names,
              ElementsAre("a", "c"));
  EXPECT_THAT(infer_labels(labelled({"a", "b"}), {.resumed = LabelSet{Task::single_label, {"b", "a"}}}).names,
              ElementsAre("a", "b"));
}

}  // namespace
}  // namespace tamis::data
