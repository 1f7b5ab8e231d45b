import { useRef } from "preact/hooks";
import { FormDialog } from "../ui/Form";
import { Input } from "../ui/inputs";

async function read(file: File): Promise<unknown> {
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()));
  } catch (error) {
    throw new Error(`${file.name} is not JSON in UTF-8, so it is no artifact. ${(error as Error).message}`);
  }
}

/** Asks for an artifact's file. */
export function ArtifactDialog({
  onRead,
  ...dialog
}: {
  title: string;
  submit: string;
  done?: string;
  onRead: (artifact: unknown) => unknown;
}) {
  const file = useRef<File | undefined>(undefined);
  return (
    <FormDialog {...dialog} onSubmit={async () => file.current && onRead(await read(file.current))}>
      <Input
        label="Artifact"
        type="file"
        accept=".json,application/json"
        required
        hint="The JSON file of a built app."
        onChange={(event) => {
          file.current = event.currentTarget.files?.[0];
        }}
      />
    </FormDialog>
  );
}
