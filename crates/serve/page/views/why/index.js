// One answer with its reasons, and how it moves when facts are switched off or added.

import { get } from "../../api.js";
import { h } from "../../dom.js";
import { caption, endOf, factOf, identity, inWords, opposite } from "../../facts.js";
import { button, card, empty, factLine, marks, setStated, verdict } from "../../parts.js";
import { addressOf, asParameter, editsOf, questionOf } from "./question.js";
import { memberParts, reasons } from "./reasons.js";
import { rivals, standing, standingFigures } from "./standing.js";
import { whatIf } from "./what-if.js";

/** @import { Decided, Explanation, FactEdit, Row, View } from "../../types" */

/** @type {View} */
export async function whyView(context) {
  const { overview, signal } = context;
  const asked = questionOf(context.query);
  const { side, supposed } = asked;
  const edits = editsOf(supposed);
  const parameters = { ...asked.fact, side, suppose: asParameter(edits) };
  /** @type {Explanation | undefined} */
  const explanation = overview.can_explain ? await get("explain", parameters, signal) : undefined;
  /** @type {Row} */
  const row = explanation ?? (await get("score", parameters, signal))[0];
  const question = { ...asked, fact: factOf(row) };
  // A stated fact is judged as its explanation is, with it out of the graph. Removing any other changes nothing.
  /** @type {FactEdit[]} */
  const hiding = (explanation?.hidden ?? [row]).map((hidden) => ({ op: "remove_fact", ...factOf(hidden) }));
  const now = await standing(context, question, [...edits, ...hiding]);
  const before = supposed.length ? await standing(context, question, hiding) : undefined;
  /** @type {Decided[]} */
  const decisions = await get("decisions", {}, signal);
  const decision = decisions.find((one) => identity(one) === identity(row))?.decision;

  const isStated = explanation?.hidden.some((hidden) => identity(hidden) === identity(row));
  const given = endOf(row, opposite(side));
  const source = explanation?.entities.find(({ key }) => key === given.key) ?? given;
  const turned = addressOf({ ...question, side: opposite(side) });
  const change = button(isStated ? "Remove from the graph" : "Add to the graph", () => setStated(row, !isStated));
  const noPaths = `This model (${overview.model.model}) does not reason along paths, so it has none to show.`;
  const why = explanation
    ? [reasons(overview, question, explanation), memberParts(explanation)]
    : card("Reasons", empty(noPaths));
  const content = [
    h(
      "div",
      { class: "spread" },
      h("h1", {}, factLine(row)),
      h("div", { class: "buttons" }, verdict(row, decision).element, explanation && change),
    ),
    h(
      "p",
      { class: "byline" },
      h("span", {}, "As an answer for ", h("bdi", {}, caption(source))),
      h("a", { href: turned, id: "turn" }, "Ask from the other end"),
      marks({ ...row, ...now.own, ...(isStated && { known: "graph" }) }),
    ),
    standingFigures(now, before),
    h(
      "div",
      { class: "columns sidebar" },
      h("div", {}, why),
      h("div", {}, whatIf(context, question, source), rivals(question, now)),
    ),
  ];
  return { title: inWords(row), content };
}
