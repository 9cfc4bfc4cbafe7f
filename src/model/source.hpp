// A model's files, opened and checked against each other.
#pragma once

#include <memory>

#include "formats/safetensors.hpp"
#include "model/settings.hpp"
#include "tamis/observer.hpp"
#include "text/tokenizer.hpp"

namespace tamis::model {

struct Source {
  std::string name;  // as the user gave it
  fs::path folder;
  std::string commit;  // empty for a local folder
  std::shared_ptr<const Json> config_json;
  const Family* family;
  Config config;
  Settings settings;
  text::Tokenizer tokenizer;
  formats::Checkpoint checkpoint;
  double seconds_fetching = 0;  // from the Hub
  bool has_modules = false;     // of sentence-transformers, and not those that repeat a head of Tamis's

  // How rows are cut to length: as asked, else as stored. Refuses a length that the model cannot take.
  text::Fit fit(int max_length, std::optional<LongText> policy, int max_windows = 0) const;

  // Whether it is a plain encoder whose mean vectors were trained to lie close for texts that are alike.
  bool is_sentence_encoder() const;

  bool has_setfit_head() const;

  // Refuses a plain encoder.
  void require_classifier() const;
  void refuse_tagger(const char* command) const;
  // Refuses a quantized model. `purpose` ends the sentence "an int8 model cannot be ...".
  void require_float(const char* purpose) const;

  // Drops all but `count` evenly spaced layers, of which the first is one.
  void keep_layers(Index count);

  // Gives the classifier other labels. Each takes the head's row of the old label in `old_ids`, or zeros.
  void relabel(std::vector<std::string> labels, std::span<const std::optional<std::size_t>> old_ids);
};

struct Reading {
  std::optional<Task> task;    // see LoadOptions
  bool takes_modules = false;  // the caller sees to a SetFit head, which is else warned of
};

// `name` is one that locate() takes. `head` chooses among a fairseq model's heads, and an empty one takes any
// model as a plain encoder.
Source open_source(const std::string& name, const std::string& revision, Observer* observer,
                   const std::optional<std::string>& head = {}, const Reading& reading = {});

}  // namespace tamis::model
