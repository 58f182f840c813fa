import type { Outputs } from './api.js';

export interface PageProps {
  readonly app: Outputs['app'];
  readonly me: Outputs['me'];
}
