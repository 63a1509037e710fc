// The entities that match a text, or that have a type.

import { get } from "../api.js";
import { address, h } from "../dom.js";
import { entityAddress } from "../facts.js";
import { brief, counted } from "../format.js";
import { choice, empty, field, form } from "../parts.js";
import { described } from "../picker.js";

/** @import { Entity, View } from "../types" */

const LISTED = 100;

/** @type {View} */
export async function searchView({ query, overview, signal }) {
  const q = query.get("q") ?? "";
  const type = query.get("type");
  /** @type {Entity[]} */
  const found = await get("search", { q, type, k: LISTED }, signal);
  const title = q ? `Entities that match “${q}”` : brief(type ?? "All entities");
  const text = h("input", { type: "text", value: q });
  /** @type {[string, string][]} */
  const types = overview.types.map(({ name }) => [name, brief(name)]);
  const ofType = choice([["", "Any"], ...types], type);
  const submit = () => {
    location.hash = address("#/search", { q: text.value, type: ofType.value });
  };
  /** @param {Entity} entity */
  const row = (entity) =>
    h("li", {}, h("a", { class: "whole", href: entityAddress(entity.key) }, described(overview, entity)));
  const summary = found.length < LISTED ? counted(found.length, "entity", "entities") : `The first ${LISTED}`;
  const content = [
    h("h1", {}, title),
    form(submit, field("Name or id", text), types.length > 0 && field("Type", ofType), h("button", {}, "Search")),
    h(
      "section",
      { class: "card" },
      found.length
        ? [h("h2", {}, summary), h("ul", { class: "rows" }, found.map(row))]
        : empty("No entity matches. Try a shorter part of the name."),
    ),
  ];
  return { title, content };
}
