// A tagger's cards: its types, and the texts with its mistakes marked.

const MISTAKE_KINDS = ["missed", "spurious", "mistyped"];

function typesCard() {
  const column = (name) => ({
    name: metricName(name), value: (row) => row[name],
    show: (row) => [figure(row[name]), " ", html("span", { class: "muted" }, `(${interval(row.scores[name])})`)],
  });
  return card("types", "By type", muted("Each figure with its 95% interval."), sortableTable("Types", [
    { name: "Type", value: (row) => row.type, show: (row) => userText(row.type) },
    { name: "Entities", value: (row) => row.support, show: (row) => whole(row.support) },
    ...["f1", "precision", "recall"].map(column),
  ], result.classes));
}

function mistakeLook({ kind, label, truth, score }) {
  const name = kind === "right" ? [userText(label)] : kind === "mistyped" ? [userText(truth), " taken for ", userText(label)] : [kind, " ", userText(label)];
  return { class: kind, title: kind === "missed" ? undefined : `score ${figure(score)}`, name };
}

function markedRow(row) {
  const line = marked(row.text, row.marks, mistakeLook);
  if (row.cut_before) line.prepend("… ");
  if (row.cut_after) line.append(" …");
  return html("li", {}, html("p", { class: "about" }, placeOf(row)), line);
}

function entityMistakesCard() {
  const { mistakes, wrong, count, spans } = result;
  if (!wrong) return card("mistakes", "Mistakes", muted("Every row is right."));
  return card("mistakes", "Mistakes",
    muted(`${whole(wrong)} of ${counted(count, "row")} ${wrong === 1 ? "has" : "have"} a mistake`, mistakes.length < wrong ? `, and ${whole(mistakes.length)} of them are here` : "",
      `. ${counted(spans.right, "entity is", "entities are")} right. One with the wrong borders is both missed and spurious.`),
    filteredRows(html("ul", { class: "rows" }), mistakes, MISTAKE_KINDS.map((kind) => ({ key: kind, class: kind, name: `${whole(spans[kind])} ${kind}` })),
      { keyOf: (mark) => mark.kind, item: markedRow, step: 20 }));
}
