// The library's results as plain Python values.
#include "results.hpp"

namespace tamis::python {
namespace {

nb::list spellings_of(const std::vector<Token>& tokens) {
  nb::list list;
  for (const Token& token : tokens) list.append(as_text(token.spelling));
  return list;
}

nb::object cascade_of(const std::optional<CascadeInfo>& cascade) {
  if (!cascade) return nb::none();
  nb::dict d;
  d["margin"] = cascade->margin;
  d["metric"] = as_text(cascade->metric);
  d["budget"] = cascade->budget;
  d["handed_on"] = cascade->handed_on;
  return d;
}

}  // namespace

nb::str as_text(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

nb::tuple as_arrays(std::span<const Prediction> predictions) {
  std::vector<float> scores;
  std::vector<std::uint8_t> chosen;
  for (const Prediction& prediction : predictions) {
    const std::size_t row = scores.size();
    scores.insert(scores.end(), prediction.scores.begin(), prediction.scores.end());
    chosen.resize(scores.size());
    for (const int label : prediction.labels) chosen[row + label] = 1;
  }
  return nb::make_tuple(as_array(std::move(scores)), as_array(std::move(chosen)));
}

nb::dict as_dict(const ModelInfo& info) {
  nb::dict d;
  d["folder"] = info.folder;
  d["family"] = info.family;
  d["layers"] = info.layers;
  d["hidden_size"] = info.hidden_size;
  d["attention_heads"] = info.attention_heads;
  d["parameters"] = info.parameters;
  d["max_length"] = info.max_length;
  const TaskInfo task = info.head.empty() ? TaskInfo{} : describe_task(info.task);
  d["task"] = info.head.empty() ? nb::none() : nb::object(as_text(task.name));
  d["probabilities"] = task.probabilities;
  d["exclusive"] = task.exclusive;
  d["labels"] = info.labels;
  d["base_model"] = as_text(info.base_model);
  d["text_columns"] = info.text_columns;
  d["label_columns"] = info.label_columns;
  d["cascade"] = cascade_of(info.cascade);
  return d;
}

nb::dict as_dict(const Metrics& metrics) {
  nb::dict scores;
  nb::dict intervals;
  for (const Score& score : metrics.scores) {
    scores[as_text(score.name)] = score.value;
    if (score.interval)
      intervals[as_text(score.name)] = nb::make_tuple(score.interval->low, score.interval->high);
  }
  nb::dict classes;
  for (const ClassMetrics& one : metrics.classes) {
    nb::dict figures;
    figures["support"] = one.support;
    figures["precision"] = one.precision;
    figures["recall"] = one.recall;
    figures["f1"] = one.f1;
    classes[as_text(one.label)] = figures;
  }
  nb::dict d;
  d["rows"] = metrics.rows;
  d["scores"] = scores;
  d["intervals"] = intervals;
  d["classes"] = classes;
  d["confusion"] = metrics.confusion;
  d["positive"] = metrics.positive.empty() ? nb::none() : nb::object(as_text(metrics.positive));
  return d;
}

nb::dict as_dict(const Evaluation& evaluation) {
  nb::dict groups;
  for (const GroupMetrics& group : evaluation.groups) groups[as_text(group.value)] = as_dict(group.metrics);
  nb::dict d = as_dict(evaluation.metrics);
  d["groups"] = groups;
  d["truncated_rows"] = evaluation.truncated_rows;
  if (const auto handed_on = evaluation.handed_on_rows)
    d["handed_on"] = static_cast<double>(*handed_on) / static_cast<double>(evaluation.metrics.rows);
  return d;
}

nb::dict as_dict(const Explanation& explanation) {
  nb::list words;
  for (const auto& [offset, value] : explanation.words) {
    const std::string_view text = offset.text == 1 ? *explanation.text.second : explanation.text.first;
    words.append(nb::make_tuple(as_text(text.substr(offset.begin, offset.end - offset.begin)), value));
  }
  nb::dict d;
  d["label"] = as_text(explanation.label);
  d["score"] = explanation.score;
  d["baseline_score"] = explanation.baseline_score;
  d["gap"] = explanation.gap;
  d["gap_is_large"] = explanation.gap_is_large();
  d["steps"] = explanation.steps;
  d["words"] = words;
  d["tokens"] = spellings_of(explanation.tokens);
  d["token_attributions"] = explanation.token_attributions;
  d["truncated"] = explanation.truncated;
  return d;
}

nb::dict as_dict(const AuditResult& result) {
  std::vector<Prediction> predictions;
  std::vector<float> doubt;
  for (const AuditedRow& row : result.rows) {
    predictions.push_back(row.prediction);
    doubt.push_back(row.doubt);
  }
  nb::dict d;
  d["predictions"] = as_arrays(predictions);
  d["doubt"] = as_array(std::move(doubt));
  d["ranking"] = as_array(std::vector<std::int64_t>(result.ranking.begin(), result.ranking.end()));
  d["conflicts"] = result.conflicts;
  d["evaluation"] = as_dict(result.evaluation);
  return d;
}

nb::dict as_dict(const DistillResult& result) {
  nb::dict d;
  d["steps"] = result.training.steps;
  d["teacher"] = as_dict(result.validation.original.evaluation);
  d["student"] = as_dict(result.validation.compressed.evaluation);
  if (result.cascade) d["cascade"] = as_dict(result.cascade->validation.compressed.evaluation);
  return d;
}

nb::dict as_dict(const ConvertResult& result) {
  nb::dict left_out;
  for (const LeftOutTensor& tensor : result.left_out) left_out[as_text(tensor.name)] = as_text(tensor.reason);
  nb::list converted;
  for (const std::string& name : result.converted) converted.append(as_text(name));
  nb::dict d;
  d["max_difference"] = result.max_difference;
  d["tolerance"] = result.tolerance;
  d["converted"] = converted;
  d["left_out"] = left_out;
  return d;
}

nb::dict as_dict(Attention attention) {
  const std::size_t tokens = attention.tokens.size();
  nb::dict d;
  d["tokens"] = spellings_of(attention.tokens);
  d["weights"] = as_array(std::move(attention.weights))
                     .attr("reshape")(attention.layers, attention.heads, tokens, tokens);
  d["truncated"] = attention.truncated;
  return d;
}

}  // namespace tamis::python
