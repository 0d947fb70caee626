import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { temporaryFolder } from "./program.js";

/** A self-signed certificate for 127.0.0.1. agentdex trusts it once `fetch.ca_file` names its `file`. */
export function loopbackCertificate() {
  const folder = temporaryFolder();
  const command =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=agentdex-check " +
    "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE -keyout key.pem -out cert.pem";
  execFileSync("openssl", command.split(" "), { cwd: folder, stdio: "pipe" });
  const file = join(folder, "cert.pem");
  return { file, cert: readFileSync(file), key: readFileSync(join(folder, "key.pem")) };
}
