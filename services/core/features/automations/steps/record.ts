import { z } from 'zod';
import { splitDirection } from '../../../data/records/sort.js';
import type { Frame, StepBody } from '../model.js';
import { changeMatches, listRecords, MAX_MATCHES, tooManyMatches, upsert } from '../records/matches.js';
import { compileSelection, type Selection } from '../records/selection.js';
import { atomically, recordStepType, targetProps } from '../records/target.js';
import { conditionGroup } from './conditions.js';
import { objectProp } from './step-type.js';

const creatingProps = targetProps.extend({ data: objectProp });
const selectingProps = targetProps.extend({
  id: z.union([z.string(), z.int()]).optional(),
  filter: conditionGroup.optional(),
});
const changingProps = selectingProps.extend({ data: objectProp });
const pathsProp = z.array(z.string()).min(1).optional();
const limitProp = z.int().min(1).max(10_000).optional();
const deletingProps = selectingProps.extend({ limit: limitProp });

/** A write by id is one statement, and so needs no transaction. */
function writing({ byId }: Selection, write: (frame: Frame) => Promise<unknown>): StepBody {
  return { effect: 'write', mostRows: byId ? 1 : undefined, run: byId ? write : (frame) => atomically(frame, write) };
}

export const recordCreate = recordStepType(['create'], creatingProps, (props, target, compiler) => {
  const data = target.compileData(props.data, compiler);
  return { effect: 'write', mostRows: 1, run: (frame) => target.call(frame, 'create', { data: data(frame) }) };
});

export const recordRead = recordStepType(
  ['read'],
  selectingProps.extend({ fields: pathsProp, sort: pathsProp, limit: limitProp }),
  ({ fields, sort, limit, ...props }, target, compiler) => {
    const selection = compileSelection(props, target, compiler);
    for (const [prop, paths] of Object.entries({ fields, sort })) {
      paths?.forEach((path, index) => target.checkName(path.replace(/^-|\..*/g, ''), compiler, prop, index));
    }
    return {
      async run(frame) {
        const alternatives = selection.render(frame);
        for (const term of sort ?? []) target.checkMayChooseBy(splitDirection(term).name, frame);
        const query = {
          filter: alternatives.flat(),
          match: alternatives.length > 1 ? 'any' : 'all',
          ...(fields && { fields }),
          ...(sort && { sort }),
        };
        const records = await listRecords(target, frame, query, limit ?? MAX_MATCHES + 1);
        if (limit === undefined && records.length > MAX_MATCHES) throw tooManyMatches(MAX_MATCHES);
        return { record: records[0] ?? null, records };
      },
    };
  },
);

export const recordUpdate = recordStepType(['update'], changingProps, (props, target, compiler) => {
  const selection = compileSelection(props, target, compiler);
  const data = target.compileData(props.data, compiler);
  return writing(selection, async (frame) => {
    const records = await changeMatches(target, frame, selection.render(frame), { kind: 'update', data: data(frame) });
    return { record: records[0] ?? null, updatedCount: records.length, ...(!selection.byId && { records }) };
  });
});

export const recordUpsert = recordStepType(['create', 'update'], changingProps, (props, target, compiler) => {
  const selection = compileSelection(props, target, compiler);
  const data = target.compileData(props.data, compiler);
  return {
    effect: 'write',
    mostRows: selection.byId ? 1 : undefined,
    run: (frame) => atomically(frame, (within) => upsert(target, within, selection.render(frame), data(frame))),
  };
});

/** Also `record.batchDelete`. It deletes nothing when more than `limit` records match. */
export const recordDelete = recordStepType(['delete'], deletingProps, (props, target, compiler) => {
  const selection = compileSelection(props, target, compiler);
  return writing(selection, async (frame) => {
    const deleted = await changeMatches(target, frame, selection.render(frame), { kind: 'delete' }, props.limit);
    return { deletedCount: deleted.length };
  });
});
