#include "fuzz/targets.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <stdexcept>

#include "data/dataset.hpp"
#include "data/field_path.hpp"
#include "data/json_row.hpp"
#include "data/spelling.hpp"
#include "formats/safetensors.hpp"
#include "model/layouts.hpp"
#include "support/scratch.hpp"
#include "tasks/labels.hpp"
#include "text/tokenizer.hpp"

namespace tamis::test {
namespace {

// So that the sanitizer sees a tensor that lies outside its file.
void touch(const formats::StoredTensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    const std::string_view bytes = formats::as_text(tensor.bytes);
    [[maybe_unused]] const volatile unsigned sum = std::accumulate(bytes.begin(), bytes.end(), 0U);
  }
}

// A bare pickle, and a torch file, which holds some.
void feed_pickle(std::string_view bytes) {
  if (bytes.starts_with("\x80")) {
    const std::string where = "pickle";
    formats::Cursor input(bytes, where);
    const formats::Pickle pickle(input);
    for (const formats::Pickled& value : pickle.values()) value.find("model");
  }
  const Scratch scratch;
  formats::TorchFile file(scratch.write("model.pt", bytes));
  Observer silent;
  touch((model::is_fairseq(file.root()) ? model::read_fairseq(file, scratch.path(), {}, silent).checkpoint
                                        : file.take_tensors())
            .tensors());
}

void feed_tensorflow_index(std::string_view bytes) {
  const Scratch scratch;
  scratch.write("bert_config.json", R"({"model_type": "roberta"})");
  scratch.write("model.data-00000-of-00001", std::string(20'000, '\0'));
  Observer silent;
  touch(model::read_tensorflow(scratch.write("model.index", bytes), scratch.path(), silent)
            .checkpoint.tensors());
}

// Several files, each after a line such as "==> vocab.txt".
void feed_tokenizer(std::string_view bytes) {
  const Scratch scratch;
  for (const std::string name :
       {"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
        "bert_config.json", "vocab.txt", "vocab.json", "merges.txt", "sentencepiece.bpe.model", "dict.txt",
        "encoder.json", "vocab.bpe"}) {
    const std::string opening = "\n==> " + name + "\n";
    const std::size_t at = bytes.find(opening);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = bytes.substr(at + opening.size());
    scratch.write(name, rest.substr(0, rest.find("\n==> ")));
  }
  const text::Tokenizer tokenizer = text::Tokenizer::load(scratch.path());
  for (const std::int32_t id : tokenizer.encode({"Hello, wörld! 好 <mask> a  b", "ﬁ [SEP] 🙂"}, 24).ids) {
    if (tokenizer.has(id)) tokenizer.token(id);
  }
}

// The first byte chooses the file's extension.
void feed_table(std::string_view bytes) {
  constexpr std::array kNames = {"rows.csv", "rows.tsv", "rows.jsonl", "rows.json", "rows.txt", "rows"};
  if (bytes.empty()) return;
  const Scratch scratch;
  const fs::path file =
      scratch.write(kNames.at(static_cast<unsigned char>(bytes[0]) % kNames.size()), bytes.substr(1));
  const data::Dataset rows = data::read_dataset({&file, 1}, {});
  tasks::encode_labels(rows, tasks::infer_labels(rows, {}), nullptr);
}

// One label cell a line, under each task and under none.
void feed_labels(std::string_view bytes) {
  auto table = std::make_shared<MemoryTable>(MemoryTable{"rows", {{"text"}, {"label"}}});
  for (const std::string_view cell : data::split_at(bytes, "\n")) {
    table->columns[0].cells.emplace_back("a");
    table->columns[1].cells.emplace_back(cell);
  }
  const data::Dataset rows = data::read_dataset(std::vector<fs::path>{"rows"},
                                                {.table = {.in_memory = {table}, .skip_label = {"-1"}}});
  for (const std::optional<Task> task : {std::optional<Task>(), {Task::single_label}, {Task::multi_label}}) {
    refusal([&] {
      const data::LabelSet labels = tasks::infer_labels(rows, {.task = task});
      if (!std::ranges::all_of(labels.names, data::is_utf8)) throw std::logic_error("a name is not UTF-8");
      tasks::encode_labels(rows, labels);
    });
  }
}

// A path on the first line, and then the cell that it looks into.
void feed_path(std::string_view bytes) {
  const std::string_view path = bytes.substr(0, bytes.find('\n'));
  const std::vector<std::string> steps = data::path_steps(path);
  const std::optional<data::Literal> value = data::parse_literal(bytes.substr(path.size()));
  if (!value) return;
  data::paths_in(*value, "cell");
  const std::optional<data::Field> field = data::find_field(*value, steps);
  if (field && data::is_utf8(bytes) && !data::is_utf8(field->cell))
    throw std::logic_error("a field is not UTF-8");
}

}  // namespace

void feed(std::string_view target, std::string_view bytes) {
  static const std::map<std::string_view, void (*)(std::string_view)> targets = {
      {"pickle", feed_pickle},
      {"safetensors",
       [](std::string_view file) {
         touch(formats::decode_safetensors(file, std::as_bytes(std::span(file)), "file").tensors);
       }},
      {"tf_index", feed_tensorflow_index},
      {"tokenizer", feed_tokenizer},
      {"table", feed_table},
      {"labels", feed_labels},
      {"path", feed_path}};
  refusal([&] { targets.at(target)(bytes); });
}

}  // namespace tamis::test
