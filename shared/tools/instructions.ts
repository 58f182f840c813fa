import type { Catalog } from '../catalog.js';
import { appToolName } from './names.js';
import { sentences } from './table-description.js';
import type { ToolDefinition } from './tool.js';

/** How an audience's tools fit together. It names only those that are listed. */
export function instructionsFor({ appName, tables }: Catalog, listed: readonly ToolDefinition[]): string {
  const names = new Set(listed.map(({ name }) => name));
  const about = (purpose: string, advice: (name: string) => string): string | undefined =>
    names.has(appToolName(appName, purpose)) ? advice(appToolName(appName, purpose)) : undefined;
  const describe = appToolName(appName, 'describe');
  return sentences(
    about('find', (find) => `Start with ${find}. ${describe} gives several tables' columns, or a tool's arguments`),
    tables.some(({ verbs }) => verbs.includes('list'))
      ? "A table's list tool finds, counts and totals its records. Never page through records to add them up"
      : undefined,
    about('query', (query) => `For joins, comparisons, ratios or ranks, write one SELECT for ${query}`),
    about('batch', (batch) => `${batch} makes several writes succeed or fail together`),
    about('bulk', (bulk) => `To change every record that meets a condition, use ${bulk}, first with dryRun`),
    about('whoami', (whoami) => `${whoami} says who "me" is and what day it is`),
    about(
      'approvals',
      (approvals) =>
        `A call that answers approval_pending is not done yet and needs no repeat: give the user its url, and ask ${approvals} later`,
    ),
    tables.some(({ narrowed }) => narrowed)
      ? 'Where a tool says that you may see only some records, say so in your answer: others may exist'
      : undefined,
  );
}
