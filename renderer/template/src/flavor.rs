//! How releases of Helm differ inside templates: one row for each.

use chartproof_gocompat::semver::Prereleases;
use chartproof_gocompat::toml;

use crate::functions::dates::duration;
use crate::objects::capabilities;

/// How one release of Helm differs from another inside templates.
#[derive(Clone, Copy, Debug)]
pub struct Flavor {
    /// The major version, which decides all the fields but `functions` and `minor`.
    pub major: u8,
    /// The functions that it has.
    pub functions: FunctionSet,
    /// The Go type of `.Values`.
    pub(crate) values_type: &'static str,
    /// The Go type of `.Capabilities.APIVersions`.
    pub(crate) version_set_type: &'static str,
    /// The Go types of the rest of `.Capabilities`.
    pub(crate) capabilities: &'static capabilities::Types,
    /// Whether `.Chart` is a struct, or else a map.
    pub(crate) chart_is_struct: bool,
    /// Read it through `Context::minor`, which notes that the render depends on it.
    pub(crate) minor: Minor,
}

/// The functions of a release. Each set includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FunctionSet {
    /// Those of Helm 3.
    Helm3,
    /// Those of Helm 4.0 to 4.2.
    Helm4,
    /// Those of Helm 4.3.
    Helm4_3,
}

impl FunctionSet {
    /// The first set that has the function called `name`.
    pub(crate) fn first_with(name: &str) -> Self {
        if matches!(name, "mustToYaml" | "mustToToml") {
            FunctionSet::Helm4
        } else if duration::lookup(name).is_some() {
            FunctionSet::Helm4_3
        } else {
            FunctionSet::Helm3
        }
    }
}

/// What differs within one major version, mostly by the libraries that a release is built with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Minor {
    /// The fields of `.Capabilities.HelmVersion`.
    pub build: [&'static str; 5],
    /// The format that `toToml` gives `strconv.FormatFloat`.
    pub toml_float_format: u8,
    /// What `fromToml` reads.
    pub toml_version: toml::Version,
    pub prereleases: Prereleases,
    /// Whether very long versions and ranges are refused, and an increment that overflows.
    pub bounded_semver: bool,
    /// Whether `urlParse` checks IPv6 addresses and stray colons.
    pub strict_url_hosts: bool,
    /// Whether a CA's key identifier is a cut SHA-256, or else a SHA-1.
    pub sha256_key_ids: bool,
    /// Whether `.Files.Lines` of an empty file is an empty list, or else an error.
    pub splits_empty_files: bool,
}

impl Flavor {
    /// Helm 3.18.5.
    pub const HELM_3_18: Flavor = Self::HELM_3.with(Minor {
        build: ["v3.18.5", "b78692c18f0fb38fe5ba4571a674de067a4c53a5", "clean", "go1.24.5", ""],
        prereleases: Prereleases::ByComparison,
        ..Self::HELM_3.minor
    });
    /// Helm 3.19.0.
    pub const HELM_3: Flavor = Flavor {
        major: 3,
        functions: FunctionSet::Helm3,
        values_type: "chartutil.Values",
        version_set_type: "chartutil.VersionSet",
        capabilities: &capabilities::HELM_3,
        chart_is_struct: true,
        minor: Minor {
            build: ["v3.19.0", "5a0d4fe6c2109282bf961d07bc4a04b93e54a156", "clean", "go1.25.1", ""],
            toml_float_format: b'f',
            toml_version: toml::Version::V1_0,
            prereleases: Prereleases::ByAlternative,
            bounded_semver: false,
            strict_url_hosts: false,
            sha256_key_ids: false,
            splits_empty_files: false,
        },
    };
    /// Helm 3.20.2.
    pub const HELM_3_20: Flavor = Self::HELM_3.with(Minor {
        build: ["v3.20.2", "8fb76d6ab555577e98e23b7500009537a471feee", "clean", "go1.25.0", ""],
        bounded_semver: false,
        strict_url_hosts: false,
        ..Self::HELM_4.minor
    });
    /// Helm 3.21.4.
    pub const HELM_3_21: Flavor = Self::HELM_3.with(Minor {
        build: ["v3.21.4", "813176c51bb5c181dbbd7901298ddcc104cd3417", "clean", "go1.26.0", ""],
        splits_empty_files: true,
        ..Self::HELM_4.minor
    });
    /// Helm 4.2.0.
    pub const HELM_4: Flavor = Flavor {
        major: 4,
        functions: FunctionSet::Helm4,
        values_type: "common.Values",
        version_set_type: "common.VersionSet",
        capabilities: &capabilities::HELM_4,
        chart_is_struct: false,
        minor: Minor {
            build: ["v4.2.0", "3e5ed4bb52cdc2b6984150f9ae4b97fd441b52f9", "clean", "go1.26.3", "v1.36"],
            toml_float_format: b'g',
            toml_version: toml::Version::V1_1,
            prereleases: Prereleases::ByAlternative,
            bounded_semver: true,
            strict_url_hosts: true,
            sha256_key_ids: true,
            splits_empty_files: false,
        },
    };
    /// Helm 4.2.4.
    pub const HELM_4_2_4: Flavor = Self::HELM_4.with(Minor {
        build: ["v4.2.4", "3900f434fd3ef2b84065dc04508df48f288dba00", "clean", "go1.26.3", "v1.36"],
        ..Self::HELM_4.minor
    });
    /// Helm 4.3.0. The commit of its tag is not known.
    pub const HELM_4_3: Flavor = Flavor {
        functions: FunctionSet::Helm4_3,
        minor: Minor {
            build: ["v4.3.0", "", "clean", "go1.26.3", "v1.36"],
            splits_empty_files: true,
            ..Self::HELM_4.minor
        },
        ..Self::HELM_4
    };

    const fn with(self, minor: Minor) -> Flavor {
        Flavor { minor, ..self }
    }

    /// `.Capabilities.HelmVersion.Version`.
    pub fn helm_version(&self) -> &'static str {
        self.minor.build[0]
    }

    /// When a range admits a prerelease.
    pub fn prereleases(&self) -> Prereleases {
        self.minor.prereleases
    }

    /// This release as a library within another program, where no build of Helm's stamps it: `v3.18`.
    #[must_use]
    pub fn embedded(self) -> Flavor {
        let [version, _, _, go, client] = self.minor.build;
        let version = version.rsplit_once('.').map_or(version, |(minor, _)| minor);
        self.with(Minor { build: [version, "", "", go, client], ..self.minor })
    }
}
