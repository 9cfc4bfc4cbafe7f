#include "server/reloader.hpp"

#include <fmt/core.h>

#include <utility>

#include "tamis/observer.hpp"

namespace tamis::server {

Reloader::Reloader(Origin origin, const Settings& settings, Meters& meters)
    : origin_(std::move(origin)),
      settings_(settings),
      meters_(meters),
      current_(Served::load(origin_, settings, /*generation=*/1, meters)),
      thread_([this] {
        for (std::vector<Done> callers; !(callers = await_callers()).empty();) load_for(callers);
      }) {}

Reloader::~Reloader() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

std::shared_ptr<const Served> Reloader::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

void Reloader::reload(Done done) {
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(done));
  }
  wake_.notify_one();
}

// None, once it is closing.
std::vector<Reloader::Done> Reloader::await_callers() {
  std::unique_lock lock(mutex_);
  wake_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
  return closing_ ? std::vector<Done>() : std::exchange(waiting_, {});
}

void Reloader::load_for(const std::vector<Done>& callers) {
  // Held to the end, so that the old model is not freed under the lock.
  const std::shared_ptr<const Served> old = current();
  std::shared_ptr<const Served> loaded;
  std::string failure;
  try {
    loaded = Served::load(origin_, settings_, old->generation + 1, meters_);
    const std::lock_guard lock(mutex_);
    current_ = loaded;
  } catch (const std::bad_alloc&) {
    failure = "there is no memory for the new model beside the old one";
  } catch (const std::exception& error) {
    failure = error.what();
  }
  if (!loaded) failure.insert(0, "the reload failed, and the old model stays: ");
  meters_.count(Counter::reloads, loaded ? "success" : "failure");
  if (Observer* observer = origin_.options.observer) {
    if (loaded)
      observer->on_note(fmt::format("reloaded {}, as generation {}", origin_.name, loaded->generation));
    if (!loaded) observer->on_warning(failure);
  }
  for (const Done& done : callers) done(loaded.get(), failure);
}

}  // namespace tamis::server
