//! Links a release build so that it starts sooner: most renders take less time than starting does.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The functions that a render runs, as `scripts/list-hot-functions` writes them.
const HOT_FUNCTIONS: &str = "hot-functions.txt";

/// The libraries that Rust names on this target, and the archives that stand in for each.
const SYSTEM_LIBRARIES: [(&str, &[&str]); 3] =
    [("c", &["libc.a", "libgcc_eh.a", "libgcc.a"]), ("m", &["libm.a"]), ("gcc_s", &["libgcc_eh.a"])];

/// The members of glibc's archive that start a process or that a render calls. The short `str` and `mem` ones each
/// choose a variant for the processor, and all of those run at the start.
const HOT_GLIBC: &str = "libc-start libc-tls libc_early_init libc_sigaction init-* dl-debug dl-early_allocate \
    dl-error dl-exception dl-find_object dl-load dl-lookup dl-object dl-setup_hash dl-open strcmp-avx2 strcmp-evex pthread_key_* dl-reloc* dl-support dl-sym dl-tls* dl-tunables \
    dlerror dlsym malloc *brk genops ctype-info cxa_atexit errno-loc elision-conf pthread_mutex_* *jmp _exit \
    getauxval getenv getpagesize getrandom getrlimit64 sigaction signal fcntl* madvise mmap64 mprotect open64 read \
    write close poll syscall clock_gettime isatty tcgetattr str??? str???? strchrnul str*case strcasecmp *case*_l \
    mem??? mem???? stpcpy rawmemchr wcslen wcsnlen wmem??? memcmp-*-movbe memmove-avx*-erms memset-avx*-erms \
    strlen-avx2 strlen-evex str*chr-avx2 str*chr-evex strncmp-avx2 strncmp-evex strcspn-sse4 \
    sched_getcpu sched_getaffinity pthread_create pthread_setaffinity clone* thread-freeres";

/// Other code that runs at the start or in most renders, and that `HOT_FUNCTIONS` cannot name.
const HOT_OTHERS: &str = "*crt1.o(.text) *crtbegin*(.text) *(.iplt __libc_freeres_fn .text.__wrap_* .text*.do_library_init .text.trunc) \
    *libgcc_eh.a:unwind-dw2-fde*(.text) *libm*.a:*(.text) *(.text.rust_psm_*) *libpsm*:*(.text) \
    *(.text._ZN3tar6header*Header?as_* .text._ZN4sha26sha256*x86_sha* .text*.*Mutex14lock_contended*)";

/// From this glibc on, a static program has threads in libc itself, and resolves names without loading a module.
const OLDEST_STATIC_GLIBC: (u32, u32) = (2, 34);

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    println!("cargo::rustc-check-cfg=cfg(deferred_constructors, static_glibc)");
    let setting = |name: &str| env::var(name).unwrap_or_default();
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    // Whoever chooses a linker or a way of linking gets just that.
    let is_chosen = !setting("RUSTC_LINKER").is_empty()
        || ["link", "crt-static", "relocation-model"].iter().any(|word| flags.contains(word));
    let target = setting("TARGET");
    if setting("PROFILE") != "release" || !target.ends_with("-linux-gnu") || is_chosen {
        return Ok(());
    }
    // At a fixed address, as Helm's own code is, the loader has no 50,000 pointers to adjust. The heap and the
    // stack stay at random ones.
    pass("-no-pie");
    // The rest is made for LLD, which Rust uses on this target.
    if target.starts_with("x86_64") && target == setting("HOST") {
        let folder = PathBuf::from(setting("OUT_DIR"));
        link_statically(&folder)?;
        lay_out(&folder)?;
        // Despite its name, this makes LLD 22 write the file in one piece. Then it lies in the page cache in large
        // runs, which are cheaper to map than single pages. An LLD that takes the name at its word does no harm.
        pass("-Wl,--mmap-output-file");
    }
    Ok(())
}

fn pass(argument: &str) {
    println!("cargo::rustc-link-arg-bins={argument}");
}

fn output(program: &str, argument: &str) -> Option<String> {
    Some(String::from_utf8(Command::new(program).arg(argument).output().ok()?.stdout).ok()?.trim().to_owned())
}

/// Saves running the loader, where the system has what that needs.
///
/// `+crt-static` would do it, but cannot be asked for by one package, and breaks procedural macros without
/// `--target`. So the linker finds scripts that name the archives where it looks for the shared libraries.
fn link_statically(folder: &Path) -> io::Result<()> {
    let glibc = output("getconf", "GNU_LIBC_VERSION").and_then(|text| {
        let mut numbers = text.strip_prefix("glibc ")?.split('.').map(|number| number.parse().ok());
        numbers.next()?.zip(numbers.next()?)
    });
    let find = |archive: &&str| {
        let path = output("cc", &format!("-print-file-name={archive}"))?;
        Path::new(&path).is_absolute().then(|| format!("\"{path}\" "))
    };
    let found = SYSTEM_LIBRARIES.iter().map(|(name, archives)| {
        archives.iter().map(find).collect::<Option<String>>().map(|paths| (name, paths))
    });
    let Some(found) = found.collect::<Option<Vec<_>>>().filter(|_| glibc >= Some(OLDEST_STATIC_GLIBC)) else {
        return Ok(());
    };
    for (name, paths) in found {
        fs::write(folder.join(format!("lib{name}.so")), format!("GROUP({paths})\n"))?;
    }
    let search_first = format!("-L{}", folder.display());
    ["-static", &search_first, "-Wl,--wrap=getaddrinfo,--wrap=getpwuid_r,--wrap=_dl_get_origin"]
        .into_iter()
        .for_each(pass);
    println!("cargo::rustc-cfg=static_glibc");
    Ok(())
}

/// Side by side, the code and the constants of a render take a few page faults, where scattered they take a
/// hundred. A name that matches no function any more does no harm. mimalloc's constructor is set apart for
/// `src/memory` to run.
fn lay_out(folder: &Path) -> io::Result<()> {
    let names = fs::read_to_string(HOT_FUNCTIONS)?;
    let sections = |kinds: &[&str]| -> String {
        let named = |name| kinds.iter().map(move |kind| format!("{kind}.{name} "));
        names
            .split("\n\n")
            .map(|group| format!("*({})\n", group.lines().flat_map(named).collect::<String>()))
            .collect()
    };
    let (code, tables) = (sections(&[".text", ".text.unlikely"]), sections(&[".rodata"]));
    let glibc = |section: &str| -> String {
        HOT_GLIBC.split_whitespace().map(|member| format!("*libc.a:{member}.o({section}) ")).collect()
    };
    let (glibc_code, glibc_tables) = (glibc(".text .text.*"), glibc(".rodata"));
    let layout = format!(
        "SECTIONS {{ .rodata.hot : {{ {glibc_tables} {tables} *deps/*chartproof*(.rodata..L*) }} }} INSERT BEFORE .rodata;
        SECTIONS {{ .text.hot : {{ {HOT_OTHERS} {glibc_code} {code} }} }} INSERT BEFORE .text;
        SECTIONS {{ .gcc_except_table : {{ *(.gcc_except_table*) }} }} INSERT AFTER .eh_frame;
        SECTIONS {{ .deferred_constructors : {{
            deferred_constructors_start = .; KEEP(*mimalloc*:*(.init_array*)) deferred_constructors_end = .;
        }} }} INSERT BEFORE .data;\n"
    );
    let script = folder.join("layout.ld");
    fs::write(&script, layout)?;
    ["-T", &script.to_string_lossy()].into_iter().for_each(pass);
    println!("cargo::rustc-cfg=deferred_constructors");
    Ok(())
}
