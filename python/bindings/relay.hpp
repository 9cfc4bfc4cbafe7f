// Passes the library's events to a Python Listener, and Ctrl-C to the library.
#pragma once

#include "results.hpp"

namespace tamis::python {

// It is called without the GIL. What a handler raises, KeyboardInterrupt included, ends the library's call.
class Relay final : public Observer {
 public:
  explicit Relay(nb::handle listener) : listener_(listener) {}

  void on_note(std::string_view message) override {
    const nb::gil_scoped_acquire gil;
    listener_.attr("note")(as_text(message));
  }

  void on_warning(std::string_view message) override {
    const nb::gil_scoped_acquire gil;
    listener_.attr("warning")(as_text(message));
  }

  void on_download(const DownloadProgress& progress) override {
    const nb::gil_scoped_acquire gil;
    listener_.attr("downloaded")(as_text(progress.file), progress.bytes, progress.total, progress.finished);
  }

  void on_step(const TrainProgress& progress) override {
    const nb::gil_scoped_acquire gil;
    listener_.attr("stepped")(progress.step, progress.steps, progress.loss, progress.tokens_per_second);
  }

  void on_scoring(const ScoringProgress& progress) override {
    const nb::gil_scoped_acquire gil;
    listener_.attr("scored")(progress.rows, progress.total);
  }

  void on_validation(const Validation& validation) override {
    const nb::gil_scoped_acquire gil;
    listener_.attr("validated")(validation.step, validation.epoch, as_dict(validation.metrics)["scores"],
                                validation.best);
  }

  bool stop_requested() override {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return false;
  }

  std::string word_for(std::string_view option) const override { return python_word(option); }

 private:
  nb::handle listener_;
};

}  // namespace tamis::python
