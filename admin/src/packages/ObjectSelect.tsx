import { labelOf, listItems } from "../api/types";
import { useResource } from "../app/loading";
import { Select } from "../ui/inputs";
import { Loaded } from "../ui/states";

/** The input `object`, with the objects of the environment's apps. */
export const ObjectSelect = () => (
  <Loaded resource={useResource(() => listItems("object"))}>
    {(objects) => (
      <Select
        label="Object"
        name="object"
        required
        none="Choose an object"
        choices={objects
          .filter((each) => !each.name.startsWith("sys_"))
          .map((each) => [each.name, `${labelOf(each)} (${each.name})`])}
      />
    )}
  </Loaded>
);
