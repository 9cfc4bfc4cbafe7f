// The exceptions that Tamis throws. Every message is one line: what was wrong, where, and what to do next.
#pragma once

#include <memory>
#include <stdexcept>

#include "tamis/message.hpp"

namespace tamis {

// A failure that is not the caller's doing: a full disk, a lost connection, a run that diverged.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  explicit Error(const MarkedText& message)
      : std::runtime_error(message.text()), message_(std::make_shared<const MarkedText>(message)) {}

  // what() calls an option by its flag; this can be given another wording.
  MarkedText message() const { return message_ ? *message_ : MarkedText::plain(what()); }

 private:
  std::shared_ptr<const MarkedText> message_;  // shared, since copying an exception must not throw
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
