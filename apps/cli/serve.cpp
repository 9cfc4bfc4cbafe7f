// tamis serve: a model behind an HTTP server.
#include <fmt/core.h>
#include <sys/resource.h>

#include <cstdlib>
#include <memory>

#include "console.hpp"
#include "flags.hpp"
#include "json.hpp"
#include "output.hpp"
#include "server/http.hpp"
#include "server/service.hpp"
#include "signals.hpp"
#include "tamis/error.hpp"

namespace tamis::cli {
namespace {

struct ServeSettings {
  std::string model;
  LoadOptions load;
  server::Settings server;
  bool json = false;
};

// The message must not show the key.
std::string checked_key(const std::string& key, std::string_view where) {
  if (key.empty() || !std::ranges::all_of(key, [](char c) { return c > ' ' && c <= '~'; }))
    throw InputError(
        fmt::format("{}must be printable ASCII with no spaces or line ends, and not empty", where));
  return key;
}

// Many systems start a process with room for barely a thousand connections.
void allow_every_descriptor() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void run_serve(ServeSettings& settings, Console& console) {
  const char* key = std::getenv("TAMIS_API_KEY");
  if (key != nullptr && settings.server.api_key.empty())
    settings.server.api_key = checked_key(key, "TAMIS_API_KEY ");
  allow_every_descriptor();
  server::Listener listener(settings.server);
  settings.load.observer = &console;
  server::Service service(settings.model, settings.load, settings.server);
  console.settle();
  if (!listener.is_loopback() && settings.server.api_key.empty())
    console.on_warning("anyone who can reach this address can use the model; TAMIS_API_KEY sets a key");
  stop_gently_on_signal("\nfinishing the requests in flight; a second signal ends the server at once\n");
  print(settings.json ? json_line({{"url", listener.url()}, {"port", listener.port()}})
                      : fmt::format("listening on {}\n", listener.url()));
  listener.run(service, stop_signalled);
}

FlagGroup address_flags(ServeSettings& settings) {
  server::Settings& server = settings.server;
  const auto add_origin = [&server](const std::string& word) {
    server.cors_origins.push_back(word.substr(0, word.find_last_not_of('/') + 1));
    if (word != "*" && word.find("://") == std::string::npos)
      refuse_value(word, "* or an origin such as https://example.org");
  };
  return {
      "Options",
      {required(model_argument(settings.model)),
       text_flag("host", "ADDRESS", server.host, "0.0.0.0 or :: for every interface (default: 127.0.0.1)"),
       whole_flag("port", "N", server.port, 0, "0 takes any that is free (default: 3000)"),
       {"api-key", "KEY", "Clients must send it as a Bearer token (default: TAMIS_API_KEY, if set)",
        [&server](const std::string& word) { server.api_key = checked_key(word, ""); }},
       {"cors-allow-origin", "ORIGIN...", "Web pages from these origins may call it; * for any", add_origin,
        Arity::many},
       json_flag(settings.json)}};
}

FlagGroup limit_flags(server::Settings& server) {
  const auto limit = [](const char* name, const char* value, int& target, const char* help) {
    return whole_flag(name, value, target, 1, fmt::format("{} (default: {})", help, target));
  };
  return {
      "Limits",
      {limit("payload-limit", "BYTES", server.payload_limit, "Of a request's body"),
       limit("max-client-batch-size", "N", server.max_client_batch_size, "Texts in a request"),
       limit("max-concurrent-requests", "N", server.max_concurrent_requests, "Texts in the queue"),
       limit("max-batch-tokens", "N", server.max_batch_tokens, "Tokens in a shared batch"),
       whole_flag(
           "max-explanations", "N", server.max_explanations, 0,
           fmt::format("Texts in /explain's queue; 0 turns it off (default: {})", server.max_explanations)),
       limit("max-connections", "N", server.max_connections, "Beyond them, the longest idle is closed"),
       limit("timeout", "SECONDS", server.timeout_seconds, "For a client to send, or to take its reply")}};
}

}  // namespace

Command serve_command() {
  const auto settings = std::make_shared<ServeSettings>();
  return {.name = "serve",
          .summary = "Answer HTTP requests, and show a page to try the model on",
          .examples =
              "  tamis serve my-model\n"
              "  curl localhost:3000/predict -d '{\"inputs\": \"A joy from start to finish.\"}'\n"
              "  TAMIS_API_KEY=$(cat key.txt) tamis serve my-model --host 0.0.0.0 --port 8080",
          .groups = {address_flags(*settings), limit_flags(settings->server), load_flags(settings->load),
                     runtime_flags(settings->load.runtime)},
          .run = [settings](Console& console) { run_serve(*settings, console); }};
}

}  // namespace tamis::cli
