// Every field of the option structs has one row in the table.
#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

#include "tamis/option_table.hpp"

namespace tamis {
namespace {

struct Anything {
  template <class T>
  operator T() const {
    std::abort();
  }
};

// An aggregate takes as many initialisers as it has fields, and no more.
template <class T, class... Initialisers>
constexpr int fields_of() {
  if constexpr (requires { T{Initialisers{}..., Anything{}}; })
    return fields_of<T, Initialisers..., Anything>();
  return sizeof...(Initialisers);
}

struct Address {
  const void* operator()(const void* field) const { return field; }
  const void* operator()(const Option::Choice& choice) const { return choice.target; }
};

// Of the fields that `groups` set, those that lie in `options` and not in `inner`.
template <class T>
int rows_for(const T& options, const std::vector<OptionGroup>& groups, const TrainOptions* inner = nullptr) {
  const auto holds = [](const auto* whole, const void* part) {
    return whole != nullptr && !std::less<const void*>()(part, whole) &&
           std::less<const void*>()(part, whole + 1);
  };
  std::set<const void*> fields;
  std::set<std::string> names;
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) {
      const void* field = std::visit(Address{}, option.field);
      EXPECT_TRUE(names.insert(option.name).second) << "two rows are called " << option.name;
      if (!holds(&options, field) || holds(inner, field)) continue;
      EXPECT_TRUE(fields.insert(field).second) << option.name << " sets another row's field";
    }
  }
  return static_cast<int>(fields.size());
}

// What is subtracted is no option: a struct that is counted by its own fields, or what the comment names.
constexpr int kRuntimeFields = fields_of<RuntimeOptions>();
constexpr int kTableFields = fields_of<TableOptions>() - 1;                 // in_memory
constexpr int kLoadFields = fields_of<LoadOptions>() - 2 + kRuntimeFields;  // observer
constexpr int kTrainFields =
    fields_of<TrainOptions>() - 4 + kTableFields + kRuntimeFields;  // observer, cluster

TEST(OptionTable, HasARowForEveryFieldOfTraining) {
  SCOPED_TRACE("a new field needs a row in src/options/table.cpp");
  TrainOptions train;
  EXPECT_EQ(rows_for(train, groups_of(train)), kTrainFields);
  AuditOptions audit;
  EXPECT_EQ(rows_for(audit, groups_of(audit), &audit.training), fields_of<AuditOptions>() - 2);  // keep_rows
  DistillOptions distill;
  EXPECT_EQ(rows_for(distill, groups_of(distill), &distill.training), fields_of<DistillOptions>() - 1);
}

TEST(OptionTable, HasARowForEveryFieldOfTheOtherCalls) {
  SCOPED_TRACE("a new field needs a row in src/options/table.cpp");
  QuantizeOptions quantize;
  EXPECT_EQ(rows_for(quantize, groups_of(quantize)),
            fields_of<QuantizeOptions>() - 2 + kTableFields + kLoadFields);
  CalibrateOptions calibrate;
  EXPECT_EQ(rows_for(calibrate, groups_of(calibrate)),
            fields_of<CalibrateOptions>() - 2 + kTableFields + kLoadFields);
  ZeroShotOptions classes;
  EXPECT_EQ(rows_for(classes, {group_of(classes)}), fields_of<ZeroShotOptions>());
  ConvertOptions convert;
  EXPECT_EQ(rows_for(convert, {group_of(convert)}), fields_of<ConvertOptions>() - 1);  // observer
  ExplainOptions explain;
  EXPECT_EQ(rows_for(explain, {group_of(explain)}), fields_of<ExplainOptions>() - 1);  // observer
}

TEST(OptionTable, EachNameOfAChoiceReadsBackAsItWasSet) {
  TrainOptions train;
  for (const Option& option : options_of(train)) {
    const auto* choice = std::get_if<Option::Choice>(&option.field);
    for (std::size_t i = 0; choice != nullptr && i < choice->names.size(); ++i) {
      choice->set(i);
      EXPECT_EQ(choice->get(), choice->names[i]) << option.name;
    }
  }
  EXPECT_EQ(train.head, Head::mean_norm);
  EXPECT_EQ(train.runtime.device, Device::reference);
}

}  // namespace
}  // namespace tamis
