// This file is never run. The compiler writes the type of each export out in full in its declaration file,
// and `postern types` copies them from there, so that a frontend needs no types from this package.
import type {
  AnyTRPCProcedure,
  AnyTRPCRouter,
  inferProcedureInput,
  inferTransformedProcedureOutput,
  inferTransformedSubscriptionOutput,
  TRPCMutationProcedure,
  TRPCQueryProcedure,
  TRPCSubscriptionProcedure,
} from '@trpc/server';
import type { AdminApi } from '../../core/api/admin/router.js';
import type { ApprovalsApi } from '../../core/api/frontend/approvals-router.js';

/** The same type, with no part left as a name. A union loses its name by being boxed and taken out again. */
type Spelt<Value> = (Value extends unknown ? { boxed: SpeltAlternative<Value> } : never)['boxed'];

/** A renamed key is cut off from its declaration, whose wording the compiler would otherwise copy. */
type SpeltAlternative<Value> = Value extends readonly (infer Item)[]
  ? Value extends unknown[]
    ? Spelt<Item>[]
    : readonly Spelt<Item>[]
  : Value extends object
    ? { [Key in keyof Value as `${Key & string}`]: Spelt<Value[Key]> }
    : Value;

type SpeltProcedure<Procedure extends AnyTRPCProcedure> = {
  query: TRPCQueryProcedure<{ input: Input<Procedure>; output: Output<Procedure>; meta: object }>;
  mutation: TRPCMutationProcedure<{ input: Input<Procedure>; output: Output<Procedure>; meta: object }>;
  subscription: TRPCSubscriptionProcedure<{
    input: Input<Procedure>;
    output: AsyncIterable<Spelt<inferTransformedSubscriptionOutput<AdminApi, Procedure>>>;
    meta: object;
  }>;
}[Procedure['_def']['type']];

type Input<Procedure extends AnyTRPCProcedure> = Spelt<inferProcedureInput<Procedure>>;
type Output<Procedure extends AnyTRPCProcedure> = Spelt<inferTransformedProcedureOutput<AdminApi, Procedure>>;

type SpeltRoutes<Routes> = Routes extends AnyTRPCProcedure
  ? SpeltProcedure<Routes>
  : { [Name in keyof Routes]: SpeltRoutes<Routes[Name]> };

declare function spell<Api extends AnyTRPCRouter>(): SpeltRoutes<Api['_def']['record']>;

export const adminProcedures = spell<AdminApi>();
export const approvalProcedures = spell<ApprovalsApi>();
