// What every page shares: its data, the theme button, and ways to build elements that keep text as text.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data")?.textContent ?? "null");

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat());
  return node;
}

// Children that are strings become text nodes, never markup.
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Control characters and direction overrides, spelled out.
const visible = (text) =>
  text.replace(/[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (control) => "\\u" + control.charCodeAt(0).toString(16).padStart(4, "0"));

// Users' text, in its own direction and with no effect on what surrounds it.
const userText = (text) => html("bdi", {}, visible(text));

const systemDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (document.documentElement.dataset.theme ?? (systemDark.matches ? "dark" : "light")) === "dark";

// A canvas must be drawn again after a "themechange" event on the window.
systemDark.addEventListener("change", () => dispatchEvent(new Event("themechange")));
byId("theme").addEventListener("click", () => {
  document.documentElement.dataset.theme = isDark() ? "light" : "dark";
  dispatchEvent(new Event("themechange"));
});
