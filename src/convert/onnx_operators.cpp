// The ONNX operators that Tamis writes, in plain loops, as opset 17 defines them.
#include "convert/onnx_interpreter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "formats/checkpoint.hpp"

namespace tamis::conversion {
namespace {

constexpr std::uint64_t kMostElements = 1U << 28U;

void expect(bool condition) {
  if (!condition) refuse("its inputs do not suit it");
}

Index elements_in(std::span<const Index> shape) {
  const std::uint64_t count = formats::byte_size(shape, 1).value_or(UINT64_MAX);
  expect(count > 0 && count <= kMostElements);
  return static_cast<Index>(count);
}

Array zeros(const Shape& shape) { return {shape, std::vector<float>(elements_in(shape))}; }

Index whole(double value) {
  expect(std::abs(value) < 0x1p31);
  return static_cast<Index>(value);
}

// An array as [before, size, after] around one axis.
struct Around {
  Around(const Array& array, double number) {
    const Index rank = std::ssize(array.shape);
    axis = whole(number) + (number < 0 ? rank : 0);
    expect(axis >= 0 && axis < rank);
    before = elements_in(std::span(array.shape).first(axis));
    size = array.shape[axis];
    after = elements_in(std::span(array.shape).subspan(axis + 1));
  }

  // Calls body(first, number) for each line along the axis, whose elements lie `after` apart.
  template <class Body>
  void for_each_line(const Body& body) const {
    for (Index line = 0; line < before * after; ++line)
      body(line / after * size * after + line % after, line);
  }

  Index axis, before, size, after;
};

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), Index{1}, std::multiplies());
  return strides;
}

// The elements of `source` that these strides lead to.
Array walk(const Array& source, const Shape& shape, const Shape& strides) {
  Array result = zeros(shape);
  Shape place(shape.size());
  Index offset = 0;
  for (float& value : result.values) {
    value = source.values[offset];
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++place[axis] < shape[axis]) break;
      offset -= strides[axis] * std::exchange(place[axis], 0);
    }
  }
  return result;
}

Array broadcast(const Array& source, const Shape& shape) {
  if (source.shape == shape) return source;
  Shape own = source.shape;
  own.insert(own.begin(), shape.size() - own.size(), 1);
  Shape strides = strides_of(own);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    expect(own[axis] == 1 || own[axis] == shape[axis]);
    if (own[axis] == 1) strides[axis] = 0;
  }
  return walk(source, shape, strides);
}

class Evaluator {
 public:
  Evaluator(const OnnxCall& call, Backend& backend) : call_(call), backend_(backend) {}

  Array run() const {
    const std::string& name = call_.operation;
    if (name == "Identity" || name == "Cast") return input(0);
    if (name == "Not") return each([](float x) { return x == 0 ? 1.F : 0.F; });
    if (name == "Erf") return each([](float x) { return std::erf(x); });
    if (name == "Tanh") return each([](float x) { return std::tanh(x); });
    if (name == "Relu") return each([](float x) { return std::max(x, 0.F); });
    if (name == "Abs") return each([](float x) { return std::abs(x); });
    if (name == "Sin") return each([](float x) { return std::sin(x); });
    if (name == "Cos") return each([](float x) { return std::cos(x); });
    if (name == "Min") return each_pair([](float a, float b) { return std::min(a, b); });
    if (name == "Max") return each_pair([](float a, float b) { return std::max(a, b); });
    if (name == "Greater") return each_pair(std::greater());
    if (name == "Sub") return each_pair(std::minus());
    if (name == "Add") return each_pair(std::plus());
    if (name == "Mul") return each_pair(std::multiplies());
    if (name == "Div") return each_pair(std::divides());
    if (name == "Equal") return each_pair(std::equal_to());
    if (name == "ReduceSum") return reduce(scalar(1), std::plus());
    if (name == "ReduceMax")
      return reduce(attribute("axes", 0), [](float a, float b) { return std::max(a, b); });
    using Method = Array (Evaluator::*)() const;
    static const std::map<std::string_view, Method> methods = {{"CumSum", &Evaluator::cumulate},
                                                               {"Gather", &Evaluator::gather},
                                                               {"Concat", &Evaluator::concatenate},
                                                               {"Reshape", &Evaluator::reshape},
                                                               {"Unsqueeze", &Evaluator::unsqueeze},
                                                               {"Transpose", &Evaluator::transpose},
                                                               {"MatMul", &Evaluator::multiply},
                                                               {"Softmax", &Evaluator::softmax},
                                                               {"LayerNormalization", &Evaluator::normalize}};
    if (!methods.contains(name)) refuse("it is not one that Tamis writes");
    return (this->*methods.at(name))();
  }

 private:
  const Array& input(std::size_t number) const {
    expect(number < call_.inputs.size());
    return *call_.inputs[number];
  }

  double scalar(std::size_t number) const {
    expect(input(number).values.size() == 1);
    return input(number).values.front();
  }

  double attribute(std::string_view name, double fallback) const {
    const auto found = call_.attributes.find(name);
    if (found == call_.attributes.end()) return fallback;
    expect(found->second.size() == 1);
    return found->second.front();
  }

  Array each(float (*function)(float)) const {
    Array result = input(0);
    std::ranges::transform(result.values, result.values.begin(), function);
    return result;
  }

  template <class Function>
  Array each_pair(Function function) const {
    const auto [lesser, greater] = std::minmax(
        input(0).shape, input(1).shape, [](const Shape& a, const Shape& b) { return a.size() < b.size(); });
    Shape shape = greater;
    std::transform(lesser.rbegin(), lesser.rend(), shape.rbegin(), shape.rbegin(),
                   [](Index a, Index b) { return std::max(a, b); });
    Array result = broadcast(input(0), shape);
    std::ranges::transform(result.values, broadcast(input(1), shape).values, result.values.begin(), function);
    return result;
  }

  template <class Function>
  Array reduce(double axis, Function function) const {
    const Around line(input(0), axis);
    expect(attribute("keepdims", 1) == 0);
    Shape shape = input(0).shape;
    shape.erase(shape.begin() + line.axis);
    Array result = zeros(shape);
    line.for_each_line([&](Index first, Index number) {
      float& total = result.values[number] = input(0).values[first];
      for (Index i = 1; i < line.size; ++i) total = function(total, input(0).values[first + i * line.after]);
    });
    return result;
  }

  Array cumulate() const {
    Array result = input(0);
    const Around line(result, scalar(1));
    line.for_each_line([&](Index first, Index) {
      for (Index i = 1; i < line.size; ++i)
        result.values[first + i * line.after] += result.values[first + (i - 1) * line.after];
    });
    return result;
  }

  Array gather() const {
    const Around line(input(0), attribute("axis", 0));
    Shape shape = input(0).shape;
    shape.insert(shape.erase(shape.begin() + line.axis), input(1).shape.begin(), input(1).shape.end());
    Array result = zeros(shape);
    auto next = result.values.begin();
    for (Index outer = 0; outer < line.before; ++outer) {
      for (const float index : input(1).values) {
        expect(whole(index) >= 0 && whole(index) < line.size);
        next =
            std::copy_n(&input(0).values[(outer * line.size + whole(index)) * line.after], line.after, next);
      }
    }
    return result;
  }

  Array concatenate() const {
    const Around line(input(0), attribute("axis", 0));
    const Index count = std::ssize(call_.inputs);
    expect(std::ranges::all_of(call_.inputs, [&](const Array* one) { return one->shape == input(0).shape; }));
    Shape shape = input(0).shape;
    shape[line.axis] *= count;
    Array result = zeros(shape);
    const Index run = line.size * line.after;
    for (Index part = 0; part < count * line.before; ++part)
      std::copy_n(&input(part % count).values[part / count * run], run, &result.values[part * run]);
    return result;
  }

  Array reshape() const {
    Shape shape;
    for (const float size : input(1).values) {
      expect(size != 0 || shape.size() < input(0).shape.size());
      shape.push_back(size == 0 ? input(0).shape[shape.size()] : whole(size));
    }
    if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
      *open = 1;
      *open = std::ssize(input(0).values) / elements_in(shape);
    }
    expect(elements_in(shape) == std::ssize(input(0).values));
    return {shape, input(0).values};
  }

  Array unsqueeze() const {
    Array result = input(0);
    for (const float axis : input(1).values) {
      expect(whole(axis) >= 0 && whole(axis) <= std::ssize(result.shape));
      result.shape.insert(result.shape.begin() + whole(axis), 1);
    }
    return result;
  }

  Array transpose() const {
    const Shape own = strides_of(input(0).shape);
    std::vector<double> axes(own.size());
    std::iota(axes.begin(), axes.end(), 0);
    expect(call_.attributes.contains("perm") &&
           std::ranges::is_permutation(call_.attributes.at("perm"), axes));
    Shape shape;
    Shape strides;
    for (const double axis : call_.attributes.at("perm")) {
      shape.push_back(input(0).shape[whole(axis)]);
      strides.push_back(own[whole(axis)]);
    }
    return walk(input(0), shape, strides);
  }

  // The right side is one matrix, or is broadcast to as many as the left.
  Array multiply() const {
    const Array& left = input(0);
    Shape spread = input(1).shape;
    if (spread.size() > 2 && spread.size() == left.shape.size())
      std::copy(left.shape.begin(), left.shape.end() - 2, spread.begin());
    const Array repeated = spread != input(1).shape ? broadcast(input(1), spread) : Array();
    const Array& right = spread != input(1).shape ? repeated : input(1);
    const Around inner(right, -2);
    expect(left.shape.size() >= 2 && left.shape.back() == inner.size);
    expect(right.shape.size() == 2 || right.shape.size() == left.shape.size());
    Shape shape = left.shape;
    shape.back() = inner.after;
    Array result = zeros(shape);
    const Index rows = std::ssize(left.values) / inner.size / inner.before;
    for (Index i = 0; i < inner.before; ++i) {
      const auto part = [&](const Array& array, Index height, Index width) {
        return Matrix::over(&array.values[i * height * width], DType::f32, height, width);
      };
      backend_.input_gradient({part(left, rows, inner.size),
                               part(right, inner.size, inner.after),
                               {},
                               part(result, rows, inner.after)});
    }
    return result;
  }

  template <class Body>
  Array each_row(const Body& body) const {
    Array result = input(0);
    const Around line(result, attribute("axis", -1));
    expect(line.after == 1);
    line.for_each_line([&](Index first, Index) { body(std::span(result.values).subspan(first, line.size)); });
    return result;
  }

  Array softmax() const {
    return each_row([](std::span<float> row) {
      const float top = std::ranges::max(row);
      for (float& x : row) x = std::exp(x - top);
      const double total = std::accumulate(row.begin(), row.end(), 0.0);
      for (float& x : row) x = static_cast<float>(x / total);
    });
  }

  Array normalize() const {
    const Array bias = call_.inputs.size() > 2 ? input(2) : zeros(input(1).shape);
    return each_row([&](std::span<float> row) {
      expect(input(1).values.size() == row.size() && bias.values.size() == row.size());
      const auto count = static_cast<double>(row.size());
      const double mean = std::accumulate(row.begin(), row.end(), 0.0) / count;
      double squares = 0;
      for (const float x : row) squares += (x - mean) * (x - mean);
      const double deviation = std::sqrt(squares / count + attribute("epsilon", 1e-5));
      for (std::size_t i = 0; i < row.size(); ++i)
        row[i] = static_cast<float>((row[i] - mean) / deviation * input(1).values[i] + bias.values[i]);
    });
  }

  const OnnxCall& call_;
  Backend& backend_;
};

}  // namespace

Array evaluate(const OnnxCall& call, Backend& backend) { return Evaluator(call, backend).run(); }

}  // namespace tamis::conversion
