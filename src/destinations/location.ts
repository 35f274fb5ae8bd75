import { realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { credentialsInUrl, parseUrl, refuseQuery } from "../config/url.js";
import { UsageError } from "../errors.js";
import { expandHome } from "../files.js";

interface Named {
  /** The canonical form, safe to print. Two spellings of one place have the same name. */
  name: string;
}

export interface FolderLocation extends Named {
  kind: "folder";
  /** Absolute. */
  path: string;
}

export interface S3Location extends Named {
  kind: "s3";
  bucket: string;
  /** Empty, or ending in a slash. */
  prefix: string;
}

export interface ElasticLocation extends Named {
  kind: "elasticsearch" | "opensearch";
  /** The origin and any path before the index, without a trailing slash. */
  url: string;
  index: string;
}

export interface SplunkLocation extends Named {
  kind: "splunk";
  /** The origin and any path before `/services`, without a trailing slash. */
  url: string;
  index?: string;
}

export interface StdoutLocation extends Named {
  kind: "stdout";
}

export type StateLocation = FolderLocation | S3Location | ElasticLocation;
export type Location = StateLocation | SplunkLocation | StdoutLocation;

const FORMS =
  "Give a folder, s3://bucket/prefix, elasticsearch+https://host:9200/index, opensearch+https://host:9200/index, " +
  "splunk+https://host:8088, or - for standard output.";
const ELASTIC_VARIABLES = "BREACHPIPE_ELASTIC_API_KEY, or BREACHPIPE_ELASTIC_USER and BREACHPIPE_ELASTIC_PASSWORD";
const SPLUNK_VARIABLES = "BREACHPIPE_SPLUNK_TOKEN";

/** Throws a UsageError that never quotes the text, which may hold a password. */
export function parseLocation(text: string): Location {
  if (text === "-") return { kind: "stdout", name: "stdout" };
  if (/^s3:\/\//i.test(text)) return parseS3(text.slice("s3://".length));
  const [, product, address = ""] = /^(elasticsearch|opensearch|splunk)\+(https?:.*)$/is.exec(text) ?? [];
  const kind = product?.toLowerCase();
  if (kind === "splunk") return parseSplunk(address);
  if (kind === "elasticsearch" || kind === "opensearch") return parseElastic(kind, address);
  if (/^file:\/\/\/[^?#%]*(%20[^?#%]*)*$/i.test(text)) return folderLocation(fileURLToPath(text));
  // A mistyped URL must not become a folder. One letter before the colon is a Windows drive.
  if (text === "" || /^[^/\\]{2,}:|.{2}:\/\/|^(s3|\w+\+https?)\/\//.test(text)) {
    if (text.includes("@")) throw credentialsInUrl("the variables for that destination");
    const cause = /^https?:/i.test(text) ? "Name the product before the address." : "It is not a location.";
    throw new UsageError(`${cause} ${FORMS}`);
  }
  return folderLocation(text);
}

export function folderLocation(text: string): FolderLocation {
  const path = resolve(expandHome(text));
  return { kind: "folder", name: followLinks(path), path };
}

function followLinks(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return dirname(path) === path ? path : join(followLinks(dirname(path)), basename(path));
  }
}

export function s3Location(bucket: string, prefix: string): S3Location {
  return { kind: "s3", name: `s3://${bucket}/${prefix}`.slice(0, -1), bucket, prefix };
}

function parseS3(address: string): S3Location {
  if (/^[^/]*(@|:.*@)/s.test(address)) throw credentialsInUrl("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  const [bucket = "", ...path] = address.split("/");
  if (!/^[a-z0-9][\w.-]*$/i.test(bucket)) {
    throw new UsageError("Write s3://bucket/prefix. The address of a compatible store belongs in AWS_ENDPOINT_URL_S3.");
  }
  if (path.some((part) => /^\.\.?$|[?#\\]/.test(part))) {
    throw new UsageError("An S3 prefix takes no ?, #, backslash, . or .. part. Settings belong in the AWS_ variables.");
  }
  return s3Location(bucket, path.map((part) => part && `${part}/`).join(""));
}

export function elasticLocation(kind: ElasticLocation["kind"], url: string, index: string): ElasticLocation {
  return { kind, name: `${kind}+${url}/${index}`, url, index };
}

function parseElastic(kind: ElasticLocation["kind"], address: string): ElasticLocation {
  const url = parseUrl(address, ELASTIC_VARIABLES);
  refuseQuery(url, ELASTIC_VARIABLES);
  const path = url.pathname.split("/").filter(Boolean);
  const index = path.pop();
  if (index === undefined) throw new UsageError(`Name the index too, as in ${kind}+https://host:9200/findings.`);
  if (!/^[a-z0-9][a-z0-9._+-]{0,199}$/.test(index)) {
    throw new UsageError("An index name is up to 200 lower-case letters, digits, dots, hyphens and underscores.");
  }
  return elasticLocation(kind, [url.origin, ...path].join("/"), index);
}

function parseSplunk(address: string): SplunkLocation {
  const parsed = parseUrl(address, SPLUNK_VARIABLES);
  const [index, ...others] = parsed.searchParams.getAll("index");
  parsed.searchParams.delete("index");
  refuseQuery(parsed, `${SPLUNK_VARIABLES}, and only ?index= is understood`);
  if (others.length > 0 || (index !== undefined && !/^[\w-]+$/.test(index))) {
    throw new UsageError("Give one ?index=, of letters, digits, hyphens and underscores.");
  }
  const url = parsed.origin + parsed.pathname.replace(/\/services\/collector(\/.*)?$|\/+$/, "");
  return { kind: "splunk", name: `splunk+${url}${index ? `?index=${index}` : ""}`, url, index };
}
