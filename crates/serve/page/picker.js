// Choosing an entity by typing part of its name, and a fact by choosing its parts.

import { currentOverview, get } from "./api.js";
import { fill, h } from "./dom.js";
import { caption, relationCaption } from "./facts.js";
import { counted } from "./format.js";
import { choice, explained, field, form, typeLabel } from "./parts.js";

/** @import { Entity, Overview, Row } from "./types" */

const SUGGESTIONS = 8;
const PAUSE_MILLISECONDS = 60;

let pickers = 0;

/**
 * An entity with all that tells it from another of its name.
 * @param {Overview} overview
 * @param {Entity} entity
 */
export function described(overview, entity) {
  const id = caption(entity) === entity.key ? "" : `${entity.id} · `;
  return [
    h("bdi", { class: "name" }, caption(entity)),
    entity.types.slice(0, 2).map((type) => typeLabel(overview, type)),
    h("span", { class: "faint detail" }, id, counted(entity.facts ?? 0, "fact")),
  ];
}

/**
 * @param {string} placeholder
 * @param {(entity: Entity) => void} onPick
 * @param {(text: string) => void} [onEnter] For Enter when no suggestion is marked.
 */
export function entityPicker(placeholder, onPick, onEnter) {
  pickers += 1;
  const list = h("div", { id: `suggestions-${pickers}`, class: "suggestions", role: "listbox", hidden: true });
  const roles = { role: "combobox", "aria-controls": list.id, "aria-autocomplete": "list", "aria-expanded": "false" };
  const input = h("input", { type: "text", placeholder, autocomplete: "off", spellcheck: "false", ...roles });
  /** @type {Entity[]} */
  let found = [];
  let marked = -1;
  let search = new AbortController();

  /** @param {number} place */
  const mark = (place) => {
    marked = place;
    for (const [at, option] of [...list.children].entries()) option.setAttribute("aria-selected", String(at === place));
    input.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
    list.children[place]?.scrollIntoView({ block: "nearest" });
  };
  /** @param {boolean} isOpen */
  const open = (isOpen) => {
    list.hidden = !isOpen;
    input.setAttribute("aria-expanded", String(isOpen));
    mark(-1);
  };
  const close = () => {
    search.abort();
    found = [];
    open(false);
  };
  /** @param {Entity} entity */
  const pick = (entity) => {
    close();
    onPick(entity);
  };
  const suggest = async () => {
    search.abort();
    search = new AbortController();
    const { signal } = search;
    if (!input.value.trim()) return close();
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
    try {
      const overview = await currentOverview(signal);
      found = await get("search", { q: input.value, k: SUGGESTIONS }, signal);
      /** @type {(entity: Entity, at: number) => Node} */
      const option = (entity, at) =>
        h("div", { id: `${list.id}-${at}`, role: "option", onclick: () => pick(entity) }, described(overview, entity));
      fill(list, found.length ? found.map(option) : h("p", { class: "state" }, "No entity has such a name or id."));
    } catch (error) {
      if (signal.aborted) return;
      found = [];
      fill(list, h("p", { class: "state" }, explained(error)));
    }
    if (!signal.aborted) open(true);
  };

  input.addEventListener("input", suggest);
  input.addEventListener("blur", close);
  // A click must not take the focus, which would close the list under it.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", (event) => event.preventDefault());
  input.addEventListener("keydown", (event) => {
    const entity = found[marked];
    if (event.key === "ArrowDown" && found.length) mark((marked + 1) % found.length);
    else if (event.key === "ArrowUp" && found.length) mark((marked < 1 ? found.length : marked) - 1);
    else if (event.key === "Escape") close();
    else if (event.key === "Enter" && entity) pick(entity);
    else if (event.key === "Enter" && onEnter) {
      close();
      onEnter(input.value);
    } else return;
    event.preventDefault();
  });
  return { input, element: h("div", { class: "picker" }, input, list) };
}

/**
 * One end of a fact. Text that was typed and not picked is left for the server to look up.
 * @param {string} label
 * @param {Entity} [picked]
 */
function endField(label, picked) {
  const { input, element } = entityPicker("Name or id", (entity) => {
    picked = entity;
    input.value = caption(entity);
  });
  input.required = true;
  input.setAttribute("aria-label", label);
  input.value = picked ? caption(picked) : "";
  const key = () => (picked && caption(picked) === input.value ? picked.key : input.value.trim());
  return { key, name: () => input.value.trim(), element: field(label, element) };
}

/**
 * @param {Overview} overview
 * @param {string} action The button's label.
 * @param {(row: Row) => unknown} submit
 * @param {Entity} [head] What the head starts as.
 */
export function factForm(overview, action, submit, head) {
  const from = endField("From", head);
  const to = endField("To");
  /** @type {[string, string][]} */
  const relations = overview.relations.map((relation) => [relation.id, relationCaption(relation)]);
  relations.sort((a, b) => a[1].localeCompare(b[1]));
  const fitting = overview.relations.filter(({ links }) => links.some((link) => link.head_type === head?.types[0]));
  const relation = choice(relations, (fitting.find((one) => one.can_predict) ?? fitting[0])?.id);
  const names = () => ({
    head_name: from.name(),
    relation_name: relation.selectedOptions[0]?.text,
    tail_name: to.name(),
  });
  return form(
    () => submit({ head: from.key(), relation: relation.value, tail: to.key(), ...names() }),
    from.element,
    field("Relation", relation),
    to.element,
    h("button", {}, action),
  );
}
