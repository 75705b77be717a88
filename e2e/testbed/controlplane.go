package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// User is somebody that the control plane knows.
type User string

// The users.
const (
	Admin   User = "admin"
	Reader  User = "reader"  // may get, list and watch everything
	Limited User = "limited" // may do only what a test grants it
	system  User = "controllers"
)

// ControlPlane is etcd, an API server and a controller manager. It has no nodes until StartNodes.
type ControlPlane struct {
	URL      string
	AuditLog string

	dir      string
	programs Programs
	daemons  []*daemon
}

const auditPolicy = `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
	"rules": [{"level": "Metadata", "users": ["admin", "reader", "limited"]}]}`

// StartControlPlane keeps all its files in dir.
func StartControlPlane(ctx context.Context, programs Programs, dir string) (*ControlPlane, error) {
	ports, err := FreePorts(3)
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{URL: loopbackURL("https", ports[0]), AuditLog: filepath.Join(dir, "audit.log"), dir: dir, programs: programs}
	if err := c.start(ctx, ports); err != nil {
		c.Stop()
		return nil, fmt.Errorf("starting the control plane: %w", err)
	}
	return c, nil
}

func loopbackURL(scheme string, port int) string {
	return fmt.Sprintf("%s://127.0.0.1:%d", scheme, port)
}

func (c *ControlPlane) file(name string) string { return filepath.Join(c.dir, name) }

func (c *ControlPlane) start(ctx context.Context, ports []int) error {
	if err := c.writeCredentials(); err != nil {
		return err
	}
	clients, peers := loopbackURL("http", ports[1]), loopbackURL("http", ports[2])
	err := c.launch("etcd", "--data-dir="+c.file("etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	if err != nil {
		return err
	}
	// Service addresses are loopback too, so no webhook or APIService can make the server dial out.
	err = c.launch("kube-apiserver", "--etcd-servers="+clients, "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", ports[0]),
		"--advertise-address=127.0.0.1", "--service-cluster-ip-range=127.96.0.0/16", "--endpoint-reconciler-type=none",
		"--tls-cert-file="+c.file("tls.crt"), "--tls-private-key-file="+c.file("tls.key"),
		"--token-auth-file="+c.file("tokens.csv"), "--authorization-mode=RBAC", "--allow-privileged",
		"--service-account-issuer="+c.URL, "--service-account-key-file="+c.file("sa.key"), "--service-account-signing-key-file="+c.file("sa.key"),
		"--audit-policy-file="+c.file("audit.json"), "--audit-log-path="+c.AuditLog, "--audit-log-maxsize=1000")
	if err != nil {
		return err
	}
	if err := c.until(ctx, "get", "--raw=/readyz"); err != nil {
		return err
	}
	err = c.launch("kube-controller-manager", "--kubeconfig="+c.Kubeconfig(system), "--leader-elect=false", "--secure-port=0",
		"--controllers=*,-root-ca-certificate-publisher-controller", // a namespace holds only what its test puts there
		"--service-account-private-key-file="+c.file("sa.key"), "--kube-api-qps=500", "--kube-api-burst=1000")
	if err != nil {
		return err
	}
	for _, args := range []string{
		"create clusterrole reader --verb=get,list,watch --resource=*.*",
		"create clusterrolebinding reader --clusterrole=reader --user=reader",
		"get serviceaccount default",
	} {
		if err := c.until(ctx, strings.Fields(args)...); err != nil {
			return err
		}
	}
	return nil
}

func (c *ControlPlane) launch(program string, args ...string) error {
	d, err := startDaemon(c.dir, c.programs[program], args...)
	if err == nil {
		c.daemons = append(c.daemons, d)
	}
	return err
}

// until repeats a kubectl command until it succeeds.
func (c *ControlPlane) until(ctx context.Context, args ...string) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 300*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		for _, d := range c.daemons {
			if err := d.died(); err != nil {
				return false, err
			}
		}
		last = run(c.Kubectl(ctx, args...))
		return last == nil, nil
	})
	return errors.Join(err, last)
}

func (c *ControlPlane) writeCredentials() error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	if err != nil {
		return err
	}
	accountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	files := map[string][]byte{"tls.crt": certificate, "tls.key": key, "sa.key": accountKey, "audit.json": []byte(auditPolicy)}
	for user, group := range map[User]string{Admin: "system:masters", system: "system:masters", Reader: "guests", Limited: "guests"} {
		token := rand.Text()
		files["tokens.csv"] = fmt.Appendf(files["tokens.csv"], "%s,%s,%[2]s,%s\n", token, user, group)
		files[filepath.Base(c.Kubeconfig(user))], err = clientcmd.Write(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{"testbed": {Server: c.URL, CertificateAuthorityData: certificate}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"user": {Token: token}},
			Contexts:       map[string]*clientcmdapi.Context{"testbed": {Cluster: "testbed", AuthInfo: "user"}},
			CurrentContext: "testbed",
		})
		if err != nil {
			return err
		}
	}
	err = os.MkdirAll(c.dir, 0o700)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(c.file(name), content, 0o600))
	}
	return err
}

// Kubeconfig returns the path of a user's kubeconfig.
func (c *ControlPlane) Kubeconfig(user User) string { return c.file(string(user) + ".kubeconfig") }

// Kubectl returns a command that runs as the admin.
func (c *ControlPlane) Kubectl(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, c.programs["kubectl"], args...)
	command.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig(Admin), "KUBECACHEDIR="+c.file("kubectl-cache"), "KUBERC=off")
	return command
}

// Stop ends the servers.
func (c *ControlPlane) Stop() {
	for _, d := range slices.Backward(c.daemons) {
		d.stop()
	}
}
