// The page of the whole deployment, and the list of groups.

import { h } from "./dom.js";
import { nameOfView } from "./group.js";
import { slotCard } from "./slots.js";
import { eventCard, failoverCard } from "./timeline.js";
import { badge, bytes, card, differs, empty, linkTo, named, sentence, table } from "./words.js";

const notableLag = 64 * 1024;
const lagOf = (group) => Math.max(0, ...group.replicas.map((replica) => replica.lag_bytes ?? 0));

function tiles(groups) {
  const tile = (label, value, level, note) => h("div.tile", { class: level }, h("span", null, label), h("b", null, value), h("span", null, note));
  const share = (label, all, isUp, level) => {
    const up = all.filter(isUp).length;
    return tile(label, up, up < all.length ? level : "", `of ${all.length}`);
  };
  const distinct = (members) => [...new Map(members.map((member) => [member.addr, member])).values()];
  const furthest = groups.reduce((a, b) => (lagOf(b) > lagOf(a) ? b : a));
  return h("div.tiles", null,
    share("Groups serving", groups, (group) => !group.fault, "bad"),
    share("Nodes up", distinct(groups.flatMap((group) => [group.primary, ...group.replicas])), (node) => !node.down, "warn"),
    share("Supervisors up", [{}, ...distinct(groups.flatMap((group) => group.peers))], (peer) => !peer.down, "warn"),
    tile("Largest lag", bytes(lagOf(furthest)), "", lagOf(furthest) > 0 && h("a", { href: linkTo(furthest.name) }, named(furthest.name))));
}

function supervisors(groups, views) {
  const row = (view) => {
    if (view.error) return [nameOfView(view), h("span.problem", null, sentence(view.error)), "", "", ""];
    const differing = groups.filter((group) => differs(view, group)).length;
    return [nameOfView(view), view.version, view.groups.length, new Set(view.groups.flatMap((group) => group.down)).size,
      differing > 0 ? badge("warn", `Not in ${differing}`) : "Yes"];
  };
  return card("Supervisors", null, table(["Supervisor", "Version", "Groups", "Finds down", "Agrees"], views.map(row)));
}

export function overviewPage({ groups, views, failovers, events }) {
  const clusters = [...new Set(groups.map((group) => group.cluster).filter(Boolean))].sort();
  return [
    h("div.title", null, h("h1", null, "Overview")),
    groups.length > 0 ? tiles(groups) : empty("This supervisor watches no group. picket group add starts one."),
    clusters.map((cluster) => slotCard(cluster, groups)),
    failoverCard(failovers, true), supervisors(groups, views), eventCard(events),
  ];
}

export function groupList(groups, search, chosen) {
  const words = search.toLowerCase().split(/\s+/);
  const matches = groups.filter((group) => {
    const text = [group.name, group.health.text, group.primary.addr, ...group.replicas.map((node) => node.addr)].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  // The list is one stop for the tab key. The arrow keys move within it.
  const stop = matches.find((group) => group === chosen) ?? matches[0];
  const row = (group) => h("li", { key: group.name },
    h("a", { href: linkTo(group.name), class: group.health.level, title: group.name, "aria-current": group === chosen && "page", tabindex: group === stop ? 0 : -1 },
      named(group.name), h("small", null, group.health.level === "ok" && lagOf(group) >= notableLag ? `lag ${bytes(lagOf(group))}` : group.health.text)));
  return [
    h("a.overview", { href: "#overview", "aria-current": !chosen && "page" }, "Overview",
      h("small", null, matches.length < groups.length ? `${matches.length} of ${groups.length}` : groups.length)),
    h("ul", { tabindex: -1 }, matches.map(row)),
    matches.length === 0 && groups.length > 0 && empty("No group matches."),
  ];
}
