// Lays out a directed acyclic graph from the top down, in rows. Stages take the even rows. An edge takes a
// place in every row that it crosses, the last of them for its label, so nothing is drawn over anything else.

const spacing = { across: 20, down: 9, margin: 6 };
const sweeps = 4;
const attempts = 40;

/**
 * `nodes` are {id, width, height}, producers first. `edges` are {from, to, width, height}, with their label's size.
 * The result has the whole size, a box {x, y, width, height} for each node, and {label, path, end} for each edge.
 * A box's x and y are its centre.
 */
export function layOut(nodes, edges) {
  const rows = [];
  const place = (row, { width, height }) => {
    const box = { row, width, height, above: [], below: [] };
    (rows[row] ??= []).push(box);
    return box;
  };
  const depths = rank(nodes, edges);
  const boxes = new Map(nodes.map((node) => [node.id, place(2 * depths.get(node.id), node)]));
  const chains = edges.map((edge) => {
    const [from, to] = [boxes.get(edge.from), boxes.get(edge.to)];
    const chain = [from];
    for (let row = from.row + 1; row < to.row; row++) chain.push(place(row, row === to.row - 1 ? edge : { width: 8, height: 0 }));
    chain.push(to);
    chain.slice(1).forEach((box, i) => {
      box.above.push(chain[i]);
      chain[i].below.push(box);
    });
    return chain;
  });
  untangle(rows);
  const width = spread(rows);
  const height = stack(rows);
  return { width, height, nodes: [...boxes.values()], edges: chains.map(trace) };
}

// A node lies below all its producers, and a branch that only feeds a join lies just above that join.
function rank(nodes, edges) {
  const depths = new Map();
  const into = (id) => edges.filter((edge) => edge.to === id);
  for (const { id } of nodes) depths.set(id, Math.max(0, ...into(id).map((edge) => depths.get(edge.from) + 1)));
  for (const { id } of nodes.toReversed()) {
    const out = edges.filter((edge) => edge.from === id);
    if (out.length > 0 && into(id).length <= out.length) depths.set(id, Math.min(...out.map((edge) => depths.get(edge.to))) - 1);
  }
  return depths;
}

const mean = (numbers) => numbers.reduce((sum, n) => sum + n, 0) / numbers.length;

// Visits the rows downwards and upwards in turn, naming the side that has just been visited.
function sweep(rows, pass, visit) {
  const down = pass % 2 === 0;
  for (const row of down ? rows : rows.toReversed()) visit(row, down ? "above" : "below");
}

// Orders each row by where its neighbours are, and keeps the order with the fewest crossings. That can get
// stuck, so it starts again from shuffled orders. They are seeded, so that a graph always looks the same.
function untangle(rows) {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647);
  const number = (row) => row.forEach((box, i) => (box.index = i));
  rows.forEach(number);
  let best = { crossings: Infinity };
  for (let pass = 0; pass < attempts * sweeps && best.crossings > 0; pass++) {
    if (pass > 0 && pass % sweeps === 0) {
      for (const box of rows.flat()) box.index = random();
      for (const row of rows) number(row.sort((a, b) => a.index - b.index));
    }
    sweep(rows, pass, (row, side) => {
      const pull = (box) => mean(box[side].map((neighbour) => neighbour.index));
      const sorted = row.filter((box) => box[side].length > 0).sort((a, b) => pull(a) - pull(b));
      row.forEach((box, i) => (row[i] = box[side].length > 0 ? sorted.shift() : box));
      number(row);
    });
    const crossings = rows.reduce((sum, row) => sum + crossingsBelow(row), 0);
    if (crossings < best.crossings) best = { crossings, rows: rows.map((row) => [...row]) };
  }
  rows.splice(0, rows.length, ...best.rows);
}

function crossingsBelow(row) {
  const ends = row.flatMap((box) => box.below.map((end) => end.index).sort((a, b) => a - b));
  return ends.reduce((sum, end, i) => sum + ends.slice(0, i).filter((earlier) => earlier > end).length, 0);
}

// Sets each x, and returns the width. Boxes settle between their neighbours, and then line up below them.
function spread(rows) {
  const centre = (box, neighbours) => (neighbours.length > 0 ? mean(neighbours.map(({ x }) => x)) : box.x);
  for (const row of rows) pack(row, () => 0);
  for (let pass = 0; pass < 16 * sweeps; pass++) {
    sweep(rows, pass, (row) => pack(row, (box) => centre(box, [...box.above, ...box.below])));
  }
  for (const pass of [0, 1]) sweep(rows, pass, (row, side) => pack(row, (box) => centre(box, box[side])));
  const boxes = rows.flat();
  const left = Math.min(...boxes.map((box) => box.x - box.width / 2)) - spacing.margin;
  for (const box of boxes) box.x = Math.round(box.x - left);
  return Math.max(0, ...boxes.map((box) => box.x + box.width / 2)) + spacing.margin;
}

// Puts a row's boxes as near to where they want to be as their order and widths allow: boxes that
// would overlap are pooled, and a pool moves by the mean of its members' wishes.
function pack(row, wanted) {
  const pools = [];
  let offset = 0;
  for (const box of row) {
    let pool = [{ box, offset: offset + box.width / 2, shift: wanted(box) - offset - box.width / 2 }];
    offset += box.width + spacing.across;
    while (pools.length > 0 && shiftOf(pools.at(-1)) > shiftOf(pool)) pool = [...pools.pop(), ...pool];
    pools.push(pool);
  }
  for (const pool of pools) for (const { box, offset } of pool) box.x = offset + shiftOf(pool);
}

const shiftOf = (pool) => mean(pool.map(({ shift }) => shift));

// Sets each y, and returns the height. Rows are further apart where edges run sideways between them.
function stack(rows) {
  let bottom = spacing.margin - spacing.down;
  for (const row of rows) {
    const sideways = Math.max(0, ...row.flatMap((box) => box.above.map(({ x }) => Math.abs(x - box.x))));
    const top = bottom + spacing.down + Math.min(30, Math.round(sideways / 7));
    bottom = top + Math.max(...row.map((box) => box.height));
    for (const box of row) Object.assign(box, { top, bottom, y: (top + bottom) / 2 });
  }
  return bottom + spacing.margin;
}

// An edge runs straight through each row and bends between them. At a stage, it leans towards where it leads.
function trace(chain) {
  const lean = (box, towards) => box.x + Math.max(-0.4, Math.min(0.4, (towards.x - box.x) / box.width / 2.5)) * box.width;
  const xs = chain.map((box) => box.x).with(0, lean(chain[0], chain[1])).with(-1, lean(chain.at(-1), chain.at(-2)));
  const steps = chain.slice(1).map((box, i) => {
    const middle = (chain[i].bottom + box.top) / 2;
    return `V${chain[i].bottom}C${xs[i]} ${middle} ${xs[i + 1]} ${middle} ${xs[i + 1]} ${box.top}`;
  });
  return { label: chain.at(-2), path: `M${xs[0]} ${chain[0].bottom}${steps.join("")}`, end: { x: xs.at(-1), y: chain.at(-1).top } };
}
