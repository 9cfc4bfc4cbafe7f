// The cards that are figures and lists: metrics, groups, labels and mistakes.
const MISTAKES_SHOWN = 10;
const headlines = () => HEADLINES.filter((name) => name in result.scores);

function tiles() {
  return html("dl", { class: "tiles", id: "headlines" }, headlines().map((name) => html("div", { class: "card" },
    html("dt", {}, metricName(name)), html("dd", {}, figure(result.scores[name][0])),
    html("dd", { class: "muted" }, result.scores[name].length > 1 ? `95%: ${interval(result.scores[name])}` : ""))));
}

function metricsCard() {
  // With one class a row, each of these equals the accuracy.
  const repeats = (name) => !labelsOverlap && name.startsWith("micro_");
  const rows = Object.keys(METRIC_NAMES).filter((name) => name in result.scores && !repeats(name));
  return card("metrics", "Metrics", muted("Each with its 95% interval."), html("dl", { class: "figures" }, rows.map((name) =>
    html("div", {}, html("dt", { title: name }, metricName(name)), html("dd", {}, figure(result.scores[name][0])),
      html("dd", { class: "muted" }, interval(result.scores[name]))))));
}

// A figure and its interval, beside a line at the figure of all rows.
function whiskers(score, overall, [least, most]) {
  const at = (value) => `${100 * (value - least) / (most - least)}%`;
  const [value, low = value, high = value] = score ?? [];
  return svg("svg", { class: "whiskers", "aria-hidden": true },
    svg("line", { class: "chance", x1: at(overall), x2: at(overall), y1: 0, y2: "100%" }),
    score ? [svg("line", { class: "whisker", x1: at(low), x2: at(high), y1: "50%", y2: "50%" }),
      svg("circle", { class: "dot", cx: at(value), cy: "50%", r: 4 })] : []);
}

function groupsCard() {
  const holder = html("div");
  function draw(chosen) {
    const range = padded(extent([result.scores[chosen][0], ...result.groups.flatMap((group) => group.scores[chosen] ?? [])]));
    const column = (name) => ({ name: metricName(name), value: (group) => group.scores[name]?.[0] });
    holder.replaceChildren(sortableTable("Groups", [
      { name: userText(result.by), value: (group) => group.value, show: (group) => (group.value ? userText(group.value) : "(empty)") },
      { name: "Rows", value: (group) => group.rows, show: (group) => whole(group.rows) },
      column(chosen),
      { name: "95% interval", value: (group) => group.scores[chosen]?.[1],
        show: ({ scores }) => html("div", { class: "spread muted" }, interval(scores[chosen] ?? []), whiskers(scores[chosen], result.scores[chosen][0], range)) },
      ...headlines().filter((name) => name !== chosen).map(column),
    ], result.groups));
  }
  const names = [...new Set([...headlines(), ...Object.keys(result.scores)])];
  draw(names[0]);
  return card("groups", ["By ", userText(result.by)],
    chooser("Metric", names.map((name) => [name, metricName(name)]), draw),
    muted("The dashed line is the figure for all rows.", result.group_count > result.groups.length
      ? ` These are the ${result.groups.length} largest of ${whole(result.group_count)} groups.` : ""),
    holder);
}

function labelsCard() {
  const curvesOf = new Map(result.curves.map((curves) => [curves.label, curves]));
  const rows = result.classes.map((row, id) => ({ ...row, id, curves: curvesOf.get(id) }));
  // A label that no row has would otherwise pass for the hardest.
  const ofRows = (name) => (row) => (row.support ? row[name] : undefined);
  const columns = [
    { name: "Label", value: (row) => data.labels[row.id], show: (row) => labelName(row.id) },
    { name: "Rows", value: (row) => row.support, show: (row) => whole(row.support) },
    { name: "F1", value: ofRows("f1"),
      show: (row) => html("div", { class: "spread" }, figure(ofRows("f1")(row)), html("span", { class: "bar", style: `--share: ${100 * row.f1}%` })) },
    { name: "Precision", value: ofRows("precision") },
    { name: "Recall", value: ofRows("recall") },
    ...["auc", "average_precision"].map((name) => ({ name: metricName(name), value: (row) => row.curves?.scores[name]?.[0] })),
    ...labelsOverlap ? [{ name: "Threshold", value: (row) => row.curves?.threshold }] : [],
  ];
  const many = rows.length > FEW_CLASSES;
  return card("labels", labelsOverlap ? "By label" : "By class", many ? muted(`Scroll for all ${whole(rows.length)}; a heading sorts them.`) : [],
    sortableTable("Labels", columns, rows, many ? 2 : undefined));
}

function mistakeItem({ row, label, score, truth, target }) {
  if (hasValues)
    return quoted(row, data.labels.length > 1 ? labelName(label) : [], "true", chip("first", figure(target)), "predicted", chip("second", figure(score)));
  const soft = target > 0 && target < 1 ? `at ${figure(target)}` : "";
  if (labelsOverlap)
    return quoted(row, target >= 0.5 ? "missed" : "wrongly flagged", chip(target >= 0.5 ? "first" : "second", labelName(label)),
      `at ${figure(score)}`, soft && `, labelled ${soft}`);
  return quoted(row, "labelled", chip("first", labelName(truth)), soft && `${soft}, `, "predicted",
    chip("second", labelName(label)), `at ${figure(score)}`);
}

function mistakesCard() {
  const { mistakes, wrong, count } = result;
  const list = html("ul", { class: "rows", tabindex: -1 }, mistakes.slice(0, MISTAKES_SHOWN).map(mistakeItem));
  function showAll(event) {
    list.append(...mistakes.slice(MISTAKES_SHOWN).map(mistakeItem));
    list.focus({ preventScroll: true });
    event.target.remove();
  }
  return card("mistakes", hasValues ? "Largest errors" : "Most confident mistakes",
    hasValues ? [] : muted(wrong ? `${whole(wrong)} of ${counted(count, "row")} ${wrong === 1 ? "is" : "are"} wrong. Where the model is surest, the label may be at fault.` : "Every row is right."),
    list, mistakes.length > MISTAKES_SHOWN ? html("button", { type: "button", onclick: showAll }, `Show ${mistakes.length - MISTAKES_SHOWN} more`) : []);
}
