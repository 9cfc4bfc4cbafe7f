// The file that a run resumes from. docs/formats.md describes it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/safetensors.hpp"
#include "train/optimizer.hpp"

namespace tamis::training {

inline constexpr std::string_view kStateFile = "tamis-state.safetensors";

// All that a run has come to, beyond its weights and moments.
struct Progress {
  Index step = 0;
  Index tokens = 0;
  double seconds = 0;
  double loss = 0;
  Index validated_step = 0;
  Index best_step = 0;    // 0 until a model is saved
  double best_score = 0;  // higher is better
  double best_loss = 0;
  Index stale_validations = 0;
  std::map<std::string, std::vector<float>> logits;  // scored earlier, and needed later
  std::string log;          // a line for each step and validation; a state without them starts it anew
  Index planned_steps = 0;  // this and the next are of a run with a time limit
  double spent_seconds = 0;
  double refit_seconds = 0;  // that fitting the head again will take; 0 if it is not to be
};

struct StateHeader {
  std::string run;      // from describe_run
  std::string runtime;  // what changes the rounding, in words
};

void write_state(const fs::path& file, const StateHeader& header, const Progress& progress,
                 const Optimizer& optimizer);

// For another rank: all but the weights, the moments and the log.
std::string pack_progress(const Progress& progress, const Optimizer& optimizer);
Progress unpack_progress(const std::string& packed, const Optimizer& optimizer);

// Without the checksum, which reads the whole file: for a state that the run has already opened.
StateHeader peek_state_header(const fs::path& file);

class SavedState {
 public:
  // Refuses a damaged file, or one from a newer release.
  explicit SavedState(const fs::path& file);

  const StateHeader& header() const { return header_; }

  // Overwrites the optimiser's weights and moments.
  Progress restore(const Optimizer& optimizer) const;

 private:
  formats::Checkpoint file_;
  StateHeader header_;
};

}  // namespace tamis::training
