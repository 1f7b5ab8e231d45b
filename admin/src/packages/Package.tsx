import { api } from "../api/client";
import { labelOf } from "../api/types";
import { useResource } from "../app/loading";
import { link, navigate } from "../app/router";
import { useViewer } from "../app/viewer";
import { CommitList } from "../changes/Commits";
import type { Receipt } from "../changes/Plan";
import { PlanDialog } from "../changes/PlanDialog";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { when } from "../ui/format";
import { Card, Facts, Named, Page } from "../ui/Page";
import { Loaded, Notice } from "../ui/states";
import { Table } from "../ui/Table";
import { loadPackages, type PackageSummary } from "./environment";

function Actions({ of: { id, name, enabled, managed } }: { of: PackageSummary }) {
  const where = { package_id: id };
  const [toggle, removal] = [enabled ? "Disable" : "Enable", managed ? "Uninstall" : "Delete"];
  const toggling = (
    <PlanDialog
      title={`${toggle} ${name}`}
      submit={toggle}
      done={`${toggle}d.`}
      write={(options) => api.patch(`/packages/{package_id}/${enabled ? "disable" : "enable"}`, options, where)}
      summary={() => enabled && <p>Its apps and records are out of service until it is enabled. Nothing is deleted.</p>}
    />
  );
  const removing = (
    <PlanDialog<Receipt>
      title={`${removal} ${name}`}
      submit={removal}
      done="Removed."
      switches={[{ name: "drop", label: "Also destroy its records, for good" }]}
      write={(options, on) =>
        api.delete(managed ? "/marketplace/install-local/{package_id}" : "/packages/{package_id}", {
          ...where,
          ...options,
          dropStorage: on.has("drop"),
        })
      }
      summary={() => <p>The grants of its permission sets and positions end for good.</p>}
      onDone={() => navigate(link("packages"))}
    />
  );
  return (
    <>
      <Button opens={toggling}>{toggle}</Button>
      <Button opens={removing}>{removal}</Button>
    </>
  );
}

const links = (ids: string[]) =>
  ids.length > 0 &&
  ids.map((id) => (
    <p key={id}>
      <a href={link("packages", id)}>{id}</a>
    </p>
  ));

function Details({ own, all }: { own: PackageSummary; all: PackageSummary[] }) {
  const extenders = (object: string) =>
    all.filter((each) => each.extensions.some((extension) => extension.object === object)).map((each) => each.id);
  return (
    <>
      <div class="card">
        <Facts
          of={{
            Id: own.id,
            Version: own.version,
            Kind: <Badge of={own.managed ? "managed" : "authored"} />,
            Status: <Badge of={own.enabled ? "enabled" : "disabled"} />,
            Added: when(own.installedAt),
            Needs: links(own.dependencies.map(([id]) => id)),
            "Needed by": links(
              all.filter((each) => each.dependencies.some(([id]) => id === own.id)).map((each) => each.id),
            ),
          }}
        />
      </div>
      <Card title="Objects that it owns">
        <Table
          rows={own.objects}
          empty={[own.enabled ? "It owns no object" : "A disabled package's objects are not served"]}
          columns={{
            Object: (object) => <Named name={labelOf(object)} detail={object.name} />,
            Fields: (object) => Object.keys(object.fields ?? {}).length,
            "Extended by": (object) => links(extenders(object.name)),
          }}
        />
      </Card>
      {own.extensions.length > 0 && (
        <Card title="Objects that it extends">
          <Table
            rows={own.extensions}
            empty={["It extends no object"]}
            columns={{
              Object: (each) => <Named name={each.object} />,
              Adds: (each) => each.fields.join(", "),
              Owner: (each) => each.owner && links([each.owner]),
            }}
          />
        </Card>
      )}
    </>
  );
}

export function PackagePage({ id }: { id: string }) {
  const { mayChangePackages } = useViewer();
  const packages = useResource(loadPackages);
  const own = packages.loaded?.value.find((each) => each.id === id);
  return (
    <Page
      title={own?.name ?? id}
      about={own?.description}
      back={["packages", "Packages"]}
      actions={own && mayChangePackages && <Actions of={own} />}
    >
      <Loaded resource={packages}>
        {(all) => (own ? <Details own={own} all={all} /> : <Notice tone="info">No such package is installed.</Notice>)}
      </Loaded>
      <CommitList packageId={id} />
    </Page>
  );
}
