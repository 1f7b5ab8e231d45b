/** A call that failed: its reason, what to tell the user, and the reason's details. */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly details: Record<string, unknown> = {},
  ) {
    super(message);
  }

  /** The single problems that it lists, less those that its message has. */
  get issues(): string[] {
    const listed = [this.details.issues, this.details.fields].flatMap((list) => (Array.isArray(list) ? list : []));
    const lines = listed.filter((issue) => issue?.message && !this.message.includes(issue.message));
    return [...new Set(lines.map((issue) => (issue.path ? `${issue.path}: ${issue.message}` : issue.message)))];
  }
}

export const asRefusal = (error: unknown) =>
  error instanceof Refusal ? error : new Refusal("PAGE_ERROR", error instanceof Error ? error.message : String(error));

/** For `catch`: nothing in place of a refusal with one of these reasons. */
export const ignoring =
  (...codes: string[]) =>
  (error: unknown) => {
    if (!codes.includes(asRefusal(error).code)) throw error;
    return undefined;
  };
