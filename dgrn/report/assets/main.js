// Fills the page's sections.

function addEdges() {
  const { total } = data.tables.edges;
  const partial = `This page holds the best ${number(data.leading)} of the run's ${number(total)} edges` +
    (ranks.length > data.leading ? ", then each target's best." : ".");
  table($("edges"), { total, columns: { rank: ranks, ...edges } }, { size: 12, pick: (edge) => ({ edge }), partial });
}

function addHubs() {
  const hubs = data.tables.hubs.columns;
  const side = (title, counts, parts) => {
    const rows = range(counts.length).filter((row) => counts[row]).sort((a, b) => counts[b] - counts[a]).slice(0, 10);
    return bars(title, rows.map((row) => ({ name: genes[hubs.gene[row]], parts: parts(row), pick: () => select({ gene: hubs.gene[row] }) })));
  };
  const unknown = (row) => hubs.targets[row] - hubs.positive[row] - hubs.negative[row];
  $("hub-bars").append(
    side("Most targets", hubs.targets, (row) => [["up", hubs.positive[row]], ["down", hubs.negative[row]], ["none", unknown(row)]]),
    side("Most regulators", hubs.regulators, (row) => [["none", hubs.regulators[row]]]));
  table($("hubs"), data.tables.hubs, { size: 6, pick: (row) => ({ gene: hubs.gene[row] }) });
}

function addPairs() {
  const [before, after] = samples.places, share = (at) => `PC${at + 1} (${Math.round(100 * samples.explained[at])}%)`;
  const points = (side, at, kind) => ({ x: side.map(([x]) => x), y: side.map(([, y]) => y), tone: kind, radius: 3.2, title: (pair) => samples.names[pair][at] });
  const lines = before.map(([x, y], pair) => ({
    x: [x, after[pair][0]], y: [y, after[pair][1]], tone: "none", line: samples.confidence[pair] > 0.5 ? "thin" : "thin dashed",
  }));
  const doubtful = samples.confidence.some((value) => value < 1), size = { width: doubtful ? 420 : 860, height: 270 };
  $("pair-charts").append(html("figure", {},
    chart([...lines, points(before, 0, "first"), points(after, 1, "second")], { ...size, xLabel: share(0), yLabel: share(1) }),
    legend([["first", "before"], ["second", "after"], ["none", doubtful ? "pair; dashed if more likely wrong than right" : "pair"]])));
  if (doubtful) {
    const order = range(before.length).sort((a, b) => samples.confidence[b] - samples.confidence[a]);
    const layer = { x: order.map((_, at) => at + 1), y: order.map((pair) => samples.confidence[pair]), tone: "plain", radius: 2.6, title: (at) => samples.names[order[at]].join(" → ") };
    const scale = { x: [NaN, NaN], y: [0, 1], radius: 0 };
    $("pair-charts").append(html("figure", {}, chart([scale, layer], { ...size, xLabel: "pairs, surest first", yLabel: "confidence", whole: true })));
  }
  table($("pairs"), data.tables.pairs, { size: 6 });
}

function addTargets() {
  const { target, status } = data.tables.targets.columns, tones = ["first", "second", "third", "plain"];
  const tile = (row) => {
    const layers = (fitLayers(target[row], [], 2) ?? []).slice(0, tones.length).flatMap((each, at) => each.map((layer) => ({ ...layer, tone: tones[at] })));
    const title = genes[target[row]] + (status[row] === "ok" ? "" : `, ${status[row]}`);
    return html("button", { onclick: () => select({ gene: target[row] }) }, figure(title, chart(layers, { width: 160, height: 80, bare: true })));
  };
  $("fits").after(legend(courses.experiments.slice(0, tones.length).map(({ name }, at) => [tones[at], name])));
  table($("targets"), data.tables.targets, { pick: (row) => ({ gene: target[row] }), onPage: (rows) => $("fits").replaceChildren(...rows.map(tile)) });
}

function addConvergence() {
  const errors = data.convergence, layer = { x: errors.map((_, at) => at + 1), y: errors.map((error) => (error ? Math.log10(error) : NaN)), tone: "up" };
  const options = { width: 260, height: 160, xLabel: "Sinkhorn pass", yLabel: "log10 error", whole: true };
  $("convergence").append(figure(`Converged in ${errors.length} passes`, chart([{ ...layer, line: "" }, { ...layer, radius: 3 }], options)));
}

function addSearch() {
  const input = $("search"), typed = () => input.value.trim();
  const starting = () => range(genes.length).filter((gene) => genes[gene] && lowerGenes[gene].startsWith(typed().toLowerCase()));
  const go = (gene) => {
    $("message").textContent = "";
    select({ gene });
    graph.reveal(gene);
  };
  input.oninput = (event) => {
    const found = typed() ? starting() : [], exact = genes.indexOf(typed());
    $("suggestions").replaceChildren(...found.slice(0, 12).map((gene) => html("option", { value: genes[gene] })));
    const picked = !event.inputType || event.inputType === "insertReplacementText";
    if (typed() && exact >= 0 && (picked || found.length === 1)) go(exact);
  };
  $("find").onsubmit = (event) => {
    event.preventDefault();
    if (!typed()) return;
    const gene = [genes.indexOf(typed()), lowerGenes.indexOf(typed().toLowerCase()), starting()[0]].find((at) => at >= 0);
    if (gene === undefined) $("message").textContent = `No gene in this page is called “${typed()}”.`;
    else go(gene);
  };
}

document.body.classList.toggle("long-names", nameLength > 10);
addEdges();
addHubs();
addSearch();
if (samples) addPairs();
if (courses) addTargets();
if (data.convergence) addConvergence();
if (data.tables.groups) table($("groups"), data.tables.groups, { size: 8, pick: (row) => ({ gene: data.tables.groups.columns.gene[row] }) });
if (data.tables.left_out) table($("left_out"), data.tables.left_out, { size: 8 });
graph.showTop(data.firstPicture);
if (genes.length) select(ranks.length ? { edge: 0 } : { gene: 0 });
