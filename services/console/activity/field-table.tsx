import type { ComponentType, ReactNode } from 'react';

const LONG_VALUE = 200;

export interface FieldRow {
  readonly field: string;
  /** JSON text. */
  readonly before: string | null;
  readonly after: string | null;
}

/** A string without its quotes and escapes. Anything else, and a string that was cut, stays as JSON. */
function readable(json: string): string {
  try {
    return (json.startsWith('"') && (JSON.parse(json) as string)) || json;
  } catch {
    return json;
  }
}

/** The items of a list of texts or of numbers. Numbers are taken from the text, which a parser would round. */
function itemsOf(json: string): string[] | undefined {
  if (/^\[[-+\d.e,\s]*\]$/i.test(json)) return json.match(/[-+\d.e]+/gi) ?? [];
  const list = /^\[\s*"[^]*\]$/.test(json) ? (JSON.parse(json) as unknown[]) : undefined;
  return list?.every((item) => typeof item === 'string') ? list : undefined;
}

export interface LongValueProps {
  readonly text: string;
  /** The same field on the other side. */
  readonly other?: string | undefined;
  readonly className: string;
}

interface ValueProps extends Pick<FieldTableProps, 'LongValue'> {
  readonly row: FieldRow;
  readonly side: 'before' | 'after';
}

function Value({ row, side, LongValue }: ValueProps): ReactNode {
  const [json, other] = side === 'before' ? [row.before, row.after] : [row.after, row.before];
  if (json === null || json === 'null') return <em className="muted">empty</em>;
  if (LongValue && json.length > LONG_VALUE)
    return <LongValue text={readable(json)} other={other ? readable(other) : undefined} className={side} />;
  const items = itemsOf(json);
  if (items?.length === 0) return <em className="muted">none</em>;
  const scrolls = json.length > LONG_VALUE;
  return (
    <span className={scrolls ? `${side} scrolls` : side} tabIndex={scrolls ? 0 : undefined}>
      {items?.map((item, index) => (
        <span key={index} className="item">
          {item}
        </span>
      )) ?? readable(json)}
    </span>
  );
}

interface FieldTableProps {
  readonly rows: readonly FieldRow[];
  /** A side with no heading is left out. */
  readonly before?: string | false;
  readonly after?: string | false;
  /** Without it, a long value is in a box that scrolls. */
  readonly LongValue?: ComponentType<LongValueProps> | undefined;
}

export function FieldTable({ rows, before, after, LongValue }: FieldTableProps): ReactNode {
  if (rows.length === 0) return null;
  return (
    <table className="fields">
      <thead>
        <tr>
          <th>Field</th>
          {before && <th>{before}</th>}
          {after && <th>{after}</th>}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row.field}>
            <th scope="row" className="mono">
              {row.field}
            </th>
            {before && (
              <td>
                <Value row={row} side="before" LongValue={LongValue} />
              </td>
            )}
            {after && (
              <td>
                <Value row={row} side="after" LongValue={LongValue} />
              </td>
            )}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
