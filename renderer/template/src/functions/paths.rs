//! Paths. The `os` forms are those of Unix everywhere, so that a render does not depend on the machine.

use chartproof_gocompat::path;

use crate::call::functions;
use crate::heap::Str;

functions! {
    pub fn lookup {
        "base" | "osBase" => path::base,
        "dir" | "osDir" => path::dir,
        "clean" | "osClean" => path::clean,
        "ext" | "osExt" => path::ext,
        "isAbs" | "osIsAbs" => is_abs,
    }
}

fn is_abs(path: Str<'_>) -> bool {
    path.starts_with(b"/")
}
