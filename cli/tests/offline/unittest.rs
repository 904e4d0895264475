//! `unittest`.
