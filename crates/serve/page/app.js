// Shows the view that the address names.

import { currentOverview, Failure, hasToken, useToken } from "./api.js";
import { address, fill, fixed, h, refresh } from "./dom.js";
import { entityAddress } from "./facts.js";
import { empty, failed, field, form, loading } from "./parts.js";
import { entityPicker } from "./picker.js";
import { changesView } from "./views/changes.js";
import { entityView } from "./views/entity.js";
import { overviewView } from "./views/overview.js";
import { searchView } from "./views/search.js";
import { whyView } from "./views/why/index.js";
import { auditView, discoverView } from "./views/worklist.js";

/** @import { View } from "./types" */

/** A view that comes sooner than this replaces the last one without a flash. */
const PATIENCE_MILLISECONDS = 200;
const THEME = "linkwise-theme";

/** @type {Map<string, View>} */
const VIEWS = new Map([
  ["#/", overviewView],
  ["#/search", searchView],
  ["#/entity", entityView],
  ["#/why", whyView],
  ["#/discover", discoverView],
  ["#/audit", auditView],
  ["#/changes", changesView],
]);

const main = fixed("view");
let visit = new AbortController();
let shown = { hash: "", path: "", title: "" };
/** @type {Map<string, { scroll: number, focus: string }>} Where the user was on each address that they have left. */
const places = new Map();

/** @type {View} */
async function missingView() {
  const content = [h("h1", {}, "There is no such page"), empty(h("a", { href: "#/" }, "Go to the overview"))];
  return { title: "No such page", content };
}

function signIn() {
  const token = h("input", { type: "password", required: true, pattern: "[!-~]+", autocomplete: "current-password" });
  const submit = () => {
    useToken(token.value);
    refresh();
  };
  return [
    h("h1", {}, "This server needs its token"),
    h(
      "p",
      { class: "lead" },
      hasToken() ? "That token was not accepted." : "Ask whoever started it for LINKWISE_TOKEN.",
    ),
    form(submit, field("Token", token), h("button", { class: "primary" }, "Open")),
  ];
}

/** @param {unknown} error */
function failureView(error) {
  const code = error instanceof Failure ? error.code : "";
  if (code === "no_token") return { title: "Token", content: signIn() };
  const title = code === "unknown_name" ? "Not in the graph" : "This could not be shown";
  return { title, content: [h("h1", {}, title), failed(error, refresh)] };
}

async function show() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const hash = location.hash || "#/";
  const [path = "", parameters] = hash.split(/\?(.*)/);
  const focus = document.activeElement?.id ?? "";
  places.set(shown.hash, { scroll: scrollY, focus });
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.getAttribute("href") === path ? "page" : "false");
  }
  main.setAttribute("aria-busy", "true");
  const slow = setTimeout(() => {
    if (signal.aborted || path === shown.path) return;
    fill(main, loading("Loading…"));
    shown = { hash: "", path: "", title: "" };
  }, PATIENCE_MILLISECONDS);
  const view = VIEWS.get(path) ?? missingView;
  const { title, content } = await currentOverview(signal)
    .then((overview) => view({ query: new URLSearchParams(parameters), overview, signal }))
    .catch(failureView);
  clearTimeout(slow);
  if (signal.aborted) return;
  // An entry of the history has a state once it has been shown, which tells going back from following a link.
  const place = title === shown.title ? { scroll: scrollY, focus } : history.state && places.get(hash);
  history.replaceState("shown", "");
  fill(main, content);
  main.removeAttribute("aria-busy");
  document.title = `${title} · linkwise`;
  (document.getElementById(place?.focus) ?? main).focus({ preventScroll: true });
  scrollTo(0, place?.scroll ?? 0);
  shown = { hash, path, title };
}

function setUpSearch() {
  /** @param {string} hash */
  const go = (hash) => {
    input.value = "";
    location.hash = hash;
  };
  const { input, element } = entityPicker(
    "Search by name or id",
    (entity) => go(entityAddress(entity.key)),
    (text) => go(address("#/search", { q: text })),
  );
  input.setAttribute("aria-label", "Search");
  fill(fixed("search"), element, h("kbd", { "aria-hidden": "true" }, "/"));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || (event.target instanceof Element && event.target.matches("input, select"))) return;
    event.preventDefault();
    input.focus();
  });
}

function setUpTheme() {
  const root = document.documentElement;
  root.style.colorScheme = localStorage.getItem(THEME) ?? "";
  fixed("theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    // The second click goes back to following the system.
    const opposite = system === "dark" ? "light" : "dark";
    root.style.colorScheme = root.style.colorScheme === opposite ? "" : opposite;
    localStorage.setItem(THEME, root.style.colorScheme);
  });
}

history.scrollRestoration = "manual";
setUpSearch();
setUpTheme();
fixed("skip").addEventListener("click", () => main.focus());
window.addEventListener("hashchange", show);
window.addEventListener("refresh", show);
show();
