import { log } from '../../shared/log.js';

// Code that runs inside a test's own process would bury the report.
log.level = 'silent';
