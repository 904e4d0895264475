//! Programs that call `helm` print the same when they call us.

use std::path::PathBuf;

use crate::chart_server::{ChartServer, PASSWORD};
use crate::programs;
use crate::registry_server::{RegistryServer, helm, package, serve_repository};
use crate::run::{Ran, Sandbox};

/// A repository with `shop`, and a registry with `db`.
struct Published {
    repository: ChartServer,
    registry: RegistryServer,
    home: Sandbox,
}

impl Published {
    fn start() -> Self {
        let home = Sandbox::new();
        // kustomize passes no flag for TLS, so the registry's certificate goes among the system's roots.
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        home.write("server.crt", made.cert.pem());
        home.write("server.key", made.signing_key.serialize_pem());
        let registry = RegistryServer::guarded(&home, "");
        helm(
            4,
            &home,
            &["registry", "login", &registry.host, "-u=me", "-p", PASSWORD, "--ca-file=server.crt"],
        )
        .exits(0);
        let base = format!("oci://{}/charts", registry.host);
        helm(4, &home, &["push", &package(&home, "db", "2.0.0", &[]), &base, "--ca-file=server.crt"])
            .exits(0);
        package(&home, "shop", "1.0.0", &[]);
        Published { repository: serve_repository(&home), registry, home }
    }

    /// A fresh home with the chart `charts/app`, whose dependencies are not yet in place.
    fn workspace(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        let dependencies = format!(
            "- {{name: shop, version: ^1, repository: '{}'}}\n- {{name: near, version: 0.1.0, repository: 'file://../near'}}\n",
            self.repository.url
        );
        sandbox.write(
            "charts/app/Chart.yaml",
            format!("apiVersion: v2\nname: app\nversion: 0.1.0\ndependencies:\n{dependencies}"),
        );
        sandbox.write("charts/near/Chart.yaml", "apiVersion: v2\nname: near\nversion: 0.1.0\n");
        for name in ["app", "near"] {
            sandbox.write(&format!("charts/{name}/values.yaml"), "replicas: 1\n");
            sandbox.write(
                &format!("charts/{name}/templates/a.yaml"),
                self.home.read("src/shop/templates/config.yaml"),
            );
        }
        sandbox
    }

    fn run(&self, program: PathBuf, sandbox: &Sandbox, args: &[&str]) -> String {
        let mut command = programs::command(program, sandbox, args);
        command
            .env("SSL_CERT_FILE", self.home.path().join("server.crt"))
            .env("HELMFILE_UPGRADE_NOTICE_DISABLED", "1");
        Ran::of(&mut command, b"").exits(0)
    }
}

/// Checks that `print` gives the same with Helm and with us, and that every chart had a part in it.
fn assert_same_with_both(print: impl Fn(&str) -> String) {
    let theirs = print(programs::helm(4).to_str().unwrap());
    for name in ["one-shop", "two-db", "three-app", "three-shop", "three-near", "as.shop.test"] {
        assert!(theirs.contains(&format!("name: {name}\n")), "{name} is not in:\n{theirs}");
    }
    assert_eq!(print(env!("CARGO_BIN_EXE_chartproof")), theirs);
}

#[test]
fn kustomize_prints_the_same() {
    let published = Published::start();
    let (url, host) = (&published.repository.url, &published.registry.host);
    assert_same_with_both(|binary| {
        let sandbox = published.workspace();
        sandbox.write(".docker/config.json", published.home.read(".config/helm/registry/config.json"));
        let kustomization = format!(
            "helmCharts:\n\
             - {{name: shop, repo: '{url}', version: 1.0.0, releaseName: one, namespace: web, includeCRDs: true,\n  \
                valuesInline: {{replicas: 3}}, apiVersions: [a/v1], kubeVersion: '1.30', skipTests: true, skipHooks: true}}\n\
             - {{name: db, repo: 'oci://{host}/charts', version: 2.0.0, releaseName: two}}\n\
             - {{name: app, nameTemplate: three}}\n"
        );
        sandbox.write("kustomization.yaml", kustomization);
        published.run(binary.into(), &sandbox, &["dependency", "update", "charts/app"]);
        let kustomize = programs::find("KUSTOMIZE", &["kustomize"]);
        published.run(kustomize, &sandbox, &["build", "--enable-helm", "--helm-command", binary])
    });
}

#[test]
fn helmfile_prints_the_same() {
    let published = Published::start();
    let (url, host) = (&published.repository.url, &published.registry.host);
    assert_same_with_both(|binary| {
        let sandbox = published.workspace();
        let helmfile = format!(
            "repositories:\n\
             - {{name: listed, url: '{url}', username: me, password: {PASSWORD}}}\n\
             - {{name: pushed, url: '{host}/charts', oci: true, username: me, password: {PASSWORD}}}\n\
             releases:\n\
             - {{name: one, namespace: web, chart: listed/shop, version: ~1.0, values: [{{replicas: 3}}],\n  \
                set: [{{name: big, value: 7}}]}}\n\
             - {{name: two, chart: pushed/db, version: 2.0.0}}\n\
             - {{name: three, chart: ./charts/app}}\n"
        );
        sandbox.write("helmfile.yaml", helmfile);
        let helmfile = programs::find("HELMFILE", &["helmfile"]);
        published.run(
            helmfile,
            &sandbox,
            &["--helm-binary", binary, "template", "--include-crds", "--concurrency=1"],
        )
    });
}
