import { LayoutGrid, LogOut } from "lucide";
import { api } from "../api/client";
import { signOut } from "../auth/signOut";
import { Icon } from "../ui/Icon";
import { act } from "../ui/Toast";
import { MENU } from "./pages";
import { CONSOLE, link } from "./router";
import { useViewer } from "./viewer";

export function Sidebar({ path, onLeave }: { path: string; onLeave: () => void }) {
  const viewer = useViewer();
  const groups = Object.entries(MENU).map(([name, all]) => [name, all.filter((each) => each.open(viewer))] as const);
  return (
    <aside class="sidebar">
      {viewer.organizations.length > 0 && (
        <select
          aria-label="Active organization"
          value={viewer.organizationId}
          onChange={({ currentTarget }) =>
            act(() => api.post("/auth/organization/set-active", { organizationId: currentTarget.value }))
          }
        >
          {!viewer.organization && <option value="">Choose an organization</option>}
          {viewer.organizations.map((each) => (
            <option key={each.id} value={each.id}>
              {each.name}
            </option>
          ))}
        </select>
      )}
      <nav aria-label="Sections">
        {groups
          .filter(([, sections]) => sections.length)
          .map(([name, sections]) => (
            <div key={name}>
              <p class="group">{name}</p>
              {sections.map((each) => (
                <a
                  key={each.path}
                  href={link(each.path)}
                  aria-current={path.split("/")[1] === each.path ? "page" : undefined}
                  onClick={onLeave}
                >
                  <Icon of={each.icon} />
                  {each.label}
                </a>
              ))}
            </div>
          ))}
      </nav>
      <footer>
        <a href={CONSOLE}>
          <Icon of={LayoutGrid} />
          Open the apps
        </a>
        <div class="row">
          <span class="clip muted" title={viewer.user.email}>
            {viewer.user.email}
          </span>
          <button type="button" class="quiet" aria-label="Sign out" title="Sign out" onClick={signOut}>
            <Icon of={LogOut} />
          </button>
        </div>
      </footer>
    </aside>
  );
}
