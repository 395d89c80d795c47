//! The grammar of a PTX module. It gives no meaning to instructions.

use super::LineError;
use super::lex::Tokens;
use super::op::Type;

#[derive(Default)]
pub(super) struct Module<'a> {
    pub version: u32,
    pub sm: u32,
    pub variables: Vec<Variable<'a>>,
    pub entries: Vec<Entry<'a>>,
}

#[derive(Default)]
pub(super) struct Entry<'a> {
    pub name: &'a str,
    pub max_threads: Option<u32>,
    pub params: Vec<Variable<'a>>,
    /// Those of nested scopes too.
    pub variables: Vec<Variable<'a>>,
    /// Each with the index of the instruction that follows it.
    pub labels: Vec<(&'a str, usize)>,
    pub instructions: Vec<Instruction<'a>>,
}

pub(super) struct Variable<'a> {
    /// `.reg`, `.shared` and so on.
    pub space: &'a str,
    pub name: &'a str,
    pub ty: Type,
    pub align: usize,
    /// 0 for an array of unstated size.
    pub bytes: usize,
    /// For `%r<9>`, the number of registers.
    pub family: Option<u64>,
    pub initial: Vec<u8>,
}

pub(super) struct Instruction<'a> {
    pub line: u32,
    /// A predicate, and the value for which the instruction runs.
    pub guard: Option<(&'a str, bool)>,
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
}

pub(super) enum Operand<'a> {
    Name(&'a str),
    Number(u64),
    /// `[base+offset]`
    Address(Box<Operand<'a>>, u64),
    /// `{a, b}`, `(a, b)` or `a|b`
    List(Vec<Operand<'a>>),
}

impl Operand<'_> {
    /// The elements of a list; anything else is its own only element.
    pub(super) fn elements(&self) -> &[Self] {
        match self {
            Self::List(elements) => elements,
            _ => std::slice::from_ref(self),
        }
    }

    pub(super) fn mentions(&self, name: &str) -> bool {
        match self {
            Self::Name(own) => *own == name,
            Self::Address(base, _) => base.mentions(name),
            _ => false,
        }
    }
}

pub(super) fn parse(text: &str) -> Result<Module<'_>, LineError> {
    let tokens = &mut Tokens::new(text);
    tokens.expect(".version")?;
    let version = tokens.take()?.replace('.', "").parse();
    tokens.expect(".target")?;
    let sm = tokens.take()?.trim_start_matches("sm_").parse();
    let (Ok(version), Ok(sm)) = (version, sm) else {
        return Err(tokens.error("unknown version or target"));
    };
    tokens.expect(".address_size")?;
    tokens.expect("64")?;
    let mut module = Module { version, sm, ..Module::default() };
    while !tokens.peek().is_empty() {
        while [".visible", ".extern", ".weak"].iter().any(|linkage| tokens.eat(linkage)) {}
        match tokens.peek() {
            ".entry" => module.entries.push(entry(tokens)?),
            ".func" => skip_function(tokens)?,
            ".global" | ".const" | ".shared" => declaration(tokens, &mut module.variables)?,
            _ => return Err(tokens.error("unknown directive")),
        }
    }
    Ok(module)
}

/// A function does no harm until it is called, and the call is the error.
fn skip_function(tokens: &mut Tokens<'_>) -> Result<(), LineError> {
    let mut depth = 0;
    loop {
        match (tokens.take()?, depth) {
            (";", 0) | ("}", 1) => return Ok(()),
            ("{", _) => depth += 1,
            ("}", _) => depth -= 1,
            _ => {}
        }
    }
}

fn entry<'a>(tokens: &mut Tokens<'a>) -> Result<Entry<'a>, LineError> {
    tokens.expect(".entry")?;
    let mut entry = Entry { name: tokens.take()?, ..Entry::default() };
    tokens.expect("(")?;
    entry.params = tokens.list(")", |tokens| variable(attributes(tokens)?, tokens))?;
    while !tokens.eat("{") {
        let bounds_block = tokens.eat(".maxntid");
        if !bounds_block && !tokens.eat(".minnctapersm") && !tokens.eat(".maxnreg") {
            return Err(tokens.error("unknown directive"));
        }
        let mut product = tokens.number()? as u32;
        while tokens.eat(",") {
            product = product.saturating_mul(tokens.number()? as u32);
        }
        entry.max_threads = bounds_block.then_some(product).or(entry.max_threads);
    }
    let mut depth = 1;
    while depth > 0 {
        match tokens.peek() {
            "{" | "}" => depth += if tokens.take()? == "{" { 1 } else { -1 },
            ".reg" | ".param" | ".local" | ".shared" => declaration(tokens, &mut entry.variables)?,
            ".pragma" => while tokens.take()? != ";" {},
            _ => statement(tokens, &mut entry)?,
        }
    }
    Ok(entry)
}

fn statement<'a>(tokens: &mut Tokens<'a>, entry: &mut Entry<'a>) -> Result<(), LineError> {
    let (line, mut guard) = (tokens.line, None);
    if tokens.eat("@") {
        let wanted = !tokens.eat("!");
        guard = Some((tokens.take()?, wanted));
    }
    let opcode = tokens.take()?;
    if tokens.eat(":") {
        entry.labels.push((opcode, entry.instructions.len()));
    } else {
        let operands = tokens.list(";", operand)?;
        entry.instructions.push(Instruction { line, guard, opcode, operands });
    }
    Ok(())
}

fn operand<'a>(tokens: &mut Tokens<'a>) -> Result<Operand<'a>, LineError> {
    if tokens.peek().starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
        return tokens.number().map(Operand::Number);
    }
    Ok(match tokens.take()? {
        "{" => Operand::List(tokens.list("}", operand)?),
        "(" => Operand::List(tokens.list(")", operand)?),
        "[" => {
            let base = Box::new(operand(tokens)?);
            let offset = if tokens.eat("+") { tokens.number()? } else { 0 };
            tokens.expect("]")?;
            Operand::Address(base, offset)
        }
        name if tokens.eat("|") => Operand::List(vec![Operand::Name(name), operand(tokens)?]),
        name => Operand::Name(name),
    })
}

fn declaration<'a>(tokens: &mut Tokens<'a>, into: &mut Vec<Variable<'a>>) -> Result<(), LineError> {
    let attributes = attributes(tokens)?;
    into.extend(tokens.list(";", |tokens| variable(attributes, tokens))?);
    Ok(())
}

/// The state space, type and alignment that open a declaration.
fn attributes<'a>(tokens: &mut Tokens<'a>) -> Result<(&'a str, Type, usize), LineError> {
    let space = tokens.take()?;
    let align = if tokens.eat(".align") { tokens.number()? as usize } else { 1 };
    let ty = tokens.peek().strip_prefix('.').and_then(Type::named);
    let ty = ty.ok_or_else(|| tokens.error("unknown type"))?;
    tokens.take()?;
    // What follows `.ptr` describes the memory pointed to, not the parameter.
    if tokens.eat(".ptr") {
        tokens.eat(".global");
        if tokens.eat(".align") {
            tokens.number()?;
        }
    }
    Ok((space, ty, align.max(ty.bytes())))
}

fn variable<'a>(
    (space, ty, align): (&'a str, Type, usize),
    tokens: &mut Tokens<'a>,
) -> Result<Variable<'a>, LineError> {
    let name = tokens.take()?;
    let (mut count, mut family, mut values) = (1, None, Vec::new());
    if tokens.eat("<") {
        family = Some(tokens.number()?);
        tokens.expect(">")?;
    } else if tokens.eat("[") {
        count = tokens.list("]", Tokens::number)?.first().map_or(0, |&count| count as u32 as usize);
    }
    if tokens.eat("=") {
        let many = tokens.eat("{");
        values = if many { tokens.list("}", Tokens::number)? } else { vec![tokens.number()?] };
    }
    let initial = values.iter().flat_map(|it| it.to_le_bytes().into_iter().take(ty.bytes()));
    let bytes = count.max(values.len()) * ty.bytes();
    Ok(Variable { space, name, ty, align, bytes, family, initial: initial.collect() })
}
