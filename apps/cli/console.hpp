// Standard error: notes, warnings and errors, with a progress bar on a terminal and occasional lines
// elsewhere.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "tamis/observer.hpp"

namespace tamis::cli {

class Console final : public Observer {
 public:
  Console();

  void on_note(std::string_view message) override;
  void on_warning(std::string_view message) override;
  void on_download(const DownloadProgress& progress) override;
  void on_step(const TrainProgress& progress) override;
  void on_scoring(const ScoringProgress& progress) override;  // a total of 0 is not known
  void on_validation(const Validation& validation) override;
  bool stop_requested() override;

  // Adds a score to the line that reports each validation.
  void watch(std::string_view metric) { metric_ = metric; }

  // Takes the bar down and shows the notes that were held back. Call it before printing results.
  void settle();

  void error(std::string_view message);

  // Of several ranks, one prints.
  bool muted = false;

 private:
  using Clock = std::chrono::steady_clock;

  struct Status {
    std::string what;
    std::optional<double> share;  // done, from 0 to 1
    std::string details;
  };

  bool due() const;
  void show(const Status& status);
  void release_notes();
  void line(std::string_view text);
  void erase_bar();

  bool terminal_;
  bool bar_shown_ = false;
  // Notes wait until the work starts, so that a command that is refused prints its one line and no other.
  bool holding_ = true;
  std::vector<std::string> held_;
  Clock::time_point shown_at_ = Clock::now();
  bool stepped_ = false;
  std::string metric_;
  std::string download_;  // the file that was last announced
  Clock::time_point scoring_since_;
  std::int64_t scoring_from_ = -1;  // the rows that were done at `scoring_since_`; -1 between passes
};

}  // namespace tamis::cli
