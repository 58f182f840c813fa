import type { App } from '../app/model.js';
import { PHASES, type Change } from './change.js';
import type { CurrentShapes } from './current-shapes.js';
import { qualifiedName, type TableShape } from './shape.js';
import { alterTable, createTable, dropTable } from './table-changes.js';
import { keepingColumns, leftoverColumns, servingBoth } from './target-shape.js';

/** What becomes of things that the database has and the app file lacks. */
export type Leftovers = 'keep data' | 'keep everything' | 'drop';

export interface AppPlan {
  readonly changes: readonly Change[];
  readonly changedTables: readonly TableShape[];
  readonly droppedTables: readonly TableShape[];
  /** Tables and columns that stay although the app file no longer has them. */
  readonly kept: readonly string[];
  /** Whether something stays as a newer app file made it. */
  readonly deferred: boolean;
}

function targetShape(current: TableShape, wanted: TableShape, leftovers: Leftovers): TableShape {
  if (leftovers === 'drop') return wanted;
  return leftovers === 'keep data' ? keepingColumns(current, wanted) : servingBoth(current, wanted);
}

export function planAppTables(
  app: App,
  wanted: readonly TableShape[],
  { ours }: CurrentShapes,
  leftovers: Leftovers,
): AppPlan {
  const changes: Change[] = [];
  const changedTables: TableShape[] = [];
  const kept: string[] = [];
  let deferred = false;

  for (const shape of wanted) {
    const current = ours.get(qualifiedName(shape));
    const target = current ? targetShape(current, shape, leftovers) : shape;
    const tableChanges = current ? alterTable(current, target) : createTable(target);
    changes.push(...tableChanges);
    if (tableChanges.length > 0) changedTables.push(target);
    if (leftovers === 'keep everything') deferred ||= alterTable(target, shape).length > 0;
    else kept.push(...leftoverColumns(target, shape).map(({ name }) => `${shape.name}.${name}`));
  }

  // A table that Postern made and the file now adopts is still in use, and so are its junctions.
  const inUse = [...app.tables.values()].flatMap(({ schema, sqlName, relations }) =>
    [sqlName, ...[...relations.values()].flatMap(({ junction }) => junction?.sqlName ?? [])].map((name) =>
      qualifiedName({ schema, name }),
    ),
  );
  const removed = [...ours].filter(([name]) => !inUse.includes(name)).map(([, shape]) => shape);
  if (leftovers === 'drop') changes.push(...removed.flatMap(dropTable));
  if (leftovers === 'keep data') kept.push(...removed.map(({ name }) => name));

  changes.sort((left, right) => PHASES.indexOf(left.phase) - PHASES.indexOf(right.phase));
  return { changes, changedTables, droppedTables: leftovers === 'drop' ? removed : [], kept, deferred };
}
