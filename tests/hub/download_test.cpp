// One file's way into the cache: progress, resuming, the content check, retries, redirects and locks.
#include <fcntl.h>
#include <sys/file.h>

#include <future>

#include "hub/digest.hpp"
#include "hub/mock_hub.hpp"

namespace tamis::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Download : public MockHub {
 protected:
  const std::string& weights() const { return files.at("model.safetensors"); }
  bool arrives_whole() { return read_file(resolve().folder / "model.safetensors") == weights(); }
  void leave_partial(const std::string& bytes) { scratch.write(weights_blob(".incomplete"), bytes); }

  std::vector<std::string> ranges() {
    std::vector<std::string> found;
    for (ServerRequest& asked : requests("GET", "?signed")) found.push_back(asked.headers["Range"]);
    return found;
  }
};

TEST(Checksum, EqualsThatOfGitAndSha256sum) {
  const Scratch scratch;
  EXPECT_TRUE(hub::matches_etag(scratch.write("empty", ""), "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"));
  const fs::path abc = scratch.write("abc", "abc");
  EXPECT_TRUE(hub::matches_etag(abc, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"));
  EXPECT_FALSE(hub::matches_etag(abc, "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"));
}

TEST_F(Download, ProgressRisesFromNothingToTheTotal) {
  resolve();
  ASSERT_GT(recorder.weights.size(), 2U);
  EXPECT_EQ(recorder.weights.front().bytes, 0);
  EXPECT_EQ(recorder.weights.back().bytes, std::ssize(weights()));
  std::int64_t before = 0;
  for (const Recorder::Event& event : recorder.weights) {
    EXPECT_GE(event.bytes, std::exchange(before, event.bytes));
    EXPECT_EQ(event.total, std::ssize(weights()));
    EXPECT_EQ(event.finished, &event == &recorder.weights.back());
  }
}

TEST_F(Download, GoesOnFromWhereAnEarlierRunStopped) {
  leave_partial(weights().substr(0, 1234));
  EXPECT_TRUE(arrives_whole());
  EXPECT_THAT(ranges(), ElementsAre("bytes=1234-"));
  EXPECT_EQ(recorder.weights.at(0).bytes, 1234);
  EXPECT_FALSE(fs::exists(weights_blob(".incomplete")));
}

TEST_F(Download, APartThatIsAlreadyWholeIsOnlyChecked) {
  leave_partial(weights());
  EXPECT_TRUE(arrives_whole());
  EXPECT_THAT(ranges(), IsEmpty());
}

TEST_F(Download, APartThatIsWrongIsFetchedAgain) {
  leave_partial("wrong");
  EXPECT_TRUE(arrives_whole());
  EXPECT_THAT(ranges(), ElementsAre("bytes=5-", ""));
}

TEST_F(Download, AServerThatIgnoresTheRangeStartsItAgain) {
  leave_partial(weights().substr(0, 1234));
  tamper([&](const ServerRequest& asked, ServerReply& reply) {
    if (is_weights_body(asked)) reply = {.body = weights()};
  });
  EXPECT_TRUE(arrives_whole());
  EXPECT_THAT(ranges(), SizeIs(1));
}

TEST_F(Download, AConnectionThatKeepsBreakingIsFollowedWhileItBringsBytes) {
  tamper([](const ServerRequest& asked, ServerReply& reply) {
    if (is_weights_body(asked)) reply.cut_after = 60'000;
  });
  EXPECT_TRUE(arrives_whole());
  ASSERT_THAT(ranges(), SizeIs(10));
  EXPECT_EQ(ranges().back(), "bytes=540000-");
}

TEST_F(Download, AConnectionThatNeverGetsFurtherIsGivenUpAndItsBytesKept) {
  tamper([&](const ServerRequest& asked, ServerReply& reply) {
    if (is_weights_body(asked)) reply = {.body = weights(), .cut_after = 100};
  });
  EXPECT_THAT(failed(), HasSubstr("check the connection"));
  EXPECT_THAT(ranges(), SizeIs(5));
  EXPECT_EQ(read_file(weights_blob(".incomplete")), weights().substr(0, 100));
}

TEST_F(Download, WrongContentNeverEntersTheCache) {
  for (const std::string ending : {"config.json", "?signed"}) {
    tamper([ending](const ServerRequest& asked, ServerReply& reply) {
      if (asked.path.ends_with(ending)) reply.body.back() ^= 1;
    });
    EXPECT_THAT(failed(), HasSubstr("does not match its checksum"));
  }
  tamper([](const ServerRequest& asked, ServerReply& reply) {
    if (is_weights_body(asked)) reply.body += "more";
  });
  EXPECT_THAT(failed(), HasSubstr("longer than the server said"));
  EXPECT_FALSE(fs::exists(weights_blob()));
  EXPECT_FALSE(fs::exists(weights_blob(".incomplete")));
}

TEST_F(Download, ABusyServerIsAskedAgain) {
  tamper([statuses = std::vector{408, 429, 500, 503}, seen = std::map<std::string, std::size_t>()](
             const ServerRequest& asked, ServerReply& reply) mutable {
    if (!asked.path.ends_with("main/config.json") && !is_weights_body(asked)) return;
    const std::size_t turn = seen[asked.path]++;
    if (turn < statuses.size()) reply = {.status = statuses[turn], .body = "busy"};
  });
  EXPECT_TRUE(arrives_whole());
  EXPECT_THAT(recorder.warnings, ElementsAre(HasSubstr("408"), HasSubstr("408")));
}

TEST_F(Download, AnErrorThatWouldRecurIsNotRetried) {
  tamper([](const ServerRequest&, ServerReply& reply) { reply = {.status = 400}; });
  EXPECT_THAT(failed(), HasSubstr("HTTP status 400"));
  EXPECT_THAT(requests("HEAD"), SizeIs(1));
}

TEST_F(Download, TheTokenGoesToTheHubAlone) {
  settings.token = "made-up";
  resolve();
  EXPECT_EQ(requests("GET", "model.safetensors").at(0).headers["Authorization"], "Bearer made-up");
  EXPECT_FALSE(requests("GET", "?signed").at(0).headers.contains("Authorization"));
  EXPECT_THAT(requests("HEAD", "?signed"), IsEmpty());
}

TEST_F(Download, ARenamedModelIsFollowedButALoopIsNot) {
  request.name = "model";
  tamper([](const ServerRequest& asked, ServerReply& reply) {
    if (asked.path.starts_with("/model/"))
      reply = {.status = 307, .headers = {{"Location", "/owner" + asked.path}}};
  });
  EXPECT_TRUE(arrives_whole());
  request.name = "loop";
  tamper([](const ServerRequest& asked, ServerReply& reply) {
    reply = {.status = 307, .headers = {{"Location", asked.path}}};
  });
  EXPECT_THAT(failed(), HasSubstr("too many redirects"));
}

TEST_F(Download, HeadersThatAreNotHashesNeverBecomePaths) {
  for (const std::string header : {"ETag", "X-Repo-Commit"}) {
    tamper([header](const ServerRequest&, ServerReply& reply) {
      reply.headers[header] = "../../" + std::string(34, 'a');
    });
    EXPECT_THAT(failed(), HasSubstr("no valid commit and checksum"));
  }
  EXPECT_FALSE(fs::exists(settings.cache));
}

TEST_F(Download, AnInterruptionKeepsWhatHasArrived) {
  tamper([](const ServerRequest& asked, ServerReply& reply) {
    if (is_weights_body(asked)) reply.cut_after = 300'000;
  });
  recorder.stop_when = [&] { return recorder.weights.size() > 1; };
  EXPECT_THROW(resolve(), Interrupted);
  const std::uintmax_t kept = fs::file_size(weights_blob(".incomplete"));
  recorder.stop_when = nullptr;
  EXPECT_TRUE(arrives_whole());
  EXPECT_EQ(ranges().at(1), "bytes=" + std::to_string(kept) + "-");
}

TEST_F(Download, WaitsForTheHolderOfTheLockAndUsesItsFile) {
  const fs::path path =
      scratch.write(settings.cache / ".locks/models--owner--model" / weights_blob(".lock").filename(), "");
  Descriptor lock(open(path.c_str(), O_RDWR));
  ASSERT_EQ(flock(lock.get(), LOCK_EX), 0);
  recorder.stop_when = [&] {
    if (lock && !recorder.notes.empty()) {
      scratch.write(weights_blob(), weights());
      lock = Descriptor();
    }
    return false;
  };
  EXPECT_TRUE(arrives_whole());
  EXPECT_THAT(recorder.notes, ElementsAre(HasSubstr("waiting for another process")));
  EXPECT_THAT(ranges(), IsEmpty());
}

TEST_F(Download, CallersAtTheSameTimeShareOneDownload) {
  request.observer = nullptr;
  std::vector<std::future<bool>> callers(4);
  for (auto& caller : callers) caller = std::async(std::launch::async, [&] { return arrives_whole(); });
  for (auto& caller : callers) EXPECT_TRUE(caller.get());
  EXPECT_THAT(ranges(), SizeIs(1));
}

TEST_F(Download, TwoThatTheLockDoesNotKeepApartLeaveAWholeBlob) {
  settings.first_retry_delay = std::chrono::milliseconds(1);
  tamper([first = true](const ServerRequest& asked, ServerReply& reply) mutable {
    if (is_weights_body(asked) && std::exchange(first, false)) reply.cut_after = 300'000;
  });
  // The second runs while the first pauses half-way, and locks a file of its own.
  bool overtaken = false;
  recorder.stop_when = [&] {
    if (recorder.warnings.empty() || std::exchange(overtaken, true)) return false;
    fs::remove_all(settings.cache / ".locks");
    const fs::path folder = hub::resolve({.name = request.name}, settings).folder;
    EXPECT_TRUE(read_file(folder / "model.safetensors") == weights());
    return false;
  };
  EXPECT_TRUE(arrives_whole());
  EXPECT_TRUE(overtaken);
  EXPECT_EQ(contents(repo_folder() / "blobs").size(), files.size());
}

TEST_F(Download, GoesOnFromTheLongestPartOfKilledRunsAndClearsThemAway) {
  leave_partial(weights().substr(0, 10));
  scratch.write(weights_blob(".tamis-1.incomplete"), weights().substr(0, 1234));
  EXPECT_TRUE(arrives_whole());
  EXPECT_THAT(ranges(), ElementsAre("bytes=1234-"));
  EXPECT_EQ(contents(repo_folder() / "blobs").size(), files.size());
}

TEST_F(Download, ADamagedBlobIsNotLinkedIntoASnapshot) {
  scratch.write(weights_blob(), weights() + "more");
  EXPECT_TRUE(arrives_whole());
}

TEST_F(Download, WaitsAsLongAsTheRateLimitLasts) {
  const auto limit = [&](const std::string& quotas) {
    recorder.warnings.clear();
    tamper([quotas, first = true](const ServerRequest&, ServerReply& reply) mutable {
      if (std::exchange(first, false)) reply = {.status = 429, .headers = {{"RateLimit", quotas}}};
    });
  };
  limit(R"("api";r=0;t=86400)");
  EXPECT_THAT(failed(), HasSubstr("used up for 86400 seconds"));

  limit(R"("pages";r=7;t=290, "resolvers"; r=0; t=240)");
  int polls = 0;
  recorder.stop_when = [&] { return !recorder.warnings.empty() && ++polls > 1; };
  EXPECT_THROW(resolve(), Interrupted);
  EXPECT_THAT(recorder.warnings, ElementsAre(HasSubstr("in 241 seconds")));
  EXPECT_THAT(requests("HEAD"), SizeIs(2));

  limit(R"("api";r=0;t=0)");
  recorder.stop_when = nullptr;
  EXPECT_TRUE(arrives_whole());
}

TEST_F(Download, ARefusalByTheStorageNamesItAndIsTriedAgain) {
  tamper([refusals = 6](const ServerRequest& asked, ServerReply& reply) mutable {
    if (is_weights_body(asked) && refusals-- > 0) reply = {.status = 403};
  });
  EXPECT_THAT(failed(), testing::AllOf(HasSubstr("its storage at 127.0.0.1"), HasSubstr("403")));
  EXPECT_TRUE(arrives_whole());
}

TEST_F(Download, ARelativeRedirectKeepsWhatItSaidOfTheFile) {
  tamper([&](const ServerRequest& asked, ServerReply& reply) {
    if (asked.path.ends_with("/model.safetensors")) reply.headers["Location"] = "/stored";
    if (asked.path == "/stored")
      reply = {.headers = {{"ETag", '"' + std::string(64, 'a') + '"'}}, .body = weights()};
  });
  EXPECT_TRUE(arrives_whole());
  EXPECT_TRUE(fs::exists(weights_blob()));
}

TEST_F(Download, ACacheThatCannotBeWrittenIsNamed) {
  settings.cache = scratch.write("a-file", "") / "hub";
  EXPECT_THAT(failed(), HasSubstr("set HF_HOME"));
}

}  // namespace
}  // namespace tamis::test
