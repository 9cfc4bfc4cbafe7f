// Small forward passes over seeded parameters, on any back end.
#pragma once

#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "autograd/functions.hpp"
#include "backend/transfer.hpp"

namespace tamis::test {

using Floats = std::vector<float>;

class Bench {
 public:
  using Pass = std::function<Tensor(Bench&)>;
  static constexpr Index kWidth = 8;

  explicit Bench(Backend& on) : backend(on), memory_(on.memory()), tape(on) {
    const std::vector<std::uint8_t> types(4);
    batch.add(std::vector{3, 1, 3, 0}, types, RandomKey(1));
    batch.add(std::vector{5, 2, 7, 4}, types, RandomKey(2));
  }

  // Made at its first use. It is frozen if its name says so, and its gradient starts as NaN.
  Parameter* operator()(const std::string& name, Index rows = 1, Index cols = kWidth) {
    const auto [place, is_new] = parameters.try_emplace(name);
    Parameter& parameter = place->second;
    if (!is_new) return &parameter;
    parameter.value =
        filled(rows, cols, [&](Index i) { return 0.5 * RandomKey().fork(name).fork(i).normal(); });
    if (!name.starts_with("frozen")) parameter.gradient = filled(rows, cols, [](Index) { return NAN; });
    return &parameter;
  }

  Matrix filled(Index rows, Index cols, const std::function<double(Index)>& value) {
    const Matrix matrix = kept_.emplace_back(memory_.allocate(DType::f32, rows, cols));
    fill_from_host(backend, matrix, [&](const Matrix& target) {
      for (Index i = 0; i < target.size(); ++i) target.floats()[i] = static_cast<float>(value(i));
    });
    return matrix;
  }

  Tensor words() { return nn::embed(tape, batch, {{(*this)("words", kWidth), nn::Lookup::By::id}}); }
  Dense dense(const std::string& name) { return {(*this)(name, kWidth), (*this)(name + " bias")}; }
  Dropout dropout() { return tape.dropout(0.3F, batch.tokens()); }
  Matrix packed(const Matrix& weight) {
    return kept_.emplace_back(backend.prepare(weight, backend.operand_type(), memory_));
  }

  Floats read(const Matrix& matrix) {
    const Buffer wide = memory_.allocate(DType::f32, matrix.rows, matrix.cols);
    backend.elementwise({.input = matrix, .output = wide});
    const Fetched values(backend, wide);
    return {values.floats(), values.floats(values.rows)};
  }

  Floats forward(const Pass& pass) {
    tape.begin(/*training=*/true);
    return read(pass(*this).value);
  }

  // The loss is a weighted sum of the output.
  double loss(const Pass& pass) {
    double total = 0;
    for (Index i = 0; const float value : forward(pass)) total += value * loss_weight(i++);
    return total;
  }

  void backward(const Pass& pass, bool accumulate = false) {
    tape.begin(/*training=*/true);
    const Tensor output = pass(*this);
    Buffer gradient = tape.like(output.value);
    backend.elementwise({.input = filled(gradient.rows, gradient.cols, loss_weight), .output = gradient});
    tape.backward(output, std::move(gradient), accumulate);
  }

  Backend& backend;

 private:
  static double loss_weight(Index i) { return RandomKey(7).fork(i).normal(); }

  Arena memory_;
  std::vector<Buffer> kept_;

 public:
  std::map<std::string, Parameter> parameters;
  PackedBatch batch;
  Tape tape;
};

}  // namespace tamis::test
