#include "api/engine.hpp"

#include <algorithm>

#include "base/notes.hpp"
#include "infer/quantization.hpp"
#include "model/weights.hpp"

namespace tamis::api {
namespace {

ModelInfo describe(const infer::OpenedModel& opened) {
  const model::Source& source = opened.source;
  const std::vector<model::DenseEntries>& dense = opened.network.tensors().dense_layers();
  const model::Config& config = source.config;
  const model::Settings& settings = source.settings;
  return {.folder = source.folder,
          .commit = source.commit,
          .family = std::string(source.family->model_type),
          .layers = static_cast<int>(config.layers),
          .hidden_size = static_cast<int>(config.hidden),
          .attention_heads = static_cast<int>(config.heads),
          .vocabulary_size = static_cast<int>(config.vocabulary),
          .length_limit = static_cast<int>(config.length_limit()),
          .max_length = opened.fit.max_length,
          .long_text = opened.fit.policy,
          .max_windows = opened.fit.max_windows,
          .parameters = count_parameters(opened.network),
          .head = std::string(settings.head ? model::name_of(*settings.head) : ""),
          .task = settings.task,
          .labels = settings.labels,
          .base_model = settings.base_model,
          .base_commit = settings.base_commit,
          .text_columns = settings.text_columns,
          .label_columns = settings.label_columns,
          .temperature = settings.temperature,
          .thresholds = settings.thresholds,
          .dense_layers = static_cast<int>(dense.size()),
          .int8_layers = static_cast<int>(std::ranges::count_if(
              dense, [](const model::DenseEntries& layer) { return layer.weight->stored_in_int8; })),
          .abstention = settings.abstention ? std::optional(settings.abstention->rule) : std::nullopt,
          .zero_shot = source.is_sentence_encoder() || infer::is_nli(settings),
          .nli = infer::is_nli(settings),
          .bare_score = settings.bare_score};
}

}  // namespace

Members::Members(const std::string& name, const LoadOptions& options) : name_(name) {
  if (!model::is_cascade(name)) {
    embedder.emplace(single_.emplace(name, options), options);
    return;
  }
  LoadOptions as_fitted = options;
  as_fitted.task.reset();
  // The report bears this name.
  cascade.emplace(model::read_cascade_config(name), as_fitted).large().source.name = name;
  if (options.task && options.task != main().source.settings.task)
    refuse("{}: is a cascade, whose margin was fitted to its own task; leave out @task", name);
}

ModelInfo Members::info() {
  ModelInfo info = describe(main());
  if (embedder) info.embedding = embedder->info();
  if (const model::Settings* head = setfit()) {
    info.head = "setfit";
    info.task = head->task;
    info.labels = head->labels;
    info.max_length = info.embedding.max_length;
  }
  if (!cascade) return info;
  info.folder = name_;
  info.cascade = cascade->info();
  info.zero_shot = false;
  return info;
}

infer::OpenedModel& Members::only(const char* result) {
  if (cascade) {
    refuse("{}: is a cascade, and its two models have different {}; give {} or {}", name_, result,
           cascade->info().small.string(), cascade->info().large.string());
  }
  return main();
}

Engine::Engine(const std::string& name, const LoadOptions& options)
    : runtime(options.runtime, options.observer),
      members(name, options),
      model(members.main()),
      tape(*runtime.backend),
      explaining(*runtime.backend) {
  const Precision precision = options.runtime.precision;
  explaining.fast = precision == Precision::automatic || precision == Precision::int8;
  load(model, options);
  if (model.source.settings.is_tagger() && (options.long_text || options.max_windows > 0))
    note(options.observer,
         "a tagger reads all of a text, so @long_text and @max_windows apply only to its embeddings");
  else if (options.max_windows > 0 && model.fit.policy != LongText::windows)
    warn(options.observer, "@max_windows has no effect without @long_text windows");
  if (members.cascade) load(members.cascade->small(), options);
  if (const auto& abstention = model.source.settings.abstention; abstention && abstention->known)
    novelty_.emplace(*runtime.backend, abstention->known);
}

void Engine::load(infer::OpenedModel& opened, const LoadOptions& options) {
  const Precision precision = options.runtime.precision;
  if (precision == Precision::f32) opened.source.require_float("run with @precision f32");
  if (precision == Precision::bf16) opened.source.require_float("run with @precision bf16");
  if (precision == Precision::int16) opened.source.require_float("run with @precision int16");
  opened.load(*runtime.backend);
  if (precision != Precision::int8 || opened.source.checkpoint.is_int8()) return;
  infer::quantize_unmeasured(opened, tape, runtime.pool);
  note(options.observer,
       "quantized to int8 with no check of its accuracy; `tamis quantize` measures the loss, and saves a "
       "folder that starts at once");
}

infer::Outputs Engine::answer(const data::Texts& texts, Observer* observer) {
  if (members.cascade) return members.cascade->answer(tape, texts, runtime.pool, observer);
  if (members.setfit() != nullptr) return members.embedder->answer(tape, texts, runtime.pool, observer);
  const infer::TokenRows rows = model.tokenize_for_head(texts, runtime.pool);
  if (novelty_) return novelty_->answer(model, tape, rows, observer);
  return {
      .logits = model.logits(tape, rows, observer), .truncated = rows.truncation(), .words = rows.words()};
}

infer::OpenedModel& Engine::answering(const Text& text) {
  std::optional<infer::Cascade>& cascade = members.cascade;
  if (!cascade ||
      cascade->hands_on(cascade->attempt(tape, std::span(&text, 1), runtime.pool, nullptr).margins[0]))
    return model;
  return cascade->small();
}

}  // namespace tamis::api
