//! The drafts of JSON Schema, and what each keyword must hold in them.

use chartproof_gocompat::{Data, Map};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
}

/// A draft, with the groups of its keywords that are in force.
#[derive(Clone, Copy)]
pub(super) struct Language {
    pub draft: Draft,
    pub has_assertions: bool,
    pub has_applicators: bool,
    pub has_unevaluated: bool,
    pub checks_formats: bool,
}

impl Language {
    pub fn of(draft: Draft) -> Language {
        Language::with(draft, None)
    }

    /// `vocabularies` is the `$vocabulary` of a meta-schema that builds on the draft.
    pub fn with(draft: Draft, vocabularies: Option<&Map>) -> Language {
        let has = |name: &str| {
            let is_it = |url: &str| url.rsplit_once("/vocab/").is_some_and(|(_, end)| end == name);
            let listed = vocabularies.filter(|_| !draft.is_old())?;
            Some(listed.iter().any(|(url, is_required)| is_it(url) && *is_required == Data::Bool(true)))
        };
        let (unevaluated, format) = if draft == Draft::V2020 {
            ("unevaluated", "format-assertion")
        } else {
            ("applicator", "format")
        };
        Language {
            draft,
            has_assertions: has("validation").unwrap_or(true),
            has_applicators: has("applicator").unwrap_or(true),
            has_unevaluated: has(unevaluated).unwrap_or(!draft.is_old()),
            checks_formats: has(format).unwrap_or(draft.is_old()),
        }
    }
}

/// What a keyword holds, by the meta-schemas that Helm carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Schema,
    /// A schema, or a boolean even in draft 4.
    SchemaOrFlag,
    SchemaOrList,
    SchemaList,
    SchemaMap,
    PatternMap,
    /// A map of schemas or of lists of names.
    DependencyMap,
    Names,
    NamesMap,
    Types,
    /// The values of `enum`.
    Choices,
    List,
    Count,
    Number,
    PositiveNumber,
    Flag,
    FlagMap,
    Text,
    Pattern,
    Reference,
    Anchor,
    Anything,
}

impl Draft {
    /// The draft that a `$schema` names. The one without a number is the newest.
    pub fn named(url: &str) -> Option<Draft> {
        let url = url.strip_suffix('#').unwrap_or(url);
        let url = url.strip_prefix("http://").or(url.strip_prefix("https://"))?;
        match url.strip_prefix("json-schema.org/")?.strip_suffix("schema")? {
            "draft-04/" => Some(Draft::V4),
            "draft-06/" => Some(Draft::V6),
            "draft-07/" => Some(Draft::V7),
            "draft/2019-09/" => Some(Draft::V2019),
            "draft/2020-12/" | "" => Some(Draft::V2020),
            _ => None,
        }
    }

    pub fn url(self) -> &'static str {
        match self {
            Draft::V4 => "http://json-schema.org/draft-04/schema#",
            Draft::V6 => "http://json-schema.org/draft-06/schema#",
            Draft::V7 => "http://json-schema.org/draft-07/schema#",
            Draft::V2019 => "https://json-schema.org/draft/2019-09/schema",
            Draft::V2020 => "https://json-schema.org/draft/2020-12/schema",
        }
    }

    /// The keyword that gives a schema its URL.
    pub fn id_keyword(self) -> &'static str {
        if self == Draft::V4 { "id" } else { "$id" }
    }

    /// Whether `format` is checked, and the keywords beside a `$ref` are not.
    pub fn is_old(self) -> bool {
        self < Draft::V2019
    }

    /// None for a keyword that this draft does not have, which may hold anything and means nothing.
    pub fn operand(self, keyword: &str) -> Option<Operand> {
        use Draft::{V4, V6, V7, V2019, V2020};
        let (since, operand) = match keyword {
            "description" | "title" | "format" | "$schema" => (V4, Operand::Text),
            "type" => (V4, Operand::Types),
            "default" => (V4, Operand::Anything),
            "properties" | "definitions" => (V4, Operand::SchemaMap),
            "items" if self == V2020 => (V2020, Operand::Schema),
            "items" => (V4, Operand::SchemaOrList),
            "additionalItems" if self == V2020 => return None,
            "additionalProperties" | "additionalItems" => (V4, Operand::SchemaOrFlag),
            "required" => (V4, Operand::Names),
            "enum" => (V4, Operand::Choices),
            "id" if self == V4 => (V4, Operand::Text),
            "$ref" => (V4, Operand::Reference),
            "allOf" | "anyOf" | "oneOf" => (V4, Operand::SchemaList),
            "not" => (V4, Operand::Schema),
            "exclusiveMinimum" | "exclusiveMaximum" if self == V4 => (V4, Operand::Flag),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => (V4, Operand::Number),
            "multipleOf" => (V4, Operand::PositiveNumber),
            "minLength" | "maxLength" | "minItems" | "maxItems" => (V4, Operand::Count),
            "minProperties" | "maxProperties" => (V4, Operand::Count),
            "pattern" => (V4, Operand::Pattern),
            "patternProperties" => (V4, Operand::PatternMap),
            "dependencies" => (V4, Operand::DependencyMap),
            "uniqueItems" => (V4, Operand::Flag),
            "$id" => (V6, Operand::Reference),
            "const" => (V6, Operand::Anything),
            "contains" | "propertyNames" => (V6, Operand::Schema),
            "if" | "then" | "else" => (V7, Operand::Schema),
            "examples" => (V7, Operand::List),
            "$comment" | "contentEncoding" | "contentMediaType" => (V7, Operand::Text),
            "readOnly" | "writeOnly" => (V7, Operand::Flag),
            "$defs" | "dependentSchemas" => (V2019, Operand::SchemaMap),
            "dependentRequired" => (V2019, Operand::NamesMap),
            "unevaluatedItems" | "unevaluatedProperties" | "contentSchema" => (V2019, Operand::Schema),
            "minContains" | "maxContains" => (V2019, Operand::Count),
            "$recursiveAnchor" if self == V2020 => (V2020, Operand::Anchor),
            "deprecated" | "$recursiveAnchor" => (V2019, Operand::Flag),
            "$anchor" => (V2019, Operand::Anchor),
            "$recursiveRef" => (V2019, Operand::Reference),
            "$vocabulary" => (V2019, Operand::FlagMap),
            "prefixItems" => (V2020, Operand::SchemaList),
            "$dynamicAnchor" => (V2020, Operand::Anchor),
            "$dynamicRef" => (V2020, Operand::Reference),
            _ => return None,
        };
        (self >= since).then_some(operand)
    }
}

impl Operand {
    /// Completes "must be …".
    pub fn description(self) -> &'static str {
        match self {
            Operand::Schema | Operand::SchemaOrFlag => "a schema",
            Operand::SchemaOrList => "a schema or a list of schemas",
            Operand::SchemaList => "a list of one or more schemas",
            Operand::SchemaMap => "a map of schemas",
            Operand::PatternMap => "a map from regular expressions in Go's syntax to schemas",
            Operand::DependencyMap => "a map of schemas or of lists of names",
            Operand::Names => "a list of different names",
            Operand::NamesMap => "a map of lists of different names",
            Operand::Types => "array, boolean, integer, null, number, object or string, or a list of those",
            Operand::Choices => "a list of different values",
            Operand::List => "a list",
            Operand::Count => "a whole number, 0 or more",
            Operand::Number => "a number",
            Operand::PositiveNumber => "a number above 0",
            Operand::Flag => "true or false",
            Operand::FlagMap => "a map of true or false",
            Operand::Text => "a string",
            Operand::Pattern => "a regular expression in Go's syntax, which has no look-around",
            Operand::Reference => "a URL or a fragment",
            Operand::Anchor => "a plain name",
            Operand::Anything => "any value",
        }
    }
}
