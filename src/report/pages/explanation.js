// The page of explanations: one card a text.
const STRONGEST = 6;

function strongest(row) {
  const words = attributedWords(row).sort((a, b) => Math.abs(b.attribution) - Math.abs(a.attribution));
  const full = fullStrength(words);
  return html("div", { class: "strongest" }, words.slice(0, STRONGEST).flatMap(({ text, attribution }) => [
    userText(text),
    html("div", { class: "bar " + leaning(attribution), style: `width: ${100 * Math.abs(attribution) / full}%` }),
    html("span", {}, signed(attribution)),
  ]));
}

function card(row) {
  const difference = row.score - row.baseline_score;
  return html("section", { class: "card row" },
    html("div", {},
      html("h2", {}, userText(row.label), html("span", { class: "muted" }, (row.logits ? " · logit " : " · score ") + row.score.toFixed(3))),
      highlighted(row),
      html("p", { class: "sums muted" },
        `From ${row.baseline_score.toFixed(3)} with no words, the words add ${signed(difference + row.gap)}: `,
        `a gap of ${signed(row.gap)} in ${row.steps} steps.`,
        row.gap_is_large ? html("span", { class: "warning" }, " That is large, so these attributions are unreliable.") : [],
        row.truncated ? html("span", { class: "warning" }, " The model read only part of this text.") : [])),
    strongest(row));
}

byId("about").append(userText(data.model), ` · ${data.rows.length} ${data.rows.length === 1 ? "text" : "texts"} · integrated gradients`);
for (const row of data.rows) byId("rows").append(card(row));
