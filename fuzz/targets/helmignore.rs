//! Loads a small folder with the input as its `.helmignore`.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs, process};

use chartproof::Chart;
use chartproof_fuzz::{CHART_YAML, limits};

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = env::temp_dir().join(format!("chartproof-fuzz-{}", process::id()));
    fs::create_dir_all(folder.join("templates/é [x]")).unwrap();
    for name in
        ["Chart.yaml", "templates/.hidden", "templates/a.yaml", "templates/é [x]/aaaaaaaaaaaaaaaa.bak"]
    {
        fs::write(folder.join(name), CHART_YAML).unwrap();
    }
    folder
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    fs::write(FOLDER.join(".helmignore"), input).unwrap();
    if let Ok(chart) = Chart::open(&*FOLDER, &limits()) {
        assert_eq!(chart.file("templates/.hidden"), None, "Helm's own last rule always holds");
    }
});
