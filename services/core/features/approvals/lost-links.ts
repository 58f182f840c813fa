import type { TransactionContext } from '../../data/context.js';
import type { LostLink, WriteLog } from '../../data/oversight.js';
import { accessFor } from '../../data/policy/access.js';
import { keyOf } from '../../data/records/record-id.js';
import type { Table } from '../../model/app.js';
import { imagesNow } from '../undo/change-log.js';
import type { Image } from '../undo/model.js';
import type { Change } from './model.js';

function toChange(table: Table, recordId: string, image: Image, links: readonly LostLink[]): Change {
  const fields = [...new Set(links.flatMap(({ list }) => list ?? []))].sort();
  const lostFrom = (name: string): string[] => links.flatMap(({ list, deletedId }) => (list === name ? deletedId : []));
  const lists = fields.map((name) => [name, JSON.stringify([...new Set(lostFrom(name))].sort())]);
  const before = { ...image, ...Object.fromEntries(lists) };
  const after = Object.fromEntries(fields.map((name) => [name, '[]']));
  return { table: table.name, recordId, operation: 'update', indirect: true, fields, before, after };
}

/** A change for each record that matches a rule and has lost a link to a deleted one, which no change row tells of. */
export async function lostLinkChanges(
  context: TransactionContext,
  { lostLinks, verdicts }: WriteLog,
): Promise<Change[]> {
  const changes: Change[][] = [];
  for (const table of new Set(lostLinks.map((link) => link.table))) {
    const matches = verdicts.filter(({ rule, passes }) => !passes && table.approvalRules.includes(rule));
    const byRecord = new Map(matches.map(({ id }): [string, LostLink[]] => [id, []]));
    for (const link of lostLinks) if (link.table === table) byRecord.get(link.id)?.push(link);
    const losing = [...byRecord].filter(([, links]) => links.length > 0);
    const keys = losing.map(([id]) => keyOf(table, id));
    // One that the call goes on to delete has none.
    const images = await imagesNow(context, accessFor(context).known(table.name), keys);
    changes.push(losing.flatMap(([id, links]) => (images.has(id) ? toChange(table, id, images.get(id)!, links) : [])));
  }
  return changes.flat();
}
