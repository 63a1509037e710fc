// Requests to the server. Addresses are relative, so that the page also works under a proxy's prefix.

import { address } from "./dom.js";

/** @import { Edit, Overview, Query } from "./types" */

const TOKEN = "linkwise-token";
const GRAPH_EDITS = ["add_fact", "remove_fact", "add_entity", "remove_entity"];

/** How often this page has changed the graph. */
export let graphChanges = 0;

export class Failure extends Error {
  /** @param {{ error: string, code: string }} body */
  constructor({ error, code }) {
    super(error);
    this.code = code;
  }
}

function unreachable() {
  return new Failure({ error: "The server does not answer. Is linkwise serve still running?", code: "unreachable" });
}

/** @param {string} token It is kept until the tab is closed. */
export function useToken(token) {
  sessionStorage.setItem(TOKEN, token);
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/**
 * @param {string} path
 * @param {Query} query
 * @param {RequestInit} options
 */
export async function request(path, query = {}, options = {}) {
  const headers = new Headers(options.headers);
  if (hasToken()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(TOKEN)}`);
  const response = await fetch(address(`api/${path}`, query), { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : unreachable();
  });
  if (response.ok) return response;
  const plain = { error: `The server answered with status ${response.status}.`, code: "internal" };
  throw new Failure(await response.json().catch(() => plain));
}

/**
 * @param {string} path
 * @param {Query} [query]
 * @param {AbortSignal} [signal]
 */
export async function get(path, query, signal) {
  return (await request(path, query, { signal })).json();
}

/** @type {{ version: string | null, overview: Overview } | undefined} */
let known;

/**
 * The overview, which is fetched again only if there has been an edit.
 * @param {AbortSignal} signal
 * @returns {Promise<Overview>}
 */
export async function currentOverview(signal) {
  const version = (await request("health", {}, { signal })).headers.get("linkwise-version");
  if (known?.version !== version) known = { version, overview: await get("overview", {}, signal) };
  return known.overview;
}

/** @param {Edit[]} edits */
export async function edit(edits) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(edits) };
  /** @type {{ changed: number }} */
  const { changed } = await (await request("edits", {}, options)).json();
  if (changed && edits.some(({ op }) => GRAPH_EDITS.includes(op))) graphChanges += 1;
  return changed;
}

/**
 * Runs a long job. Aborting the signal cancels it on the server.
 * @param {string} path
 * @param {Query} query
 * @param {AbortSignal} signal
 * @param {(done: number, total: number) => void} onProgress
 * @returns {Promise<{ result: any, notes: string[] }>}
 */
export async function runJob(path, query, signal, onProgress) {
  const { body } = await request(path, { ...query, progress: true }, { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const chunk = await reader?.read().catch(() => signal.throwIfAborted());
    if (!chunk || chunk.done) throw unreachable();
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const message of lines.map((line) => JSON.parse(line))) {
      if ("error" in message) throw new Failure(message);
      if ("result" in message) return message;
      onProgress(message.done, message.total);
    }
  }
}
