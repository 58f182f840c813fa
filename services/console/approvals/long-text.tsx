import { useState, type ReactNode } from 'react';
import type { LongValueProps } from '../activity/field-table.js';
import { count } from '../format.js';
import { UnfoldButton } from './unfold-button.js';

/** At most 20 lines and 600 characters. */
const startOf = (text: string): string => /^[^]{0,600}/u.exec(text)![0].split('\n', 20).join('\n');

function commonLength(one: readonly string[], other: readonly string[]): number {
  const index = one.findIndex((word, at) => word !== other[at]);
  return index < 0 ? one.length : index;
}

/** From the first word that differs to the last, as offsets in `text`. */
function differingRange(text: string, other: string): [start: number, end: number] {
  const [words, others] = [text.split(/(?<=[\s,])/), other.split(/(?<=[\s,])/)];
  const before = commonLength(words, others);
  const after = commonLength(words.slice(before).reverse(), others.slice(before).reverse());
  return [words.slice(0, before).join('').length, words.slice(0, words.length - after).join('').length];
}

/** It never scrolls, since blank lines could then push its end out of sight unnoticed. What differs from `other` is marked. */
export function LongText({ text, other, className }: LongValueProps): ReactNode {
  const [isUnfolded, setUnfolded] = useState(false);
  const shown = isUnfolded ? text : startOf(text);
  const [start, end] = other === undefined ? [0, 0] : differingRange(text, other);
  const marked = end - start < text.length ? shown.slice(start, end) : '';
  return (
    <div className="long-text">
      <span className={className}>
        {shown.slice(0, start)}
        {marked && <mark>{marked}</mark>}
        {shown.slice(start + marked.length)}
      </span>
      {shown.length < text.length && (
        <UnfoldButton onClick={() => setUnfolded(true)}>
          Show {count(text.length - shown.length)} more characters
        </UnfoldButton>
      )}
    </div>
  );
}
