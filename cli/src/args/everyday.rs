//! Reads `template [NAME] CHART` with the everyday flags, without clap.
//!
//! Describing some ninety flags to clap takes a sixth of a small render. Whatever is not plainly one of these
//! goes to clap after all, so help and every complaint come from there.

use std::ffi::OsString;

use super::Global;
use super::release::{Positionals, ReleaseArgs};

/// What clap would make of the same words, but for [`Global::given`], which a named chart does not need.
#[derive(Debug, Default)]
pub struct Everyday {
    pub global: Global,
    pub positionals: Positionals,
    pub release: ReleaseArgs,
}

impl Everyday {
    /// `words` are those behind the command's name.
    pub fn read(words: &[OsString]) -> Option<Everyday> {
        let mut read = Everyday::default();
        for (variable, flag) in [(super::HELM_VARIABLE, "--helm"), (super::NAMESPACE_VARIABLE, "--namespace")]
        {
            if let Some(value) = std::env::var_os(variable) {
                read.set(flag, value.to_str()?)?;
            }
        }
        let mut words = words.iter().map(|word| word.to_str());
        while let Some(word) = words.next() {
            let (word, Positionals { first, second }) = (word?, &mut read.positionals);
            if !word.starts_with('-') {
                *[first, second].into_iter().find(|place| place.is_none())? = Some(word.to_owned());
            } else if let Some(switch) = read.switch(word) {
                *switch = true;
            } else {
                let (flag, value) = word.split_once('=').or_else(|| Some((word, words.next()??)))?;
                read.set(flag, value)?;
            }
        }
        read.positionals.first.is_some().then_some(read)
    }

    fn switch(&mut self, flag: &str) -> Option<&mut bool> {
        Some(match flag {
            "--no-cache" => &mut self.global.no_cache,
            "--include-crds" => &mut self.release.include_crds,
            "--skip-crds" => &mut self.release.skip_crds,
            "--skip-tests" => &mut self.release.skip_tests,
            "--no-hooks" => &mut self.release.no_hooks,
            "--is-upgrade" => &mut self.release.is_upgrade,
            "--skip-schema-validation" => &mut self.release.skip_schema_validation,
            _ => return None,
        })
    }

    fn set(&mut self, flag: &str, value: &str) -> Option<()> {
        if value.is_empty() || value.starts_with('-') {
            return None;
        }
        let (Everyday { global, release, .. }, list) = (self, value.split(',').map(str::to_owned));
        match flag {
            "--helm" => global.helm = Some(value.parse().ok()?),
            "--namespace" | "-n" => global.namespace = Some(value.to_owned()),
            "--api-versions" | "-a" => release.api_versions.extend(list),
            "--kube-version" => release.kube_version = Some(value.to_owned()),
            "--name-template" => release.name_template = Some(value.to_owned()),
            "--values" | "-f" => release.values.files.extend(list),
            "--set" => release.values.set.push(value.to_owned()),
            "--set-string" => release.values.set_string.push(value.to_owned()),
            _ => return None,
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    #[command(args_override_self = true)]
    struct Whole {
        #[command(flatten)]
        global: Global,
        #[command(flatten)]
        positionals: Positionals,
        #[command(flatten)]
        release: ReleaseArgs,
    }

    #[test]
    fn whatever_it_reads_it_reads_as_clap_does() {
        let vocabulary: Vec<&str> = "shop ./chart a=1,b=2 x,,y 3 4 - -- --no-cache --no-cache=false --include-crds \
            --skip-crds --skip-tests --no-hooks --is-upgrade --skip-schema-validation --helm --helm=3 --helm=5 -n -n=web \
            -nweb --namespace --namespace= -a --api-versions=a/v1,b/v1 --kube-version --kube-version=1.30 -f -f=a,b \
            --name-template --values --values=-x --set --set=a=1,b=2 --set-string --set-json --debug -h "
            .split(' ')
            .collect();
        let (mut seed, mut accepted) = (1_u64, 0);
        for turn in 0..8000 {
            let mut pick = |_| {
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                OsString::from(vocabulary[(seed >> 33) as usize % vocabulary.len()])
            };
            let words: Vec<_> = (0..turn % 6).map(&mut pick).collect();
            let Some(ours) = Everyday::read(&words) else { continue };
            let Whole { global, positionals, release } =
                Whole::try_parse_from([&["template".into()], &words[..]].concat()).unwrap();
            let theirs = Everyday { global, positionals, release };
            assert_eq!(format!("{ours:?}"), format!("{theirs:?}"), "{words:?}");
            accepted += 1;
        }
        assert!(accepted > 500, "{accepted}");
    }
}
