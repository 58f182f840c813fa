import type { Node, Select } from '../tree/nodes.js';
import { childrenOf, nodesOf } from '../tree/rewrite.js';
import type { Notes } from './notes.js';

// PostgreSQL copies parts of a query as it parses and plans it, which can double the query at each level. It has no limit
// on the memory for that, and may not heed its timeout meanwhile.

/** Planning a select or a table takes about as much memory as this many other nodes. */
const PLAN_SIZE = 100;

const isExtreme = (node: Node): boolean => node.kind === 'call' && /^pg_catalog\.(min|max)$/.test(node.name);

/** For each `min` and `max` of all its rows, PostgreSQL plans the `from` clause again, in the hope of an index. */
function extremesOf(select: Select): number {
  return select.groupBy ? 0 : nodesOf({ ...select, from: undefined, where: undefined }).filter(isExtreme).length;
}

interface Size {
  readonly nodes: number;
  readonly hasExtremes: boolean;
}

const NOTHING: Size = { nodes: 0, hasExtremes: false };

/** How many nodes PostgreSQL may make of the query. */
export function expandedSize(query: Node, notes: Notes): number {
  const sizes = new Map<Node, Size>();

  function partsOf(node: Node): readonly Node[] {
    if (node.kind === 'field') return node.field.expression ? [node.field.expression] : [];
    if (node.kind === 'alias' && !notes.inlined.has(node)) return [];
    return notes.origins.get(node) ?? childrenOf(node);
  }

  function measure(node: Node): Size {
    const copies = notes.copies.get(node) ?? 1;
    if (copies === 0) return NOTHING;
    const parts = partsOf(node).map(sizeOf);
    const own = node.kind === 'select' || node.kind === 'view' ? PLAN_SIZE : 1;
    const from = node.kind === 'select' && node.from ? sizeOf(node.from) : NOTHING;
    const extremes = node.kind === 'select' ? extremesOf(node) : 0;
    // Only one within another multiplies.
    const plannedAgain = from.hasExtremes ? extremes * from.nodes : 0;
    return {
      nodes: copies * parts.reduce((sum, { nodes }) => sum + nodes, own + plannedAgain),
      hasExtremes: extremes > 0 || parts.some(({ hasExtremes }) => hasExtremes),
    };
  }

  function sizeOf(node: Node): Size {
    // The first entry is what a recursive query finds of itself.
    if (!sizes.has(node)) sizes.set(node, NOTHING).set(node, measure(node));
    return sizes.get(node)!;
  }

  return sizeOf(query).nodes;
}
