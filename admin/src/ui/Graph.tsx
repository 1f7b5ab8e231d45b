import { Graph as Layout, layout } from "@dagrejs/dagre";
import type { ComponentChildren } from "preact";
import { useId, useMemo } from "preact/hooks";

export interface GraphNode {
  id: string;
  width: number;
  height: number;
  content: ComponentChildren;
}

export interface GraphEdge {
  from: string;
  to: string;
  label: string;
  /** Classes: a tone, and `dashed`. */
  style: string;
}

interface Props {
  label: string;
  direction: "TB" | "RL";
  nodes: GraphNode[];
  edges: GraphEdge[];
}

type Point = { x: number; y: number };

const labelWidth = (text: string) => (text ? Math.min(text.length, 32) * 6.6 + 20 : 0);

/** A directed graph in layers. It scrolls where it is wider than the screen. */
export function Graph({ label, direction, nodes, edges: all }: Props) {
  const arrow = useId();
  const ids = new Set(nodes.map((node) => node.id));
  const edges = all.filter((edge) => ids.has(edge.from) && ids.has(edge.to));
  const shape = JSON.stringify([
    nodes.map((each) => [each.id, each.width, each.height]),
    edges.map((each) => [each.from, each.to, each.label]),
  ]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: `shape` holds all that the layout reads
  const placed = useMemo(() => place(direction, nodes, edges), [direction, shape]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys scroll it
    <figure class="graph" aria-label={label} tabIndex={0}>
      <svg width={placed.width} height={placed.height} role="presentation">
        <marker
          id={arrow}
          viewBox="0 0 10 10"
          refX="9"
          refY="5"
          markerWidth="9"
          markerHeight="9"
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0 1 10 5 0 9z" />
        </marker>
        {edges.map((edge, index) => {
          const { points = [], x = 0, y = 0 } = placed.edges[index] ?? {};
          const width = labelWidth(edge.label);
          return (
            <g key={index} class={`edge ${edge.style}`}>
              <path d={curve(points)} marker-end={`url(#${arrow})`} />
              {edge.label && (
                <foreignObject x={x - width / 2} y={y - 11} width={width} height={22}>
                  <p class="clip" title={edge.label}>
                    {edge.label}
                  </p>
                </foreignObject>
              )}
            </g>
          );
        })}
        {nodes.map(({ id, width, height, content }, index) => {
          const { x = 0, y = 0 } = placed.nodes[index] ?? {};
          return (
            <foreignObject key={id} x={x - width / 2} y={y - height / 2} width={width} height={height}>
              {content}
            </foreignObject>
          );
        })}
      </svg>
    </figure>
  );
}

/** dagre keeps its nodes in plain objects, so they go by their positions and not by users' names. */
function place(direction: Props["direction"], nodes: GraphNode[], edges: GraphEdge[]) {
  const graph = new Layout({ multigraph: true });
  const keys = new Map(nodes.map((node, index) => [node.id, `n${index}`]));
  const size = {
    rankdir: direction,
    nodesep: 28,
    ranksep: 44,
    edgesep: 28,
    marginx: 20,
    marginy: 20,
    width: 0,
    height: 0,
  };
  graph.setGraph(size);
  const boxes: Partial<Point>[] = nodes.map(({ width, height }, index) => {
    const box = { width, height, x: 0, y: 0 };
    graph.setNode(`n${index}`, box);
    return box;
  });
  const routes = edges.map((edge, index) => {
    const route = {
      width: labelWidth(edge.label),
      height: edge.label ? 22 : 0,
      labelpos: "c",
      x: 0,
      y: 0,
      points: [] as Point[],
    };
    graph.setEdge(`${keys.get(edge.from)}`, `${keys.get(edge.to)}`, route, `e${index}`);
    return route;
  });
  layout(graph);
  return { width: size.width, height: size.height, nodes: boxes, edges: routes };
}

/** A line through the points, with its corners rounded. */
function curve(points: Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const before = points[index - 1];
      const after = points[index + 1];
      if (!before || !after) return `${before ? "L" : "M"}${x} ${y}`;
      return `L${(before.x + x) / 2} ${(before.y + y) / 2}Q${x} ${y} ${(after.x + x) / 2} ${(after.y + y) / 2}`;
    })
    .join("");
}
