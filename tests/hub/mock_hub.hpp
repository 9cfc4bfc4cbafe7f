// A fixture that plays the Hub and its storage host for one repository, with an empty cache.
#pragma once

#include <gmock/gmock.h>

#include <mutex>
#include <vector>

#include "hub/loopback_server.hpp"
#include "hub/resolve.hpp"
#include "support/scratch.hpp"

namespace tamis::test {

using RepoFiles = std::map<std::string, std::string>;

struct Recorder : Observer {
  struct Event {
    std::int64_t bytes;
    std::int64_t total;
    bool finished;
  };

  void on_note(std::string_view message) override;
  void on_warning(std::string_view message) override { warnings.emplace_back(message); }
  void on_download(const DownloadProgress& progress) override;
  bool stop_requested() override { return stop_when && stop_when(); }

  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  std::vector<Event> weights;  // the progress of model.safetensors
  std::function<bool()> stop_when;
};

class MockHub : public testing::Test {
 protected:
  using Tamper = std::function<void(const ServerRequest&, ServerReply&)>;

  MockHub();

  // Makes `files` the head of `branch`, and returns the new commit.
  std::string push(const std::string& branch = "main");

  // Lets `change` alter every reply from now on.
  void tamper(Tamper change);

  // The requests so far, to either host, with this method and a path that ends in `ending`.
  std::vector<ServerRequest> requests(std::string_view method, std::string_view ending = "");

  hub::Resolved resolve() { return hub::resolve(request, settings); }
  std::string refused() {
    return refusal([&] { resolve(); });
  }
  std::string failed();  // the message of an Error that is not an InputError

  static RepoFiles contents(const fs::path& folder);
  static bool is_weights_body(const ServerRequest& asked);
  fs::path repo_folder() const { return settings.cache / "models--owner--model"; }
  fs::path weights_blob(const std::string& suffix = "");
  std::string etag_of(const std::string& name, const std::string& bytes);

  Scratch scratch;
  RepoFiles files;
  Recorder recorder;
  hub::Request request;
  hub::Settings settings;

 private:
  ServerReply serve(const ServerRequest& asked, bool storage);
  ServerReply reply_to(const ServerRequest& asked, bool storage);

  std::recursive_mutex mutex_;
  std::map<std::string, RepoFiles> commits_;
  std::map<std::string, std::string> branches_;
  std::vector<ServerRequest> log_;
  Tamper tamper_;
  LoopbackServer storage_;
  LoopbackServer hub_;
};

}  // namespace tamis::test
