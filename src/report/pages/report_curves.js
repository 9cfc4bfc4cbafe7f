// The cards that are charts alone: the run's curves, reliability, and regression's fit.
const key = (kind, text) => html("span", { class: "key " + kind }, text);

// Each point's mean with its neighbours on either side.
const smoothed = (points) => points.map(([x], i) => {
  const reach = Math.min(Math.floor(points.length / 25), i);
  const near = points.slice(i - reach, i + reach + 1);
  return [x, near.reduce((sum, [, y]) => sum + y, 0) / near.length];
});

function trainingCard({ steps, validations, metric, best_step: best, last_step: last, stride }) {
  const across = { name: "step", range: [0, last], least: 1 };
  const series = (rows, column) => rows.filter((row) => row[column] !== null).map((row) => [row[0], row[column]]);
  const values = (points) => points.map(([, value]) => value);
  const fromZero = (points) => [0, 1.05 * (Math.max(0, ...values(points)) || 1)];
  function addValidations(chart, points) {
    chart.line(points, "line second");
    for (const point of points) {
      const kept = point[0] === best;
      if (kept || points.length <= 40)
        chart.dot(point, kept ? "ring second" : "dot second", kept ? 4.5 : 2.5, `step ${point[0]}: ${figure(point[1])}`);
    }
    return chart.figure;
  }

  const [losses, rates, heldOut, scores] = [series(steps, 1), series(steps, 2), series(validations, 1), series(validations, 2)];
  const loss = new Chart("Loss", across, { range: fromZero([...losses, ...heldOut]) })
    .note(key("first", "training"), heldOut.length ? key("second", "validation") : []).line(losses, "line thin").line(smoothed(losses), "line");
  if (losses.length === 1) loss.dot(losses[0], "dot", 2.5);
  const charts = [addValidations(loss, heldOut)];
  if (scores.length && metric !== "loss")
    charts.push(addValidations(new Chart(metricName(metric), across, { range: padded(extent(values(scores))) }).note("validation"), scores));
  charts.push(new Chart("Learning rate", across, { range: fromZero(rates) }).area(rates).figure);
  return card("training", "Training",
    muted(`${counted(last, "step")}.`, validations.length ? ` The ring marks step ${whole(best)}, whose model was kept.` : "",
      stride > 1 ? ` Each pale training loss is the mean of ${stride} steps.` : "",
      data.temperature === 1 ? "" : " These losses are from before its temperature was fitted."),
    html("div", { class: "charts" }, charts));
}

function reliabilityCard() {
  const chart = new Chart("Reliability", { name: labelsOverlap ? "score" : "confidence in the predicted class" },
    { name: labelsOverlap ? "share that have the label" : "share that are right" })
    .note(`calibration error ${figure(result.scores.calibration_error[0])}`).line([[0, 0], [1, 1]], "chance");
  const most = Math.max(...result.reliability.map((bin) => bin[4]));
  for (const [confidence, truth, low, high, count] of result.reliability) {
    chart.line([[confidence, low], [confidence, high]], "whisker").dot([confidence, truth], "dot",
      2 + 4.5 * Math.sqrt(count / most), `${counted(count, "score")}: ${figure(confidence)} claimed, ${figure(truth)} true`);
  }
  return card("reliability", "Can the scores be trusted?",
    muted("On the diagonal, a score of 0.8 is right 80% of the time; below it, the model is too sure. Larger dots hold more rows.",
      data.temperature === 1 ? "" : ` The model's temperature is ${figure(data.temperature)}.`),
    chart.figure);
}

function coverageCard({ rows, curve, own }) {
  const series = (column) => curve.map((point) => [point[0] / rows, point[column]]);
  const lowest = Math.min(0.95, own?.accuracy_answered ?? 1, ...curve.map((point) => point[1]));
  const floor = Math.max(0, lowest - (1 - lowest) / 2);
  const chart = new Chart("Accuracy against coverage", { name: "share of the rows that are answered" }, { name: "accuracy on those", range: [floor, 1] })
    .line(series(2).filter(([, low]) => low >= floor), "line thin").line(series(1), "line");
  if (own?.answered) chart.dot([own.coverage, own.accuracy_answered], "ring second", 4.5, `${percent(own.answered, rows)} answered, at ${figure(own.accuracy_answered)}`);
  return card("coverage", "What if it may abstain?",
    muted("The surest rows are answered first. The pale line is the low end of the accuracy's 95% interval. ",
      own ? `The ring is this model, which answers ${percent(own.answered, rows)} of the rows; the other cards take every row in scope as answered.`
        : "tamis calibrate stores a threshold.",
      own?.out_of_scope ? ` It answers ${whole(own.out_of_scope_answered)} of ${counted(own.out_of_scope, "row")} out of scope.` : ""),
    html("div", { class: "charts" }, chart.figure));
}

function fitCard() {
  const charts = html("div", { class: "charts" });
  function draw({ points, errors: { reach, counts } }) {
    const range = padded(extent(points.flat()));
    const fit = new Chart("Predicted against true", { name: "true", range }, { name: "predicted", range })
      .note(points.length < result.count ? `${whole(points.length)} of the rows` : "").line(range.map((end) => [end, end]), "chance");
    for (const point of points) fit.dot(point, points.length > 300 ? "dot faint" : "dot", 1.8);
    const spread = new Chart("Errors", { name: "predicted − true", range: [-reach, reach] },
      { name: "rows", range: [0, 1.05 * Math.max(...counts)], least: 1 });
    const edge = (i) => reach * (2 * i / counts.length - 1);
    counts.forEach((count, i) => spread.bar(edge(i), edge(i + 1), count, `${figure(edge(i))} to ${figure(edge(i + 1))}: ${counted(count, "row")}`));
    charts.replaceChildren(fit.figure, spread.figure);
  }
  draw(result.curves[0]);
  return card("fit", "Fit", result.curves.length > 1 ? labelChooser("Output", draw) : [], charts);
}
