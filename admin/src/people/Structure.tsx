import { Page } from "../ui/Page";
import { Teams } from "./Teams";
import { Units } from "./Units";

export const Structure = () => (
  <Page
    title="Units and teams"
    about="Sharing rules and approvals name these. A member's manager and unit are set on their own page."
  >
    <Units />
    <Teams />
  </Page>
);
