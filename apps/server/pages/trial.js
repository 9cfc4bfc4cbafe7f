// The server's page: scores follow the typing, and an explanation, which costs far more, follows a pause.
const SCORES_AFTER_MS = 120;
const WORDS_AFTER_MS = 400;

let model = null; // what /info said
let picked = null; // the label that the reader chose to have explained
let pending = new AbortController();

// Addresses are relative, so the page also works behind a proxy's prefix.
async function call(route, body, signal) {
  const key = byId("key").value.trim();
  const response = await fetch(route, {
    method: body ? "POST" : "GET",
    headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
    body: body && JSON.stringify(body),
    signal,
  }).catch(() => Promise.reject(new Error("The server does not answer.")));
  if (response.status === 401) {
    byId("unlock").hidden = false;
    byId("key").focus();
    throw new Error(key ? "That is not the server's key." : "");
  }
  const answer = await response.json().catch(() => ({ error: "the reply is not JSON" }));
  if (answer.error) throw new Error(`Error ${response.status}: ${answer.error}.`);
  return { answer, headers: response.headers };
}

function pause(milliseconds, signal) {
  return new Promise((resolve, reject) => setTimeout(() => (signal.aborted ? reject : resolve)(), milliseconds));
}

// Runs `work` in place of whatever was under way. The server drops a request that is aborted.
async function instead(work) {
  pending.abort();
  const { signal } = (pending = new AbortController());
  byId("problem").textContent = "";
  byId("why").ariaBusy = "true";
  try {
    await work(signal);
    byId("why").ariaBusy = "false";
  } catch (error) {
    if (!signal.aborted) byId("problem").textContent = error.message;
  }
}

function inputs() {
  const texts = byId("paired").checked ? [byId("first"), byId("second")] : [byId("first")];
  return texts.map((area) => area.value.toWellFormed());
}

function scoreRow({ label, score, chosen }, explained) {
  const pick = () => instead((signal) => explain((picked = label), signal));
  return html("label", { class: chosen ? "score chosen" : "score" },
    html("input", { type: "radio", name: "label", checked: label === explained ? "" : undefined, onchange: pick,
      hidden: model.max_explanations ? undefined : "", disabled: model.max_explanations ? undefined : "" }),
    html("span", {}, userText(label)),
    html("span", {}, score.toFixed(3)),
    model.probabilities ? html("span", { class: "track", style: `--share: ${100 * score}%` }) : []);
}

function showScores(scores, explained) {
  if (model.exclusive) scores[0].chosen ??= true;
  const chosen = scores.filter((row) => row.chosen).map((row) => userText(row.label));
  const names = chosen.length ? chosen.flatMap((name) => [", ", name]).slice(1) : ["no label"];
  byId("scores").replaceChildren(...scores.map((row) => scoreRow(row, explained)));
  byId("verdict").replaceChildren(
    ...(scores[0].abstained ? ["The model gives no answer. "] : model.probabilities ? ["The model says ", ...names, ". "] : []),
    scores.length > 1 && model.max_explanations ? "Pick a label to see its words." : "");
}

async function explain(label, signal) {
  const { answer } = await call("explain", { inputs: inputs(), label }, signal);
  byId("explained").textContent = visible(label);
  byId("words").replaceChildren(highlighted(answer));
}

async function tag(signal) {
  const text = inputs()[0];
  byId("entities").hidden = !text.trim();
  if (!text.trim()) return;
  await pause(SCORES_AFTER_MS, signal);
  const { answer } = await call("predict", { inputs: text }, signal);
  const types = [...new Set(Object.values(model.model_type.classifier.id2label).map((name) => name.replace(/^[A-Z][-_]/, "")))];
  byId("entities").replaceChildren(marked(text, answer.map((entity) => ({ ...entity, label: entity.entity_group })), entityLook(types)));
}

async function classify(signal) {
  if (model.per_word) return tag(signal);
  const classes = byId("classes").value.toWellFormed().split("\n").map((name) => name.trim()).filter(Boolean);
  const asksClasses = !byId("zero-shot").hidden;
  if (!inputs().join("").trim() || (asksClasses && !classes.length)) {
    byId("results").hidden = true;
    byId("words").replaceChildren();
    return;
  }
  await pause(SCORES_AFTER_MS, signal);
  const parameters = asksClasses ? { candidate_labels: classes } : undefined;
  const { answer: scores, headers } = await call("predict", { inputs: inputs(), parameters }, signal).catch((error) => {
    if (!signal.aborted) byId("results").hidden = true; // they are another text's
    throw error;
  });
  const label = picked ?? scores[0].label;
  showScores(scores, label);
  byId("cut").hidden = headers.get("x-truncated-inputs") === "0";
  byId("results").hidden = false;
  if (!model.max_explanations) return;
  if (!byId("words").hasChildNodes()) {
    byId("explained").textContent = visible(label);
    byId("words").append(html("p", {}, "Working…"));
  }
  await pause(WORDS_AFTER_MS, signal);
  await explain(label, signal);
}

async function start(signal) {
  model = (await call("info", undefined, signal)).answer;
  const labels = Object.keys(model.model_type.classifier?.id2label ?? {}).length;
  byId("about").replaceChildren(userText(model.model_id),
    labels ? ` · ${model.task} · ${labels} ${labels === 1 ? "label" : "labels"}` : " · zero-shot", ` · ${model.model_dtype}`);
  byId("zero-shot").hidden = labels > 0;
  byId("paired").checked ||= model.text_columns.length === 2;
  byId("pair").hidden = !byId("paired").checked;
  byId("pairing").hidden = model.per_word;
  byId("why").hidden = !model.max_explanations;
  byId("unlock").hidden = true;
  byId("entry").hidden = false;
  byId("first").focus();
  await classify(signal);
}

byId("entry").addEventListener("input", () => {
  byId("pair").hidden = !byId("paired").checked;
  instead(classify);
});
byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  instead(start);
});
instead(start);
