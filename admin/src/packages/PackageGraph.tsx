import { link } from "../app/router";
import { count } from "../ui/format";
import { Graph, type GraphEdge } from "../ui/Graph";
import type { PackageSummary } from "./environment";

const MOST_LINES = 7;

function nodeOf({ id, name, version, enabled, objects }: PackageSummary) {
  const names = objects.map((object) => object.name);
  const lines =
    names.length > MOST_LINES
      ? [...names.slice(0, MOST_LINES - 1), `and ${names.length - MOST_LINES + 1} more`]
      : names;
  const content = (
    <a class={enabled ? "node info" : "node untaken"} href={link("packages", id)} title={id}>
      <strong class="clip">{name}</strong>
      <small class="clip">
        {[version, enabled ? `owns ${count(names.length, "object")}` : "disabled"].filter(Boolean).join(" · ")}
      </small>
      {lines.length > 0 && (
        <span class="owned">
          {lines.map((line) => (
            <code key={line} class="clip">
              {line}
            </code>
          ))}
        </span>
      )}
    </a>
  );
  return { id, content, width: 220, height: 62 + (lines.length && 15 + lines.length * 20) };
}

const edgesOf = ({ id, dependencies, extensions }: PackageSummary): GraphEdge[] => [
  ...dependencies.map(([to, range]) => ({ from: id, to, label: `needs ${range}`, style: "plain" })),
  ...extensions
    .filter(({ owner }) => owner !== id)
    .map(({ owner = "", object }) => ({ from: id, to: owner, label: `extends ${object}`, style: "info dashed" })),
];

export const PackageGraph = ({ packages }: { packages: PackageSummary[] }) => (
  <Graph label="Graph of the packages" direction="RL" nodes={packages.map(nodeOf)} edges={packages.flatMap(edgesOf)} />
);
