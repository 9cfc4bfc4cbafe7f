// Reloading the model under traffic, and what is served when its files change.
#include "server/live_server.hpp"

namespace tamis::test {
namespace {

class Swapping : public LiveServer {
 protected:
  Swapping() { train_into(spare, /*seed=*/1); }

  void exchange_folders() {
    const fs::path aside = scratch.path() / "aside";
    fs::rename(folder, aside);
    fs::rename(spare, folder);
    fs::rename(aside, spare);
  }

  const fs::path spare = scratch.path() / "spare";
};

TEST_F(Swapping, NoCallIsDroppedAndEachReplyIsOneModels) {
  settings.max_batch_tokens = 1;  // so that a request spans many batches
  start();
  constexpr std::string_view kBatch = R"({"inputs": [["a"], ["b"], ["c"], ["good"], ["bad"]], "steps": 1})";
  const std::array paths{"/predict", "/explain"};
  std::array<std::array<std::string, 2>, 2> expected;  // by the generation's parity, and the path
  for (const int parity : {1, 0}) {
    expected[parity] = {ask(paths[0], kBatch).body, ask(paths[1], kBatch).body};
    exchange_folders();
    ASSERT_EQ(ask("/reload", "").status, 200);
  }
  ASSERT_NE(expected[0][0], expected[1][0]);

  std::atomic<int> replies = 0;
  const auto call = [&](const std::stop_token& end, int path) {
    for (Client client = connect(); !end.stop_requested(); ++replies) {
      const Received reply = client.send(request_of(paths[path], kBatch)).read();
      EXPECT_EQ(reply.body, expected[std::stoi("0" + reply.header("x-model-generation")) % 2][path]);
    }
  };
  const std::array callers{std::jthread(call, 0), std::jthread(call, 0), std::jthread(call, 1)};
  for (int generation = 4; generation < 12; ++generation) {
    exchange_folders();
    EXPECT_EQ(Json::parse(ask("/reload", "{}").body)["generation"], generation);
    EXPECT_EQ(ask("/predict", kBatch).header("x-model-generation"), std::to_string(generation));
    for (const int before = replies; replies < before + 3;) std::this_thread::yield();
  }
}

TEST_F(Swapping, AFailedLoadKeepsTheOldModelAndSaysWhy) {
  start();
  const std::string before = ask("/predict", kGood).body;
  exchange_folders();
  fs::remove(fs::path(folder) / "config.json");
  const Received failed = ask("/reload", "");
  EXPECT_EQ(failed.status, 424);
  EXPECT_THAT(failed.body, testing::HasSubstr("config.json"));
  EXPECT_EQ(ask("/predict", kGood).body, before);
  EXPECT_EQ(ask("/explain", R"({"inputs": "a", "steps": 1})").status, 200);
  EXPECT_EQ(ask("/health").status, 200);
}

TEST_F(Swapping, ACallerCannotNameAModelAndNeedsTheKey) {
  settings.api_key = "key";
  start();
  const std::string key = "authorization: Bearer key\r\n";
  EXPECT_EQ(ask("/reload", "").status, 401);
  EXPECT_EQ(ask("/reload", Json{{"model", spare}}.dump(), key).status, 422);
  EXPECT_EQ(ask("/reload", "", key + "origin: https://example.org\r\n").status, 403);
  const Json info = Json::parse(ask("/reload?model=" + spare.string(), "", key).body);
  EXPECT_EQ(info["generation"], 2);
  EXPECT_EQ(info["model_id"], folder);
}

TEST_F(Swapping, AModelThatIsOverwrittenKeepsItsAnswersUntilAReload) {
  start();
  const std::string before = ask("/predict", kGood).body;
  const std::string explained =
      explanation_json(Model::load(folder, options).explain(std::vector<Text>{{"a"}}, {.steps = 1}).front());
  for (const auto& file : fs::directory_iterator(spare))
    scratch.write(folder / file.path().filename(), read_file(file));
  EXPECT_EQ(ask("/health").status, 200);
  EXPECT_EQ(ask("/predict", kGood).body, before);
  // The reference back end needs nothing more from the file to explain.
  EXPECT_EQ(ask("/explain", R"({"inputs": "a", "steps": 1})").body, explained);
  EXPECT_EQ(ask("/reload", "").status, 200);
  const Received after = ask("/predict", kGood);
  EXPECT_EQ(after.status, 200);
  EXPECT_NE(after.body, before);
}

}  // namespace
}  // namespace tamis::test
