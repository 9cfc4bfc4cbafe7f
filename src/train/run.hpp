// The calls that train, once they have a back end.
#pragma once

#include <functional>

#include "backend/backend.hpp"
#include "base/thread_pool.hpp"
#include "tamis/audit.hpp"
#include "tamis/calibrate.hpp"
#include "train/job.hpp"

namespace tamis::training {

using JobMaker =
    std::function<Job(const TrainOptions& options, Observer& observer, Backend& backend, ThreadPool& pool)>;

// Of the run that is to be resumed, so that it ends as an unbroken one would, whatever the default has
// become. Automatic if there is none. Every rank calls it.
Precision precision_begun_in(const fs::path& out, const TrainOptions& options);

// `make_job` is called once the options and the output folder have been found sound.
TrainResult run(const TrainOptions& options, Backend& backend, ThreadPool& pool,
                const JobMaker& make_job = prepare_job);

AuditResult run_audit(const AuditOptions& options, Backend& backend, ThreadPool& pool);

CalibrateResult run_calibrate(const CalibrateOptions& options, Backend& backend, ThreadPool& pool);

}  // namespace tamis::training
