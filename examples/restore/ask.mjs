// Asks for a restore as an alert's handler would: twice, since alerts are retried. It runs once.
//   ERRAND_SERVER=... ERRAND_TOKEN=... BACKUP_TOKEN=... node ask.mjs NAMESPACE
import { connect } from "errand";

const { ERRAND_SERVER: server, ERRAND_TOKEN: token, BACKUP_TOKEN } = process.env;
const errands = await connect({ server, token, namespace: process.argv[2] });
const request = { key: "alert-8841", parameters: { BACKUP: "2027-01-04", TOKEN: BACKUP_TOKEN } };

const first = await errands.start("restore", request);
const run = await errands.start("restore", request);
console.log(`Asked for ${first.name}, and again for ${run.name}`);

for await (const line of run.logs()) console.log(line.text);
const { ROWS } = await run.results();
console.log(`Restored ${ROWS} rows, approved by ${(await run.get()).approvedBy}`);
errands.close();
