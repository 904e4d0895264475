//! A real etcd and kube-apiserver on loopback, with no nodes.

use std::fs::File;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::run::{Ran, Sandbox};
use crate::{ports, programs};

/// The token of the user `admin`, who may do anything.
pub const ADMIN_TOKEN: &str = "token-of-the-admin";
/// The token of the user `guest`, who has been granted nothing.
pub const GUEST_TOKEN: &str = "token-of-the-guest";

/// A server takes seconds of every core to start, so tests take turns.
static TURN: Mutex<()> = Mutex::new(());

/// Runs until it is dropped.
pub struct ControlPlane {
    /// Holds `ca.crt`, and the administrator's `admin.crt` and `admin.key`.
    pub folder: Sandbox,
    pub url: String,
    processes: Vec<Child>,
    _turn: MutexGuard<'static, ()>,
}

impl ControlPlane {
    /// Starts a minor version such as `1.34`, and waits until it is ready.
    pub fn start(version: &str) -> Self {
        // Without controllers, no namespace gets the ServiceAccount that this plugin asks for.
        ControlPlane::start_with(version, "--disable-admission-plugins=ServiceAccount")
    }

    /// The same with the controllers that create pods. Nothing runs those pods.
    pub fn with_controllers(version: &str) -> Self {
        let mut plane = ControlPlane::start_with(version, "--enable-admission-plugins=ServiceAccount");
        let flags = "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false --kube-api-qps=500 \
            --controllers=deployment-controller,replicaset-controller,job-controller,serviceaccount-controller,\
            resourcequota-controller,clusterrole-aggregation-controller";
        let program = programs::kube_apiserver(version).with_file_name("kube-controller-manager");
        plane.spawn(program, flags, "controllers.log");
        plane
    }

    fn start_with(version: &str, plugins: &str) -> Self {
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let [client, peer, port] = [(); 3].map(|()| ports::unused());
        let url = format!("https://127.0.0.1:{port}");
        let mut plane = ControlPlane { folder: Sandbox::new(), url, processes: Vec::new(), _turn: turn };
        plane.write_credentials();
        let etcd = format!(
            "--data-dir=etcd --unsafe-no-fsync --listen-peer-urls=http://127.0.0.1:{peer} \
             --initial-advertise-peer-urls=http://127.0.0.1:{peer} --initial-cluster=default=http://127.0.0.1:{peer} \
             --listen-client-urls=http://127.0.0.1:{client} --advertise-client-urls=http://127.0.0.1:{client}"
        );
        let apiserver = format!(
            "--etcd-servers=http://127.0.0.1:{client} --cert-dir=. --secure-port={port} \
             --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
             --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=ca.crt \
             --token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range=10.0.0.0/24 \
             {plugins} --service-account-issuer=https://127.0.0.1 \
             --service-account-key-file=server.pub --service-account-signing-key-file=server.key"
        );
        plane.spawn(programs::etcd(), &etcd, "etcd.log");
        plane.spawn(programs::kube_apiserver(version), &apiserver, "apiserver.log");

        let started = Instant::now();
        let is_ready = |plane: &Self| {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
                && plane.kubectl(&["get", "--raw=/readyz"], "").code == 0
                && plane.kubectl(&["get", "--raw=/api/v1/namespaces/default"], "").code == 0
        };
        while !is_ready(&plane) {
            let has_died = plane.processes.iter_mut().any(|process| process.try_wait().unwrap().is_some());
            let logs = || plane.folder.read("etcd.log") + &plane.folder.read("apiserver.log");
            assert!(!has_died && started.elapsed().as_secs() < 180, "{version} did not start:\n{}", logs());
            std::thread::sleep(Duration::from_millis(250));
        }
        plane
    }

    fn write_credentials(&self) {
        let folder = &self.folder;
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        folder.write("ca.crt", authority.pem());
        for name in ["server", "admin"] {
            let mut subject =
                CertificateParams::new(["127.0.0.1".to_owned(), "kubernetes".to_owned()]).unwrap();
            subject.distinguished_name.push(DnType::CommonName, name);
            subject.distinguished_name.push(DnType::OrganizationName, "system:masters");
            let key = KeyPair::generate().unwrap();
            folder.write(&format!("{name}.crt"), subject.signed_by(&key, &authority).unwrap().pem());
            folder.write(&format!("{name}.key"), key.serialize_pem());
            folder.write(&format!("{name}.pub"), key.public_key_pem());
        }
        folder.write(
            "tokens.csv",
            format!("{ADMIN_TOKEN},admin,admin,system:masters\n{GUEST_TOKEN},guest,guest\n"),
        );
        folder.write("kubeconfig", self.kubeconfig_for(&format!("{{token: {ADMIN_TOKEN}}}")));
    }

    fn spawn(&mut self, program: PathBuf, flags: &str, log: &str) {
        let log = File::create(self.folder.path().join(log)).unwrap();
        let mut command = programs::command(program, &self.folder, &flags.split(' ').collect::<Vec<_>>());
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        self.processes.push(command.spawn().unwrap());
    }

    /// A kubeconfig with the context `test` and this user, to be kept in [`folder`](Self::folder).
    pub fn kubeconfig_for(&self, user: &str) -> String {
        format!(
            "apiVersion: v1\nkind: Config\ncurrent-context: test\n\
             contexts: [{{name: test, context: {{cluster: test, user: test}}}}]\n\
             clusters: [{{name: test, cluster: {{server: '{}', certificate-authority: ca.crt}}}}]\n\
             users: [{{name: test, user: {user}}}]\n",
            self.url
        )
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    pub fn kubectl(&self, args: &[&str], stdin: &str) -> Ran {
        let mut command = programs::command(programs::kubectl(), &self.folder, args);
        Ran::of(command.env("KUBECONFIG", self.kubeconfig()), stdin.as_bytes())
    }

    /// Runs Helm 3 or 4 in `sandbox`, against this cluster.
    pub fn helm(&self, major: u8, sandbox: &Sandbox, args: &[&str]) -> Ran {
        Ran::of(
            programs::command(programs::helm(major), sandbox, args).env("KUBECONFIG", self.kubeconfig()),
            b"",
        )
    }

    /// Runs our binary in `sandbox`, against this cluster.
    pub fn chartproof(&self, sandbox: &Sandbox, args: &[&str]) -> Ran {
        Ran::of(sandbox.command(args).env("KUBECONFIG", self.kubeconfig()), b"")
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        for process in self.processes.iter_mut().rev() {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}
