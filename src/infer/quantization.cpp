#include "infer/quantization.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/errors.hpp"
#include "model/int8_weights.hpp"
#include "model/weights.hpp"

namespace tamis::infer {
namespace {

struct Smoothing {
  bool centred = false;  // each channel's mean is taken off, and goes into the bias
  // A channel whose peak is r times the median one is divided by r^strength, and its weights multiplied.
  float strength = 0;
};

// Finds the int8 form of one dense layer that gives the least error on one input.
class LayerFitter {
 public:
  LayerFitter(Tape& tape, const model::DenseEntries& layer, const Matrix& input, const Int8Weight& target)
      : backend_(tape.backend()),
        weight_(model::read_stored(*layer.weight, tape.arena())),
        bias_(layer.bias->parameter.value),
        input_(tape.arena().allocate(DType::f32, input.rows, input.cols)),
        target_(target) {
    constexpr Index kMostCheckedRows = 512;
    backend_.elementwise({.input = input, .output = input_});
    const Index skip = ceil_div(input.rows, kMostCheckedRows);
    checked_ = {input_.data, DType::f32, ceil_div(input.rows, skip), input.cols, input.cols * skip};
    exact_ = tape.arena().allocate(DType::f32, checked_.rows, weight_.rows);
    rounded_ = tape.like(exact_);
    backend_.linear({.input = checked_, .weight = weight_, .bias = bias_, .output = exact_});
  }

  void fit() {
    Smoothing best;
    double least = HUGE_VAL;
    for (const bool centred : {false, true}) {
      centre(centred);
      for (const float strength : {0.F, 0.25F, 0.5F, 0.75F}) {
        smooth(strength);
        const double error = squared_error();
        if (error < least) best = {centred, strength};
        least = std::min(least, error);
      }
    }
    centre(best.centred);
    smooth(best.strength);
  }

 private:
  void centre(bool centred) {
    const Index width = input_.cols;
    float* shift = target_.input_shift.floats();
    std::fill_n(shift, width, 0.F);
    const float share = 1 / static_cast<float>(input_.rows);
    for (Index row = 0; centred && row < input_.rows; ++row) {
      const float* values = input_.floats(row);
      for (Index col = 0; col < width; ++col) shift[col] += values[col] * share;
    }
    backend_.linear({.input = target_.input_shift, .weight = weight_, .bias = bias_, .output = target_.bias});
    peaks_.assign(width, 1e-6F);
    for (Index row = 0; row < input_.rows; ++row) {
      const float* values = input_.floats(row);
      for (Index col = 0; col < width; ++col)
        peaks_[col] = std::max(peaks_[col], std::abs(values[col] - shift[col]));
    }
  }

  void smooth(float strength) {
    std::vector<float> sorted = peaks_;
    const auto median = sorted.begin() + input_.cols / 2;
    std::nth_element(sorted.begin(), median, sorted.end());
    for (Index col = 0; col < input_.cols; ++col)
      target_.input_scale.floats()[col] = std::pow(std::max(1.F, peaks_[col] / *median), -strength);
    backend_.quantize({weight_, target_});
  }

  double squared_error() {
    backend_.int8_linear({.input = checked_, .weight = target_, .output = rounded_});
    std::transform(rounded_.floats(), rounded_.floats(rounded_.rows), exact_.floats(), rounded_.floats(),
                   std::minus());
    return backend_.squared_norm(rounded_);
  }

  Backend& backend_;
  Buffer weight_;
  Matrix bias_;
  Buffer input_;
  Int8Weight target_;
  Matrix checked_;  // some rows of the input
  Buffer exact_;
  Buffer rounded_;
  std::vector<float> peaks_;
};

// The outliers sit in the same channels whatever the text, above all at punctuation and special tokens.
constexpr std::array kSampleSentences = {
    "The parcel came three days late, and the box was torn. I would like my money back, please!",
    "What a warm, funny and surprising film: we talked about it all the way home.",
    "Stop changing the article. You clearly haven't read a single source, have you?",
    "Since version 2.4 the export fails with error 503 (see the attached log).",
    "not bad , but far too long",
    "La habitación estaba limpia y el personal fue muy amable, aunque el desayuno era caro.",
    "Die Lieferung war schnell, aber das Gerät funktioniert leider überhaupt nicht.",
    "Bu sayfadaki bilgiler yanlış; lütfen düzeltin. 味道很好，就是送得太慢了。",
};

}  // namespace

std::vector<Int8Weight> fit_int8_weights(model::Network& network, Tape& tape, const TokenRows& sample) {
  if (tape.backend().traits().device != "cpu")
    refuse("int8 weights are fitted on the processor; give @device cpu, or a folder from `tamis quantize`");
  const std::vector<model::DenseEntries>& layers = network.tensors().dense_layers();
  std::vector<Int8Weight> fitted(layers.size());
  PackedBatch batch;
  for (std::size_t row = 0, end = sample.end_of_batch(0, kSampleTokens); row < end; ++row)
    sample.add_to(batch, row);
  Tape watched(tape.backend());
  watched.watcher = [&](const Parameter& weight, const Matrix& input) {
    for (std::size_t i = 0; i < layers.size(); ++i) {
      if (&layers[i].weight->parameter != &weight) continue;
      fitted[i] = model::allocate_int8(network, layers[i]);
      LayerFitter(tape, layers[i], input, fitted[i]).fit();
    }
  };
  watched.begin(/*training=*/false);
  network.hidden_states(watched, batch, /*firsts_only=*/false);
  return fitted;
}

void quantize_unmeasured(OpenedModel& model, Tape& tape, ThreadPool& pool) {
  std::vector<Text> texts;
  texts.reserve(kSampleSentences.size());
  for (const char* sentence : kSampleSentences) texts.push_back({sentence});
  const std::vector<Int8Weight> fitted = fit_int8_weights(model.network, tape, model.tokenize(texts, pool));
  for (std::size_t i = 0; i < fitted.size(); ++i)
    model.network.tensors().dense_layers()[i].weight->parameter.int8 = fitted[i];
}

}  // namespace tamis::infer
