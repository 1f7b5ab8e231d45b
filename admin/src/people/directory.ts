import { api } from "../api/client";
import { readAll } from "../api/paging";
import type { Identity } from "../api/types";
import { useResource } from "../app/loading";
import { useViewer } from "../app/viewer";
import { words } from "../ui/format";
import type { Choice } from "../ui/inputs";

export type Member = Identity<"Member">;

export const loadMembers = (organizationId: string) =>
  readAll(
    async (offset, limit) =>
      (await api.get("/auth/organization/list-members", { organizationId, offset, limit })).members,
  );

export const loadPlacements = (organizationId: string) =>
  readAll(
    async (offset, limit) =>
      (await api.get("/auth/organization/list-placements", { organizationId, offset, limit })).placements,
  );

export const loadOrganizations = () =>
  readAll(async (skip, top) => (await api.get("/organizations", { skip, top })).organizations);

export const memberName = ({ user, userId }: Member) => user?.name || user?.email || userId;

export const memberChoices = (members: Member[], except?: string): Choice[] =>
  members
    .filter((each) => each.userId !== except)
    .map((each) => [
      each.userId,
      memberName(each) === each.user?.email ? each.user.email : `${memberName(each)} (${each.user?.email})`,
    ]);

/** The roles that the viewer may give. */
export function useRoles(): Choice[] {
  const { operator, role, admin } = useViewer();
  const most = operator || role === "owner" ? 4 : admin ? 3 : 1;
  return ["member", "delegated_admin", "admin", "owner"].slice(0, most).map((each) => [each, words(each)]);
}

/** Names for user ids. One that the viewer cannot look up stays an id. */
export function useNames() {
  const { user, member, admin, operator, organizationId } = useViewer();
  const names = useResource(async () => {
    const [accounts, members, programs] = await Promise.all([
      operator ? api.get("/users") : undefined,
      member ? loadMembers(organizationId) : [],
      admin ? api.get("/service-accounts", { organizationId }) : undefined,
    ]);
    const known = [
      ...(accounts?.users ?? []),
      ...members.flatMap((each) => each.user ?? []),
      ...(programs?.serviceAccounts ?? []),
    ];
    return new Map(known.map((each) => [each.id, each.name]));
  }).loaded?.value;
  return (id?: string | null) => (id ? names?.get(id) || (id === user.id && user.name) || id : "");
}
