//! How far each function looks into its arguments.

#[derive(Clone, Copy)]
pub enum Use {
    /// It hands them on as they are, and asks at most for their type or truth.
    Carries,
    /// The same, and it changes one key of the first.
    Changes,
    /// It moves what they hold into other maps. Facts stay known there, but paths of values do not.
    Copies,
    /// It takes them apart by one level.
    Rearranges,
    /// It follows keys from the first.
    Indexes,
    /// It follows keys from the last.
    Digs,
    /// It asks the first for one key.
    Probes,
    /// It looks for the first in the second.
    Searches,
    /// Its result may hang on anything in them.
    Consumes,
}

impl Use {
    pub fn of(function: &[u8]) -> Self {
        match function {
            b"dict" | b"list" | b"tuple" | b"default" | b"coalesce" | b"ternary" | b"required" | b"empty"
            | b"not" | b"all" | b"any" | b"kindIs" | b"kindOf" | b"typeIs" | b"typeIsLike" | b"typeOf" => {
                Use::Carries
            }
            b"set" | b"unset" => Use::Changes,
            b"deepCopy"
            | b"mustDeepCopy"
            | b"merge"
            | b"mustMerge"
            | b"mergeOverwrite"
            | b"mustMergeOverwrite" => Use::Copies,
            b"len" | b"keys" | b"values" | b"pick" | b"omit" | b"pluck" | b"append" | b"mustAppend"
            | b"push" | b"mustPush" | b"prepend" | b"mustPrepend" | b"concat" | b"first" | b"mustFirst"
            | b"last" | b"mustLast" | b"rest" | b"mustRest" | b"initial" | b"mustInitial" | b"reverse"
            | b"mustReverse" | b"compact" | b"mustCompact" | b"slice" | b"mustSlice" | b"chunk"
            | b"mustChunk" => Use::Rearranges,
            b"index" | b"get" => Use::Indexes,
            b"dig" => Use::Digs,
            b"hasKey" => Use::Probes,
            b"has" | b"mustHas" => Use::Searches,
            _ => Use::Consumes,
        }
    }
}
