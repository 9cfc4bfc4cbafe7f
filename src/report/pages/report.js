// The report: which cards a task gets, and in what order.
const sideBySide = (...cards) => html("div", { class: "halves" }, cards);

function sections() {
  const training = data.training ? trainingCard(data.training) : [];
  if (!result) return training;
  const groups = result.groups.length ? groupsCard() : [];
  if (data.per_word) return [tiles(), typesCard(), entityMistakesCard(), training, groups];
  if (hasValues) return [tiles(), fitCard(), training, groups, mistakesCard()];
  const few = result.confusion?.length <= FEW_CLASSES;
  const pairs = !isBinary && result.pairs?.length ? pairsCard() : [];
  return [
    tiles(), thresholdCard(), training, groups,
    few ? sideBySide(confusionCard(), reliabilityCard()) : labelsOverlap ? [] : confusionCard(),
    data.coverage ? coverageCard(data.coverage) : [], pairs, labelsCard(), mistakesCard(), few ? metricsCard() : sideBySide(metricsCard(), reliabilityCard()),
  ].flat();
}

function introduce() {
  const task = hasValues ? data.task : data.per_word ? counted(data.labels.length, "tag") : labelsOverlap ? `${counted(data.labels.length, "label")}, several a row` : counted(data.labels.length, "class", "classes");
  byId("about").append(html("b", {}, userText(data.model)), ...data.base ? [" from ", userText(data.base)] : [], ` · ${task}`);
  document.title = `${visible(data.model)} · ${document.title}`;
  if (!result) return byId("caveats").append("No rows were scored. For the rest of the report, run tamis eval with --report.");
  byId("about").append(` · ${counted(result.count, `${result.role} row`.trim())} of `, userText(result.files.join(", ")));
  if (result.role === "validation") byId("caveats").append("These rows chose the model, so the figures are a little optimistic. ");
  if (result.role === "cross-validated") byId("caveats").append("Each row was scored by a head that was fitted on the others, before the encoder was tuned. ");
  if (result.role === "calibration") byId("caveats").append("These rows chose the thresholds. ");
  if (result.truncated) byId("caveats").append(`The model read only part of ${counted(result.truncated, "row")}.`);
}

introduce();
byId("sections").append(...[sections()].flat(2));
