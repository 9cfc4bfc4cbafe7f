#include "workload.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "backend/transfer.hpp"
#include "model/families/bert.hpp"

namespace tamis::bench {
namespace {

// The file "sizes".
enum Size { is_roberta, layers, hidden, heads, vocabulary, positions, used_ids, batch_size };

constexpr double kLearningRate = 3e-5;

template <class T>
std::vector<T> read_all(const std::filesystem::path& file) {
  std::vector<T> values(std::filesystem::file_size(file) / sizeof(T));
  std::ifstream(file, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
  return values;
}

// The library's families read config.json, which takes a JSON library. This has RoBERTa's head.
const model::Family kFamily = {.declare =
                                   [](model::TensorTable& tensors, const model::Config& config) {
                                     return declare_post_norm_encoder(tensors, config, model::kBertLayout);
                                   },
                               .standard_head = {.dense = "classifier.dense",
                                                 .activation = op::Activation::tanh,
                                                 .dropout_before_dense = true,
                                                 .output = "classifier.out_proj"}};

model::Network declare(const std::vector<std::int32_t>& sizes, float dropout) {
  const bool roberta = sizes.at(is_roberta) != 0;
  return {kFamily,
          {.layers = sizes.at(layers),
           .hidden = sizes.at(hidden),
           .heads = sizes.at(heads),
           .intermediate = 4 * sizes.at(hidden),
           .vocabulary = sizes.at(vocabulary),
           .positions = sizes.at(positions),
           .token_types = 2,
           .padding_id = roberta ? 1 : 0,
           .positions_follow_padding = roberta,
           .epsilon = 1e-12F,
           .dropout = dropout,
           .attention_dropout = dropout,
           .head_dropout = dropout},
          roberta ? Head::standard : Head::mean_max,
          roberta ? 2 : 1};
}

float margin_in(const Matrix& logits, Index row) {
  return logits.floats(row)[logits.cols - 1] - (logits.cols == 2 ? logits.floats(row)[0] : 0);
}

}  // namespace

Workload::Workload(const std::filesystem::path& folder, Backend& backend, bool training, float dropout)
    : backend_(backend),
      sizes_(read_all<std::int32_t>(folder / "sizes")),
      ids_(read_all<std::int32_t>(folder / (training ? "train" : "predict") / "ids")),
      offsets_(read_all<std::int32_t>(folder / (training ? "train" : "predict") / "offsets")),
      labels_(read_all<std::int32_t>(folder / (training ? "train" : "predict") / "labels")),
      type_ids_(sizes_.at(positions)),
      network_(declare(sizes_, dropout)),
      tape_(backend) {
  load(folder, training);
  if (training) optimizer_.emplace(network_, backend, /*weight_decay=*/0.01, /*clip=*/1);
  backend.finish();
}

// Leaves the network as model::load_weights does.
void Workload::load(const std::filesystem::path& folder, bool training) {
  network_.run_on(backend_);
  for (model::TensorEntry& entry : network_.tensors().entries()) {
    std::vector<float> values;
    for (const std::string& name : entry.names)
      std::ranges::copy(read_all<float>(folder / name), std::back_inserter(values));
    if (std::ssize(values) != entry.size()) throw std::runtime_error(entry.names[0] + " has another size");
    Parameter& parameter = entry.parameter;
    Matrix stored = Matrix::over(values.data(), DType::f32, parameter.value.rows, parameter.value.cols);
    if (training && entry.role == model::Role::vocabulary) {
      parameter.untouched = network_.placed(stored);
      stored.rows = sizes_.at(used_ids);
      for (std::int32_t id = 0; id < entry.rows; ++id) parameter.slots.push_back(id < stored.rows ? id : -1);
    }
    parameter.value = network_.placed(stored);
    network_.add_operand_copy(entry);
    if (training)
      parameter.gradient = network_.keep(network_.memory().allocate(DType::f32, stored.rows, stored.cols));
  }
}

void Workload::pack(Index begin, Index end, RandomKey key) {
  batch_.clear();
  for (Index row = begin; row < end; ++row) {
    const Index length = offsets_[row + 1] - offsets_[row];
    batch_.add(std::span(ids_).subspan(offsets_[row], length), std::span(type_ids_).first(length),
               key.fork(row));
  }
  network_.round_out(batch_);
}

double Workload::find_gradients(Index first) {
  const Index rows = sizes_.at(batch_size);
  double loss = 0;
  pack(first, first + rows, RandomKey(++steps_));
  tape_.begin(/*training=*/true);
  const Tensor logits = network_.logits(tape_, batch_);
  const Fetched values(backend_, logits.value);
  Buffer gradient = tape_.like(logits.value);
  fill_from_host(backend_, gradient, [&](const Matrix& slopes) {
    std::fill_n(slopes.floats(), slopes.size(), 0.F);
    for (Index row = 0; row < rows; ++row) {
      const double chance = 1 / (1 + std::exp(-double{margin_in(values, row)}));
      loss -= std::log(labels_[first + row] != 0 ? chance : 1 - chance);
      const auto slope = static_cast<float>((chance - labels_[first + row]) / static_cast<double>(rows));
      slopes.floats(row)[0] = -slope;
      slopes.floats(row)[slopes.cols - 1] = slope;
    }
  });
  tape_.backward(logits, std::move(gradient), /*accumulate=*/false);
  return loss;
}

void Workload::write_gradients(const std::filesystem::path& folder) {
  find_gradients(0);
  for (const model::TensorEntry& entry : network_.tensors().entries()) {
    const Fetched gradient(backend_, entry.parameter.gradient);
    const Index each = gradient.size() / std::ssize(entry.names);
    for (Index part = 0; part < std::ssize(entry.names); ++part) {
      std::ofstream(folder / entry.names[part], std::ios::binary)
          .write(reinterpret_cast<const char*>(gradient.floats() + part * each), each * sizeof(float));
    }
  }
}

// The calls of training::Learner::step, for a batch of one pass.
double Workload::train() {
  const Index rows = sizes_.at(batch_size);
  double loss = 0;
  for (Index first = 0; first + rows <= std::ssize(labels_); first += rows) {
    loss += find_gradients(first);
    if (!optimizer_->update(steps_, kLearningRate)) throw std::runtime_error("the gradient is not finite");
  }
  backend_.finish();
  return loss / static_cast<double>(labels_.size());
}

// The calls of infer::compute_logits.
std::vector<float> Workload::predict() {
  std::vector<float> margins;
  ResultPipeline results(backend_);
  for (Index begin = 0, end = 0; begin < std::ssize(labels_); begin = end) {
    end = std::ranges::upper_bound(offsets_, offsets_[begin] + backend_.traits().scoring_tokens) -
          offsets_.begin() - 1;
    pack(begin, end, RandomKey());
    tape_.begin(/*training=*/false);
    results.push(network_.logits(tape_, batch_).value, [&margins, rows = end - begin](const Matrix& logits) {
      for (Index row = 0; row < rows; ++row) margins.push_back(margin_in(logits, row));
    });
  }
  results.flush();
  return margins;
}

}  // namespace tamis::bench
