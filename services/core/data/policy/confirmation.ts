import type { App } from '../../model/app.js';
import { linksChangedBy, withCascades, type TableAction } from './effects.js';

/** Whether the operation is on a table with `requireConfirmation`, or can change one through links and cascades. */
export function needsConfirmation(app: App, first: TableAction): boolean {
  const isConfirmed = (table: string): boolean => app.tables.get(table)?.aiAccess?.requireConfirmation === true;
  return withCascades(app, first).some(
    (effect) => isConfirmed(effect.table) || linksChangedBy(app, effect).some(({ owner }) => isConfirmed(owner.name)),
  );
}
