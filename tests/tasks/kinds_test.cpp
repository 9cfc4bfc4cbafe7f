// What must hold of every task in the registry, and that no other source tells one task from another.
#include <gmock/gmock.h>

#include <fstream>
#include <set>

#include "data/spelling.hpp"
#include "tasks/kind.hpp"

namespace tamis::tasks {
namespace {

TEST(Kinds, AreInTheOrderOfTheEnumerationAndHaveTheirOwnNames) {
  std::set<std::string_view> names;
  for (const Kind* kind : all_kinds()) {
    const Facts& facts = kind->facts;
    EXPECT_EQ(static_cast<std::size_t>(facts.task), names.size());
    EXPECT_TRUE(names.insert(facts.info.name).second);
    EXPECT_THAT(task_names(), ::testing::Contains(std::pair(facts.info.name, facts.task)));
    for (const std::string_view list : {facts.headlines, facts.usual_metric, facts.budget_metric}) {
      for (const std::string_view metric : data::split_at(list, " "))
        EXPECT_TRUE(data::is_one_of(metric, facts.metrics)) << facts.info.name << ": " << metric;
    }
  }
}

TEST(Kinds, GradientsAreTheSlopesOfTheirLosses) {
  const std::vector weights{2.0F, 1.0F, 0.5F};
  for (const Kind* kind : all_kinds()) {
    // A tagger's row is one word, with the last of three tags.
    const std::vector targets =
        kind->facts.info.per_word ? std::vector{2.0F} : std::vector{0.25F, 0.0F, 0.75F};
    std::vector<float> gradient(3);
    const auto loss = [&](std::size_t id, float step) {
      std::vector logits{0.5F, -1.0F, 2.0F};
      logits[id] += step;
      return kind->loss(logits, {targets, weights}, gradient);
    };
    for (std::size_t id = 0; id < gradient.size(); ++id) {
      const double slope = (loss(id, 1.0F / 512) - loss(id, -1.0F / 512)) * 256;
      loss(id, 0);
      EXPECT_NEAR(gradient[id], slope, 1e-5) << kind->facts.info.name;
    }
  }
}

// Whether the line has one of the enumeration's values, other than as a default, or compares a task's name.
bool tells_tasks_apart(const std::string& line) {
  const auto has = [&](const std::string& part) { return line.find(part) != std::string::npos; };
  if (has("using enum Task") || (has("Task::") && !has("Task task = Task::"))) return true;
  return std::ranges::any_of(task_names(), [&](const auto& task) {
    const std::string name = '"' + std::string(task.first) + '"';
    return has("== " + name) || has("!= " + name) || has(name + " ==") || has(name + " !=") ||
           has("case " + name) || has("in (" + name);
  });
}

TEST(Kinds, AreToldApartOnlyInTheirFolder) {
  ASSERT_TRUE(tells_tasks_apart("if (model.task == Task::regression) return;"));
  ASSERT_TRUE(tells_tasks_apart(R"(data.task === "multi-label")"));
  const std::set<fs::path> sources{".cpp", ".hpp", ".cu", ".py", ".js"};
  const fs::path root = TAMIS_SOURCE;
  for (const char* folder : {"src", "include", "apps", "python"}) {
    for (const auto& entry : fs::recursive_directory_iterator(root / folder)) {
      const fs::path& file = entry.path();
      const fs::path name = file.lexically_relative(root);
      if (!sources.contains(name.extension()) || name.string().starts_with("src/tasks/")) continue;
      std::ifstream text(file);
      for (std::string line; std::getline(text, line);)
        EXPECT_FALSE(tells_tasks_apart(line)) << name << " should ask TaskInfo or tasks::Kind: " << line;
    }
  }
}

}  // namespace
}  // namespace tamis::tasks
