// The types of a graph in a ring, joined where relations join them.

import { address, svg } from "../dom.js";
import { hue, relationCaption } from "../facts.js";
import { brief, clipped, count, counted } from "../format.js";

/** @import { Overview } from "../types" */

const MOST_TYPES = 14;
const WIDTH = 640;
const HEIGHT = 400;
const RING = { x: 175, y: 135 };

/**
 * The relations between each pair of types, whichever way they point.
 * @param {Overview} overview
 * @param {string[]} types
 */
function bundles(overview, types) {
  /** @type {Map<string, { ends: string[], triples: number, relations: Set<string> }>} */
  const found = new Map();
  for (const relation of overview.relations) {
    for (const link of relation.links) {
      const ends = [link.head_type ?? "", link.tail_type ?? ""].sort();
      if (!ends.every((end) => types.includes(end))) continue;
      const bundle = found.get(JSON.stringify(ends)) ?? { ends, triples: 0, relations: new Set() };
      bundle.triples += link.triples;
      bundle.relations.add(relationCaption(relation));
      found.set(JSON.stringify(ends), bundle);
    }
  }
  return [...found.values()];
}

/** @param {Overview} overview */
export function drawSchema(overview) {
  const types = overview.types.slice(0, MOST_TYPES);
  const largest = Math.max(...types.map((type) => type.entities));
  const nodes = types.map((type, place) => {
    const angle = Math.PI + (2 * Math.PI * place) / types.length;
    const outward = { x: Math.cos(angle), y: Math.sin(angle) };
    const radius = 8 + 16 * Math.sqrt(type.entities / largest);
    return { ...type, outward, radius, x: WIDTH / 2 + RING.x * outward.x, y: HEIGHT / 2 + RING.y * outward.y };
  });
  const links = bundles(
    overview,
    types.map((type) => type.name),
  );
  const heaviest = Math.max(...links.map((link) => link.triples));

  const lines = links.map(({ ends, triples, relations }) => {
    const [from, to] = ends.map((end) => nodes.find((node) => node.name === end));
    if (!from || !to) return null;
    const title = svg("title", {}, `${[...relations].join(", ")}: ${counted(triples, "fact")}`);
    const style = { class: "link", "stroke-width": 1 + 6 * Math.sqrt(triples / heaviest) };
    // A loop lies beside its type, clear of the label outside the ring and of the lines inside it.
    const loop = { cx: from.x - from.radius * from.outward.y, cy: from.y + from.radius * from.outward.x, r: 13 };
    const bend = { x: (from.x + to.x + WIDTH / 2) / 3, y: (from.y + to.y + HEIGHT / 2) / 3 };
    const curve = { d: `M${from.x} ${from.y} Q${bend.x} ${bend.y} ${to.x} ${to.y}` };
    return {
      ends,
      element: from === to ? svg("circle", { ...style, ...loop }, title) : svg("path", { ...style, ...curve }, title),
    };
  });

  /** @param {string} [type] */
  const light = (type = "") => {
    for (const line of lines) line?.element.classList.toggle("lit", line.ends.includes(type));
  };
  const circles = nodes.map(({ name, entities, outward, radius, x, y }) => {
    const isBeside = Math.abs(outward.x) > 0.35;
    const anchor = outward.x > 0 ? "start" : "end";
    const label = isBeside
      ? { x: x + Math.sign(outward.x) * (radius + 8), y: y - 2 + 10 * outward.y, "text-anchor": anchor }
      : { x, y: y - 2 + Math.sign(outward.y) * (radius + 22), "text-anchor": "middle" };
    const on = () => light(name);
    const off = () => light();
    const listeners = { onmouseenter: on, onfocus: on, onmouseleave: off, onblur: off };
    return svg(
      "a",
      { href: address("#/search", { type: name }), class: hue(overview, name), ...listeners },
      svg("circle", { cx: x, cy: y, r: radius }),
      svg("text", label, clipped(brief(name), 20)),
      svg("text", { ...label, dy: "1.3em", class: "small" }, count(entities)),
    );
  });
  const frame = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: "schema", role: "group", "aria-label": "The types" };
  return svg(
    "svg",
    frame,
    lines.map((line) => line?.element),
    circles,
  );
}
