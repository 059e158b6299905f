// The run's data, and building blocks. Names reach the page only as text nodes, never as markup.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const genes = data.genes;
const edges = data.tables.edges.columns;
const range = (count) => Array.from({ length: count }, (_, at) => at);
const tone = (sign) => (sign > 0 ? "up" : sign < 0 ? "down" : "none");
const signWord = (sign) => data.signs[tone(sign)] ?? "unknown";
const verb = (sign) => (data.courses && sign ? signWord(sign) : "→");
const spaced = (name) => name.replaceAll("_", " ");
const shortened = (name, most = 22) => (name.length > most ? `${name.slice(0, most - 1)}…` : name);

// How long the names are, such as 5 for symbols and 15 for Ensembl IDs.
const nameLength = genes.slice(0, 100).reduce((sum, name, _, all) => sum + name.length / all.length, 0);

const ranks = [];
for (const step of data.rankSteps) ranks.push((ranks.at(-1) ?? 0) + step);

// Each gene's edges, best first.
const outgoing = genes.map(() => []);
const incoming = genes.map(() => []);
edges.regulator.forEach((gene, edge) => {
  outgoing[gene].push(edge);
  incoming[edges.target[edge]].push(edge);
});

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}
const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function number(value, digits = 4) {
  if (value === null || value === undefined) return "";
  if (typeof value !== "number") return String(value);
  const size = Math.abs(value);
  if (size >= 1e7 || (size && size < 1e-3)) return value.toExponential(digits - 2).replace(".0e", "e");
  return value.toLocaleString("en-US", size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
}

// gene -> its values, or null if the page does not hold them.
function unpack({ width, steps, ranges }) {
  const bytes = (text) => {
    const binary = atob(text), array = new Uint8Array(binary.length);
    for (let at = 0; at < array.length; at++) array[at] = binary.charCodeAt(at);
    return array;
  };
  const levels = bytes(steps), ends = new Float32Array(bytes(ranges).buffer);
  return (gene) => {
    if (2 * gene >= ends.length) return null;
    const low = ends[2 * gene], span = ends[2 * gene + 1] - low;
    return Array.from(levels.subarray(gene * width, (gene + 1) * width), (level) => (level === 255 ? NaN : low + (span * level) / 254));
  };
}

// The rows of a table, by the value in one of its columns.
function rowsBy(table, column) {
  const found = new Map();
  data.tables[table]?.columns[column].forEach((value, row) => {
    if (!found.has(value)) found.set(value, []);
    found.get(value).push(row);
  });
  return found;
}

// What is selected: { gene } or { edge }.
const listeners = [];
let selection = {};
function select(chosen) {
  selection = chosen;
  listeners.forEach((listener) => listener());
}
const geneButton = (gene) => html("button", { class: "gene", onclick: () => select({ gene }) }, genes[gene]);
