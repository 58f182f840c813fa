import { pageConfig } from '../vite.config.js';

// A build of its own, so that the public listener serves none of the console's other pages.
export default pageConfig('/approvals/', '../../../dist/services/console/approvals');
