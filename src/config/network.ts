import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import { UsageError } from "../errors.js";
import type { Network } from "../net/network.js";
import type { NetworkSettings } from "../net/options.js";
import { type Environment, readVariable } from "./credentials.js";
import { readTextFile } from "./text-file.js";
import { parseProxyUrl } from "./url.js";

type Files = Partial<Pick<NetworkSettings, "caFile" | "clientCertFile" | "clientKeyFile">>;

export function readNetwork(env: Environment, files: Files): Network {
  return {
    extraCa: files.caFile === undefined ? undefined : readCertificates(files.caFile, "The CA file"),
    clientCertificate: readClientCertificate(files),
    httpsProxy: readProxy(env, "HTTPS_PROXY"),
    httpProxy: readProxy(env, "HTTP_PROXY"),
    noProxy: eitherCase(env, "NO_PROXY"),
  };
}

// Lower case comes first, as in curl.
function eitherCase(env: Environment, variable: string): string | undefined {
  return readVariable(env, variable.toLowerCase()) ?? readVariable(env, variable);
}

function readProxy(env: Environment, variable: string): string | undefined {
  const text = eitherCase(env, variable);
  return text && parseProxyUrl(text, variable);
}

function readClientCertificate({ clientCertFile, clientKeyFile }: Files): Network["clientCertificate"] {
  if (clientCertFile === undefined && clientKeyFile === undefined) return undefined;
  if (clientCertFile === undefined || clientKeyFile === undefined) {
    throw new UsageError("Pass both --client-cert-file and --client-key-file. They may name the same file.", "usage");
  }
  const cert = readCertificates(clientCertFile, "The client certificate file");
  const key = readPrivateKey(clientKeyFile);
  if (!new X509Certificate(cert).checkPrivateKey(key)) {
    throw new UsageError(
      "The key in --client-key-file does not belong to the first certificate in --client-cert-file. Put the client's own certificate first, and check the key.",
    );
  }
  return { cert, key: key.export({ type: "pkcs8", format: "pem" }).toString() };
}

// The path is not echoed: the key itself is sometimes given in its place.
function readPrivateKey(path: string): KeyObject {
  const label = "The file of --client-key-file";
  const text = readTextFile(path, label).replace(/^[ \t]+/gm, "");
  try {
    return createPrivateKey(text);
  } catch {
    throw new UsageError(`${label} holds no PEM private key, or one with a passphrase. Export it with: openssl pkey`);
  }
}

// Node passes over a damaged certificate in silence, and the handshake then fails for no visible reason.
function readCertificates(path: string, kind: string): string {
  const label = `${kind} ${path}`;
  const text = readTextFile(path, label).replace(/^[ \t]+/gm, "");
  const blocks = text.split(/(?=-----BEGIN CERTIFICATE-----)/).filter((block) => block.startsWith("-----BEGIN CERT"));
  if (blocks.length === 0) {
    throw new UsageError(`${label} holds no PEM certificate. It needs a block that starts with BEGIN CERTIFICATE.`);
  }
  const certificates = blocks.map((block, index) => {
    try {
      return new X509Certificate(block).toString();
    } catch {
      throw new UsageError(`${label} is damaged at certificate ${index + 1}. Export it again as PEM.`);
    }
  });
  return certificates.join("");
}
