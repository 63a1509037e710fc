// Where an answer stands among the others to its query.

import { get } from "../../api.js";
import { h } from "../../dom.js";
import { caption, endOf, factOf, identity, onlyType } from "../../facts.js";
import { CONDITION, chance, count, decimal } from "../../format.js";
import { card, empty, figure, likelihood, remarks } from "../../parts.js";
import { addressOf, asParameter } from "./question.js";

/** @import { Answer, Context, FactEdit, Question } from "../../types" */
/** @typedef {{ score: number, ranked: Answer[], own: Answer | undefined }} Standing */

const RANKED = 1000;
const RIVALS_SHOWN = 7;

/**
 * Among the new answers, once these edits are made.
 * @param {Context} context
 * @param {Question} question
 * @param {FactEdit[]} edits
 * @returns {Promise<Standing>}
 */
export async function standing({ overview, signal }, { fact, side }, edits) {
  const suppose = asParameter(edits);
  const relation = overview.relations.find(({ id }) => id === fact.relation);
  const query = { ...fact, [side]: null, type: onlyType(relation, side), k: RANKED, suppose };
  /** @type {Answer[]} */
  const ranked = await get("predict", query, signal);
  const own = ranked.find((row) => identity(row) === identity(fact));
  const score = own?.score ?? (await get("score", { ...fact, side, suppose }, signal))[0].score;
  return { score, ranked, own };
}

/**
 * @param {Standing} now
 * @param {Standing | undefined} before Without the suppositions, if there are any.
 */
export function standingFigures(now, before) {
  /** @type {(label: string, text: (one: Standing) => string, value: (one: Standing) => number) => Node} */
  const moved = (label, text, value) => {
    if (!before) return figure(text(now), label);
    if (text(before) === text(now)) return figure(text(now), label, h("span", {}, "unchanged"));
    const hasRisen = value(now) > value(before);
    const change = `${hasRisen ? "▲" : "▼"} from ${text(before)}`;
    return figure(text(now), label, h("span", { class: hasRisen ? "up" : "down" }, change));
  };
  /** @param {Standing} one */
  const rank = ({ own, ranked }) => {
    if (own) return count(own.rank);
    return ranked.length < RANKED ? "–" : `>${count(RANKED)}`;
  };
  /** @param {Standing} one */
  const probability = ({ own }) => (own?.probability == null ? "–" : chance(own.probability));
  /** @param {Standing} one */
  const score = (one) => decimal(one.score);
  const hasProbability = (now.own ?? before?.own)?.probability != null;
  return h(
    "div",
    { class: "figures" },
    hasProbability && moved("Probability", probability, ({ own }) => own?.probability ?? 0),
    moved("Rank", rank, ({ own }) => -(own?.rank ?? RANKED + 1)),
    moved("Score", score, (one) => one.score),
  );
}

/**
 * @param {Question} question
 * @param {Standing} now
 */
export function rivals(question, { ranked, own }) {
  const shown = ranked.slice(0, RIVALS_SHOWN);
  if (own && !shown.includes(own)) shown.splice(-1, 1, own);
  /** @param {Answer} row */
  const item = (row) => {
    const link = {
      class: "whole",
      href: addressOf({ ...question, fact: factOf(row) }),
      "aria-current": row === own && "true",
    };
    const name = h("bdi", { class: "name" }, caption(endOf(row, question.side)));
    return h("li", {}, h("a", link, h("span", { class: "rank" }, count(row.rank)), name, likelihood(row)));
  };
  const list = shown.length ? h("ol", { class: "rows" }, shown.map(item)) : empty("There is none.");
  return card("The best new answers", list, shown[0]?.probability != null && remarks([CONDITION]));
}
