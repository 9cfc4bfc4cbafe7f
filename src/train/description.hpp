// What a run leaves beside its model, for people to read: the report, the model card and the whole log.
#pragma once

#include "report/report.hpp"
#include "train/job.hpp"
#include "train/output_folder.hpp"

namespace tamis::training {

// `saved` is the model in `out`. The log is written last, and says that the others are there.
void write_descriptions(const Job& job, const model::Source& saved, const TrainResult& result,
                        const std::optional<report::Judged>& judged, report::Log log,
                        const OutputFolder& out);

}  // namespace tamis::training
