//! One traced formula, and the CUDA function that does the same.

use std::collections::HashMap;

use super::symbol::{Condition, Integer, Step, Symbol, note, take_tape};

/// A value that is used once is written into its user, up to this length.
const MAX_EXPRESSION: usize = 48;

/// Symbols, or structs and arrays of them, as a function takes and gives them.
pub trait Traced {
    /// Stands for the CUDA variable `path`.
    fn input(path: &str) -> Self;
    /// Its CUDA type, and what follows a variable's name.
    fn cuda_type(&self) -> (&'static str, String);
    /// Each of its symbols, by its CUDA name and its place on the tape.
    fn list(&self, path: &str, out: &mut Vec<(String, usize)>);

    fn declaration(&self, name: &str) -> String {
        let (kind, length) = self.cuda_type();
        format!("{kind} {name}{length}")
    }
}

macro_rules! traced_scalar {
    ($type:ident, $cuda:literal) => {
        impl Traced for $type {
            fn input(path: &str) -> Self {
                Self(note(Step::Input(path.into())))
            }

            fn cuda_type(&self) -> (&'static str, String) {
                ($cuda, String::new())
            }

            fn list(&self, path: &str, out: &mut Vec<(String, usize)>) {
                out.push((path.into(), self.0));
            }
        }
    };
}
traced_scalar!(Symbol, "float");
traced_scalar!(Integer, "int");
traced_scalar!(Condition, "bool");

impl<T: Traced, const N: usize> Traced for [T; N] {
    fn input(path: &str) -> Self {
        std::array::from_fn(|place| T::input(&format!("{path}[{place}]")))
    }

    fn cuda_type(&self) -> (&'static str, String) {
        let (kind, inner) = self[0].cuda_type();
        (kind, format!("[{N}]{inner}"))
    }

    fn list(&self, path: &str, out: &mut Vec<(String, usize)>) {
        self.iter().enumerate().for_each(|(place, part)| part.list(&format!("{path}[{place}]"), out));
    }
}

/// Makes structs over a lane [`Traced`], and defines `struct_declarations`, which gives them as CUDA.
macro_rules! traced_structs {
    ($($type:ident { $($field:ident),* })*) => {
        $(impl Traced for $type<Symbol> {
            fn input(path: &str) -> Self {
                Self { $($field: Traced::input(&format!("{path}.{}", stringify!($field)))),* }
            }

            fn cuda_type(&self) -> (&'static str, String) {
                (stringify!($type), String::new())
            }

            fn list(&self, path: &str, out: &mut Vec<(String, usize)>) {
                $(self.$field.list(&format!("{path}.{}", stringify!($field)), out);)*
            }
        })*

        fn struct_declarations() -> String {
            let declarations = [$({
                let blank = $type::<Symbol>::input("");
                let fields = [$(blank.$field.declaration(stringify!($field))),*];
                format!("struct {} {{\n    {};\n}};", stringify!($type), fields.join(";\n    "))
            }),*];
            declarations.join("\n\n")
        }
    };
}
pub(crate) use traced_structs;

/// A function with cuts returns whether they are passed, and gives its results through its last parameters.
pub struct Function {
    name: &'static str,
    returned_type: Option<&'static str>,
    parameters: Vec<String>,
    results: Vec<(String, usize)>,
    exits_early: bool,
    tape: Vec<Step>,
}

impl Function {
    pub(super) fn trace(name: &'static str, body: impl FnOnce(&mut Self)) -> Self {
        let (parameters, results) = (vec!["const Constants& k".into()], Vec::new());
        let tape = Vec::new();
        let mut function = Self { name, returned_type: None, parameters, results, exits_early: false, tape };
        take_tape();
        body(&mut function);
        Self { tape: take_tape(), ..function }
    }

    pub fn input<T: Traced>(&mut self, name: &str) -> T {
        let input = T::input(name);
        self.parameters.push(format!("const {}", by_reference(&input, name)));
        input
    }

    pub fn output(&mut self, name: &str, value: impl Traced) {
        self.parameters.push(by_reference(&value, name));
        value.list(name, &mut self.results);
    }

    /// For a function without cuts.
    pub fn returns(&mut self, value: impl Traced) {
        self.returned_type = Some(value.cuda_type().0);
        value.list("result", &mut self.results);
    }

    /// Makes it return at the first cut that fails, with no results. That pays where most lanes fail early.
    pub fn exit_early(&mut self) {
        self.exits_early = true;
    }

    pub fn cut(&mut self, name: String, passed: Condition) {
        note(Step::Require(passed.0, name));
    }

    pub(super) fn values(&self) -> impl Iterator<Item = f32> {
        self.tape.iter().filter_map(|step| if let Step::Value(value) = step { Some(*value) } else { None })
    }

    /// Takes the CUDA for each of its values from `names`.
    pub(super) fn cuda(&self, names: &mut impl Iterator<Item = String>) -> String {
        let name = |step: &Step| match step {
            Step::Value(_) => Step::Input(names.next().expect("each value has a name")),
            other => other.clone(),
        };
        let (mut tape, mut results) = (self.tape.iter().map(name).collect::<Vec<_>>(), self.results.clone());
        share_repeats(&mut tape, &mut results);

        let mut lines = vec![match self.returned_type {
            Some(kind) => format!("{kind} result;"),
            None => "bool result = true;".into(),
        }];
        let texts = self.statements(&tape, &count_uses(&tape, &results), &mut lines);
        lines.extend(results.iter().map(|(path, place)| format!("{path} = {};", bare(&texts[*place]))));
        let (kind, parameters) = (self.returned_type.unwrap_or("bool"), self.parameters.join(", "));
        let body = lines.join("\n    ");
        format!("DEVICE static {kind} {}({parameters}) {{\n    {body}\n    return result;\n}}\n", self.name)
    }

    /// Returns what stands for each step in the later ones.
    fn statements(&self, tape: &[Step], uses: &[usize], lines: &mut Vec<String>) -> Vec<String> {
        let (mut texts, mut indent) = (vec![String::new(); tape.len()], "");
        // A loop's variables change under an expression, so what they take next gets a name first.
        let is_carried = |place| {
            tape.iter()
                .any(|step| matches!(step, Step::EndOfLoop(next) if next.iter().any(|it| it[1] == place)))
        };
        for (place, step) in tape.iter().enumerate() {
            let name = format!("v{}", lines.len());
            match step {
                Step::Input(text) => texts[place] = text.clone(),
                Step::Operation(kind, cuda, operands) if uses[place] > 0 => {
                    let fill = |text: String, &operand: &usize| text.replacen('@', &texts[operand], 1);
                    let text = operands.iter().fold(cuda.to_string(), fill);
                    if uses[place] == 1 && text.len() <= MAX_EXPRESSION && !is_carried(place) {
                        texts[place] = text;
                    } else {
                        lines.push(format!("{indent}const {kind} {name} = {};", bare(&text)));
                        texts[place] = name;
                    }
                }
                Step::Operation(..) | Step::Value(_) => {}
                Step::Variable(first) => {
                    lines.push(format!("float {name} = {};", bare(&texts[*first])));
                    texts[place] = name;
                }
                Step::Loop(times) => {
                    lines.extend([
                        "#pragma unroll 1".into(),
                        format!("for (int turn = 0; turn < {times}; ++turn) {{"),
                    ]);
                    indent = "    ";
                }
                Step::EndOfLoop(next) => {
                    lines.extend(
                        next.iter().map(|&[it, next]| format!("    {} = {};", texts[it], texts[next])),
                    );
                    lines.push("}".into());
                    indent = "";
                }
                Step::Require(passed, cut) if self.exits_early => {
                    lines.push(format!("if (!{}) return false;  // {cut}", texts[*passed]));
                }
                Step::Require(passed, cut) => {
                    lines.push(format!("result &= {};  // {cut}", bare(&texts[*passed])))
                }
            }
        }
        texts
    }
}

fn by_reference(value: &impl Traced, name: &str) -> String {
    match value.cuda_type() {
        (kind, length) if length.is_empty() => format!("{kind}& {name}"),
        (kind, length) => format!("{kind} (&{name}){length}"),
    }
}

/// Without the brackets around the whole. An expression that starts with one is enclosed by it.
fn bare(text: &str) -> &str {
    text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(text)
}

impl Step {
    fn operands(&mut self) -> &mut [usize] {
        match self {
            Self::Input(_) | Self::Value(_) | Self::Loop(_) => &mut [],
            Self::Operation(_, _, operands) => operands,
            Self::Variable(operand) | Self::Require(operand, _) => std::slice::from_mut(operand),
            Self::EndOfLoop(next) => next.as_flattened_mut(),
        }
    }
}

/// Points every use of a step at the first one that is the same, and is still in scope.
fn share_repeats(tape: &mut [Step], results: &mut [(String, usize)]) {
    let (mut first_of, mut seen, mut outside_loop) = (Vec::new(), HashMap::new(), HashMap::new());
    for (place, step) in tape.iter_mut().enumerate() {
        step.operands().iter_mut().for_each(|operand| *operand = first_of[*operand]);
        first_of.push(match step {
            Step::Input(text) => *seen.entry((text.clone(), Vec::new())).or_insert(place),
            Step::Operation(_, cuda, operands) => {
                *seen.entry((cuda.to_string(), operands.clone())).or_insert(place)
            }
            Step::Loop(_) => {
                outside_loop.clone_from(&seen);
                place
            }
            Step::EndOfLoop(_) => {
                seen.clone_from(&outside_loop);
                place
            }
            _ => place,
        });
    }
    results.iter_mut().for_each(|(_, place)| *place = first_of[*place]);
}

/// An operation that nothing needs counts for none of its operands.
fn count_uses(tape: &[Step], results: &[(String, usize)]) -> Vec<usize> {
    let mut uses = vec![0; tape.len()];
    results.iter().for_each(|&(_, place)| uses[place] += 1);
    for (place, step) in tape.iter().enumerate().rev() {
        if uses[place] > 0 || !matches!(step, Step::Operation(..)) {
            step.clone().operands().iter().for_each(|&operand| uses[operand] += 1);
        }
    }
    uses
}
