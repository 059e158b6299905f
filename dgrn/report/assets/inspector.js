// The side panel: the data behind the selected edge or gene.

const samples = data.samples && { ...data.samples, before: unpack(data.samples.before), after: unpack(data.samples.after) };
const courses = data.courses && { ...data.courses, values: unpack(data.courses.values), curves: unpack(data.courses.curves) };
const hubRows = rowsBy("hubs", "gene"), targetRows = rowsBy("targets", "target"), modelRows = rowsBy("models", "target");
const groupRows = rowsBy("groups", "gene"), groupMembers = rowsBy("groups", "group"), leftOutRows = rowsBy("left_out", "gene");
const BARS = 8;
const notHeld = () => hint("To stay small, this page holds the data of the best edges' genes only. Python's dgrn.plot_edge draws any.");

function facts(entries) {
  const known = entries.filter(([, value]) => value !== null && value !== undefined);
  return html("div", { class: "facts" }, known.map(([name, value]) => html("div", {}, spaced(name), html("b", {}, number(value)))));
}

// A row's values, without its names and the columns that go by experiment.
function rowOf(name, row) {
  if (row === undefined) return [];
  const columns = Object.entries(data.tables[name].columns);
  return columns.filter(([key]) => !GENE_COLUMNS.includes(key) && !/(sign|group)$|_\d+$|(^|_)p_(?!value)/.test(key)).map(([key, values]) => [key, values[row]]);
}

function scatter(regulator, target, kind) {
  const x = samples.before(regulator), y = samples.after(target);
  if (!x || !y) return notHeld();
  if (Number.isNaN(x[0] + y[0])) return hint("Not measured in the two conditions.");
  const title = (at) => [...new Set(samples.names[at])].join(" → "), total = data.tables.pairs.total;
  const labels = { xLabel: `${shortened(genes[regulator])} before`, yLabel: `${shortened(genes[target])} after`, height: 250 };
  return figure(`Expression in ${x.length < total ? `${x.length} of the ` : ""}${number(total)} pairs`,
    chart([{ x, y, tone: kind, radius: x.length > 150 ? 2.4 : 3.6, title }], labels));
}

// For each experiment: the target's data, its best model, and these edges' regulators scaled to its height.
function fitLayers(gene, shownEdges = [], radius = 3) {
  const values = courses.values(gene), curve = courses.curves(gene);
  if (!values || !curve) return null;
  const peak = (series) => Math.max(...series.filter(Number.isFinite), 0);
  let start = 0;
  return courses.experiments.map(({ times: x }) => {
    const from = start, part = (series) => series.slice(from, from + x.length), y = part(values);
    start += x.length;
    const regulators = shownEdges.flatMap((edge) => {
      const series = part(courses.values(edges.regulator[edge]) ?? []), scale = peak(y) / (peak(series) || 1);
      return [{ x, y: series.map((value) => value * scale), tone: tone(edges.sign[edge]), line: "dashed" }];
    });
    const points = { x, y, tone: "plain", radius: x.length > 30 ? radius * 0.7 : radius, title: (at) => `time ${number(x[at])}` };
    return [...regulators, { x, y: part(curve), tone: "plain", line: "" }, points];
  });
}

function fits(gene, shownEdges) {
  const layers = fitLayers(gene, shownEdges);
  if (!layers) return [notHeld()];
  if (!courses.values(gene).some(Number.isFinite)) return [hint(`${genes[gene]} is not in the time courses.`)];
  const size = layers.length > 2 ? { width: 171, height: 110 } : { height: layers.length > 1 ? 118 : 200 };
  const title = ({ name }) => (layers.length > 2 ? name.replace(/^.+.(.{18})$/, "…$1") : `${genes[gene]} over time, ${name}`);
  const charts = layers.map((each, at) => figure(title(courses.experiments[at]), chart(each, size)));
  const keys = shownEdges.map((edge) => [tone(edges.sign[edge]), `${shortened(genes[edges.regulator[edge]])}, scaled`]);
  return [
    html("div", { class: layers.length > 2 ? "duo" : null }, charts),
    legend([["plain", shortened(genes[gene]) + (courses.curves(gene).some(Number.isFinite) ? ", best model" : "")], ...keys]),
    layers.length < courses.total && hint(`The first ${layers.length} of ${courses.total} experiments.`),
  ];
}

function edgeBar(edge, end, kind, size) {
  return { name: genes[edges[end][edge]], parts: [[kind, size]], chosen: edge === selection.edge, pick: () => select({ edge }) };
}

function scoreBars(title, list, end) {
  const rows = list.slice(0, BARS).map((edge) => edgeBar(edge, end, tone(edges.sign[edge]), Math.max(edges.score[edge], 0)));
  return bars(title, rows);
}

// How often each regulator is in the target's models, as an activator and as an inhibitor.
function frequencies(gene) {
  const activation = edges.activation ?? edges.ode_activation, inhibition = edges.inhibition ?? edges.ode_inhibition;
  if (!activation) return scoreBars("Regulators, by score", incoming[gene], "regulator");
  const longest = Math.max(0, ...incoming[gene].map((edge) => Math.max(activation[edge], inhibition[edge])));
  const side = (title, kind, shares) => {
    const best = incoming[gene].filter((edge) => shares[edge] > longest / 200).sort((a, b) => shares[b] - shares[a]);
    return bars(title, best.slice(0, BARS).map((edge) => edgeBar(edge, "regulator", kind, shares[edge])), longest);
  };
  return html("div", {},
    html("div", { class: "duo" }, side("Activator frequency", "up", activation), side("Inhibitor frequency", "down", inhibition)),
    ranks.length < data.tables.edges.total && hint("Among the edges that this page holds."));
}

function bestModel(gene) {
  if (!modelRows.has(gene)) return null;
  const { regulator, sign, experiment } = data.tables.models.columns, lines = new Map();
  for (const row of modelRows.get(gene)) {
    const key = experiment ? `${courses.experiments[experiment[row] - 1]?.name ?? experiment[row]}: ` : "";
    if (!lines.has(key)) lines.set(key, []);
    if (genes[regulator[row]]) lines.get(key).push(row);
  }
  const terms = (rows) => [[1, "activated by "], [-1, "inhibited by "]].flatMap(([wanted, words]) => {
    const members = rows.filter((row) => sign[row] === wanted).map((row) => geneButton(regulator[row]));
    return members.length ? [html("span", {}, words, html("span", { class: `toned ${tone(wanted)}` }, listed(members)))] : [];
  });
  return figure("Best model", [...lines].map(([key, rows]) => html("p", {}, key, rows.length ? listed(terms(rows)) : "no regulator")));
}

const listed = (parts) => parts.flatMap((part, at) => (at ? [", ", part] : [part]));

function lookAlikes(gene) {
  if (!groupRows.has(gene)) return null;
  const { group, gene: member } = data.tables.groups.columns;
  const others = groupMembers.get(group[groupRows.get(gene)[0]]).map((row) => member[row]).filter((other) => other !== gene);
  const more = others.length > 12 ? ` and ${number(others.length - 12)} more` : "";
  return figure(`As a regulator, ${genes[gene]} looks like`, html("p", {}, listed(others.slice(0, 12).map(geneButton)), more));
}

function neighbours(regulator, target) {
  return html("div", { class: "duo" },
    scoreBars(`Targets of ${genes[regulator]}`, outgoing[regulator], "target"),
    scoreBars(`Regulators of ${genes[target]}`, incoming[target], "regulator"));
}

function edgePanel(edge) {
  const regulator = edges.regulator[edge], target = edges.target[edge], kind = tone(edges.sign[edge]);
  return [
    html("h2", {}, geneButton(regulator), html("span", { class: `toned ${kind}` }, ` ${verb(edges.sign[edge])} `), geneButton(target)),
    facts([["rank", ranks[edge]], ...rowOf("edges", edge)]),
    samples && scatter(regulator, target, kind),
    courses ? [...fits(target, [edge]), frequencies(target), bestModel(target), lookAlikes(regulator)] : neighbours(regulator, target),
  ];
}

function genePanel(gene) {
  const title = html("h2", {}, genes[gene]);
  const reason = leftOutRows.has(gene) && html("p", {}, `Left out: ${data.tables.left_out.columns.reason[leftOutRows.get(gene)[0]]}`);
  if (reason && !incoming[gene].length && !outgoing[gene].length) return [title, reason];
  const strong = incoming[gene].filter((edge) => edges.score[edge] > edges.score[incoming[gene][0]] / 4);
  const best = [1, -1].flatMap((sign) => strong.find((edge) => edges.sign[edge] === sign) ?? []);
  const targets = () => scoreBars(`Targets of ${genes[gene]}`, outgoing[gene], "target");
  return [
    title,
    reason,
    facts([...rowOf("hubs", hubRows.get(gene)?.[0]).filter(([name]) => name.endsWith("mass")), ...rowOf("targets", targetRows.get(gene)?.[0])]),
    samples && scatter(gene, gene, "plain"),
    courses ? [...fits(gene, best), frequencies(gene), bestModel(gene), lookAlikes(gene), targets()] : neighbours(gene, gene),
  ];
}

listeners.push(() => {
  const parts = selection.edge === undefined ? genePanel(selection.gene) : edgePanel(selection.edge);
  $("inspector").replaceChildren(...parts.flat().filter(Boolean));
});
