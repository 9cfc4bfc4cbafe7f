// The model in use, and the thread that loads its successor while it goes on answering.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "server/served.hpp"

namespace tamis::server {

// Any number of threads may call it.
class Reloader {
 public:
  // Gets the new model; or null, and the reason why the old one stays. It must not throw.
  using Done = std::function<void(const Served* loaded, const std::string& failure)>;

  // Loads the first model. `settings` and `meters` must outlive it.
  Reloader(Origin origin, const Settings& settings, Meters& meters);
  ~Reloader();  // waits for a load that has begun, and begins no other

  std::shared_ptr<const Served> current() const;

  // Calls `done` after a load that began later than this call. Those who wait together share one.
  void reload(Done done);

 private:
  std::vector<Done> await_callers();
  void load_for(const std::vector<Done>& callers);

  const Origin origin_;
  const Settings& settings_;
  Meters& meters_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::shared_ptr<const Served> current_;
  std::vector<Done> waiting_;
  bool closing_ = false;

  std::thread thread_;
};

}  // namespace tamis::server
