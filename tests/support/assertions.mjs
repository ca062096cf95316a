import assert from "node:assert/strict";

const EXCEPTIONS = {
  4: "InputException",
  6: "FeedConfigException",
  16: "DoesNotExistException",
};

export function assertKeys(object, keys) {
  assert.deepEqual(Object.keys(object).sort(), [...keys].sort());
}

/** Checks the shape that every error has, then whichever of the expectations are given. */
export function assertError(body, { status = 400, code, field, detail } = {}) {
  const shown = `unexpected error: ${JSON.stringify(body)}`;
  const { more_info, exception_fields, ...always } = body;

  assert.equal(body.status_code, status, shown);
  assertKeys(always, ["detail", "status_code", "code", "exception", "duration"]);
  assert.match(body.exception, /^\w+$/, shown);
  assert.match(body.detail, detail ?? /\w/, shown);
  assert.notEqual(exception_fields, null, shown);
  if (code !== undefined) assert.equal(body.code, code, shown);
  if (body.code in EXCEPTIONS) assert.equal(body.exception, EXCEPTIONS[body.code], shown);
  if (field === undefined) return;

  // A field inside a list may be named by its path, such as activities[2].verb.
  const name = Object.keys(exception_fields ?? {}).find((key) => key.split(/\W+/).includes(field));
  assert.equal(body.code, 4, shown);
  assert.ok(name && body.detail.includes(field), `${field} is not named in this ${shown}`);
  assert.equal(typeof exception_fields[name][0], "string", shown);
}

/** Awaits a call made with the harness, the Stream client or a Redis client, and returns its checked error. */
export async function refused(call, expected) {
  const failure = await call.then(
    (reply) => assert.fail(`expected a refusal, got ${JSON.stringify(reply).slice(0, 500)}`),
    (error) => error,
  );
  const body = failure.message.startsWith("ERR {") ? JSON.parse(failure.message.slice(4)) : failure.error;

  if (body === undefined) throw failure;
  assertError(body, expected);
  if (failure.response) assert.equal(failure.response.status, body.status_code);
  return body;
}

export const forbidden = (call) => refused(call, { status: 403, code: 17 });
