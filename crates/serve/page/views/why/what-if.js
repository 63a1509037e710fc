// The facts that are switched off or added for now. They reach the graph only if the user keeps them.

import { get } from "../../api.js";
import { h } from "../../dom.js";
import { inWords } from "../../facts.js";
import { counted } from "../../format.js";
import { button, card, explained, factLine, remarks, save, toast } from "../../parts.js";
import { factForm } from "../../picker.js";
import { asParameter, editsOf, suppose, supposeOnly } from "./question.js";

/** @import { Context, Entity, Question, Row, Supposition } from "../../types" */

/**
 * @param {Context} context
 * @param {Question} question
 * @param {Entity} source The given end of the fact.
 */
export function whatIf({ overview, signal }, question, source) {
  const { supposed, fact, side } = question;
  /** @param {Supposition} one */
  const item = (one) => {
    const isAdded = one.op === "add_fact";
    const mark = h("span", { class: `mark ${isAdded ? "good" : "bad"}` }, isAdded ? "added" : "off");
    const others = supposed.filter((other) => other !== one);
    const undo = button("×", () => supposeOnly(question, others), {
      class: "tool",
      "aria-label": `Undo: ${inWords(one)}`,
    });
    return h("li", {}, h("span", { class: "name" }, mark, " ", factLine(one)), undo);
  };
  const forget = () => supposeOnly(question, []);
  const keep = async () => {
    if (await save(editsOf(supposed), `Saved ${counted(supposed.length, "change")} to the graph.`)) forget();
  };
  /**
   * It is tried first, so that a slip in a name leaves the page as it is.
   * @param {Row} row
   */
  const add = (row) => {
    const edits = editsOf([...supposed, { op: "add_fact", ...row }]);
    get("score", { ...fact, side, suppose: asParameter(edits) }, signal).then(
      () => suppose(question, "add_fact", row),
      (error) => toast(explained(error)),
    );
  };
  const hint = overview.can_explain ? "Click a relation on a path to switch that fact off, or add one" : "Add a fact";
  const actions = [button("Keep in the graph", keep, { class: "primary" }), button("Start again", forget)];
  return card(
    "What if…",
    supposed.length
      ? [h("ul", { class: "rows" }, supposed.map(item)), h("p", { class: "buttons" }, actions)]
      : remarks([`${hint}, and see the answer move. Nothing is saved until you keep it`]),
    h("details", {}, h("summary", {}, "Add a fact"), factForm(overview, "Try it", add, source)),
  );
}
