// Draws the feed's state, at most once a frame.

import { h, patch } from "./dom.js";
import { follow, state } from "./feed.js";
import { groupPage } from "./group.js";
import { groupList, overviewPage } from "./overview.js";
import { badge, clock, empty, healthOf, levels, named } from "./words.js";

const element = (id) => document.getElementById(id);
const search = element("search");
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function digest() {
  const index = (view) => new Map(view.groups.map((group) => [group.name, group]));
  const own = index(state.views.find((view) => view.self) ?? { groups: [] });
  const views = state.views.map((view) => ({ ...view, byName: index(view), own }));
  const groups = state.supervisor.groups.map((group) => ({ ...group, health: healthOf(group, views) }));
  groups.sort((a, b) => levels.indexOf(a.health.level) - levels.indexOf(b.health.level) || byName(a.name, b.name));
  return { ...state, groups, views };
}

function drawConnection() {
  const { groups: lost, ...others } = state.errors;
  const [part, reason] = Object.entries(others)[0] ?? [];
  const [level, text] = lost ? ["bad", "Disconnected"] : part ? ["warn", "Partly live"] : state.readAt ? ["ok", "Live"] : ["plain", "Connecting"];
  patch(element("connection"), badge(level, text));
  patch(element("lost"), lost
    ? h("p.notice.bad", null, `Connection lost: ${lost}. `, state.readAt && ["This is how things stood at ", clock(state.readAt), ". "], "Trying again.")
    : part && h("p.notice.warn", null, `Cannot read the ${part}: ${reason}.`));
  document.body.classList.toggle("stale", Boolean(lost));
  return lost;
}

function draw() {
  const lost = drawConnection();
  if (!state.supervisor) return;
  const all = digest();
  const { groups } = all;
  const name = location.hash ? new URLSearchParams(location.hash.slice(1)).get("group") : groups.length === 1 ? groups[0].name : null;
  const chosen = groups.find((group) => group.name === name);
  const troubled = groups.filter((group) => group.health.level !== "ok").length;
  document.title = `${lost ? "(disconnected) " : troubled ? `(${troubled}) ` : ""}${chosen ? `${name} · ` : ""}Picket`;
  patch(element("identity"), `supervisor ${state.supervisor.id.slice(0, 8)} · ${location.host}`);
  patch(element("groups"), groupList(groups, search.value, chosen));
  const page = chosen ? groupPage(chosen, all) : name === null ? overviewPage(all) : empty(["This supervisor has no group named ", named(name), "."]);
  patch(element("view"), h("div.page", { key: name }, page));
}

let frame;
function redraw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const stops = [search, ...element("groups").querySelectorAll("li a")];
  const place = stops.indexOf(event.target);
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && place !== 0) {
    search.focus();
    search.select();
  } else if (move && place >= 0) stops[place + move]?.focus();
  else if (event.key === "Enter" && place === 0) stops[1]?.click();
  else return;
  event.preventDefault();
}

addEventListener("keydown", onKey);
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  redraw();
});
search.addEventListener("input", draw);
redraw();
follow(redraw);
