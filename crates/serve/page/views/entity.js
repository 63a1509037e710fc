// An entity's facts and its likely missing ones, relation by relation.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { caption, endOf, hue, inWords, onlyType, opposite, relationCaption, whyAddress } from "../facts.js";
import { brief, CONDITION, count, counted } from "../format.js";
import {
  arrow,
  button,
  card,
  deferred,
  empty,
  entityLink,
  explained,
  likelihood,
  marks,
  remarks,
  save,
  setStated,
  toast,
  typeLink,
} from "../parts.js";
import { factForm } from "../picker.js";

/** @import { Answer, Context, Entity, EntityPage, Group, Relation, Row, Side, View } from "../types" */
/** @typedef {{ relation: Relation, side: Side, stated?: Group }} Topic `side` is where the other entities stand. */

const FACTS_AT_FIRST = 12;
const MORE_FACTS = 200;
const ANSWERS_AT_FIRST = 6;
const MOST_ANSWERS = 1000;
/** Further topics are asked about only when the user says so, since each is a query to the model. */
const TOPICS_ASKED = 8;

/**
 * The relations that the entity has, or that others of its type have. Those that can be predicted come first.
 * @param {Context} context
 * @param {EntityPage} entity
 */
function topicsOf({ overview }, entity) {
  /** @type {Topic[]} */
  const topics = [];
  for (const relation of overview.relations) {
    for (const side of /** @type {Side[]} */ (["tail", "head"])) {
      const stated = entity.groups.find((group) => group.relation === relation.id && group.side === side);
      const fits = relation.links.some((link) => link[`${opposite(side)}_type`] === (entity.types[0] ?? null));
      if (stated || (relation.can_predict && (fits || !entity.types.length))) topics.push({ relation, side, stated });
    }
  }
  const size = (/** @type {Topic} */ topic) => topic.stated?.count ?? 0;
  return topics.sort((a, b) => +b.relation.can_predict - +a.relation.can_predict || size(b) - size(a));
}

/**
 * @param {Context} context
 * @param {Entity} entity
 * @param {Topic} topic
 * @param {number} k
 * @returns {Promise<Node>}
 */
async function answers(context, entity, topic, k) {
  const { relation, side } = topic;
  const query = { [opposite(side)]: entity.key, relation: relation.id, type: onlyType(relation, side), k };
  /** @type {Answer[]} */
  const rows = await get("predict", query, context.signal);
  if (!rows.length) return empty("There is no new answer.");
  /** @param {Answer} row */
  const item = (row) => {
    const name = h("span", { class: "name" }, h("bdi", {}, caption(endOf(row, side))), " ", marks(row));
    const why = h("span", { class: "opens" }, "Why?");
    return h(
      "li",
      {},
      h("a", { class: "whole", href: whyAddress(row, side), title: row[side] }, name, likelihood(row), why),
    );
  };
  const showMore = async () => {
    const longer = await answers(context, entity, topic, Math.min(4 * k, MOST_ANSWERS));
    fill(box, longer);
    box.querySelectorAll("a")[k]?.focus();
  };
  const hasMore = rows.length === k && k < MOST_ANSWERS;
  const more = button("More answers", () => showMore().catch((error) => toast(explained(error))), { class: "quiet" });
  const box = h("div", {}, h("ol", { class: "rows" }, rows.map(item)), hasMore && more);
  return box;
}

/**
 * @param {Context} context
 * @param {Entity} entity
 * @param {Topic} topic
 */
function statedFacts({ overview, signal }, entity, { relation, side, stated }) {
  if (!stated) return empty("The graph states none.");
  /** @param {Entity} other */
  const chip = (other) => {
    const [head, tail] = side === "tail" ? [entity, other] : [other, entity];
    const names = { head_name: caption(head), relation_name: relationCaption(relation), tail_name: caption(tail) };
    /** @type {Row} */
    const row = { head: head.key, relation: relation.id, tail: tail.key, ...names };
    const labelled = (/** @type {string} */ action) => ({ title: action, "aria-label": `${action}: ${inWords(row)}` });
    return h(
      "li",
      { class: hue(overview, other.types[0]) },
      entityLink(other),
      relation.can_predict &&
        h("a", { class: "tool", href: whyAddress(row, side), ...labelled("What supports it") }, "?"),
      button("×", () => setStated(row, false), { class: "tool", ...labelled("Remove") }),
    );
  };
  const list = h("ul", { class: "chips" }, stated.entities.map(chip));
  const label = () => `${count(stated.count - list.children.length)} more`;
  const showMore = async () => {
    const offset = list.children.length;
    /** @type {EntityPage} */
    const { groups } = await get("entity", { id: entity.key, offset, k: MORE_FACTS }, signal);
    const next = groups.find((group) => group.relation === relation.id && group.side === side)?.entities ?? [];
    if (offset !== list.children.length) return;
    list.append(...next.map(chip));
    list.children[offset]?.querySelector("a")?.focus();
    fill(more, label());
    more.hidden = next.length < MORE_FACTS || list.children.length >= stated.count;
  };
  const hidden = stated.count <= stated.entities.length;
  const more = button(label(), () => showMore().catch((error) => toast(explained(error))), { class: "quiet", hidden });
  return [list, more];
}

/**
 * @param {Entity} entity
 * @param {Topic} topic
 */
function heading(entity, { relation, side }) {
  const own = h("bdi", {}, caption(entity));
  const type = onlyType(relation, side);
  const open = h("span", { class: "open" }, type ? brief(type) : "…");
  const [head, tail] = side === "tail" ? [own, open] : [open, own];
  return h("span", { class: "fact" }, head, " ", arrow(relationCaption(relation)), " ", tail);
}

/**
 * @param {Context} context
 * @param {Entity} entity
 * @param {Topic} topic
 * @param {boolean} asksAtOnce
 */
function topicCard(context, entity, topic, asksAtOnce) {
  const stated = [
    h("h3", {}, `In the graph · ${count(topic.stated?.count ?? 0)}`),
    statedFacts(context, entity, topic),
  ];
  if (!topic.relation.can_predict) return card(heading(entity, topic), stated);
  const missing = h("div", {});
  const ask = () =>
    fill(
      missing,
      deferred("Asking the model…", () => answers(context, entity, topic, ANSWERS_AT_FIRST)),
    );
  if (asksAtOnce) ask();
  else fill(missing, button("Ask the model", ask));
  const halves = [h("div", {}, h("h3", {}, "Likely missing"), missing), h("div", {}, stated)];
  return card(heading(entity, topic), h("div", { class: "halves" }, halves));
}

/** @param {Entity} entity */
async function remove(entity) {
  const name = caption(entity);
  if (!confirm(`Remove ${name} and its ${counted(entity.facts ?? 0, "fact")}? Your data file is not changed.`)) return;
  if (await save([{ op: "remove_entity", id: entity.key }], `Removed ${name}.`)) location.hash = "#/changes";
}

/** @type {View} */
export async function entityView(context) {
  const { query, overview, signal } = context;
  /** @type {EntityPage} */
  const entity = await get("entity", { id: query.get("id"), k: FACTS_AT_FIRST }, signal);
  const topics = topicsOf(context, entity);
  const isMain = (/** @type {Topic} */ topic, /** @type {number} */ place) => topic.stated || place < TOPICS_ASKED;
  const main = topics.filter(isMain);
  const others = topics.filter((topic, place) => !isMain(topic, place));
  const predicted = main.filter((topic) => topic.relation.can_predict);
  const onlyStated = main.filter((topic) => !topic.relation.can_predict);
  const content = [
    h("h1", {}, h("bdi", {}, caption(entity))),
    h(
      "p",
      { class: "byline" },
      entity.types.map((type) => typeLink(overview, type)),
      caption(entity) !== entity.id && h("code", {}, entity.id),
      h("span", {}, counted(entity.facts ?? 0, "fact")),
    ),
    entity.description && h("p", { class: "lead" }, entity.description),
    predicted.length > 0 && overview.model.has_probabilities && remarks([CONDITION]),
    !predicted.length && h("p", { class: "notice" }, "The model predicts no relation that entities of this type have."),
    predicted.map((topic, place) => topicCard(context, entity, topic, place < TOPICS_ASKED)),
    h(
      "div",
      { class: "grid" },
      onlyStated.map((topic) => topicCard(context, entity, topic, false)),
    ),
    others.length > 0 &&
      h(
        "details",
        {},
        h("summary", {}, `${counted(others.length, "more question")} that the model can answer`),
        others.map((topic) => topicCard(context, entity, topic, false)),
      ),
    card(
      "Edit",
      factForm(overview, "Add this fact", (row) => setStated(row, true), entity),
      button("Remove this entity…", () => remove(entity), { class: "quiet danger" }),
    ),
  ];
  return { title: entity.name ? `${entity.name} (${entity.id})` : entity.key, content };
}
