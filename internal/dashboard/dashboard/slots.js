// A cluster's slot map.

import { h } from "./dom.js";
import { badge, card, count, linkTo, named } from "./words.js";

const slotCount = 16384;
const hues = [217, 172, 268, 194, 312, 142, 242, 84];

function rangesOf(shard) {
  return (shard.slots ?? "").split(" ").filter(Boolean).map((range) => {
    const [first, last = first] = range.split("-").map(Number);
    return { first, length: last - first + 1 };
  });
}

export function slotCard(cluster, groups, chosen) {
  const shards = groups.filter((group) => group.cluster === cluster).map((group) => ({ ...group, ranges: rangesOf(group) }));
  shards.sort((a, b) => (a.ranges[0]?.first ?? slotCount) - (b.ranges[0]?.first ?? slotCount));
  const owned = new Uint8Array(slotCount);
  for (const { first, length } of shards.flatMap((shard) => shard.ranges)) owned.fill(1, first, first + length);
  const unowned = owned.filter((owner) => !owner).length;
  const paint = (shard, i) => ({
    key: shard.name, vars: { hue: hues[i % hues.length] },
    class: `shard ${shard.fault ? "failed" : ""} ${chosen && shard.name !== chosen ? "faint" : ""}`,
  });
  // One path for each shard, however scattered its slots are.
  const area = (shard, i) => h("path", { ...paint(shard, i), d: shard.ranges.map(({ first, length }) => `M${first} 0h${length}v1h-${length}z`).join("") },
    h("title", null, `${shard.name}: ${shard.slots ?? ""}`));
  const entry = (shard, i) => h("li", { key: shard.name }, h("i", paint(shard, i)),
    h("div", null,
      h("a", { href: linkTo(shard.name) }, named(shard.name)), " ", shard.health.level !== "ok" && badge(shard.health.level, shard.health.text),
      h("p", { title: shard.slots }, `${count(shard.slot_count ?? 0, "slot")} · ${shard.slots ?? "none"}`),
      h("p.addr", null, shard.primary.addr)));
  const summary = `${count(shards.length, "shard")}, ${unowned ? `${count(unowned, "slot")} with no owner` : "every slot has an owner"}`;
  return card(`Slots of ${cluster}`, unowned ? badge("bad", summary) : summary,
    h("svg.slots", { viewBox: `0 0 ${slotCount} 1`, preserveAspectRatio: "none", role: "img", "aria-label": summary }, shards.map(area)),
    h("div.scale", { "aria-hidden": "true" }, [0, 4096, 8192, 12288, 16383].map((slot) => h("span", null, slot))),
    h("ul.shards", null, shards.map(entry)));
}
