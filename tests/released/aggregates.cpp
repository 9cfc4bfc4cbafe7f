// Fills 0.1.0's structs by position and reads them by name, so a field can be added only at the end.
#include <memory>
#include <vector>

#include "checks.hpp"
#include "tamis/tamis.hpp"

namespace {

using namespace tamis;
using Names = std::vector<std::string>;

template <class... Enum>
constexpr bool count_from_zero(Enum... values) {
  int next = 0;
  return ((static_cast<int>(values) == next++) && ...);
}

static_assert(count_from_zero(Task::single_label, Task::multi_label, Task::regression));
static_assert(count_from_zero(Precision::automatic, Precision::f32, Precision::bf16, Precision::int8));
static_assert(count_from_zero(Device::automatic, Device::cpu, Device::reference, Device::cuda));
static_assert(count_from_zero(LongText::head, LongText::head_tail, LongText::windows));
static_assert(count_from_zero(Head::standard, Head::cls, Head::mean, Head::mean_max));
static_assert(count_from_zero(Schedule::linear, Schedule::constant));
static_assert(count_from_zero(Pooling::none, Pooling::cls, Pooling::mean));
static_assert(count_from_zero(ModelFormat::hf, ModelFormat::torch, ModelFormat::tf, ModelFormat::onnx));
static_assert(count_from_zero(FileFormat::automatic, FileFormat::csv, FileFormat::tsv, FileFormat::jsonl,
                              FileFormat::json, FileFormat::fasttext, FileFormat::lines));
static_assert(Offset::kSpecial == -1 && Attention::kMostTokens >= 256 && ExplainOptions::kMostSteps >= 1024);

void check_options() {
  Observer observer;
  const RuntimeOptions runtime{Precision::f32, Device::cpu, 3};
  CHECK(runtime.precision == Precision::f32 && runtime.device == Device::cpu && runtime.threads == 3);
  const LoadOptions load{"v1", 9, LongText::windows, runtime, &observer};
  CHECK(load.revision == "v1" && load.max_length == 9 && load.long_text == LongText::windows);
  CHECK(load.runtime.threads == 3 && load.observer == &observer);
  const auto held = std::make_shared<const MemoryTable>(MemoryTable{"held", {{"text", {"a"}}}});
  CHECK(held->name == "held" && held->columns[0].name == "text" && held->columns[0].cells == Names{"a"});
  const TableOptions table{{"t"}, {"l"}, "b", "latin1", FileFormat::tsv, false, {held}};
  CHECK(table.text == Names{"t"} && table.label == Names{"l"} && table.by == "b" &&
        table.encoding == "latin1");
  CHECK(table.format == FileFormat::tsv && !table.header && table.in_memory[0] == held);
  const ReaderOptions reader{table, {"p"}, {"k"}, &observer};
  CHECK(reader.table.by == "b" && reader.preferred_text[0] == "p" && reader.keep[0] == "k" &&
        reader.observer);
  const ExplainOptions explain{"yes", 4, true, &observer};
  CHECK(explain.label == "yes" && explain.steps == 4 && explain.logits && explain.observer);

  const TrainOptions t{"model",
                       "v1",
                       {"data"},
                       "valid",
                       "test",
                       "out",
                       table,
                       Task::regression,
                       "names",
                       ";",
                       "yes",
                       "group",
                       1,
                       0.2,
                       Head::mean,
                       3,
                       LongText::windows,
                       4,
                       5,
                       "balanced",
                       6,
                       7,
                       8,
                       9,
                       0.1,
                       Schedule::constant,
                       0.3,
                       0.4,
                       0.5,
                       0.6,
                       0.7,
                       10,
                       false,
                       11,
                       true,
                       "auc",
                       12,
                       false,
                       true,
                       13,
                       runtime,
                       &observer,
                       true,
                       nullptr};
  CHECK(t.model == "model" && t.revision == "v1" && t.data[0] == "data" && t.valid == "valid");
  CHECK(t.test == "test" && t.out == "out" && t.table.by == "b" && t.task == Task::regression);
  CHECK(t.label_names == "names" && t.label_separator == ";" && t.positive == "yes" && t.group == "group");
  CHECK(t.limit == 1 && t.valid_fraction == 0.2 && t.head == Head::mean && t.max_length == 3);
  CHECK(t.long_text == LongText::windows && t.max_windows == 4 && t.freeze_layers == 5);
  CHECK(t.class_weights == "balanced" && t.epochs == 6 && t.max_steps == 7 && t.batch_size == 8);
  CHECK(t.token_budget == 9 && t.learning_rate == 0.1 && t.schedule == Schedule::constant && t.warmup == 0.3);
  CHECK(t.weight_decay == 0.4 && t.clip == 0.5 && t.dropout == 0.6 && t.head_dropout == 0.7 && t.seed == 10);
  CHECK(!t.shuffle && t.eval_every == 11 && t.eval_before && t.metric == "auc" && t.patience == 12);
  CHECK(!t.calibrate && t.resume && t.save_every == 13 && t.runtime.threads == 3 && t.observer == &observer);
  CHECK(t.fast && t.cluster == nullptr);

  const AuditOptions audited{t, 3};
  CHECK(audited.training.seed == 10 && audited.folds == 3 && AuditOptions{}.folds == 5);
  const DistillOptions d{"teacher", "v2", t, 2, 3.5};
  CHECK(d.teacher == "teacher" && d.teacher_revision == "v2" && d.training.seed == 10 && d.layers == 2);
  CHECK(d.temperature == 3.5 && DistillOptions{}.temperature == 2);
  const QuantizeOptions q{"model", "valid", "test", "out", table, 5, "f1", 1.5, load};
  CHECK(q.model == "model" && q.valid == "valid" && q.test == "test" && q.out == "out" && q.table.by == "b");
  CHECK(q.limit == 5 && q.metric == "f1" && q.budget == 1.5 && q.load.max_length == 9);
  const ConvertOptions c{"from", "to", ModelFormat::tf, "v1", "head", true, false, 2, &observer};
  CHECK(c.source == "from" && c.target == "to" && c.format == ModelFormat::tf && c.revision == "v1");
  CHECK(c.head == "head" && c.encoder_only && !c.check_only && c.threads == 2 && c.observer);
}

void check_values() {
  const Text text{"a", "b", Tokens{{1, 2}, {0, 1}, "here"}};
  CHECK(text.first == "a" && text.second == "b" && text.tokens->ids[1] == 2 && text.tokens->type_ids[1] == 1);
  CHECK(text.tokens->origin == "here" && text != Text{"a"} && *text.tokens == Tokens{{1, 2}, {0, 1}});
  const Offset offset{1, 2, 3};
  CHECK(offset.text == 1 && offset.begin == 2 && offset.end == 3 && offset != Offset{});
  const Encoding encoding{{1}, {0}, {offset}, true};
  CHECK(encoding.ids[0] == 1 && encoding.type_ids[0] == 0 && encoding.offsets[0] == offset &&
        encoding.truncated);
  const TextRow row{text, {"k"}, 7};
  CHECK(row.text == text && row.kept[0] == "k" && row.line == 7);
  const Prediction prediction{{1}, {0.25F}, {2.F}, true};
  CHECK(prediction.labels[0] == 1 && prediction.scores[0] == 0.25F && prediction.logits[0] == 2 &&
        prediction.truncated);
  const Embedding embedding{1, {2.F}, true};
  CHECK(embedding.width == 1 && embedding.values[0] == 2 && embedding.truncated);

  const Metrics m{9, {{"f1", 0.5, Interval{0.25, 0.75}}}, {{"yes", 4, 0.1, 0.2, 0.3}}, {{1, 2}}, "yes"};
  const Score& score = m.scores[0];
  CHECK(score.name == "f1" && score.value == 0.5 && score.interval->low == 0.25 &&
        score.interval->high == 0.75);
  const ClassMetrics& one = m.classes[0];
  CHECK(one.label == "yes" && one.support == 4 && one.precision == 0.1 && one.recall == 0.2 && one.f1 == 0.3);
  CHECK(m.rows == 9 && m.confusion[0][1] == 2 && m.positive == "yes" && m.find("f1") == 0.5 &&
        !m.find("auc"));
  const Evaluation e{m, {GroupMetrics{"es", m}}, 2};
  CHECK(e.metrics.rows == 9 && e.groups[0].value == "es" && e.groups[0].metrics.rows == 9 &&
        e.truncated_rows == 2);

  const DownloadProgress d{"repo", "file", 1, 2, true};
  CHECK(d.repo == "repo" && d.file == "file" && d.bytes == 1 && d.total == 2 && d.finished);
  const TrainProgress p{1, 2, 3.0, 4.0, 5.0, 6.0, 7.0};
  CHECK(p.step == 1 && p.steps == 2 && p.epoch == 3 && p.loss == 4 && p.learning_rate == 5);
  CHECK(p.tokens_per_second == 6 && p.seconds_left == 7);
  const ScoringProgress s{1, 2};
  const Validation v{1, 2.0, m, true};
  CHECK(s.rows == 1 && s.total == 2 && v.step == 1 && v.epoch == 2 && v.metrics.rows == 9 && v.best);

  const Token token{"##a", offset};
  const Attention a{text, {token}, 1, 2, {1.F}, true};
  CHECK(a.text == text && a.tokens[0].spelling == "##a" && a.tokens[0].offset == offset && a.layers == 1);
  CHECK(a.heads == 2 && a.weights[0] == 1 && a.truncated);
  const Explanation x{text, "yes", 1.F,  0.5F, 0.25F, {token}, {2.F}, {Attribution{offset, 3.F}},
                      4,    true,  false};
  CHECK(x.text == text && x.label == "yes" && x.score == 1 && x.baseline_score == 0.5F && x.gap == 0.25F);
  CHECK(x.tokens.size() == 1 && x.token_attributions[0] == 2 && x.words[0].offset == offset &&
        x.words[0].value == 3);
  CHECK(x.steps == 4 && x.logits && !x.truncated && x.gap_is_large());
}

}  // namespace

void check_aggregates() {
  check_options();
  check_values();
}
