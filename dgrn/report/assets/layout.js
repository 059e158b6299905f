// Where to draw the genes of whichever edges the filters leave: each connected group is relaxed towards its distances
// along the edges, and the groups are then put on shelves. The same edges give the same picture.

const SWEEPS = 18, CLEARANCE = 1;

// Neighbours by gene -> groups of genes, the largest first.
function connectedGroups(neighbours) {
  const seen = new Set(), groups = [];
  for (const start of neighbours.keys()) {
    if (seen.has(start)) continue;
    const group = new Set([start]);
    for (const gene of group) for (const other of neighbours.get(gene)) group.add(other);
    for (const gene of group) seen.add(gene);
    groups.push([...group]);
  }
  return groups.sort((a, b) => b.length - a.length);
}

// The lengths of the paths with fewest steps. A hub's edges are longer, since its neighbours need room.
function pathLengths(links) {
  return links.map((_, start) => {
    const far = new Float32Array(links.length).fill(-1), queue = [start];
    far[start] = 0;
    for (const at of queue) {
      for (const other of links[at]) {
        if (far[other] >= 0) continue;
        const [few, many] = [links[at].length, links[other].length].sort((a, b) => a - b);
        far[other] = far[at] + 0.7 + 0.35 * (Math.sqrt(many) + few ** 0.8);
        queue.push(other);
      }
    }
    return far;
  });
}

// [x, y] of a group's genes, with the group lying on its side.
function relax(links) {
  const count = links.length, far = pathLengths(links), longest = Math.max(...far.map((row) => Math.max(...row)));
  const x = Float64Array.from(links, (_, at) => Math.sqrt(at) * Math.cos(2.4 * at)), y = Float64Array.from(links, (_, at) => Math.sqrt(at) * Math.sin(2.4 * at));
  const order = range(count);
  let seed = 1;
  function sweep(pull) {
    for (let at = count - 1; at > 0; at--) {
      const other = (seed = (seed * 48271) % 2147483647) % (at + 1);
      [order[at], order[other]] = [order[other], order[at]];
    }
    for (let gap = 1; gap < count; gap++) {
      for (let at = 0; at + gap < count; at++) {
        const a = order[at], b = order[at + gap], dx = x[a] - x[b], dy = y[a] - y[b], now = Math.sqrt(dx * dx + dy * dy) || 1e-6;
        const move = pull(now, far[a][b]) / now / 2;
        x[a] += move * dx, y[a] += move * dy, x[b] -= move * dx, y[b] -= move * dy;
      }
    }
  }
  for (let pass = 0; pass < SWEEPS; pass++) {
    const step = longest ** 2 * (0.05 / longest ** 2) ** (pass / (SWEEPS - 1));
    sweep((now, wanted) => Math.min(1, step / wanted ** 2) * (wanted - now));
  }
  for (let pass = 0; pass < 6; pass++) sweep((now) => Math.max(0, CLEARANCE - now));
  const [cx, cy] = [mean(x), mean(y)], moment = (f) => mean(x.map((_, at) => f(x[at] - cx, y[at] - cy)));
  const angle = Math.atan2(2 * moment((u, v) => u * v), moment((u, v) => u * u - v * v)) / 2, [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return range(count).map((at) => [x[at] * cos + y[at] * sin, y[at] * cos - x[at] * sin]);
}

// gene -> [x, y], in a picture about `aspect` times as wide as high.
function layOut(shown, aspect) {
  const neighbours = new Map();
  for (const edge of shown) {
    for (const [a, b] of [[edges.regulator[edge], edges.target[edge]], [edges.target[edge], edges.regulator[edge]]]) {
      neighbours.set(a, (neighbours.get(a) ?? new Set()).add(b));
    }
  }
  const boxes = connectedGroups(neighbours).map((group) => {
    const index = new Map(group.map((gene, at) => [gene, at]));
    const points = relax(group.map((gene) => [...neighbours.get(gene)].map((other) => index.get(other)))).map((point) => (aspect < 1 && group.length > 8 ? point.reverse() : point));
    const [low, high] = [Math.min, Math.max].map((end) => [0, 1].map((k) => end(...points.map((point) => point[k]))));
    return { group, points, low, width: high[0] - low[0] + 1.9, height: high[1] - low[1] + 1.4 };
  }).sort((a, b) => b.height - a.height);

  // Small groups stack up beside a tall one. The narrowest picture that is not too high wins.
  function shelve(limit) {
    let top = 0, left = 0, shelf = 0, down = 0, column = 0, right = 0;
    for (const box of boxes) {
      if (down + box.height > shelf + 1e-9) [left, down, column] = [left + column, 0, 0];
      if (left && left + box.width > limit) [top, left, shelf, down, column] = [top + shelf, 0, 0, 0, 0];
      box.at = [left, top + down];
      [shelf, column, down] = [Math.max(shelf, box.height), Math.max(column, box.width), down + box.height];
      right = Math.max(right, left + box.width);
    }
    return Math.max(right / aspect, top + shelf);
  }
  const area = boxes.reduce((sum, { width, height }) => sum + width * height, 0), limits = range(14).map((at) => Math.sqrt(area * aspect) * (0.8 + at / 14));
  const sizes = limits.map(shelve);
  shelve(limits[sizes.indexOf(Math.min(...sizes))]);
  return new Map(boxes.flatMap(({ group, points, low, at }) => group.map((gene, k) => [gene, points[k].map((value, end) => value - low[end] + at[end])])));
}
