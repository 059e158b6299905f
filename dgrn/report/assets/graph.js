// The network picture: the top edges as dgrn laid them out, or one gene between its regulators and its targets.

const graph = (() => {
  const NEIGHBOURS = 20; // on each side
  const root = $("graph");
  let nodes = new Map(), links = [], view = { x: 0, y: 0, scale: 1 }, fitted = 1, centre, pending, dragged, crowding;

  function show(places, shownEdges, around) {
    centre = around;
    nodes = new Map(places.map(([gene, x, y]) => [gene, { gene, x, y, degree: 0, source: false }]));
    links = shownEdges.map((edge, at) => {
      const from = nodes.get(edges.regulator[edge]), to = nodes.get(edges.target[edge]);
      from.degree++;
      to.degree++;
      from.source = true;
      const line = svg("path", { "stroke-width": 1.9 - at / shownEdges.length }), grip = svg("path", { class: "grip" });
      const title = svg("title", {}, `${genes[from.gene]} ${verb(edges.sign[edge])} ${genes[to.gene]}, rank ${number(ranks[edge])}`);
      const group = svg("g", { class: `edge ${tone(edges.sign[edge])}`, onclick: clicked({ edge }) }, grip, line, title);
      return { edge, from, to, line, grip, group };
    });
    const pairs = new Set(links.map(({ from, to }) => `${from.gene} ${to.gene}`));
    for (const link of links) link.mutual = pairs.has(`${link.to.gene} ${link.from.gene}`);
    for (const node of nodes.values()) {
      const events = { onclick: clicked({ gene: node.gene }), ondblclick: () => showAround(node.gene) };
      node.circle = svg("circle", { class: node.source ? "source" : null, ...events }, svg("title", {}, genes[node.gene]));
      node.label = svg("text", {}, shortened(genes[node.gene]));
    }
    const all = [...nodes.values()];
    root.replaceChildren(...links.map((link) => link.group).reverse(), ...all.map((node) => node.circle), ...all.map((node) => node.label));
    $("message").textContent = links.length ? "" : around === undefined ? "This run found no edges." : `${genes[around]} has no edge in this page.`;
    fit();
    highlight();
  }

  function showTop(at) {
    const { edges: count, genes: members, places } = data.pictures[at];
    press(at);
    show(members.map((gene, k) => [gene, ...places[k]]), range(count));
  }

  function showAround(gene) {
    const before = incoming[gene].slice(0, NEIGHBOURS), after = outgoing[gene].slice(0, NEIGHBOURS);
    const sources = before.map((edge) => edges.regulator[edge]);
    const targets = after.map((edge) => edges.target[edge]).filter((target) => !sources.includes(target));
    const arc = (members, side) => members.map((member, at) => {
      const y = (at - (members.length - 1) / 2) * Math.min(1.6, 11 / members.length);
      return [member, side * Math.sqrt(56 - y * y), y];
    });
    press(data.pictures.length);
    show([[gene, 0, 0], ...arc(sources, -1), ...arc(targets, 1)], [...before, ...after].sort((a, b) => a - b), gene);
    if (incoming[gene].length > NEIGHBOURS || outgoing[gene].length > NEIGHBOURS) {
      $("message").textContent = `The best ${before.length} of ${number(incoming[gene].length)} regulators and ${after.length} of ${number(outgoing[gene].length)} targets`;
    }
  }

  function fit() {
    const { width, height } = root.getBoundingClientRect(), all = [...nodes.values()];
    const span = (key) => [Math.min(...all.map((node) => node[key])), Math.max(...all.map((node) => node[key]))];
    const [left, right] = all.length ? span("x") : [0, 0], [top, bottom] = all.length ? span("y") : [0, 0];
    fitted = Math.max(1e-3, Math.min((width - (centre === undefined ? 90 : 140 + 14 * Math.min(nameLength, 22))) / (right - left || 1), (height - (centre === undefined ? 50 : 100)) / (bottom - top || 1), 110));
    view = { scale: fitted, x: width / 2 - (fitted * (left + right)) / 2, y: height / 2 - (fitted * (top + bottom)) / 2 };
    draw();
  }

  function zoom(factor, x = root.clientWidth / 2, y = root.clientHeight / 2) {
    factor = Math.min(Math.max(view.scale * factor, fitted / 2), Math.max(300, fitted)) / view.scale;
    view = { scale: view.scale * factor, x: x - (x - view.x) * factor, y: y - (y - view.y) * factor };
    redraw();
  }

  function redraw() {
    cancelAnimationFrame(pending);
    pending = requestAnimationFrame(draw);
  }

  // Nodes, arrowheads and labels keep about their size as the picture is zoomed.
  function draw() {
    crowding = Math.min(1.15, Math.max(0.45, view.scale / 30));
    for (const node of nodes.values()) {
      node.left = view.x + node.x * view.scale;
      node.top = view.y + node.y * view.scale;
      node.radius = crowding * Math.min(13, 3 + 1.2 * Math.sqrt(node.degree));
      build(node.circle, { cx: node.left, cy: node.top, r: node.radius }, []);
    }
    links.forEach(drawLink);
    drawLabels();
  }

  function drawLink({ edge, from, to, mutual, line, grip }) {
    const dx = to.left - from.left, dy = to.top - from.top, length = Math.hypot(dx, dy) || 1;
    const point = (along, aside) => {
      aside += mutual ? 2.6 * crowding : 0;
      return `${(from.left + (along * dx - aside * dy) / length).toFixed(1)} ${(from.top + (along * dy + aside * dx) / length).toFixed(1)}`;
    };
    const end = Math.max(length - to.radius - 2, 0), size = 3 * crowding, shaft = `M${point(0, 0)}L${point(end, 0)}`;
    const back = edges.sign[edge] < 0 ? end : end - 1.7 * size;
    line.setAttribute("d", `${shaft}M${point(back, size)}L${point(end, 0)}L${point(back, -size)}`);
    grip.setAttribute("d", shaft);
  }

  // Labels go to the selection first, then by degree, wherever they cover no other label.
  function drawLabels() {
    const weight = (node) => 1e6 * node.chosen + 1e4 * node.near + node.degree, taken = [];
    const width = root.clientWidth, height = root.clientHeight;
    for (const node of [...nodes.values()].sort((a, b) => weight(b) - weight(a))) {
      const length = 7 * node.label.textContent.length + 4, gap = node.radius + 4;
      const above = [node.left - length / 2, node.top - gap], below = [above[0], node.top + gap + 8];
      const beside = [node.x < 0 ? node.left - gap - length : node.left + gap, node.top + 4];
      const free = ([x, y]) => x > 0 && x + length < width && y > 10 && y < height &&
        taken.every(([left, right, line]) => x > right || x + length < left || Math.abs(y - line) > 12);
      const room = view.scale / Math.max(24, 3.6 * Math.min(nameLength, 22));
      const wanted = node.near || centre !== undefined || room > 1 || node.degree > (room > 0.5 ? 2 : 4);
      const place = wanted && (centre === undefined || node.gene === centre ? [above, below] : [beside]).find(free);
      node.label.style.display = place ? "" : "none";
      if (!place) continue;
      taken.push([place[0], place[0] + length, place[1]]);
      build(node.label, { x: place[0] + length / 2, y: place[1], "text-anchor": "middle" }, []);
    }
  }

  function highlight() {
    const { gene, edge } = selection;
    const ends = edge === undefined ? [gene] : [edges.regulator[edge], edges.target[edge]], near = new Set(ends);
    for (const link of links) {
      const touches = link.edge === edge || link.from.gene === gene || link.to.gene === gene;
      if (touches) near.add(link.from.gene).add(link.to.gene);
      link.group.classList.toggle("near", touches);
      link.group.classList.toggle("chosen", link.edge === edge);
    }
    for (const node of nodes.values()) {
      Object.assign(node, { near: near.has(node.gene), chosen: ends.includes(node.gene) });
      for (const part of [node.circle, node.label]) for (const state of ["near", "chosen"]) part.classList.toggle(state, node[state]);
    }
    root.classList.toggle("focused", nodes.has(gene));
    aroundButton.disabled = selectedGene() === undefined;
    aroundButton.textContent = aroundButton.disabled ? "Neighbours" : `Around ${genes[centre ?? selectedGene()]}`;
    drawLabels();
  }

  // Bring a gene into view: in the picture of the top edges if it is there, else among its neighbours.
  function reveal(gene) {
    if (centre !== undefined || !nodes.has(gene)) return showAround(gene);
    const { x, y } = nodes.get(gene), scale = Math.max(view.scale, 42, 4 * Math.min(nameLength, 22));
    if (scale <= fitted) return fit();
    view = { scale, x: root.clientWidth / 2 - x * scale, y: root.clientHeight / 2 - y * scale };
    draw();
  }

  const selectedGene = () => selection.gene ?? edges.regulator[selection.edge];
  const clicked = (chosen) => () => dragged || select(chosen);
  const aroundButton = html("button", { onclick: () => showAround(selectedGene()) });
  const buttons = [...data.pictures.map(({ edges: count }, at) => html("button", { onclick: () => showTop(at) }, `${at ? "" : "Top "}${number(count)}`)), aroundButton];
  const press = (chosen) => buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
  $("views").append(...buttons);
  $("zoom-in").onclick = () => zoom(1.5);
  $("zoom-out").onclick = () => zoom(1 / 1.5);
  $("zoom-fit").onclick = fit;
  addEventListener("resize", fit);
  root.addEventListener("wheel", (event) => {
    event.preventDefault();
    const { left, top } = root.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.clientX - left, event.clientY - top);
  }, { passive: false });
  root.onclick = (event) => event.target === root && !dragged && root.classList.remove("focused");
  root.onpointerdown = (down) => {
    const from = { ...view }, release = new AbortController(), { signal } = release;
    dragged = false;
    addEventListener("pointermove", (move) => {
      const dx = move.clientX - down.clientX, dy = move.clientY - down.clientY;
      dragged ||= Math.hypot(dx, dy) > 4;
      if (!dragged) return;
      view = { ...view, x: from.x + dx, y: from.y + dy };
      redraw();
    }, { signal });
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => release.abort(), { signal });
  };
  listeners.push(highlight);
  return { showTop, reveal };
})();
