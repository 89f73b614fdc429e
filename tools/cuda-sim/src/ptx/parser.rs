//! Reads PTX's declarations and statements.

use super::lexer::{Token, tokens};
use super::syntax::{Function, Instruction, Module, Operand, Space, Statement, Variable};
use crate::error::{Error, Result, Status};
use crate::number::Type;
use Token::{Dotted, Mark, Name, Number};

/// The most brackets inside one another. It keeps the parser's recursion within the stack.
const DEEPEST: usize = 200;

pub fn parse(text: &str) -> Result<Module> {
    let tokens = tokens(text);
    let mut depths = tokens.iter().scan(0usize, |depth, (token, _)| {
        match token {
            Mark('{' | '(' | '[') => *depth += 1,
            Mark('}' | ')' | ']') => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    Status::InvalidPtx.unless(depths.all(|depth| depth <= DEEPEST), "brackets are nested too deeply")?;
    let mut parser = Parser { rest: &tokens, line: 1 };
    parser.module().map_err(|error| error.at(format_args!("at line {} of the PTX", parser.line)))
}

struct Parser<'a> {
    rest: &'a [(Token<'a>, usize)],
    /// The line of the last token taken.
    line: usize,
}

fn unexpected(token: Token) -> Error {
    match token {
        Dotted(directive) => Error::lacks(format_args!("the directive `.{directive}`")),
        Name(text) | Number(text) => Status::InvalidPtx.because(format_args!("unexpected `{text}`")),
        Mark(mark) => Status::InvalidPtx.because(format_args!("unexpected `{mark}`")),
        Token::Quoted => Status::InvalidPtx.because("unexpected string"),
    }
}

fn space(token: Option<Token>) -> Option<Space> {
    Space::NAMES.iter().find(|(name, _)| token == Some(Dotted(name))).map(|(_, space)| *space)
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<Token<'a>> {
        self.rest.first().map(|(token, _)| *token)
    }

    fn next(&mut self) -> Result<Token<'a>> {
        let (token, line) = self.rest.split_off_first().ok_or_else(|| Status::InvalidPtx.because("it ends early"))?;
        self.line = *line;
        Ok(*token)
    }

    fn take(&mut self, token: Token) -> bool {
        self.peek() == Some(token) && self.next().is_ok()
    }

    fn expect(&mut self, mark: char) -> Result<()> {
        self.next().and_then(|token| if token == Mark(mark) { Ok(()) } else { Err(unexpected(token)) })
    }

    fn skip_line(&mut self) {
        while self.rest.first().is_some_and(|(_, line)| *line == self.line) {
            self.rest = &self.rest[1..];
        }
    }

    fn skip_past(&mut self, mark: char) -> Result<()> {
        while self.next()? != Mark(mark) {}
        Ok(())
    }

    fn name(&mut self) -> Result<String> {
        self.next().and_then(|token| if let Name(name) = token { Ok(name.to_owned()) } else { Err(unexpected(token)) })
    }

    /// A name with the modifiers that follow it, such as `add.f32` or `%tid.x`.
    fn with_modifiers(&mut self, name: &str) -> String {
        let mut name = name.to_owned();
        while let Some(Dotted(modifier)) = self.peek() {
            name.extend([".", modifier]);
            self.rest = &self.rest[1..];
        }
        name
    }

    fn count(&mut self) -> Result<u32> {
        match self.operand()? {
            Operand::Integer(count) => u32::try_from(count).map_err(|cause| Status::InvalidPtx.because(cause)),
            _ => Err(Status::InvalidPtx.because("a whole number is missing")),
        }
    }

    /// Items between commas, up to and with the mark `end`.
    fn list<T>(&mut self, end: char, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(Mark(end)) {
            if !items.is_empty() {
                self.expect(',')?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn module(&mut self) -> Result<Module> {
        let mut module = Module::default();
        while self.peek().is_some() {
            if space(self.peek()).is_some() {
                module.variables.push(self.variable()?);
                self.expect(';')?;
                continue;
            }
            match self.next()? {
                Dotted("version" | "address_size" | "file") => self.skip_line(),
                Dotted("target") => {
                    let digits = self.name()?.replace(|letter: char| !letter.is_ascii_digit(), "");
                    module.target = digits.parse().map_err(|cause| Status::InvalidPtx.because(cause))?;
                    self.skip_line();
                }
                Dotted("visible" | "weak" | "extern" | "common") => {}
                Dotted("section") => self.skip_past('}')?,
                Dotted("pragma") => self.skip_past(';')?,
                Dotted(kind @ ("entry" | "func")) => module.functions.extend(self.function(kind == "entry")?),
                token => return Err(unexpected(token)),
            }
        }
        Status::InvalidImage.unless(module.target != 0, "it is neither a CUBIN nor PTX with a `.target`")?;
        Ok(module)
    }

    fn variable(&mut self) -> Result<Variable> {
        let token = self.next()?;
        let space = space(Some(token)).ok_or_else(|| unexpected(token))?;
        let (mut element, mut alignment, mut count, mut is_pointer) = (None, None, 1usize, false);
        let name = loop {
            match self.next()? {
                Name(name) => break name.to_owned(),
                // What follows `.ptr` describes the memory that it points to.
                Dotted("ptr") => is_pointer = true,
                Dotted("global" | "shared" | "const" | "local") if is_pointer => {}
                Dotted("align") if is_pointer => _ = self.count()?,
                Dotted("align") => alignment = Some(self.count()? as usize),
                Dotted("v2") => count = 2,
                Dotted("v4") => count = 4,
                token @ Dotted(name) => element = Some(Type::named(name).ok_or_else(|| unexpected(token))?),
                token => return Err(unexpected(token)),
            }
        };
        let element = element.ok_or_else(|| Status::InvalidPtx.because(format_args!("`{name}` has no type")))?;
        let alignment = alignment.unwrap_or(element.bytes() * count).max(1);
        while self.take(Mark('[')) {
            count = count.saturating_mul(self.list(']', Self::count)?.first().map_or(0, |count| *count as usize));
        }
        let initial = match self.take(Mark('=')).then(|| self.operand()).transpose()? {
            Some(Operand::List(values)) => values,
            value => Vec::from_iter(value),
        };
        Ok(Variable { name, space, element, alignment, bytes: count.saturating_mul(element.bytes()), initial })
    }

    /// `None` if it is only declared.
    fn function(&mut self, is_kernel: bool) -> Result<Option<Function>> {
        let variables = |it: &mut Self| if it.take(Mark('(')) { it.list(')', Self::variable) } else { Ok(Vec::new()) };
        let (results, name, parameters) = (variables(self)?, self.name()?, variables(self)?);
        let (mut most_threads, mut required_block) = (None, None);
        loop {
            match self.next()? {
                Mark(';') => return Ok(None),
                Mark('{') => break,
                Dotted("maxntid") => most_threads = Some(self.sides()?.into_iter().fold(1, u32::saturating_mul)),
                Dotted("reqntid") => required_block = Some(self.sides()?),
                // These guide the choice of registers, which the simulator does not make.
                Dotted("minnctapersm" | "maxnreg") => _ = self.count()?,
                Dotted("noreturn") => {}
                Dotted("pragma") => self.skip_past(';')?,
                token => return Err(unexpected(token)),
            }
        }
        Ok(Some(Function { name, is_kernel, results, parameters, most_threads, required_block, body: self.block()? }))
    }

    fn sides(&mut self) -> Result<[u32; 3]> {
        let mut sides = [self.count()?, 1, 1];
        for side in &mut sides[1..] {
            if self.take(Mark(',')) {
                *side = self.count()?;
            }
        }
        Ok(sides)
    }

    /// The statements after an opening brace.
    fn block(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            if space(self.peek()).is_some() {
                statements.push(Statement::Variable(self.variable()?));
                continue;
            }
            match self.next()? {
                Mark('}') => return Ok(statements),
                Mark('{') => statements.push(Statement::Block(self.block()?)),
                Mark(';') => {}
                Dotted("loc") => self.skip_line(),
                Dotted("pragma") => self.skip_past(';')?,
                Dotted("reg") => statements.extend(self.registers()?),
                Name(name) if self.take(Mark(':')) => statements.push(self.labelled(name.to_owned())?),
                Name(opcode) => statements.push(self.instruction(None, opcode)?),
                Mark('@') => {
                    let (guard, opcode) = (self.operand()?, self.name()?);
                    statements.push(self.instruction(Some(guard), &opcode)?);
                }
                token => return Err(unexpected(token)),
            }
        }
    }

    fn registers(&mut self) -> Result<Vec<Statement>> {
        match self.next()? {
            Dotted(name) if Type::named(name).is_some() => {}
            token => return Err(unexpected(token)),
        }
        self.list(';', |it| {
            let name = it.name()?;
            let count = if it.take(Mark('<')) { it.list('>', Self::count)?.pop() } else { None };
            Ok(Statement::Registers(name, count.map(|count| count as usize)))
        })
    }

    fn labelled(&mut self, name: String) -> Result<Statement> {
        if self.take(Dotted("branchtargets")) {
            return Ok(Statement::Targets(name, self.list(';', Self::name)?));
        }
        // The call that names a prototype is refused later, and only if a kernel that is used makes it.
        if self.take(Dotted("callprototype")) {
            self.skip_past(';')?;
        }
        Ok(Statement::Label(name))
    }

    fn instruction(&mut self, guard: Option<Operand>, opcode: &str) -> Result<Statement> {
        let (line, opcode) = (self.line, self.with_modifiers(opcode));
        let operands = self.list(';', |it| {
            let first = it.operand()?;
            Ok(if it.take(Mark('|')) { Operand::Both(Box::new([first, it.operand()?])) } else { first })
        })?;
        Ok(Statement::Instruction(Instruction { line, guard, opcode, operands }))
    }

    fn operand(&mut self) -> Result<Operand> {
        Ok(match self.next()? {
            Mark('{') => Operand::List(self.list('}', Self::operand)?),
            Mark('(') => Operand::List(self.list(')', Self::operand)?),
            // A texture's address has several parts.
            Mark('[') => Operand::Address(Box::new(match <[_; 1]>::try_from(self.list(']', Self::operand)?) {
                Ok([place]) => place,
                Err(parts) => Operand::List(parts),
            })),
            Mark('!') => Operand::Not(self.name()?),
            Name("generic") if self.take(Mark('(')) => {
                let name = self.name()?;
                self.expect(')')?;
                Operand::Generic(name, self.offset()?)
            }
            Name(name) => Operand::Name(self.with_modifiers(name), self.offset()?),
            token => self.literal(token)?,
        })
    }

    fn offset(&mut self) -> Result<i64> {
        if !self.take(Mark('+')) && self.peek() != Some(Mark('-')) {
            return Ok(0);
        }
        let token = self.next()?;
        if let Operand::Integer(offset) = self.literal(token)? { Ok(offset) } else { Err(unexpected(token)) }
    }

    fn literal(&mut self, first: Token<'a>) -> Result<Operand> {
        let is_negative = first == Mark('-');
        let token = if is_negative { self.next()? } else { first };
        let Number(text) = token else { return Err(unexpected(token)) };
        Ok(match (number(&text.to_ascii_lowercase()).ok_or_else(|| unexpected(token))?, is_negative) {
            (Operand::Integer(value), true) => Operand::Integer(value.wrapping_neg()),
            (Operand::Single(bits), true) => Operand::Single(bits ^ 1 << 31),
            (Operand::Double(value), true) => Operand::Double(-value),
            (literal, _) => literal,
        })
    }
}

fn number(text: &str) -> Option<Operand> {
    let digits = |text: &str, radix| u64::from_str_radix(text.trim_end_matches('u'), radix).ok();
    let integer = |text, radix| digits(text, radix).map(|value| Operand::Integer(value as i64));
    match text.split_at_checked(2) {
        Some(("0f", rest)) => digits(rest, 16).map(|bits| Operand::Single(bits as u32)),
        Some(("0d", rest)) => digits(rest, 16).map(|bits| Operand::Double(f64::from_bits(bits))),
        Some(("0x", rest)) => integer(rest, 16),
        Some(("0b", rest)) => integer(rest, 2),
        _ if text.contains(['.', 'e']) => text.parse().ok().map(Operand::Double),
        _ => integer(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}
