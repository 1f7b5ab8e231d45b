import { api } from "../api/client";
import type { Records } from "../api/types";
import { useResource } from "../app/loading";
import { useViewer } from "../app/viewer";
import { Button } from "../ui/Button";
import { FormDialog, type Values } from "../ui/Form";
import { bytes } from "../ui/format";
import { Input } from "../ui/inputs";
import { Card, Facts } from "../ui/Page";
import { Loaded } from "../ui/states";

type Props = { of: Records<"Usage"> };

const MEGABYTE = 1024 ** 2;

export function UsageBar({ of: { usedBytes, quotaBytes } }: Props) {
  if (quotaBytes === null)
    return (
      <span>
        {bytes(usedBytes)} <span class="muted">used, with no limit</span>
      </span>
    );
  const share = quotaBytes ? Math.min(usedBytes / quotaBytes, 1) : 1;
  return (
    <div class={`usage ${share >= 1 ? "bad" : share > 0.8 ? "warn" : "info"}`}>
      <span>
        {bytes(usedBytes)} <span class="muted">of {bytes(quotaBytes)}</span>
      </span>
      <svg aria-hidden="true">
        <rect width={`${share * 100}%`} height="100%" />
      </svg>
    </div>
  );
}

function Quota({ of: { organizationId, quotaBytes } }: Props) {
  const save = (values: Values) =>
    api.put(
      "/quotas/{organization_id}",
      values("size") ? { quotaBytes: Math.round(Number(values("size")) * MEGABYTE) } : { unlimited: true },
      { organization_id: organizationId },
    );
  return (
    <FormDialog title="Storage quota" submit="Save" done="Saved." onSubmit={save}>
      <Input
        label="Megabytes"
        name="size"
        type="number"
        min={0}
        step="any"
        defaultValue={quotaBytes === null ? "" : String(quotaBytes / MEGABYTE)}
        hint="Leave it empty for no limit. Nothing that is stored is removed."
      />
    </FormDialog>
  );
}

export function UsageCard({ organizationId }: { organizationId: string }) {
  const { operator } = useViewer();
  const resource = useResource(() => api.get("/usage", { organizationId }), organizationId);
  return (
    <Card
      title="Storage"
      actions={
        operator && resource.loaded && <Button opens={<Quota of={resource.loaded.value} />}>Change quota</Button>
      }
    >
      <Loaded resource={resource}>
        {(usage) => (
          <>
            <div class="padded">
              <UsageBar of={usage} />
            </div>
            <Facts
              of={{
                Records: bytes(usage.recordBytes),
                Files: bytes(usage.fileBytes),
                Jobs: bytes(usage.jobBytes),
                "History, beside the quota": bytes(usage.historyBytes),
              }}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}
