// Accepts connections and keeps watch on them, all on one thread. No other unit compiles Beast.
#include "server/http.hpp"

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/ip/v6_only.hpp>

#include "server/connection.hpp"
#include "tamis/error.hpp"

namespace tamis::server {
namespace {

using Tcp = asio::ip::tcp;

std::string authority(const std::string& host, int port) {
  return fmt::format(fmt::runtime(host.find(':') == std::string::npos ? "{}:{}" : "[{}]:{}"), host, port);
}

// Closes the connection that has kept us waiting longest, so that idle and slow clients cannot fill the
// server. False if none has had a fair time to speak.
bool make_room(Site& site) {
  const auto oldest = std::ranges::min_element(
      site.connections, {}, [](const auto& connection) { return connection->waiting_since(); });
  if (oldest == site.connections.end() || (*oldest)->waiting_since() > Clock::now() - 250ms) return false;
  (*oldest)->close();
  return true;
}

}  // namespace

void Site::shed_transfers() {
  const std::int64_t limit = std::max(settings.transfer_bytes, 4 * std::int64_t{settings.payload_limit});
  while (held_bytes > limit) {
    const std::shared_ptr<Connection> slowest = std::ranges::min(
        connections, {}, [](const auto& connection) { return connection->transferring_since(); });
    if (slowest->transferring_since() == Clock::time_point::max()) return;
    slowest->give_up_transfer();
  }
}

struct Listener::State {
  void await_client(Site& site) {
    awaiting = true;
    acceptor.async_wait(Tcp::acceptor::wait_read, [this, &site](ErrorCode error) {
      awaiting = false;
      if (!error && acceptor.is_open() && accept(site)) await_client(site);
    });
  }

  // False if no client waits, or none can be taken now.
  bool accept(Site& site) {
    site.crowded = std::ssize(site.connections) >= settings.max_connections && !make_room(site);
    if (site.crowded) return false;
    ErrorCode error;
    Socket socket(io.get_executor());
    acceptor.accept(socket, error);
    const bool out_of_descriptors = error.value() == EMFILE || error.value() == ENFILE;
    if (error) return out_of_descriptors && make_room(site);
    socket.set_option(Tcp::no_delay(true), error);
    const auto connection = std::make_shared<Connection>(std::move(socket), site);
    site.connections.insert(connection);
    connection->read_header();
    return true;
  }

  const Settings settings;
  asio::io_context io{1};
  asio::basic_socket_acceptor<Tcp, asio::io_context::executor_type> acceptor{io.get_executor()};
  Tcp::endpoint endpoint;
  bool awaiting = false;
};

Listener::Listener(const Settings& settings) : state_(new State{settings}) {
  std::string host = settings.host;
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  auto& acceptor = state_->acceptor;
  try {
    const Tcp::endpoint wanted =
        *Tcp::resolver(state_->io)
             .resolve(host, std::to_string(settings.port), Tcp::resolver::numeric_service)
             .begin();
    acceptor.open(wanted.protocol());
    acceptor.set_option(Tcp::acceptor::reuse_address(true));
    if (wanted.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false));
    acceptor.bind(wanted);
    acceptor.listen();
    acceptor.non_blocking(true);
    state_->endpoint = acceptor.local_endpoint();
  } catch (const boost::system::system_error& error) {
    const bool port_at_fault =
        error.code() == asio::error::address_in_use || error.code() == asio::error::access_denied;
    throw InputError(fmt::format("cannot listen on {}: {}; choose another {}", authority(host, settings.port),
                                 error.code().message(), port_at_fault ? "--port" : "--host"));
  }
}

Listener::~Listener() = default;

std::string Listener::url() const {
  return "http://" + authority(state_->endpoint.address().to_string(), port());
}

int Listener::port() const { return state_->endpoint.port(); }

bool Listener::is_loopback() const { return state_->endpoint.address().is_loopback(); }

void Listener::run(Service& service, const std::function<bool()>& stop_requested) {
  State& state = *state_;
  Site site{state.settings, service};
  const auto busy = asio::make_work_guard(state.io);
  while (!site.stopping_since || !site.connections.empty()) {
    if (!site.stopping_since && !state.awaiting) state.await_client(site);
    state.io.run_for(50ms);
    const Clock::time_point now = Clock::now();
    if (!site.stopping_since && stop_requested()) {
      // Clients that have connected already may have sent a request.
      while (std::ssize(site.connections) < state.settings.max_connections && state.accept(site)) {
      }
      state.acceptor.close();
      site.stopping_since = now;
    }
    for (const auto& connection : std::vector(site.connections.begin(), site.connections.end()))
      connection->check(now);
  }
  site.side_thread.join();
}

}  // namespace tamis::server
