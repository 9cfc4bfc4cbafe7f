// The confusion matrix. Only cells that hold rows are elements, so it stays light with hundreds of classes.
const FEW_CLASSES = 12;

// Joins the chains whose ends are most often confused, so that mistakes gather along the diagonal.
function likeBesideLike(counts) {
  const links = counts.flatMap((row, a) => row.slice(0, a).map((count, b) => [count + counts[b][a], a, b]));
  const chainOf = counts.map((_, i) => [i]);
  for (const [, a, b] of links.filter(([count]) => count).sort((x, y) => y[0] - x[0])) {
    const [one, other] = [chainOf[a], chainOf[b]];
    if (one === other) continue;
    if (one.indexOf(a) < one.length / 2) one.reverse();
    if (other.indexOf(b) >= other.length / 2) other.reverse();
    for (const member of other) chainOf[member] = one;
    one.push(...other);
  }
  return [...new Set(chainOf)].flat();
}

function confusionMatrix(order, readout) {
  const few = order.length <= FEW_CLASSES;
  const ids = order.map((i) => result.curves[i].label);
  const counts = order.map((truth) => order.map((predicted) => result.confusion[truth][predicted]));
  const support = (row) => result.classes[ids[row]].support;
  const head = (kind, area) => ids.map((id, i) =>
    html("div", { class: kind, style: `grid-area: ${area(i + 2)}`, title: visible(labelTexts[id]) }, labelName(id)));
  const [rowHeads, columnHeads] = [head("true", (i) => `${i} / 1`), head("predicted", (i) => `1 / ${i}`)];
  const [rowBand, columnBand] = [html("div", { class: "band", hidden: "" }), html("div", { class: "band", hidden: "" })];
  const shown = counts.map((row, y) => [...row.keys()].filter((x) => few || row[x] || x === y));
  let cursor = null;

  function point(y, x) {
    for (const name of matrix.querySelectorAll(".pointed")) name.classList.remove("pointed");
    for (const name of [rowHeads[y], columnHeads[x], cells[y].get(x)]) name.classList.add("pointed");
    cursor = [y, x];
    rowBand.hidden = columnBand.hidden = few;
    rowBand.style.gridArea = `${y + 2} / 2 / auto / -1`;
    columnBand.style.gridArea = `2 / ${x + 2} / -1 / auto`;
    readout.replaceChildren(`${whole(counts[y][x])} of ${whole(support(y))} `, chip("first", labelName(ids[y])),
      ` rows (${percent(counts[y][x], support(y))}) ${counts[y][x] === 1 ? "was" : "were"} predicted `, x === y ? "rightly" : chip("second", labelName(ids[x])));
  }

  function move(event) {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    const y = cursor ? Math.min(Math.max(cursor[0] + step[0], 0), ids.length - 1) : 0;
    const x = !cursor ? 0 : step[1] ? shown[y][shown[y].indexOf(cursor[1]) + step[1]] ?? cursor[1] : few ? cursor[1] : y;
    point(y, x);
    cells[y].get(x).scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  const cells = shown.map((columns, y) => new Map(columns.map((x) => {
    const count = counts[y][x];
    const share = count / Math.max(support(y), 1);
    const strength = !count ? 0 : x === y ? 0.15 + 0.85 * share : Math.min(1, (few ? 0.1 : 0.25) + 1.2 * Math.sqrt(share));
    return [x, html("div", {
      class: `cell ${x === y ? "first" : "second"}${x === y && strength > 0.75 ? " strong" : ""}`,
      style: `grid-area: ${y + 2} / ${x + 2}; --strength: ${Math.round(100 * strength)}%`,
      "data-cell": `${ids[y]} ${ids[x]}`,
      onpointermove: () => point(y, x),
      onclick: () => point(y, x),
    }, few ? whole(count) : x !== y && count < 100 ? String(count) : "")];
  })));
  const level = few && ids.length * Math.max(...ids.map((id) => labelTexts[id].length)) <= 24;
  const matrix = html("div", { class: `matrix ${few ? "few" : "many"}${level ? " level" : ""}`, style: `--classes: ${ids.length}` },
    html("div", { class: "corner muted" }, "true ↓ predicted →"), html("div", { class: "ground" }), rowBand, columnBand,
    rowHeads, columnHeads, cells.flatMap((row) => [...row.values()]));
  return html("div", { class: "scrolls", tabindex: 0, role: "application", "aria-label": "Confusion matrix; use the arrow keys", onkeydown: move }, matrix);
}

function confusionCard() {
  const byLabelId = [...result.confusion.keys()];
  const many = byLabelId.length > FEW_CLASSES;
  const readout = html("p", { class: "readout", "aria-live": "polite" },
    html("span", { class: "muted" }, "Point at a cell, or use the arrow keys."));
  const holder = html("div");
  const draw = (alike) => holder.replaceChildren(confusionMatrix(alike ? likeBesideLike(result.confusion) : byLabelId, readout));
  draw(many);
  return card("confusion", "Confusion matrix",
    many ? chooser("Order", [["alike", "confused classes together"], ["", "by label id"]], draw) : [],
    byLabelId.length < data.labels.length ? muted(`Only the ${byLabelId.length} classes with the most rows are drawn.`) : [],
    readout, holder);
}

function pairsCard() {
  return card("pairs", "Most often confused", html("ul", { class: "rows columns" },
    result.pairs.toSorted((a, b) => b.count - a.count).map(({ truth, label, count, row }) =>
      quoted(row, html("b", {}, `${whole(count)} ×`), chip("first", labelName(truth)), "as", chip("second", labelName(label))))));
}
