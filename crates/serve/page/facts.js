// Reading the API's rows, and the addresses of the views about them.

import { address } from "./dom.js";
import { brief } from "./format.js";

/** @import { Entity, Fact, Overview, Relation, Row, Side } from "./types" */

const HUES = 12;

/**
 * @param {Side} side
 * @returns {Side}
 */
export function opposite(side) {
  return side === "head" ? "tail" : "head";
}

/**
 * One end of a row. A row has types only where ids come in separate sets, and then they are part of the key.
 * @param {Row} row
 * @param {Side} side
 * @returns {Entity}
 */
export function endOf(row, side) {
  const set = row[`${side}_type`];
  const id = row[side];
  return { key: set ? `${set}:${id}` : id, id, name: row[`${side}_name`] ?? null, types: set ? [set] : [] };
}

/**
 * A row's fact, in keys.
 * @param {Row} row
 * @returns {Fact}
 */
export function factOf(row) {
  return { head: endOf(row, "head").key, relation: row.relation, tail: endOf(row, "tail").key };
}

/**
 * A text that is equal for equal facts.
 * @param {Row} row
 */
export function identity(row) {
  return JSON.stringify(factOf(row));
}

/** @param {Entity} entity */
export function caption(entity) {
  return entity.name ?? brief(entity.key);
}

/** @param {Relation} relation */
export function relationCaption(relation) {
  return relation.name ?? brief(relation.id);
}

/** @param {Row} row */
export function verb(row) {
  return row.relation_name ?? brief(row.relation);
}

/** @param {Row} row */
export function inWords(row) {
  return `${caption(endOf(row, "head"))} ${verb(row)} ${caption(endOf(row, "tail"))}`;
}

/**
 * The type that a relation always has at one end, if there is one.
 * @param {Relation | undefined} relation
 * @param {Side} side
 */
export function onlyType(relation, side) {
  const types = new Set(relation?.links.map((link) => link[`${side}_type`]));
  return types.size === 1 ? [...types][0] : null;
}

/**
 * The class that gives a type its colour.
 * @param {Overview} overview
 * @param {string | null | undefined} type
 */
export function hue(overview, type) {
  const place = overview.types.findIndex(({ name }) => name === type);
  return place < 0 ? "" : `hue-${place % HUES}`;
}

/** @param {string} key */
export function entityAddress(key) {
  return address("#/entity", { id: key });
}

/**
 * @param {Row} row
 * @param {Side} side The end that is predicted.
 */
export function whyAddress(row, side = "tail") {
  return address("#/why", { ...factOf(row), side });
}
