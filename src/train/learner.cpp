#include "train/learner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "infer/scoring.hpp"
#include "model/weights.hpp"
#include "train/head_start.hpp"
#include "train/shortcuts.hpp"
#include "train/teamwork.hpp"

namespace tamis::training {
namespace {

model::Config with_dropout(model::Config config, const TrainOptions& options) {
  if (options.dropout) config.set_dropout(static_cast<float>(*options.dropout));
  if (options.head_dropout)
    config.token_head_dropout = config.head_dropout = static_cast<float>(*options.head_dropout);
  return config;
}

std::vector<std::int32_t> ids_in_use(const Job& job) {
  std::vector<bool> used(job.base.config.vocabulary);
  for (const std::int32_t id : job.train.tokens.ids()) used[id] = true;
  std::vector<std::int32_t> ids;
  for (std::int32_t id = 0; id < std::ssize(used); ++id) {
    if (used[id]) ids.push_back(id);
  }
  return ids;
}

// A row is never divided, so a long one may go over the budget; and a small batch may never reach it.
Index largest_pass(const Job& job, Index budget) {
  Index longest = 0;
  for (std::size_t row = 0; row < job.train.tokens.size(); ++row)
    longest = std::max(longest, job.train.tokens.tokens(row));
  const Index all = std::ssize(job.train.tokens.ids());
  return std::max(longest, std::min({budget, longest * job.plan.batch_size, all}));
}

// An int8 matmul scales the weight to suit each batch, so it starts from floats, not from a packed weight.
bool rounds_frozen_layers(const Job& job, const Backend& backend) {
  return job.options.fast && (job.options.freeze_layers > 0 || job.options.lora > 0) &&
         backend.traits().int8_fast_matmuls;
}

void check_memory(const Job& job, const model::Network& network, const model::Trainable& trainable,
                  Backend& backend) {
  constexpr Index kFloat = sizeof(float);
  const model::Config& config = network.config();
  const auto operand_bytes = static_cast<Index>(size_of(backend.operand_type()));
  DeviceMemory* gpu = backend.memory();
  const bool copies = backend.traits().operand_copies && operand_bytes < kFloat;
  Index weights = 0;
  for (const model::TensorEntry& entry : network.tensors().entries()) {
    // The value, the gradient and two moments; or one frozen copy.
    if (trainable.includes(entry)) {
      weights += 4 * kFloat * trainable.size_of(entry);
    } else if (entry.role == model::Role::weight) {
      const Index packings = trainable.packs_back_of(entry) && !backend.traits().operand_copies ? 2 : 1;
      const auto packed_bytes = static_cast<Index>(size_of(backend.precision()));
      weights += (packings * packed_bytes + (rounds_frozen_layers(job, backend) ? kFloat : 0)) * entry.size();
    }
    // The CPU reads the vocabulary in the file.
    if (gpu != nullptr && entry.role == model::Role::vocabulary) weights += entry.stored[0].bytes();
    if (copies && entry.role == model::Role::weight && trainable.includes(entry))
      weights += operand_bytes * entry.size();
  }
  const Index per_layer = (job.options.fast ? 10 : 8) * config.hidden + config.feed_forward_width();
  const Index trained = config.layers - job.options.freeze_layers;
  const Index longest = std::min<Index>(largest_pass(job, 0), job.fit.max_length);
  const Index kept = std::min(trained, config.layers - model::recomputed_layers(config, backend, longest));
  const Index per_token =
      per_layer * (operand_bytes * kept + kFloat) + (trained - kept) * 2 * kFloat * config.hidden;
  const Index needed = weights + per_token * largest_pass(job, token_budget(job, backend));
  const Index available = gpu != nullptr ? gpu->available() : available_memory();
  if (needed > available) {
    refuse(
        "this run needs about {} MB of {} and {} MB is available; try a lower @token_budget, @freeze_layers "
        "or a smaller model",
        needed / 1'000'000, gpu != nullptr ? "GPU memory" : "memory", available / 1'000'000);
  }
}

model::Network& loaded(model::Network& network, const Job& job, Backend& backend) {
  const std::vector<std::int32_t> used_ids = ids_in_use(job);
  const model::Trainable trainable{.lowest_level = job.lowest_level(),
                                   .used_ids = used_ids,
                                   .key = RandomKey(job.options.seed).fork("head"),
                                   .adapters_only = job.options.lora > 0,
                                   .packs_back = job.options.lora > 0 && !rounds_frozen_layers(job, backend)};
  if (job.options.lora > 0) add_adapters(network, job.lora());
  if (job.teacher && job.teacher->match_hidden > 0) network.add_projection(job.teacher->channels);
  bind_weights(network, job.base.checkpoint, job.new_head);
  if (job.fits_head()) check_probe_memory(job);
  check_memory(job, network, trainable, backend);
  load_weights(network, job.base.checkpoint, backend, &trainable);
  if (rounds_frozen_layers(job, backend)) keep_float_weights(network);
  return network;
}

}  // namespace

Index token_budget(const Job& job, Backend& backend) {
  return job.options.token_budget > 0 ? job.options.token_budget : backend.traits().training_tokens;
}

Learner::Learner(const Job& job, Backend& backend)
    : job_(job),
      network_(*job.base.family, with_dropout(job.base.config, job.options), job.settings.head,
               job.settings.outputs(), job.settings.is_tagger()),
      optimizer_(loaded(network_, job, backend), backend, job.options.weight_decay, job.options.clip),
      tape_(backend),
      gradients_(network_, tape_, job.train,
                 Loss(job.settings.task, job.class_weights, job.teacher ? job.teacher->temperature : 1),
                 token_budget(job, backend), job.teacher ? &*job.teacher : nullptr),
      order_(job.train.tokens.size()) {
  tape_.fast = job.options.fast;
  if (cluster::Team* team = team_of(job.options)) reducer_.emplace(network_, tape_, *team);
}

GradientComputer::Result Learner::step(Index steps_taken, float* typical_size) {
  const RandomKey key = RandomKey(job_.options.seed).fork("dropout").fork(steps_taken);
  const std::span<const std::size_t> rows = rows_of_step(steps_taken);
  const auto typical = typical_size != nullptr ? std::optional<double>(*typical_size) : std::nullopt;
  GradientComputer::Result result = reducer_ ? gradients_.compute_shared(rows, key, typical, *reducer_)
                                             : gradients_.compute(rows, key, typical);
  if (typical_size != nullptr)
    *typical_size = next_typical_size(*typical_size, result.squared_sizes / static_cast<double>(rows.size()));
  if (!std::isfinite(result.loss) || !optimizer_.update(steps_taken + 1, job_.plan.rate_after(steps_taken))) {
    result.loss = std::nan("");
  }
  return result;
}

Stored<float> Learner::logits(const infer::TokenRows& rows) {
  return score_together(job_.options, rows, [&](const infer::TokenRows& share) {
    return infer::compute_logits(network_, tape_, share, &job_.observer);
  });
}

std::vector<float> Learner::head_inputs(const infer::TokenRows& rows) {
  return score_together(job_.options, rows,
                        [&](const infer::TokenRows& share) {
                          if (job_.observer.stop_requested()) throw Interrupted("interrupted");
                          Vectors inputs;
                          infer::read_out(network_, tape_, share, nullptr,
                                          [&](const infer::Readout& row) { inputs.append(row.head_input); });
                          return Stored<float>(inputs.values);
                        })
      .to_vector();
}

std::span<const std::size_t> Learner::rows_of_step(Index step) {
  const Plan& plan = job_.plan;
  if (const Index epoch = step / plan.steps_per_epoch; epoch != epoch_of_order_) {
    epoch_of_order_ = epoch;
    std::iota(order_.begin(), order_.end(), 0);
    if (job_.options.shuffle)
      shuffle(std::span(order_), RandomKey(job_.options.seed).fork("order").fork(epoch));
  }
  const Index first = step % plan.steps_per_epoch * plan.batch_size;
  return std::span(order_).subspan(first, std::min(plan.batch_size, std::ssize(order_) - first));
}

}  // namespace tamis::training
