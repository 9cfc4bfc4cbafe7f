// What makes one run the same as another, so that only the same one is resumed.
#pragma once

#include <string>

#include "tamis/message.hpp"
#include "tamis/option_table.hpp"
#include "train/job.hpp"

namespace tamis::training {

// A JSON object: the hyperparameters by their flags' names, and checksums of the base model and of the rows.
std::string describe_run(const Job& job);

// The same, of the run in `options.out` if that is to be resumed. Else empty. Every rank calls it.
std::string resumed_run(const TrainOptions& options);

// Whether that run was begun by a release that learnt an export's rejected rows too. It goes on with them.
bool reads_every_row(const TrainOptions& options);

// That run's task and labels, if there is one. Every rank calls it.
std::optional<data::LabelSet> resumed_labels(const TrainOptions& options);

Json stored_value(const Option& option);

struct Difference {
  MarkedText what;  // an option, as a rule
  std::string first;
  std::string second;
};

// The one that explains the others, if two runs differ. `where` holds the first.
std::optional<Difference> first_difference(const std::string& saved, const std::string& current,
                                           const std::string& where);

// Refuses, naming the difference, unless the two describe one run. `where` holds the saved one.
void require_same_run(const std::string& saved, const std::string& current, const MarkedText& where);

// Of its config and weights.
std::string checksum_of(const model::Source& base);

// The "training" object of tamis.json: which run made a model, and whether that run came to its end.
struct Record {
  std::string run;  // from describe_run
  Index best_step = 0;
  bool finished = false;
};

std::string write_record(const Record& record);

// Unset if `json` is empty or names no run. `where` names its file in messages.
std::optional<Record> read_record(const std::string& json, const std::string& where);

}  // namespace tamis::training
