// Shows the library's events on standard error.
#include "console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "escape.hpp"
#include "layout.hpp"
#include "metric_tables.hpp"
#include "signals.hpp"

namespace tamis::cli {
namespace {

constexpr std::chrono::milliseconds kBetweenBars(100);
constexpr std::chrono::milliseconds kBetweenLines(30'000);
constexpr std::int64_t kMegabyte = 1'000'000;

// A failure is ignored: hours of training must not end because nobody is reading the log.
void to_stderr(std::string_view text) { (void)std::fwrite(text.data(), 1, text.size(), stderr); }

bool stderr_is_terminal() {
  const char* kind = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe): no thread has started yet
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::optional<double> share_of(std::int64_t done, std::int64_t total) {
  if (total <= 0) return std::nullopt;
  return std::clamp(static_cast<double>(done) / static_cast<double>(total), 0.0, 1.0);
}

}  // namespace

Console::Console() : terminal_(stderr_is_terminal()) {}

void Console::on_note(std::string_view message) {
  if (holding_) {
    held_.emplace_back(message);
  } else {
    line(message);
  }
}

void Console::on_warning(std::string_view message) { line(fmt::format("warning: {}", message)); }

void Console::on_download(const DownloadProgress& progress) {
  if (std::max(progress.bytes, progress.total) < kMegabyte) return;
  const std::string file = fmt::format("{}/{}", progress.repo, progress.file);
  const std::string total = with_commas(progress.total / kMegabyte);
  if (file != download_) {
    download_ = file;
    release_notes();
    line(progress.total > 0 ? fmt::format("downloading {} ({} MB)", file, total) : "downloading " + file);
  }
  if (progress.finished) return erase_bar();
  if (!due()) return;
  const std::string done = with_commas(progress.bytes / kMegabyte);
  show({"downloading", share_of(progress.bytes, progress.total),
        progress.total > 0 ? fmt::format("{} of {} MB", done, total) : done + " MB"});
}

void Console::on_step(const TrainProgress& progress) {
  if (stepped_ && progress.step < progress.steps && !due()) return;
  stepped_ = true;
  show({fmt::format("step {}/{}", progress.step, progress.steps), share_of(progress.step, progress.steps),
        fmt::format("loss {:.4f}  {} tokens/s  {} left  epoch {:.2f}", progress.loss,
                    with_commas(std::llround(progress.tokens_per_second)), clock_time(progress.seconds_left),
                    progress.epoch)});
}

void Console::on_scoring(const ScoringProgress& progress) {
  release_notes();
  if (progress.total > 0 && progress.rows >= progress.total) {
    scoring_from_ = -1;
    return erase_bar();
  }
  if (scoring_from_ < 0 || progress.rows <= scoring_from_) {
    scoring_from_ = progress.rows;
    scoring_since_ = Clock::now();
    return;
  }
  if (!due()) return;
  const std::chrono::duration<double> spent = Clock::now() - scoring_since_;
  const double rate = static_cast<double>(progress.rows - scoring_from_) / spent.count();
  const std::string speed = with_commas(std::llround(rate)) + " rows/s";
  if (progress.total == 0) return show({counted(progress.rows, "row"), std::nullopt, speed});
  show({fmt::format("scoring {}/{}", progress.rows, progress.total), share_of(progress.rows, progress.total),
        fmt::format("{}  {} left", speed,
                    clock_time(static_cast<double>(progress.total - progress.rows) / rate))});
}

void Console::on_validation(const Validation& validation) {
  release_notes();
  line(fmt::format("validation at step {}, epoch {:.2f}: {}{}", validation.step, validation.epoch,
                   metric_line(validation.metrics, metric_), validation.best ? "  (best)" : ""));
}

bool Console::stop_requested() { return stop_signalled(); }

void Console::settle() {
  release_notes();
  erase_bar();
}

void Console::error(std::string_view message) { line(fmt::format("tamis: {}", message)); }

bool Console::due() const { return Clock::now() - shown_at_ >= (terminal_ ? kBetweenBars : kBetweenLines); }

void Console::show(const Status& status) {
  if (muted) return;
  release_notes();
  shown_at_ = Clock::now();
  if (!terminal_) return line(fmt::format("{}  {}", status.what, status.details));

  // A line that wrapped could not be drawn over, so the last column stays free.
  const std::size_t columns = terminal_columns() - 1;
  std::string text = status.what;
  if (status.share) {
    const std::size_t width = std::clamp<std::size_t>(columns, 76, 96) - 66;
    const auto filled = static_cast<std::size_t>(*status.share * static_cast<double>(width));
    text += fmt::format(" [{}{}]", std::string(filled, '#'), std::string(width - filled, '-'));
  }
  text.append("  ").append(status.details);
  if (text.size() > columns) text.resize(std::min(columns, text.rfind("  ", columns)));
  to_stderr(fmt::format("\r{}\x1b[K", text));
  bar_shown_ = true;
}

void Console::release_notes() {
  holding_ = false;
  for (const std::string& note : held_) line(note);
  held_.clear();
}

void Console::line(std::string_view text) {
  if (muted) return;
  erase_bar();
  to_stderr(printable(text) + '\n');
}

void Console::erase_bar() {
  if (bar_shown_) to_stderr("\r\x1b[K");
  bar_shown_ = false;
}

}  // namespace tamis::cli
