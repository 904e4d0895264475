//! Semantic versions, and the object that `semver` returns.

use std::cmp::Ordering;

use chartproof_gocompat::semver::{Prereleases, Range, Version};
use chartproof_gocompat::utf8;

use crate::call::{FromValue, functions};
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Field, Str, Struct, StructType, UINT64, Value};

functions! {
    pub fn lookup {
        "semver" => semver,
        "semverCompare" => semver_compare,
    }
}

fn parse(cx: &Context<'_>, text: &[u8]) -> Result<Version> {
    if text.len() > Version::LONGEST && cx.minor().bounded_semver {
        return Err(Fault::new(format!("the version is longer than {} bytes", Version::LONGEST)));
    }
    Version::parse(&utf8::lossy(text)).map_err(fault)
}

fn fault(error: chartproof_gocompat::semver::Error) -> Fault {
    Fault::new(error.to_string())
}

fn semver_compare(cx: &Context<'_>, range: Str<'_>, version: Str<'_>) -> Result<bool> {
    let range = utf8::lossy(range);
    if Range::is_oversized(&range) && cx.minor().bounded_semver {
        return Err(Fault::new("the constraint is too long, or has too many alternatives"));
    }
    let (range, version) = (Range::parse(&range).map_err(fault)?, parse(cx, version)?);
    let holds = range.contains(&version);
    let is_disputed = holds != range.admits(&version, Prereleases::ByComparison);
    Ok(if is_disputed { range.admits(&version, cx.minor().prereleases) } else { holds })
}

fn semver<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Struct<'h>> {
    record(cx, &POINTER, &parse(cx, text)?, text)
}

const FIELDS: &[Field] = &[
    Field::new("major"),
    Field::new("minor"),
    Field::new("patch"),
    Field::new("pre"),
    Field::new("metadata"),
    Field::new("original"),
];

static POINTER: StructType = StructType {
    name: "*semver.Version",
    fields: FIELDS,
    methods: |name| methods(name).or_else(|| pointer_methods(name)),
};

/// What the `Inc` and `Set` methods return. It lacks the pointer's methods.
static PLAIN: StructType = StructType { name: "semver.Version", fields: FIELDS, methods };

functions! {
    fn methods {
        "Major" => field::<0>,
        "Minor" => field::<1>,
        "Patch" => field::<2>,
        "Prerelease" => field::<3>,
        "Metadata" => field::<4>,
        "String" | "Value" => |own| version_of(own).to_string(),
        "MarshalText" => |cx, own| marshal(cx, own, ""),
        "MarshalJSON" => |cx, own| marshal(cx, own, "\""),
        "IncMajor" => |cx, own| increment(cx, own, 0),
        "IncMinor" => |cx, own| increment(cx, own, 1),
        "IncPatch" => |cx, own| increment(cx, own, 2),
        "SetPrerelease" => set_prerelease,
        "SetMetadata" => set_metadata,
    }
}

functions! {
    fn pointer_methods {
        "Original" => field::<5>,
        "Compare" => |own, other| compare(own, other) as isize,
        "Equal" => |own, other| compare(own, other).is_eq(),
        "LessThan" => |own, other| compare(own, other).is_lt(),
        "LessThanEqual" => |own, other| compare(own, other).is_le(),
        "GreaterThan" => |own, other| compare(own, other).is_gt(),
        "GreaterThanEqual" => |own, other| compare(own, other).is_ge(),
    }
}

impl<'h> FromValue<'h> for Version {
    const GO_TYPE: &'static str = "*semver.Version";

    fn from_value(_: &Context<'h>, value: Value<'h>, _: bool) -> Option<Self> {
        match value {
            Value::Struct(record) if record.is(&POINTER) => Some(version_of(record)),
            _ => None,
        }
    }
}

fn record<'h>(
    cx: &Context<'h>,
    ty: &'static StructType,
    version: &Version,
    original: Str<'h>,
) -> Result<Struct<'h>> {
    let [major, minor, patch] =
        [version.major, version.minor, version.patch].map(|number| Value::Integer(&UINT64, number as i64));
    let (prerelease, metadata) = (cx.heap.string(&version.prerelease)?, cx.heap.string(&version.metadata)?);
    cx.heap.record(
        ty,
        &[major, minor, patch, Value::Str(prerelease), Value::Str(metadata), Value::Str(original)],
    )
}

fn version_of(record: Struct<'_>) -> Version {
    let number = |index: usize| record.values()[index].as_integer().unwrap_or(0) as u64;
    let text = |index: usize| utf8::lossy(record.values()[index].as_str().unwrap_or_default()).into_owned();
    Version { major: number(0), minor: number(1), patch: number(2), prerelease: text(3), metadata: text(4) }
}

fn field<const INDEX: usize>(own: Struct<'_>) -> Value<'_> {
    own.values()[INDEX]
}

fn compare(own: Struct<'_>, other: Version) -> Ordering {
    version_of(own).cmp(&other)
}

fn marshal<'h>(cx: &Context<'h>, own: Struct<'h>, quote: &str) -> Result<Value<'h>> {
    cx.heap.string(format!("{quote}{}{quote}", version_of(own))).map(Value::Bytes)
}

/// The record of a version made from `own`, whose `v` it keeps.
fn derived<'h>(cx: &Context<'h>, own: Struct<'h>, version: &Version) -> Result<Struct<'h>> {
    let prefix = if matches!(field::<5>(own), Value::Str([b'v', ..])) { "v" } else { "" };
    record(cx, &PLAIN, version, cx.heap.string(format!("{prefix}{version}"))?)
}

/// The next patch of a prerelease is its release.
fn increment<'h>(cx: &Context<'h>, own: Struct<'h>, place: usize) -> Result<Struct<'h>> {
    let version = version_of(own);
    let mut numbers = [version.major, version.minor, version.patch];
    let (next, overflowed) =
        numbers[place].overflowing_add((place < 2 || version.prerelease.is_empty()).into());
    if overflowed && cx.minor().bounded_semver {
        return Err(Fault::new("the next version does not fit in 64 bits"));
    }
    numbers[place] = next;
    numbers[place + 1..].fill(0);
    let [major, minor, patch] = numbers;
    derived(cx, own, &Version { major, minor, patch, ..Version::default() })
}

fn set_prerelease<'h>(cx: &Context<'h>, own: Struct<'h>, text: Str<'h>) -> Result<Struct<'h>> {
    let prerelease = utf8::lossy(text).into_owned();
    if !text.is_empty() {
        Version::check_prerelease(&prerelease).map_err(fault)?;
    }
    derived(cx, own, &Version { prerelease, ..version_of(own) })
}

fn set_metadata<'h>(cx: &Context<'h>, own: Struct<'h>, text: Str<'h>) -> Result<Struct<'h>> {
    let metadata = utf8::lossy(text).into_owned();
    if !text.is_empty() {
        Version::check_metadata(&metadata).map_err(fault)?;
    }
    derived(cx, own, &Version { metadata, ..version_of(own) })
}
