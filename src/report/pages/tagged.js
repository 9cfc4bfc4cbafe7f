// The page of a tagger's predictions: every text with its entities.

const byType = Map.groupBy(data.rows.flatMap((row) => row.marks), (mark) => mark.label);
const types = [...byType.keys()].sort();
const total = types.reduce((sum, type) => sum + byType.get(type).length, 0);
const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

byId("about").append(userText(data.model), ` · ${counted(total, "entity", "entities")} in ${counted(data.rows.length, "text", "texts")}`);
byId("rows").append(...filteredRows(html("ol", { class: "tagged" }), data.rows.map((row, i) => ({ ...row, number: i + 1 })),
  types.map((type, i) => ({ key: type, style: typeTint(i), name: [userText(type), ` ${byType.get(type).length.toLocaleString("en")}`] })),
  { keyOf: (mark) => mark.label, step: 200, item: (row) => html("li", { value: row.number }, marked(row.text, row.marks, entityLook(types))) }));
