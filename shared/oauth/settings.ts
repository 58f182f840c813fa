import { z } from 'zod';
import { urlSetting } from '../environment.js';

/** A platform team's own issuer, in place of the core's sign-in. Both services read these. */
export const outsideIssuerSettings = {
  OAUTH_ISSUER: urlSetting.optional(),
  OAUTH_AUDIENCE: z.string().optional(),
  /** The audience of its tokens for the tRPC API. Without it, none is accepted there. */
  OAUTH_API_AUDIENCE: z.string().optional(),
  OAUTH_ROLE_CLAIM: z.string().default('roles'),
  OAUTH_JWKS_URL: urlSetting.optional(),
};

export type OutsideIssuerSettings = z.output<z.ZodObject<typeof outsideIssuerSettings>>;
