// Rows in memory are read as a file's are.
#include "data/support.hpp"

namespace tamis::data {
namespace {

Dataset dataset_in_memory(std::vector<MemoryTable::Column> columns) {
  const auto rows = std::make_shared<const MemoryTable>(MemoryTable{"reviews", std::move(columns)});
  return read_dataset(std::vector<fs::path>{"reviews"}, {.table = {.in_memory = {rows}}});
}

TEST(MemoryTable, GivesWhatTheSameFileGives) {
  const Dataset file = dataset_of("reviews.csv", "id,text,label\n1,\" a,\nb \",yes\n2,c,no\n");
  const Dataset held =
      dataset_in_memory({{"id", {"1", "2"}}, {"text", {" a,\nb ", "c"}}, {"label", {"yes", "no"}}});
  EXPECT_EQ(held.texts, file.texts);
  EXPECT_EQ(held.label_cells, file.label_cells);
  EXPECT_EQ(held.text_columns, file.text_columns);
  EXPECT_EQ(held.where(1), "reviews, row 2");
}

TEST(MemoryTable, FaultsNameTheRowOrTheColumn) {
  const auto fault = [](const Strings& texts, const Strings& labels) {
    return test::refusal([&] { infer_labels(dataset_in_memory({{"text", texts}, {"label", labels}})); });
  };
  EXPECT_THAT(fault({"a", "b"}, {"yes"}), HasSubstr("\"label\" has 1 cell, but \"text\" has 2"));
  EXPECT_THAT(fault({"a", "\xFF"}, {"yes", "no"}), HasSubstr("reviews, row 2: column \"text\" is not UTF-8"));
  EXPECT_THAT(fault({"a", "b", "c"}, {"yes", "no", ""}), AllOf(HasSubstr("row 3"), HasSubstr("is empty")));
  EXPECT_THAT(fault({}, {}), HasSubstr("no rows"));
}

}  // namespace
}  // namespace tamis::data
