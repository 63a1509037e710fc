// What is in the graph, how it hangs together, and how far the model can be trusted.

import { Failure, get } from "../api.js";
import { address, h } from "../dom.js";
import { drawSchema } from "../drawings/schema.js";
import { hue, onlyType, relationCaption } from "../facts.js";
import { count, counted } from "../format.js";
import { card, deferred, empty, entityLink, explained, figure, measured, remarks, typeLabel } from "../parts.js";

/** @import { Entity, Evaluation, Figures, Overview, Relation, View } from "../types" */

const RELATIONS_SHOWN = 12;
const STARTING_POINTS = 10;
/** With fewer questions than this, a share can be off by ten points. */
const FEW_QUESTIONS = 100;

/** @param {number} share */
function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/** @param {Evaluation} evaluation */
function trackRecord(evaluation) {
  const { queries, best_simple, baseline, calibration_error, fixed_negatives } = evaluation;
  /** @type {(name: string, figures: Figures) => Node} */
  const row = (name, figures) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      h("td", { class: "number" }, percent(figures["hits@1"])),
      h("td", {}, measured(figures["hits@10"], percent(figures["hits@10"]))),
    );
  const heads = ["Right answer", "First", "In the first ten"];
  const among = fixed_negatives ? `, each among ${count(fixed_negatives)} wrong answers` : "";
  return [
    h(
      "p",
      {},
      `Known facts were kept from the model, and it was asked to fill them in: ${counted(queries, "question")}${among}.`,
    ),
    h(
      "table",
      { class: "record" },
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          heads.map((head, at) => h("th", { class: at ? "number" : "" }, head)),
        ),
      ),
      h(
        "tbody",
        {},
        row("This model", evaluation),
        best_simple && row(`Best simple count (${best_simple.name})`, best_simple),
        row("Guessing the commonest", baseline),
      ),
    ),
    remarks(
      [
        calibration_error != null &&
          `its probabilities were off by ${(100 * calibration_error).toFixed(1)} points on average`,
        queries < FEW_QUESTIONS && "with so few questions, these figures are rough",
        evaluation.split === "valid" && "these facts also helped to choose the model, so it may do worse on others",
      ].filter((note) => note !== false),
    ),
  ];
}

/** @param {AbortSignal} signal */
async function trust(signal) {
  try {
    return trackRecord(await get("eval", {}, signal));
  } catch (error) {
    if (!(error instanceof Failure && error.code === "unsuitable")) throw error;
    return [empty("The model could not be tested on this data."), h("p", { class: "faint" }, explained(error))];
  }
}

/**
 * @param {Overview} overview
 * @param {Relation[]} relations
 */
function relationTable(overview, relations) {
  const largest = Math.max(...overview.relations.map((relation) => relation.triples));
  /** @param {string | null} type */
  const end = (type) => (type ? typeLabel(overview, type) : h("span", { class: "faint" }, "any"));
  /** @param {Relation} relation */
  const row = (relation) => {
    const [link, ...others] = relation.links;
    const lists = { relation: relation.id, run: 1 };
    const joins = link && [end(link.head_type), " → ", end(link.tail_type), others.length > 0 && " and more"];
    return h(
      "li",
      {},
      h("bdi", { class: "name", title: relation.id }, relationCaption(relation)),
      h("span", { class: "faint joins" }, overview.types.length > 0 && joins),
      measured(relation.triples / largest, count(relation.triples)),
      h(
        "span",
        { class: "buttons" },
        relation.can_predict && [
          h("a", { href: address("#/discover", lists) }, "Discover"),
          h("a", { href: address("#/audit", lists) }, "Audit"),
        ],
      ),
    );
  };
  return h("ul", { class: "rows relations" }, relations.map(row));
}

/**
 * The best connected entities, of a type that the model predicts for if there is one.
 * @param {Overview} overview
 * @param {Relation | undefined} relation
 * @param {AbortSignal} signal
 */
async function startingPoints(overview, relation, signal) {
  /** @type {Entity[]} */
  const entities = await get("search", { type: onlyType(relation, "head"), k: STARTING_POINTS }, signal);
  const chip = (/** @type {Entity} */ entity) => h("li", { class: hue(overview, entity.types[0]) }, entityLink(entity));
  return h("ul", { class: "chips" }, entities.map(chip));
}

/** @type {View} */
export async function overviewView({ overview, signal }) {
  const relations = [...overview.relations].sort((a, b) => +b.can_predict - +a.can_predict || b.triples - a.triples);
  const predicted = relations.filter((relation) => relation.can_predict).length;
  const rest = relations.slice(RELATIONS_SHOWN);
  const { model, parameters } = overview.model;
  const content = [
    h("h1", {}, h("bdi", {}, overview.data)),
    h(
      "p",
      { class: "lead" },
      `The model (${model === "auto" ? "a blend" : model}${parameters ? `, ${counted(parameters, "parameter")}` : ""}) predicts `,
      predicted === relations.length
        ? "every relation"
        : `${count(predicted)} of the ${count(relations.length)} relations`,
      ". Search for an entity to see what it may be missing, or start from one of these.",
    ),
    await startingPoints(overview, relations[0], signal),
    h(
      "div",
      { class: "figures" },
      figure(count(overview.triples), "Facts"),
      figure(count(overview.entities), "Entities"),
      figure(count(relations.length), "Relations"),
      overview.type_count > 0 && figure(count(overview.type_count), "Types"),
    ),
    h(
      "div",
      { class: "columns" },
      overview.types.length > 1 && card("How the types connect", h("div", { class: "scrolls" }, drawSchema(overview))),
      card(
        "How far the model can be trusted",
        deferred("Testing the model on held-out facts…", () => trust(signal)),
        !overview.model.has_probabilities &&
          remarks(["this model gives no probabilities, so its scores only rank answers"]),
        remarks(overview.notes),
      ),
    ),
    card(
      "Relations",
      relationTable(overview, relations.slice(0, RELATIONS_SHOWN)),
      rest.length > 0 &&
        h("details", {}, h("summary", {}, `${count(rest.length)} more`), relationTable(overview, rest)),
    ),
  ];
  return { title: overview.data, content };
}
