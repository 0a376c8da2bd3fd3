import { github, type Race } from './rule.js';

export const LAMBDA: Race[] = [
  {
    about: "A new function's role cannot be assumed when it is invoked",
    wait: 'if-new',
    code: /^AccessDenied$/,
    message: /cannot be assumed by Lambda/i,
    subjects: [{ thing: 'function', at: 'input.FunctionName' }],
    source: github('blinkist/terraform-aws-airship-ecs-service/issues/60'),
  },
  {
    about: 'A new role cannot be assumed, or lacks a new permission',
    wait: 'a-minute',
    code: /^InvalidParameterValue$/,
    message:
      /cannot be assumed by Lambda|role\b.{0,40} does not have permissions?|ensure the role can perform|does not refer to a valid principal|provided principal was invalid/i,
    source: github('LinusU/scandium/issues/31'),
  },
  {
    about: 'A new role may not create network interfaces',
    wait: 'a-minute',
    code: /^(AccessDenied|InvalidParameterValue)$/,
    message: /make sure your function execution role ha(ve|s) permission/i,
    source: github('hashicorp/terraform/issues/10577'),
  },
  {
    about: 'The function is pending, or an update is in progress',
    wait: 'passes',
    code: /^ResourceConflict$/,
    // The code is also Lambda's "already exists".
    message: /\bin progress\b|concurrent (update|request|operation)|state: '?(Pending|Creating)/i,
    source: github('claudiajs/claudia/issues/226'),
  },
  {
    about: 'An event source mapping is still changing',
    wait: 'passes',
    code: /^ResourceInUse$/,
    message: /event source mapping because it is in use/i,
    source: github(
      'go-to-k/cdkd/blob/0075ef8314e1220d9cf8e1c8f3f42d1b6ab51c72/tests/unit/deployment/retryable-errors.test.ts',
    ),
  },
  {
    about: 'A new function is not found',
    wait: 'if-new',
    code: /^ResourceNotFound$/,
    // With a qualifier, what is missing is an alias or a version.
    subjects: [{ thing: 'function', inMessage: /^Function not found: (?:\S*function:)?([\w-]+)(?::\$LATEST)?\.?$/gi }],
    source: 'https://docs.aws.amazon.com/lambda/latest/api/API_GetFunction.html',
  },
];
