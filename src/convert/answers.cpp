#include "convert/answers.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "convert/onnx_interpreter.hpp"
#include "infer/scoring.hpp"
#include "text/tables.hpp"

namespace tamis::conversion {
namespace {

// Of the largest value, or of 1 if that is smaller.
constexpr double kRelativeTolerance = 1e-4;
constexpr Index kLongestSample = 64;

text::Fit sample_fit(const model::Source& source) {
  return {static_cast<int>(std::min(kLongestSample, source.config.length_limit()))};
}

}  // namespace

std::vector<Text> sample_texts(const model::Source& source) {
  constexpr std::int32_t kSpread = 24;
  std::string spread;
  for (std::int64_t i = 0; i < kSpread; ++i) {
    const auto id =
        static_cast<std::int32_t>((2 * i + 1) * source.tokenizer.id_limit() / (std::int64_t{2} * kSpread));
    if (source.tokenizer.has(id)) spread += source.tokenizer.token(id) + " ";
  }
  std::vector<Text> texts = {
      {"Hello world!"}, {"Dvořák played in Kyōto; 买了2个iPhone壳 🙂"}, {spread}};
  const std::vector<std::int32_t> types = source.tokenizer.encode({"a", "b"}, 0).type_ids;
  const bool takes_pairs =
      source.config.token_types == 0 ||
      std::ranges::all_of(types, [&](std::int32_t type) { return type < source.config.token_types; });
  if (takes_pairs && sample_fit(source).max_length >= source.tokenizer.special_count(/*pair=*/true) + 2)
    texts.push_back({"hello, world!", "This is Roberta!"});
  return texts;
}

Answers answers_of(infer::OpenedModel& model, std::span<const Text> texts, Tape& tape, ThreadPool& pool) {
  model.load(tape.backend());
  const infer::TokenRows rows(texts, model.source, sample_fit(model.source), pool);
  Answers answers{.ids = rows.ids().to_vector()};
  for (const Embedding& row : infer::compute_embeddings(model.network, tape, rows, Pooling::none))
    answers.hidden.insert(answers.hidden.end(), row.values.begin(), row.values.end());
  if (model.network.per_token()) {
    answers.logits = infer::compute_token_logits(model.network, tape, rows);
  } else if (model.network.head()) {
    answers.logits = infer::compute_logits(model.network, tape, rows).to_vector();
  }
  return answers;
}

Answers answers_of_onnx(const fs::path& file, const infer::OpenedModel& original, std::span<const Text> texts,
                        Backend& backend) {
  const model::Source& source = original.source;
  const Index length = sample_fit(source).max_length;
  const Shape shape = {std::ssize(texts), length};
  std::vector<float> ids(texts.size() * length, static_cast<float>(source.config.padding_id));
  std::vector<float> types(ids.size());
  std::vector<float> mask(ids.size());
  Answers answers;
  for (Index row = 0; row < shape[0]; ++row) {
    const Encoding encoding = source.tokenizer.encode(texts[row], static_cast<int>(length));
    answers.ids.insert(answers.ids.end(), encoding.ids.begin(), encoding.ids.end());
    std::ranges::copy(encoding.ids, ids.begin() + row * length);
    std::ranges::copy(encoding.type_ids, types.begin() + row * length);
    std::fill_n(mask.begin() + row * length, encoding.ids.size(), 1.F);
  }
  const Array output = run_onnx(
      file,
      {{"input_ids", {shape, ids}}, {"attention_mask", {shape, mask}}, {"token_type_ids", {shape, types}}},
      backend);
  if (output.shape.size() != 3) {
    answers.logits = output.values;
    return answers;
  }
  std::vector<float>& by_token = original.network.per_token() ? answers.logits : answers.hidden;
  for (Index i = 0; i < std::ssize(output.values); ++i) {
    const Index token = i / output.shape[2];
    if (token >= std::ssize(mask) || mask[token] == 1) by_token.push_back(output.values[i]);
  }
  return answers;
}

Difference difference(const Answers& actual, const Answers& expected) {
  if (actual.ids != expected.ids) return {INFINITY, 0, "the tokens of a text"};
  if (actual.logits.size() != expected.logits.size()) return {INFINITY, 0, "the number of logits"};
  const bool only_logits = actual.hidden.empty() && !actual.logits.empty();
  if (!only_logits && actual.hidden.size() != expected.hidden.size()) return {INFINITY, 0, "the hidden size"};
  Difference result;
  double scale = 1;
  for (const auto part : {&Answers::hidden, &Answers::logits}) {
    for (std::size_t i = 0; i < (actual.*part).size(); ++i) {
      const double right = (expected.*part)[i];
      const double gap = std::abs((actual.*part)[i] - right);
      result.largest = std::isnan(gap) ? INFINITY : std::max(result.largest, gap);
      scale = std::max(scale, std::abs(right));
    }
  }
  result.tolerance = kRelativeTolerance * scale;
  return result;
}

std::string unseen_difference(const infer::OpenedModel& copy, const infer::OpenedModel& original,
                              double tolerance) {
  const auto meaning = [](const model::Settings& of) {
    return std::tie(of.task, of.labels, of.temperature, of.thresholds);
  };
  if (meaning(copy.source.settings) != meaning(original.source.settings))
    return "the labels, the task or the calibration";
  if (copy.source.checkpoint.format() == formats::Format::tensorflow &&
      !text::older_files_agree(original.source.tokenizer.tables(), copy.source.folder))
    return "the vocabulary files";
  // Both start with their embeddings, in one order. A table of token types may have been repeated.
  const auto& tables = original.network.tensors().entries();
  for (std::size_t i = 0; tables[i].role == model::Role::vocabulary || tables[i].role == model::Role::table;
       ++i) {
    const Matrix& right = tables[i].stored.front();
    const Matrix& other = copy.network.tensors().entries()[i].stored.front();
    if (other.cols != right.cols ||
        (other.rows < right.rows && !tables[i].names[0].ends_with("type_embeddings.weight")))
      return tables[i].names[0];
    std::vector<float> rows(2 * right.cols);
    for (Index row = 0; row < right.rows; ++row) {
      original.source.checkpoint.read_floats(right.row_range(row, 1), rows.data());
      copy.source.checkpoint.read_floats(other.row_range(std::min(row, other.rows - 1), 1),
                                         &rows[right.cols]);
      const auto near = [&](float a, float b) { return std::abs(a - b) <= tolerance; };
      if (!std::equal(rows.begin(), rows.begin() + right.cols, rows.begin() + right.cols, near))
        return fmt::format("row {} of {}", row, tables[i].names[0]);
    }
  }
  return {};
}

}  // namespace tamis::conversion
