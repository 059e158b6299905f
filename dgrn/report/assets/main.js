// Fills the page's sections.

const CHARTED = 15; // rows of a section's figure
const widthOf = (id) => Math.min($(id).clientWidth, 860);

function addDrivers() {
  const { regulator } = tables.drivers.values, pick = (row) => ({ gene: regulator[row] });
  const leading = range(regulator.length).filter((row) => drivers.passed?.[row] !== false && drivers.activity(regulator[row])).slice(0, CHARTED);
  if (leading.length) {
    const rows = leading.map((row) => ({ name: genes[regulator[row]], values: drivers.activity(regulator[row]), pick: () => select(pick(row)) }));
    const title = (sample) => drivers.names[sample] + (drivers.times ? `, time ${number(drivers.times[sample])}` : "");
    const map = heatMap(rows, { width: widthOf("activity"), names: drivers.conditions, group: drivers.condition, title });
    fill($("activity"), figure("Activity of the leading drivers", map,
      hint(`A column is a sample${drivers.times ? "; time runs from left to right in each block" : ""}. Colour is the difference from the mean in ${drivers.conditions[0]}.`)));
  }
  addTable($("drivers"), tables.drivers, { pick, faint: (row) => drivers.passed?.[row] === false });
}

function addChanges() {
  const { regulator, target, r_before: before, r_after: after } = tables.changes.values, pick = (row) => ({ regulator: regulator[row], target: target[row] });
  const line = (row) => ({
    name: `${genes[regulator[row]]} → ${genes[target[row]]}`, pick: () => select(pick(row)), tone: "none",
    line: [before[row], after[row]], dots: [[before[row], "first"], [after[row], "second"]],
  });
  const keys = conditionNames.map((name, at) => ({ name, tone: groupTone(at), dot: "solid" }));
  const onPage = (rows) => fill($("change-chart"), rows.length > 0 &&
    figure("The edges in the table below", ranges(rows.map(line), { width: widthOf("change-chart"), xLabel: "correlation of the two genes", spans: [-1, 1], keys })));
  addTable($("changes"), tables.changes, { pick, onPage });
}

function addHubs() {
  const believed = data.believed !== null, count = (gene) => countOf(gene, "regulator", believed);
  const among = range(genes.length).filter((gene) => countOf(gene, "regulator") || countOf(gene, "target"))
    .sort((a, b) => count(b) - count(a) || countOf(b, "regulator") - countOf(a, "regulator") || a - b);
  const best = among.slice(0, believed ? 10 : 0).filter(count);
  fill($("hub-bars"), bars(best.map((gene) => ({ name: genes[gene], share: count(gene) / count(best[0]), value: count(gene), tone: "plain", pick: () => select({ gene }) }))));
  addTable($("hubs"), tables.genes, { size: 6, among, pick: (gene) => ({ gene }) });
}

function addSamples() {
  const { places: [x, y], explained, condition: group, names, pairs, confidence } = samples, share = (at) => `component ${at + 1} (${Math.round(100 * explained[at])}% of the variance)`;
  const points = conditionNames.map((_, at) => {
    const own = range(x.length).filter((sample) => group[sample] === at);
    return { x: own.map((k) => x[k]), y: own.map((k) => y[k]), tone: groupTone(at), radius: dotSize(own.length), title: (k) => names[own[k]] };
  });
  const lines = pairs.map((pair, at) => ({ x: pair.map((k) => x[k]), y: pair.map((k) => y[k]), tone: "none", line: confidence[at] > 0.5 ? "thin" : "thin dashed" }))
    .filter((_, at) => samples.across || confidence[at] > 0.5);
  const keys = [...conditionNames.map((name, at) => ({ name, tone: groupTone(at) })),
    ...[["pair", "thin"], ["doubtful pair", "thin dashed"]].filter(([, kind]) => lines.some(({ line }) => line === kind)).map(([name, line]) => ({ name, line, tone: "none" }))];
  fill($("sample-chart"), figure("Similar samples lie close together",
    panels([{ layers: [...lines, ...points] }], { width: widthOf("sample-chart"), height: 300, xLabel: share(0), yLabel: share(1), keys }), someOf(x.length, samples.total)));
  if (tables.pairs && lines.length) addTable($("samples"), tables.pairs, { size: 5 });
}

function addFits() {
  const { target, status } = tables.targets.values, names = courses.treatments.slice(0, 4), pick = (row) => ({ gene: target[row] });
  const tile = (row) => {
    const toned = (each, at) => (courses.treatment[at] < names.length ? each.map((layer) => ({ ...layer, tone: groupTone(courses.treatment[at]) })) : []);
    const layers = courses.values(target[row]) ? fitLayers(target[row], [], 2.4).flatMap(toned) : [];
    return html("button", { type: "button", onclick: () => select(pick(row)) }, html("b", {}, shortened(genes[target[row]], 14)), " ", status[row] !== "ok" && badge(status[row]),
      layers.length ? panels([{ layers }], { width: 200, height: 100, xLabel: courses.time, yLabel: "expression", spans: [0] }) : hint("Not held in this page."));
  };
  const more = courses.treatments.length > names.length && `The first ${names.length} of ${courses.treatments.length}; click a gene for more.`;
  $("gallery").after(hint(names.map((title, at) => html("span", { class: `key ${groupTone(at)}` }, title)), more));
  addTable($("fits"), tables.targets, { size: 8, pick, faint: (row) => status[row] !== "ok", onPage: (rows) => fill($("gallery"), rows.map(tile)) });
}

function addKnockDowns() {
  const { perturbed, gene, probability } = tables.knock_downs.values, knocked = [...new Set(perturbed)];
  const choice = kept("knocked", html("select", {}, knocked.map((each) => html("option", { value: genes[each] }, genes[each]))), draw, genes[knocked[0]]);
  function draw() {
    fill($("knock-down-chart"), knockDownFigure(geneAt.get(choice.value), widthOf("knock-down-chart")));
  }
  $("knock-down-chart").before(html("label", { class: "check" }, "Knock out", choice));
  draw();
  addTable($("knock-downs"), tables.knock_downs, { size: 8, pick: (row) => ({ gene: gene[row] }), faint: (row) => probability[row] < 0.5 });
}

function addConvergence() {
  const errors = data.convergence, layer = { x: errors.map((_, at) => at + 1), y: errors.map((error) => (error ? Math.log10(error) : NaN)), tone: "plain" };
  fill($("convergence"), figure("Convergence", panels([{ layers: [{ ...layer, line: "" }, { ...layer, radius: 3 }] }], { width: 250, height: 140, xLabel: "pass", yLabel: "log10 error", whole: true })));
}

// Without a choice in the address, the panel starts on the best finding, if there is one.
function firstSelection() {
  const driver = drivers && tables.drivers ? (drivers.passed?.indexOf(true) ?? 0) : -1, edge = edges.believed?.indexOf(true) ?? (tables.edges.count ? 0 : -1);
  if (document.body.classList.contains("empty")) return {};
  return driver >= 0 ? { gene: tables.drivers.values.regulator[driver] } : edge >= 0 ? endsOf(edge) : {};
}

if (tables.drivers) addDrivers();
if (tables.changes) addChanges();
addHubs();
if (tables.targets) addFits();
if (tables.knock_downs) addKnockDowns();
if (samples) addSamples();
if (data.convergence?.length > 1) addConvergence();
if (tables.groups) addTable($("groups"), tables.groups, { size: 6, pick: (row) => ({ gene: tables.groups.values.gene[row] }) });
if (tables.left_out) addTable($("left-out"), tables.left_out, { size: 6 });

for (const each of document.querySelectorAll("#summary .gene")) {
  each.onclick = () => select(Object.fromEntries(Object.entries(each.dataset).map(([end, name]) => [end, geneAt.get(name)])));
}
// The address holds the selection, so a link within the page must leave it alone.
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.onclick = (event) => {
    event.preventDefault();
    const place = $(link.hash.slice(1));
    if (place !== panel) place.scrollIntoView();
    build(place, { tabindex: -1 }).focus({ preventScroll: true });
  };
}
$("print").onclick = () => print();
addEventListener("beforeprint", () => document.querySelectorAll("main > .column details").forEach((each) => (each.open = true)));
const recall = () => select(recalledSelection() ?? firstSelection(), Boolean(recalledSelection()));
onAddress.push(recall);
recall();
document.body.classList.add("ready");
