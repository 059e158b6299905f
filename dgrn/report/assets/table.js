// A table that sorts, filters, pages and explains its columns. Only the rows in view are in the document.

const collator = new Intl.Collator("en", { numeric: true });
const narrow = matchMedia("(max-width: 1050px)");
const SMALL_IS_BEST = /^(rank|group|time|(ot_|ode_)?([pq]_.*|rank)|.*_q|.*error)$/;

const statusWords = (value) => (value ?? "").split(" ").filter(Boolean);
const badge = (word) => html("span", { class: `badge ${word === "ok" ? "good" : "warn"}`, title: data.statuses[word] }, word.replaceAll("_", " "));

function cell(table, column, row) {
  const text = cellText(table, column, row), value = column.values[row];
  if (column.kind === "status") return statusWords(value).map(badge);
  if (column.kind === "sign") return html("span", { class: `toned ${tone(value)}` }, text);
  if (column.kind === "direction") return html("span", { class: `toned way ${value > 0 ? "second" : "first"}` }, text);
  return text;
}

// What these columns mean, and each status that stands in them.
function glossary(columns, open = false) {
  const entry = (term, meaning) => html("div", {}, html("dt", {}, term), html("dd", {}, meaning));
  const statuses = ({ kind, values }) => (kind === "status" ? [...new Set([...new Set(values)].flatMap(statusWords))].sort() : []);
  return html("details", { class: "glossary", open: open ? "" : null }, html("summary", {}, "What these mean"),
    html("dl", {}, columns.map((column) => [entry(column.label, column.meaning), statuses(column).map((word) => entry(badge(word), data.statuses[word]))])));
}

// `rows` are those to show; without them the table has a filter of its own, over `among` or all. pick(row) is what a
// click selects, faint(row) marks a row as no finding, and onPage(rows) hears of the rows in view.
function addTable(place, table, { size = 10, among = range(table.count), rows, pick, faint, onPage }) {
  const head = html("tr"), body = html("tbody"), words = html("div"), status = html("span", { class: "hint status", role: "status" });
  const problem = html("p", { class: "problem", role: "status" });
  let chosen = rows ?? among, shown = chosen, start = 0, sorting = null, everything = false, note = "";
  const columns = () => table.columns.filter(({ main }) => main || everything);
  const kindOf = ({ kind }) => (kind === "number" ? "number" : null);

  function drawHead() {
    fill(head, columns().map((column) => html("th", { class: kindOf(column), scope: "col", title: column.meaning },
      button(column.label, (event) => sortBy(column, event.target.parentNode)))));
    fill(words, glossary(columns(), words.firstChild?.open ?? !narrow.matches));
  }

  // The keyboard reaches a row through one ordinary button. A drag that selects text is no click.
  function line(row) {
    const first = columns().find(({ kind }) => kind === "gene");
    const content = (column) => (pick && column === first ? button(cell(table, column, row), null, { class: "gene" }) : cell(table, column, row));
    const onclick = pick && ((event) => (event.target.matches("button") || getSelection().isCollapsed) && select(pick(row)));
    return html("tr", { onclick, class: [pick && "pick", faint?.(row) && "faint"].filter(Boolean).join(" ") },
      columns().map((column) => html("td", { class: kindOf(column) ?? column.name }, content(column))));
  }

  function draw() {
    const visible = shown.slice(start, start + size);
    fill(body, visible.map(line));
    const span = visible.length ? `${number(start + 1)}–${number(start + visible.length)} of ${number(shown.length)}` : "No rows";
    const partial = !rows && table.count < table.total ? `This page holds the first ${number(table.count)} of ${number(table.total)} rows.` : note;
    status.textContent = partial ? `${span}. ${partial}` : span;
    previous.setAttribute("aria-disabled", start === 0);
    next.setAttribute("aria-disabled", start + size >= shown.length);
    mark();
    onPage?.(visible);
  }

  const mark = () => pick && [...body.rows].forEach((each, at) => each.classList.toggle("chosen", isSelected(pick(shown[start + at]))));

  function show(these, remark = "") {
    [chosen, shown, start, note] = [these, these, 0, remark];
    if (sorting) {
      const { column: { kind, values }, falling } = sorting;
      const compare = kind === "gene" ? (a, b) => collator.compare(genes[a], genes[b]) : ["text", "status"].includes(kind) ? collator.compare : (a, b) => a - b;
      shown = [...these].sort((a, b) =>
        values[a] === null || values[b] === null ? (values[a] === null) - (values[b] === null) : (falling ? -1 : 1) * compare(values[a], values[b]));
    }
    draw();
  }

  function sortBy(column, heading) {
    const falling = sorting?.column === column ? !sorting.falling : ["number", "flag"].includes(column.kind) && !SMALL_IS_BEST.test(column.name);
    sorting = { column, falling };
    for (const each of head.children) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", falling ? "descending" : "ascending");
    show(chosen, note);
  }

  function filter() {
    const { tests, wanted, problems } = parseQuery(input.value, table), ends = table.columns.filter(({ kind }) => kind === "gene");
    problem.textContent = problems.join(" ");
    show(among.filter((row) => (!wanted || ends.some(({ values }) => wanted.has(values[row]))) && tests.every((test) => test(row))));
  }

  const turn = (step) => () => {
    if (start + step < 0 || start + step >= shown.length) return;
    start += step;
    draw();
  };
  const previous = button("Previous", turn(-size)), next = button("Next", turn(size));
  const more = table.columns.some(({ main }) => !main) && button("All columns", () => {
    more.setAttribute("aria-pressed", (everything = !everything));
    drawHead();
    draw();
  }, { "aria-pressed": false });
  const example = table.columns.find(({ name }) => /^(q_value|change_q|best_error|confidence|probability)$/.test(name));
  const placeholder = example ? `Filter: names, or ${example.name} ${SMALL_IS_BEST.test(example.name) ? "< 0.01" : "> 0.9"}` : "Filter by name";
  const input = !rows && kept(`${table.name}_table`, html("input", { type: "search", class: "filter", placeholder, "aria-label": `Filter the table of ${table.name}` }), filter);
  build(place, {}, [
    input, problem,
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), body)),
    html("div", { class: "bar pager" }, status,
      html("div", { class: "choices" }, more, button("Save as TSV", () => saveTable(table, shown))), html("div", { class: "choices" }, previous, next)),
    words]);
  onSelect.push(mark);
  drawHead();
  input ? filter() : draw();
  return show;
}
