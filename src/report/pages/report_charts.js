// Charts in SVG: axes with round ticks, and the marks that go on them.
const CHART = { width: 320, height: 220, left: 44, right: 12, top: 8, bottom: 36 };

// The least and the most of `values`, never equal.
function extent(values) {
  const known = values.filter(Number.isFinite);
  if (!known.length) return [0, 1];
  const [low, high] = [Math.min(...known), Math.max(...known)];
  return low < high ? [low, high] : [low - (Math.abs(low) || 1) / 10, low + (Math.abs(low) || 1) / 10];
}

function padded([low, high]) {
  return [low - (high - low) / 20, high + (high - low) / 20];
}

function ticks([low, high], least = 0) {
  const rough = Math.max((high - low) / 6, least);
  const step = [1, 2, 5, 10].map((unit) => unit * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough * 0.999);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(10)));
}

function tickText(value) {
  if (value !== 0 && Math.abs(value) < 0.005) return value.toExponential();
  return Math.abs(value) < 1e4 ? String(value) : value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 });
}

// An axis has a `name`, a `range` that is 0 to 1 unless given, and optionally the `least` step between ticks.
class Chart {
  constructor(title, across, up) {
    const { width, height, left, right, top, bottom } = CHART;
    const scale = ([low, high], from, to) => (value) => +(from + (value - low) / (high - low) * (to - from)).toFixed(2);
    const [xs, ys] = [across.range ?? [0, 1], up.range ?? [0, 1]];
    this.x = scale(xs, left, width - right);
    this.y = scale(ys, height - bottom, top);
    const middle = (height - bottom + top) / 2;
    this.plot = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${title}: ${up.name ?? title} by ${across.name}` },
      ticks(ys, up.least).flatMap((tick) => [
        svg("line", { class: "rule", x1: left, x2: width - right, y1: this.y(tick), y2: this.y(tick) }),
        svg("text", { x: left - 6, y: this.y(tick) + 3.5, "text-anchor": "end" }, tickText(tick))]),
      ticks(xs, across.least).map((tick) => svg("text", { x: this.x(tick), y: height - bottom + 15 }, tickText(tick))),
      svg("text", { x: (left + width - right) / 2, y: height - 3 }, across.name),
      svg("text", { transform: `translate(10 ${middle}) rotate(-90)` }, up.name ?? ""));
    this.caption = html("figcaption", {}, html("h3", {}, title));
    this.figure = html("figure", {}, this.caption, this.plot);
  }

  note(...children) {
    this.caption.append(html("span", { class: "muted" }, ...children));
    return this;
  }

  add(tag, attributes, tip) {
    return this.plot.appendChild(svg(tag, attributes, tip ? svg("title", {}, tip) : []));
  }

  line(points, kind) {
    const known = points.filter((point) => point.every(Number.isFinite));
    this.add("polyline", { class: kind, points: known.map(([x, y]) => `${this.x(x)},${this.y(y)}`).join(" ") });
    return this;
  }

  // A line from left to right, shaded down to the axis.
  area(points) {
    return this.line([[points[0][0], 0], ...points, [points.at(-1)[0], 0]], "shade").line(points, "line");
  }

  dot([x, y], kind, radius, tip) {
    return this.add("circle", { class: kind, cx: this.x(x), cy: this.y(y), r: radius }, tip);
  }

  bar(from, to, value, tip) {
    const [x, y] = [this.x(from), this.y(value)];
    this.add("rect", { class: "dot", x: x + 0.5, y, width: this.x(to) - x - 1, height: this.y(0) - y }, tip);
  }
}
