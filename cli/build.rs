//! Links a release build so that it starts sooner: most renders take less time than starting does.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// The functions that a render runs, as `scripts/list-hot-functions` writes them.
const HOT_FUNCTIONS: &str = "hot-functions.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    let setting = |name: &str| env::var(name).unwrap_or_default();
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    // Whoever chooses a linker or a way of linking gets just that.
    let is_chosen = !setting("RUSTC_LINKER").is_empty()
        || ["link", "crt-static", "relocation-model"].iter().any(|word| flags.contains(word));
    let target = setting("TARGET");
    if setting("PROFILE") != "release" || !target.ends_with("-linux-gnu") || is_chosen {
        return Ok(());
    }
    // At a fixed address, as Helm's own code is, the loader has no 50,000 pointers to adjust. The heap, the
    // stack and the libraries stay at random ones.
    pass("-no-pie");
    // The rest is made for LLD, which Rust uses on this target.
    if target.starts_with("x86_64") && target == setting("HOST") {
        include_unwinder();
        gather_hot_functions(Path::new(&setting("OUT_DIR")))?;
    }
    Ok(())
}

fn pass(argument: &str) {
    println!("cargo::rustc-link-arg-bins={argument}");
}

/// Saves loading libgcc_s, which also probes the processor: that is slow in a virtual machine.
fn include_unwinder() {
    let Ok(found) = Command::new("cc").arg("-print-file-name=libgcc_eh.a").output() else { return };
    let found = String::from_utf8_lossy(&found.stdout);
    if Path::new(found.trim()).is_absolute() {
        ["-Wl,--whole-archive", found.trim(), "-Wl,--no-whole-archive"].into_iter().for_each(pass);
    }
}

/// Side by side they take a few page faults, where scattered they take a hundred. A name that matches no
/// function any more does no harm.
fn gather_hot_functions(folder: &Path) -> io::Result<()> {
    let names = fs::read_to_string(HOT_FUNCTIONS)?;
    let sections: String =
        names.lines().map(|name| format!(".text.{name} .text.unlikely.{name}\n")).collect();
    let script = folder.join("hot.ld");
    fs::write(&script, format!("SECTIONS {{ .text.hot : {{ *({sections}) }} }} INSERT BEFORE .text;\n"))?;
    ["-T", &script.to_string_lossy()].into_iter().for_each(pass);
    Ok(())
}
