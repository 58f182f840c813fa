import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { condaPrefix, installWithConda } from './binaries.js';

const CONDA_PACKAGE = 'nodejs=24';

/** The path of a Node of version `oldestMajor` or later, for tools that do not run on Node 20. */
export function node24(oldestMajor = 22): string {
  if (Number.parseInt(process.versions.node) >= oldestMajor) return process.execPath;
  const given = process.env.NODE24_BIN;
  if (given && !existsSync(given)) throw new Error(`NODE24_BIN: there is no file at ${given}`);
  if (given) return given;

  const cached = join(condaPrefix(CONDA_PACKAGE), 'bin', 'node');
  if (!existsSync(cached)) installWithConda(CONDA_PACKAGE);
  if (existsSync(cached)) return cached;
  throw new Error(
    `This needs Node ${oldestMajor} or later. Run it on Node 24, set NODE24_BIN to the path of one, or install micromamba, which fetches ${CONDA_PACKAGE} from conda-forge.`,
  );
}
