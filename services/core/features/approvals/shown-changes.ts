import type { TableAccess } from '../../data/policy/table-access.js';
import { withExactNumbers } from '../../model/fields/json-numbers.js';
import { chosenNames, isLinks, linksIn } from '../undo/images.js';
import type { Image } from '../undo/model.js';
import type { Change } from './model.js';
import { showsField } from './readable.js';

export interface ShownField {
  readonly field: string;
  /** Absent on a create, as `after` is on a delete. Neither is ever cut. */
  readonly before?: unknown;
  readonly after?: unknown;
  /** A default or a trigger gave the value, and may give another when the request is applied. */
  readonly generated?: true;
  /** It is a list of links. `before` has only the ids that it loses, and `after` those that it gains. */
  readonly links?: true;
}

export interface ShownChange extends Pick<Change, 'table' | 'recordId' | 'operation' | 'indirect'> {
  readonly fields: ShownField[];
  /** On an update, the record's other values, to tell it by. Long ones are cut. */
  readonly unchanged: Record<string, unknown>;
}

const CONTEXT_CHARACTERS = 200;

const valueOf = (json: string = 'null'): unknown => JSON.parse(withExactNumbers(json));

function shortValueOf(json: string): unknown {
  if (json.length <= CONTEXT_CHARACTERS) return valueOf(json);
  const text = json.startsWith('"') ? (JSON.parse(json) as string) : json;
  return `${text.slice(0, CONTEXT_CHARACTERS).toWellFormed()}…`;
}

function linksOnlyIn(image: Image, other: Image, name: string): string[] {
  const others = linksIn(other, name);
  return [...linksIn(image, name)].filter((id) => !others.has(id));
}

/** Without `access`, which only an admin lacks and for a table that the app no longer has, it shows all that is stored. */
export function shownChange(change: Change, access: TableAccess | undefined, isAdmin: boolean): ShownChange {
  const { table, recordId, operation, indirect, before, after } = change;
  const isLinkList = (name: string): boolean => access !== undefined && isLinks(access.table, name);
  function namesIn(image: Image): string[] {
    if (!access) return Object.keys(image);
    const order = [...access.table.fields.keys(), ...access.table.relations.keys()];
    return [...new Set([...chosenNames(access.table, image), ...change.fields.filter((name) => name in image)])]
      .filter((name) => isAdmin || showsField(access, name))
      .sort((one, other) => order.indexOf(one) - order.indexOf(other));
  }
  function shownField(field: string): ShownField {
    if (isLinkList(field))
      return {
        field,
        links: true,
        before: linksOnlyIn(before, after, field),
        after: linksOnlyIn(after, before, field),
      };
    return {
      field,
      ...(operation !== 'create' && { before: valueOf(before[field]) }),
      ...(operation !== 'delete' && { after: valueOf(after[field]) }),
      ...(operation !== 'delete' && !change.fields.includes(field) && { generated: true }),
    };
  }
  // A list of links that stays as it is may name records that are hidden.
  const earlier = namesIn(before).filter((name) => before[name] !== 'null' && !isLinkList(name));
  const others = operation === 'update' ? earlier.filter((name) => !(name in after)) : [];
  return {
    table,
    recordId,
    operation,
    indirect,
    fields: (operation === 'delete' ? earlier : namesIn(after)).map(shownField),
    unchanged: Object.fromEntries(others.map((name) => [name, shortValueOf(before[name]!)])),
  };
}
