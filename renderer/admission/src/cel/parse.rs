//! Reads an expression. Each function reads what binds more tightly than the one before it.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::Value;
use super::tokens::{Token, tokens};
use super::tree::{Item, Node};
use super::value::with_room;

/// A bound on how deep a tree gets. `&&` and `||` do not count, since a chain of them is flat.
const MOST_OPERATORS: usize = 2_000;
/// The operators between two values, the loosest first.
const LEVELS: [&[&str]; 3] = [&["==", "!=", "<", "<=", ">", ">=", "in"], &["+", "-"], &["*", "/", "%"]];

/// The tree, and whether it reads `oldSelf`.
pub fn parse(source: &str) -> Option<(Node, bool)> {
    let tokens = tokens(source)?;
    let is_transition = tokens.iter().any(|token| matches!(token, Token::Word("oldSelf")));
    let mut parser = Parser { tokens: tokens.into_iter().peekable(), operators: 0 };
    let root = parser.expression()?;
    parser.tokens.next().is_none().then_some((root, is_transition))
}

struct Parser<'s> {
    tokens: Peekable<IntoIter<Token<'s>>>,
    operators: usize,
}

impl<'s> Parser<'s> {
    fn take_any(&mut self, signs: &[&str]) -> Option<&'s str> {
        match self.tokens.next_if(|token| matches!(token, Token::Sign(sign) if signs.contains(sign)))? {
            Token::Sign(sign) => Some(sign),
            _ => None,
        }
    }

    fn takes(&mut self, sign: &str) -> bool {
        self.take_any(&[sign]).is_some()
    }

    fn expect(&mut self, sign: &str) -> Option<()> {
        self.takes(sign).then_some(())
    }

    fn count_operator(&mut self) -> Option<()> {
        self.operators += 1;
        (self.operators <= MOST_OPERATORS).then_some(())
    }

    fn expression(&mut self) -> Option<Node> {
        with_room(|| {
            let condition = self.chain("||", |parser| parser.chain("&&", |parser| parser.binary(0)))?;
            if !self.takes("?") {
                return Some(condition);
            }
            self.count_operator()?;
            let then = self.expression()?;
            self.expect(":")?;
            Some(Node::operator("?:", vec![condition, then, self.expression()?]))
        })
    }

    fn chain(&mut self, sign: &str, operand: fn(&mut Self) -> Option<Node>) -> Option<Node> {
        let mut operands = vec![operand(self)?];
        while self.takes(sign) {
            operands.push(operand(self)?);
        }
        if operands.len() == 1 { operands.pop() } else { Some(Node::operator(sign, operands)) }
    }

    fn binary(&mut self, level: usize) -> Option<Node> {
        let Some(signs) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(sign) = self.take_any(signs) {
            self.count_operator()?;
            left = Node::operator(sign, vec![left, self.binary(level + 1)?]);
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Node> {
        let Some(sign) = self.take_any(&["!", "-"]) else { return self.member() };
        if sign == "-"
            && let Some(&Token::Digits(digits)) = self.tokens.peek()
        {
            self.tokens.next();
            return Some(Node::Literal(Value::Int(0_i64.checked_sub_unsigned(digits)?)));
        }
        self.count_operator()?;
        Some(Node::operator(sign, vec![with_room(|| self.unary())?]))
    }

    fn member(&mut self) -> Option<Node> {
        let mut operand = self.primary()?;
        while let Some(sign) = self.take_any(&[".", "["]) {
            self.count_operator()?;
            let is_optional = self.takes("?");
            if sign == "[" {
                operand =
                    Node::operator(if is_optional { "[?]" } else { "[]" }, vec![operand, self.expression()?]);
                self.expect("]")?;
                continue;
            }
            let Token::Word(name) = self.tokens.next()? else { return None };
            operand = if is_optional {
                Node::operator("[?]", vec![operand, Node::Literal(name.into())])
            } else if self.takes("(") {
                Node::method(operand, name, self.separated(")", Self::expression)?)?
            } else {
                Node::select(operand, name)
            };
        }
        Some(operand)
    }

    fn primary(&mut self) -> Option<Node> {
        let token = self.tokens.next()?;
        if matches!(token, Token::Sign(_)) {
            self.count_operator()?;
        }
        match token {
            Token::Literal(value) => Some(Node::Literal(value)),
            Token::Digits(digits) => Some(Node::Literal(Value::Int(digits.try_into().ok()?))),
            Token::Word(name) if self.takes("(") => {
                self.count_operator()?;
                Node::function(name, self.separated(")", Self::expression)?)
            }
            Token::Word(name) => Some(Node::Name(name.into())),
            Token::Sign("(") => {
                let inner = self.expression()?;
                self.expect(")")?;
                Some(inner)
            }
            Token::Sign("[") => Some(Node::List(self.separated("]", Self::item)?)),
            Token::Sign("{") => Some(Node::Map(self.separated("}", Self::entry)?)),
            Token::Sign(_) => None,
        }
    }

    fn item(&mut self) -> Option<Item> {
        let is_optional = self.takes("?");
        Some(Item { value: self.expression()?, is_optional })
    }

    fn entry(&mut self) -> Option<(Node, Item)> {
        let Item { value: key, is_optional } = self.item()?;
        self.expect(":")?;
        Some((key, Item { value: self.expression()?, is_optional }))
    }

    /// Parts with commas between them, up to `closing`.
    fn separated<T>(&mut self, closing: &str, part: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut parts = Vec::new();
        while !self.takes(closing) {
            parts.push(part(self)?);
            if !self.takes(",") {
                self.expect(closing)?;
                break;
            }
        }
        Some(parts)
    }
}
