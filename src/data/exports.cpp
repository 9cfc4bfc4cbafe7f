#include "data/exports.hpp"

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "data/column_names.hpp"
#include "data/label_studio.hpp"

namespace tamis::data {
namespace {

// What Label Studio adds to each row of its CSV and JSON-MIN.
constexpr std::string_view kAnnotationFacts =
    "id annotator annotation_id created_at updated_at lead_time agreement";

constexpr std::string_view kVerdicts = "accept reject ignore";

// A tool's own keys have one spelling.
std::optional<std::size_t> exact_column(const Table& table, std::string_view name) {
  const auto found = std::ranges::find(table.columns(), name);
  return found == table.columns().end() ? std::nullopt
                                        : std::optional<std::size_t>(found - table.columns().begin());
}

std::optional<std::size_t> annotations_column(const Table& table) {
  const std::optional<std::size_t> column = exact_column(table, "annotations");
  if (!exact_column(table, "data")) return std::nullopt;
  return column ? column : exact_column(table, "completions");
}

// Tasks that are still to be labelled have `data` and little else.
bool may_be_tasks(const Table& table) {
  const auto names_text = [](const std::string& name) { return is_text_name(column_key(name)); };
  return annotations_column(table) ||
         (exact_column(table, "data") && std::ranges::none_of(table.columns(), names_text));
}

std::optional<std::size_t> annotation_id_column(const Table& table) {
  return exact_column(table, "annotator") ? exact_column(table, "annotation_id") : std::nullopt;
}

// Prodigy's, and not any column of that name.
std::optional<std::size_t> answer_column(const Table& table) {
  const auto is_prodigys = [](const std::string& name) {
    return is_one_of(name, "text label answer accept options meta spans tokens");
  };
  const auto is_mark = [](const std::string& name) {
    return is_one_of(name, "_input_hash _task_hash _session_id _view_id _annotator_id");
  };
  const bool marked =
      std::ranges::any_of(table.columns(), is_mark) || std::ranges::all_of(table.columns(), is_prodigys);
  return marked ? exact_column(table, "answer") : std::nullopt;
}

bool are_verdicts(const std::deque<Row>& rows, std::size_t column) {
  return std::ranges::any_of(rows, [&](const Row& row) { return is_one_of(row.cells[column], kVerdicts); });
}

std::vector<std::string> questions_in(const Table& table, const std::deque<Row>& rows,
                                      Question kind = Question::of_texts) {
  std::vector<std::string> questions;
  const std::optional<std::size_t> column = annotations_column(table);
  for (const Row& row : rows) {
    if (const auto annotations = column ? nested_cell(table, row, *column) : std::nullopt)
      add_questions(*annotations, kind, questions);
  }
  return questions;
}

std::vector<DerivedColumn> columns_of_tasks(const Table& table, const std::deque<Row>& rows) {
  std::vector<DerivedColumn> columns;
  const auto is_free = [&](const std::string& name) {
    const auto is_same = [key = column_key(name)](const std::string& other) {
      return column_key(other) == key;
    };
    return std::ranges::none_of(table.columns(), is_same) &&
           std::ranges::none_of(columns, is_same, &DerivedColumn::name);
  };
  const auto add_question = [&](const std::string& question) {
    if (!is_free(question)) return;
    columns.push_back({question, [&table, question, column = *annotations_column(table)](const Row& row) {
                         const std::optional<Literal> annotations = nested_cell(table, row, column);
                         return annotations ? answer_to(*annotations, question).label : std::nullopt;
                       }});
  };
  std::ranges::for_each(questions_in(table, rows), add_question);
  // A path reaches any other field.
  constexpr std::size_t kMostFields = 50;
  const std::size_t data = *exact_column(table, "data");
  std::set<std::string> seen;
  for (const Row& row : rows) {
    const Literal fields = nested_cell(table, row, data).value_or(Literal());
    if (fields.kind != Literal::Kind::object) continue;
    for (const Literal& field : fields.items) {
      if (field.is_nested() || seen.size() == kMostFields || !seen.insert(field.key).second) continue;
      if (is_free(field.key)) columns.push_back(column_of_field(table, field.key, data, {&field.key, 1}));
    }
  }
  std::ranges::for_each(questions_in(table, rows, Question::of_spans), add_question);
  return columns;
}

// With one label, what was rejected is the other class.
std::vector<DerivedColumn> column_of_verdicts(const Table& table, const std::deque<Row>& rows,
                                              const TableRequest& request) {
  const std::size_t label = *exact_column(table, "label");
  const std::size_t answer = *answer_column(table);
  const std::string& name = rows.front().cells[label];
  const bool wanted =
      std::ranges::count(request.preferred, name) > 0 ||
      std::ranges::any_of(rows, [&](const Row& row) { return row.cells[answer] == "reject"; });
  if (!wanted || trimmed(name).empty() || exact_column(table, name) ||
      !std::ranges::all_of(rows, [&](const Row& row) { return row.cells[label] == name; }))
    return {};
  return {{name, [answer](const Row& row) { return Field{row.cells[answer] == "accept" ? "1" : "0"}; }}};
}

// The column that column_of_verdicts made.
std::optional<std::size_t> verdicts_column(Table& table) {
  const std::optional<std::size_t> label = exact_column(table, "label");
  if (!label || !exact_column(table, "answer") || table.sample().empty()) return std::nullopt;
  const Row& first = table.sample().front();
  const std::size_t last = table.columns().size() - 1;
  const bool made = table.columns()[last] == trimmed(first.cells[*label]) &&
                    are_verdicts(table.sample(), *exact_column(table, "answer"));
  return made ? std::optional(last) : std::nullopt;
}

}  // namespace

bool may_be_nested_export(const Table& table, const TableRequest& request) {
  return may_be_tasks(table) || (request.labelled && answer_column(table) && exact_column(table, "label"));
}

std::vector<DerivedColumn> exported_columns(const Table& table, const std::deque<Row>& first_rows,
                                            const TableRequest& request) {
  if (first_rows.empty() || !may_be_nested_export(table, request)) return {};
  return may_be_tasks(table) ? columns_of_tasks(table, first_rows)
                             : column_of_verdicts(table, first_rows, request);
}

Columns exported_label_columns(Table& table) {
  if (const auto verdicts = verdicts_column(table)) return {*verdicts};
  if (const auto accept = exact_column(table, "accept"); accept && answer_column(table)) return {*accept};
  Columns columns;
  for (const std::string& question : questions_in(table, table.sample())) {
    if (const auto column = exact_column(table, question)) columns.push_back(*column);
  }
  for (std::size_t column = 0; column < table.columns().size() && annotation_id_column(table); ++column) {
    if (!is_one_of(table.columns()[column], kAnnotationFacts)) columns.push_back(column);
  }
  return columns;
}

bool holds_choices(Table& table, std::size_t column) {
  const Columns exported = exported_label_columns(table);
  // A flat export does not say which columns are questions, unless one is left beside the text.
  const bool question = annotations_column(table) || (annotation_id_column(table) && exported.size() == 2);
  return question && std::ranges::count(exported, column) > 0 &&
         std::ranges::any_of(table.sample(), [&](const Row& row) {
           const std::string_view cell = trimmed(row.cells[column]);
           return !cell.empty() && !parse_number(cell);
         });
}

ExportedRows::ExportedRows(Table& table, const Columns& labels)
    : table_(table), label_(labels.front()), annotation_id_(annotation_id_column(table)) {
  if (!questions_in(table, table.sample()).empty() ||
      std::ranges::count(questions_in(table, table.sample(), Question::of_spans), table.columns()[label_]) >
          0)
    annotations_ = annotations_column(table);
  const std::optional<std::size_t> verdicts = verdicts_column(table);
  if (verdicts == label_) judged_ = exact_column(table, "label");
  answer_ = verdicts ? exact_column(table, "answer") : answer_column(table);
  if (answer_ && (answer_ == label_ || !are_verdicts(table.sample(), *answer_))) answer_.reset();
  const std::optional<std::size_t> answer = answer_ ? std::nullopt : exact_column(table, "answer");
  const auto has_verdict = [&](const Row& row) { return is_one_of(row.cells[*answer], kVerdicts); };
  if (answer && answer != label_ && std::ranges::all_of(table.sample(), has_verdict)) likely_answer_ = answer;
}

Standing ExportedRows::verdict(const Row& row, std::size_t column) const {
  const std::string_view answer = trimmed(row.cells[column]);
  if (answer == "ignore") return Standing::ignored;
  if (!judged_) return answer == "reject" ? Standing::rejected : Standing::good;
  if (trimmed(row.cells[*judged_]) != table_.columns()[label_]) {
    refuse(
        "{}: this row is about {}, but the first rows only about {}; add @label label to learn from the "
        "accepted rows",
        table_.where(row.line), in_quotes(row.cells[*judged_]), in_quotes(table_.columns()[label_]));
  }
  return is_one_of(answer, "accept reject") ? Standing::good : Standing::unannotated;
}

Standing ExportedRows::standing(const Row& row) const {
  if (answer_) return verdict(row, *answer_);
  if (likely_answer_ && is_one_of(row.cells[*likely_answer_], "reject ignore")) return Standing::doubted;
  const bool blank = trimmed(row.cells[label_]).empty();
  if (annotation_id_ && blank && trimmed(row.cells[*annotation_id_]).empty()) return Standing::unannotated;
  if (!annotations_) return Standing::good;
  const TaskAnswer answer =
      answer_to(nested_cell(table_, row, *annotations_).value_or(Literal()), table_.columns()[label_]);
  if (!answer.label && blank) return Standing::unannotated;
  return answer.disputed ? Standing::disputed : Standing::good;
}

}  // namespace tamis::data
