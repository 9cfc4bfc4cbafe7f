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

nb::object abstention_of(const std::optional<AbstentionInfo>& abstention) {
  if (!abstention) return nb::none();
  nb::dict d;
  d["accuracy"] = abstention->accuracy;
  d["least_score"] = abstention->least_score;
  d["most_novelty"] = abstention->most_novelty;
  d["known_rows"] = abstention->known_rows;
  return d;
}

// To the dicts "scores" and "intervals" of `d`.
void add_scores(nb::dict& d, std::span<const Score> scores) {
  const nb::object values = d.attr("setdefault")("scores", nb::dict());
  const nb::object intervals = d.attr("setdefault")("intervals", nb::dict());
  for (const Score& score : scores) {
    values[as_text(score.name)] = score.value;
    if (score.interval)
      intervals[as_text(score.name)] = nb::make_tuple(score.interval->low, score.interval->high);
  }
}

}  // namespace

nb::str as_text(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

nb::dict as_arrays(std::span<const Prediction> predictions) {
  std::vector<float> scores;
  std::vector<float> logits;
  std::vector<float> novelty;
  std::vector<std::uint8_t> chosen;
  std::vector<std::uint8_t> handed_on;
  std::vector<std::uint8_t> abstained;
  for (const Prediction& prediction : predictions) {
    const std::size_t row = scores.size();
    scores.insert(scores.end(), prediction.scores.begin(), prediction.scores.end());
    // Where two classes share a logit, it is the second's and the first has 0.
    logits.resize(scores.size() - prediction.logits.size());
    logits.insert(logits.end(), prediction.logits.begin(), prediction.logits.end());
    chosen.resize(scores.size());
    for (const int label : prediction.labels) chosen[row + label] = 1;
    handed_on.push_back(prediction.handed_on ? 1 : 0);
    abstained.push_back(prediction.abstained ? 1 : 0);
    novelty.push_back(prediction.novelty);
  }
  nb::dict d;
  d["scores"] = as_array(std::move(scores));
  d["logits"] = as_array(std::move(logits));
  d["chosen"] = as_array(std::move(chosen));
  d["handed_on"] = as_array(std::move(handed_on));
  d["abstained"] = as_array(std::move(abstained));
  d["novelty"] = as_array(std::move(novelty));
  return d;
}

nb::list as_list(std::span<const Entity> entities) {
  nb::list list;
  for (const Entity& entity : entities) {
    nb::dict d;
    d["label"] = as_text(entity.label);
    d["text"] = as_text(entity.text);
    d["score"] = entity.score;
    d["start"] = entity.start;
    d["end"] = entity.end;
    list.append(d);
  }
  return list;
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
  d["per_word"] = task.per_word;
  d["bare_score"] = info.bare_score;
  d["labels"] = info.labels;
  d["base_model"] = as_text(info.base_model);
  d["text_columns"] = info.text_columns;
  d["label_columns"] = info.label_columns;
  d["cascade"] = cascade_of(info.cascade);
  d["abstention"] = abstention_of(info.abstention);
  d["zero_shot"] = info.zero_shot;
  d["nli"] = info.nli;
  d["embedding_size"] = info.embedding.width;
  d["has_modules"] = info.embedding.has_modules;
  nb::dict prompts;
  for (const auto& [name, text] : info.embedding.prompts) prompts[as_text(name)] = as_text(text);
  d["prompts"] = prompts;
  return d;
}

nb::dict as_dict(const Metrics& metrics) {
  nb::dict classes;
  for (const ClassMetrics& one : metrics.classes) {
    nb::dict figures;
    figures["support"] = one.support;
    figures["precision"] = one.precision;
    figures["recall"] = one.recall;
    figures["f1"] = one.f1;
    for (const auto& [name, value, interval] : one.with_intervals) {
      if (!interval) continue;
      figures[as_text(name + "_low")] = interval->low;
      figures[as_text(name + "_high")] = interval->high;
    }
    classes[as_text(one.label)] = figures;
  }
  nb::dict d;
  d["rows"] = metrics.rows;
  add_scores(d, metrics.scores);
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
  if (const std::optional<Coverage>& coverage = evaluation.coverage) {
    add_scores(d, coverage->scores);
    d["out_of_scope_rows"] = coverage->out_of_scope_rows;
  }
  if (const auto handed_on = evaluation.handed_on_rows)
    d["handed_on"] = static_cast<double>(*handed_on) / static_cast<double>(evaluation.metrics.rows);
  return d;
}

nb::dict as_dict(const PairedEvaluation& paired) {
  std::vector<std::int64_t> rows;
  // In memory, a row's line is its number from 1.
  for (const DifferingRow& row : paired.rows) rows.push_back(row.line - 1);
  nb::dict d;
  add_scores(d, paired.differences);
  d["differences"] = d.attr("pop")("scores");
  d["model"] = as_dict(paired.model);
  d["other"] = as_dict(paired.other);
  d["rows"] = as_array(std::move(rows));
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
