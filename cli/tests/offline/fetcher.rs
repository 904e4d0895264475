//! What a long-lived `Fetcher` keeps in memory, and when it lets go.

use std::time::Duration;

use chartproof::{Access, Cancel, Chart, ChartRef, ErrorKind, Fetcher, Helm, Limits, Progress};

use crate::chart_server::{ChartServer, Reply, chart};
use crate::run::Sandbox;

fn load(fetcher: &Fetcher, reference: &ChartRef) -> Chart {
    fetcher.chart(reference, Helm::V4, &Limits::default()).unwrap()
}

fn is_same(a: &Chart, b: &Chart) -> bool {
    std::ptr::eq(a.name(), b.name())
}

#[test]
fn calls_at_once_share_one_download_and_one_load() {
    let (server, fetcher) = (ChartServer::with_shop(&["1.0.0"]), Fetcher::default());
    let shop = ChartRef::new("shop").repo(&server.url).version("1.0.0");
    let charts = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| load(&fetcher, &shop))).map(|it| it.join().unwrap())
    });
    assert!(charts.iter().all(|chart| is_same(chart, &charts[0])));
    assert_eq!(server.paths(), ["/index.yaml", "/shop-1.0.0.tgz"]);
}

#[test]
fn a_range_is_asked_again_unless_its_answer_may_age() {
    let server = ChartServer::with_shop(&["1.0.0"]);
    let fetchers = [Fetcher::default(), Fetcher::builder().revalidate_after(Duration::MAX).build()];
    let latest = || {
        fetchers.each_ref().map(|it| load(it, &ChartRef::new("shop").repo(&server.url)).version().to_owned())
    };
    assert_eq!(latest(), ["1.0.0", "1.0.0"]);
    server.publish("shop", "1.1.0", &chart("shop", "1.1.0", ""));
    assert_eq!(latest(), ["1.1.0", "1.0.0"]);
}

#[test]
fn a_version_is_loaded_again_only_once_it_is_published_again() {
    let (server, fetcher) =
        (ChartServer::with_shop(&["1.0.0"]), Fetcher::builder().revalidate_after(Duration::ZERO).build());
    let shop = ChartRef::new("shop").repo(&server.url).version("1.0.0");
    let first = load(&fetcher, &shop);
    server.requests();
    assert!(is_same(&first, &load(&fetcher, &shop)));
    assert!(matches!(&server.requests()[..], [only] if !only.header("if-none-match").is_empty()));
    server.publish("shop", "1.0.0", &chart("shop", "1.0.0", "again"));
    assert!(load(&fetcher, &shop).file("templates/a.yaml").unwrap().starts_with(b"is: shop 1.0.0 again"));
}

#[test]
fn memory_is_bounded_and_the_longest_unused_chart_goes_first() {
    let (server, fetcher) = (
        ChartServer::start(),
        Fetcher::builder().memory_bytes(250_000).revalidate_after(Duration::MAX).build(),
    );
    let [a, b, c] = ["a", "b", "c"].map(|name| {
        server.publish(name, "1.0.0", &chart(name, "1.0.0", &"x".repeat(100_000)));
        ChartRef::new(format!("{}/{name}-1.0.0.tgz", server.url))
    });
    [&a, &b, &a, &c, &a, &b].iter().for_each(|reference| drop(load(&fetcher, reference)));
    assert_eq!(server.paths(), ["/a-1.0.0.tgz", "/b-1.0.0.tgz", "/c-1.0.0.tgz", "/b-1.0.0.tgz"]);
}

#[test]
fn a_change_on_disk_is_seen_though_size_and_modification_time_stay() {
    let (sandbox, fetcher) = (Sandbox::with_chart(&[("templates/a.yaml", "a: 0")]), Fetcher::default());
    let (demo, path) =
        (ChartRef::path("demo").relative_to(sandbox.path()), sandbox.path().join("demo/templates/a.yaml"));
    let modified = path.metadata().unwrap().modified().unwrap();
    // Files that were just written are never trusted, so both ages are tried.
    for (text, age) in [("a: 1", 0), ("a: 2", 100), ("a: 3", 100)] {
        std::thread::sleep(Duration::from_millis(age));
        assert!(is_same(&load(&fetcher, &demo), &load(&fetcher, &demo)));
        std::fs::write(&path, text).unwrap();
        std::fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
        std::thread::sleep(Duration::from_millis(age));
        assert_eq!(load(&fetcher, &demo).file("templates/a.yaml").unwrap(), text.as_bytes());
    }
    sandbox.write("demo/templates/b.yaml", "");
    assert!(load(&fetcher, &demo).file("templates/b.yaml").is_some());
}

#[test]
fn a_download_can_be_cancelled_or_time_out() {
    let (server, cancel) = (ChartServer::start(), Cancel::new());
    let (shop, trigger) = (ChartRef::new("shop").repo(&server.url), cancel.clone());
    server.filter(move |_| {
        trigger.cancel();
        std::thread::sleep(Duration::from_secs(60));
        Some(Reply::status(400))
    });
    let error =
        Fetcher::default().chart(&shop, Helm::V4, &Limits::default().cancelled_by(&cancel)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    let hasty = Fetcher::builder().timeout(Duration::from_millis(50)).build();
    assert!(hasty.chart(&shop, Helm::V4, &Limits::default()).unwrap_err().message().contains("timed out"));
}

#[test]
fn a_silent_server_is_waited_for_once_and_the_host_is_told() {
    let server = ChartServer::start();
    server.filter(|_| {
        std::thread::sleep(Duration::from_secs(60));
        None
    });
    let (tell, told) = std::sync::mpsc::channel();
    let settings = Fetcher::builder().timeout(Duration::from_secs(1)).revalidate_after(Duration::MAX);
    let listener = move |progress: Progress<'_>| {
        if let Progress::Waiting { server, .. } = progress {
            tell.send(server.to_owned()).unwrap();
        }
    };
    let fetcher = settings.on_progress(listener).build();
    let references = [
        ChartRef::new("shop").repo(&server.url),
        ChartRef::new("cart").repo(&server.url),
        ChartRef::new("shop").repo(format!("{}/other", server.url)),
        ChartRef::new(format!("oci://{}/shop:1.0.0", server.host)).access(Access::new().plain_http(true)),
    ];
    for reference in references {
        let error = fetcher.chart(&reference, Helm::V4, &Limits::default()).unwrap_err();
        assert!(error.message().contains("timed out"), "{error}");
    }
    assert_eq!(server.paths(), ["/index.yaml"]);
    assert_eq!(told.try_recv().unwrap(), server.url);
}

#[test]
fn a_failing_index_is_retried_once_for_all_its_charts_and_spares_its_neighbours() {
    let server = ChartServer::with_shop(&["1.0.0"]);
    server.put("/down/index.yaml", Reply::status(503).header("Retry-After", "0"));
    let fetcher = Fetcher::builder().revalidate_after(Duration::MAX).build();
    for name in ["shop", "cart"] {
        let reference = ChartRef::new(name).repo(format!("{}/down", server.url));
        assert!(fetcher.chart(&reference, Helm::V4, &Limits::default()).is_err());
    }
    assert_eq!(server.paths(), ["/down/index.yaml"; 4]);
    assert_eq!(load(&fetcher, &ChartRef::new("shop").repo(&server.url)).version(), "1.0.0");
}
