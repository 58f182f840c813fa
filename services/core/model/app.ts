import type { AppSummary, RiskDeclaration } from '../../../shared/catalog.js';
import type { TableVerb } from '../../../shared/operation.js';
import type { ValueType } from './fields/value-type.js';
import type { Node, Placed, TableRow } from './tree/nodes.js';

/** The app file, compiled once, less the sections that features add. A reload makes a new one, so its parts can key caches. */
export interface App extends AppSummary {
  /** Decides what a bare date, a day or a month means, unless a call names another. */
  readonly timeZone: string;
  readonly auth?: AuthModel;
  readonly attributes: CallerAttributes;
  readonly tables: ReadonlyMap<string, Table>;
  /** Postern's own tables as admins may read them, named `system_<table>` and `auth_<table>`. */
  readonly ownTables: ReadonlyMap<string, Table>;
  /** Every expression that the file holds. */
  readonly expressions: readonly AuthoredExpression[];
  /** What the file declares and Postern does not serve, for the one start-up notice. */
  readonly skipped: readonly string[];
  readonly warnings: readonly string[];
  /** What rules that the file leaves unwritten come to, for `postern validate`. */
  readonly notes: readonly string[];
  /** The absolute path of each file that it was read from. */
  readonly files: readonly string[];
}

export interface AuthoredExpression {
  readonly node: Node;
  /** That of `THIS_ROW`, `OLD_ROW` and `NEW_ROW`. */
  readonly table: Table | undefined;
  /** Its file, line and key. */
  readonly where: string;
}

export interface AuthModel {
  readonly allowSignUp: boolean;
  readonly defaultRole: string;
  /** Absent when the app has no `emailAndPassword` strategy. */
  readonly password?: {
    readonly minLength: number;
    readonly maxLength: number;
    readonly requireEmailVerification: boolean;
    readonly autoSignIn: boolean;
  };
  readonly groups: readonly { readonly name: string; readonly maxMembers?: number }[];
  readonly scopeTables: readonly string[];
}

/** One of `auth.attributes`. */
export interface CallerAttribute {
  readonly name: string;
  /** Its file, line and path. */
  readonly location: string;
  /** Its value comes from the app's tables, from an admin, or from an outside issuer's token. */
  readonly source: 'query' | 'admin' | 'claim';
  /** As it is written. */
  readonly query?: string;
  /** The claim's path. */
  readonly claim?: string;
  readonly isList: boolean;
  /** Its value, whoever may read the rows behind it. Null where it does not resolve. */
  readonly node: Node;
  /** For one with a query: that query over the `view`s of its tables, with the attributes that it uses written out. */
  readonly inputs?: Pick<Inputs, 'node' | 'reads' | 'tables'>;
  readonly type: ValueType;
  /** It is text, or a list of texts, that stands for values of whatever it is compared with. */
  readonly isText: boolean;
}

export type CallerAttributes = ReadonlyMap<string, CallerAttribute>;

/** Any signed-in caller, or the listed roles and `group:<name>` entries. An empty list leaves only admin. */
export type Grant = 'authenticated' | readonly string[];

export type Action = 'read' | 'create' | 'update' | 'delete';

export interface Table extends Placed {
  readonly name: string;
  readonly description?: string;
  /** True for views and internal tables. */
  readonly readOnly: boolean;
  /** Empty for a table that can only be listed. */
  readonly key: readonly Field[];
  /** Every column, implicit ones included, in the order that records show them. */
  readonly fields: ReadonlyMap<string, Field>;
  /** The fields that have no column. */
  readonly computed: ReadonlyMap<string, Field>;
  /** A to-one relation may share its name with its field. */
  readonly relations: ReadonlyMap<string, Relation>;
  /** With `inherit`, `override` and the defaults applied. */
  readonly permissions: Readonly<Record<Action, Grant>>;
  /** An adopted table's actions with no grant written. In those, roles other than admin get only what `aiAccess` gives. */
  readonly limitedToAiAccess?: readonly Action[];
  /** By field or relation name. */
  readonly fieldRules: ReadonlyMap<string, { readonly read?: Grant; readonly write?: Grant }>;
  /** By field name: what those outside the field's `read` rule get in its place. */
  readonly masks: ReadonlyMap<string, Mask>;
  /** By field name: what an AI gets in place of what its role sees. */
  readonly aiMasks: ReadonlyMap<string, Mask>;
  readonly rowRules: Readonly<Partial<Record<Action, RowRule>>>;
  /** The to-one relation to the parent whose rules its rows are also under. */
  readonly follow?: Relation;
  readonly guards: readonly Guard[];
  /** These two bind whatever an AI causes. */
  readonly approvalRules: readonly ApprovalRule[];
  readonly budgets: readonly Budget[];
  readonly aiAccess?: AiAccess;
  /** Declared indexes and unique constraints, including those from a field's `indexed` and `unique`. */
  readonly indexes: readonly Index[];
  readonly checks: readonly { readonly name: string; readonly sql: string }[];
  /** Declared under `foreignKeys`; those behind relations follow from `relations`. */
  readonly foreignKeys: readonly ForeignKey[];
  /** False leaves a managed table without the index that serves `search`. */
  readonly searchIndex?: boolean;
  /** Its name in an earlier version of the app file. */
  readonly renamedFrom?: string;
  /** The same for its fields and relations, by their present names. */
  readonly fieldsRenamedFrom?: ReadonlyMap<string, string>;
  /** Callers get the message of an exception that a trigger raises during a call on this table. */
  readonly exposeTriggerErrors?: boolean;
}

/** One of a table's rows, within a query. */
export type Row = TableRow<Table>;

export interface Field {
  readonly name: string;
  readonly column: string;
  readonly description?: string;
  readonly type: ValueType;
  /** The column is `not null`. */
  readonly required: boolean;
  /** A create may leave it out: it has a default or a sequence, or a trigger may fill it. */
  readonly hasDefault: boolean;
  /** The column's default as an SQL expression, on managed tables. */
  readonly defaultSql?: string;
  /** A create that leaves it out stores this of the caller: `id`, `email` or an attribute. */
  readonly callerDefault?: string;
  /** Its values come from a sequence. */
  readonly sequence?: { readonly start: number };
  /** Filled by Postern or, for `generated`, by PostgreSQL; never by a caller. `deleted-at` makes deletes soft. */
  readonly fill?: `${'created' | 'updated' | 'deleted'}-${'at' | 'by'}` | 'generated' | 'computed';
  /** A stored input, output or image in an internal table, which AI callers never see. */
  readonly payload?: boolean;
  /** Its value, about `THIS_ROW`, where that is not its column's. */
  readonly expression?: Node;
  /** Of a computed field, unless it has `runAs: system`. */
  readonly inputs?: Inputs | undefined;
  /** In a caller's view, the masks that its value has been through. */
  readonly masks?: readonly Mask[];
}

/** A computed field's value. */
export interface Computation {
  readonly type: ValueType;
  /** About `THIS_ROW`. */
  readonly expression: Node;
  /** It is never null. */
  readonly required: boolean;
}

/** What a field is computed from. A caller who cannot see all of it cannot see the field. */
export interface Inputs {
  /** The formula, or the select of the related records. */
  readonly node: Node;
  /** Fields and relations. */
  readonly reads: readonly { readonly table: Table; readonly name: string }[];
  /** Those of its subqueries. */
  readonly tables: readonly Table[];
  /** The `relatedField` of a lookup or a rollup. */
  readonly source?: { readonly table: Table; readonly name: string } | undefined;
  /** Takes `node` and `source` as a caller sees them. Undefined if it cannot take the type of the source's mask. */
  compute(node: Node, source?: Field): Computation | undefined;
}

export interface Mask {
  /** `role` is a field rule's `mask`, and `ai` one of `aiAccess.masks`. */
  readonly audience: 'role' | 'ai';
  readonly table: string;
  readonly field: string;
  readonly text: string;
  /** About `THIS_ROW`. */
  readonly node: Node;
  readonly type: ValueType;
  readonly reads: readonly { readonly table: Table; readonly name: string }[];
}

export type ReferentialAction = 'cascade' | 'set-null' | 'restrict' | 'no-action';

export interface ForeignKey {
  readonly name: string;
  readonly from: readonly Field[];
  readonly target: string;
  readonly to: readonly Field[];
  /** What deleting the target does to this row. Of relations, only a to-one has it. */
  readonly onDelete?: ReferentialAction;
  readonly onUpdate?: ReferentialAction;
}

/** Rows are related when `from`, in the owning table, equals `to`, in the target, directly or through `junction`. */
export interface Relation extends ForeignKey {
  readonly description?: string;
  readonly kind: 'to-one' | 'to-many' | 'many-to-many';
  /** Two columns in the owning table's schema, which together are its key. Both sides of a relation name the same table. */
  readonly junction?: { readonly sqlName: string; readonly fromColumn: string; readonly toColumn: string };
  /** Made by the other table's `reciprocalField`, and not declared by this one. */
  readonly reciprocal?: boolean;
}

export interface Index {
  /** The name in PostgreSQL, at most 63 bytes. */
  readonly name: string;
  readonly fields: readonly Field[];
  readonly unique: boolean;
  readonly where?: string;
  /** It leaves deleted rows out, so that their values are free again. */
  readonly liveOnly: boolean;
}

export interface RowRule {
  /** About `THIS_ROW`. */
  readonly condition: Node;
  /** As the console shows it. */
  readonly wording: string;
  /** Those that its rule objects compare with the caller's email address. */
  readonly emailFields: readonly Field[];
  readonly hasExpression: boolean;
}

export type WriteAction = Exclude<Action, 'read'>;

/** A condition that a write must meet, whoever makes it. */
export interface Guard {
  readonly operations: readonly WriteAction[];
  /** About `OLD_ROW`, `NEW_ROW` and `THIS_ROW`. Each path from one of them is a field with an expression. */
  readonly allow: Node;
  /** As the author wrote it. */
  readonly wording: string;
  readonly message?: string | undefined;
  /** The fields and relations that it names, in any table. */
  readonly reads: readonly { readonly table: Table; readonly name: string }[];
}

/** Somebody's approval that a call needs. A request stores it as it is. */
export interface Requirement {
  /** Where the app file asks for it, such as `tables[orders].aiAccess.approval[0]`. */
  readonly source: string;
  /** Roles, `group:<name>` entries and `caller`. Admins need no entry. */
  readonly by: readonly string[];
  readonly expiresMs: number;
  /** A role that may decide too, once the request has waited this long. */
  readonly escalation?: { readonly afterMs: number; readonly to: string } | undefined;
  /** As the author wrote it. */
  readonly when?: string | undefined;
  /** It is needed only if more records than this match in one call. */
  readonly overRows?: number | undefined;
}

/** It is judged wherever a guard is. A write that `allow` does not pass is not refused, but needs the approval. */
export interface ApprovalRule extends Guard {
  readonly requirement: Requirement;
}

/** How many of a table's rows one caller's AI may change in any period of `perMs`. */
export interface Budget {
  readonly operations: readonly WriteAction[];
  readonly rows: number;
  readonly perMs: number;
}

export interface AiAccess extends RiskDeclaration {
  readonly description?: string;
  readonly operations: readonly TableVerb[];
  readonly fieldExposure: 'permissioned' | 'all' | 'whitelist';
  readonly whitelistFields: readonly string[];
  /** Only a table has it. */
  readonly bulk?: { readonly maxRows: number };
}
