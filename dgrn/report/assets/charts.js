// Charts: panels of points and lines that share their axes, bars on a stated scale, ranges, and a heat map.

const LETTER = 6.3; // a generous width of one character of a chart's text
const GROUP_TONES = ["first", "second", "third", "plain", "up", "down"];
const groupTone = (at) => GROUP_TONES[at % GROUP_TONES.length];
const text = (x, y, words, attributes = {}) => svg("text", { x, y, ...attributes }, words);
const canvas = (width, height, label, ...parts) =>
  svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, style: `max-width: ${width}px`, role: "img", "aria-label": label }, parts);

// About `count` round ticks over these values, and place(value, from, to).
function axis(values, count) {
  const known = values.filter(Number.isFinite);
  let low = known.reduce((a, b) => Math.min(a, b), Infinity), high = known.reduce((a, b) => Math.max(a, b), -Infinity);
  if (!known.length) low = high = 0;
  const margin = (high - low) * 0.05 || Math.abs(high) * 0.1 || 1;
  [low, high] = [low - margin, high + margin];
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = power * [1, 2, 5, 10].find((each) => (high - low) / (each * power) <= count + 1);
  const first = Math.ceil(low / step);
  return {
    ticks: range(Math.floor(high / step) - first + 1).map((at) => [(first + at) * step, number((first + at) * step + 0, 4)]),
    place: (value, from, to) => from + ((value - low) / (high - low)) * (to - from),
  };
}

// A key is { name, tone } with a line (its classes, perhaps a `size`) or else a dot. It is drawn so that it is saved too.
function legend(keys, width, top) {
  let x = 4, y = top + 12;
  const parts = keys.map(({ name, tone: kind, line, size, dot = "" }) => {
    const length = 30 + LETTER * name.length;
    if (x > 4 && x + length > width) [x, y] = [4, y + 16];
    const mark = line === undefined ? svg("circle", { class: `mark ${dot} ${kind}`, cx: x + 10, cy: y - 4, r: 3.5 })
      : svg("path", { class: `line ${line} ${kind}`, style: size && `stroke-width: ${size}`, d: `M${x} ${y - 4}h15` });
    x += length;
    return [mark, text(x - length + 20, y, name)];
  });
  return { height: keys.length ? y + 6 - top : 0, group: svg("g", { class: "legend" }, parts) };
}

// A panel is { title, layers }; a layer is { x, y, tone } with a line (its classes) or a radius, and perhaps title(point).
// All panels have one scale. `spans` are values that the y axis must include, and `names` stand at x = 0, 1...
function panels(list, { width, height = 190, across = Math.min(list.length, 2), xLabel, yLabel, keys = [], spans = [], names, whole }) {
  const all = list.flatMap(({ layers }) => layers), titled = list.some(({ title }) => title) ? 17 : 5;
  const y = axis([...spans, ...all.flatMap((layer) => layer.y)], height > 140 ? 5 : 3);
  const left = 24 + LETTER * Math.max(...y.ticks.map(([, words]) => words.length)), step = (width - left + 10) / across;
  const x = axis([...(names ? [-0.45, names.length - 0.55] : []), ...all.flatMap((layer) => layer.x)], step > 230 ? 5 : 2);
  const xTicks = names ? names.map((name, at) => [at, name]) : x.ticks.filter(([tick]) => !whole || Number.isInteger(tick));
  const drawn = list.map(({ title, name, layers }, at) => {
    const from = left + (at % across) * step, to = from + step - 14, top = Math.floor(at / across) * height + titled, bottom = top + height - titled - 20;
    const px = (value) => x.place(value, from, to).toFixed(1), py = (value) => y.place(value, bottom, top).toFixed(1);
    const marks = (layer) => {
      const known = range(layer.x.length).filter((point) => Number.isFinite(layer.x[point] + layer.y[point]));
      if (layer.line !== undefined) {
        return svg("polyline", { class: `line ${layer.line} ${layer.tone}`, points: known.map((k) => `${px(layer.x[k])},${py(layer.y[k])}`).join(" ") });
      }
      return known.map((k) => svg("circle", { class: `point ${layer.dot ?? ""} ${layer.tone}`, cx: px(layer.x[k]), cy: py(layer.y[k]), r: layer.radius },
        layer.title && svg("title", {}, layer.title(k))));
    };
    return svg("g", { class: "panel" },
      title && [text(from, top - 5, title, { class: "title" }), name && svg("title", {}, name)],
      y.ticks.map(([tick, words]) => [
        svg("line", { class: "grid", x1: from, x2: to, y1: py(tick), y2: py(tick) }),
        at % across === 0 && text(from - 5, +py(tick) + 3, words, { "text-anchor": "end" })]),
      xTicks.map(([tick, words]) => text(px(tick), bottom + 13, words, { "text-anchor": "middle" })),
      layers.map(marks));
  });
  const bottom = Math.ceil(list.length / across) * height, middle = { class: "label", "text-anchor": "middle" };
  const key = legend(keys, width, bottom + (xLabel ? 16 : 0));
  return canvas(width, bottom + (xLabel ? 16 : 0) + key.height, `${yLabel} by ${xLabel ?? "condition"}`, drawn, key.group,
    xLabel && text((left + width) / 2, bottom + 10, xLabel, middle),
    text(0, 0, yLabel, { ...middle, transform: `translate(11 ${bottom / 2 - 6}) rotate(-90)` }));
}

// A row is { name, pick, line: [from, to], tone, dots: [[value, tone], ...] }, all on one axis that includes `spans`.
function ranges(rows, { width, xLabel, keys = [], spans = [0] }) {
  const most = Math.floor((0.45 * width) / LETTER), label = ({ name }) => shortened(name, most);
  const left = 12 + LETTER * 1.15 * Math.max(...rows.map((row) => label(row).length)), bottom = 19 * rows.length + 4;
  const x = axis([...spans, ...rows.flatMap(({ line, dots }) => [...line, ...dots.map(([value]) => value)])], width > 500 ? 7 : 3);
  const px = (value) => x.place(value, left, width - 10).toFixed(1), key = legend(keys, width, bottom + 32);
  return canvas(width, bottom + 32 + key.height, xLabel, key.group,
    x.ticks.map(([tick, words]) => [svg("line", { class: tick ? "grid" : "grid zero", x1: px(tick), x2: px(tick), y1: 0, y2: bottom }),
      text(px(tick), bottom + 13, words, { "text-anchor": "middle" })]),
    text(width - 10, bottom + 28, xLabel, { class: "label", "text-anchor": "end" }),
    rows.map((row, at) => svg("g", { class: "row", onclick: row.pick },
      text(left - 8, 19 * at + 15, label(row), { class: "name", "text-anchor": "end" }),
      svg("path", { class: `line span ${row.tone}`, d: `M${px(row.line[0])} ${19 * at + 11}H${px(row.line[1])}` }),
      row.dots.map(([value, kind]) => svg("circle", { class: `point solid ${kind}`, cx: px(value), cy: 19 * at + 11, r: 4.2 })))));
}

// Rows are { name, values, pick }, all on one scale of colour. `group` gives each column's place in `names`.
function heatMap(rows, { width, names, group, title }) {
  const left = 10 + LETTER * 1.15 * Math.max(...rows.map(({ name }) => shortened(name, 16).length));
  const sizes = rows.flatMap(({ values }) => values.map(Math.abs)).filter(Number.isFinite).sort((a, b) => a - b);
  const full = Number((sizes[Math.floor(0.97 * (sizes.length - 1))] || 1).toPrecision(2)), gap = 6;
  const step = (width - left - gap * (names.length - 1)) / group.length, place = (column) => left + column * step + gap * group[column];
  const tile = (x, y, size, value, words) => svg("rect", {
    class: `tile ${value > 0 ? "second" : "first"}`, x: x.toFixed(2), y, width: size.toFixed(2), height: 15, "fill-opacity": Math.min(1, Math.abs(value || 0) / full).toFixed(2),
  }, words && svg("title", {}, words));
  const bottom = 17 * rows.length + 20;
  return canvas(width, bottom + 26, "Activity of the drivers in each sample",
    names.map((name, at) => group.includes(at) &&
      text(place(group.indexOf(at)), 12, shortened(name, Math.max(4, (step * group.filter((each) => each === at).length) / LETTER)), { class: "title" })),
    rows.map(({ name, values, pick }, at) => svg("g", { class: "row", onclick: pick },
      text(left - 8, 17 * at + 29, shortened(name, 16), { class: "name", "text-anchor": "end" }),
      values.map((value, column) => tile(place(column), 17 * at + 18, step, value, `${name}, ${title(column)}: ${number(value, 2)}`)))),
    text(width - 196, bottom + 18, `lower, −${full}`, { "text-anchor": "end" }),
    range(11).map((at) => tile(width - 190 + 10 * at, bottom + 6, 10, (full * (at - 5)) / 5)),
    text(width - 74, bottom + 18, `+${full}, higher`));
}

const figure = (title, picture, ...notes) =>
  html("figure", {}, html("figcaption", {}, html("h3", {}, title), saveButtons(picture, title)), picture, notes);

// A row is { name, share (of the full length), value, tone, faint, pick }.
const bars = (rows) => html("div", { class: "bars" }, rows.map((row) =>
  html("button", { type: "button", class: row.faint ? "faint" : null, title: row.name, onclick: row.pick },
    html("span", {}, row.name),
    html("span", { class: "track" }, html("i", { class: row.tone, style: `width: ${100 * row.share}%` })),
    html("span", {}, number(row.value, row.value < 1 ? 2 : 3)))));
