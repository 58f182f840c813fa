import type { Term } from '../expressions/term.js';
import { kindOf } from '../expressions/types.js';
import type { Node } from '../tree/nodes.js';
import type { Notes } from './notes.js';

const isNoMoment = ({ node, type }: Term): boolean =>
  node.kind === 'literal'
    ? ['number', 'boolean'].includes(typeof node.value)
    : type?.kind === 'id' || ['text', 'integer', 'decimal', 'boolean'].includes(kindOf(type) ?? '');

/** For what converts its values to one type. A distant date does not fit a timestamp, and floats are `unusual` anyway. */
export function unifying(node: Node, values: readonly Term[], notes: Notes): Node {
  return values.some(isNoMoment) ? node : notes.canFail(node);
}
