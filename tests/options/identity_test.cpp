// Every option of a resumable run is in its identity, or is marked as harmless.
#include "train/identity.hpp"

#include <nlohmann/json.hpp>

#include "tamis/option_table.hpp"
#include "train/training_fixture.hpp"

namespace tamis::test {
namespace {

class Identity : public Training {
 public:
  // Of a short run, as tamis.json holds it.
  Json stored() {
    options.max_steps = 1;
    train(options);
    return Json::parse(read_file(options.out / "tamis.json"))["training"]["run"];
  }
};

TEST_F(Identity, HoldsEveryOptionThatIsNotMarkedAsHarmless) {
  const Json run = stored();
  DistillOptions distill;
  std::vector<Option> all = options_of(options);
  for (const OptionGroup& group : groups_of(distill))
    all.insert(all.end(), group.options.begin(), group.options.end());
  for (const Option& option : all) {
    SCOPED_TRACE(option.name);
    switch (option.resume.part) {
      case Option::Resume::undecided:
        ADD_FAILURE() << "its row in src/options/table.cpp must say what its part in resuming is";
        break;
      case Option::Resume::compared:
        EXPECT_TRUE(run.contains(flag_of(option.name)));
        break;
      case Option::Resume::settled:
        EXPECT_TRUE(run.contains(MarkedText(option.resume.detail).text()));
        break;
      case Option::Resume::harmless:
        EXPECT_STRNE(option.resume.detail, "");
    }
  }
}

TEST_F(Identity, AStateThatIsOlderThanAnOptionResumesWithItsDefaultAlone) {
  const Json now = stored();
  int compared = 0;
  for (const Option& option : options_of(options)) {
    if (option.resume.part != Option::Resume::compared) continue;
    ++compared;
    Json older = now;
    older.erase(flag_of(option.name));
    EXPECT_FALSE(training::first_difference(older.dump(), now.dump(), "older")) << option.name;
    Json changed = now;
    changed[flag_of(option.name)] = "another";
    const auto difference = training::first_difference(older.dump(), changed.dump(), "older");
    EXPECT_EQ(difference ? difference->what.marked() : "", "@" + option.name);
  }
  EXPECT_GE(compared, 12);
}

}  // namespace
}  // namespace tamis::test
