// What a run is given for the options that were left open. With no time limit that follows from the data
// alone. docs/learning.md has the measurements behind each rule.
#pragma once

#include "backend/backend.hpp"
#include "data/labels.hpp"
#include "model/source.hpp"
#include "train/recipe.hpp"

namespace tamis::training {

// A base-size model for the rows' language.
std::string large_model_for(const data::Texts& texts, Observer& observer);

class Chooser {
 public:
  Chooser(const TrainOptions& asked, const data::Dataset& rows, const data::LabelSet& labels,
          Observer& observer, Backend& backend);

  std::string choose_model();

  struct Start {
    bool continues = false;  // the base model's classifier has the rows' labels, or most of them
    bool relabels = false;   // it has only most, or has them in another order
    bool adds_labels = false;
    double labelling_cost = 0;  // of an unlabelled row, as the weights that each of its tokens goes through
  };
  Recipe choose_rest(const model::Source& base, Start start);

 private:
  double tokens_of_a_row(int max_length) const;
  double rows_in_time(double weights, int max_length) const;
  bool suits_modern_model() const;
  void choose_for_tags(const model::Config& config);
  void choose_for_texts(const model::Source& base, Start start);
  void choose_for_no_labels(const model::Source& base, double labelling_cost, bool fitted);
  void choose_for_few_rows(const model::Config& config, bool relabels);
  void choose_for_fitted_head(const model::Config& config);
  void choose_for_time(const model::Config& config);

  const TrainOptions& asked_;
  data::Texts texts_;
  Observer& observer_;
  double rows_;
  bool tags_;
  double labels_;
  double work_ = 0;  // that the time allows, in tokens times weights; 0 with no limit
  bool small_ = false;
  Recipe recipe_;
};

}  // namespace tamis::training
