import { generate } from "selfsigned";

/** A `{ key, cert }` with this common name, signed by `issuer` or else by itself. */
export async function issue(commonName, { issuer, authority = false, loopback = false } = {}) {
  const pems = await generate([{ name: "commonName", value: commonName }], {
    keyType: "ec",
    algorithm: "sha256",
    notBeforeDate: new Date(Date.now() - 60_000),
    ca: issuer,
    extensions: [
      { name: "basicConstraints", cA: authority },
      ...(loopback ? [{ name: "subjectAltName", altNames: [{ type: 7, ip: "127.0.0.1" }] }] : []),
    ],
  });
  return { key: pems.private, cert: pems.cert };
}
