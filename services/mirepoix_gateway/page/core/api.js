// Calls the server's HTTP API.

const TOKEN = "mirepoix.token";
const MAX_FILE_BYTES = 15 * 1024 * 1024;

export class Failure extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export const token = {
  get: () => localStorage.getItem(TOKEN),
  set: (secret) => (secret ? localStorage.setItem(TOKEN, secret) : localStorage.removeItem(TOKEN)),
};

async function post(method, request, signal) {
  const headers = { "Content-Type": "application/json" };
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  const [service, name] = method.split(".");
  const body = JSON.stringify(request);
  let response;
  try {
    response = await fetch(`v1/${service}Service/${name}`, {
      method: "POST",
      headers,
      body,
      signal,
    });
  } catch {
    throw new Failure({ code: "UNAVAILABLE", message: "the server cannot be reached" });
  }
  if (response.ok) return response;
  // A proxy's error is not ours, and is no JSON.
  const unread = { code: "UNAVAILABLE", message: `the server answered ${response.status}` };
  throw new Failure({ ...unread, ...(await response.json().catch(() => ({}))) });
}

/** `call("Gateway.GetStatus", { kitchen })` */
export async function call(method, request = {}, signal = undefined) {
  return (await post(method, request, signal)).json();
}

/** Yields each page of a list. */
export async function* pages(method, request, signal) {
  let page = {};
  do {
    page = await call(method, { ...request, page_token: page.next_page_token }, signal);
    yield page;
  } while (page.next_page_token);
}

/** Yields each response of a stream, and null for each heartbeat. */
export async function* stream(method, request, signal) {
  const { body } = await post(method, request, signal);
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done;) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      const { result = null, error } = line ? JSON.parse(line) : {};
      if (error) throw new Failure(error);
      yield result;
    }
  }
}

/** For `.catch`: one kind of failure becomes null. */
export const unless = (code) => (error) => {
  if (error.code !== code) throw error;
  return null;
};

/** A file as JSON carries bytes. */
export function base64(file) {
  const name = file.name ?? "the recording";
  return new Promise((resolve, reject) => {
    if (!file.size) throw new Error(`${name} is empty`);
    if (file.size > MAX_FILE_BYTES) throw new Error(`${name} is over the limit of 15 MiB`);
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1));
    reader.onerror = () => reject(new Error(`${name} cannot be read`));
    reader.readAsDataURL(file);
  });
}
