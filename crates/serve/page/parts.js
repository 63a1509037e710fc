// What several views are made of.

import { edit } from "./api.js";
import { address, fill, fixed, h, refresh } from "./dom.js";
import { caption, endOf, entityAddress, factOf, hue, inWords, verb } from "./facts.js";
import { brief, chance, decimal, sentence } from "./format.js";

/** @import { Answer, Child, Decision, Edit, Entity, Overview, Row } from "./types" */

const TOAST_MILLISECONDS = 8000;

/** @param {unknown} error */
export function explained(error) {
  return sentence(error instanceof Error ? error.message : String(error));
}

/** @param {string} text */
export function loading(text) {
  return h("p", { class: "state", role: "status" }, h("span", { class: "spinner" }), text);
}

/** @param {Child[]} text */
export function empty(...text) {
  return h("p", { class: "state" }, text);
}

/**
 * @param {unknown} error
 * @param {() => void} retry
 */
export function failed(error, retry) {
  return h("div", { class: "failure", role: "alert" }, h("p", {}, explained(error)), button("Try again", retry));
}

/**
 * A part of a view that arrives later.
 * @param {string} waiting
 * @param {() => Promise<Child>} load
 */
export function deferred(waiting, load) {
  const box = h("div", {});
  const start = async () => {
    fill(box, loading(waiting));
    fill(box, await load().catch((error) => failed(error, start)));
  };
  start();
  return box;
}

/**
 * @param {Child} label
 * @param {() => unknown} onclick
 * @param {import("./dom.js").Attributes} attributes
 */
export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/**
 * @param {() => unknown} submit
 * @param {Child[]} fields
 */
export function form(submit, ...fields) {
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { class: "fields", onsubmit }, fields);
}

/**
 * @param {string} label
 * @param {Child} control
 */
export function field(label, control) {
  return h("label", {}, h("span", {}, label), control);
}

/**
 * @param {[value: string, label: string][]} options
 * @param {string | null} [chosen]
 */
export function choice(options, chosen) {
  const option = (/** @type {string[]} */ [value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", {}, options.map(option));
}

/**
 * @param {Child} title
 * @param {Child[]} content
 */
export function card(title, ...content) {
  return h("section", { class: "card" }, h("h2", {}, title), content);
}

/**
 * @param {string} value
 * @param {Child} label
 * @param {Child} [remark]
 */
export function figure(value, label, remark) {
  return h("p", { class: "figure" }, h("span", {}, label), h("strong", {}, value), remark);
}

/** @param {string[]} notes */
export function remarks(notes) {
  return notes.map((note) => h("p", { class: "faint" }, sentence(note)));
}

/**
 * A figure beside a bar.
 * @param {number} share How full the bar is.
 * @param {string} text
 */
export function measured(share, text) {
  const bar = h("span", { class: "bar", "--share": Math.min(1, Math.max(0, share)) });
  return h("span", { class: "likelihood" }, bar, h("span", { class: "number" }, text));
}

/**
 * An answer's probability or, if it has none, its score.
 * @param {Answer} answer
 */
export function likelihood({ probability, score }) {
  if (probability == null) return h("span", { class: "likelihood faint" }, `score ${decimal(score)}`);
  return measured(probability, chance(probability));
}

/**
 * What else a reader should know about an answer.
 * @param {Row} row
 */
export function marks({ known, mark }) {
  /** @type {Record<string, string>} */
  const places = { graph: "in the graph", removed: "an entity was removed" };
  const where = known && (places[known] ?? "a held-out fact");
  return [where && h("span", { class: "mark good" }, where), mark && h("span", { class: "mark" }, mark)];
}

/**
 * @param {Overview} overview
 * @param {string} type
 */
export function typeLabel(overview, type) {
  return h("span", { class: `type ${hue(overview, type)}` }, brief(type));
}

/**
 * @param {Overview} overview
 * @param {string} type
 */
export function typeLink(overview, type) {
  return h("a", { class: "plain", href: address("#/search", { type }) }, typeLabel(overview, type));
}

/** @param {Entity} entity */
export function entityLink(entity) {
  return h("a", { href: entityAddress(entity.key), title: entity.key }, h("bdi", {}, caption(entity)));
}

/** @param {string} name */
export function arrow(name) {
  return h("span", { class: "arrow" }, h("bdi", {}, name), " →");
}

/** @param {Row} row */
export function factLine(row) {
  const [head, tail] = [endOf(row, "head"), endOf(row, "tail")].map(entityLink);
  return h("span", { class: "fact" }, head, " ", arrow(verb(row)), " ", tail);
}

let toastTimer = 0;

/** @param {Child[]} content */
export function toast(...content) {
  fill(fixed("toast"), h("p", {}, content));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(fixed("toast")), TOAST_MILLISECONDS);
}

/**
 * Saves edits, says how that went, and draws the view again. Returns whether they were saved.
 * @param {Edit[]} edits
 * @param {string} done
 * @param {Edit[]} [undoing]
 */
export async function save(edits, done, undoing) {
  try {
    if (await edit(edits)) toast(done, undoing && button("Undo", () => save(undoing, "Undone.")));
    else toast("The graph was like that already.");
    refresh();
    return true;
  } catch (error) {
    toast(`Nothing was saved. ${explained(error)}`);
    return false;
  }
}

/**
 * @param {Row} row
 * @param {boolean} isStated
 */
export function setStated(row, isStated) {
  /** @type {(state: boolean) => Edit[]} */
  const edits = (state) => [{ op: state ? "add_fact" : "remove_fact", ...factOf(row) }];
  return save(edits(isStated), `${isStated ? "Added" : "Removed"}: ${inWords(row)}.`, edits(!isStated));
}

/**
 * Buttons that accept and reject a fact. A decision shows only once it has been saved.
 * @param {Row} row
 * @param {Decision | undefined} current
 * @param {(decision: Decision | undefined) => void} [onDecided]
 */
export function verdict(row, current, onDecided) {
  const show = () => {
    accept.setAttribute("aria-pressed", String(current === "accepted"));
    reject.setAttribute("aria-pressed", String(current === "rejected"));
  };
  /** @param {Decision | undefined} decision */
  const decide = async (decision) => {
    const op = decision ? (decision === "accepted" ? "accept" : "reject") : "undecide";
    try {
      await edit([{ op, ...factOf(row) }]);
    } catch (error) {
      return toast(`The decision was not saved. ${explained(error)}`);
    }
    current = decision;
    show();
    onDecided?.(decision);
  };
  const toggle = (/** @type {Decision} */ decision) => () => decide(current === decision ? undefined : decision);
  const accept = button("✓ Accept", toggle("accepted"), { class: "accept", title: "This fact is true" });
  const reject = button("✕ Reject", toggle("rejected"), { class: "reject", title: "This fact is false" });
  show();
  return {
    decide,
    element: h("span", { class: "buttons", role: "group", "aria-label": inWords(row) }, accept, reject),
  };
}
