// The entities that records are about, and which of them share records.

import { svg } from "./dom.js";
import { counted, t } from "./words.js";

const GRAPH_NODES = 40;

/** Nodes push each other apart and edges pull, from a fixed start, so the picture is the same each time.
 * @type {(graph: Graph, href: (name: string) => string) => SVGElement} */
export function network({ nodes, edges }, href) {
  const width = Math.min(1000, innerWidth - 70);
  const kept = nodes.toSorted((a, b) => b.records - a.records).slice(0, width < 500 ? GRAPH_NODES / 2 : GRAPH_NODES);
  const height = Math.min(600, 260 + 12 * kept.length);
  const points = kept.map((node, index) => ({
    ...node,
    x: Math.cos(index * 2.4) * 30 * Math.sqrt(index),
    y: Math.sin(index * 2.4) * 30 * Math.sqrt(index),
  }));
  const named = new Map(points.map((point) => [point.name, point]));
  const links = edges.flatMap(({ from, to, records }) => {
    const [a, b] = [named.get(from), named.get(to)];
    return a && b ? [{ a, b, records }] : [];
  });
  for (let heat = 1; heat > 0.01; heat *= 0.985) {
    /** @type {(a: {x: number, y: number}, b: {x: number, y: number}, force: (distance: number) => number) => void} */
    const push = (a, b, force) => {
      const [dx, dy] = [a.x - b.x, a.y - b.y];
      const distance = Math.hypot(dx, dy) || 1;
      const step = (heat * Math.max(-20, Math.min(20, force(distance)))) / distance;
      [a.x, a.y, b.x, b.y] = [a.x + dx * step, a.y + dy * step, b.x - dx * step, b.y - dy * step];
    };
    points.forEach((a, index) => points.slice(index + 1).forEach((b) => push(a, b, (distance) => 400 / distance)));
    links.forEach(({ a, b }) => push(a, b, (distance) => (70 - distance) / 10));
    points.forEach((point) => push(point, { x: 0, y: 0 }, (distance) => -distance / 8));
  }
  for (const [axis, size] of /** @type {const} */ ([
    ["x", width],
    ["y", height],
  ])) {
    const [least, most] = [
      Math.min(...points.map((point) => point[axis])),
      Math.max(...points.map((point) => point[axis])),
    ];
    points.forEach(
      (point) => (point[axis] = most > least ? 50 + ((point[axis] - least) / (most - least)) * (size - 100) : size / 2),
    );
  }
  const dots = points.map(({ name, records, x, y }) => {
    const radius = 6 + 12 * Math.sqrt(records / points[0].records);
    const text = svg(
      "text",
      { x, y: y + radius + 15 },
      [...name].length > 16 ? `${[...name].slice(0, 15).join("")}…` : name,
    );
    const label = `${name}: ${counted(records, "record", "条记录")}`;
    return svg(
      "a",
      { href: href(name), "aria-label": label },
      svg("title", {}, label),
      svg("circle", { cx: x, cy: y, r: radius }),
      text,
    );
  });
  const lines = links.map(({ a, b, records }) =>
    svg("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y, "stroke-width": Math.min(1 + records / 2, 5) }),
  );
  return svg(
    "svg",
    { class: "graph", viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": t("Entities", "实体") },
    lines,
    dots,
  );
}
