// One label against the rest: a slider for the threshold, what it catches and wrongly flags, and the curves that it moves along.
const EXAMPLES_SHOWN = 3;

// Rows between each stop and the next: those with the label above the axis, and the others below it.
function scoreHistogram(stops, totals) {
  const bars = totals.flatMap((total, side) => {
    const counts = stops.slice(1).map((stop, i) => (i ? stops[i][side + 1] : total) - stop[side + 1]);
    const most = Math.max(1, ...counts);
    return counts.map((count, i) => {
      const height = count && Math.max(1.5, 48 * Math.sqrt(count / most));
      return svg("rect", { class: side ? "dot second" : "dot", x: i + 0.06, width: 0.88, y: side ? 50.5 : 49.5 - height, height });
    });
  });
  return svg("svg", { viewBox: `0 0 ${stops.length - 1} 100`, preserveAspectRatio: "none", "aria-hidden": true }, bars);
}

// The charts, and a function that puts their rings at some counts.
function rankingCharts({ curve, scores }, positives, negatives) {
  if (!curve) return [[muted("There are no curves, since ", positives ? "every" : "no", " row has this label.")], () => {}];
  const onRoc = ([hits, alarms]) => [alarms / negatives, hits / positives];
  const onPrecision = ([hits, alarms]) => [hits / positives, hits + alarms ? hits / (hits + alarms) : 1];
  const base = positives / (positives + negatives);
  // As in average precision, each gain in recall counts at the precision that it ends with.
  const stairs = curve.map(onPrecision).flatMap((point, i, all) => (i ? [[all[i - 1][0], point[1]], point] : [point]));
  const roc = new Chart("ROC", { name: "share of the others wrongly flagged" }, { name: "share caught" })
    .note(`AUC ${figure(scores.auc[0])}`).area(curve.map(onRoc)).line([[0, 0], [1, 1]], "chance");
  const precision = new Chart("Precision and recall", { name: "share caught (recall)" }, { name: "share of flags that are right" })
    .note(`average ${figure(scores.average_precision[0])}`).area(stairs).line([[0, base], [1, base]], "chance");
  let rings = [];
  return [[roc.figure, precision.figure], (counts) => {
    for (const ring of rings) ring.remove();
    rings = [roc.dot(onRoc(counts), "ring", 4.5), precision.dot(onPrecision(counts), "ring", 4.5)];
  }];
}

function thresholdView(curves) {
  const { label, stops } = curves;
  const positives = result.classes[label].support;
  const negatives = result.count - positives;
  const own = stops.findIndex(([threshold]) => threshold === curves.threshold);
  const along = (i) => `${100 * i / (stops.length - 1)}%`;
  const slider = html("input", { type: "range", min: 0, max: stops.length - 1, value: own, "aria-label": "Threshold", oninput: update });
  const [charts, moveRings] = rankingCharts(curves, positives, negatives);
  const veil = html("div", { class: "veil" });
  const value = html("output");
  const outcomes = html("dl", { class: "outcomes" });
  const examples = html("div", { class: "examples" });

  const outcome = (kind, name, count, share) =>
    html("div", { class: kind }, html("dt", {}, name), html("dd", {}, whole(count)), html("dd", { class: "muted" }, share));
  const nearby = (title, rows, kind, count) => html("div", {}, html("h3", {}, title),
    html("ul", { class: "rows" }, rows.slice(0, EXAMPLES_SHOWN).map(([row, score]) => quoted(row, chip(kind, figure(score))))),
    rows.length ? [] : muted(count ? "This page quotes none of them." : "None."));

  function update() {
    const [threshold, hits, alarms] = stops[slider.value];
    value.textContent = slider.ariaValueText = String(Number(threshold.toPrecision(3)));
    veil.style.width = along(slider.value);
    moveRings([hits, alarms]);
    outcomes.replaceChildren(
      outcome("first", "Caught", hits, `${percent(hits, positives)} of ${whole(positives)}`),
      outcome("first pale", "Missed", positives - hits, `${percent(positives - hits, positives)} of ${whole(positives)}`),
      outcome("second", "Wrongly flagged", alarms, hits + alarms ? `${percent(alarms, hits + alarms)} of ${counted(hits + alarms, "flag")}` : "nothing is flagged"),
      outcome("second pale", "Rightly passed", negatives - alarms, `${percent(negatives - alarms, negatives)} of ${whole(negatives)}`));
    examples.replaceChildren(
      nearby("Missed, near the threshold", curves.positives.filter(([, score]) => score <= threshold), "first", positives - hits),
      nearby("Wrongly flagged, near the threshold", curves.negatives.filter(([, score]) => score > threshold).reverse(), "second", alarms));
  }
  update();

  const marks = [0, 0.25, 0.5, 0.75, 1].map((mark) =>
    html("span", { style: `left: ${along(stops.findIndex(([threshold]) => threshold === mark))}` }, String(mark)));
  const reset = () => { slider.value = own; update(); };
  return [
    html("div", { class: "charts leading" },
      html("figure", {},
        html("figcaption", {}, html("h3", {}, "Flag above ", value),
          html("button", { type: "button", onclick: reset }, isBinary || labelsOverlap ? "Model's own" : "Reset")),
        html("div", { class: "histogram" }, scoreHistogram(stops, [positives, negatives]), veil),
        slider, html("div", { class: "marks muted", "aria-hidden": true }, marks),
        html("p", { class: "keys muted" }, key("first", "rows with the label"), key("second", "the others"))),
      outcomes, charts),
    examples];
}

function thresholdCard() {
  const view = html("div");
  const draw = (curves) => view.replaceChildren(...thresholdView(curves));
  const labels = labelChooser("Label", draw);
  // The positive class; of many, the one that the model finds hardest; of several a row, the commonest.
  const rank = ({ label }) => {
    const { support, f1 } = result.classes[label];
    return isBinary ? label : labelsOverlap ? support : support ? -f1 : -2;
  };
  const first = result.curves.reduce((a, b) => (rank(b) > rank(a) ? b : a));
  labels.querySelector("select").value = result.curves.indexOf(first);
  draw(first);
  const section = card("threshold", "What a threshold catches", labels, view);
  if (result.curves.length < data.labels.length)
    view.before(muted(`Only the ${result.curves.length} labels with the most rows are offered.`));
  return section;
}
