// tamis._core: the library's calls, each run without the GIL. The public interface is in python/tamis.
#include "options.hpp"
#include "relay.hpp"

namespace tamis::python {
namespace {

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
  const Keywords read(given);
  std::string name;
  read.model("model", name);
  LoadOptions options = load_options(read);
  options.observer = &relay;
  return without_gil([&] { return Model::load(name, options); });
}

nb::tuple predict_texts(const Model& model, TextColumns columns) {
  return as_arrays(without_gil([&] { return model.predict(texts_of(std::move(columns))); }));
}

nb::object embed_texts(const Model& model, TextColumns columns, const nb::dict& given) {
  const Keywords read(given);
  Pooling pooling = Pooling::mean;
  read("pool", pooling);
  return as_array(without_gil([&] {
    std::vector<float> values;
    for (const Embedding& row : model.embed(texts_of(std::move(columns)), pooling))
      values.insert(values.end(), row.values.begin(), row.values.end());
    return values;
  }));
}

nb::dict report_on_rows(const Model& model, const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  const TableOptions table = table_options(Keywords(given));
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
  ExplainOptions options = explain_options(Keywords(given));
  options.observer = &relay;
  const auto explanations = without_gil([&] { return model.explain(texts_of(std::move(columns)), options); });
  nb::list results;
  for (const Explanation& explanation : explanations) results.append(as_dict(explanation));
  return nb::make_tuple(results, as_text(without_gil([&] { return explanation_page(explanations, title); })));
}

nb::dict train_on_rows(const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  TrainOptions options = train_options(Keywords(given));
  options.observer = &relay;
  const TrainResult trained = without_gil([&] { return train(options); });
  nb::dict result;
  result["steps"] = trained.steps;
  result["validation"] = trained.validation ? nb::object(as_dict(*trained.validation)) : nb::none();
  return result;
}

nb::dict audit_rows(const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  AuditOptions options = audit_options(Keywords(given));
  options.training.observer = &relay;
  return as_dict(without_gil([&] { return audit(options); }));
}

nb::dict convert_model(const nb::dict& given, nb::handle listener) {
  Relay relay(listener);
  ConvertOptions options = convert_options(Keywords(given));
  options.observer = &relay;
  return as_dict(without_gil([&] { return convert(options); }));
}

void define_module(nb::module_& module) {
  // A model that is alive at exit, or in a forked child, is no fault of the bindings.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  module.def("version", version);
  module.def("load", load_model);
  module.def("train", train_on_rows);
  module.def("audit", audit_rows);
  module.def("convert", convert_model);
  nb::class_<Model>(module, "Model")
      .def("info", [](const Model& model) { return as_dict(model.info()); })
      .def("predict", predict_texts)
      .def("embed", embed_texts)
      .def("report", report_on_rows)
      .def("attention", attend)
      .def("explain", explain_texts);
}

}  // namespace
}  // namespace tamis::python

NB_MODULE(_core, module) { tamis::python::define_module(module); }
