// Discover and audit, as lists to work through. A job goes on while the user looks at other views.

import { get, graphChanges, runJob } from "../api.js";
import { address, fill, h, refresh } from "../dom.js";
import { identity, inWords, relationCaption, whyAddress } from "../facts.js";
import { brief, count, counted, decimal, sentence } from "../format.js";
import { button, choice, empty, factLine, failed, field, form, likelihood, marks, remarks, verdict } from "../parts.js";
import { exportButtons } from "./changes.js";

/** @import { Answer, Child, Decided, Query, View } from "../types" */
/**
 * @typedef {object} Job
 * @property {string} hash The address of its list.
 * @property {AbortController} controller
 * @property {number} graphChanges As they were when it began.
 * @property {[done: number, total: number]} [progress] None while it waits its turn.
 * @property {{ result: Answer[], notes: string[] }} [findings]
 * @property {unknown} [error]
 * @property {() => void} [onProgress]
 */
/**
 * @typedef {object} Kind
 * @property {string} path
 * @property {string} title
 * @property {string} lead
 * @property {string} action
 * @property {string} working
 * @property {(row: Answer) => Child} measure
 */

const LENGTHS = ["25", "50", "100", "250", "1000"];
const USUAL_LENGTH = "50";

/** @type {Map<string, Job>} The latest job of each kind. */
const jobs = new Map();

/**
 * @param {Kind} kind
 * @param {Query} query
 * @param {string} hash
 */
function start({ path }, query, hash) {
  jobs.get(path)?.controller.abort();
  /** @type {Job} */
  const job = { hash, controller: new AbortController(), graphChanges };
  jobs.set(path, job);
  /** @type {(done: number, total: number) => void} */
  const onProgress = (done, total) => {
    job.progress = [done, total];
    job.onProgress?.();
  };
  runJob(path, query, job.controller.signal, onProgress)
    .then((findings) => Object.assign(job, { findings }))
    .catch((error) => Object.assign(job, { error }))
    .then(() => jobs.get(path) === job && location.hash.startsWith(`#/${path}`) && refresh());
  return job;
}

/**
 * @param {Kind} kind
 * @param {Job} job
 */
function underWay(kind, job) {
  const meter = h("progress", { "aria-label": kind.working });
  const text = h("span", {});
  job.onProgress = () => {
    const [done, total] = job.progress ?? [0, 0];
    if (total) meter.value = done / total;
    const share = total ? ` ${Math.floor((100 * done) / total)}%` : "";
    fill(text, job.progress ? `${kind.working}…${share}` : "Waiting for another job to end…");
  };
  job.onProgress();
  return [
    h(
      "p",
      { class: "spread" },
      text,
      button("Cancel", () => job.controller.abort()),
    ),
    meter,
    h("p", { class: "faint" }, "You can look at other pages meanwhile."),
  ];
}

/**
 * @param {Kind} kind
 * @param {Answer[]} rows
 * @param {string[]} notes
 * @param {Decided[]} decided
 */
function checklist(kind, rows, notes, decided) {
  const decisions = new Map(decided.map((row) => [identity(row), row.decision]));
  const tally = h("h2", { "aria-live": "polite" });
  const recount = () => {
    const done = rows.filter((row) => decisions.get(identity(row))).length;
    fill(tally, `${counted(rows.length, "fact")} · ${count(done)} decided`);
  };
  /** @param {Answer} row */
  const item = (row) => {
    const { element, decide } = verdict(row, decisions.get(identity(row)), (decision) => {
      if (decision) decisions.set(identity(row), decision);
      else decisions.delete(identity(row));
      recount();
    });
    const why = h("a", { href: whyAddress(row), id: `why-${row.rank}`, "aria-label": `Why: ${inWords(row)}` }, "Why?");
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const move = (/** @type {number} */ by) => document.getElementById(`row-${row.rank + by}`)?.focus();
      if (event.key === "j" || event.key === "ArrowDown") move(1);
      else if (event.key === "k" || event.key === "ArrowUp") move(-1);
      else if (event.key === "a" || event.key === "r") {
        decide(event.key === "a" ? "accepted" : "rejected");
        move(1);
      } else if (event.key === "u") decide(undefined);
      else if (event.key === "Enter" && event.target === event.currentTarget) why.click();
      else return;
      event.preventDefault();
    };
    return h(
      "li",
      { id: `row-${row.rank}`, tabindex: row.rank === 1 ? 0 : -1, onkeydown },
      h("span", { class: "rank" }, count(row.rank)),
      h("span", { class: "name" }, factLine(row), " ", marks(row), alternatives(row)),
      kind.measure(row),
      why,
      element,
    );
  };
  recount();
  const key = (/** @type {string} */ name) => h("kbd", {}, name);
  return [
    h("div", { class: "spread" }, tally, exportButtons()),
    h("p", {}, notes.map(sentence).join(" ")),
    h(
      "p",
      { class: "faint keys" },
      "In the list: ",
      key("↓"),
      key("↑"),
      " move, ",
      key("a"),
      " accepts, ",
      key("r"),
      " rejects, ",
      key("u"),
      " undoes, ",
      key("Enter"),
      " shows why.",
    ),
    h("ol", { class: "rows checklist" }, rows.map(item)),
  ];
}

/**
 * What an audit would put at either end instead.
 * @param {Answer} row
 */
function alternatives(row) {
  const better = /** @type {const} */ (["head", "tail"]).flatMap((side) => {
    const id = row[`better_${side}`];
    return id == null
      ? []
      : [`${row[`better_${side}_name`] ?? brief(id)} for ${row[`${side}_name`] ?? brief(row[side])}`];
  });
  return better.length > 0 && h("span", { class: "faint below" }, `The model would put ${better.join(", or ")}.`);
}

/**
 * @param {Kind} kind
 * @returns {View}
 */
function worklist(kind) {
  return async ({ query, overview, signal }) => {
    const here = `#/${kind.path}`;
    let job = jobs.get(kind.path);
    // The plain address shows the latest list, if there is one.
    if (job && !query.has("run")) {
      history.replaceState(history.state, "", job.hash);
      query = new URLSearchParams(job.hash.slice(here.length));
    }
    const wanted = { relation: query.get("relation"), k: query.get("k") ?? USUAL_LENGTH };
    const hash = address(here, { ...wanted, run: 1 });
    if (query.has("run") && job?.hash !== hash) job = start(kind, wanted, hash);
    const again = () => {
      start(kind, wanted, hash);
      refresh();
    };

    /** @type {[string, string][]} */
    const relations = overview.relations.filter((one) => one.can_predict).map((one) => [one.id, relationCaption(one)]);
    const relation = choice([["", "All that the model predicts"], ...relations], wanted.relation);
    const length = choice(
      [...new Set([...LENGTHS, wanted.k])].map((k) => [k, k]),
      wanted.k,
    );
    const submit = () => {
      const chosen = address(here, { relation: relation.value, k: length.value, run: 1 });
      if (chosen === job?.hash) again();
      else location.hash = chosen;
    };

    /** @type {Child} */
    let body = empty(`Choose a relation, or leave it at all of them, and press “${kind.action}”.`);
    if (job?.findings) {
      const { result, notes } = job.findings;
      const isStale = job.graphChanges !== graphChanges;
      body = [
        isStale &&
          h(
            "p",
            { class: "notice spread" },
            "The graph has changed since this list was made.",
            button("Make it again", again),
          ),
        result.length
          ? checklist(kind, result, notes, await get("decisions", {}, signal))
          : [empty("Nothing was found."), remarks(notes)],
      ];
    } else if (job?.controller.signal.aborted) body = empty("Cancelled.", button("Start again", again));
    else if (job?.error) body = failed(job.error, again);
    else if (job) body = underWay(kind, job);

    const content = [
      h("h1", {}, kind.title),
      h("p", { class: "lead" }, kind.lead),
      form(
        submit,
        field("Relation", relation),
        field("Rows", length),
        h("button", { class: "primary", id: "start" }, kind.action),
      ),
      h("section", { class: "card" }, body),
    ];
    return { title: kind.title, content };
  };
}

export const discoverView = worklist({
  path: "discover",
  title: "Discover",
  lead: "The likeliest facts that the graph lacks, judged from both their ends. Accept those that are true, and reject those that are not.",
  action: "Find missing facts",
  working: "Searching",
  measure: likelihood,
});

export const auditView = worklist({
  path: "audit",
  title: "Audit",
  lead: "The stated facts that the rest of the graph supports least. Each may be a mistake, or true and unusual. Accept those that are true, and reject the mistakes.",
  action: "Find doubtful facts",
  working: "Checking each fact while it is hidden",
  measure: ({ score }) =>
    h("span", { class: "likelihood faint", title: "Lower is more suspect" }, `support ${decimal(score)}`),
});
