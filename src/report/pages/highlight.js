// A text with its words coloured by their attributions. Pointing, or the arrow keys, read out a word's value.
const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(3);
const leaning = (value) => (value < 0 ? "against" : "toward");
const attributedWords = (explanation) => explanation.parts.flat().filter((part) => "attribution" in part);

// Attributions below this are drawn faintly even if they are a text's largest.
const FAINT = 0.02;
const fullStrength = (words) => Math.max(FAINT, ...words.map((word) => Math.abs(word.attribution)));

function highlighted(explanation) {
  const words = attributedWords(explanation);
  const full = fullStrength(words);
  const reading = html("output", { class: "reading" });
  const marks = [];
  let current = -1;

  function read(index) {
    marks[current]?.classList.remove("current");
    current = index;
    marks[current]?.classList.add("current");
    const word = words[current];
    reading.replaceChildren(...(word ? [userText(word.text), " " + signed(word.attribution)] : []));
  }

  function piece(part) {
    if (!("attribution" in part)) return visible(part.text);
    const index = marks.length;
    const share = Math.abs(part.attribution) / full;
    marks.push(html("mark", {
      class: leaning(part.attribution) + (share > 0.25 ? " strong" : ""),
      style: `--strength: ${Math.round(65 * share)}%`,
      onpointerenter: () => read(index),
    }, visible(part.text)));
    return marks[index];
  }

  function step(event) {
    const move = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!move) return;
    event.preventDefault();
    read(Math.min(Math.max(current + move, 0), marks.length - 1));
  }

  return html("div", {
    class: "highlighted", tabindex: 0, role: "group", "aria-label": "The text. Arrow keys step through its words.",
    onkeydown: step, onblur: () => read(-1),
  }, explanation.parts.map((parts) => html("p", { dir: "auto" }, parts.map(piece))), reading);
}
