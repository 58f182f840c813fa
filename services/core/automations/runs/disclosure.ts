import { isPlainObject } from '../../../../shared/arguments.js';
import type { Table } from '../../app/model.js';

type Shows = (table: Table, field: string) => boolean;

export const isListed: Shows = ({ aiAccess }, field) =>
  field === 'id' || aiAccess?.fieldExposure !== 'whitelist' || aiAccess.whitelistFields.includes(field);

/** What the table's own tools would show. */
const isExposed: Shows = (table, field) => {
  const isReadable = table.aiAccess?.operations.some((verb) => verb === 'read' || verb === 'list');
  return isReadable ? isListed(table, field) : field === 'id';
};

/** Knows the whole records that a run has read or written, and cuts them down before a model sees them. */
export class Disclosure {
  readonly #tables = new Map<object, Table>();

  note(record: object, table: Table): void {
    this.#tables.set(record, table);
  }

  /** For what the author chose to show. */
  readonly picked = (value: unknown): unknown => this.#narrow(value, isListed);

  /** For what is shown only because its step came last. */
  unpicked(value: unknown): unknown {
    return this.#narrow(value, isExposed);
  }

  #narrow(value: unknown, shows: Shows): unknown {
    if (this.#tables.size === 0) return value;
    if (Array.isArray(value)) return value.map((item) => this.#narrow(item, shows));
    if (!isPlainObject(value)) return value;
    const entries = Object.entries(value);
    const table = this.#tables.get(value);
    return Object.fromEntries(
      table
        ? entries.filter(([name]) => shows(table, name))
        : entries.map(([key, inner]) => [key, this.#narrow(inner, shows)]),
    );
  }
}
