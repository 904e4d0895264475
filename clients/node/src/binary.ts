/** The program, which npm installs as a package of its own for each platform. */
export function binary(): string {
  const name = `@chartproof/${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/chartproof${process.platform === "win32" ? ".exe" : ""}`);
  } catch (cause) {
    throw new Error(`chartproof's binary is in the package ${name}, which is not installed`, { cause });
  }
}
