import { api } from "../api/client";
import type { Marketplace } from "../api/types";
import { PlanDialog, type Switch } from "../changes/PlanDialog";
import { count } from "../ui/format";

const SWITCHES: Switch[] = [
  { name: "bare", label: "Leave out the sample data" },
  {
    name: "uniques",
    label: "Let these values be unique across all organizations",
    lifts: ({ code }) => code === "UNIQUE_SCOPE_CONFIRMATION_REQUIRED",
  },
  {
    name: "hooks",
    label: "Switch these hooks off, and go without what they do",
    lifts: ({ details }) => Array.isArray(details.hooks),
  },
];

/** The plan of an install or an upgrade, from an artifact or from the catalog. */
export const Install = ({ source }: { source: { manifest: unknown } | { packageId: string; versionId: string } }) => (
  <PlanDialog
    title="Install or upgrade"
    submit="Install"
    done="Installed."
    switches={SWITCHES}
    write={(options, on, planned?: Marketplace<"InstallResponse">) =>
      api.post("/marketplace/install-local", {
        ...source,
        ...options,
        sampleData: on.has("bare") ? false : undefined,
        confirmGlobalUniques: on.has("uniques") || undefined,
        disableHooks: on.get("hooks")?.details.hooks as string[] | undefined,
        ifVersions: planned && Object.fromEntries(planned.packages.map((each) => [each.packageId, each.version])),
      })
    }
    summary={({ packages, seeded }) => (
      <div>
        {packages.map(({ packageId, previousVersion, version }) => (
          <p key={packageId}>
            <strong>{packageId}</strong> {previousVersion ? `${previousVersion} → ${version}` : version}
          </p>
        ))}
        {seeded?.mode === "inline" && (
          <p class="muted">
            Sample data: {count(seeded.inserted, "row")} added, {seeded.updated} updated.
          </p>
        )}
      </div>
    )}
  />
);
