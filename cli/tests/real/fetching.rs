//! Charts that real Helm packaged, indexed, pushed, locked and signed.

#[cfg(unix)]
mod downloaders;
mod hosted;
mod schemas;

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};

use crate::chart_server::{PASSWORD, Reply, files_under};
use crate::programs;
use crate::registry_server::{RegistryServer, helm, package, serve_repository};
use crate::run::{Ran, Sandbox};

#[track_caller]
fn assert_same(major: u8, sandbox: &Sandbox, args: &[&str]) {
    let theirs = helm(major, sandbox, args).exits(0);
    assert_eq!(
        sandbox.run(&[args, &["--helm", &major.to_string()]].concat()).exits(0),
        theirs,
        "Helm {major}: {args:?}"
    );
}

#[test]
fn a_repository_that_helm_indexed_gives_what_it_gives_helm() {
    let sandbox = Sandbox::new();
    ["1.0.0", "1.1.0+b", "2.0.0-rc.1"]
        .iter()
        .for_each(|version| drop(package(&sandbox, "shop", version, &[])));
    let server = serve_repository(&sandbox);
    // Each reads the list that the other wrote.
    sandbox.run(&["repo", "add", "ours", &server.url]).exits(0);
    helm(3, &sandbox, &["repo", "add", "theirs", &server.url]).exits(0);
    let url = format!("{}/shop-1.0.0.tgz", server.url);
    for args in [
        &["template", "shop", "--repo", &server.url, "--version", "~1.0"][..],
        &["template", "ours/shop"],
        &["template", "theirs/shop", "--devel"],
        &["template", &url],
        &[
            "show",
            "values",
            "ours/shop",
            "--jsonpath",
            r"{.hosts[*].name}{.big} {.exported.a\.b}{.hosts[-1]}",
        ],
        &["show", "values", "ours/shop", "--jsonpath", "{.replicas}{.none}"],
        &["repo", "list"],
        &["repo", "list", "-o", "json"],
        &["repo", "list", "-o", "yaml"],
    ] {
        assert_same(4, &sandbox, args);
    }
    for (major, part) in
        [(4, "all"), (3, "all"), (4, "crds"), (3, "crds"), (4, "chart"), (4, "values"), (4, "readme")]
    {
        assert_same(major, &sandbox, &["show", part, "ours/shop"]);
    }
}

#[test]
fn an_open_registry_gives_charts_by_tag_range_and_digest() {
    let sandbox = Sandbox::new();
    let registry = RegistryServer::open(&sandbox);
    let base = format!("oci://{}/team/charts", registry.host);
    let pushed = [(3, "1.0.0"), (4, "1.1.0+b")].map(|(major, version)| {
        helm(major, &sandbox, &["push", &package(&sandbox, "shop", version, &[]), &base, "--plain-http"])
    });
    let said = format!("{}{}", pushed[0].out, pushed[0].err);
    let digest = said.lines().find_map(|line| line.strip_prefix("Digest: ")).unwrap();
    for (suffix, version) in
        [("", ""), ("", "~1.0"), ("", "1.1.0+b"), (":1.0.0", ""), (&format!("@{digest}"), "")]
    {
        assert_same(
            4,
            &sandbox,
            &["template", &format!("{base}/shop{suffix}"), "--version", version, "--plain-http"],
        );
    }
    let ours = |name: &str| sandbox.run(&["pull", &format!("{base}/{name}"), "--plain-http", "-d", "ours"]);
    ours(&format!("shop:1.1.0+b@{digest}")).fails(1, "has the wrong digest");
    ours("shop:1.0.1").fails(1, "1.1.0+b, 1.0.0");
    ours("shpo").fails(1, "team/charts/shop");
    for name in ["shop", &format!("shop@{digest}")] {
        ours(name).exits(0);
        sandbox.write("theirs/.keep", "");
        helm(4, &sandbox, &["pull", &format!("{base}/{name}"), "--plain-http", "-d", "theirs"]).exits(0);
    }
    for file in files_under(&sandbox.path().join("ours")) {
        let theirs = sandbox.path().join("theirs").join(file.file_name().unwrap());
        assert_eq!(std::fs::read(&file).ok(), std::fs::read(theirs).ok(), "{file:?}");
    }
}

/// Writes `NAME.crt` and `NAME.key`: an authority that signs itself, as `openssl req -x509` makes one.
fn self_signed(sandbox: &Sandbox, name: &str, host: &str, last_year: i32) {
    let (key, mut params) =
        (KeyPair::generate().unwrap(), CertificateParams::new([host.to_owned()]).unwrap());
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
    sandbox.write(&format!("{name}.crt"), params.self_signed(&key).unwrap().pem());
    sandbox.write(&format!("{name}.key"), key.serialize_pem());
}

#[test]
fn a_guarded_registry_takes_our_login_and_helms() {
    let sandbox = Sandbox::new();
    self_signed(&sandbox, "server", "127.0.0.1", 2999);
    self_signed(&sandbox, "client", "client.invalid", 2999);
    let registry = RegistryServer::guarded(&sandbox, ", clientcas: [client.crt]");
    let (host, base) = (registry.host.as_str(), format!("oci://{}/charts", registry.host));
    let tls = ["--ca-file=server.crt", "--cert-file=client.crt", "--key-file=client.key"];
    let login = [&["registry", "login", host, "-u", "me", "-p", PASSWORD], &tls[..]].concat();
    let shop = format!("{base}/shop");
    let ours = |flags: &[&str]| sandbox.run(&[&["template", &shop], flags].concat());

    sandbox.run(&login).exits(0);
    helm(4, &sandbox, &[&["push", &package(&sandbox, "shop", "1.0.0", &[]), &base], &tls[..]].concat())
        .exits(0);
    sandbox.run(&["registry", "logout", host]).exits(0);
    ours(&tls).fails(1, "wants credentials");
    ours(&[&tls[..], &["--username=me", "--password=wrong"]].concat()).fails(1, "refused the credentials");
    helm(3, &sandbox, &login).exits(0);
    assert_same(4, &sandbox, &[&["template", &shop], &tls[..]].concat());
    ours(&tls[1..]).fails(1, "--ca-file");
    ours(&["--ca-file=client.crt", tls[1], tls[2]]).fails(1, "certificate");
    ours(&[tls[0], "--refresh"]).fails(1, "cannot reach");
    ours(&["--insecure-skip-tls-verify", tls[1], tls[2]]).exits(0);
}

#[test]
fn a_trusted_certificate_must_be_current_and_for_the_host() {
    for (name, last_year, words) in
        [("127.0.0.1", 2001, "expired"), ("other.invalid", 2999, "not valid for name")]
    {
        let sandbox = Sandbox::new();
        self_signed(&sandbox, "server", name, last_year);
        let registry = RegistryServer::guarded(&sandbox, "");
        sandbox
            .run(&["pull", &format!("oci://{}/shop", registry.host), "--ca-file=server.crt"])
            .fails(1, words);
    }
}

#[test]
fn each_accepts_the_lock_file_of_the_other() {
    let sandbox = Sandbox::new();
    let registry = RegistryServer::open(&sandbox);
    let base = format!("oci://{}/charts", registry.host);
    helm(4, &sandbox, &["push", &package(&sandbox, "db", "2.0.0", &[]), &base, "--plain-http"]).exits(0);
    ["shop", "near"].iter().for_each(|name| drop(package(&sandbox, name, "1.0.0", &[])));
    let server = serve_repository(&sandbox);
    sandbox.run(&["repo", "add", "ours", &server.url]).exits(0);
    let dependencies = format!(
        "dependencies:\n\
         - {{name: shop, version: '>=1 <2', repository: '@ours', alias: a, tags: [x], condition: a.on, enabled: true}}\n\
         - {{name: shop, version: 1.0.0, repository: '{}/', import-values: [{{parent: p, child: exported}}]}}\n\
         - {{name: db, version: 2.x, repository: '{base}'}}\n\
         - {{name: near, version: ^1, repository: 'file://../src/near'}}\n\
         - {{name: kept, version: ~0.1}}\n",
        server.url
    );
    for (major, api, file, lock) in
        [(4, "v2", "Chart.yaml", "Chart.lock"), (3, "v1", "requirements.yaml", "requirements.lock")]
    {
        let [ours, theirs] = ["ours", "theirs"].map(|side| format!("{side}-{api}"));
        for folder in [&ours, &theirs] {
            let head = format!("apiVersion: {api}\nname: demo\nversion: 0.1.0\n");
            sandbox.write(&format!("{folder}/Chart.yaml"), &head);
            sandbox.write(
                &format!("{folder}/{file}"),
                if api == "v1" { dependencies.clone() } else { head + &dependencies },
            );
            sandbox.write(
                &format!("{folder}/charts/kept/Chart.yaml"),
                "apiVersion: v2\nname: kept\nversion: 0.1.5\n",
            );
        }
        assert_same(major, &sandbox, &["dependency", "list", &ours]);
        sandbox.run(&["dependency", "update", &ours, "--plain-http"]).exits(0);
        helm(major, &sandbox, &["dependency", "update", &theirs, "--plain-http"]).exits(0);
        let locked = |folder: &str| {
            sandbox.read(&format!("{folder}/{lock}")).split("generated").next().unwrap().to_owned()
        };
        assert_eq!(locked(&ours), locked(&theirs));
        assert_same(major, &sandbox, &["dependency", "list", &ours]);
        let render = |folder| helm(major, &sandbox, &["template", folder]).exits(0);
        assert_eq!(render(&ours), render(&theirs));
        helm(major, &sandbox, &["dependency", "build", &ours, "--plain-http"]).exits(0);
        sandbox.run(&["dependency", "build", &theirs, "--plain-http"]).exits(0);
    }
}

/// Makes a key, and exports it to `NAME.secret` and `NAME.gpg`.
fn make_key(sandbox: &Sandbox, name: &str) {
    let gpg = |args: &[&str]| {
        let args = [&["--batch", "--pinentry-mode=loopback", "--passphrase="], args].concat();
        Ran::of(&mut programs::command(programs::find("GPG", &["gpg"]), sandbox, &args), b"").exits(0)
    };
    gpg(&["--quick-generate-key", &format!("{name} <{name}@example.com>"), "rsa2048", "sign", "1y"]);
    gpg(&["--output", &format!("{name}.secret"), "--export-secret-keys", name]);
    gpg(&["--output", &format!("{name}.gpg"), "--export", name]);
}

#[test]
fn verify_accepts_only_what_a_key_of_the_keyring_signed() {
    let sandbox = Sandbox::new();
    ["signer", "stranger"].iter().for_each(|name| make_key(&sandbox, name));
    Ran::of(&mut programs::command("gpgconf".into(), &sandbox, &["--kill", "gpg-agent"]), b"").exits(0);
    let archive = package(&sandbox, "shop", "1.0.0", &["--sign", "--key=signer", "--keyring=signer.secret"]);
    package(&sandbox, "shop", "0.9.0", &[]);
    let (server, registry) = (serve_repository(&sandbox), RegistryServer::open(&sandbox));
    helm(4, &sandbox, &["push", &archive, &format!("oci://{}", registry.host), "--plain-http"]).exits(0);
    let (repo, pushed) = (format!("--repo={}", server.url), format!("oci://{}/shop:1.0.0", registry.host));

    assert_same(4, &sandbox, &["pull", "shop", &repo, "--verify", "--keyring=signer.gpg"]);
    let verify = |name: &[&str], keyring| {
        sandbox.run(&[&["template", "--verify", "--keyring", keyring], name].concat())
    };
    for name in [&[&*archive][..], &["shop", &repo, "--version=1.0.0"], &[&pushed, "--plain-http"]] {
        verify(name, "signer.gpg").exits(0);
        verify(&[name, &["--offline"]].concat(), "signer.secret").exits(0);
        verify(name, "stranger.gpg").fails(1, "signed by no key in stranger.gpg");
    }
    verify(&["shop", &repo, "--version=0.9.0"], "signer.gpg").fails(1, "has no provenance file");
    verify(&["src/shop"], "signer.gpg").fails(1, "only an archive");
    verify(&[&archive], "repo/index.yaml").fails(1, "holds no OpenPGP key");

    let altered = sandbox.read(&format!("{archive}.prov")).replace("name: shop", "name: shap");
    server.put("/shop-1.0.0.tgz.prov", Reply::ok(altered));
    verify(&["shop", &repo, "--refresh"], "signer.gpg").fails(1, "was altered");
    std::fs::copy(sandbox.path().join("repo/shop-0.9.0.tgz"), sandbox.path().join(&archive)).unwrap();
    verify(&[&archive], "signer.gpg").fails(1, "but it is sha256:");
}
