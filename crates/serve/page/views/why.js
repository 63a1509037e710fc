// One answer with its reasons, and how it moves when facts are switched off or added. Such suppositions live in the
// address, and reach the graph only if the user keeps them.

import { get } from "../api.js";
import { address, h } from "../dom.js";
import { drawPaths } from "../drawings/paths.js";
import { caption, endOf, factOf, hue, identity, inWords, onlyType, opposite, verb, whyAddress } from "../facts.js";
import { chance, count, counted, decimal, signed } from "../format.js";
import {
  bar,
  button,
  card,
  empty,
  entityLink,
  explained,
  factLine,
  figure,
  likelihood,
  marks,
  remarks,
  save,
  setStated,
  toast,
  verdict,
} from "../parts.js";
import { factForm } from "../picker.js";

/** @import { Answer, Context, Decided, Edge, Entity, Explanation, Fact, FactEdit, Path, Row, Side, View } from "../types" */
/** @typedef {Row & { op: "add_fact" | "remove_fact" }} Supposition */
/** @typedef {{ fact: Fact, side: Side, supposed: Supposition[] }} Question */
/** @typedef {{ score: number, ranked: Answer[], own: Answer | undefined }} Standing */

const RANKED = 1000;
const RIVALS_SHOWN = 7;
const ROLES = new Map([
  ["paths", "Paths between the two"],
  ["counts", "Counts on the graph"],
  ["vectors", "What it learned of each entity"],
  ["text", "Names and descriptions"],
]);

/**
 * @param {URLSearchParams} query
 * @returns {Question}
 */
function questionOf(query) {
  const [head = "", relation = "", tail = ""] = ["head", "relation", "tail"].map((part) => query.get(part) ?? "");
  const side = query.get("side") === "head" ? "head" : "tail";
  return { fact: { head, relation, tail }, side, supposed: JSON.parse(query.get("suppose") ?? "[]") };
}

/**
 * @param {Supposition[]} supposed
 * @returns {FactEdit[]}
 */
function editsOf(supposed) {
  return supposed.map((one) => ({ op: one.op, ...factOf(one) }));
}

/** @param {unknown[]} list */
function asParameter(list) {
  return list.length ? JSON.stringify(list) : null;
}

/**
 * @param {Question} question
 * @param {Supposition[]} supposed
 */
function goTo({ fact, side }, supposed) {
  location.hash = address("#/why", { ...fact, side, suppose: asParameter(supposed) });
}

/**
 * Supposes one thing more, or withdraws its opposite.
 * @param {Question} question
 * @param {Supposition["op"]} op
 * @param {Row} row
 */
function suppose(question, op, row) {
  const names = {
    head_name: caption(endOf(row, "head")),
    relation_name: verb(row),
    tail_name: caption(endOf(row, "tail")),
  };
  const rest = question.supposed.filter((one) => identity(one) !== identity(row));
  const undoes = question.supposed.some((one) => identity(one) === identity(row) && one.op !== op);
  goTo(question, undoes ? rest : [...rest, { op, ...factOf(row), ...names }]);
}

/**
 * Where the answer stands among the new answers to its query, once these edits are made.
 * @param {Context} context
 * @param {Question} question
 * @param {FactEdit[]} edits
 * @returns {Promise<Standing>}
 */
async function standing({ overview, signal }, { fact, side }, edits) {
  const suppose = asParameter(edits);
  const type = onlyType(
    overview.relations.find(({ id }) => id === fact.relation),
    side,
  );
  /** @type {Answer[]} */
  const ranked = await get("predict", { ...fact, [side]: null, type, k: RANKED, suppose }, signal);
  const own = ranked.find((row) => identity(row) === identity(fact));
  const score = own?.score ?? (await get("score", { ...fact, side, suppose }, signal))[0].score;
  return { score, ranked, own };
}

/**
 * @param {Standing} now
 * @param {Standing | undefined} before
 */
function standingFigures(now, before) {
  /** @type {(label: string, text: (one: Standing) => string, value: (one: Standing) => number) => Node} */
  const moved = (label, text, value) => {
    if (!before) return figure(text(now), label);
    if (text(before) === text(now)) return figure(text(now), label, h("span", {}, "unchanged"));
    const hasRisen = value(now) > value(before);
    return figure(
      text(now),
      label,
      h("span", { class: hasRisen ? "up" : "down" }, `${hasRisen ? "▲" : "▼"} from ${text(before)}`),
    );
  };
  const rank = (/** @type {Standing} */ { own, ranked }) =>
    own ? count(own.rank) : ranked.length < RANKED ? "–" : `>${count(RANKED)}`;
  const probability = (/** @type {Standing} */ { own }) => (own?.probability == null ? "–" : chance(own.probability));
  return h(
    "div",
    { class: "figures", "aria-live": "polite" },
    (now.own ?? before?.own)?.probability != null &&
      moved("Probability", probability, ({ own }) => own?.probability ?? 0),
    moved("Rank among new answers", rank, ({ own }) => -(own?.rank ?? RANKED + 1)),
    moved(
      "Score",
      ({ score }) => decimal(score),
      ({ score }) => score,
    ),
  );
}

/**
 * @param {Context} context
 * @param {Question} question
 * @param {Explanation} explanation
 */
function reasons({ overview }, question, { paths, against, score, entities, notes, members }) {
  const shown = paths.length ? paths : against.slice(0, 5);
  // The members have a card of their own.
  const said = remarks(
    notes.map((note) => note.replace(members.length ? /^Its lead over .*?\)\.\s*/ : /^$/, "")).filter(Boolean),
  );
  if (!shown.length) return card("Reasons", empty("There is no path to show."), said);
  const typed = (/** @type {Entity} */ entity) => entities.find(({ key }) => key === entity.key) ?? entity;
  const switchOff = (/** @type {Edge} */ edge) => suppose(question, "remove_fact", edge);
  const drawing = drawPaths(overview, shown, score, typed, switchOff);
  const largest = Math.max(...shown.map((path) => Math.abs(score - path.score_without))) || 1;
  const stop = (/** @type {Entity} */ entity) =>
    h("span", { class: `stop ${hue(overview, typed(entity).types[0])}` }, entityLink(entity));
  /** @type {(edge: Edge, step: number) => import("../types").Child} */
  const hop = (edge, step) => {
    const label = `Switch off: ${inWords(edge)}`;
    const name = h("bdi", {}, verb(edge));
    return [
      step === 0 && stop(endOf(edge, opposite(edge.toward))),
      button(edge.toward === "tail" ? [name, " →"] : ["← ", name], () => switchOff(edge), {
        class: "arrow",
        title: label,
        "aria-label": label,
      }),
      stop(endOf(edge, edge.toward)),
    ];
  };
  /** @type {(path: Path, number: number) => Node} */
  const item = ({ edges, score_without }, number) => {
    const on = () => drawing.light(number);
    const off = () => drawing.light();
    const effect = [
      bar(Math.abs(score - score_without) / largest),
      h("span", { class: "number" }, signed(score - score_without)),
    ];
    return h(
      "li",
      { onmouseenter: on, onfocusin: on, onmouseleave: off, onfocusout: off },
      h("span", { class: "walk" }, edges.map(hop)),
      h("span", { class: "likelihood", title: `Without this path the score is ${decimal(score_without)}` }, effect),
    );
  };
  return card(
    paths.length ? "Reasons" : "Paths that do not help",
    h("div", { class: "scrolls" }, drawing.element),
    h("h3", { class: "spread" }, h("span", {}, "Path"), h("span", {}, "Effect on the score")),
    h("ol", { class: "rows" }, shown.map(item)),
    h("p", { class: "faint" }, "Each effect was tested, by scoring the answer again without that path."),
    said,
  );
}

/** @param {Explanation} explanation */
function memberParts({ members }) {
  const largest = Math.max(...members.map(({ lead }) => Math.abs(lead))) || 1;
  const items = members.map(({ member, role, lead }) =>
    h(
      "li",
      {},
      h("span", { class: "name" }, ROLES.get(role) ?? role, " ", h("span", { class: "faint" }, member)),
      h("span", { class: "likelihood" }, bar(lead / largest), h("span", { class: "number" }, signed(lead))),
    ),
  );
  return members.length > 1 && card("What puts it ahead of the average entity", h("ul", { class: "rows" }, items));
}

/**
 * @param {Context} context
 * @param {Question} question
 * @param {Entity} source
 */
function whatIf({ overview, signal }, question, source) {
  const { supposed, fact, side } = question;
  /** @param {Supposition} one */
  const item = (one) =>
    h(
      "li",
      {},
      h(
        "span",
        { class: "name" },
        h("span", { class: `mark ${one.op === "add_fact" ? "good" : "bad"}` }, one.op === "add_fact" ? "added" : "off"),
        " ",
        factLine(one),
      ),
      button(
        "×",
        () =>
          goTo(
            question,
            supposed.filter((other) => other !== one),
          ),
        { class: "tool", "aria-label": `Undo: ${inWords(one)}` },
      ),
    );
  const keep = async () => {
    if (await save(editsOf(supposed), `Saved ${counted(supposed.length, "change")} to the graph.`)) goTo(question, []);
  };
  /** A slip in a name is reported here, and the page stays as it is. @param {Row} row */
  const add = (row) => {
    const edits = editsOf([...supposed, { op: "add_fact", ...row }]);
    get("score", { ...fact, side, suppose: asParameter(edits) }, signal).then(
      () => suppose(question, "add_fact", row),
      (error) => toast(explained(error)),
    );
  };
  const hint = overview.can_explain
    ? "Click a relation on a path to switch that fact off, or add one."
    : "Add a fact, and see the answer move.";
  return card(
    "What if…",
    supposed.length
      ? [
          h("ul", { class: "rows" }, supposed.map(item)),
          h(
            "p",
            { class: "buttons" },
            button("Keep in the graph", keep, { class: "primary" }),
            button("Start again", () => goTo(question, [])),
          ),
        ]
      : h("p", { class: "faint" }, `${hint} Nothing is saved until you keep it.`),
    h(
      "details",
      { open: !overview.can_explain },
      h("summary", {}, "Add a fact"),
      factForm(overview, "Try it", add, source),
    ),
  );
}

/**
 * @param {Question} question
 * @param {Standing} now
 */
function rivals({ side, supposed }, { ranked, own }) {
  const shown = ranked.slice(0, RIVALS_SHOWN);
  if (own && !shown.includes(own)) shown.splice(-1, 1, own);
  /** @param {Answer} row */
  const item = (row) => {
    const href = supposed.length
      ? address("#/why", { ...factOf(row), side, suppose: asParameter(supposed) })
      : whyAddress(row, side);
    const name = h("bdi", { class: "name" }, caption(endOf(row, side)));
    const rank = h("span", { class: "rank" }, count(row.rank));
    return h(
      "li",
      {},
      h("a", { class: "whole", href, "aria-current": row === own && "true" }, rank, name, likelihood(row)),
    );
  };
  return card(
    "The best answers",
    shown.length ? h("ol", { class: "rows" }, shown.map(item)) : empty("There is no new answer."),
  );
}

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
  const noPaths = `This model (${overview.model.model}) does not reason along paths, so it has none to show.`;
  const content = [
    h("p", { class: "byline" }, "Why this answer?", marks({ ...row, ...now.own, ...(isStated && { known: "graph" }) })),
    h(
      "div",
      { class: "spread" },
      h("h1", {}, factLine(row)),
      h(
        "div",
        { class: "buttons" },
        verdict(row, decision).element,
        explanation && button(isStated ? "Remove from the graph" : "Add to the graph", () => setStated(row, !isStated)),
      ),
    ),
    standingFigures(now, before),
    h(
      "div",
      { class: "columns sidebar" },
      h(
        "div",
        {},
        explanation
          ? [reasons(context, question, explanation), memberParts(explanation)]
          : card("Reasons", empty(noPaths)),
      ),
      h("div", {}, whatIf(context, question, endOf(row, opposite(side))), rivals(question, now)),
    ),
  ];
  return { title: inWords(row), content };
}
