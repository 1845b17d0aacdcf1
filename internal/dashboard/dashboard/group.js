// The page of one group.

import { h } from "./dom.js";
import { lagKey } from "./feed.js";
import { slotCard } from "./slots.js";
import { eventCard, failoverCard } from "./timeline.js";
import { badge, bytes, card, count, differs, empty, named, sentence, table } from "./words.js";

function sparkline(readings) {
  const top = Math.max(...readings, 1024);
  const points = readings.map((lag, i) => `${(i * 100) / (readings.length - 1)},${19 - (18 * lag) / top}`).join(" ");
  return h("svg.spark", { viewBox: "0 0 100 20", preserveAspectRatio: "none", role: "img" },
    h("title", null, `Recent lag, at most ${bytes(Math.max(...readings))}`), h("polyline", { points }));
}

function primaryState({ primary, fault }) {
  if (fault) return ["bad", primary.down ? "Down" : "Not serving"];
  return primary.disconnected ? ["warn", "No answer"] : ["lead", "Primary"];
}

function replicaState(node) {
  if (node.down) return ["bad", "Down"];
  if (node.disconnected || node.role === "unknown") return ["warn", "No answer"];
  if (node.role === "primary") return ["warn", "Acts as a primary"];
  if (node.loading) return ["warn", "Loading"];
  if (node.linked) return ["ok", "Replica"];
  return ["warn", node.link_up ? `Follows ${node.upstream}` : "Link down"];
}

function nodeBox(group, node, [level, text], ...facts) {
  const member = group.primary.durability?.members?.some(({ id }) => id === node.durability?.node);
  const standing = node.durability && !node.down && (!member ? "not a member" : node.durability.intact ? "member" : "member, not intact");
  return h("div.node", { class: level },
    h("div", null, h("b.addr", null, node.addr), badge(level, text)),
    h("div.facts", null, facts, standing && h("span", null, standing)));
}

function topology(group, lags) {
  const { primary } = group;
  const replica = (node) => {
    const readings = lags.get(lagKey(group, node)) ?? [];
    const lag = "lag_bytes" in node ? h("span.lag", null, "lag ", h("b", null, bytes(node.lag_bytes))) : h("span", null, "lag unknown");
    return h("li", { key: node.addr, class: node.linked && !primary.down ? "linked" : "" },
      nodeBox(group, node, replicaState(node), lag, readings.length > 1 && sparkline(readings)));
  };
  return card("Topology", null, h("div.topology", null,
    h("div.primary", null, nodeBox(group, primary, primaryState(group),
      h("span", null, `offset ${primary.offset.toLocaleString("en")}`))),
    group.replicas.length > 0 ? h("ul.replicas", null, group.replicas.map(replica)) : empty("There is no replica to fail over to.")));
}

export const nameOfView = (view) => [view.self ? "This one" : h("span.addr", null, view.addr), " ", h("code", { title: view.id }, view.id.slice(0, 8))];

function opinions(group, views) {
  const row = (view) => {
    const seen = view.byName.get(group.name);
    if (!seen) return [nameOfView(view), view.error ? h("span.problem", null, sentence(view.error)) : "Does not watch the group", "", ""];
    return [nameOfView(view), [h("span.addr", null, seen.primary), " ", differs(view, group) && badge("warn", "Differs")], seen.epoch,
      seen.down.length > 0 ? h("span.addr.problem", null, seen.down.join(", ")) : "Nothing"];
  };
  const voters = views.filter((view) => view.self || group.peers.some((peer) => peer.id === view.id));
  const note = `${group.voters_needed + group.quorum_margin} of ${group.peers.length + 1} up; a failover takes ${group.voters_needed}`;
  return card("What each supervisor sees", note, table(["Supervisor", "Primary", "Epoch", "Finds down"], voters.map(row)));
}

export function groupPage(group, { groups, views, lags, failovers, events }) {
  const notice = (level, text) => text && h("p.notice", { class: level }, sentence(text));
  const durability = group.durable_group || group.primary.durability ? "majority durability" : "asynchronous replication";
  return [
    h("div.title", null, h("h1", null, named(group.name)), badge(group.health.level, group.health.text),
      h("span", null, `epoch ${group.epoch} · ${count(group.replicas.length + 1, "node")} · ${durability}`)),
    h("div.notices", null,
      notice(group.fault ? "bad" : "warn", group.problem ?? group.fault),
      notice("warn", group.paused && "an operator has paused failover; picket group resume ends that"),
      group.warnings?.map((warning) => notice("warn", warning))),
    h("div.columns", null,
      h("div", null, topology(group, lags), opinions(group, views), group.cluster && slotCard(group.cluster, groups, group.name)),
      h("div.history", null, failoverCard(failovers.filter((failover) => failover.group === group.name), false)),
      h("div", null, eventCard(events.filter((event) => event.group === group.name || event.name === "gap")))),
  ];
}
