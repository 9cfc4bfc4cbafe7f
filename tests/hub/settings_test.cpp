// The environment variables, and which of them wins.
#include "hub/settings.hpp"

#include <gmock/gmock.h>
#include <pwd.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "support/scratch.hpp"

namespace tamis::test {
namespace {

// Each test starts with only HOME set, so that it reads nothing of the user's.
class HubSettings : public testing::Test {
 protected:
  HubSettings() {
    for (char** entry = environ; *entry != nullptr; ++entry) saved_.emplace_back(*entry);
    clearenv();
    with("HOME", home.path());
  }

  ~HubSettings() override {
    clearenv();
    for (const std::string& entry : saved_) {
      const std::size_t equals = entry.find('=');
      setenv(entry.substr(0, equals).c_str(), entry.substr(equals + 1).c_str(), 1);
    }
  }

  static hub::Settings with(const char* name, const std::string& value) {
    setenv(name, value.c_str(), 1);
    return hub::settings_from_environment();
  }

  Scratch home;

 private:
  std::vector<std::string> saved_;
};

TEST_F(HubSettings, TheNarrowestCacheVariableWins) {
  EXPECT_EQ(with("HF_HOME", "").cache, home.path() / ".cache/huggingface/hub");
  EXPECT_EQ(with("XDG_CACHE_HOME", "~/x").cache, home.path() / "x/huggingface/hub");
  EXPECT_EQ(with("HF_HOME", "~/h").cache, home.path() / "h/hub");
  EXPECT_EQ(with("HF_HUB_CACHE", "/models").cache, "/models");
}

// The values are those of Python's expandvars(expanduser(...)).
TEST_F(HubSettings, VariablesInAPathAreExpanded) {
  with("DISK", "/big");
  with("EMPTY", "");
  with("AGAIN", "$DISK");
  EXPECT_EQ(with("XDG_CACHE_HOME", "$DISK/x").cache, "/big/x/huggingface/hub");
  EXPECT_EQ(with("HF_HOME", "${HOME}/h").cache, home.path() / "h/hub");
  for (const auto& [written, meant] :
       std::map<std::string, std::string>{{"$DISK", "/big"},
                                          {"${DISK}ger$EMPTY-$DISK", "/bigger-/big"},
                                          {"/$DISKS/${NONE}/$", "/$DISKS/${NONE}/$"},
                                          {"/${}/$$DISK/${DISK", "/${}/$/big/${DISK"},
                                          {"/$AGAIN", "/$DISK"},
                                          {"~no-such-user/a", "~no-such-user/a"}}) {
    EXPECT_EQ(with("HF_HUB_CACHE", written).cache, meant);
  }
  EXPECT_EQ(with("HF_HUB_CACHE", "~root/a").cache, fs::path(getpwnam("root")->pw_dir) / "a");
  home.write("secret", "from-file");
  EXPECT_EQ(with("HF_TOKEN_PATH", "$HOME/secret").token, "from-file");
}

TEST_F(HubSettings, TheTokenComesFromTheVariableElseTheFileAndHoldsNoLineBreak) {
  home.write(".cache/huggingface/token", "from-file\r\n");
  EXPECT_EQ(with("HF_TOKEN", "").token, "from-file");
  EXPECT_EQ(with("HF_TOKEN", " from-\nvariable\n").token, "from-variable");
  EXPECT_EQ(with("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1").token, "");
}

TEST_F(HubSettings, OfflineTakesTheSpellingsThatTransformersTakes) {
  for (const char* on : {"1", "true", "Yes", "ON"}) EXPECT_TRUE(with("HF_HUB_OFFLINE", on).offline) << on;
  for (const char* off : {"0", "false", ""}) EXPECT_FALSE(with("HF_HUB_OFFLINE", off).offline) << off;
}

TEST_F(HubSettings, TheEndpointLosesItsFinalSlash) {
  EXPECT_EQ(with("HF_ENDPOINT", "https://mirror.example/hub/").endpoint, "https://mirror.example/hub");
}

TEST_F(HubSettings, TimeoutsAreWholeSecondsUpToADay) {
  EXPECT_EQ(with("HF_HUB_DOWNLOAD_TIMEOUT", "300").download_timeout.count(), 300);
  EXPECT_EQ(with("HF_HUB_ETAG_TIMEOUT", "1500000000").metadata_timeout.count(), 86'400);
  EXPECT_THAT(refusal([] { with("HF_HUB_ETAG_TIMEOUT", "soon"); }),
              testing::HasSubstr("HF_HUB_ETAG_TIMEOUT"));
}

}  // namespace
}  // namespace tamis::test
