import { Upload } from "lucide";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useResource } from "../app/loading";
import { useViewer } from "../app/viewer";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Form";
import { when } from "../ui/format";
import { Search, Select } from "../ui/inputs";
import { Card, Named, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { PagedTable } from "../ui/Table";
import { ArtifactDialog } from "./ArtifactDialog";
import { Install } from "./Install";

async function search(q: string, cursor: string, top: number) {
  const skip = Number(cursor);
  const [found, installs] = await Promise.all([
    api.get("/marketplace/packages", { q, top, skip }),
    api.get("/marketplace/install-local"),
  ]);
  const versions = new Map(installs.items.map((each) => [each.packageId, each.version]));
  return {
    rows: found.packages.map((each) => ({ ...each, installed: versions.get(each.packageId) })),
    next: found.hasMore && skip + top,
  };
}

function Versions({ packageId }: { packageId: string }) {
  const listing = useResource(() => api.get("/marketplace/packages/{package_id}", { package_id: packageId }));
  return (
    <FormDialog
      title={`Releases of ${packageId}`}
      submit="Show the plan"
      onSubmit={(values) => <Install source={{ packageId, versionId: values("version") }} />}
    >
      <Loaded resource={listing}>
        {({ releases }) => (
          <Select
            label="Version"
            name="version"
            choices={releases
              .filter((each) => !each.yanked)
              .map((each) => [each.version, `${each.version} (${when(each.publishedAt)})`])}
          />
        )}
      </Loaded>
    </FormDialog>
  );
}

const Release = () => (
  <ArtifactDialog
    title="Add a release to the catalog"
    submit="Release"
    done="Released."
    onRead={(artifact) => api.post("/marketplace/releases", { artifact })}
  />
);

export function Catalog() {
  const { mayChangePackages } = useViewer();
  const [query, setQuery] = useState("");
  return (
    <Page
      title="Catalog"
      about="Releases that can be installed, with whatever they depend on."
      actions={
        mayChangePackages && (
          <Button icon={Upload} opens={<Release />}>
            Add a release
          </Button>
        )
      }
    >
      <Card title="Packages" actions={<Search label="Search the catalog" onSearch={setQuery} />}>
        <PagedTable
          key={query}
          load={(cursor, size) => search(query, cursor, size)}
          empty={
            query
              ? ["Nothing matches", "Try fewer words."]
              : ["The catalog is empty", "A package appears here once a release of it is added."]
          }
          columns={{
            Package: (each) => <Named name={each.name} detail={each.packageId} />,
            About: (each) => each.description,
            Latest: (each) => each.latestVersion,
            Installed: (each) => each.installed,
          }}
          actions={({ packageId, installed, latestVersion }) =>
            mayChangePackages && (
              <>
                {installed !== latestVersion && (
                  <Button kind="quiet" opens={<Install source={{ packageId, versionId: "latest" }} />}>
                    {installed ? "Upgrade" : "Install"}
                  </Button>
                )}
                <Button kind="quiet" opens={<Versions packageId={packageId} />}>
                  Versions
                </Button>
              </>
            )
          }
        />
      </Card>
    </Page>
  );
}
