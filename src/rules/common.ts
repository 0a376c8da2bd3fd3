import { type Rule, VAGUE } from './rule.js';

/** The refusals of a signature that the SDK mends by correcting its clock or fetching new credentials. */
export const SIGNATURE = /^(AuthFailure|ExpiredToken|InvalidSignature|SignatureDoesNot|Request(Expired|InThe|TimeToo))/;

/** The SDK's own list of throttles, in @smithy/core/retry. The rest of it is under 'contention'. */
export const THROTTLES: Rule[] = [
  {
    reason: 'throttled',
    code: /^(RequestLimitExceeded|(Request|EC2)?Throttl(ing|ed)(Exception)?|TooManyRequestsException|429)$/,
  },
  { reason: 'throttled', code: VAGUE, message: /^(Request limit|Rate) exceeded/i },
];

/** What any service, or the network, may say. */
export const COMMON: Rule[] = [
  {
    reason: 'contention',
    code: /^(BandwidthLimitExceeded|LimitExceededException|PriorRequestNotComplete|ProvisionedThroughputExceeded|SlowDown|TransactionInProgress|retryable-throttle)/,
  },
  // kubernetes/kops#16475
  { reason: 'denied', code: /^(Client\.)?(Unauthorized|AccessDenied|AuthFailure)/ },
  // Node's codes, and the SDK's list of transient errors in @smithy/core/retry.
  { reason: 'not-delivered', code: /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|connect)$/ },
  { reason: 'no-answer', code: /^(E[A-Z]+|HPE_\w+|UND_ERR\w*|ERR_(STREAM|HTTP2|SOCKET|SSL)\w*)$/ },
  { reason: 'no-answer', code: /^(TimeoutError|RequestTimeout\w*|Internal(Error|Failure)|[25]\d\d|408|retryable)$/ },
  { reason: 'no-answer', code: /^TypeError$/, message: /fetch|network|offline|^Load failed/i },
];

/** Reasons that prove nothing about a request and change no retry. They only inform `classifyError`. */
export const INFORMING: Rule[] = [
  // EC2's list of error codes, and the texts of scaling activities.
  { reason: 'quota', code: /(Limit|Quota|Count)Exceeded/ },
  { reason: 'quota', code: VAGUE, message: /quota allows|vCPU limit|LimitExceeded/i },
  { reason: 'denied', code: VAGUE, message: /not authorized/i },
];
