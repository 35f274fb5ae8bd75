/** How to reach other hosts: the same for the API and for every sink. */
export interface Network {
  /** PEM certificates that are trusted beside the default roots. */
  extraCa?: string;
  /** In PEM. It is shown to sinks and states that ask for it, and never to the API, a Pushgateway or a proxy. */
  clientCertificate?: { cert: string; key: string };
  /** Whole URLs, as `readNetwork` has checked them. */
  httpsProxy?: string;
  httpProxy?: string;
  noProxy?: string;
}
