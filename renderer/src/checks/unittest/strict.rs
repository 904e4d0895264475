//! `--strict`: the keys that each map of a suite may have. helm-unittest checks no others.

use super::document::Field;
use crate::Result;

const SUITE: [&str; 7] =
    ["suite", "templates", "excludeTemplates", "includeCrds", "snapshotId", "skip", "tests"];
const TEST: [&str; 7] =
    ["it", "template", "templates", "documentIndex", "documentSelector", "skip", "asserts"];
/// Those that a suite and a test both have.
const SETUP: [&str; 7] =
    ["values", "set", "release", "chart", "capabilities", "kubernetesProvider", "postRenderer"];

pub(super) fn check(suite: Field<'_>) -> Result<()> {
    suite.check_keys(&[SUITE, SETUP].concat())?;
    suite.get("capabilities").check_keys(&["majorVersion", "minorVersion", "apiVersions"])?;
    suite.get("skip").check_keys(&["reason", "minimumVersion"])?;
    check_setup(suite)?;
    for test in suite.get("tests").items()? {
        test.check_keys(&[TEST, SETUP].concat())?;
        test.get("documentSelector").check_keys(&["path", "value", "matchMany", "skipEmptyTemplates"])?;
        test.get("skip").check_keys(&["reason"])?;
        check_setup(test)?;
    }
    Ok(())
}

fn check_setup(map: Field<'_>) -> Result<()> {
    map.get("release").check_keys(&["name", "namespace", "revision", "upgrade"])?;
    map.get("chart").check_keys(&["version", "appVersion"])?;
    map.get("postRenderer").check_keys(&["cmd", "args"])?;
    let provider = map.get("kubernetesProvider");
    provider.check_keys(&["scheme", "objects"])?;
    for kind in provider.get("scheme").entries()? {
        kind.check_keys(&["gvr", "namespaced", "should_err"])?;
        kind.get("gvr").check_keys(&["group", "version", "resource"])?;
    }
    Ok(())
}
