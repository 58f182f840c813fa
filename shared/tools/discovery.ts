import memoize from 'memoize';
import { invalidInput } from '../errors.js';
import { DESCRIBE_ARGUMENTS, FIND_ARGUMENTS } from './declarations.js';
import { describeTables } from './describe-tables.js';
import { dispatcherName } from './dispatchers.js';
import { READ_HINTS } from './hints.js';
import { inputSchema } from './input-schema.js';
import { appToolName } from './names.js';
import { findTool, readObject, type EntityTools } from './read-call.js';
import type { EntityTool, QueryOffer, ResolvedAnswer, Tool } from './tool.js';

const PAGE_SIZE = 20;
const LONGEST_SUMMARY = 200;
const NAME_WEIGHT = 3;

/** A table, automation or action, as `find` gives it. */
interface Match {
  readonly name: string;
  readonly kind: 'table' | 'automation' | 'action';
  readonly description: string | undefined;
  readonly tools: { tool: string; callWith: string }[];
}

interface Entry {
  readonly match: Match;
  /** `name` and `text` are what a query searches, in lower case. */
  readonly name: string;
  readonly text: string;
}

function answer(value: object): ResolvedAnswer {
  return { kind: 'answer', json: JSON.stringify(value) };
}

function entryFor(entity: EntityTool['entity']): Entry {
  const { name, description } = entity;
  const [kind, terms] =
    'kind' in entity
      ? [entity.kind, [entity.title]]
      : ['table' as const, [...entity.fields, ...entity.relations].map((part) => part.name)];
  const long = description !== undefined && description.length > LONGEST_SUMMARY;
  const summary = long ? `${description.slice(0, LONGEST_SUMMARY).toWellFormed()}…` : description;
  return {
    match: { name, kind, description: summary, tools: [] },
    name: name.toLowerCase(),
    text: [kind, description, ...terms].join(' ').toLowerCase(),
  };
}

function buildIndex(appName: string, tools: EntityTools): Entry[] {
  const entryOf = memoize(entryFor, { cache: new WeakMap() });
  for (const [name, tool] of tools) {
    entryOf(tool.entity).match.tools.push({ tool: name, callWith: dispatcherName(appName, tool) });
  }
  return [...new Set([...tools.values()].map(({ entity }) => entryOf(entity)))];
}

/** Best first. Words lose a plural ending, so that "invoices" finds `invoice`. */
function search(index: readonly Entry[], query: string): readonly Entry[] {
  const phrase = query.trim().toLowerCase();
  const words = (phrase.match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => word.replace(/(?<=.{3})(ies|es|s|y)$/, ''));
  if (words.length === 0) return index;
  const scoreOf = ({ name, text }: Entry): number =>
    words.reduce(
      (score, word) => score + (name.includes(word) ? NAME_WEIGHT : Number(text.includes(word))),
      name === phrase ? NAME_WEIGHT : 0,
    );
  return index
    .map((entry) => ({ entry, score: scoreOf(entry) }))
    .filter(({ score }) => score > 0)
    .sort((one, other) => other.score - one.score)
    .map(({ entry }) => entry);
}

function find(index: readonly Entry[], args: unknown): ResolvedAnswer {
  const given = readObject(args, FIND_ARGUMENTS);
  const [query, cursor] = [given.query ?? '', given.cursor ?? '0'];
  const { max } = FIND_ARGUMENTS.query;
  if (typeof query !== 'string' || query.length > max) {
    throw invalidInput(`"query" must be text of at most ${max} characters.`, 'query');
  }
  if (typeof cursor !== 'string' || !/^\d{1,6}$/.test(cursor)) {
    throw invalidInput('"cursor" must be the nextCursor of an earlier answer.', 'cursor');
  }
  const found = search(index, query);
  const end = Number(cursor) + PAGE_SIZE;
  return answer({
    matches: found.slice(Number(cursor), end).map((entry) => entry.match),
    total: found.length,
    ...(end < found.length && { nextCursor: String(end) }),
  });
}

/** Compact mode's `find` and `describe`, which answer from the catalog alone. */
export function discoveryTools(appName: string, tools: EntityTools, query: QueryOffer | undefined): Tool[] {
  const index = buildIndex(appName, tools);
  const tables = new Map(
    [...tools.values()].flatMap(({ entity }) => ('kind' in entity ? [] : [[entity.name, entity]])),
  );

  function describe(args: unknown): ResolvedAnswer {
    const given = readObject(args, DESCRIBE_ARGUMENTS);
    // Some models fill in every argument.
    const hasTables = [given.tables].flat().some(Boolean);
    if (!hasTables && !given.tool) throw invalidInput('Give "tables" or "tool".', 'tool');
    const tool = given.tool ? findTool(tools, given.tool, 'tool') : undefined;
    return answer({
      ...(tool && { ...tool.definition, callWith: dispatcherName(appName, tool) }),
      ...(hasTables && describeTables(tables, query, given.tables)),
    });
  }

  return [
    {
      definition: {
        name: appToolName(appName, 'find'),
        title: 'Find tools',
        description:
          'Start here. Lists your tables, automations and actions, with their tools. It searches no records.',
        inputSchema: inputSchema(FIND_ARGUMENTS),
        annotations: READ_HINTS,
      },
      resolve: (args) => find(index, args),
    },
    {
      definition: {
        name: appToolName(appName, 'describe'),
        title: 'Describe',
        description: "Gives several tables' columns and relations, or one tool's arguments.",
        inputSchema: inputSchema(DESCRIBE_ARGUMENTS),
        annotations: READ_HINTS,
      },
      resolve: describe,
    },
  ];
}
