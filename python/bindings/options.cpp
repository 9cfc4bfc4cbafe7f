// The library's options and texts, made from Python's values.
#include "options.hpp"

#include <nanobind/stl/pair.h>

namespace tamis::python {
namespace {

RuntimeOptions runtime_options(const Keywords& read) {
  RuntimeOptions o;
  read("precision", o.precision);
  read("device", o.device);
  read("threads", o.threads);
  return o;
}

}  // namespace

std::vector<Text> texts_of(TextColumns columns) {
  std::vector<Text> texts(columns.at(0).size());
  for (std::size_t row = 0; row < texts.size(); ++row) {
    texts[row].first = std::move(columns[0][row]);
    if (columns.size() > 1) texts[row].second = std::move(columns[1].at(row));
  }
  return texts;
}

LoadOptions load_options(const Keywords& read) {
  LoadOptions o{.runtime = runtime_options(read)};
  read("revision", o.revision);
  read("max_length", o.max_length);
  read("long_text", o.long_text);
  return o;
}

TableOptions table_options(const Keywords& read) {
  TableOptions o;
  read("text", o.text);
  read("label", o.label);
  read("by", o.by);
  using NamedCells = std::pair<std::string, std::vector<std::string>>;
  std::vector<std::pair<std::string, std::vector<NamedCells>>> tables;
  read("tables", tables);
  for (auto& [name, columns] : tables) {
    MemoryTable table{.name = name};
    for (auto& [title, cells] : columns) table.columns.push_back({title, std::move(cells)});
    o.in_memory.push_back(std::make_shared<const MemoryTable>(std::move(table)));
  }
  return o;
}

TrainOptions train_options(const Keywords& read) {
  TrainOptions o{.table = table_options(read), .runtime = runtime_options(read)};
  read.model("model", o.model);
  read("revision", o.revision);
  read("data", o.data.emplace_back());
  read("valid", o.valid);
  read("out", o.out);
  read("task", o.task);
  read("label_names", o.label_names);
  read("group", o.group);
  read("valid_fraction", o.valid_fraction);
  read("head", o.head);
  read("max_length", o.max_length);
  read("long_text", o.long_text);
  read("max_windows", o.max_windows);
  read("freeze_layers", o.freeze_layers);
  read("class_weight", o.class_weights);
  read("epochs", o.epochs);
  read("max_steps", o.max_steps);
  read("batch_size", o.batch_size);
  read("token_budget", o.token_budget);
  read("learning_rate", o.learning_rate);
  read("schedule", o.schedule);
  read("warmup", o.warmup);
  read("weight_decay", o.weight_decay);
  read("clip", o.clip);
  read("dropout", o.dropout);
  read("head_dropout", o.head_dropout);
  read("random_state", o.seed);
  read("shuffle", o.shuffle);
  read("eval_every", o.eval_every);
  read("metric", o.metric);
  read("patience", o.patience);
  read("calibrate", o.calibrate);
  read("fast", o.fast);
  // A fit is never resumed, so its state is not worth the time and the disk.
  o.save_every = 1'000'000'000;
  return o;
}

AuditOptions audit_options(const Keywords& read) {
  AuditOptions o{.training = train_options(read)};
  read("folds", o.folds);
  return o;
}

ExplainOptions explain_options(const Keywords& read) {
  ExplainOptions o;
  read("label", o.label);
  read("steps", o.steps);
  read("logits", o.logits);
  return o;
}

ConvertOptions convert_options(const Keywords& read) {
  ConvertOptions o;
  read.model("source", o.source);
  read("target", o.target);
  read("to", o.format);
  read("revision", o.revision);
  read("head", o.head);
  read("encoder_only", o.encoder_only);
  read("check", o.check_only);
  read("threads", o.threads);
  return o;
}

}  // namespace tamis::python
