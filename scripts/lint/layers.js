// An oxlint plugin. Patterns in `no-restricted-imports` see only an import's text, and cannot tell where `../x` leads.
import { readFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';

/** The entries of each folder, lowest first. An entry that is not listed is above those that are. */
function layersOf(core) {
  const [, features] = /const FEATURES = \[(.*?)\]/s.exec(readFileSync(join(core, 'wiring.ts'), 'utf8'));
  const folderOf = (name) => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  return {
    '': ['database', 'model', 'sql', 'data', 'features', 'api'],
    data: [
      'settings',
      'origin',
      'own-tables',
      'policy',
      'oversight',
      'context',
      'schema',
      'records',
      'operations',
      'queries',
      'bulk',
    ],
    features: ['feature', ...features.match(/\w+/g).map(folderOf)],
    api: [
      'settings',
      'console-links',
      'context',
      'catalog',
      'hidden-tools',
      'operations',
      'procedures',
      'sign-in',
      'console',
      'admin',
      'frontend',
      'gateway',
    ],
  };
}

/** Compares two paths within the core at the folder where they part. */
function violation(layers, from, to) {
  if (to[0] === '..') return to[1] === '..' ? undefined : 'The core imports no other service.';
  const depth = from.findIndex((name, index) => name !== to[index]);
  const order = layers[from.slice(0, depth).join('/')];
  if (depth < 0 || !order) return undefined;
  const rank = (path) => (order.includes(path[depth]) ? order.indexOf(path[depth]) : order.length);
  // Files that are not listed may use each other, and `import/no-cycle` keeps that one way.
  const areFiles = from.length === depth + 1 && to.length === depth + 1;
  if (rank(to) < rank(from) || (rank(to) === rank(from) && areFiles)) return undefined;
  const name = (path) => path.slice(0, depth + 1).join('/');
  return `${name(from)} may not import ${name(to)}, which is not below it. The order is: ${order.join(', ')}.`;
}

function create(context) {
  const [, core] = /^(.*[\\/]services[\\/]core)[\\/]/.exec(context.filename);
  const layers = layersOf(core);
  const pathOf = (file) =>
    relative(core, file)
      .replace(/\.[jt]s$/, '')
      .split(sep);

  function check({ source }) {
    if (!source?.value?.startsWith('.')) return;
    const target = resolve(dirname(context.filename), source.value);
    const message = violation(layers, pathOf(context.filename), pathOf(target));
    if (message) context.report({ node: source, message });
  }

  return {
    ImportDeclaration: check,
    ImportExpression: check,
    TSImportType: check,
    ExportAllDeclaration: check,
    ExportNamedDeclaration: check,
  };
}

export default { meta: { name: 'postern' }, rules: { layers: { create } } };
