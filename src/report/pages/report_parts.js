// The report's small parts: numbers, names, cards, tables and quoted rows.
const result = data.evaluation;
const hasValues = !data.probabilities;
const labelsOverlap = data.probabilities && !data.exclusive;
const isBinary = data.exclusive && !data.per_word && data.labels.length === 2;

const METRIC_NAMES = {
  accuracy: labelsOverlap ? "All labels right" : "Accuracy", f1: "Macro F1", precision: "Macro precision",
  recall: "Macro recall", micro_f1: "Micro F1", micro_precision: "Micro precision", micro_recall: "Micro recall",
  auc: "ROC AUC", average_precision: "Average precision", mcc: "Matthews correlation", loss: "Loss",
  calibration_error: "Calibration error", mse: "Mean squared error", mae: "Mean absolute error",
  pearson: "Pearson", spearman: "Spearman",
  ...data.per_word && { f1: "F1", precision: "Precision", recall: "Recall", macro_f1: "Macro F1" },
};
const metricName = (key) => METRIC_NAMES[key] ?? visible(key);
const HEADLINES = isBinary ? ["auc", "average_precision", "accuracy", "f1"] : data.headlines.split(" ");

const whole = (count) => count.toLocaleString("en");
const counted = (count, noun, plural = noun + "s") => `${whole(count)} ${count === 1 ? noun : plural}`;
const percent = (part, of) => (of > 0 ? `${(100 * part / of).toFixed(1)}%` : "–");
function figure(value) {
  if (value === undefined || value === null) return "–";
  const size = Math.abs(value);
  if (size >= 1e9 || (hasValues && size > 0 && size < 1e-3)) return value.toExponential(2);
  return size >= 1000 ? whole(Math.round(value)) : value.toFixed(size >= 100 ? 1 : 3);
}
const interval = ([, low, high]) => (low === undefined ? "" : `${figure(low)} to ${figure(high)}`);

// "toxic = 1" says more than "1".
const isNumber = (text) => /^\d+$/.test(text);
const labelColumn = isBinary && data.labels.every(isNumber) && result?.label_columns.find((name) => !isNumber(name));
const labelTexts = data.labels.map((label) => (labelColumn ? `${labelColumn} = ${label}` : label));
const labelName = (id) => userText(labelTexts[id]);
const muted = (...children) => html("p", { class: "muted" }, ...children);
const card = (id, title, ...children) =>
  html("section", { class: "card", id, "aria-labelledby": id + "-title" }, html("h2", { id: id + "-title" }, title), ...children);
const scrolling = (name, child) => html("div", { class: "scrolls", tabindex: 0, role: "group", "aria-label": name }, child);

// `options` are [value, text].
const chooser = (name, options, onchange) =>
  html("label", { class: "chooser" }, name, " ", html("select", { onchange: (event) => onchange(event.target.value) },
    options.map(([value, text]) => html("option", { value }, visible(text)))));
const labelChooser = (name, onchange) =>
  chooser(name, result.curves.map((curves, i) => [i, labelTexts[curves.label]]), (i) => onchange(result.curves[i]));

// A column has a `name`, a row's `value` to sort by, and optionally how to `show` the row. The first heads its row.
function sortableTable(name, columns, rows, firstOrder) {
  const body = html("tbody");
  const heads = columns.map((column, i) =>
    html("th", { scope: "col" }, html("button", { type: "button", onclick: () => sort(i) }, column.name)));
  const fill = (ordered) => body.replaceChildren(...ordered.map((row) => html("tr", {}, columns.map((column, i) =>
    html(i ? "td" : "th", { scope: i ? undefined : "row" }, column.show?.(row) ?? figure(column.value(row)))))));
  function sort(i) {
    const sign = heads[i].ariaSort === "ascending" ? -1 : 1;
    heads.forEach((head, j) => { head.ariaSort = j !== i ? null : sign > 0 ? "ascending" : "descending"; });
    fill(rows.toSorted((a, b) => {
      const [x, y] = [columns[i].value(a), columns[i].value(b)];
      return (x === undefined) - (y === undefined) || sign * ((x > y) - (x < y));
    }));
  }
  if (firstOrder === undefined) fill(rows);
  else sort(firstOrder);
  return scrolling(name, html("table", {}, html("thead", {}, html("tr", {}, heads)), body));
}

function placeOf(row) {
  const place = `${result.files.length > 1 ? visible(result.files[row.file]) + ", " : ""}line ${row.line}`;
  return html("span", { class: "place muted" }, row.group === undefined ? [] : [userText(row.group), " · "], userText(place));
}

// A row of the file, under a line about it.
function quoted(key, ...about) {
  const row = result.texts[key];
  const paragraph = (text) => html("p", { class: "quote", dir: "auto" }, visible(text));
  return html("li", {},
    html("p", { class: "about" }, ...about, placeOf(row)),
    paragraph(row.text), row.second === undefined ? [] : paragraph(row.second));
}
const chip = (kind, ...children) => html("span", { class: "chip " + kind }, ...children);
