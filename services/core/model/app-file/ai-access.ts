import { z } from 'zod';
import { isPlainObject } from '../../../../shared/arguments.js';
import { LIMITS } from '../../../../shared/limits.js';
import { TABLE_VERBS } from '../../../../shared/operation.js';
import type { AiAccess } from '../app.js';
import { approvalRuleShape, budgetShape, requirementShape } from './approval.js';
import { expressionText } from './expressions.js';
import { descriptionText } from './names.js';
import type { Section } from './section.js';
import { later, listOf, mapping, recordOf, refused, type Mapping } from './shapes.js';

const hint = z.boolean().optional();
const settingsShape = mapping({
  description: descriptionText.describe('What models are told, in place of the usual description.'),
  operations: z.array(z.enum(TABLE_VERBS)).min(1).describe('The tools of a table. Default: all.'),
  fieldExposure: z
    .enum(['permissioned', 'all', 'whitelist'])
    .describe('With whitelist, AI clients see only whitelistFields.'),
  whitelistFields: z.array(z.string()),
  annotations: z.strictObject({ readOnly: hint, destructive: hint, idempotent: hint, openWorld: hint }),
  requireConfirmation: z.boolean(),
  approval: later(requirementShape).describe('Who must approve each run that an AI client causes.'),
});

export const maskShape = later(expressionText.nullable());
const ROW_COUNT = `must be a whole number from 1 to ${LIMITS.bulkRows}`;
export const bulkShape = mapping(
  {
    maxRows: z
      .int(ROW_COUNT)
      .min(1, ROW_COUNT)
      .max(LIMITS.bulkRows, ROW_COUNT)
      .describe('The most records that one call may change.'),
  },
  { needs: ['maxRows'] },
);
export const tableSettingsShape = mapping({
  ...settingsShape.keys,
  masks: recordOf(maskShape).describe('By field, an expression that AI clients get in place of its value.'),
  bulk: later(bulkShape).describe('Lets AI clients update or delete all the records that match a condition.'),
  approval: listOf(approvalRuleShape).describe('The changes by AI clients and agents that a person must approve.'),
  limits: listOf(budgetShape).describe('How many rows the AI clients and agents of one caller may change in a period.'),
});

const switchOr = (settings: Mapping): z.ZodUnknown =>
  later(z.union([settings, z.boolean()])).describe(
    'Offers this to AI clients as tools. Without it they do not see it.',
  );

export const misplacedApproval = refused('belongs under aiAccess, since it binds what AI clients cause');
export const aiAccessShape = switchOr(settingsShape);
export const tableAiAccessShape = switchOr(tableSettingsShape);

/** Undefined when the entity is not exposed. What `whitelistFields` names is for the caller to check. */
export function readAiAccess(section: Section, shape = settingsShape): AiAccess | undefined {
  if (!section.exists || section.value === false) return undefined;
  if (section.value !== true && !isPlainObject(section.value)) {
    section.error('must be true, false or a mapping of keys to values');
  }
  const values = isPlainObject(section.value) ? section.read(shape) : {};
  const { operations, fieldExposure = 'permissioned', whitelistFields = [] } = values;
  if (fieldExposure === 'whitelist' && whitelistFields.length === 0) {
    section.at('whitelistFields').error('must list at least one name when fieldExposure is whitelist');
  }
  return {
    description: values.description,
    operations: TABLE_VERBS.filter((verb) => operations?.includes(verb) ?? true),
    fieldExposure,
    whitelistFields,
    annotations: values.annotations ?? {},
    requireConfirmation: values.requireConfirmation ?? false,
  };
}
