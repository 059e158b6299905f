// The network picture. It draws the edges that it is given, each as wide as its strength.

const lineWidth = (share) => 0.4 + 3.2 * share;

const drawGraph = (() => {
  const root = $("graph");
  let shown = [], nodes = new Map(), links = [], key, size, view = { x: 0, y: 0, scale: 1 }, fitted = 1, pending, dragged, crowding;

  function show(these) {
    const { width, height } = root.getBoundingClientRect(), { column, full } = data.strength;
    shown = these;
    root.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const keys = [
      ...Object.entries(data.signs).map(([kind, name]) => ({ name, tone: kind, line: "" })),
      ...[1, 0.1].map((share) => ({ name: `${column} ${number(share * full, 2)}`, tone: "plain", line: "", size: lineWidth(share) })),
      ...(shown.some(doubted) ? [{ name: "may be chance", tone: "none", line: "dashed" }] : []),
      { name: "regulator", tone: "plain", dot: "solid" }, { name: "target only", tone: "leaf", dot: "solid" },
    ];
    const strip = legend(keys, width - 12, 0);
    size = { width, height: height - strip.height - 4 };
    key = svg("g", { transform: `translate(10 ${size.height + 2})` }, svg("rect", { class: "backing", x: -10, y: -2, width, height: strip.height + 4 }), strip.group);
    nodes = new Map([...layOut(shown, size.width / size.height)].map(([gene, [x, y]]) => [gene, { gene, x, y, degree: 0 }]));
    links = shown.map((edge) => {
      const from = nodes.get(edges.regulator[edge]), to = nodes.get(edges.target[edge]);
      from.degree++;
      to.degree++;
      from.source = true;
      const line = svg("path", { class: "shaft" }), grip = svg("path", { class: "grip" });
      const title = svg("title", {}, `${genes[from.gene]} → ${genes[to.gene]}: ${data.interactions[edge]}, ${column} ${number(edges[column][edge])}`);
      const group = svg("g", { class: `edge ${tone(edges.sign[edge])}${doubted(edge) ? " doubted" : ""}`, onclick: clicked(endsOf(edge)) }, grip, line, title);
      return { edge, from, to, line, grip, group };
    });
    const pairs = new Set(links.map(({ from, to }) => `${from.gene} ${to.gene}`));
    for (const link of links) link.mutual = pairs.has(`${link.to.gene} ${link.from.gene}`);
    for (const node of nodes.values()) {
      const events = { onclick: clicked({ gene: node.gene }), ondblclick: () => showInNetwork([node.gene]) };
      node.circle = svg("circle", { class: node.source ? "node source" : "node", ...events }, svg("title", {}, genes[node.gene]));
      node.label = svg("text", { class: "name" }, shortened(genes[node.gene]));
    }
    const all = [...nodes.values()];
    fill(root, links.map((link) => link.group).reverse(), all.map((node) => node.circle), all.map((node) => node.label), key);
    fit();
    highlight(false);
  }

  function fit() {
    const all = [...nodes.values()], span = (end) => (all.length ? [Math.min, Math.max].map((f) => f(...all.map((node) => node[end]))) : [0, 0]);
    const [left, right] = span("x"), [top, bottom] = span("y");
    fitted = Math.max(1e-3, Math.min((size.width - 80) / (right - left || 1), (size.height - 56) / (bottom - top || 1), 90));
    view = { scale: fitted, x: size.width / 2 - (fitted * (left + right)) / 2, y: size.height / 2 - (fitted * (top + bottom)) / 2 };
    draw();
  }

  function zoom(factor, x = size.width / 2, y = size.height / 2) {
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
    crowding = Math.min(1.15, Math.max(0.45, view.scale / 28));
    for (const node of nodes.values()) {
      node.left = view.x + node.x * view.scale;
      node.top = view.y + node.y * view.scale;
      node.radius = crowding * Math.min(12, 3 + 1.1 * Math.sqrt(node.degree));
      build(node.circle, { cx: node.left, cy: node.top, r: node.radius });
    }
    links.forEach(drawLink);
    drawLabels();
  }

  function drawLink({ edge, from, to, mutual, line, grip }) {
    const dx = to.left - from.left, dy = to.top - from.top, length = Math.hypot(dx, dy) || 1, width = lineWidth(strength(edge));
    const point = (along, aside) => {
      aside += mutual ? 3 * crowding : 0;
      return `${(from.left + (along * dx - aside * dy) / length).toFixed(1)} ${(from.top + (along * dy + aside * dx) / length).toFixed(1)}`;
    };
    const end = Math.max(length - to.radius - 1 - width, 0), head = (2.4 + width / 2) * crowding, shaft = `M${point(0, 0)}L${point(end, 0)}`;
    const back = edges.sign[edge] < 0 ? end : end - 1.6 * head;
    build(line, { d: `${shaft}M${point(back, head)}L${point(end, 0)}L${point(back, -head)}`, "stroke-width": width });
    grip.setAttribute("d", shaft);
  }

  // Labels go to the selection first, then by degree, wherever they cover no other label.
  function drawLabels() {
    const weight = (node) => 1e6 * node.chosen + 1e4 * node.near + node.degree, taken = [];
    for (const node of [...nodes.values()].sort((a, b) => weight(b) - weight(a))) {
      const length = 7.2 * node.label.textContent.length + 4, gap = node.radius + 4;
      const places = [[node.left - length / 2, node.top - gap], [node.left - length / 2, node.top + gap + 8], [node.left + gap - 2, node.top + 4], [node.left - gap + 2 - length, node.top + 4]];
      const free = ([x, y]) => x > 0 && x + length < size.width && y > 10 && y < size.height &&
        taken.every(([left, right, line]) => x > right || x + length < left || Math.abs(y - line) > 12);
      const place = (node.near || view.scale > 20 || node.degree > (view.scale > 10 ? 2 : 4)) && places.find(free);
      node.label.style.display = place ? "" : "none";
      if (!place) continue;
      taken.push([place[0], place[0] + length, place[1]]);
      build(node.label, { x: place[0] + length / 2, y: place[1], "text-anchor": "middle" });
    }
  }

  function highlight(asked) {
    const ends = Object.values(selection), near = new Set(ends);
    for (const link of links) {
      const chosen = isSelected(endsOf(link.edge)), touches = chosen || [link.from.gene, link.to.gene].includes(selection.gene);
      if (touches) near.add(link.from.gene).add(link.to.gene);
      link.group.classList.toggle("near", touches);
      link.group.classList.toggle("chosen", chosen);
    }
    for (const node of nodes.values()) {
      Object.assign(node, { near: near.has(node.gene), chosen: ends.includes(node.gene) });
      for (const part of [node.circle, node.label]) for (const state of ["near", "chosen"]) part.classList.toggle(state, node[state]);
    }
    root.classList.toggle("focused", asked && nodes.has(selection.gene));
    drawLabels();
  }

  const clicked = (chosen) => () => dragged || select(chosen);
  $("zoom-in").onclick = () => zoom(1.5);
  $("zoom-out").onclick = () => zoom(1 / 1.5);
  $("zoom-fit").onclick = fit;
  $("graph-save").append(saveButtons(root, "network"));
  // A phone's address bar changes the height as the page scrolls, and a printer scales the picture by itself.
  addEventListener("resize", () => matchMedia("screen").matches && root.getBoundingClientRect().width !== size.width && show(shown));
  // The plain wheel and an upright swipe scroll the page. A touchpad's pinch arrives as a wheel with Ctrl.
  root.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { left, top } = root.getBoundingClientRect(), turn = event.deltaY * (event.deltaMode ? 0.1 : 0.01);
    zoom(Math.exp(-Math.max(-0.4, Math.min(0.4, turn))), event.clientX - left, event.clientY - top);
  }, { passive: false });
  root.onclick = (event) => event.target === root && !dragged && root.classList.remove("focused");
  root.onpointerdown = (down) => {
    const from = { ...view }, release = new AbortController(), { signal } = release;
    dragged = false;
    addEventListener("pointermove", (move) => {
      const dx = move.clientX - down.clientX, dy = move.clientY - down.clientY;
      dragged ||= (down.pointerType === "touch" ? Math.abs(dx) - Math.abs(dy) : Math.hypot(dx, dy)) > 4;
      if (!dragged) return;
      view = { ...view, x: from.x + dx, y: from.y + dy };
      redraw();
    }, { signal });
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => release.abort(), { signal });
  };
  onSelect.push(highlight);
  return show;
})();
