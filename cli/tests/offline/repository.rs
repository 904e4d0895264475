//! Charts from repositories and URLs, and the cache.

mod schemas;
mod stale;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use crate::chart_server::{ChartServer, Reply, chart, files_under, gzip, hex, packaged, printed};
use crate::run::{Ran, Sandbox, testchart};

fn shop(sandbox: &Sandbox, server: &ChartServer, flags: &[&str]) -> Ran {
    sandbox.run(&[&["template", "shop", "--repo", &server.url], flags].concat())
}

fn cached(sandbox: &Sandbox, folder: &str) -> Vec<std::path::PathBuf> {
    files_under(&sandbox.path().join(".cache/chartproof").join(folder))
}

#[test]
fn versions_are_chosen_as_helm_chooses_them() {
    let (sandbox, server) =
        (Sandbox::new(), ChartServer::with_shop(&["1.2.0", "1.10.0", "v1.3.0", "2.0.0-rc.1"]));
    for (flags, chosen) in [
        (&[][..], "shop 1.10.0"),
        (&["--devel"], "shop 2.0.0-rc.1"),
        (&["--version", "~1.2", "--devel"], "shop 1.2.0"),
        (&["--version", "1.3.0"], "shop v1.3.0"),
    ] {
        assert_eq!(printed(&shop(&sandbox, &server, flags).exits(0)), [chosen]);
    }
    shop(&sandbox, &server, &["--version", "1.2.1"]).fails(1, "v1.3.0, 1.2.0");
    sandbox.run(&["template", "shpo", "--repo", &server.url]).fails(1, "the nearest are shop");
}

#[test]
fn the_lost_ingress_is_found_from_a_repository_and_a_second_run_downloads_nothing() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::start());
    server.publish("shop", "1.0.0", &packaged(&testchart("lost-ingress"), "shop"));
    let args = ["compare", "--repo", &server.url, "shop", "--version", "1.0.0"];
    let first = sandbox.run(&args).exits(1);
    assert!(first.contains("Ingress") && first.contains("templates/ingress.yaml"), "{first}");
    assert_eq!(server.paths(), ["/index.yaml", "/shop-1.0.0.tgz"]);
    assert_eq!(sandbox.run(&args).exits(1), first);
    assert_eq!(server.paths(), ["/index.yaml"]);

    let local = testchart("lost-ingress-checkout");
    sandbox.run(&[&args[..], &["--path", &local, "--offline"]].concat()).exits(1);
    assert_eq!(server.paths(), [""; 0]);
    sandbox.run(&[&args[..], &["--path", &local]].concat()).exits(1);
    assert_eq!(server.paths(), ["/index.yaml"]);
}

#[test]
fn a_range_revalidates_the_index_and_pins_what_it_found() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    shop(&sandbox, &server, &[]).exits(0);
    server.requests();
    shop(&sandbox, &server, &["--version", "1.0.0", "--offline"]).exits(0);
    shop(&sandbox, &server, &[]).exits(0);
    let requests = server.requests();
    assert!(matches!(&requests[..], [only] if !only.header("if-none-match").is_empty()), "{requests:?}");
    server.publish("shop", "1.1.0", &chart("shop", "1.1.0", ""));
    assert_eq!(printed(&shop(&sandbox, &server, &[]).exits(0)), ["shop 1.1.0"]);
}

#[test]
fn offline_uses_the_cache_and_nothing_else() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0", "2.0.0"]));
    shop(&sandbox, &server, &["--offline"]).fails(1, "is not in the cache");
    let online = shop(&sandbox, &server, &[]).exits(0);
    assert_eq!(server.requests().len(), 2);
    assert_eq!(shop(&sandbox, &server, &["--offline", "--version", "^2"]).exits(0), online);
    shop(&sandbox, &server, &["--offline", "--version", "1.0.0"]).fails(1, "shop 1.0.0 from");
    shop(&sandbox, &server, &["--offline", "-f", &format!("{}/v.yaml", server.url)]).fails(1, "offline");
    assert_eq!(server.paths(), [""; 0]);
}

#[test]
fn each_bad_download_has_its_own_error_and_is_not_cached() {
    let good = chart("shop", "1.0.0", "");
    let page = "<!DOCTYPE html><title>Sign in</title>";
    for (path, reply, words) in [
        ("/index.yaml", Reply::ok(page), "a web page instead of a repository index"),
        ("/index.yaml", Reply::ok("entries: ["), "not valid YAML"),
        ("/index.yaml", Reply::status(404), "is not a chart repository"),
        ("/index.yaml", Reply::status(302).header("Location", "/index.yaml"), "redirects more than"),
        ("/shop-1.0.0.tgz", Reply::ok(page), "a web page instead of a chart"),
        ("/shop-1.0.0.tgz", Reply::ok(good.clone()).cut(), "was cut short"),
        ("/shop-1.0.0.tgz", Reply::ok(chart("shop", "1.0.0", "other")), "shop-1.0.0.tgz as the chart"),
        ("/shop-1.0.0.tgz", Reply::ok(vec![0; 5000]), "input-bytes"),
    ] {
        let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
        server.put(path, reply);
        shop(&sandbox, &server, &["--version", "1.0.0", "--limit", "input-bytes=4000"]).fails(1, words);
        assert_eq!(cached(&sandbox, "").len(), usize::from(path != "/index.yaml"), "{words}");
        server.publish("shop", "1.0.0", &good);
        assert_eq!(printed(&shop(&sandbox, &server, &["--version", "1.0.0"]).exits(0)), ["shop 1.0.0"]);
    }
}

#[test]
fn passing_failures_are_retried() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    let asked = AtomicUsize::new(0);
    server.filter(move |_| match asked.fetch_add(1, Ordering::SeqCst) {
        0 => Some(Reply::status(429).header("Retry-After", "0")),
        2 => Some(Reply::status(503)),
        _ => None,
    });
    shop(&sandbox, &server, &[]).exits(0);
    assert_eq!(server.requests().len(), 4);
    server.filter(|_| Some(Reply::status(502).header("Retry-After", "0")));
    shop(&sandbox, &server, &["--refresh"]).fails(1, "502");
}

#[test]
fn a_damaged_cache_is_fixed() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    let expected = shop(&sandbox, &server, &["--version", "1.0.0"]).exits(0);
    for folders in [&["blobs"][..], &["refs"], &["indexes", "refs"]] {
        for file in folders.iter().flat_map(|folder| cached(&sandbox, folder)) {
            let bytes = std::fs::read(&file).unwrap();
            std::fs::write(file, &bytes[..bytes.len() - 20]).unwrap();
        }
        assert_eq!(shop(&sandbox, &server, &["--version", "1.0.0"]).exits(0), expected);
        server.requests();
        assert_eq!(shop(&sandbox, &server, &["--version", "1.0.0"]).exits(0), expected);
        assert_eq!(server.paths(), ["/index.yaml"]);
    }
}

#[test]
fn processes_share_a_cache_and_survive_one_that_is_killed() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    let (asked, is_asked) = mpsc::channel();
    server.filter(move |request| {
        let is_stalled = request.path().ends_with(".tgz") && asked.send(()).is_ok();
        is_stalled.then(|| Reply::status(503).header("Retry-After", "30"))
    });
    let mut victim = sandbox.command(&["template", "shop", "--repo", &server.url]).spawn().unwrap();
    is_asked.recv().unwrap();
    victim.kill().and_then(|()| victim.wait()).unwrap();
    drop(is_asked);
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                let ran = shop(&sandbox, &server, &[]);
                assert_eq!((printed(&ran.out), ran.err.as_str()), (vec!["shop 1.0.0"], ""));
            });
        }
    });
    assert_eq!((cached(&sandbox, "blobs").len(), cached(&sandbox, "tmp").len()), (1, 0));
}

#[test]
fn a_cache_that_cannot_be_written_is_a_warning() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    sandbox.write(".cache", "a file");
    let ran = shop(&sandbox, &server, &[]);
    assert!(ran.err.contains("cannot write to the cache"), "{}", ran.err);
    assert_eq!(printed(&ran.exits(0)), ["shop 1.0.0"]);
}

#[test]
fn cache_clean_deletes_only_what_is_ours() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    shop(&sandbox, &server, &[]).exits(0);
    sandbox.write(".cache/chartproof/results/a", "");
    sandbox.write(".cache/chartproof/notes.txt", "");
    sandbox.run(&["cache", "clean"]).exits(0);
    let folder = sandbox.run(&["cache", "dir"]).exits(0);
    assert_eq!(cached(&sandbox, ""), [std::path::Path::new(folder.trim()).join("notes.txt")]);
}

#[test]
fn an_index_may_be_compressed_json_under_a_path_with_a_query() {
    let (sandbox, server, archive) = (Sandbox::new(), ChartServer::start(), chart("shop", "1.0.0", ""));
    let entry =
        serde_json::json!({"version": "1.0.0", "urls": ["../files/shop.tgz"], "digest": hex(&archive)});
    let index = serde_json::json!({"apiVersion": "v1", "entries": {"shop": [entry]}}).to_string();
    server.put("/a/b/index.yaml", Reply::ok(gzip(index.as_bytes())).header("Content-Encoding", "gzip"));
    server.put("/a/files/shop.tgz", Reply::ok(archive).header("Content-Encoding", "gzip"));
    sandbox.run(&["template", "shop", "--repo", &format!("{}/a/b?sig=1", server.url)]).exits(0);
    let targets: Vec<_> = server.requests().into_iter().map(|request| request.target).collect();
    assert_eq!(targets, ["/a/b/index.yaml?sig=1", "/a/files/shop.tgz?sig=1"]);
}

#[test]
fn archives_and_values_come_from_urls() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    server.put("/values.yaml", Reply::ok("a: 1"));
    server.put("/latest.tgz", Reply::ok(chart("shop", "0.0.1", "")));
    let url = |path: &str| format!("{}/{path}", server.url);
    for _ in 0..2 {
        let manifest = sandbox.run(&["template", &url("shop-1.0.0.tgz"), "-f", &url("values.yaml")]).exits(0);
        assert!(manifest.contains(r#"values: {"a":1}"#), "{manifest}");
        sandbox.run(&["template", &url("latest.tgz")]).exits(0);
    }
    assert_eq!(
        server.paths(),
        ["/shop-1.0.0.tgz", "/values.yaml", "/latest.tgz", "/shop-1.0.0.tgz", "/values.yaml", "/latest.tgz"]
    );
}

#[test]
fn a_folder_of_the_charts_name_wins_only_in_helm_3() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    sandbox.write("shop/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 9.0.0\n");
    sandbox.write("shop/templates/a.yaml", "is: local");
    assert_eq!(printed(&shop(&sandbox, &server, &[]).exits(0)), ["shop 1.0.0"]);
    let ran = shop(&sandbox, &server, &["--helm", "3"]);
    assert!(ran.err.contains("ignores the repository"), "{}", ran.err);
    assert_eq!(printed(&ran.exits(0)), ["local"]);
}

#[test]
fn proxy_variables_apply() {
    let (sandbox, proxy) = (Sandbox::new(), ChartServer::start());
    proxy.put("http://charts.invalid/shop-1.0.0.tgz", Reply::ok(chart("shop", "1.0.0", "")));
    let mut command = sandbox.command(&["template", "http://charts.invalid/shop-1.0.0.tgz"]);
    assert_eq!(printed(&Ran::of(command.env("HTTP_PROXY", &proxy.url), b"").exits(0)), ["shop 1.0.0"]);
}

#[test]
fn pull_writes_the_archive_or_its_files_and_overwrites_no_folder() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    let pull = |flags: &[&str]| {
        sandbox.run(&[&["pull", "shop", "--repo", &server.url, "-d", "out"], flags].concat())
    };
    pull(&[]).exits(0);
    assert_eq!(std::fs::read(sandbox.path().join("out/shop-1.0.0.tgz")).unwrap(), chart("shop", "1.0.0", ""));
    pull(&["--untar", "--untardir", "in"]).exits(0);
    assert!(sandbox.read("out/in/shop/Chart.yaml").contains("1.0.0"));
    pull(&["--untar", "--untardir", "in"]).fails(1, "already exists");
    assert_eq!(files_under(&sandbox.path().join("out")).len(), 3);
    pull(&["--untar", "-d", "new/folder"]).exits(0);
    assert_eq!(files_under(&sandbox.path().join("new/folder/shop")).len(), 2);
}

#[test]
fn changing_repositories_keeps_every_other_field() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    let file = ".config/helm/repositories.yaml";
    let before =
        "apiVersion: v1\nlater: 1\nrepositories:\n- extra:\n  - a\n  name: old\n  url: https://old.invalid\n";
    sandbox.write(file, before);
    let add = |url: &str, flag| sandbox.run(&["repo", "add", "ours", url, flag]);
    assert!(add(&server.url, "--force-update=false").exits(0).contains("has been added"));
    assert!(add(&server.url, "--force-update=false").exits(0).contains("skipping"));
    add(&format!("{}/", server.url), "--force-update=false").fails(1, "already exists");
    add(&format!("{}/none", server.url), "--force-update").fails(1, "not a chart repository");
    assert!(sandbox.run(&["repo", "list"]).exits(0).ends_with(&format!("ours\t{}\n", server.url)));
    sandbox.run(&["template", "our/shop"]).fails(1, "the nearest are ours");
    sandbox.run(&["repo", "remove", "ours"]).exits(0);
    assert_eq!(sandbox.read(file), before);
}
