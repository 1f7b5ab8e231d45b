import { words } from "./format";

export type Tone = "good" | "bad" | "warn" | "info" | "plain";

const WORDS: Record<string, string[]> = {
  good: ["completed", "success", "delivered", "active", "enabled", "create", "add", "restore", "grants", "admitted"],
  bad: [
    "failed",
    "failure",
    "dead",
    "delete",
    "drop",
    "retire",
    "denies",
    "excluded",
    "banned",
    "suspended",
    "stopped",
  ],
  warn: ["paused", "pending", "narrows", "disabled", "convert", "keep_invalid", "discard", "expired"],
  info: ["running", "update", "rename", "rename_options", "owner", "admin", "authored"],
};

export const toneOf = (word: string) =>
  (Object.keys(WORDS).find((tone) => WORDS[tone]?.includes(word)) ?? "plain") as Tone;

/** A status or a kind, in the colour that its word has everywhere. */
export const Badge = ({ of, tone = toneOf(of) }: { of: string; tone?: Tone }) => (
  <span class={`badge ${tone}`}>{words(of)}</span>
);
