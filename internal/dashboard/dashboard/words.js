// How figures and states are put into words.

import { h } from "./dom.js";

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return power === 0 ? `${n} B` : `${(n / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB`;
}

export function duration(ms) {
  if (ms < 1000) return `${ms.toFixed(ms < 100 ? 1 : 0)} ms`;
  return ms < 120000 ? `${(ms / 1000).toFixed(2)} s` : `${Math.round(ms / 60000)} min`;
}

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dayAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

export function clock(when) {
  const date = new Date(when);
  const format = date.toDateString() === new Date().toDateString() ? timeOfDay : dayAndTime;
  return h("time", { datetime: date.toISOString(), title: date.toISOString() }, format.format(date));
}

// Date keeps only milliseconds, and the steps of a failover are closer than that.
export function millisOf(stamp) {
  const fraction = /\.\d+/.exec(stamp)?.[0] ?? "";
  return Date.parse(stamp.replace(fraction, "")) + Number(`0${fraction}`) * 1000;
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1);

export const linkTo = (name) => `#${new URLSearchParams({ group: name })}`;

// bdi keeps a name that is written right to left from turning the text around it.
export const named = (name) => h("bdi", null, name);

export const badge = (level, text) => h("span.badge", { class: level }, text);

export const card = (title, note, ...body) => h("section.card", { key: title }, h("h2", null, title, note && h("small", null, note)), body);

export const empty = (text) => h("p.empty", null, text);

export function table(headings, rows) {
  const cell = (content, i) => h("td", { "data-label": headings[i] }, h("span", null, content));
  return h("table", null,
    h("thead", null, h("tr", null, headings.map((heading) => h("th", { scope: "col" }, heading)))),
    h("tbody", null, rows.map((row) => h("tr", null, row.map(cell)))));
}

export const levels = ["bad", "warn", "ok"];

// healthOf gives the worst thing about a group.
export function healthOf(group, views) {
  const unlinked = group.replicas.filter((replica) => !replica.linked).length;
  const absent = group.peers.filter((peer) => peer.down).length;
  const [, level, text] = [
    [group.switching, "warn", "Switching"],
    [group.primary.down, "bad", "Primary down"],
    [group.fault, "bad", "Not serving"],
    [group.quorum_margin < 0, "bad", "No quorum"],
    [group.primary.disconnected, "warn", "No answer"],
    [group.paused, "warn", "Paused"],
    [unlinked, "warn", `${count(unlinked, "replica")} out`],
    [group.replicas.length === 0, "warn", "No replica"],
    [absent, "warn", `${count(absent, "supervisor")} down`],
    [views.some((view) => differs(view, group)), "warn", "Views differ"],
    [group.warnings?.length, "warn", "Warning"],
    [true, "ok", "Healthy"],
  ].find(([holds]) => holds);
  return { level, text };
}

// A peer's view is older than the group, so its epoch counts only against the own view of the same age.
export function differs(view, group) {
  const [theirs, ours] = [view.byName.get(group.name), view.own.get(group.name)];
  return Boolean(theirs && ours) && (theirs.epoch !== ours.epoch || theirs.primary !== ours.primary);
}
