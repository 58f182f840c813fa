import type { Feature } from '../feature.js';
import { watchPauses } from './pauses.js';
import { createPauseTable, PAUSE_TABLES } from './store.js';

export const pause = {
  ownTables: [{ schema: 'system', tables: PAUSE_TABLES, readableIn: () => false }],
  migrations: [{ name: 'ai-pauses', up: createPauseTable }],
  start: ({ database }) => watchPauses(database),
} satisfies Feature;
