// tamis._core: the library's calls, each run without the GIL. The public interface is in python/tamis.
#include "keywords.hpp"
#include "relay.hpp"

namespace tamis::python {
namespace {

// One column of strings, or two for pairs.
using TextColumns = std::vector<std::vector<std::string>>;

std::vector<Text> texts_of(TextColumns columns) {
  std::vector<Text> texts(columns.at(0).size());
  for (std::size_t row = 0; row < texts.size(); ++row) {
    texts[row].first = std::move(columns[0][row]);
    if (columns.size() > 1) texts[row].second = std::move(columns[1].at(row));
  }
  return texts;
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* type = dynamic_cast<const InputError*>(&error) != nullptr ? "InputError" : "Error";
    PyErr_SetObject(nb::module_::import_("tamis._errors").attr(type).ptr(),
                    as_text(error.message().text(python_word)).ptr());
  }
}

Model load_model(const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  std::string name;
  LoadOptions options{.observer = &relay};
  read_options({{"model", &name, "MODEL"}}, given);
  read_options(group_of(options).options, given);
  read_options(group_of(options.runtime).options, given);
  ZeroShotOptions classes;
  read_options(group_of(classes).options, given);
  return without_gil([&] {
    const Model model = Model::load(name, options);
    return classes == ZeroShotOptions() ? model : model.with_classes(classes);
  });
}

nb::dict predict_texts(const Model& model, TextColumns columns) {
  return as_arrays(without_gil([&] { return model.predict(texts_of(std::move(columns))); }));
}

nb::list find_entities(const Model& model, TextColumns columns,
                       std::vector<std::vector<std::uint32_t>> word_ends) {
  std::vector<Text> texts = texts_of(std::move(columns));
  for (std::size_t row = 0; row < word_ends.size(); ++row)
    texts.at(row).word_ends = std::move(word_ends[row]);
  nb::list rows;
  for (const Prediction& row : without_gil([&] { return model.predict(texts); }))
    rows.append(as_list(row.entities));
  return rows;
}

nb::str page_of_entities(const std::vector<std::string>& texts, const nb::list& rows,
                         const std::string& title) {
  std::vector<TaggedText> tagged;
  for (const nb::handle row : rows) {
    TaggedText& own = tagged.emplace_back(TaggedText{texts.at(tagged.size())});
    for (const nb::handle entity : row) {
      own.entities.push_back({.label = nb::cast<std::string>(entity["label"]),
                              .score = nb::cast<float>(entity["score"]),
                              .start = nb::cast<std::int64_t>(entity["start"]),
                              .end = nb::cast<std::int64_t>(entity["end"])});
    }
  }
  return as_text(without_gil([&] { return entity_page(tagged, title); }));
}

nb::object select_texts(const Model& model, TextColumns columns, TextColumns labelled, const nb::dict& given,
                        nb::handle listener) {
  Relay relay(listener);
  SelectOptions options{.labelled = texts_of(std::move(labelled)), .observer = &relay};
  read_options({{"rows", &options.rows}}, given);
  return as_array(without_gil([&] {
    std::vector<std::int64_t> rows;
    for (const SelectedRow& pick : model.select(texts_of(std::move(columns)), options))
      rows.push_back(static_cast<std::int64_t>(pick.row));
    return rows;
  }));
}

nb::object embed_texts(const Model& model, TextColumns columns, const nb::dict& given) {
  Pooling pooling = Pooling::automatic;
  Prompt prompt;
  read_options(
      {{"pool", choice_of<Pooling>(
                    pooling, {{"auto", Pooling::automatic}, {"cls", Pooling::cls}, {"mean", Pooling::mean}})},
       {"prompt_name", &prompt.name}},
      given);
  if (!given["prompt"].is_none()) read_options({{"prompt", &prompt.text.emplace()}}, given);
  return as_array(without_gil([&] {
    std::vector<float> values;
    for (const Embedding& row : model.embed(texts_of(std::move(columns)), pooling, prompt))
      values.insert(values.end(), row.values.begin(), row.values.end());
    return values;
  }));
}

TableOptions table_options(const nb::dict& given) {
  TableOptions table;
  read_options(group_of(table).options, given);
  read_tables(table, given);
  return table;
}

nb::list read_rows(const std::filesystem::path& path, const std::vector<std::string>& names,
                   const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  TableOptions options;
  read_options(group_of(options).options, given);
  const WholeTable table = without_gil([&] { return read_table(path, options, names, &relay); });
  nb::list columns;
  for (const WholeTable::Column& column : table.columns) {
    const auto type = static_cast<int>(column.type.value_or(CellType::text));
    columns.append(nb::make_tuple(column.name, column.cells, type, column.nested));
  }
  return columns;
}

nb::dict compare_on_rows(const Model& model, const Model& other, const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  const TableOptions table = table_options(given);
  return as_dict(
      without_gil([&] { return model.evaluate_against(other, table.in_memory.at(0)->name, table, &relay); }));
}

nb::dict report_on_rows(const Model& model, const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  const TableOptions table = table_options(given);
  const Report report = without_gil([&] { return model.report(table.in_memory.at(0)->name, table, &relay); });
  nb::dict result = as_dict(report.evaluation);
  result["html"] = as_text(report.page);
  return result;
}

nb::dict attend(const Model& model, TextColumns columns, const std::string& title) {
  Attention attention = without_gil([&] { return model.attention(texts_of(std::move(columns)).at(0)); });
  const std::string page = without_gil([&] { return attention_page(attention, title); });
  nb::dict result = as_dict(std::move(attention));
  result["html"] = as_text(page);
  return result;
}

nb::tuple explain_texts(const Model& model, TextColumns columns, const std::string& title,
                        const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  ExplainOptions options{.observer = &relay};
  read_options(group_of(options).options, given);
  const auto explanations = without_gil([&] { return model.explain(texts_of(std::move(columns)), options); });
  nb::list results;
  for (const Explanation& explanation : explanations) results.append(as_dict(explanation));
  return nb::make_tuple(results, as_text(without_gil([&] { return explanation_page(explanations, title); })));
}

nb::dict train_on_rows(const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  TrainOptions options = train_options(given);
  options.observer = &relay;
  const TrainResult trained = without_gil([&] { return train(options); });
  nb::dict result;
  result["steps"] = trained.steps;
  result["cross_validated"] = trained.cross_validated;
  result["validation"] = trained.validation ? nb::object(as_dict(*trained.validation)) : nb::none();
  return result;
}

nb::dict audit_rows(const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  AuditOptions options{.training = train_options(given)};
  read_options(groups_of(options).front().options, given);
  options.training.observer = &relay;
  return as_dict(without_gil([&] { return audit(options); }));
}

nb::dict distill_model(const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  DistillOptions options = distill_options(given);
  options.training.observer = &relay;
  return as_dict(without_gil([&] { return distill(options); }));
}

void calibrate_model(const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  CalibrateOptions options{.load = {.observer = &relay}};
  for (const OptionGroup& group : groups_of(options)) read_options(group.options, given);
  read_tables(options.table, given);
  without_gil([&] { return calibrate(options); });
}

nb::dict convert_model(const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  ConvertOptions options{.observer = &relay};
  read_options(group_of(options).options, given);
  return as_dict(without_gil([&] { return convert(options); }));
}

void replace_folder(const std::filesystem::path& path, const nb::callable& write) {
  Claim(path).replace_folder([&](const std::filesystem::path& folder) { write(folder); });
}

void define_module(nb::module_& module) {
  // A model that is alive at exit, or in a forked child, is no fault of the bindings.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  module.def("version", version);
  module.def("parameters_source", parameters_source);
  module.def("load", load_model);
  module.def("read_rows", read_rows);
  module.def("train", train_on_rows);
  module.def("audit", audit_rows);
  module.def("distill", distill_model);
  module.def("calibrate", calibrate_model);
  module.def("convert", convert_model);
  module.def("replace_folder", replace_folder);
  module.def("entity_page", page_of_entities);
  nb::class_<Model>(module, "Model")
      .def("info", [](const Model& model) { return as_dict(model.info()); })
      .def("predict", predict_texts)
      .def("entities", find_entities)
      .def("select", select_texts)
      .def("compare", compare_on_rows)
      .def("embed", embed_texts)
      .def("report", report_on_rows)
      .def("attention", attend)
      .def("explain", explain_texts);
}

}  // namespace
}  // namespace tamis::python

NB_MODULE(_core, module) { tamis::python::define_module(module); }
