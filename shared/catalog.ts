import type { BulkVerb, TableVerb } from './operation.js';

/** The part of JSON Schema that every known client accepts: one `type`, no `$ref`, union or pattern. */
export interface PortableSchema {
  readonly type: 'string' | 'integer' | 'number' | 'boolean' | 'array' | 'object';
  readonly description?: string;
  readonly enum?: readonly string[];
  readonly items?: PortableSchema;
  readonly properties?: Readonly<Record<string, PortableSchema>>;
  readonly required?: readonly string[];
  readonly additionalProperties?: boolean;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly maxLength?: number;
  readonly maxItems?: number;
}

/** What an author wrote under `aiAccess` about a tool's risk. */
export interface RiskDeclaration {
  readonly annotations: {
    readonly readOnly?: boolean;
    readonly destructive?: boolean;
    readonly idempotent?: boolean;
    readonly openWorld?: boolean;
  };
  readonly requireConfirmation: boolean;
}

export interface CatalogField {
  readonly name: string;
  readonly schema: PortableSchema;
  /** Its type in a query, such as `numeric` or `text[]`. */
  readonly sqlType: string;
  /** May appear in results, filters and sorts. */
  readonly readable: boolean;
  readonly creatable: boolean;
  readonly updatable: boolean;
  /** `create` fails without it. */
  readonly required: boolean;
  /** `clear` may name it. */
  readonly nullable: boolean;
  /** A formula, lookup, rollup or count. */
  readonly computed?: boolean;
  /** The audience gets a stand-in for its value, which `schema` describes. */
  readonly masked?: true;
}

export interface CatalogRelation {
  readonly name: string;
  readonly target: string;
  readonly many: boolean;
  /** The SQL condition that joins the two tables. Absent where the audience cannot read a field of it. */
  readonly on?: string | undefined;
  /** As the target's `narrowed`. */
  readonly narrowed?: true;
}

export interface CatalogTable extends RiskDeclaration {
  /** As `TableOperation.table` takes it. */
  readonly name: string;
  readonly description?: string;
  readonly internal: boolean;
  /** False where a delete removes the row for good. */
  readonly softDelete: boolean;
  readonly verbs: readonly TableVerb[];
  /** The verbs that can change any table with `requireConfirmation`, directly or through links or a cascade. */
  readonly confirmedVerbs?: readonly TableVerb[];
  /** The verbs that may be held for a person's approval. */
  readonly approvalVerbs?: readonly TableVerb[];
  /** `per` is in words, such as "1 hour". */
  readonly budgets?: readonly { readonly verbs: readonly TableVerb[]; readonly rows: number; readonly per: string }[];
  /** What the bulk tool may do to it, if anything. */
  readonly bulk?: { readonly verbs: readonly BulkVerb[]; readonly maxRows: number };
  /** The messages of its guards, less those that read what the audience cannot. */
  readonly guards?: readonly { readonly verbs: readonly TableVerb[]; readonly message: string }[];
  /** A row rule may keep some of its rows from the audience. */
  readonly narrowed?: true;
  /** The readable fields of its key. */
  readonly key: readonly string[];
  readonly fields: readonly CatalogField[];
  /** Only the relations that the audience can follow. */
  readonly relations: readonly CatalogRelation[];
}

/** A manual automation or an action template. */
export interface CatalogRunnable extends RiskDeclaration {
  readonly kind: 'automation' | 'action';
  readonly name: string;
  readonly title?: string;
  readonly description?: string;
  readonly input: PortableSchema;
  readonly writes: boolean;
  readonly outbound: boolean;
  /** A run may be held for a person's approval. */
  readonly mayNeedApproval?: true;
}

/** What one audience may use, and nothing else. */
export interface Catalog {
  readonly appName: string;
  /** The `AppSummary.revision` that it was made from. */
  readonly revision: string;
  readonly timeZone: string;
  readonly tables: readonly CatalogTable[];
  readonly runnables: readonly CatalogRunnable[];
  /** Some call in the app may need approval, though perhaps none of these: a request outlasts a change of role. */
  readonly hasApprovals?: true;
  /** False where the core runs no queries. */
  readonly queryEnabled?: boolean;
}

/** What a gateway knows of the app, whoever is calling. */
export interface AppSummary {
  readonly name: string;
  readonly version: string;
  readonly description?: string;
  /** Changes whenever the app file's content does. */
  readonly revision: string;
  readonly roles: readonly string[];
  /** It has sign-in of its own. */
  readonly hasAuth: boolean;
  /** The paths of the claims that its attributes read from an outside issuer's tokens. */
  readonly claimPaths?: readonly string[] | undefined;
}
