import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { binary } from "./binary";
import type { Answer, Release, Rendered, Report } from "./types";

/** Why one request failed. The client goes on working. */
export class ChartproofError extends Error {
  /** `kind` is `template`, `values`, `cluster`, `limit` and so on, or `ended` if the server gave no answer. */
  constructor(
    readonly kind: string,
    message: string,
  ) {
    super(message);
  }
}

type Line = Answer<unknown> & { id: number; error?: { kind: string; message: string } };

/** One process of `chartproof serve`, with its open requests. It keeps Node running only while there are some. */
class Server {
  hasEnded = false;
  private readonly input: Socket;
  private readonly output: Socket;
  private readonly open = new Map<number, { resolve(line: Line): void; reject(error: Error): void }>();
  private lastId = 0;

  constructor([program, ...args]: readonly string[]) {
    const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
    this.input = child.stdin as Socket;
    this.output = child.stdout as Socket;
    child.on("error", (error) => this.end(error.message));
    this.input.on("error", () => this.end("it reads no more requests"));
    const lines = createInterface({ input: this.output });
    lines.on("line", (line) => this.receive(JSON.parse(line)));
    lines.on("close", () => this.end("it gave no answer"));
    child.unref();
  }

  send(method: string, params: object): Promise<Line> {
    const id = ++this.lastId;
    const request = `${JSON.stringify({ id, method, params })}\n`;
    return new Promise((resolve, reject) => {
      this.open.set(id, { resolve, reject });
      this.output.ref();
      this.input.write(request);
    });
  }

  /** The server answers what is open, and exits. */
  close(): void {
    this.input.end();
  }

  private receive(line: Line): void {
    this.open.get(line.id)?.resolve(line);
    this.open.delete(line.id);
    if (this.open.size === 0) {
      this.output.unref();
    }
  }

  private end(why: string): void {
    this.hasEnded = true;
    for (const { reject } of this.open.values()) {
      reject(new ChartproofError("ended", `chartproof serve has ended: ${why}`));
    }
    this.open.clear();
  }
}

/** Starts the server at the first call, and again if it has died. Calls run side by side. */
export class Client {
  private server?: Server;

  constructor(private readonly command: readonly string[] = [binary(), "serve"]) {}

  /** The manifest and the objects of a release. */
  async render(release: Release): Promise<Rendered> {
    const { result, warnings = [] } = await this.call<Omit<Rendered, "warnings">>("render", release);
    return { ...result, warnings };
  }

  /** Whether the cluster would take a release. */
  validate(release: Release): Promise<Report> {
    return this.report("validate", release);
  }

  /** What each mode in `as` does otherwise than `helm install`. */
  compare(release: Release): Promise<Report> {
    return this.report("compare", release);
  }

  /** What going from one release to the other changes, loses or fails on. */
  diff(old: Release, next: Release): Promise<Report> {
    return this.report("diff", { old, new: next });
  }

  /** The whole answer to any method of `serve`. */
  async call<Result>(method: string, params: object): Promise<Answer<Result>> {
    if (!this.server || this.server.hasEnded) {
      this.server = new Server(this.command);
    }
    const line = await this.server.send(method, params);
    if (line.error) {
      throw new ChartproofError(line.error.kind, line.error.message);
    }
    return line as Answer<Result>;
  }

  close(): void {
    this.server?.close();
    this.server = undefined;
  }

  private async report(method: string, params: object): Promise<Report> {
    const { result, notes = [] } = await this.call<Report>(method, params);
    return { ...result, notes: [...result.notes, ...notes] };
  }
}
