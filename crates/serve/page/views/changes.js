// The decisions and the edits so far, and the ways to export, apply and undo them.

import { get, request } from "../api.js";
import { h } from "../dom.js";
import { caption, entityAddress, factOf, inWords } from "../facts.js";
import { count, counted } from "../format.js";
import {
  button,
  card,
  empty,
  entityLink,
  explained,
  factLine,
  field,
  form,
  marks,
  save,
  setStated,
  toast,
} from "../parts.js";
import { factForm } from "../picker.js";

/** @import { Child, Decided, Difference, Edit, Overview, View } from "../types" */

/** So many edits fit in one request, unless their ids are very long. */
const MOST_EDITS = 2000;

/** @param {string} format */
async function download(format) {
  // A plain link could not send the token.
  const href = URL.createObjectURL(await (await request("decisions", { format })).blob());
  h("a", { href, download: `decisions.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function exportButtons() {
  /** @type {(label: string, format: string) => Node} */
  const one = (label, format) => button(label, () => download(format).catch((error) => toast(explained(error))));
  return h(
    "span",
    { class: "buttons" },
    h("span", { class: "faint" }, "Export decisions"),
    one("CSV", "csv"),
    one("Excel", "xlsx"),
  );
}

/**
 * @param {string} word
 * @param {boolean} isGood
 * @param {Child} subject
 * @param {Child} [action]
 */
function item(word, isGood, subject, action) {
  const mark = h("span", { class: `mark ${isGood ? "good" : "bad"}` }, word);
  return h("li", {}, h("span", { class: "name" }, mark, " ", subject), action);
}

/** @param {Decided[]} decisions */
function decisionList(decisions) {
  if (!decisions.length) {
    const links = [h("a", { href: "#/discover" }, "Discover"), " or ", h("a", { href: "#/audit" }, "Audit")];
    return empty(h("span", {}, "Nothing has been decided yet. Work through a list in ", links, "."));
  }
  const pending = decisions
    .filter(({ decision, known }) => known !== "removed" && (decision === "accepted") !== (known === "graph"))
    .slice(0, MOST_EDITS);
  /** @type {(isUndone: boolean) => Edit[]} */
  const edits = (isUndone) =>
    pending.map((row) => ({
      op: (row.decision === "accepted") === isUndone ? "remove_fact" : "add_fact",
      ...factOf(row),
    }));
  const apply = () => save(edits(false), `Made ${counted(pending.length, "change")} to the graph.`, edits(true));
  const rows = decisions.map((row) => {
    const withdraw = () => save([{ op: "undecide", ...factOf(row) }], `Withdrawn: ${inWords(row)}.`);
    return item(
      row.decision,
      row.decision === "accepted",
      [factLine(row), " ", marks(row)],
      button("Withdraw", withdraw, { class: "quiet" }),
    );
  });
  return [
    h(
      "div",
      { class: "spread" },
      pending.length
        ? button(`Apply ${count(pending.length)} to the graph`, apply, {
            class: "primary",
            title: "Adds accepted facts, and removes rejected ones",
          })
        : h("span", { class: "faint" }, "The graph agrees with all of them."),
      exportButtons(),
    ),
    h("ul", { class: "rows" }, rows),
  ];
}

/**
 * @param {Difference} difference
 * @param {boolean} isAdded
 */
function differenceItems({ entities, facts, entity_count, fact_count }, isAdded) {
  const word = isAdded ? "added" : "removed";
  const unlisted = entity_count + fact_count - entities.length - facts.length;
  const entityItems = entities.map((entity) => {
    if (isAdded) return item(word, true, entityLink(entity));
    const restore = () =>
      save([{ op: "add_entity", id: entity.key }], `${caption(entity)} is back, without its facts.`);
    return item(word, false, h("bdi", {}, caption(entity)), button("Undo", restore, { class: "quiet" }));
  });
  return [
    entityItems,
    facts.map((row) =>
      item(
        word,
        isAdded,
        factLine(row),
        button("Undo", () => setStated(row, !isAdded), { class: "quiet" }),
      ),
    ),
    unlisted > 0 && item(word, isAdded, `and ${count(unlisted)} more`),
  ];
}

/** @param {Overview} overview */
function entityForm(overview) {
  const id = h("input", { type: "text", required: true });
  const name = h("input", { type: "text" });
  const type = h("input", { type: "text", list: "types" });
  const submit = async () => {
    const [given, ...labels] = [id, name, type].map((input) => input.value.trim() || undefined);
    if (!given) return;
    const entity = { id: given, name: labels[0], type: labels[1] };
    if (!(await save([{ op: "add_entity", ...entity }], `Added ${entity.name ?? given}.`))) return;
    // Where ids come in separate sets, another set may have the same one.
    const inSet = entity.type && (await get("entity", { id: `${entity.type}:${given}` }).catch(() => null));
    location.hash = entityAddress(inSet ? inSet.key : given);
  };
  const types = h(
    "datalist",
    { id: "types" },
    overview.types.map((known) => h("option", { value: known.name })),
  );
  return form(
    submit,
    field("Id", id),
    field("Name", name),
    field("Type", type),
    types,
    h("button", {}, "Add this entity"),
  );
}

/** @type {View} */
export async function changesView({ overview, signal }) {
  /** @type {[Decided[], { added: Difference, removed: Difference }]} */
  const [decisions, { added, removed }] = await Promise.all([get("decisions", {}, signal), get("edits", {}, signal)]);
  const isChanged = [added, removed].some((difference) => difference.entity_count + difference.fact_count > 0);
  const content = [
    h("h1", {}, "Changes"),
    h(
      "p",
      { class: "lead" },
      "Decisions and edits are saved in ",
      h("code", {}, overview.edits_file),
      " as you make them. Your data is never written to.",
    ),
    card("Decisions", decisionList(decisions)),
    card(
      "Edits to the graph",
      isChanged
        ? h("ul", { class: "rows" }, differenceItems(added, true), differenceItems(removed, false))
        : empty("The graph is as it was read."),
    ),
    card(
      "Add a fact",
      factForm(overview, "Add this fact", (row) => setStated(row, true)),
    ),
    card("Add an entity", entityForm(overview)),
  ];
  return { title: "Changes", content };
}
