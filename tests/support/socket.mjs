// A bare connection, for bytes that no client library would send.
import { once } from "node:events";
import { connect } from "node:net";

export const encodeCommand = (...words) =>
  `*${words.length}\r\n${words.map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`).join("")}`;

export class RawSocket {
  #unread = Buffer.alloc(0);
  #wake = () => {};
  #ended = false;

  static async open(port) {
    const raw = new RawSocket();
    raw.socket = connect({ host: "127.0.0.1", port, noDelay: true });
    raw.socket.on("error", () => {}); // a reset is one more way to be closed
    raw.socket.on("data", (bytes) => {
      raw.#unread = Buffer.concat([raw.#unread, bytes]);
      raw.#wake();
    });
    raw.socket.on("close", () => {
      raw.#ended = true;
      raw.#wake();
    });
    await once(raw.socket, "connect");
    return raw;
  }

  /** Resolves once the bytes are with the kernel, or cannot be sent. */
  send(bytes) {
    return new Promise((resolve) => this.socket.write(bytes, resolve));
  }

  close() {
    this.socket.destroy();
  }

  /** All that arrives until the server closes the connection. */
  async rest() {
    await this.#until(() => this.#ended);
    return this.#take(this.#unread.length);
  }

  async line() {
    await this.#until(() => this.#unread.includes("\r\n"));
    return (await this.#take(this.#unread.indexOf("\r\n") + 2)).slice(0, -2);
  }

  /** One Redis reply: a bulk string's content, or else the line with its type mark, such as "+OK". */
  async reply() {
    const line = await this.line();
    return line.startsWith("$") ? (await this.#take(Number(line.slice(1)) + 2)).slice(0, -2) : line;
  }

  /** One HTTP response. Say `head` if it answers a HEAD, and so has a length but no body. */
  async response({ head = false } = {}) {
    const status = Number((await this.line()).match(/^HTTP\/1\.[01] (\d{3}) /)[1]);
    const headers = {};
    for (let line; (line = await this.line()) !== "";) {
      const [, name, value] = line.match(/^([^:]+): *(.*)$/);
      headers[name.toLowerCase()] = value;
    }
    const text = await this.#take(head ? 0 : Number(headers["content-length"] ?? 0));
    return { status, headers, text, body: text.startsWith("{") ? JSON.parse(text) : undefined };
  }

  async #until(isReady) {
    while (!isReady()) {
      if (this.#ended) throw new Error(`the connection closed, leaving ${JSON.stringify(String(this.#unread))}`);
      await new Promise((resolve) => (this.#wake = resolve));
    }
  }

  async #take(length) {
    await this.#until(() => this.#unread.length >= length);
    const text = this.#unread.toString("utf8", 0, length);
    this.#unread = this.#unread.subarray(length);
    return text;
  }
}
