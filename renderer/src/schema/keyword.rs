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
pub(super) enum Shape {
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
    pub fn shape(self, keyword: &str) -> Option<Shape> {
        use Draft::{V4, V6, V7, V2019, V2020};
        let (since, shape) = match keyword {
            "description" | "title" | "format" | "$schema" => (V4, Shape::Text),
            "type" => (V4, Shape::Types),
            "default" => (V4, Shape::Anything),
            "properties" | "definitions" => (V4, Shape::SchemaMap),
            "items" if self == V2020 => (V2020, Shape::Schema),
            "items" => (V4, Shape::SchemaOrList),
            "additionalItems" if self == V2020 => return None,
            "additionalProperties" | "additionalItems" => (V4, Shape::SchemaOrFlag),
            "required" => (V4, Shape::Names),
            "enum" => (V4, Shape::Choices),
            "id" if self == V4 => (V4, Shape::Text),
            "$ref" => (V4, Shape::Reference),
            "allOf" | "anyOf" | "oneOf" => (V4, Shape::SchemaList),
            "not" => (V4, Shape::Schema),
            "exclusiveMinimum" | "exclusiveMaximum" if self == V4 => (V4, Shape::Flag),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => (V4, Shape::Number),
            "multipleOf" => (V4, Shape::PositiveNumber),
            "minLength" | "maxLength" | "minItems" | "maxItems" => (V4, Shape::Count),
            "minProperties" | "maxProperties" => (V4, Shape::Count),
            "pattern" => (V4, Shape::Pattern),
            "patternProperties" => (V4, Shape::PatternMap),
            "dependencies" => (V4, Shape::DependencyMap),
            "uniqueItems" => (V4, Shape::Flag),
            "$id" => (V6, Shape::Reference),
            "const" => (V6, Shape::Anything),
            "contains" | "propertyNames" => (V6, Shape::Schema),
            "if" | "then" | "else" => (V7, Shape::Schema),
            "examples" => (V7, Shape::List),
            "$comment" | "contentEncoding" | "contentMediaType" => (V7, Shape::Text),
            "readOnly" | "writeOnly" => (V7, Shape::Flag),
            "$defs" | "dependentSchemas" => (V2019, Shape::SchemaMap),
            "dependentRequired" => (V2019, Shape::NamesMap),
            "unevaluatedItems" | "unevaluatedProperties" | "contentSchema" => (V2019, Shape::Schema),
            "minContains" | "maxContains" => (V2019, Shape::Count),
            "$recursiveAnchor" if self == V2020 => (V2020, Shape::Anchor),
            "deprecated" | "$recursiveAnchor" => (V2019, Shape::Flag),
            "$anchor" => (V2019, Shape::Anchor),
            "$recursiveRef" => (V2019, Shape::Reference),
            "$vocabulary" => (V2019, Shape::FlagMap),
            "prefixItems" => (V2020, Shape::SchemaList),
            "$dynamicAnchor" => (V2020, Shape::Anchor),
            "$dynamicRef" => (V2020, Shape::Reference),
            _ => return None,
        };
        (self >= since).then_some(shape)
    }
}

impl Shape {
    /// Completes "must be …".
    pub fn description(self) -> &'static str {
        match self {
            Shape::Schema | Shape::SchemaOrFlag => "a schema",
            Shape::SchemaOrList => "a schema or a list of schemas",
            Shape::SchemaList => "a list of one or more schemas",
            Shape::SchemaMap => "a map of schemas",
            Shape::PatternMap => "a map from regular expressions in Go's syntax to schemas",
            Shape::DependencyMap => "a map of schemas or of lists of names",
            Shape::Names => "a list of different names",
            Shape::NamesMap => "a map of lists of different names",
            Shape::Types => "array, boolean, integer, null, number, object or string, or a list of those",
            Shape::Choices => "a list of different values",
            Shape::List => "a list",
            Shape::Count => "a whole number, 0 or more",
            Shape::Number => "a number",
            Shape::PositiveNumber => "a number above 0",
            Shape::Flag => "true or false",
            Shape::FlagMap => "a map of true or false",
            Shape::Text => "a string",
            Shape::Pattern => "a regular expression in Go's syntax, which has no look-around",
            Shape::Reference => "a URL or a fragment",
            Shape::Anchor => "a plain name",
            Shape::Anything => "any value",
        }
    }
}
