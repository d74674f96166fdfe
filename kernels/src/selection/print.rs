//! Writes settings as text.

use toml::{Table, Value};

use crate::compute::schema::Section;

pub(super) fn commented(sections: &[Section], settings: &Table) -> String {
    let comment = |doc: &[&str]| doc.iter().map(|line| format!("#{line}\n")).collect::<String>();
    let keys = |section: &Section, entry: &Value| {
        let mut text = String::new();
        for (key, setting) in section.keys.iter().filter_map(|key| Some((key, entry.get(key.name)?))) {
            let range = key.range.as_ref().map(|range| format!("  # {} to {}", range.start(), range.end()));
            text += &format!(
                "{}{} = {}{}\n",
                comment(key.doc),
                key.name,
                value(setting),
                range.unwrap_or_default()
            );
        }
        text
    };
    let mut text = String::from("# thresher settings. A file may leave out any of them.\n");
    // An empty list has no heading, so it must come before all that do.
    for section in
        sections.iter().filter(|section| settings[section.name].as_array().is_some_and(Vec::is_empty))
    {
        text += &format!("\n{}{} = []\n", comment(section.doc), section.name);
    }
    for section in sections {
        let (name, doc) = (section.name, comment(section.doc));
        match &settings[name] {
            Value::Array(entries) => {
                for (place, entry) in entries.iter().enumerate() {
                    text += &format!(
                        "\n{}[[{name}]]\n{}",
                        if place == 0 { &doc } else { "" },
                        keys(section, entry)
                    );
                }
            }
            entry => text += &format!("\n{doc}[{name}]\n{}", keys(section, entry)),
        }
    }
    text
}

/// Floats get the fewest digits that give back the same `f32`.
pub(super) fn value(setting: &Value) -> String {
    match setting {
        Value::Float(number) => format!("{:?}", *number as f32),
        Value::Array(entries) => format!("[{}]", entries.iter().map(value).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}
