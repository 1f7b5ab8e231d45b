import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { api } from "../api/client";
import { readAll } from "../api/paging";
import { ignoring } from "../api/refusal";

const NO_MEMBER = ["FORBIDDEN", "RESOURCE_NOT_FOUND", "USER_IS_NOT_A_MEMBER_OF_THE_ORGANIZATION"];

/** Who is signed in, and what they may use. The server decides each call; this only chooses what to offer. */
export async function loadViewer() {
  const current = await api.get("/auth/get-session");
  if (!current?.user || !current.session) return null;
  const { user, session } = current;
  const [config, permissions, organizations, member] = await Promise.all([
    api.get("/auth/config"),
    api.get("/auth/me/permissions"),
    readAll((offset, limit) => api.get("/auth/organization/list", { offset, limit })),
    session.activeOrganizationId
      ? api.get("/auth/organization/get-active-member").catch(ignoring(...NO_MEMBER))
      : undefined,
  ]);
  const has = (...names: string[]) => names.some((name) => permissions.systemPermissions?.includes(name));
  const walled = config.features?.tenancyPosture !== "single";
  const operator = user.isPlatformAdmin;
  const organization = organizations.find((each) => each.id === session.activeOrganizationId);
  const role = member?.role ?? "";
  const admin = !!member && (operator || role === "owner" || role === "admin");
  return {
    user,
    session,
    config,
    walled,
    operator,
    organizations,
    organization,
    organizationId: organization?.id ?? "",
    role,
    member: !!member,
    admin,
    mayInvite: admin || role === "delegated_admin",
    mayGrant: has("manage_users", "manage_org_users"),
    mayReadPackages: has("setup.access", "studio.access"),
    mayChangePackages: has("manage_metadata") && (operator || !walled),
  };
}

export type Viewer = NonNullable<Awaited<ReturnType<typeof loadViewer>>>;

export const ViewerContext = createContext<Viewer | null>(null);

/** For the pages behind the sign-in. */
export const useViewer = () => useContext(ViewerContext) as Viewer;
