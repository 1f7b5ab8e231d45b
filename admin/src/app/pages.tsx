import {
  Activity,
  Building2,
  FilePen,
  Gauge,
  GitCommitHorizontal,
  type IconNode,
  KeyRound,
  Network,
  Package,
  ScrollText,
  ShieldCheck,
  Store,
  UserCog,
  UserRound,
  Users,
  Webhook,
} from "lucide";
import type { VNode } from "preact";
import { Audit } from "../access/Audit";
import { Explain } from "../access/Explain";
import { Keys } from "../access/Keys";
import { ServiceAccount } from "../access/ServiceAccount";
import { Account } from "../account/Account";
import { RunPage } from "../automation/Run";
import { Runs } from "../automation/Runs";
import { Webhooks } from "../automation/Webhooks";
import { CommitPage } from "../changes/Commit";
import { Commits } from "../changes/Commits";
import { Drafts } from "../changes/Drafts";
import { OrganizationPage } from "../organizations/Organization";
import { Organizations } from "../organizations/Organizations";
import { Overview } from "../organizations/Overview";
import { Catalog } from "../packages/Catalog";
import { PackagePage } from "../packages/Package";
import { Packages } from "../packages/Packages";
import { Accounts } from "../people/Accounts";
import { People } from "../people/People";
import { Person } from "../people/Person";
import { Structure } from "../people/Structure";
import type { Viewer } from "./viewer";

/** An entry of the menu, with the page of its list and that of one of its things. */
export interface Section {
  path: string;
  label: string;
  icon: IconNode;
  open: (viewer: Viewer) => boolean;
  page: () => VNode;
  detail?: (id: string) => VNode;
}

export const MENU: Record<string, Section[]> = {
  Environment: [
    {
      path: "packages",
      label: "Packages",
      icon: Package,
      open: (v) => v.mayReadPackages,
      page: () => <Packages />,
      detail: (id) => <PackagePage id={id} />,
    },
    { path: "catalog", label: "Catalog", icon: Store, open: (v) => v.mayReadPackages, page: () => <Catalog /> },
    { path: "drafts", label: "Drafts", icon: FilePen, open: (v) => v.mayChangePackages, page: () => <Drafts /> },
    {
      path: "commits",
      label: "Commits",
      icon: GitCommitHorizontal,
      open: (v) => v.mayReadPackages,
      page: () => <Commits />,
      detail: (id) => <CommitPage revision={Number(id)} />,
    },
  ],
  Organization: [
    { path: "overview", label: "Overview", icon: Gauge, open: (v) => v.admin, page: () => <Overview /> },
    {
      path: "people",
      label: "People",
      icon: Users,
      open: (v) => v.member,
      page: () => <People />,
      detail: (id) => <Person userId={id} />,
    },
    { path: "structure", label: "Units and teams", icon: Network, open: (v) => v.member, page: () => <Structure /> },
    {
      path: "keys",
      label: "Service accounts",
      icon: KeyRound,
      open: (v) => v.admin,
      page: () => <Keys />,
      detail: (id) => <ServiceAccount id={id} />,
    },
    { path: "explain", label: "Explain access", icon: ShieldCheck, open: (v) => v.member, page: () => <Explain /> },
    { path: "audit", label: "Audit log", icon: ScrollText, open: (v) => v.admin || v.operator, page: () => <Audit /> },
  ],
  Automation: [
    {
      path: "runs",
      label: "Flow runs",
      icon: Activity,
      open: (v) => v.member,
      page: () => <Runs />,
      detail: (id) => <RunPage id={id} />,
    },
    {
      path: "webhooks",
      label: "Webhooks",
      icon: Webhook,
      open: (v) => v.admin || v.operator,
      page: () => <Webhooks />,
    },
  ],
  Operator: [
    {
      path: "organizations",
      label: "Organizations",
      icon: Building2,
      open: (v) => v.operator,
      page: () => <Organizations />,
      detail: (id) => <OrganizationPage id={id} />,
    },
    { path: "accounts", label: "Accounts", icon: UserCog, open: (v) => v.operator, page: () => <Accounts /> },
  ],
  You: [{ path: "account", label: "Your account", icon: UserRound, open: () => true, page: () => <Account /> }],
};
