import { aiAccessShape, misplacedApproval, readAiAccess } from '../../../model/app-file/ai-access.js';
import type { Principals } from '../../../model/app-file/grants.js';
import { descriptionText, slugName } from '../../../model/app-file/names.js';
import type { Section } from '../../../model/app-file/section.js';
import { later, mapping } from '../../../model/app-file/shapes.js';
import { DEFAULT_TIMEOUT_MS, type Runnable } from '../model.js';
import type { Template } from '../templates/template.js';
import { permissionsShape, readTriggerPermission } from './compile-automation.js';
import {
  compileStep,
  defaultsOf,
  stepShape,
  templateAt,
  variablesShape,
  type Library,
  type Site,
} from './compile-steps.js';
import { variablesContract } from './input-contract.js';
import { commitOf, emptyFootprint } from './footprint.js';

export const actionShape = mapping(
  {
    name: slugName.refine((given) => given !== 'ref', 'cannot be "ref"'),
    description: descriptionText,
    action: stepShape.describe('The step, in which $name stands for a variable.'),
    variables: later(variablesShape).describe('Each variable with its default.'),
    aiAccess: aiAccessShape,
    approval: misplacedApproval,
    permissions: permissionsShape,
  },
  { needs: ['name', 'action'] },
);

/** An action template as a tool of its own, whose arguments fill its variables. */
export function compileAction(section: Section, library: Library, principals: Principals): Runnable {
  const { name = '', description } = section.read(actionShape);
  const aiAccess = readAiAccess(section.at('aiAccess'));
  const defaults = defaultsOf(section);
  const required = (aiAccess?.whitelistFields ?? []).filter((variable, index) => {
    const isKnown = Object.hasOwn(defaults, variable);
    if (!isKnown) section.at('aiAccess', 'whitelistFields', index).unknown(variable, Object.keys(defaults), 'variable');
    return isKnown;
  });

  const footprint = emptyFootprint();
  footprint.requirements.push(...library.approvalOf(section));
  // As a tool it has no steps before it, so a name that is no variable would always be empty.
  const earlier = aiAccess && new Set<string>();
  const site: Site = { library, footprint, variables: new Map(), arguments: undefined, steps: earlier, within: [name] };
  const variables = new Map<string, Template>();
  const attributes = new Set<string>();
  for (const [variable, value] of Object.entries(defaults)) {
    const fallback = templateAt(section.at('variables', variable), value ?? undefined, site, { attributes });
    variables.set(variable, [{ kind: 'argument', name: variable, fallback }]);
  }
  const step = compileStep(section.at('action'), { ...site, variables, variableAttributes: attributes }, { name });
  const steps = step ? [step] : [];
  const permitted = readTriggerPermission(section, principals);
  // An action written only for `$ref` is closed to direct calls, which would bypass the automation's role.
  footprint.grants.push(permitted ?? (!aiAccess ? [] : footprint.outbound ? ['member'] : 'authenticated'));
  // `runAs: system` lends its rights only to callers that the author has listed.
  const needs = footprint.uses.filter(({ by }) => by === 'caller' || (by === 'system' && !permitted));
  return {
    kind: 'action',
    name,
    description,
    aiAccess,
    input: variablesContract(defaults, required, (message) => section.at('variables').error(message)),
    steps,
    footprint,
    needs,
    commit: commitOf(steps, footprint),
    timeout: DEFAULT_TIMEOUT_MS,
  };
}
