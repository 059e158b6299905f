// A table that sorts, filters and pages. Only the rows in view are in the document.

const GENE_COLUMNS = ["regulator", "target", "gene"];
const collator = new Intl.Collator("en", { numeric: true });
const lowerGenes = genes.map((name) => name.toLowerCase());
let alphabetical;

function sortKeys(name, values) {
  if (!GENE_COLUMNS.includes(name)) return values;
  if (!alphabetical) {
    alphabetical = [];
    range(genes.length).sort((a, b) => collator.compare(genes[a], genes[b])).forEach((gene, at) => (alphabetical[gene] = at));
  }
  return values.map((gene) => alphabetical[gene]);
}

// pick(row) is what a click selects; onPage(rows) hears of the rows in view.
function table(section, { columns, total }, { size = 10, pick, onPage, partial }) {
  const names = Object.keys(columns), count = columns[names[0]].length;
  const numeric = (name) => !GENE_COLUMNS.includes(name) && name !== "sign" && columns[name].some((value) => typeof value === "number");
  const kinds = names.map((name) => (numeric(name) ? "number" : null));
  const searched = names.filter((name, at) => !kinds[at] && name !== "sign");
  const body = html("tbody"), status = html("span", { class: "hint" });
  let order = range(count), shown = order, start = 0;

  function cell(name, value) {
    if (GENE_COLUMNS.includes(name)) return genes[value];
    return name === "sign" ? html("span", { class: `toned ${tone(value)}` }, signWord(value)) : number(value);
  }

  function draw() {
    const rows = shown.slice(start, start + size);
    body.replaceChildren(...rows.map((row) => {
      const choose = () => select(pick(row));
      const events = pick ? { tabindex: 0, onclick: choose, onkeydown: (event) => event.key === "Enter" && choose() } : {};
      return html("tr", events, names.map((name, at) => html("td", { class: kinds[at] }, cell(name, columns[name][row]))));
    }));
    const span = rows.length ? `${number(start + 1)}–${number(start + rows.length)} of ${number(shown.length)}` : "No rows";
    status.textContent = count < total ? `${span}. ${partial ?? `This page holds the first ${number(count)} of ${number(total)} rows.`}` : span;
    previous.disabled = start === 0;
    next.disabled = start + size >= shown.length;
    mark();
    onPage?.(rows);
  }

  function mark() {
    const chosen = (row) => Boolean(pick) && JSON.stringify(pick(row)) === JSON.stringify(selection);
    [...body.rows].forEach((line, at) => line.classList.toggle("chosen", chosen(shown[start + at])));
  }

  // A row stays if each word typed is in one of its names. A word that is a whole gene name means that gene alone.
  function filter() {
    shown = order;
    for (const word of input.value.toLowerCase().split(/\s+/).filter(Boolean)) {
      const whole = lowerGenes.includes(word), fits = lowerGenes.map((name) => (whole ? name === word : name.includes(word)));
      const holds = (name, value) => (GENE_COLUMNS.includes(name) ? fits[value] : String(value).toLowerCase().includes(word));
      shown = shown.filter((row) => searched.some((name) => holds(name, columns[name][row])));
    }
    start = 0;
    draw();
  }

  function sort(at) {
    const current = heads[at].getAttribute("aria-sort"), keys = sortKeys(names[at], columns[names[at]]);
    const falling = current ? current === "ascending" : Boolean(kinds[at]) && !/^(rank|group|[pq]_.*|.*error)$/.test(names[at]);
    const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[at].setAttribute("aria-sort", falling ? "descending" : "ascending");
    order = range(count).sort((a, b) => {
      const missing = (keys[a] === null) - (keys[b] === null);
      return missing || (keys[a] === null ? 0 : (falling ? -1 : 1) * compare(keys[a], keys[b]));
    });
    filter();
  }

  const turn = (rows) => () => {
    start += rows;
    draw();
  };
  const previous = html("button", { onclick: turn(-size) }, "Previous"), next = html("button", { onclick: turn(size) }, "Next");
  const heads = names.map((name, at) => html("th", { class: kinds[at], onclick: () => sort(at) }, html("button", {}, spaced(name))));
  const input = html("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${spaced(section.id)}`, oninput: filter });
  section.querySelector(".bar").append(input);
  section.append(
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, heads)), body)),
    html("div", { class: "bar pager" }, status, html("div", { class: "choices" }, previous, next)));
  listeners.push(mark);
  draw();
}
