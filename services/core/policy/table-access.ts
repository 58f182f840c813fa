import { TABLE_VERBS, type TableVerb } from '../../../shared/operation.js';
import type { Action, Field, Grant, Relation, RowRule, Table } from '../app/model.js';
import type { Access } from './access.js';
import { isGranted, mayPerform } from './grants.js';

/** A row rule with the role of the principal that it binds. */
export interface BoundRule {
  readonly rule: RowRule;
  readonly role: string;
}

const actionOf = (verb: TableVerb): Action => (verb === 'list' ? 'read' : verb);

let nextSerial = 0;

/** What one audience may do on one table. The role's rules come first; `aiAccess` and an agent's scope only narrow. */
export class TableAccess {
  /** Tells instances apart in cache keys. */
  readonly serial: number = nextSerial++;
  readonly table: Table;
  readonly access: Access;
  readonly verbs: readonly TableVerb[];
  /** Queries from other tables may follow relations into this one. */
  readonly reachable: boolean;
  readonly readable: ReadonlyMap<string, Field>;
  readonly writable: ReadonlyMap<string, Field>;
  #relations: ReadonlyMap<string, Relation> | undefined;

  constructor(table: Table, access: Access) {
    this.table = table;
    this.access = access;
    this.verbs = TABLE_VERBS.filter((verb) => this.#supports(verb) && this.may(actionOf(verb)) && this.#exposes(verb));
    this.reachable = this.verbs.includes('read') || this.verbs.includes('list');
    const fields = [...table.fields];
    this.readable = new Map(fields.filter(([, field]) => this.#mayReadField(field)));
    this.writable = new Map(fields.filter(([, field]) => this.#mayWriteField(field)));
  }

  /** The role's own right, before any narrowing. Changing a row needs the right to read it too. */
  may(action: Action): boolean {
    const { origin, permissions, readOnly } = this.table;
    if (action !== 'read' && readOnly) return false;
    if ((action === 'update' || action === 'delete') && !this.may('read')) return false;
    const grant = origin === 'internal' ? [] : permissions[action];
    return this.access.principals.every((principal) => mayPerform(action, grant, principal));
  }

  /** The row rules that an action must satisfy. Only admin skips them. */
  rules(action: Action): BoundRule[] {
    const rule = this.table.rowRules[action];
    const roles = new Set(this.access.principals.map(({ role }) => role));
    return rule ? [...roles].filter((role) => role !== 'admin').map((role) => ({ rule, role })) : [];
  }

  /** The relations that exist for the audience. Following one also needs its target to be `reachable`. */
  get relations(): ReadonlyMap<string, Relation> {
    return (this.#relations ??= new Map([...this.table.relations].filter(([, relation]) => this.#shows(relation))));
  }

  mayWriteLinks(relation: Relation): boolean {
    return (
      relation.kind === 'many-to-many' &&
      this.relations.has(relation.name) &&
      this.#sidesOf(relation).every(([side, name]) => side.roleMayWrite(name))
    );
  }

  /** By the field rules alone. A hidden field can be written only where its rule says so outright. */
  roleMayWrite(name: string): boolean {
    return this.#spellings(name).every((spelling) => {
      const rule = this.table.fieldRules.get(spelling);
      return this.#granted(rule?.write ?? rule?.read);
    });
  }

  #supports(verb: TableVerb): boolean {
    return verb === 'list' || this.table.key.length > 0;
  }

  #exposes(verb: TableVerb): boolean {
    const { agent, surface } = this.access;
    if (agent) return agent.tables.includes(this.table.name) && agent.actions.includes(actionOf(verb));
    if (surface === 'api' || this.table.origin === 'internal') return true;
    return this.table.aiAccess?.operations.includes(verb) ?? false;
  }

  get #servesAi(): boolean {
    return this.access.surface === 'mcp' || this.access.agent !== undefined;
  }

  #granted(grant: Grant | undefined): boolean {
    return grant === undefined || this.access.principals.every((principal) => isGranted(grant, principal));
  }

  /** A rule or a whitelist may name a foreign key by its column's field or by its relation. */
  #spellings(name: string): string[] {
    const relations = [...this.table.relations.values()];
    const named = relations.filter(({ kind, from }) => kind === 'to-one' && from.some((field) => field.name === name));
    return [name, ...named.map((relation) => relation.name)];
  }

  #listed(name: string): boolean {
    const { aiAccess } = this.table;
    if (!this.#servesAi || aiAccess?.fieldExposure !== 'whitelist') return true;
    return name === 'id' || this.#spellings(name).some((spelling) => aiAccess.whitelistFields.includes(spelling));
  }

  #mayReadName(name: string): boolean {
    const granted = this.#spellings(name).every((spelling) => this.#granted(this.table.fieldRules.get(spelling)?.read));
    return granted && this.#listed(name);
  }

  #mayReadField(field: Field): boolean {
    if (field.payload && this.#servesAi) return false;
    return this.may('read') && this.#mayReadName(field.name);
  }

  #mayWriteField(field: Field): boolean {
    return field.fill === undefined && this.roleMayWrite(field.name) && this.#listed(field.name);
  }

  /** Both ends of a many-to-many relation show the same links, so the rules of both apply. */
  #sidesOf(relation: Relation): [TableAccess, string][] {
    const target = this.access.known(relation.target);
    const reverse = [...target.table.relations.values()].filter(
      ({ junction }) => junction !== undefined && junction.sqlName === relation.junction?.sqlName,
    );
    return [[this, relation.name], ...reverse.map(({ name }): [TableAccess, string] => [target, name])];
  }

  #shows(relation: Relation): boolean {
    if (relation.kind === 'to-one') return relation.from.every(({ name }) => this.readable.has(name));
    const target = this.access.known(relation.target);
    if (!target.may('read') || !this.#sidesOf(relation).every(([side, name]) => side.#mayReadName(name))) return false;
    // The reverse of a hidden foreign key would give its value away.
    return (
      relation.kind === 'many-to-many' ||
      (target.reachable && relation.to.every(({ name }) => target.readable.has(name)))
    );
  }
}
