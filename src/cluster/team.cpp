#include "cluster/team.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>

#include "base/errors.hpp"
#include "cluster/launch.hpp"

namespace tamis::cluster {
namespace {

// The first byte of what a rank brings to a meeting.
constexpr char kWorking = 'w';
constexpr char kDone = 'd';
constexpr char kRefused = 'r';
constexpr char kInterrupted = 'i';
constexpr char kFailed = 'f';

std::string own_place() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return std::string(host.data()) + '\n' + std::string(reinterpret_cast<const char*>(&cores), sizeof cores);
}

std::pair<char, std::string> current_failure() {
  try {
    throw;
  } catch (const InputError& error) {
    return {kRefused, error.what()};
  } catch (const Interrupted& error) {
    return {kInterrupted, error.what()};
  } catch (const std::bad_alloc&) {
    return {kFailed, "out of memory"};
  } catch (const std::exception& error) {
    return {kFailed, error.what()};
  }
}

}  // namespace

Team::Team(std::unique_ptr<Transport> transport)
    : transport_(std::move(transport)), places_(transport_->gather(own_place())) {}

std::string Team::name_of(int rank) const {
  return fmt::format("rank {} on {}", rank, places_[rank].substr(0, places_[rank].find('\n')));
}

int Team::sharers() const { return static_cast<int>(std::ranges::count(places_, places_[rank()])); }

void Team::together(const std::function<void()>& work) {
  failure_is_shared_ = false;
  try {
    work();
  } catch (const std::exception&) {
    if (failure_is_shared_ || broken_) throw;
    const auto [state, message] = current_failure();
    meet(state, message);
  }
  meet(kDone, "");
}

std::vector<std::string> Team::exchange(std::string_view own) { return meet(kWorking, own); }

bool Team::any(bool own) { return std::ranges::count(exchange(own ? "1" : ""), "1") > 0; }

// A rank that has failed comes to whichever meeting the others hold next.
std::vector<std::string> Team::meet(char state, std::string_view payload) {
  std::vector<std::string> all = transport_->gather(state + std::string(payload));
  for (int rank = 0; rank < size(); ++rank) {
    const char theirs = all[rank].front();
    if (theirs == kWorking || theirs == kDone) continue;
    failure_is_shared_ = true;
    const std::string message = (rank > 0 ? name_of(rank) + ": " : "") + all[rank].substr(1);
    if (theirs == kRefused) throw InputError(message);
    if (theirs == kInterrupted) throw Interrupted(message);
    throw Error(message);
  }
  for (std::string& part : all) {
    if (part.front() != state) {
      failure_is_shared_ = true;
      fail("some ranks have finished and others have not; give them all the same command");
    }
    part.erase(0, 1);
  }
  return all;
}

void Team::use_gpus() {
  if (gpus_) return;
  const auto open = find_nccl();
  exchange("");
  summing([&] {
    gpus_.reset(open(TAMIS_VERSION, *transport_));
    if (!gpus_) fail("the NCCL module is from another release of Tamis; build them together");
  });
}

void Team::summing(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception&) {
    broken_ = true;
    if (gpus_) gpus_->abandon();
    transport_->abandon();
    fail("{}: {}", name_of(rank()), current_failure().second);
  }
}

}  // namespace tamis::cluster
