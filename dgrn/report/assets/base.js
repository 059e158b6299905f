// The run's data, and building blocks. Names reach the page only as text nodes, never as markup.

const $ = (id) => document.getElementById(id);
const range = (count) => Array.from({ length: count }, (_, at) => at);

function bytes(text) {
  const binary = atob(text), array = new Uint8Array(binary.length);
  for (let at = 0; at < array.length; at++) array[at] = binary.charCodeAt(at);
  return array;
}

const data = await new Response(new Blob([bytes($("data").textContent)]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
const { genes, tables } = data;
for (const table of Object.values(tables)) {
  table.values = Object.fromEntries(table.columns.map(({ name, values }) => [name, values]));
  table.count = table.columns[0].values.length;
}
const edges = tables.edges.values;
const geneAt = new Map(genes.map((name, gene) => [name, gene]));

const tone = (sign) => (sign > 0 ? "up" : sign < 0 ? "down" : "none");
const shortened = (name, most = 22) => (name.length > most ? `${name.slice(0, most - 1)}…` : name);
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const listed = (parts) => parts.flatMap((part, at) => (at ? [", ", part] : [part]));
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

// An edge's share of the one scale on which all are drawn, and whether it is drawn as a finding.
const strength = (edge) => Math.min(1, Math.max(0, edges[data.strength.column][edge] / data.strength.full));
const doubted = (edge) => edges.believed?.[edge] === false;

// The rows of a table, by the gene or the value in one of its columns.
function rowsBy(table, column) {
  const found = new Map();
  tables[table]?.values[column].forEach((value, row) => {
    if (!found.has(value)) found.set(value, []);
    found.get(value).push(row);
  });
  return (value) => found.get(value) ?? [];
}

// A gene's edges as a "regulator" or as a "target", best first. They stop where the page would skip a better one.
const heldAt = { regulator: rowsBy("edges", "regulator"), target: rowsBy("edges", "target") };
const edgesOf = (gene, end) => heldAt[end](gene).slice(0, data.unbroken[end][gene]);
const edgeBetween = (regulator, target) => heldAt.target(target).find((edge) => edges.regulator[edge] === regulator);

// How many such edges the whole run has. Every count on the page comes from here.
const countOf = (gene, end, believed = false) =>
  tables.genes.values[(believed ? "believed_" : "") + (end === "regulator" ? "targets" : "regulators")]?.[gene];

function build(node, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child));
  return node;
}
const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const fill = (node, ...children) => build((node.replaceChildren(), node), {}, children);
const button = (text, onclick, attributes = {}) => html("button", { type: "button", onclick, ...attributes }, text);
const hint = (...text) => html("p", { class: "hint" }, text);

function number(value, digits = 3) {
  if (value === null || value === undefined) return "";
  const size = Math.abs(value);
  if (size >= 1e7 || (size && size < 1e-3)) return value.toExponential(1).replace(".0e", "e");
  return value.toLocaleString("en-US", size >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
}

// gene -> its values, or null if the page does not hold them.
function unpack({ width, genes: held, steps, ranges }) {
  const levels = bytes(steps), ends = new Float32Array(bytes(ranges).buffer), rows = new Map(held.map((gene, row) => [gene, row]));
  return (gene) => {
    if (!rows.has(gene)) return null;
    const row = rows.get(gene), low = ends[2 * row], span = ends[2 * row + 1] - low;
    return Array.from(levels.subarray(row * width, (row + 1) * width), (level) => (level === 255 ? NaN : low + (span * level) / 254));
  };
}
