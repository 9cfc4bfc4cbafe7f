// tamis serve: a model behind an HTTP server.
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "command.hpp"
#include "json.hpp"
#include "output.hpp"
#include "server/http.hpp"
#include "server/service.hpp"
#include "signals.hpp"
#include "tamis/error.hpp"
#include "zero_shot.hpp"

namespace tamis::cli {
namespace {

// The message must not show the key.
std::string checked_key(const std::string& key, std::string_view where) {
  if (key.empty() || !std::ranges::all_of(key, [](char c) { return c > ' ' && c <= '~'; }))
    throw InputError(
        fmt::format("{} must be printable ASCII with no spaces or line ends, and not empty", where));
  return key;
}

// Many systems start a process with room for barely a thousand connections.
void allow_every_descriptor() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::atomic<bool> hang_up_signalled = false;

int open_terminals() { return isatty(STDIN_FILENO) + isatty(STDOUT_FILENO) + isatty(STDERR_FILENO); }

OptionGroup limit_flags(server::Settings& server) {
  const auto limit = [](const char* name, const char* value, int& target, const char* help,
                        double least = 1) {
    return Option{name, &target, value, fmt::format("{} (default: {})", help, target), Option::Range{least}};
  };
  return {"Limits",
          {limit("payload_limit", "BYTES", server.payload_limit, "Of a request's body"),
           limit("max_client_batch_size", "N", server.max_client_batch_size, "Texts in a request"),
           limit("max_concurrent_requests", "N", server.max_concurrent_requests, "Texts in the queue"),
           limit("max_classes", "N", server.max_classes, "Candidate labels in a zero-shot request"),
           limit("max_batch_tokens", "N", server.max_batch_tokens, "Tokens in a shared batch"),
           limit("max_explanations", "N", server.max_explanations,
                 "Requests in /explain's queue; 0 turns it off", 0),
           limit("max_connections", "N", server.max_connections, "Beyond them, the longest idle is closed"),
           limit("timeout", "SECONDS", server.timeout_seconds, "For a client to send, or to take its reply"),
           limit("stop_timeout", "SECONDS", server.stop_timeout_seconds,
                 "For the requests in flight at SIGTERM", 0)}};
}

}  // namespace

void serve_command(const Parser& parse, Console& console) {
  std::string model;
  LoadOptions load{.observer = &console};
  server::Settings settings;

  bool json = false;
  const OptionGroup address{
      "Options",
      {required(model_argument(model)),
       {"host", &settings.host, "ADDRESS", "0.0.0.0 or :: for every interface (default: 127.0.0.1)"},
       {"port", &settings.port, "N", "0 takes any that is free (default: 3000)"},
       {"api_key", &settings.api_key, "KEY",
        "Clients must send it as a Bearer token (default: TAMIS_API_KEY, if set)"},
       {"cors_allow_origin", &settings.cors_origins, "ORIGIN...",
        "Web pages from these origins may call it; * for any"},
       {"served_model_name", &settings.served_model_name, "NAME",
        "What /info calls the model (default: MODEL)"},
       json_flag(json)}};
  const Usage usage{.examples =
                        "  tamis serve my-model\n"
                        "  curl localhost:3000/predict -d '{\"inputs\": \"A joy from start to finish.\"}'\n"
                        "  TAMIS_API_KEY=$(cat key.txt) tamis serve my-model --host 0.0.0.0 --port 8080",
                    .groups = {address, group_of(settings.classes), limit_flags(settings), group_of(load),
                               group_of(load.runtime)}};
  if (!parse(usage)) return;
  std::string& key = settings.api_key;
  const char* inherited = std::getenv("TAMIS_API_KEY");
  if (!key.empty()) key = checked_key(key, "--api-key");
  if (key.empty() && inherited != nullptr) key = checked_key(inherited, "TAMIS_API_KEY");
  for (std::string& origin : settings.cors_origins) {
    if (origin != "*" && origin.find("://") == std::string::npos)
      throw InputError(fmt::format(
          "--cors-allow-origin must be * or an origin such as https://example.org, not \"{}\"", origin));
    origin.erase(origin.find_last_not_of('/') + 1);
  }
  allow_every_descriptor();
  server::Listener listener(settings);
  const auto with_classes = [&](const std::string& name, const LoadOptions& options) {
    return load_for(name, options, settings.classes);
  };
  server::Service service({model, load, with_classes}, settings);
  console.settle();
  if (!listener.is_loopback() && settings.api_key.empty())
    console.on_warning("anyone who can reach this address can use the model; TAMIS_API_KEY sets a key");
  stop_gently_on_signal("\nfinishing the requests in flight; a second signal ends the server at once\n");
  (void)std::signal(SIGHUP, [](int) { hang_up_signalled = true; });
  const int terminals = open_terminals();
  print(json ? json_line({{"url", listener.url()}, {"port", listener.port()}})
             : fmt::format("listening on {}\n", listener.url()));
  listener.run(service, [&] {
    // SIGHUP also comes when the terminal is closed, and then nobody is left to stop the server.
    if (hang_up_signalled.exchange(false)) {
      if (open_terminals() < terminals) return true;
      service.reload();
    }
    return stop_signalled();
  });
}

}  // namespace tamis::cli
