import { Upload } from "lucide";
import { useResource } from "../app/loading";
import { link } from "../app/router";
import { useViewer } from "../app/viewer";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { count, when } from "../ui/format";
import { Card, Named, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { ArtifactDialog } from "./ArtifactDialog";
import { loadPackages } from "./environment";
import { Install } from "./Install";
import { PackageGraph } from "./PackageGraph";

const FromFile = () => (
  <ArtifactDialog
    title="Install or upgrade from a file"
    submit="Show the plan"
    onRead={(manifest) => <Install source={{ manifest }} />}
  />
);

export function Packages() {
  const { mayChangePackages } = useViewer();
  return (
    <Page
      title="Packages"
      about="The apps of this environment, and how they rest on each other."
      actions={
        mayChangePackages && (
          <Button kind="primary" icon={Upload} opens={<FromFile />}>
            Install from a file
          </Button>
        )
      }
    >
      <Loaded resource={useResource(loadPackages)}>
        {(packages) => (
          <>
            {packages.length > 0 && (
              <Card title="Dependencies, owners and extensions">
                <PackageGraph packages={packages} />
              </Card>
            )}
            <Card title="Installed" about={count(packages.length, "package")}>
              <Table
                rows={packages}
                empty={["No packages yet", "Install one from the catalog or from a file."]}
                columns={{
                  Package: (each) => <Named name={each.name} detail={each.id} href={link("packages", each.id)} />,
                  Version: (each) => each.version,
                  Kind: (each) => <Badge of={each.managed ? "managed" : "authored"} />,
                  Status: (each) => <Badge of={each.enabled ? "enabled" : "disabled"} />,
                  Changed: (each) => <time>{when(each.updatedAt)}</time>,
                }}
              />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
