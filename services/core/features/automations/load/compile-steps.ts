import { z } from 'zod';
import type { Agent } from '../../agents/model.js';
import type { CallerAttributes, Requirement, Table } from '../../../model/app.js';
import type { Section } from '../../../model/app-file/section.js';
import { having, mapping, named, variants, when } from '../../../model/app-file/shapes.js';
import type { Shape } from '../../../model/fields/field-type.js';
import type { EnvVariable, Footprint } from '../descriptions.js';
import type { Connection, Retry, Runnable, Step } from '../model.js';
import { STEP_TYPES } from '../steps/registry.js';
import { timeoutProp, type StepCompiler } from '../steps/step-type.js';
import { compileTemplate } from '../templates/compile-template.js';
import type { Names } from '../templates/names.js';
import { renderText, type Template } from '../templates/template.js';
import { checkEnvKey } from './connections.js';
import { includeAgent, includeCallee } from './footprint.js';

/** What the app file declares for steps to name. */
export interface Library {
  readonly tables: ReadonlyMap<string, Table>;
  readonly attributes: CallerAttributes;
  readonly agents: ReadonlyMap<string, Agent>;
  readonly env: ReadonlyMap<string, EnvVariable>;
  readonly connections: ReadonlyMap<string, Connection | undefined>;
  readonly actions: ReadonlyMap<string, Section>;
  /** What an automation's or an action's own `aiAccess` asks for. */
  approvalOf(runnable: Section): readonly Requirement[];
  /** Compiles the automation that this section names, or reports there why it cannot be called. */
  callee(name: Section): Runnable | undefined;
}

/** What surrounds the steps being compiled, in an automation or an action template. */
export interface Site extends Pick<Names, 'variables' | 'arguments'> {
  readonly library: Library;
  readonly footprint: Footprint;
  /** The earlier steps' names. Absent in an action that is not a tool: it may read those of whatever refers to it. */
  readonly steps: Set<string> | undefined;
  readonly retry?: Retry;
  /** The caller's attributes that the variables name. */
  readonly variableAttributes?: ReadonlySet<string>;
  /** The action templates being expanded. */
  readonly within: readonly string[];
}

export const retryShape = z.strictObject({
  maxAttempts: z.int().min(1).max(10),
  delayMs: z.int().min(100).max(60_000).default(1000),
  strategy: z.enum(['fixed', 'exponential']).default('fixed'),
});

const stepKeys = {
  name: z
    .string()
    .regex(/^[a-z]\w*$/i, 'must start with a letter and hold only letters, digits and _')
    .refine((name) => !['trigger', 'steps', 'loop'].includes(name), 'is a word that templates reserve'),
  label: z.string(),
  type: z.string(),
  retry: retryShape,
  timeout: timeoutProp,
  continueOnError: z.boolean(),
};

const referenceShape = mapping({
  ...stepKeys,
  type: z.literal('ref'),
  $ref: z.string().describe('The name of a template under actions.'),
  $vars: z.record(z.string(), z.unknown()).describe('Values for the template’s variables.'),
});

const operationShape = mapping(
  { ...stepKeys, operator: z.string(), props: z.unknown() },
  { needs: ['type', 'operator'] },
);

/** A step's `type` settles its operators, and the two settle its `props`. */
function operationsByType(): Shape {
  const operators: Record<string, Shape> = {};
  for (const [name, { props }] of STEP_TYPES) {
    const [type = '', operator = ''] = name.split('.');
    const keys = { ...operationShape.keys, props: props.safeParse({}).success ? props.nullable() : props };
    operators[type] = { ...operators[type], [operator]: mapping(keys) };
  }
  return Object.fromEntries(Object.entries(operators).map(([type, cases]) => [type, variants('operator', cases)]));
}

export const stepShape = named(
  'step',
  when(having({ $ref: z.unknown() }), referenceShape, variants('type', operationsByType(), { name: stepKeys.name })),
);

export const variablesShape = z.record(
  z.string().regex(/^[a-z_]\w*$/i, 'must hold only letters, digits and _'),
  z.unknown(),
);

type Given = Partial<Pick<Step, 'name' | 'retry' | 'timeout' | 'continueOnError'>>;

/** What some templates were found to use. */
interface Uses {
  helper?: boolean;
  readonly attributes: Set<string>;
}

export function templateAt(section: Section, source: unknown, site: Site, uses: Uses): Template {
  site.footprint.definition.push(JSON.stringify(source ?? null));
  return compileTemplate(source, {
    ...site,
    blockDepth: 0,
    usesEnv: (key) => (site.footprint.envKeys.add(key), checkEnvKey(key, site.library.env, section)),
    declaredAttributes: [...site.library.attributes.keys()],
    usesAttribute: (name) => uses.attributes.add(name),
    usesHelper: () => (uses.helper = true),
    report: (message) => section.error(message),
  });
}

export function defaultsOf(action: Section): Record<string, unknown> {
  return action.at('variables').parse(variablesShape.optional()) ?? {};
}

/** Compiles the action's step anew for each `$ref`, with its variables replaced by `$vars` or their defaults. */
function compileReference(section: Section, site: Site, outer: Given): Step | undefined {
  const { $ref = '', $vars = {}, ...given } = section.read(referenceShape);
  const action = section.at('$ref').lookUp(site.library.actions, 'template under actions');
  if (!action) return undefined;
  const within = [...site.within, $ref];
  if (site.within.includes($ref)) return void section.at('$ref').error(`makes a cycle: ${within.join(' -> ')}`);
  if (action.at('aiAccess', 'requireConfirmation').value === true) site.footprint.confirmation = true;
  site.footprint.requirements.push(...site.library.approvalOf(action));
  const defaults = defaultsOf(action);
  // A template may use a variable that it gives no default, so only a name that it never mentions is a mistake.
  const mentioned = new Set(JSON.stringify(action.value).match(/\w+/g));
  for (const name of Object.keys($vars).filter((key) => !mentioned.has(key))) {
    section.at('$vars', name).unknown(name, Object.keys(defaults), `variable of "${$ref}"`);
  }
  const variables = new Map<string, Template>();
  const variableAttributes = new Set(site.variableAttributes);
  for (const [name, value] of Object.entries({ ...defaults, ...$vars })) {
    const origin = Object.hasOwn($vars, name) ? section.at('$vars', name) : action.at('variables', name);
    variables.set(name, templateAt(origin, value, site, { attributes: variableAttributes }));
  }
  const step = compileStep(
    action.at('action'),
    { ...site, variables, variableAttributes, within },
    { ...given, ...outer },
  );
  return step && { ...step, infallible: false };
}

function compilerFor(props: Section, site: Site, seen: Uses & { steps: boolean }): StepCompiler {
  const { library, footprint } = site;
  const template: StepCompiler['template'] = (source, ...path) => templateAt(props.at(...path), source, site, seen);
  return {
    footprint,
    tables: library.tables,
    template,
    secret(source, ...path) {
      const compiled = template(source, ...path);
      const isFixed = compiled.every(({ kind }) => kind !== 'expression' && kind !== 'block');
      if (isFixed) footprint.secrets.push((data) => renderText(compiled, data));
      return compiled;
    },
    steps: (...path) => ((seen.steps = true), compileSteps(props.at(...path), site)),
    connection(name, ...path) {
      const connection = library.connections.get(name);
      if (!library.connections.has(name)) props.at(...path).unknown(name, library.connections.keys(), 'connection');
      else if (!connection) props.at(...path).error(`"${name}" is not a bearer, basic or apiKey connection`);
      for (const key of connection?.envKeys ?? []) footprint.envKeys.add(key);
      footprint.secrets.push(...(connection?.secrets ?? []));
      return connection;
    },
    automation(...path) {
      const callee = library.callee(props.at(...path));
      if (callee) includeCallee(footprint, callee);
      return callee;
    },
    agent(...path) {
      const agent = props.at(...path).lookUp(library.agents, 'declared agent');
      if (agent?.enabled === false) return void props.at(...path).error(`"${agent.name}" has enabled: false`);
      if (agent) includeAgent(footprint, agent);
      return agent;
    },
    report: (message, ...path) => props.at(...path).error(message),
  };
}

/** `outer` holds the keys of a step that refers to this one, which win over its own. */
export function compileStep(section: Section, site: Site, outer: Given = {}): Step | undefined {
  if (section.at('$ref').exists) return compileReference(section, site, outer);
  if (!section.exists) return void section.error('is required');
  const own = section.read(operationShape);
  if (own.type === undefined || own.operator === undefined) return undefined;
  const type = `${own.type}.${own.operator}`;
  const stepType = STEP_TYPES.get(type);
  if (!stepType) return void section.at('type').unknown(type, STEP_TYPES.keys(), 'step type that Postern runs');

  const { footprint } = site;
  footprint.definition.push(JSON.stringify(section.value));
  const writesBefore = footprint.writes;
  const seen = { helper: false, steps: false, attributes: new Set(site.variableAttributes) };
  const props = section.at('props').parse(z.preprocess((value) => value ?? {}, stepType.props));
  const body = props === undefined ? undefined : stepType.compile(props, compilerFor(section.at('props'), site, seen));
  if (!body) return undefined;
  const inherited = seen.steps ? undefined : site.retry;
  const { name = '', retry = inherited, timeout, continueOnError = false } = { ...own, ...outer };
  if (body.effect === 'write') footprint.writes += 1;
  if (body.effect === 'write') footprint.mostRows += body.mostRows ?? Infinity;
  if (body.effect === 'outbound') footprint.outbound = true;
  if (continueOnError || (retry && retry.maxAttempts > 1)) footprint.stepwise = true;
  const infallible = body.infallible && !seen.helper && seen.attributes.size === 0;
  const [writes, attributes] = [footprint.writes > writesBefore, [...seen.attributes]];
  return { ...body, name, type, infallible, writes, attributes, retry, timeout, continueOnError };
}

export function compileSteps(list: Section, site: Site): Step[] {
  if (!list.exists || (list.value as unknown[] | null)?.length === 0) list.error('must list at least one step');
  return list.items().flatMap((section) => {
    const step = compileStep(section, site);
    const name = section.at('name');
    if (!name.exists) name.error('is required');
    // A template that is referred to twice brings its inner steps twice.
    else if (site.within.length === 0 && site.steps?.has(String(name.value)))
      name.error('is used twice in this automation');
    site.steps?.add(String(name.value));
    return step ?? [];
  });
}
