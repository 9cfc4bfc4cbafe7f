// From label cells to a task, names, targets and class weights.
#include "data/support.hpp"

namespace tamis::data {
namespace {

using tasks::class_weights;
using ::testing::FloatEq;

Strings names_of(const Strings& cells, const LabelOptions& options = {}) {
  return infer_labels(labelled(cells), options).names;
}

std::vector<float> targets_of(const Dataset& dataset, const LabelOptions& options = {}) {
  return encode_labels(dataset, infer_labels(dataset, options)).flat().to_vector();
}

std::string label_fault(const Strings& cells, const LabelOptions& options = {}) {
  return test::refusal([&] { targets_of(labelled(cells), options); });
}

TEST(Labels, SpellingsOfOneLabelAreOneClass) {
  EXPECT_THAT(names_of({"spam", " Spam", "Spam ", "ham", "CAFÉ", "cafe\u0301", "CAFÉ"}),
              ElementsAre("CAFÉ", "ham", "Spam"));
  EXPECT_THAT(names_of({"10", "1.0", "1", "2e0", "-1", "+2"}), ElementsAre("-1", "1", "2", "10"));
}

TEST(Labels, ThePositiveClassGetsIdOne) {
  EXPECT_THAT(names_of({"1", "-1"}), ElementsAre("-1", "1"));
  EXPECT_THAT(names_of({"1", "2"}), ElementsAre("2", "1"));
  EXPECT_THAT(names_of({"TRUE", "FALSE"}), ElementsAre("FALSE", "TRUE"));
  EXPECT_THAT(names_of({"Positive", "rest"}), ElementsAre("rest", "Positive"));
  EXPECT_THAT(names_of({"spam", "ham"}), ElementsAre("ham", "spam"));
  Heard heard;
  EXPECT_THAT(names_of({"spam", "ham"}, {.positive = "HAM", .observer = &heard}), ElementsAre("spam", "ham"));
  EXPECT_THAT(heard.notes, HasSubstr("the positive one is \"ham\""));
  EXPECT_THAT(label_fault({"a", "b"}, {.positive = "c"}), HasSubstr("is not a label"));
  EXPECT_THAT(label_fault({"a", "b", "c"}, {.positive = "c"}), HasSubstr("two classes"));
}

TEST(Labels, FractionsAreSoftLabelsOrValues) {
  EXPECT_THAT(targets_of(labelled({"0.25", "1", "0"})), ElementsAre(0.75, 0.25, 0, 1, 1, 0));
  EXPECT_THAT(targets_of(labelled({"0.25", "1"}), {.positive = "0"}), ElementsAre(0.25, 0.75, 1, 0));
  EXPECT_THAT(targets_of(labelled({"0.25", "1"}), {.task = Task::regression}), ElementsAre(0.25, 1));
  EXPECT_THAT(targets_of(labelled({"4.5", "\u22121"})), ElementsAre(4.5, -1));
  EXPECT_THAT(targets_of(labelled({"4.5", "7", "1", "2"}, {"a", "b"})), ElementsAre(4.5, 7, 1, 2));
}

TEST(Labels, DecimalCommasAreReadWhereTheyCannotBeAnythingElse) {
  EXPECT_THAT(targets_of(dataset_of("a.csv", "text;y\na;4,5\nb;1,250\n")), ElementsAre(4.5, 1.25));
  EXPECT_THAT(targets_of(labelled({"4,5", "3"}), {.task = Task::regression}), ElementsAre(4.5, 3));
  EXPECT_THAT(targets_of(labelled({"4,5", "3"}, {"score"})), ElementsAre(4.5, 3));
  EXPECT_THAT(label_fault({"3", "4,5"}),
              AllOf(HasSubstr("line 3"), HasSubstr("--task regression or --label-separator")));
  EXPECT_THAT(label_fault({"3", "1,250"}, {.task = Task::regression}),
              HasSubstr("line 3: \"1,250\" may have"));
  EXPECT_THAT(label_fault({"3,5", "1.250"}, {.task = Task::regression}),
              HasSubstr("line 3: \"1.250\" may have"));
}

TEST(Labels, ListsInEveryNotation) {
  for (const Strings& cells : std::vector<Strings>{{"a,b,c", "b"},
                                                   {"c | b | a", "B"},
                                                   {"a;b;c", "b"},
                                                   {"['a', 'b', 'c']", "['b']"},
                                                   {"0,1,2", "1"},
                                                   {"[0 1 2]", "[1]"},
                                                   {"[1, 1, 1]", "[0.0, 1.0, 0.0]"}}) {
    EXPECT_THAT(targets_of(labelled(cells)), ElementsAre(1, 1, 1, 0, 1, 0)) << cells[0];
  }
  EXPECT_THAT(targets_of(labelled({"a b", "b", ""}), {.separator = " "}), ElementsAre(1, 1, 0, 1, 0, 0));
  EXPECT_THAT(names_of({"Food, drink", "Sport"}), ElementsAre("Food, drink", "Sport"));
}

TEST(Labels, ColumnsAreMatchedToAModelByName) {
  EXPECT_EQ(infer_labels(labelled({"1", "0.5", "FALSE", "1"}, {"a", "b"})).task, Task::multi_label);
  const LabelSet model = model_labels(Task::multi_label, {"toxic", "severe_toxic"});
  EXPECT_THAT(encode_labels(labelled({"0", "1"}, {"Severe Toxic", "toxic"}), model).flat().to_vector(),
              ElementsAre(1, 0));
  EXPECT_THAT(test::refusal([&] {
                encode_labels(labelled({"0", "1"}, {"other", "toxic"}), model);
              }),
              HasSubstr("one column for each"));
  EXPECT_THAT(test::refusal([&] {
                encode_labels(labelled({"0", "-1"}, model.names), model);
              }),
              HasSubstr("line 2: \"-1\" in column \"severe_toxic\""));
}

TEST(Labels, NamesFromAFileKeepTheirOrder) {
  const test::Scratch scratch;
  const LabelOptions options{.names_file =
                                 scratch.write("names.txt", "\xEF\xBB\xBFyes\r\nmaybe \r\nno\r\n\r\n")};
  EXPECT_THAT(names_of({"0", "2"}, options), ElementsAre("yes", "maybe", "no"));
  EXPECT_THAT(targets_of(labelled({"No", "yes"}), options), ElementsAre(0, 0, 1, 1, 0, 0));
  EXPECT_THAT(targets_of(labelled({"0,2", "1"}), options), ElementsAre(1, 0, 1, 0, 1, 0));
  EXPECT_THAT(label_fault({"0", "3"}, options), HasSubstr("line 3: the label \"3\""));
  EXPECT_THAT(label_fault({"0", "1"}, {.names_file = scratch.write("gap.txt", "a\n\nb\n")}),
              HasSubstr("line 2: the line is empty"));
  EXPECT_THAT(label_fault({"0", "1"}, {.names_file = scratch.write("twice.txt", "a\nA\n")}),
              HasSubstr("also on line 1"));
}

TEST(Labels, WholeNumbersAreIdsUnlessTheNamesAreNumbers) {
  Heard heard;
  const Dataset dataset = labelled({"1", "0.0"});
  EXPECT_THAT(encode_labels(dataset, model_labels(Task::single_label, {"LABEL_0", "LABEL_1"}), &heard)
                  .flat()
                  .to_vector(),
              ElementsAre(0, 1, 1, 0));
  EXPECT_EQ(heard.notes, "");
  EXPECT_THAT(encode_labels(dataset, model_labels(Task::single_label, {"NEGATIVE", "POSITIVE"}), &heard)
                  .flat()
                  .to_vector(),
              ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(heard.notes, HasSubstr("label ids"));
  EXPECT_THAT(test::refusal([&] {
                encode_labels(dataset, model_labels(Task::single_label, {"1", "2", "3"}));
              }),
              HasSubstr("line 3: the label \"0.0\" is not one of"));
  EXPECT_THAT(test::refusal([&] {
                encode_labels(labelled({"a", "1"}), model_labels(Task::single_label, {"a", "b"}));
              }),
              HasSubstr("only names or only ids"));
}

TEST(Labels, FaultsSayWhatAndWhere) {
  EXPECT_THAT(label_fault({"a", " ", "b"}),
              HasSubstr("rows.csv, line 3: the label in column \"label\" is empty"));
  EXPECT_THAT(label_fault({"0", "", "1"}), HasSubstr("line 3: the label in column \"label\" is empty"));
  EXPECT_THAT(label_fault({"a", "#N/A", "b"}), HasSubstr("line 3"));
  EXPECT_THAT(label_fault({"1.5", "about 2", "3"}),
              HasSubstr("line 3: the label \"about 2\" is not a number"));
  EXPECT_THAT(label_fault({"1.5", "1e300"}), HasSubstr("32 bits"));
  EXPECT_THAT(label_fault({"1", "1.0"}), HasSubstr("only one class"));
  EXPECT_THAT(label_fault({"Spam", "spam"}), HasSubstr("only one class"));
  EXPECT_THAT(label_fault({"1.5", "1.5"}), HasSubstr("only one value"));
  Strings amounts;
  Strings ids;
  for (int i = 0; i < 50; ++i) {
    amounts.push_back(std::to_string(i * i * 10));
    ids.push_back("x" + std::to_string(i));
  }
  EXPECT_THAT(label_fault(amounts), HasSubstr("--task regression"));
  EXPECT_THAT(label_fault(ids), HasSubstr("50 different labels in 50 rows"));
}

TEST(Labels, ALabelWithOneRowDrawsAWarning) {
  Heard heard;
  names_of({"ham", "ham", "spam", "spam", "spam", "spam", "spam", "spam."}, {.observer = &heard});
  EXPECT_THAT(heard.warnings, HasSubstr("only one row: \"spam.\""));
}

TEST(ClassWeights, BalancedOrGiven) {
  const Dataset dataset = labelled({"a, x", "a, x", "a, x", "b"});
  const LabelSet labels = infer_labels(dataset);
  const Targets targets = encode_labels(dataset, labels);
  EXPECT_THAT(class_weights("balanced", labels, targets), ElementsAre(FloatEq(2.0F / 3), 2));
  EXPECT_THAT(class_weights("B = 5", labels, targets), ElementsAre(1, 5));
  EXPECT_THAT(class_weights("b=5,a, x=0.5", labels, targets), ElementsAre(0.5, 5));
  EXPECT_THAT(class_weights("balanced", model_labels(Task::multi_label, labels.names), targets),
              ElementsAre(FloatEq(1.0F / 3), 3));
  for (const char* bad : {"c=1", "b=-1", "b=nan", "b", "b=1,b=2"}) {
    EXPECT_THAT(test::refusal([&] { class_weights(bad, labels, targets); }), HasSubstr("--class-weights"));
  }
}

}  // namespace
}  // namespace tamis::data
