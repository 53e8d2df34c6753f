// Prints what the official parser makes of an AsyncAPI document: its errors, and each topic's message fields.
import { fromFile, Parser } from "@asyncapi/parser";

const { document, diagnostics } = await fromFile(new Parser(), process.argv[2]).parse();
const fields = (message) => Object.keys((message.payload() ?? message.headers()).properties());
const topics = (document?.channels().all() ?? []).map((c) => [c.address(), c.messages().all().flatMap(fields)]);
const problems = diagnostics.filter(({ severity }) => severity <= 1).map(({ message }) => message);
console.log(JSON.stringify({ problems, topics: Object.fromEntries(topics) }));
