// The exceptions that Tamis throws. Every message is one line: what was wrong, where, and what to do next.
#pragma once

#include <stdexcept>

namespace tamis {

// A failure that is not the caller's doing: a full disk, a lost connection, a run that diverged.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The caller's file, model or option is at fault.
class InputError : public Error {
 public:
  using Error::Error;
};

// Observer::stop_requested ended the call. A training run has saved its state, and can be resumed.
class Interrupted : public Error {
 public:
  using Error::Error;
};

}  // namespace tamis
