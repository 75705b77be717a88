// A user's inline program on the Automation API: deploys into the namespace given as the argument,
// previews, and destroys. It prints what it saw as JSON.
const pulumi = require("@pulumi/pulumi");
const k8s = require("@pulumi/kubernetes");

async function program() {
  const provider = new k8s.Provider("cluster", { namespace: process.argv[2], kubeClientSettings: { qps: 100 } });
  const labels = { app: "web" };
  const settings = new k8s.core.v1.Secret("settings", { stringData: { TOKEN: "automation-token" } }, { provider });
  const container = { name: "web", image: "web:1", envFrom: [{ secretRef: { name: settings.metadata.name } }] };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers: [container] } } };
  const web = new k8s.apps.v1.Deployment("web", { spec }, { provider });
  const service = new k8s.core.v1.Service("web", { spec: { selector: labels, ports: [{ port: 80 }] } }, { provider });
  return { name: web.metadata.name, clusterIP: service.spec.clusterIP, data: settings.data };
}

async function main() {
  const stack = await pulumi.automation.LocalWorkspace.createStack({ projectName: "automation", stackName: "dev", program });
  const first = await stack.preview();
  const { outputs } = await stack.up();
  const second = await stack.preview();
  const destroyed = await stack.destroy();
  console.log(JSON.stringify({ first: first.changeSummary, outputs, second: second.changeSummary, destroyed: destroyed.summary.resourceChanges }));
}

main().catch((err) => {
  console.error(err);
  process.exit(1);
});
