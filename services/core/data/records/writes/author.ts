import type { Value } from '../../../database/runner.js';
import { cast, input, literal, name, sql } from '../../../model/tree/build.js';
import type { Node } from '../../../model/tree/nodes.js';
import type { CallContext } from '../../context.js';
import type { Write } from './write.js';

/** What a change row says of the call that made it. */
const COLUMNS: readonly (readonly [name: string, castType: string, read: (context: CallContext) => Value])[] = [
  ['call_id', 'uuid', ({ callId }) => callId],
  ['caused_by', 'uuid[]', ({ causedBy }) => (causedBy ? `{${causedBy.join()}}` : null)],
  ['surface', 'text', ({ origin }) => origin.outerSurface ?? origin.surface],
  ['client_id', 'text', ({ caller }) => caller.clientId ?? null],
  ['caller_type', 'text', ({ caller }) => caller.type],
  ['caller_id', 'text', ({ caller }) => caller.id],
  ['caller_role', 'text', ({ caller }) => caller.role],
  ['agent', 'text', ({ origin }) => origin.agent?.name ?? null],
];

export const AUTHOR_COLUMNS: readonly Node[] = COLUMNS.map(([column]) => name(column));

/** Their values where each row may be another call's. */
export const AUTHOR_OF_EACH: readonly Node[] = COLUMNS.map(([, castType, read]) =>
  input<Write>(castType, ({ context }) => read(context)),
);

/** Their values where one call writes all the rows. The statement's second parameter is then `authorOf` that call. */
export const AUTHOR_OF_ALL: readonly Node[] = COLUMNS.map(
  ([, castType], index) => sql`(select ${cast(sql`($2::jsonb ->> ${literal(index)})`, castType)})`,
);

export const authorOf = (context: CallContext): string => JSON.stringify(COLUMNS.map(([, , read]) => read(context)));
