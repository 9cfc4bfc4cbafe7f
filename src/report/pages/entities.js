// A text with spans marked in it. Offsets count code points, and spans may overlap.

// The golden angle keeps any number of types apart.
const typeTint = (index) => `--tint: oklch(0.68 0.15 ${(255 + 137.5 * index) % 360})`;

// `look(mark)` gives a span's `class`, `style`, `title`, and the `name` that follows it.
function marked(text, marks, look) {
  const characters = Array.from(text);
  const cuts = [...new Set([0, characters.length, ...marks.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  const starting = Map.groupBy(marks, (mark) => mark.start);
  const line = html("p", { class: "marked", dir: "auto" });
  let open = [];
  cuts.slice(1).forEach((end, i) => {
    open = [...open.filter((mark) => mark.end > cuts[i]), ...starting.get(cuts[i]) ?? []];
    line.append(open.reduce((inner, mark) => html("mark", { ...look(mark), name: undefined }, inner), visible(characters.slice(cuts[i], end).join(""))));
    for (const { name, ...attributes } of open.filter((mark) => mark.end === end).map(look))
      line.append(html("small", attributes, name));
  });
  return line;
}

// By the type's place among `types`.
const entityLook = (types) => ({ label, score }) =>
  ({ style: typeTint(types.indexOf(label)), title: `${visible(label)} · ${score.toFixed(3)}`, name: userText(label) });

// Buttons that narrow `rows` to those with a mark of one kind, above the rows, which come `step` at a time.
// `choices` are { key, name, class, style }.
function filteredRows(list, rows, choices, { keyOf, item, step }) {
  let [chosen, left] = [null, []];
  const more = html("button", { type: "button", onclick: () => extend() });
  function extend() {
    list.append(...left.splice(0, step).map(item));
    more.textContent = `Show more of ${left.length.toLocaleString("en")}`;
    more.hidden = !left.length;
  }
  function choose(key) {
    chosen = key === chosen ? null : key;
    buttons.forEach((button, i) => { button.ariaPressed = String(choices[i].key === chosen); });
    left = rows.filter((row) => chosen === null || row.marks.some((mark) => keyOf(mark) === chosen));
    list.replaceChildren();
    extend();
  }
  const buttons = choices.map(({ key, name, ...attributes }) => html("button", { type: "button", ...attributes, onclick: () => choose(key) }, name));
  choose(null);
  return [html("div", { class: "filters", role: "group", "aria-label": "Show only rows with" }, buttons), list, more];
}
