// The attention page: the head view, the model view, and the heads that tie chosen tokens.
const { tokens, layers, heads } = data;
const ROW = 24; // a token's height, as in attention.css
const THUMBNAIL = 88;
const levels = atob(data.weights);
const weight = (layer, head, from, to) =>
  (levels.charCodeAt(((layer * heads + head) * tokens.length + from) * tokens.length + to) / 255) ** 2;

const range = (count) => Array.from({ length: count }, (_, index) => index);
const hue = (head, alpha = 1) => `oklch(${isDark() ? 0.76 : 0.58} 0.17 ${(255 + 137.5 * head) % 360} / ${alpha})`;

// `pinned` tokens were clicked, and `pointed` ones are under the pointer or have the focus.
const view = { layer: 0, heads: new Set(range(heads)), from: [], to: [], pinned: {}, pointed: {} };
const chosen = () => ({ ...view.pinned, ...view.pointed });

// Lines that would be too faint to see are left out, which keeps long texts quick.
function drawHead(context, layer, head, { width, row, strength, faintest, only = {} }) {
  context.strokeStyle = hue(head);
  view.from.forEach((from, left) => {
    if ((only.from ?? from) !== from) return;
    view.to.forEach((to, right) => {
      const alpha = strength * weight(layer, head, from, to);
      if (alpha < faintest || (only.to ?? to) !== to) return;
      context.globalAlpha = alpha;
      context.beginPath();
      context.moveTo(0, (left + 0.5) * row);
      context.lineTo(width, (right + 0.5) * row);
      context.stroke();
    });
  });
}

const rowsShown = () => Math.max(view.from.length, view.to.length);

function drawLines() {
  const canvas = byId("lines");
  const [width, height] = [canvas.clientWidth, rowsShown() * ROW];
  // Browsers limit a canvas's height.
  const scale = Math.min(devicePixelRatio, 8192 / height);
  Object.assign(canvas, { width: width * scale, height: height * scale }).style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(scale, scale);
  context.lineWidth = 2;
  const only = chosen();
  const isolated = Object.keys(only).length > 0;
  const strength = isolated ? 1 : view.heads.size ** -0.5;
  for (const head of view.heads)
    drawHead(context, view.layer, head, { width, row: ROW, strength, faintest: isolated ? 0.005 : 0.015, only });
}

function drawGrid() {
  byId("grid").querySelectorAll("canvas").forEach((canvas, index) => {
    const context = canvas.getContext("2d");
    context.reset();
    const row = THUMBNAIL / rowsShown();
    context.lineWidth = Math.min(2.5, Math.max(row, 1));
    drawHead(context, Math.floor(index / heads), index % heads, { width: THUMBNAIL, row, strength: 1, faintest: 0.06 });
  });
}

// Behind each token opposite a chosen one, a stripe for each head.
function stripes(from, to) {
  if (from === undefined || to === undefined) return "";
  const share = 100 / view.heads.size;
  const stops = [...view.heads].sort((a, b) => a - b).map((head, index) =>
    `${hue(head, 0.8 * weight(view.layer, head, from, to))} ${index * share}% ${(index + 1) * share}%`);
  return stops.length > 0 ? `linear-gradient(to right, ${stops})` : "";
}

function markTokens() {
  const only = chosen();
  for (const side of ["from", "to"]) {
    view[side].forEach((token, index) => {
      const button = byId(side).children[index];
      const link = { ...only, [side]: token };
      button.style.background = side in only ? "" : stripes(link.from, link.to);
      button.setAttribute("aria-pressed", view.pinned[side] === token);
    });
  }
}

// With one token chosen, its strongest links in the heads on view; with two, the heads that tie them most.
function listStrongest() {
  const only = chosen();
  const both = "from" in only && "to" in only;
  if (!("from" in only || "to" in only)) {
    return byId("strongest").replaceChildren(html("p", { class: "muted" },
      "Point at a token to isolate it. Choose one on each side to find the heads that tie them. Double-click a head to see it alone."));
  }
  const links = [];
  for (const layer of both ? range(layers) : [view.layer])
    for (const head of both ? range(heads) : view.heads)
      for (const from of "from" in only ? [only.from] : view.from)
        for (const to of "to" in only ? [only.to] : view.to) links.push({ layer, head, from, to, value: weight(layer, head, from, to) });
  const name = (token) => (token === undefined ? "any" : userText(tokens[token].text));
  byId("strongest").replaceChildren(
    html("p", {}, name(only.from), " → ", name(only.to), html("span", { class: "muted" }, both ? ", in every layer" : `, in layer ${view.layer}`)),
    ...links.sort((a, b) => b.value - a.value).slice(0, 5).map(({ layer, head, from, to, value }, index) =>
      html("button", { type: "button", style: `--head: ${hue(head)}`, onclick: () => openListed(layer, head, index) },
        both ? `layer ${layer}` : name("from" in only ? to : from), `, head ${head}: ${Math.round(100 * value)}%`)));
}

function update() {
  byId("layer").value = view.layer;
  byId("heads").querySelectorAll("[aria-pressed]").forEach((button, head) => {
    button.setAttribute("aria-pressed", view.heads.has(head));
    button.style.setProperty("--head", hue(head));
  });
  byId("grid").querySelectorAll("button").forEach((button, index) =>
    button.setAttribute("aria-current", Math.floor(index / heads) === view.layer && view.heads.has(index % heads)));
  markTokens();
  drawLines();
  listStrongest();
}

function change(fields) {
  Object.assign(view, fields);
  update();
}

function openHead(layer, head) {
  change({ layer, heads: new Set([head]) });
  const { top } = byId("head-view").getBoundingClientRect();
  if (top < 0) byId("head-view").scrollIntoView();
}

// The list is drawn anew, which would lose the focus.
function openListed(layer, head, index) {
  change({ layer, heads: new Set([head]) });
  byId("strongest").querySelectorAll("button")[Object.keys(chosen()).length === 2 ? index : 0]?.focus({ preventScroll: true });
}

// The group is one stop for Tab, and the arrow keys move within it.
function fillGroup(group, children, columns = 1) {
  group.replaceChildren(...children);
  const buttons = [...group.querySelectorAll("button")];
  buttons.forEach((button, index) => (button.tabIndex = index === 0 ? 0 : -1));
  group.onkeydown = (event) => {
    const move = { ArrowDown: columns, ArrowUp: -columns, ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const next = buttons[buttons.indexOf(event.target) + move];
    if (!next) return;
    event.preventDefault();
    for (const button of buttons) button.tabIndex = button === next ? 0 : -1;
    next.focus();
  };
}

function tokenButton(side, token) {
  const point = () => change({ pointed: { [side]: token } });
  const leave = () => Object.keys(view.pointed).length > 0 && change({ pointed: {} });
  function pin() {
    const { [side]: before, ...others } = view.pinned;
    change({ pinned: before === token ? others : { ...others, [side]: token }, pointed: {} });
  }
  const { text, spelling, special } = tokens[token];
  return html("button", {
    type: "button", class: special ? "special" : undefined, title: visible(spelling),
    onpointerenter: point, onfocus: point, onpointerleave: leave, onblur: leave, onclick: pin,
  }, userText(text));
}

function applyFilter() {
  const sides = byId("filter").value;
  ["from", "to"].forEach((side, index) => {
    view[side] = range(tokens.length).filter((token) => !sides || tokens[token].side === Number(sides[index]));
    fillGroup(byId(side), view[side].map((token) => tokenButton(side, token)));
  });
  change({ pinned: {}, pointed: {} });
  drawGrid();
}

function toggleHead(head, event) {
  if (event.shiftKey) return openHead(view.layer, head);
  if (!view.heads.delete(head)) view.heads.add(head);
  update();
}

byId("about").append(userText(data.model), ` · ${layers} layers of ${heads} heads · ${tokens.length} tokens`,
  data.truncated ? html("span", { class: "warning" }, " · the text was cut to the length limit") : "");
byId("layer").append(...range(layers).map((layer) => html("option", {}, String(layer))));
byId("layer").onchange = (event) => change({ layer: Number(event.target.value) });
byId("pair").hidden = !tokens.some((token) => token.side === 1);
byId("filter").onchange = applyFilter;
fillGroup(byId("heads"), [
  ...range(heads).map((head) => html("button", {
    type: "button", "aria-label": `Head ${head}`, "aria-pressed": true,
    onclick: (event) => toggleHead(head, event), ondblclick: () => openHead(view.layer, head),
  }, String(head))),
  html("button", { type: "button", onclick: () => change({ heads: new Set(range(heads)) }) }, "All"),
]);
byId("grid").style.setProperty("--heads", heads);
fillGroup(byId("grid"), [
  ...["", ...range(heads)].map((head) => html("span", {}, String(head))),
  ...range(layers).flatMap((layer) => [
    html("span", {}, String(layer)),
    ...range(heads).map((head) =>
      html("button", { type: "button", "aria-label": `Layer ${layer}, head ${head}`, onclick: () => openHead(layer, head) },
        html("canvas", { width: THUMBNAIL, height: THUMBNAIL }))),
  ]),
], heads);
addEventListener("keydown", (event) => event.key === "Escape" && change({ pinned: {}, pointed: {} }));
addEventListener("resize", drawLines);
addEventListener("themechange", () => {
  update();
  drawGrid();
});
applyFilter();
