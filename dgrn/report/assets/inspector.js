// The panel that tells all about the selected gene or edge: beside the page, or in a narrow window over its lower part.

const panel = $("inspector"), BARS = 8;
const firstRow = (table, column) => ((rows) => (value) => rows(value)[0])(rowsBy(table, column));
const driverRow = firstRow("drivers", "regulator"), targetRow = firstRow("targets", "target"), leftOutRow = firstRow("left_out", "gene");
const groupRow = firstRow("groups", "gene"), groupRows = rowsBy("groups", "group"), modelRows = rowsBy("models", "target"), changeRows = rowsBy("changes", "target");
const verdict = (kind, ...words) => html("p", { class: `verdict ${kind}` }, words);
const block = (title, ...parts) => html("div", { class: "block" }, html("h3", {}, title), parts);
const statusLine = (word) => verdict(word === "ok" ? "good" : "warn", badge(word), " ", data.statuses[word]);

// A row's numbers, each with its meaning.
function facts(table, row, keep = () => true) {
  if (row === undefined) return null;
  const columns = table.columns.filter((column) => column.main && ["number", "flag"].includes(column.kind) && column.values[row] !== null && keep(column));
  return columns.length > 0 && html("div", {},
    html("div", { class: "facts" }, columns.map((column) => html("div", { title: column.meaning }, column.label, html("b", {}, cellText(table, column, row))))), glossary(columns));
}

// A gene's best targets (as a "regulator") or regulators (as a "target"), on the scale of the picture's lines.
function edgeList(gene, end) {
  const other = end === "regulator" ? "target" : "regulator", title = `${other === "target" ? "Targets" : "Regulators"} of ${genes[gene]}`;
  if (!data.roles[end][gene]) return block(title, hint(`None were looked for: ${genes[gene]} was not among the candidate ${end}s.`));
  const total = countOf(gene, end), believed = countOf(gene, end, true), best = edgesOf(gene, end).slice(0, BARS);
  if (!total) return block(title, hint("None among the edges that the run kept."));
  const row = (edge) => ({
    name: genes[edges[other][edge]], share: strength(edge), value: edges[data.strength.column][edge], tone: tone(edges.sign[edge]), faint: doubted(edge), pick: () => select(endsOf(edge)),
  });
  const counts = believed === undefined ? `${number(total)} listed, none tested.` : `${believed ? number(believed) : "None"} can be believed, of ${number(total)} listed.`;
  return block(title,
    html("p", { class: "hint count" }, counts, " ", button("Show in the network", () => showInNetwork([gene], end), { class: "link", "aria-label": `Show in the network: ${title}` })),
    bars(best.map(row)),
    best.length > 0 && hint(`Full bar: ${data.strength.column} ${number(data.strength.full, 2)}. `,
      Object.entries(data.signs).map(([kind, name]) => html("span", { class: `key ${kind}` }, name)), best.some(doubted) && " Pale bars may be chance."));
}

// Its regulators, the stimuli, and every parameter. The paper's search has a model for each experiment.
function bestModel(gene) {
  const table = tables.models, rows = modelRows(gene);
  if (!rows.length) return null;
  const { regulator, sign, K, experiment } = table.values, stimuli = table.columns.filter(({ name }) => name.startsWith("stimulus_"));
  const term = (row) => html("li", {}, html("span", { class: `toned ${tone(sign[row])}` }, sign[row] > 0 ? "activated" : "inhibited"), " by ",
    geneButton(regulator[row]), `, with half the effect at ${courses.acting(regulator[row]) ? "an activity" : "a level"} of ${number(K[row])}`);
  const model = (own) => {
    const terms = own.filter((row) => regulator[row] >= 0), [row] = own;
    const stimulus = ({ values }, at) => Boolean(values[row]) && html("li", {}, html("span", { class: `toned ${tone(values[row])}` }, values[row] > 0 ? "stimulated" : "repressed"),
      ` in ${courses.titles[at]} by the experiment itself, with strength ${number(Math.abs(values[row]))}`);
    return [experiment && hint(courses.titles[experiment[row] - 1]),
      html("ul", {}, terms.length ? terms.map(term) : html("li", {}, "no regulator"), stimuli.map(stimulus)),
      facts(table, row, ({ name }) => !/^(model|K|experiment|stimulus_\d+)$/.test(name))];
  };
  const { hill, delay, stimulus_end: end } = courses.settings, parts = [...new Set(rows.map((row) => experiment?.[row]))];
  return html("div", { class: "block model" }, html("h3", {}, `Best model of ${genes[gene]}`), parts.map((each) => model(rows.filter((row) => experiment?.[row] === each))),
    hint(!table.values.hill && `A regulator's mRNA acts after a delay of ${number(delay)}, with a Hill coefficient of ${number(hill)}. `,
      table.values.offset?.[rows[0]] > 0 && "This gene needs all of its activators at once. ", end !== null && `Stimuli end at ${number(end)}.`));
}

function lookAlikes(gene) {
  if (groupRow(gene) === undefined) return null;
  const { group, gene: member } = tables.groups.values, others = groupRows(group[groupRow(gene)]).map((row) => member[row]).filter((other) => other !== gene);
  return verdict("warn alike", `As a regulator, ${genes[gene]} cannot be told from `, listed(others.slice(0, 12).map(geneButton)),
    others.length > 12 && ` and ${number(others.length - 12)} more`, ".");
}

function driverPart(gene, width) {
  const row = driverRow(gene);
  if (row === undefined) return null;
  const passed = drivers.passed?.[row], targets = drivers.targets[row];
  return [
    passed ? verdict("good", `A driver: ${drivers.how[row]}.`)
      : verdict("plain", passed === false ? "Not shown to be a driver." : `Ranked ${number(row + 1)} as a driver, untested: ${drivers.how[row]}.`),
    facts(tables.drivers, row), activityFigure(gene, width),
    passed !== false && targets.length > 0 && block("Targets that show it", html("p", { class: "leading" }, listed(targets.map(geneButton)))),
  ];
}

function genePanel(gene, width) {
  const reason = tables.left_out?.values.reason[leftOutRow(gene)], status = tables.targets?.values.status[targetRow(gene)];
  const head = [html("h2", {}, genes[gene]), reason && verdict("warn", `Left out: ${reason}.`), drivers && driverPart(gene, width)];
  if (!data.roles.used[gene]) return [head, !reason && hint(`${genes[gene]} itself was not measured.`)];
  const strong = edgesOf(gene, "target").filter((edge) => !doubted(edge));
  const shown = [1, -1].flatMap((sign) => strong.find((edge) => edges.sign[edge] === sign) ?? []).map((edge) => [edges.regulator[edge], tone(edges.sign[edge])]);
  return [
    head, samples && expressionFigure(gene, width), status && statusLine(status), courses && fitFigure(gene, shown, width), bestModel(gene),
    lookAlikes(gene), edgeList(gene, "regulator"), edgeList(gene, "target"), knockDownFigure(gene, width),
  ];
}

function edgePanel({ regulator, target }, width) {
  const edge = edgeBetween(regulator, target), held = edge !== undefined, kind = held ? tone(edges.sign[edge]) : "none";
  const change = changeRows(target).find((row) => tables.changes.values.regulator[row] === regulator);
  const belief = !held ? verdict("plain", "This page does not hold this edge's row.")
    : !edges.believed ? verdict("plain", "Ranked, but not tested: it may be chance.")
    : doubted(edge) ? verdict("warn", `May be chance. ${data.rule}`) : verdict("good", "This edge can be believed.");
  return [
    html("h2", {}, geneButton(regulator), " → ", geneButton(target), held && html("small", { class: `toned ${kind}` }, data.interactions[edge])),
    change !== undefined && verdict("good", `The link is ${tables.changes.values.kind[change]} in ${data.conditions[1]}, against ${data.conditions[0]}.`),
    (change === undefined || edges.believed?.[edge]) && belief, held && statusWords(edges.caution?.[edge]).map(statusLine), lookAlikes(regulator),
    held ? facts(tables.edges, edge, ({ name }) => name !== "believed") : change !== undefined && facts(tables.changes, change),
    samples && scatterFigures(regulator, target, width), courses && fitFigure(target, [[regulator, kind]], width), bestModel(target),
    edgeList(target, "target"), edgeList(regulator, "regulator"),
  ];
}

let opener = null;
function closePanel() {
  if (!panel.classList.contains("open")) return;
  const inside = panel.contains(document.activeElement);
  panel.classList.remove("open");
  if (inside && narrow.matches) opener?.focus?.({ preventScroll: true });
}

// In a wide window the keyboard stays where it was, unless its button has just been replaced.
onSelect.push((asked) => {
  if (!Object.keys(selection).length) return;
  const inside = panel.contains(document.activeElement), content = $("inspected");
  if (!inside) opener = document.activeElement;
  panel.classList.toggle("open", asked);
  const width = Math.min(content.clientWidth || 360, 520);
  fill(content, selection.gene === undefined ? edgePanel(selection, width) : genePanel(selection.gene, width));
  panel.scrollTop = 0;
  if (asked && (inside || narrow.matches)) panel.focus({ preventScroll: true });
});
$("close").onclick = closePanel;
addEventListener("keydown", (event) => event.key === "Escape" && closePanel());
