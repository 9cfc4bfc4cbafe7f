// Which files are fetched, from which commit, and when the cache stands in for the Hub.
#include "hub/mock_hub.hpp"

namespace tamis::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class Resolve : public MockHub {};

TEST_F(Resolve, TakesAnAdapterWithoutItsBasesFiles) {
  files = {{"adapter_config.json", R"({"base_model_name_or_path": "owner/base"})"},
           {"adapter_model.safetensors", "adapter"}};
  const auto needed = files;
  files["model.safetensors"] = "merged";
  push();
  EXPECT_TRUE(contents(resolve().folder) == needed);
}

TEST_F(Resolve, LaysTheCacheOutAsTransformersDoes) {
  files["config.json"] = "hello\n";
  files["tamis.json"] = "{ }";
  const std::string commit = push();
  const hub::Resolved resolved = resolve();
  EXPECT_EQ(resolved.repo, "owner/model");
  EXPECT_EQ(resolved.commit, commit);
  EXPECT_EQ(resolved.folder, repo_folder() / "snapshots" / commit);
  EXPECT_TRUE(contents(resolved.folder) == files);
  EXPECT_EQ(read_file(repo_folder() / "refs/main"), commit);
  EXPECT_EQ(fs::read_symlink(resolved.folder / "config.json"),
            "../../blobs/ce013625030ba8dba906f756967f9e9ca394464a");
  EXPECT_TRUE(fs::exists(repo_folder() / ".no_exist" / commit / "added_tokens.json"));
  EXPECT_THAT(recorder.warnings, IsEmpty());
}

TEST_F(Resolve, AWholeCacheCostsOneRequestForABranchAndNoneForACommit) {
  const std::string commit = resolve().commit;
  const std::size_t heads = requests("HEAD").size();
  const std::size_t gets = requests("GET").size();
  resolve();
  request.revision = commit;
  resolve();
  EXPECT_THAT(requests("HEAD"), SizeIs(heads + 1));
  EXPECT_THAT(requests("GET"), SizeIs(gets));
}

TEST_F(Resolve, ANewCommitDownloadsOnlyWhatChanged) {
  resolve();
  files["config.json"] = "new";
  const std::string commit = push();
  EXPECT_TRUE(contents(resolve().folder) == files);
  EXPECT_EQ(read_file(repo_folder() / "refs/main"), commit);
  EXPECT_THAT(requests("GET", "?signed"), SizeIs(1));
}

TEST_F(Resolve, APushDuringTheDownloadMixesNothingIn) {
  const RepoFiles before = files;
  request.check_config = [&](const fs::path&) {
    files["model.safetensors"] = "newer";
    push();
  };
  EXPECT_TRUE(contents(resolve().folder) == before);
}

TEST_F(Resolve, AFileFromAnotherCommitIsRejected) {
  tamper([](const ServerRequest& asked, ServerReply& reply) {
    if (asked.path.ends_with("tokenizer.json")) reply.headers["X-Repo-Commit"] = std::string(40, 'f');
  });
  EXPECT_THAT(failed(), HasSubstr("in place of"));
}

TEST_F(Resolve, ARevisionMayHoldSlashes) {
  files["config.json"] = "proposed";
  const std::string commit = push("refs%2Fpr%2F3");
  request.revision = "refs/pr/3";
  EXPECT_EQ(resolve().commit, commit);
  EXPECT_EQ(read_file(repo_folder() / "refs/refs/pr/3"), commit);
}

TEST_F(Resolve, ATokenizerNeedsNeitherWeightsNorConfigAndComesInAnyForm) {
  request.need = hub::Need::tokenizer;
  for (const RepoFiles& form :
       {RepoFiles{{"vocab.txt", "a"}}, RepoFiles{{"vocab.json", "b"}, {"merges.txt", ""}},
        RepoFiles{{"sentencepiece.bpe.model", "c"}}, RepoFiles{{"spm.model", "d"}}}) {
    files = form;
    files["model.safetensors"] = "weights";
    push();
    EXPECT_EQ(contents(resolve().folder), form);
  }
  files = {{"vocab.json", "b"}};
  push();
  EXPECT_THAT(refused(), HasSubstr("vocab.json with merges.txt"));
}

TEST_F(Resolve, EveryShardIsFetched) {
  files.erase("model.safetensors");
  files["model.safetensors.index.json"] = R"({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}})";
  files["1.safetensors"] = "one";
  push();
  EXPECT_THAT(refused(), HasSubstr(R"(has no shard "2.safetensors")"));
  files["2.safetensors"] = "two";
  push();
  EXPECT_EQ(contents(resolve().folder), files);
}

TEST_F(Resolve, PickledWeightsAreFetchedOnlyWhereThereAreNoSafetensors) {
  files["pytorch_model.bin"] = "pickle";
  push();
  resolve();
  EXPECT_THAT(requests("GET", ".bin"), IsEmpty());
  files.erase("model.safetensors");
  push();
  EXPECT_EQ(contents(resolve().folder), files);
}

TEST_F(Resolve, OtherWeightsAreRefusedByNameAndNotDownloaded) {
  files.erase("model.safetensors");
  files["tf_model.h5"] = "keras";
  push();
  EXPECT_THAT(refused(), HasSubstr("the weights are in tf_model.h5"));
  EXPECT_THAT(requests("GET", ".h5"), IsEmpty());
}

TEST_F(Resolve, TheConfigIsCheckedBeforeTheWeightsAreFetchedAndOfflineToo) {
  const auto check = [](const fs::path& folder) { throw InputError(read_file(folder / "config.json")); };
  request.check_config = check;
  EXPECT_EQ(refused(), files["config.json"]);
  EXPECT_THAT(requests("GET", ".safetensors"), IsEmpty());
  request.check_config = nullptr;
  resolve();
  request.check_config = check;
  settings.offline = true;
  EXPECT_EQ(refused(), files["config.json"]);
}

TEST_F(Resolve, AMirrorsBare404IsNotRemembered) {
  tamper([](const ServerRequest&, ServerReply& reply) {
    if (reply.status == 404) reply.headers.clear();
  });
  EXPECT_TRUE(contents(resolve().folder) == files);
  EXPECT_FALSE(fs::exists(repo_folder() / ".no_exist"));
  request.revision = "v9";
  EXPECT_THAT(refused(), HasSubstr(R"(no such model at revision "v9")"));
}

TEST_F(Resolve, OfflineUsesTheCacheAndAsksNothing) {
  settings.offline = true;
  EXPECT_THAT(refused(), HasSubstr("unset HF_HUB_OFFLINE"));
  EXPECT_THAT(requests("HEAD"), IsEmpty());
  settings.offline = false;
  const fs::path folder = resolve().folder;
  const std::size_t heads = requests("HEAD").size();
  settings.offline = true;
  EXPECT_EQ(resolve().folder, folder);
  fs::remove(weights_blob());
  EXPECT_THAT(refused(), HasSubstr("has no model.safetensors"));
  EXPECT_THAT(requests("HEAD"), SizeIs(heads));
  settings.offline = false;
  EXPECT_TRUE(contents(resolve().folder) == files);
}

TEST_F(Resolve, WithNoNetworkTheCacheIsUsedWithAWarning) {
  const fs::path folder = resolve().folder;
  const LoopbackServer closed;
  settings.endpoint = closed.url();
  EXPECT_EQ(resolve().folder, folder);
  EXPECT_THAT(recorder.warnings, ElementsAre(HasSubstr("using the copy in the cache")));
  request.name = "owner/other";
  EXPECT_THAT(failed(), AllOf(HasSubstr("check the connection"), Not(HasSubstr("\n"))));
}

TEST_F(Resolve, AnUpdateThatBreaksOffLeavesTheOlderSnapshotInUse) {
  const std::string older = resolve().commit;
  files["model.safetensors"] = "newer";
  push();
  tamper([](const ServerRequest& asked, ServerReply& reply) {
    if (is_weights_body(asked)) reply = {.status = 503};
  });
  EXPECT_EQ(resolve().commit, older);
  EXPECT_EQ(read_file(repo_folder() / "refs/main"), older);
}

TEST_F(Resolve, AFolderIsUsedAsItIs) {
  request.name = scratch.path();
  EXPECT_EQ(resolve().folder, scratch.path());
  EXPECT_EQ(resolve().commit, "");
  request.name = scratch.write("model.safetensors", "");
  EXPECT_THAT(refused(), HasSubstr("is a file"));
}

TEST_F(Resolve, ImpossibleNamesAreRefusedWithoutARequest) {
  for (const char* name : {"", "a/b/c", "../a-b", "./absent", "a--b", "a/", "a b", "a/b?c", "a\nb"}) {
    request.name = name;
    EXPECT_THAT(refused(), AllOf(HasSubstr("no such folder"), Not(HasSubstr("\n"))));
  }
  request.name = "owner/model";
  for (const char* revision : {"../x", "/x", "a/../b", "a b", "."}) {
    request.revision = revision;
    EXPECT_THAT(refused(), HasSubstr("cannot be a revision"));
  }
  EXPECT_THAT(requests("HEAD"), IsEmpty());
}

TEST_F(Resolve, EachDenialNamesItsCause) {
  request.revision = "v9";
  EXPECT_THAT(refused(), HasSubstr(R"(no branch, tag or commit "v9")"));
  request = {.name = "owner/typo"};
  EXPECT_THAT(refused(), HasSubstr("check the name"));
  tamper([](const ServerRequest&, ServerReply& reply) { reply.headers["X-Error-Code"] = "GatedRepo"; });
  EXPECT_THAT(refused(), HasSubstr("accept its terms"));
  tamper([](const ServerRequest&, ServerReply& reply) {
    reply.headers["X-Error-Message"] = "Invalid credentials in Authorization header";
  });
  EXPECT_THAT(refused(), HasSubstr("rejected the access token"));
  EXPECT_FALSE(fs::exists(settings.cache));
}

}  // namespace
}  // namespace tamis::test
