//! The formulas of one generated file.

use super::function::{Function, Traced};

/// Some formulas, traced with one set of settings.
#[derive(Default)]
pub struct Program {
    parts: Vec<Part>,
}

enum Part {
    Text(String),
    Function(Function),
}

impl Program {
    /// CUDA that is taken as it is.
    pub fn text(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Text(text.into()));
    }

    /// The function's first parameter is `Constants`. `body` asks for the others, and calls the formula.
    pub fn function(&mut self, name: &'static str, body: impl FnOnce(&mut Function)) {
        self.parts.push(Part::Function(Function::trace(name, body)));
    }

    /// A function that returns what `body` does.
    pub fn formula<T: Traced>(&mut self, name: &'static str, body: impl FnOnce(&mut Function) -> T) {
        self.function(name, |function| {
            let value = body(function);
            function.returns(value);
        });
    }

    /// Every `f32` that met a lane, in order. No formula branches on a value, so the order is always the same.
    pub(super) fn values(&self) -> Vec<f32> {
        let functions = self.parts.iter().filter_map(|part| match part {
            Part::Function(function) => Some(function),
            Part::Text(_) => None,
        });
        functions.flat_map(Function::values).collect()
    }

    /// `names` has the CUDA for each of [`Self::values`].
    pub(super) fn write(&self, mut names: impl Iterator<Item = String>, out: &mut String) {
        for part in &self.parts {
            *out += &match part {
                Part::Text(text) => format!("\n{text}\n"),
                Part::Function(function) => format!("\n{}", function.cuda(&mut names)),
            };
        }
    }
}
