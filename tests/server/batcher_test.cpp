// How the batcher packs, refuses, drops and answers, alone and under many threads.
#include "server/batcher.hpp"

#include <gmock/gmock.h>

#include <future>
#include <latch>

#include "server/work.hpp"
#include "support/tiny_model.hpp"
#include "tamis/train.hpp"

namespace tamis::server {
namespace {

using testing::ElementsAre;

// A text's tokens are its letters.
std::pair<Job, std::future<Outcome>> job_of(const std::vector<std::string>& texts,
                                            std::shared_ptr<const Work> work) {
  const auto promise = std::make_shared<std::promise<Outcome>>();
  Job job{.work = std::move(work),
          .done = [promise](Outcome outcome) { promise->set_value(std::move(outcome)); }};
  for (const std::string& text : texts) {
    job.texts.push_back({text});
    job.tokens.push_back(static_cast<int>(text.size()));
  }
  return {std::move(job), promise->get_future()};
}

// The model echoes each text, and its first batch lasts until the test has filled the queue.
class Packing : public testing::Test {
 public:
  Packing() {
    submit({"-"});
    entered.wait();
  }

  std::future<Outcome> submit(const std::vector<std::string>& texts) {
    auto [job, outcome] = job_of(texts, work);
    job.abandoned = std::exchange(next_abandoned, nullptr);
    EXPECT_TRUE(batcher->submit(std::move(job)));
    return std::move(outcome);
  }

  void drain() {
    released.count_down();
    batcher.reset();
  }

  static std::string echoed(std::future<Outcome>& future) {
    const Outcome outcome = future.get();
    if (outcome.failure) std::rethrow_exception(outcome.failure);
    std::string all;
    for (const Answer& answer : outcome.answers) all += std::get<Explanation>(answer).text.first + ' ';
    return all;
  }

  std::vector<Answer> echo(const Batch& batch) {
    if (batches.empty()) entered.count_down();
    released.wait();
    std::vector<Answer> answers;
    std::string& letters = batches.emplace_back();
    for (const Text& text : batch.texts) {
      letters += text.first;
      answers.emplace_back(Explanation{.text = text});
    }
    EXPECT_EQ(batch.tokens, std::ssize(letters));
    if (letters.find('!') != std::string::npos) throw InputError("refused");
    return answers;
  }

  std::latch entered{1};
  std::latch released{1};
  std::vector<std::string> batches;
  std::shared_ptr<std::atomic<bool>> next_abandoned;
  std::shared_ptr<const Work> work =
      std::make_shared<const Work>([this](const Batch& batch) { return echo(batch); });
  std::optional<Batcher> batcher{std::in_place, BatchLimits{.queue = 8, .share = 6, .tokens = 4}};
};

TEST_F(Packing, FillsTheBudgetInOrderAndSendsALongTextAlone) {
  for (const char* text : {"a", "bb", "c", "dd", "eeeee", "f"}) submit({text});
  drain();
  EXPECT_THAT(batches, ElementsAre("-", "abbc", "dd", "eeeee", "f"));
}

TEST_F(Packing, ALargeJobTakesTurnsAndKeepsItsOrder) {
  auto large = submit({"aa", "bb", "cc", "dd", "ee"});
  auto small = submit({"x"});
  drain();
  EXPECT_THAT(batches, ElementsAre("-", "aabb", "xcc", "ddee"));
  EXPECT_EQ(echoed(large), "aa bb cc dd ee ");
  EXPECT_EQ(echoed(small), "x ");
}

TEST_F(Packing, ARefusedTextFailsOnlyItsOwnJob) {
  auto before = submit({"a"});
  auto bad = submit({"!", "b"});
  auto after = submit({"c", "d"});
  drain();
  EXPECT_EQ(echoed(before), "a ");
  EXPECT_THROW(echoed(bad), InputError);
  EXPECT_EQ(echoed(after), "c d ");
}

TEST_F(Packing, AFullQueueRefusesUntilAJobIsAbandoned) {
  const auto abandoned = next_abandoned = std::make_shared<std::atomic<bool>>(false);
  auto gone = submit({"a", "b", "c", "d", "e", "f"});
  submit({"g"});
  EXPECT_FALSE(batcher->has_room(1));
  EXPECT_FALSE(batcher->submit(job_of({"h"}, work).first));
  *abandoned = true;
  EXPECT_TRUE(batcher->has_room(6));
  submit({"h"});
  EXPECT_FALSE(batcher->has_room(6));
  drain();
  EXPECT_THROW(echoed(gone), Interrupted);
  EXPECT_THAT(batches, ElementsAre("-", "gh"));
}

TEST_F(Packing, AJobLargerThanTheQueueLeavesRoomForAnother) {
  submit(std::vector<std::string>(9, "aaaa"));
  submit({"x"});
  EXPECT_EQ(batcher->load(), 11);
  drain();
  EXPECT_EQ(batches.at(2), "x");
}

TEST_F(Packing, JobsForDifferentWorkShareNoBatch) {
  submit({"a"});
  work = std::make_shared<const Work>(*work);
  submit({"b"});
  submit({"c"});
  drain();
  EXPECT_THAT(batches, ElementsAre("-", "a", "bc"));
}

TEST(Batcher, GivesEachOfManyThreadsItsOwnAnswersOnTheReferenceBackEnd) {
  const test::Scratch scratch;
  const std::string folder = scratch.path() / "out";
  const LoadOptions options{.runtime = {.device = Device::reference, .threads = 2}};
  train({.model = test::write_tiny_model(scratch, /*layers=*/1),
         .data = {test::write_tiny_rows(scratch, 16)},
         .out = folder,
         .epochs = 1,
         .runtime = options.runtime});
  const Model model = Model::load(folder, options);
  Meters meters;
  const Workshop work(model, folder, options, meters);
  Batcher predictions({.queue = 6, .share = 6, .tokens = 20});
  Batcher explanations({.queue = 2});

  const auto client = [&](RandomKey key) {
    for (std::uint64_t turn = 0; turn < 40; ++turn) {
      // Up to 8 texts, which is more than either queue holds.
      std::vector<std::string> texts(1 + key.fork(turn).below(8));
      for (std::size_t i = 0; i < texts.size() * 4; ++i)
        texts[i / 4] += fmt::format("{} ", "abcde"[key.fork(turn).fork(i).below(5)]);
      const bool explains = turn % 10 == 0;
      const auto abandoned = std::make_shared<std::atomic<bool>>(false);
      auto [job, future] =
          job_of(texts, explains ? work.explaining({.steps = 2}, abandoned) : work.predicting());
      job.abandoned = abandoned;
      Batcher& batcher = explains ? explanations : predictions;
      while (!batcher.has_room(std::ssize(texts)) || !batcher.submit(job))
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      *abandoned = turn % 7 == 3;
      const Outcome outcome = future.get();
      if (outcome.failure && *abandoned) continue;
      const std::vector<Prediction> expected = model.predict(job.texts);
      ASSERT_EQ(outcome.answers.size(), texts.size());
      for (std::size_t i = 0; i < texts.size(); ++i) {
        if (explains) {
          EXPECT_EQ(std::get<Explanation>(outcome.answers[i]).text, job.texts[i]);
        } else {
          EXPECT_EQ(std::get<Prediction>(outcome.answers[i]).logits, expected[i].logits);
        }
      }
    }
  };
  std::vector<std::jthread> clients(8);
  for (std::size_t i = 0; i < clients.size(); ++i) clients[i] = std::jthread(client, RandomKey(i));
  clients.clear();
  EXPECT_EQ(predictions.load() + explanations.load(), 0);

  // An explanation that has begun stops too.
  const auto explain = work.explaining({}, std::make_shared<std::atomic<bool>>(true));
  EXPECT_THROW((*explain)({.texts = std::vector<Text>{{"a b"}}}), Interrupted);
}

}  // namespace
}  // namespace tamis::server
