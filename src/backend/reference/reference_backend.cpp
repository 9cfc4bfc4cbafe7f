#include "backend/reference/reference_backend.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "backend/reference/attention.hpp"
#include "backend/reference/cells.hpp"

namespace tamis::reference {
namespace {

// The value and the derivative.
std::pair<double, double> activated(op::Activation activation, double x) {
  using std::numbers::pi;
  switch (activation) {
    case op::Activation::gelu: {
      const double share = 0.5 * std::erfc(-x / std::numbers::sqrt2);
      return {x * share, share + x * std::exp(-0.5 * x * x) / std::sqrt(2 * pi)};
    }
    case op::Activation::gelu_tanh: {
      const double t = std::tanh(std::sqrt(2 / pi) * (x + 0.044715 * x * x * x));
      const double inner_slope = std::sqrt(2 / pi) * (1 + 3 * 0.044715 * x * x);
      return {0.5 * x * (1 + t), 0.5 * (1 + t) + 0.5 * x * (1 - t * t) * inner_slope};
    }
    case op::Activation::relu:
      return {x < 0 ? 0 : x, x > 0 ? 1 : 0};
    case op::Activation::tanh:
      return {std::tanh(x), 1 - std::tanh(x) * std::tanh(x)};
    case op::Activation::none:
      break;
  }
  return {x, 1};
}

Index first_maximum(const Matrix& rows, Index col) {
  Index best = 0;
  for (Index row = 1; row < rows.rows; ++row) best = rows.get(row, col) > rows.get(best, col) ? row : best;
  return best;
}

class ReferenceBackend final : public Backend {
 public:
  std::string description() const override { return "plain loops in double precision"; }
  DType operand_type() const override { return DType::f32; }
  Buffer prepare(const Matrix& /*weight*/, DType /*operand*/, Arena& /*arena*/) override { return {}; }

  void linear(const op::Linear& a) override {
    for_each_cell(a.output, [&](Index row, Index col) {
      const double x =
          sum_of(a.input.cols, [&](Index k) { return cell(a.input, row, k) * cell(a.weight, col, k); });
      const auto [value, slope] = activated(a.activation, x + cell(a.bias, 0, col));
      put(a.output, row, col, value);
      put(a.slope, row, col, slope);
    });
  }

  void input_gradient(const op::InputGradient& a) override {
    for_each_cell(a.input_gradient, [&](Index row, Index col) {
      const double x = sum_of(
          a.weight.rows, [&](Index k) { return cell(a.output_gradient, row, k) * cell(a.weight, k, col); });
      put(a.input_gradient, row, col, x * cell(a.multiplier, row, col, 1), a.accumulate);
    });
  }

  void weight_gradient(const op::WeightGradient& a) override {
    for_each_cell(a.weight_gradient, [&](Index out, Index in) {
      const auto term = [&](Index t) { return cell(a.output_gradient, t, out) * cell(a.input, t, in); };
      put(a.weight_gradient, out, in, sum_of(a.input.rows, term), a.accumulate);
    });
    for_each_cell(a.bias_gradient, [&](Index, Index out) {
      const auto term = [&](Index t) { return cell(a.output_gradient, t, out); };
      put(a.bias_gradient, 0, out, sum_of(a.input.rows, term), a.accumulate);
    });
  }

  // Values are rounded to levels in single precision, so that every back end picks the same ones.
  void quantize(const op::Quantize& a) override {
    const Int8Weight& target = a.target;
    std::fill_n(target.values.data, target.values.size(), std::byte{0});
    for (Index out = 0; out < a.weight.rows; ++out) {
      const auto value = [&](Index in) {
        return a.weight.get(out, in) / static_cast<float>(cell(target.input_scale, 0, in, 1));
      };
      float top = 0;
      for (Index in = 0; in < a.weight.cols; ++in) top = std::max(top, std::abs(value(in)));
      const float step = level_step(top, Int8Weight::kTopLevel);
      for (Index in = 0; in < a.weight.cols; ++in)
        target.at(out, in) = static_cast<std::int8_t>(std::lrint(value(in) * (1 / step)));
      put(target.scales, 0, out, step);
      put(target.sums, 0, out, sum_of(a.weight.cols, [&](Index in) { return target.at(out, in); }));
    }
  }

  void int8_linear(const op::Int8Linear& a) override {
    const Int8Weight& weight = a.weight;
    std::vector<float> x(a.input.cols);
    for (Index row = 0; row < a.input.rows; ++row) {
      for (Index in = 0; in < a.input.cols; ++in) {
        x[in] = a.input.get(row, in);
        if (weight.input_shift)
          x[in] = (x[in] - weight.input_shift.get(0, in)) * weight.input_scale.get(0, in);
      }
      const auto [low, high] = std::minmax_element(x.begin(), x.end());
      const TokenRange range = TokenRange::covering(std::min(*low, 0.F), std::max(*high, 0.F));
      for (float& value : x)
        value = std::clamp(std::nearbyint(value * (1 / range.step)), -range.zero, 255 - range.zero);
      for (Index out = 0; out < a.output.cols; ++out) {
        const double sum = sum_of(a.input.cols, [&](Index in) { return double{x[in]} * weight.at(out, in); });
        const double y = sum * range.step * cell(weight.scales, 0, out) + cell(weight.bias, 0, out);
        put(a.output, row, out, activated(a.activation, y).first);
      }
    }
  }

  void add_norm(const op::AddNorm& a) override {
    const Index width = a.output.cols;
    for (Index row = 0; row < a.output.rows; ++row) {
      const auto x = [&](Index col) {
        return cell(a.branch, row, col) * mask_at(a.dropout, row, col) + cell(a.residual, row, col);
      };
      const double mean = sum_of(width, x) / width;
      const double variance = sum_of(width, [&](Index col) { return std::pow(x(col) - mean, 2); }) / width;
      const double inverse = 1 / std::sqrt(variance + a.epsilon);
      put(a.inverse_deviation, row, 0, inverse);
      for (Index col = 0; col < width; ++col) {
        const double normalized = (x(col) - mean) * inverse;
        put(a.normalized, row, col, normalized);
        put(a.output, row, col, normalized * cell(a.gain, 0, col) + cell(a.bias, 0, col));
        put(a.operand, row, col, cell(a.output, row, col));
      }
    }
  }

  void add_norm_backward(const op::AddNormBackward& a) override {
    const Matrix& dy = a.output_gradient;
    for (Index row = 0; row < dy.rows; ++row) {
      const auto scaled = [&](Index col) { return cell(dy, row, col) * cell(a.gain, 0, col); };
      const double mean = sum_of(dy.cols, scaled) / dy.cols;
      const double along =
          sum_of(dy.cols, [&](Index c) { return scaled(c) * cell(a.normalized, row, c); }) / dy.cols;
      for (Index col = 0; col < dy.cols; ++col) {
        const double dx =
            (scaled(col) - mean - along * cell(a.normalized, row, col)) * cell(a.inverse_deviation, row, 0);
        put(a.residual_gradient, row, col, dx);
        put(a.branch_gradient, row, col, dx * mask_at(a.dropout, row, col));
      }
    }
    for_each_cell(a.gain_gradient, [&](Index, Index col) {
      const auto term = [&](Index row) { return cell(dy, row, col) * cell(a.normalized, row, col); };
      put(a.gain_gradient, 0, col, sum_of(dy.rows, term), a.accumulate);
      put(a.bias_gradient, 0, col, sum_of(dy.rows, [&](Index row) { return cell(dy, row, col); }),
          a.accumulate);
    });
  }

  void attention(const op::Attention& a) override { reference::attention(a); }
  void attention_backward(const op::Attention& a, const op::QueryKeyValue& gradients) override {
    reference::attention_backward(a, gradients);
  }

  void gather(const op::Gather& a) override {
    for_each_cell(a.output, [&](Index row, Index col) {
      put(a.output, row, col, a.indices[row] < 0 ? 0 : a.scale * cell(a.table, a.indices[row], col),
          a.accumulate);
    });
  }

  void scatter_add(const op::ScatterAdd& a) override {
    for_each_cell(a.rows, [&](Index row, Index col) {
      const std::int32_t index = a.indices[row];
      if (index >= 0 && index != a.fixed_row)
        put(a.table, index, col, cell(a.rows, row, col), /*accumulate=*/true);
    });
  }

  void pool(const op::Pool& a) override {
    for_each_cell(a.output, [&](Index sequence, Index out) {
      const Matrix rows = a.sequences.rows_of(a.input, sequence);
      const Index col = out % rows.cols;
      const double mean = sum_of(rows.rows, [&](Index row) { return cell(rows, row, col); }) / rows.rows;
      put(a.output, sequence, out, out == col ? mean : cell(rows, first_maximum(rows, col), col));
    });
  }

  void pool_backward(const op::Pool& a, const Matrix& input_gradient) override {
    for_each_cell(a.output, [&](Index sequence, Index out) {
      const Matrix target = a.sequences.rows_of(input_gradient, sequence);
      const double gradient = cell(a.output, sequence, out);
      const Index col = out % target.cols;
      if (out == col) {
        for (Index row = 0; row < target.rows; ++row) put(target, row, col, gradient / target.rows);
      } else {
        put(target, first_maximum(a.sequences.rows_of(a.input, sequence), col), col, gradient,
            /*accumulate=*/true);
      }
    });
  }

  void elementwise(const op::Elementwise& a) override {
    for_each_cell(a.output, [&](Index row, Index col) {
      const double value =
          cell(a.input, row, col) * cell(a.multiplier, row, col, 1) * mask_at(a.dropout, row, col);
      put(a.output, row, col, a.scale * value, a.accumulate);
    });
  }

  void activate(const op::Activate& a) override {
    for_each_cell(a.output, [&](Index row, Index col) {
      const auto [value, slope] = activated(a.activation, cell(a.input, row, col));
      put(a.output, row, col, value);
      put(a.slope, row, col, slope);
    });
  }

  void gated_activate(const op::GatedActivate& a) override {
    for_each_cell(a.output, [&](Index row, Index col) {
      const double value = activated(a.activation, cell(a.input, row, col)).first;
      put(a.output, row, col, value * cell(a.input, row, a.output.cols + col));
    });
  }

  void gated_activate_backward(const op::GatedActivate& a, const Matrix& input_gradient) override {
    for_each_cell(a.output, [&](Index row, Index col) {
      const auto [value, slope] = activated(a.activation, cell(a.input, row, col));
      const Index gate = a.output.cols + col;
      put(input_gradient, row, col, cell(a.output, row, col) * cell(a.input, row, gate) * slope);
      put(input_gradient, row, gate, cell(a.output, row, col) * value);
    });
  }

  void zero(const Matrix& matrix) override {
    for_each_cell(matrix, [&](Index row, Index col) { put(matrix, row, col, 0); });
  }

  double squared_norm(const Matrix& matrix) override {
    return sum_of(matrix.size(), [&](Index i) { return std::pow(double{matrix.floats()[i]}, 2); });
  }

  void adamw(const op::AdamW& a) override {
    for_each_cell(a.value, [&](Index row, Index col) {
      const double gradient = cell(a.gradient, row, col) * a.gradient_scale;
      const double first = a.beta1 * cell(a.first_moment, row, col) + (1 - a.beta1) * gradient;
      const double second = a.beta2 * cell(a.second_moment, row, col) + (1 - a.beta2) * gradient * gradient;
      const double direction = first / (1 - std::pow(a.beta1, a.step)) /
                               (std::sqrt(second / (1 - std::pow(a.beta2, a.step))) + a.epsilon);
      const double decayed = cell(a.value, row, col) * (1 - a.learning_rate * a.weight_decay);
      put(a.first_moment, row, col, first);
      put(a.second_moment, row, col, second);
      put(a.value, row, col, decayed - a.learning_rate * direction);
    });
  }
};

}  // namespace

}  // namespace tamis::reference

namespace tamis {

std::unique_ptr<Backend> make_reference_backend() { return std::make_unique<reference::ReferenceBackend>(); }

}  // namespace tamis
