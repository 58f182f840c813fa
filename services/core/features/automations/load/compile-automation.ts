import { z } from 'zod';
import { aiAccessShape, misplacedApproval, readAiAccess } from '../../../model/app-file/ai-access.js';
import { checkRole, grantShape, readGrant, type Principals } from '../../../model/app-file/grants.js';
import type { Grant } from '../../../model/app.js';
import { descriptionText, slugName } from '../../../model/app-file/names.js';
import type { Section } from '../../../model/app-file/section.js';
import { listOf, mapping } from '../../../model/app-file/shapes.js';
import { DEFAULT_TIMEOUT_MS, type Runnable } from '../model.js';
import { timeoutProp } from '../steps/step-type.js';
import { compileSteps, retryShape, stepShape, type Library } from './compile-steps.js';
import { ANY_INPUT, NO_INPUT, schemaContract } from './input-contract.js';
import { commitOf, emptyFootprint } from './footprint.js';

const triggerShape = mapping({
  type: z.string(),
  label: z.string(),
  inputSchema: z.record(z.string(), z.unknown()).describe('The arguments, as a JSON Schema.'),
  requiredRole: z.string().describe('The role that may run it. Default: admin.'),
});

export const permissionsShape = mapping({ trigger: grantShape });

export const automationShape = mapping({
  name: slugName,
  label: z.string(),
  description: descriptionText,
  tags: z.array(z.string()),
  enabled: z.boolean(),
  retry: retryShape,
  timeout: timeoutProp,
  concurrency: z.strictObject({ limit: z.int().min(1).max(50).default(5) }),
  trigger: triggerShape,
  actions: listOf(stepShape).describe('The steps, in order.'),
  permissions: permissionsShape,
  aiAccess: aiAccessShape,
  approval: misplacedApproval,
});

/** The `permissions.trigger` of an automation or an action. */
export function readTriggerPermission(section: Section, principals: Principals): Grant | undefined {
  section.at('permissions').read(permissionsShape);
  return readGrant(section.at('permissions', 'trigger'), principals);
}

/** A manual automation that names no one is for admins. One that can only be called is for whoever runs its caller. */
function readGrants(section: Section, role: string | undefined, isManual: boolean, principals: Principals): Grant[] {
  const grants: Grant[] = [];
  if (role !== undefined) {
    checkRole(section.at('trigger', 'requiredRole'), role, principals);
    grants.push(role === 'viewer' ? ['viewer', 'member'] : [role]);
  }
  const permitted = readTriggerPermission(section, principals);
  if (permitted) grants.push(permitted);
  return grants.length === 0 && isManual ? [[]] : grants;
}

export function compileAutomation(section: Section, library: Library, principals: Principals): Runnable {
  const { name = '', label, description, retry, timeout, concurrency } = section.read(automationShape);
  const trigger = section.at('trigger').read(triggerShape);
  const isManual = trigger.type === 'manual';
  const reportSchema = (message: string): void => section.at('trigger', 'inputSchema').error(message);
  const undeclared = isManual ? NO_INPUT : ANY_INPUT;
  const input = trigger.inputSchema ? schemaContract(trigger.inputSchema, reportSchema) : undeclared;

  const footprint = emptyFootprint();
  footprint.requirements.push(...library.approvalOf(section));
  footprint.grants.push(...readGrants(section, trigger.requiredRole, isManual, principals));
  const site = {
    library,
    footprint,
    retry,
    variables: new Map(),
    arguments: input.names,
    steps: new Set<string>(),
    within: [],
  };
  const steps = compileSteps(section.at('actions'), site);
  return {
    kind: 'automation',
    name,
    title: label ?? trigger.label,
    description,
    aiAccess: readAiAccess(section.at('aiAccess')),
    input,
    steps,
    footprint,
    needs: [],
    commit: commitOf(steps, footprint),
    timeout: timeout ?? DEFAULT_TIMEOUT_MS,
    concurrency: concurrency?.limit,
  };
}
