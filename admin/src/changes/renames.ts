/** Finds what drafts may have renamed, and writes the answers into them as `renamedFrom`. */

type Renamable = { renamedFrom?: string | string[] };
type Options = { options?: (Renamable & { value?: string })[] };
type Field = Renamable & Options & { system?: boolean };
export type Definition = Renamable & Options & { name: string; fields?: Record<string, Field> };

export interface Subject {
  type: string;
  draft: Definition;
  /** Unset for a new item. */
  live?: Definition;
}

export interface Question {
  id: string;
  label: string;
  /** What it means if it is no rename. */
  otherwise: string;
  choices: [value: string, label: string][];
  answer: string;
}

const earlierNames = (thing: Renamable) => [thing.renamedFrom ?? []].flat();

/** Makes `chosen` the earlier names of a thing, as far as the names in question go. */
function setEarlierNames(thing: Renamable, inQuestion: string[], chosen: string[]) {
  const had = earlierNames(thing);
  const names = [...had.filter((name) => !inQuestion.includes(name)), ...chosen];
  if (names.length === had.length && names.every((name) => had.includes(name))) return;
  thing.renamedFrom = names.length > 1 ? names : names[0];
}

const optionsOf = ({ options }: Options) =>
  new Map(
    (Array.isArray(options) ? options : [])
      .filter((each) => each.value !== undefined)
      .map((each) => [String(each.value), each]),
  );

/** A draft is served with the fields that every object has, which nothing is renamed to. */
const fieldsOf = ({ fields }: Definition) => new Map(Object.entries(fields ?? {}).filter(([, field]) => !field.system));

/**
 * The questions, given the answers so far, and the drafts as those answers leave them. One answer may raise more
 * questions: a renamed object's fields are compared with the old object's.
 */
export function reviewRenames(subjects: Subject[], liveObjects: Definition[], answers: Map<string, string>) {
  const questions: Question[] = [];

  function ask(question: Omit<Question, "answer">, stated = "") {
    const answer = answers.get(question.id) ?? stated;
    const valid = question.choices.some(([value]) => value === answer) ? answer : "";
    questions.push({ ...question, answer: valid });
    return valid;
  }

  /** Asks what became of each name that is gone. Gives the new name of each that was renamed. */
  function follow(owner: string, noun: string, before: Map<string, unknown>, after: Map<string, Renamable>) {
    const gone = [...before.keys()].filter((name) => !after.has(name));
    // Several options may merge into one, also into one that stays.
    const targets = [...after].filter(([name]) => noun === "option" || !before.has(name));
    const renamed = new Map<string, string>();
    for (const old of targets.length ? gone : []) {
      const choices = targets.map(([name]): [string, string] => [
        name,
        `${before.has(name) ? "Merged into" : "Renamed to"} ${name}`,
      ]);
      const question = {
        id: `${noun} ${owner} ${old}`,
        label: `The ${noun} ${old} is gone from ${owner}`,
        otherwise: "Removed",
        choices,
      };
      renamed.set(old, ask(question, targets.find(([, thing]) => earlierNames(thing).includes(old))?.[0]));
    }
    for (const [name, thing] of targets)
      setEarlierNames(
        thing,
        gone,
        gone.filter((old) => renamed.get(old) === name),
      );
    return renamed;
  }

  function predecessor(draft: Definition) {
    const names = liveObjects.map((each) => each.name);
    if (!names.length) return undefined;
    const choices = names.map((name): [string, string] => [name, `Renamed from ${name}`]);
    const question = {
      id: `object ${draft.name}`,
      label: `The object ${draft.name} is new`,
      otherwise: "A new object",
      choices,
    };
    const old = ask(
      question,
      earlierNames(draft).find((name) => names.includes(name)),
    );
    setEarlierNames(draft, names, old ? [old] : []);
    return liveObjects.find((each) => each.name === old);
  }

  const drafts = subjects.map((subject) => {
    const draft = structuredClone(subject.draft);
    const live = subject.live ?? (subject.type === "object" ? predecessor(draft) : undefined);
    if (!live) return draft;
    follow(draft.name, "option", optionsOf(live), optionsOf(draft));
    const renamed = follow(draft.name, "field", fieldsOf(live), fieldsOf(draft));
    for (const [old, field] of fieldsOf(live)) {
      const name = renamed.get(old) || old;
      follow(`${draft.name}.${name}`, "option", optionsOf(field), optionsOf(fieldsOf(draft).get(name) ?? {}));
    }
    return draft;
  });
  return { questions, drafts };
}
