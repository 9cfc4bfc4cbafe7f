// Doubts each row's label by the prediction of a model that was trained on the other folds.
#pragma once

#include "backend/backend.hpp"
#include "base/thread_pool.hpp"
#include "tamis/audit.hpp"

namespace tamis::training {

AuditResult run_audit(const AuditOptions& options, Backend& backend, ThreadPool& pool);

}  // namespace tamis::training
