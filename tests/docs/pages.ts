import { readdirSync, readFileSync } from 'node:fs';

export const PAGES = [...readdirSync('.'), ...readdirSync('docs').map((name) => `docs/${name}`)].filter((path) =>
  /^(README|CHANGELOG|docs\/.*)\.md$/.test(path),
);

/**
 * A fenced block. The words after its language say how it is checked:
 * - `sh run` and `sql run` are run against the helpdesk example.
 * - `json tool=NAME [role=ROLE] [error=CODE]` holds the arguments of a call that is made.
 * - `json result` is part of the reply to the call before it.
 */
export interface Example {
  place: string;
  language: string;
  marks: Record<string, string | undefined>;
  text: string;
}

const FENCE = /^( *)```(.*)\n([^]*?)^\1```$/gm;

export function examplesIn(page: string): Example[] {
  const markdown = readFileSync(page, 'utf8');
  return [...markdown.matchAll(FENCE)].map(({ 1: indent, 2: info, 3: text, index }) => {
    const [language, ...marks] = info!.trim().split(/\s+/);
    return {
      place: `${page}:${markdown.slice(0, index).split('\n').length}`,
      language: language!,
      marks: Object.fromEntries(marks.map((mark) => mark.split('='))),
      text: text!.replaceAll(new RegExp(`^${indent}`, 'gm'), ''),
    };
  });
}

export function proseOf(page: string) {
  return readFileSync(page, 'utf8').replaceAll(FENCE, '');
}
