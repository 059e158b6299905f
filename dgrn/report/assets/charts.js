// Small charts: points and lines on two axes, and bars.

function axis(values, from, to, count) {
  const known = values.filter(Number.isFinite);
  let low = known.reduce((a, b) => Math.min(a, b), Infinity), high = known.reduce((a, b) => Math.max(a, b), -Infinity);
  if (!known.length) low = high = 0;
  const margin = (high - low) * 0.05 || Math.abs(high) * 0.1 || 1;
  low -= margin;
  high += margin;
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = power * [1, 2, 5, 10].find((each) => (high - low) / (each * power) <= count + 1);
  const first = Math.ceil(low / step);
  return {
    ticks: range(Math.floor(high / step) - first + 1).map((at) => (first + at) * step + 0),
    place: (value) => from + ((value - low) / (high - low)) * (to - from),
  };
}

// A layer is { x, y, tone } with either line (its classes) or radius, and optionally a title for each point.
function chart(layers, { width = 358, height = 220, xLabel, yLabel, bare = false, whole = false, yTick = number }) {
  const left = bare ? 2 : yLabel ? 54 : 40, bottom = height - (bare ? 2 : xLabel ? 32 : 18);
  const x = axis(layers.flatMap((layer) => layer.x), left, width - 4, width > 250 ? 6 : 3);
  const y = axis(layers.flatMap((layer) => layer.y), bottom, 4, height > 160 ? 5 : 3);
  const label = (attributes, text) => svg("text", { "text-anchor": "middle", ...attributes }, text);
  const parts = [svg("line", { class: "grid", x1: left, x2: width, y1: bottom, y2: bottom })];
  for (const tick of bare ? [] : y.ticks) {
    parts.push(svg("line", { class: "grid", x1: left, x2: width, y1: y.place(tick), y2: y.place(tick) }));
    parts.push(label({ x: left - 5, y: y.place(tick) + 3, "text-anchor": "end" }, yTick(tick, 3)));
  }
  for (const tick of bare ? [] : x.ticks.filter((each) => !whole || Number.isInteger(each))) {
    parts.push(label({ x: x.place(tick), y: bottom + 13 }, number(tick)));
  }
  if (xLabel) parts.push(label({ x: (left + width) / 2, y: height - 3 }, xLabel));
  if (yLabel) parts.push(label({ transform: `translate(9 ${bottom / 2}) rotate(-90)` }, yLabel));
  for (const layer of layers) {
    const known = range(layer.x.length).filter((at) => Number.isFinite(layer.x[at] + layer.y[at]));
    const place = (at) => [x.place(layer.x[at]).toFixed(1), y.place(layer.y[at]).toFixed(1)];
    if (layer.line !== undefined) {
      parts.push(svg("polyline", { class: `line ${layer.line} ${layer.tone}`, points: known.map(place).join(" ") }));
      continue;
    }
    for (const at of known) {
      const [cx, cy] = place(at);
      parts.push(svg("circle", { class: layer.tone, cx, cy, r: layer.radius }, layer.title && svg("title", {}, layer.title(at))));
    }
  }
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": yLabel }, parts);
}

const figure = (title, ...children) => html("figure", {}, html("h3", {}, title), ...children);
const hint = (text) => html("p", { class: "hint" }, text);
const legend = (keys) => html("div", { class: "bar hint" }, keys.map(([kind, name]) => html("span", { class: `key ${kind}` }, name)));

// A row is { name, parts: [[tone, size], ...], pick, chosen }.
function bars(title, rows, longest = 0) {
  const total = (row) => row.parts.reduce((sum, [, size]) => sum + size, 0);
  longest ||= Math.max(...rows.map(total)) || 1;
  const line = (row) =>
    html("button", { class: row.chosen ? "chosen" : null, title: row.name, onclick: row.pick },
      html("span", {}, row.name),
      html("span", { class: "track" }, row.parts.map(([kind, size]) => html("i", { class: kind, style: `width: ${(100 * size) / longest}%` }))),
      html("span", {}, number(total(row), total(row) < 1 ? 2 : 3)));
  return figure(title, rows.length ? html("div", { class: "bars" }, rows.map(line)) : hint("None."));
}
