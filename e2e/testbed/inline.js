// Runs the resources in ./program.json as an inline program, through the published SDK's own classes.
// Usage: node inline.js <pulumi> <its arguments>
// It serves the program as the Automation API does, without that API's extra CLI calls.
const { spawn } = require("child_process");
const fs = require("fs");
const grpc = require("@grpc/grpc-js");
const pulumi = require("@pulumi/pulumi");
const k8s = require("@pulumi/kubernetes");
const { LanguageServer, maxRPCMessageSize } = require("@pulumi/pulumi/automation/server");
const { LanguageRuntimeService } = require("@pulumi/pulumi/proto/language_grpc_pb");

async function program() {
  const made = {};
  // The same expressions as in Pulumi YAML: "${name.path}", fn::secret and fn::fileAsset.
  const evaluate = (value) => {
    const reference = typeof value === "string" && value.match(/^\$\{(.*)\}$/);
    if (reference) return reference[1].split(".").reduce((from, key) => from[key], made);
    if (Array.isArray(value)) return value.map(evaluate);
    if (value === null || typeof value !== "object") return value;
    if ("fn::secret" in value) return pulumi.secret(evaluate(value["fn::secret"]));
    if ("fn::fileAsset" in value) return new pulumi.asset.FileAsset(value["fn::fileAsset"]);
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, evaluate(child)]));
  };
  for (const { name, type, properties, options, get } of JSON.parse(fs.readFileSync("program.json"))) {
    const [, module, kind] = type.split(":");
    const [group, version] = module.split("/");
    const builtin = !group.endsWith(".com") ? [version, kind].reduce((from, key) => (key ? from?.[key] : from), k8s[group.split(".")[0]]) : undefined;
    const custom = kind.endsWith("Patch") ? k8s.apiextensions.CustomResourcePatch : k8s.apiextensions.CustomResource;
    const Resource = module === "providers" ? k8s.Provider : builtin ?? custom;
    if (get) made[name] = builtin ? builtin.get(name, get.id) : custom.get(name, { ...properties, id: get.id });
    else made[name] = new Resource(name, evaluate(properties), evaluate(options ?? {}));
  }
}

const server = new grpc.Server({ "grpc.max_receive_message_length": maxRPCMessageSize });
server.addService(LanguageRuntimeService, new LanguageServer(program));
server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (err, port) => {
  if (err) throw err;
  const [cli, ...args] = process.argv.slice(2);
  spawn(cli, [...args, `--client=127.0.0.1:${port}`], { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1));
});
