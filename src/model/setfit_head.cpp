#include "model/setfit_head.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "formats/joblib.hpp"
#include "formats/module_list.hpp"
#include "model/standard_head.hpp"
#include "text/unicode.hpp"
#include "vectors/vectors.hpp"

namespace tamis::model {
namespace {

using formats::Pickled;

// Its sigmoid is 0 or 1 in f32.
constexpr double kCertainLogit = 104;

class SetFitReader {
 public:
  SetFitReader(const fs::path& folder, Index width)
      : file_(folder / formats::kSetFitHeadFile), width_(width) {}

  // `names` are config_setfit.json's.
  SetFitHead read(const std::vector<std::string>& names) {
    const Pickled& root = file_.root();
    const bool exclusive = root.text == "SetFitHead"             ? read_torch(root)
                           : root.find("estimators_") != nullptr ? read_several(root)
                                                                 : read_classes(root);
    std::vector<std::string>& labels = head_.settings.labels;
    if (exclusive && root.text != "SetFitHead") {
      labels = class_names(root.find("classes_"), names);
    } else {
      labels = names.size() == count_ ? names : numbered_labels(static_cast<Index>(count_));
    }
    if (labels.size() != count_ || count_ < (exclusive ? 2U : 1U) ||
        !std::ranges::all_of(labels, text::is_utf8))
      refuse_damaged(file_.where(), "its classes do not match its weights");
    head_.settings.head = Head::standard;
    head_.settings.task = task_with(/*probabilities=*/true, exclusive);
    return std::move(head_);
  }

 private:
  [[noreturn]] void not_implemented(const Pickled& object) const {
    refuse("{}: a head of {} is not implemented, or was never fitted; LogisticRegression and SetFitHead are",
           file_.where(), in_quotes(object.text));
  }

  static std::string_view setting(const Pickled& object, std::string_view key) {
    const Pickled* value = object.find(key);
    return value != nullptr ? value->text : "";
  }

  static double number(const Pickled& object, std::string_view key) {
    const Pickled* value = object.find(key);
    return value != nullptr ? value->real + static_cast<double>(value->integer) : 0;
  }

  // Returns how many rows `weights` has.
  std::size_t add_outputs(const Pickled* weights, const Pickled* biases, std::size_t width, double scale) {
    const std::vector<double> all = file_.numbers(weights);
    const std::size_t rows = all.size() / width;
    // Without an intercept, scikit-learn may hold the number 0.
    const bool has_bias = biases != nullptr && biases->kind == Pickled::Kind::object;
    const std::vector<double> bias = has_bias ? file_.numbers(biases) : std::vector<double>(rows);
    if (rows == 0 || all.size() % width != 0 || bias.size() != rows)
      refuse("{}: its weights do not fit the encoder's vectors of {} values", file_.where(), width_);
    for (std::size_t row = 0; row < rows; ++row) {
      const auto own = std::span(all).subspan(row * width, width);
      head_.outputs.push_back({{own.begin(), own.end()}, bias[row] * scale, count_++});
      for (double& weight : head_.outputs.back().weights) weight *= scale;
    }
    return rows;
  }

  std::size_t add_regression(const Pickled& model, std::size_t width) {
    if (!model.text.starts_with("LogisticRegression") || model.find("coef_") == nullptr)
      not_implemented(model);
    // Older releases could fit two classes by a softmax of -z and z.
    const bool halved =
        setting(model, "multi_class") == "multinomial" && file_.numbers(model.find("coef_")).size() == width;
    return add_outputs(model.find("coef_"), model.find("intercept_"), width, halved ? 2 : 1);
  }

  // These three return whether the labels exclude each other.

  bool read_classes(const Pickled& model) {
    if (add_regression(model, width_) == 1) {
      head_.outputs[0].label = count_++;
    } else {
      const std::string_view scheme = setting(model, "multi_class");
      head_.one_against_rest = scheme == "ovr" || scheme == "warn" ||
                               (scheme != "multinomial" && setting(model, "solver") == "liblinear");
    }
    return true;
  }

  bool read_several(const Pickled& model) {
    const bool chain = model.text == "ClassifierChain";
    if (!chain && model.text != "OneVsRestClassifier" && model.text != "MultiOutputClassifier")
      not_implemented(model);
    if (const std::string_view link = setting(model, "chain_method_"); !link.empty() && link != "predict")
      refuse("{}: a chain by {} is not implemented", file_.where(), in_quotes(link));
    for (const Pickled* part : model.find("estimators_")->items) {
      if (part->text == "_ConstantPredictor") {
        const bool always = std::ranges::count(file_.numbers(part->find("y_")), 1) > 0;
        head_.outputs.push_back({{}, always ? kCertainLogit : -kCertainLogit, count_++});
      } else if (add_regression(*part, width_ + (chain ? count_ : 0)) != 1) {
        refuse("{}: an output with more than two classes is not implemented", file_.where());
      }
    }
    if (chain) reorder(model.find("order_"));
    const Pickled* binarizer = model.find("label_binarizer_");
    if (binarizer == nullptr || setting(*binarizer, "y_type_") == "multilabel-indicator") return false;
    if (count_ == 1) head_.outputs[0].label = count_++;
    head_.one_against_rest = count_ > 2;
    return true;
  }

  bool read_torch(const Pickled& model) {
    const Pickled* found = &model;
    for (const char* key : {"_modules", "linear", "_parameters"}) {
      if (found = found->find(key); found == nullptr) not_implemented(model);
    }
    add_outputs(found->find("weight"), found->find("bias"), width_,
                1 / (number(model, "temperature") + number(model, "eps")));
    return number(model, "multitarget") == 0;
  }

  void reorder(const Pickled* given) {
    std::vector<double> order;
    if (given != nullptr && given->kind == Pickled::Kind::sequence) {
      for (const Pickled* item : given->items) order.push_back(static_cast<double>(item->integer));
    } else {
      order = file_.numbers(given);
    }
    if (!std::ranges::is_permutation(order, first_rows(count_), {}, {},
                                     [](std::size_t id) { return static_cast<double>(id); }))
      refuse_damaged(file_.where(), "the chain's order is not one of its outputs");
    for (std::size_t i = 0; i < count_; ++i) head_.outputs[i].label = static_cast<std::size_t>(order[i]);
  }

  std::vector<std::string> class_names(const Pickled* classes, const std::vector<std::string>& names) const {
    if (file_.has_texts(classes)) return file_.texts(classes);
    std::vector<std::string> labels;
    for (const double id : file_.numbers(classes)) {
      const bool named = id >= 0 && id < static_cast<double>(names.size());
      labels.push_back(named ? names[static_cast<std::size_t>(id)] : fmt::format("{}", id));
    }
    return labels;
  }

  formats::JoblibFile file_;
  std::size_t width_;
  SetFitHead head_;
  std::size_t count_ = 0;  // of labels
};

}  // namespace

std::vector<float> SetFitHead::logits(std::vector<float> vector) const {
  if (normalizes) normalize(vector);
  std::vector<float> result(settings.labels.size());
  for (const auto& [weights, bias, label] : outputs) {
    const double logit = std::inner_product(weights.begin(), weights.end(), vector.begin(), bias);
    vector.push_back(logit > 0 ? 1 : 0);
    // The softmax of the sigmoids' logarithms is their shares.
    result[label] = static_cast<float>(
        one_against_rest ? std::min(logit, 0.0) - std::log1p(std::exp(-std::abs(logit))) : logit);
  }
  return result;
}

SetFitHead read_setfit_head(const fs::path& folder, Index width, Observer& observer) {
  const fs::path file = folder / formats::kSetFitConfigFile;
  const Json object = read_json_if_present(file);
  const JsonFields config(object, file.string());
  std::vector<std::string> names;
  if (const Json* labels = config.find("labels")) {
    for (const Json& name : *labels)
      names.push_back(name.is_string() ? name.get<std::string>() : name.dump());
  }
  SetFitHead head = SetFitReader(folder, width).read(names);
  make_distinct(head.settings.labels, config.where(), observer);
  head.normalizes = config.boolean("normalize_embeddings").value_or(false);
  return head;
}

}  // namespace tamis::model
