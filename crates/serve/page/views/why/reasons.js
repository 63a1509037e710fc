// The paths behind an answer, drawn and listed, and the parts of a blend's score.

import { h } from "../../dom.js";
import { drawPaths } from "../../drawings/paths.js";
import { endOf, hue, inWords, opposite, verb } from "../../facts.js";
import { decimal, signed } from "../../format.js";
import { button, card, empty, entityLink, measured, remarks } from "../../parts.js";
import { suppose } from "./question.js";

/** @import { Child, Edge, Entity, Explanation, Overview, Path, Question } from "../../types" */

const UNHELPFUL_SHOWN = 5;
const ROLES = new Map([
  ["paths", "Paths between the two"],
  ["counts", "Counts on the graph"],
  ["vectors", "What it learned of each entity"],
  ["text", "Names and descriptions"],
]);

/**
 * @param {Overview} overview
 * @param {Question} question
 * @param {Explanation} explanation
 */
export function reasons(overview, question, { paths, against, score, entities, notes }) {
  const shown = paths.length ? paths : against.slice(0, UNHELPFUL_SHOWN);
  if (!shown.length) return card("Reasons", empty("There is no path to show."), remarks(notes));
  /** @param {Entity} entity */
  const typed = (entity) => entities.find(({ key }) => key === entity.key) ?? entity;
  /** @param {Edge} edge */
  const switchOff = (edge) => suppose(question, "remove_fact", edge);
  const drawing = drawPaths(overview, shown, score, typed, switchOff);
  const largest = Math.max(...shown.map((path) => Math.abs(score - path.score_without))) || 1;
  /** @param {Entity} entity */
  const stop = (entity) => h("span", { class: `stop ${hue(overview, typed(entity).types[0])}` }, entityLink(entity));
  /** @type {(edge: Edge, step: number) => Child} */
  const hop = (edge, step) => {
    const label = `Switch off: ${inWords(edge)}`;
    const name = h("bdi", {}, verb(edge));
    const text = edge.toward === "tail" ? [name, " →"] : ["← ", name];
    return [
      step === 0 && stop(endOf(edge, opposite(edge.toward))),
      button(text, () => switchOff(edge), { class: "arrow", title: label, "aria-label": label }),
      stop(endOf(edge, edge.toward)),
    ];
  };
  /** @type {(path: Path, number: number) => Node} */
  const item = ({ edges, score_without }, number) => {
    const on = () => drawing.light(number);
    const off = () => drawing.light();
    const effect = measured(Math.abs(score - score_without) / largest, signed(score - score_without));
    effect.title = `Without this path the score is ${decimal(score_without)}`;
    const listeners = { onmouseenter: on, onfocusin: on, onmouseleave: off, onfocusout: off };
    return h("li", listeners, h("span", { class: "walk" }, edges.map(hop)), effect);
  };
  return card(
    paths.length ? "Reasons" : "Paths that do not help",
    remarks(notes),
    h("div", { class: "scrolls" }, drawing.element),
    h("h3", { class: "spread" }, h("span", {}, "Path"), h("span", {}, "Effect on the score")),
    h("ol", { class: "rows" }, shown.map(item)),
    remarks(["each effect was tested, by scoring the answer again without that path"]),
  );
}

/** @param {Explanation} explanation */
export function memberParts({ members }) {
  const largest = Math.max(...members.map(({ lead }) => Math.abs(lead))) || 1;
  const items = members.map(({ member, role, lead }) => {
    const name = h("span", { class: "name" }, ROLES.get(role) ?? role, " ", h("span", { class: "faint" }, member));
    return h("li", {}, name, measured(lead / largest, signed(lead)));
  });
  const isDivided = members.some(({ role }) => role !== "paths");
  return isDivided && card("What puts it ahead of the average entity", h("ul", { class: "rows" }, items));
}
