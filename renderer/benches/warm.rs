//! Our side of `bench/warm`. For each release of a project file it prints the seconds of a render whose
//! chart is loaded, or `-` if the release makes keys or does not render.

use std::hint::black_box;
use std::time::{Duration, Instant};

use chartproof::project::{Project, Runner};
use chartproof::{Fetcher, KubeSettings, Limits, Release, Renderer};
use regex::bytes::Regex;

const RUNS: usize = 15;
const KEY_MATERIAL: &str =
    r"-----BEGIN [A-Z ]+-----(\s|\\n)+[A-Za-z0-9+/]{60}|LS0tLS1CRUdJTi|\$2a\$\d|JDJhJD";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file =
        std::env::args().skip(1).find(|word| word != "--bench").ok_or("run this through bench/warm")?;
    let (renderer, keys) = (Renderer::new(), Regex::new(KEY_MATERIAL)?);
    let runner = Runner::new(renderer.clone(), Fetcher::default(), KubeSettings::from_env());
    for entry in Project::open(file, &Limits::default())?.entries() {
        let release = runner.release(entry)?;
        if renderer.render(&release).is_ok_and(|manifest| !keys.is_match(&manifest.to_bytes())) {
            println!("{}", median(&renderer, &release)?.as_secs_f64());
        } else {
            println!("-");
        }
    }
    Ok(())
}

fn median(renderer: &Renderer, release: &Release) -> chartproof::Result<Duration> {
    let mut times = [Duration::ZERO; RUNS];
    for time in &mut times {
        let began = Instant::now();
        black_box(renderer.render(release)?.to_bytes());
        *time = began.elapsed();
    }
    times.sort();
    Ok(times[RUNS / 2])
}
