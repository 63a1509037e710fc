// The fact that is asked about, and what is supposed meanwhile. Both live in the address.

import { address } from "../../dom.js";
import { caption, endOf, factOf, identity, verb } from "../../facts.js";

/** @import { FactEdit, Question, Row, Supposition } from "../../types" */

/**
 * @param {URLSearchParams} query
 * @returns {Question}
 */
export function questionOf(query) {
  const [head = "", relation = "", tail = ""] = ["head", "relation", "tail"].map((part) => query.get(part) ?? "");
  const side = query.get("side") === "head" ? "head" : "tail";
  return { fact: { head, relation, tail }, side, supposed: JSON.parse(query.get("suppose") ?? "[]") };
}

/**
 * @param {Supposition[]} supposed
 * @returns {FactEdit[]}
 */
export function editsOf(supposed) {
  return supposed.map((one) => ({ op: one.op, ...factOf(one) }));
}

/** @param {unknown[]} list */
export function asParameter(list) {
  return list.length ? JSON.stringify(list) : null;
}

/** @param {Question} question */
export function addressOf({ fact, side, supposed }) {
  return address("#/why", { ...fact, side, suppose: asParameter(supposed) });
}

/**
 * @param {Question} question
 * @param {Supposition[]} supposed
 */
export function supposeOnly(question, supposed) {
  location.hash = addressOf({ ...question, supposed });
}

/**
 * Supposes one thing more, or withdraws its opposite.
 * @param {Question} question
 * @param {Supposition["op"]} op
 * @param {Row} row
 */
export function suppose(question, op, row) {
  const names = {
    head_name: caption(endOf(row, "head")),
    relation_name: verb(row),
    tail_name: caption(endOf(row, "tail")),
  };
  const rest = question.supposed.filter((one) => identity(one) !== identity(row));
  const undoes = question.supposed.some((one) => identity(one) === identity(row) && one.op !== op);
  supposeOnly(question, undoes ? rest : [...rest, { op, ...factOf(row), ...names }]);
}
