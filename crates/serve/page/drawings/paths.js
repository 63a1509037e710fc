// Paths as one picture, from the given entity on the left to the answer on the right. They share what they can.

import { svg } from "../dom.js";
import { caption, endOf, entityAddress, hue, identity, inWords, opposite, verb } from "../facts.js";
import { brief, clipped } from "../format.js";

/** @import { Edge, Entity, Overview, Path } from "../types" */
/** @typedef {{ entity?: Entity, x: number, y: number, links: number }} Spot A node or, without an entity, a bend. */
/** @typedef {{ edge: Edge, spots: Spot[], paths: number[], effect: number }} Line */

const NODE = { width: 156, height: 56, padding: 8 };
const NAME_FONT = "13px system-ui, sans-serif";
const LINE_HEIGHT = 15;
const TYPE_LETTERS = 22;
const COLUMN = 270;
const ROW = 74;
const MARGIN = 6;
const LABEL = { height: 18, letter: 6.4, letters: 16 };

/**
 * Gives each entity of each path a column, and a row within it.
 * @param {Path[]} paths
 * @param {number} score
 * @param {(entity: Entity) => Entity} typed
 */
function layOut(paths, score, typed) {
  const hops = Math.max(...paths.map((path) => path.edges.length));
  /** @type {Map<string, Spot>[]} */
  const columns = Array.from({ length: hops + 1 }, () => new Map());
  /** @type {(column: number, key: string, entity?: Entity) => Spot} */
  const spot = (column, key, entity) => {
    const found = columns[column]?.get(key) ?? { entity, x: MARGIN + NODE.width / 2 + column * COLUMN, y: 0, links: 0 };
    columns[column]?.set(key, found);
    found.links += 1;
    return found;
  };
  /** @type {Map<string, Line>} */
  const lines = new Map();
  for (const [number, { edges, score_without }] of paths.entries()) {
    for (const [step, edge] of edges.entries()) {
      const first = Math.round((step * hops) / edges.length);
      const last = Math.round(((step + 1) * hops) / edges.length);
      const key = `${first} ${last} ${identity(edge)}`;
      const from = typed(endOf(edge, opposite(edge.toward)));
      const to = typed(endOf(edge, edge.toward));
      const bends = () => Array.from({ length: last - first - 1 }, (_, passed) => spot(first + passed + 1, key));
      const spots = () => [spot(first, from.key, from), ...bends(), spot(last, to.key, to)];
      const line = lines.get(key) ?? { edge, spots: spots(), paths: [], effect: 0 };
      line.paths.push(number);
      line.effect = Math.max(line.effect, Math.abs(score - score_without));
      lines.set(key, line);
    }
  }
  const height = ROW * Math.max(1.5, ...columns.map((column) => column.size));
  for (const column of columns) {
    for (const [row, one] of [...column.values()].entries()) one.y = height / 2 + ROW * (row - (column.size - 1) / 2);
  }
  const spots = columns.flatMap((column) => [...column.values()]);
  return { spots, lines: [...lines.values()], height, width: 2 * MARGIN + NODE.width + hops * COLUMN };
}

/**
 * A line's curve, and the place of its label.
 * @param {Line} line
 * @param {number} offset Sets apart lines between the same two entities.
 */
function route({ spots }, offset) {
  const points = spots.flatMap(({ x, y }) => [-1, 1].map((way) => ({ x: x + (way * NODE.width) / 2, y: y + offset })));
  const [start, ...rest] = /** @type {[Spot, Spot, ...Spot[]]} */ (points.slice(1, -1));
  let last = start;
  let d = `M${start.x} ${start.y}`;
  for (const point of rest) {
    const middle = (last.x + point.x) / 2;
    d += ` C${middle} ${last.y} ${middle} ${point.y} ${point.x} ${point.y}`;
    last = /** @type {Spot} */ (point);
  }
  if (rest.length > 1) return { d, x: (start.x + last.x) / 2, y: rest[0].y };
  // Lines are furthest apart at the end that has fewer of them.
  const lean = Math.sign((spots[0]?.links ?? 0) - (spots[1]?.links ?? 0));
  return { d, x: (start.x + last.x) / 2 + 5 * lean, y: start.y + (last.y - start.y) * (0.5 + 0.1 * lean) };
}

const ruler = document.createElement("canvas").getContext("2d");

/**
 * A name in one or two lines that fit a node.
 * @param {string} name
 */
function wrapped(name) {
  if (ruler) ruler.font = NAME_FONT;
  /** @param {string} text */
  const fits = (text) => (ruler?.measureText(text).width ?? 0) <= NODE.width - 2 * NODE.padding;
  /** @param {string} text */
  const fitted = (text) => {
    let letters = Math.min([...text].length, NODE.width);
    while (letters > 1 && !fits(clipped(text, letters))) letters -= 1;
    return clipped(text, letters);
  };
  const words = name.split(" ");
  let first = 1;
  while (first < words.length && fits(words.slice(0, first + 1).join(" "))) first += 1;
  return [words.slice(0, first), words.slice(first)]
    .filter((line) => line.length)
    .map((line) => fitted(line.join(" ")));
}

/**
 * @param {Overview} overview
 * @param {Spot} spot
 */
function drawNode(overview, { entity, x, y }) {
  if (!entity) return null;
  const [type] = entity.types;
  const lines = wrapped(caption(entity));
  const top = y + 4 - (LINE_HEIGHT * (lines.length - (type ? 0 : 1))) / 2;
  const box = { x: x - NODE.width / 2, y: y - NODE.height / 2, width: NODE.width, height: NODE.height, rx: 9 };
  return svg(
    "a",
    { href: entityAddress(entity.key), class: `node ${hue(overview, type)}`, tabindex: -1 },
    svg("title", {}, caption(entity)),
    svg("rect", box),
    lines.map((line, at) => svg("text", { x, y: top + at * LINE_HEIGHT }, line)),
    type && svg("text", { x, y: top + lines.length * LINE_HEIGHT, class: "small" }, clipped(brief(type), TYPE_LETTERS)),
  );
}

/**
 * The picture, and a function that picks out one path in it. The list beside it has the same for a keyboard.
 * @param {Overview} overview
 * @param {Path[]} paths
 * @param {number} score
 * @param {(entity: Entity) => Entity} typed
 * @param {(edge: Edge) => void} switchOff
 */
export function drawPaths(overview, paths, score, typed, switchOff) {
  const { spots, lines, width, height } = layOut(paths, score, typed);
  const strongest = Math.max(...lines.map((line) => line.effect)) || 1;
  const drawn = lines.map((line) => {
    const parallel = lines.filter((other) => other.spots.every((spot, at) => spot === line.spots[at]));
    const spacing = Math.min(LABEL.height + 2, NODE.height / Math.max(1, parallel.length - 1));
    const { d, x, y } = route(line, spacing * (parallel.indexOf(line) - (parallel.length - 1) / 2));
    const name = clipped(verb(line.edge), LABEL.letters);
    const text = line.edge.toward === "tail" ? `${name} →` : `← ${name}`;
    const box = { width: LABEL.letter * text.length + 12, height: LABEL.height, rx: LABEL.height / 2 };
    const curve = svg("path", { d, class: "edge", "stroke-width": 1.25 + (3.5 * line.effect) / strongest });
    const label = svg(
      "g",
      { class: "label", onclick: () => switchOff(line.edge) },
      svg("title", {}, `Switch off: ${inWords(line.edge)}`),
      svg("rect", { ...box, x: x - box.width / 2, y: y - box.height / 2 }),
      svg("text", { x, y: y + 4, class: "small" }, text),
    );
    return { line, curve, label };
  });
  /** @param {number} [path] */
  const light = (path) => {
    for (const { line, curve, label } of drawn) {
      const isOther = path !== undefined && !line.paths.includes(path);
      for (const element of [curve, label]) element.classList.toggle("dimmed", isOther);
    }
  };
  const element = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, class: "paths", "--width": `${width}px`, "aria-hidden": "true" },
    drawn.map(({ curve }) => curve),
    drawn.map(({ label }) => label),
    spots.map((spot) => drawNode(overview, spot)),
  );
  return { element, light };
}
