//! Writes settings as text.

use toml::{Table, Value};

use super::{SECTIONS, Settings};

impl Settings {
    /// A file that `apply_toml` reads back to the same settings.
    pub fn to_commented_toml(&self) -> String {
        let table = self.to_table();
        let comment = |doc: &[&str]| doc.iter().map(|line| format!("#{line}\n")).collect::<String>();
        let mut text = String::from("# thresher settings. A file may leave out any of them.\n");
        for section in SECTIONS {
            text += &format!("\n{}[{}]\n", comment(section.doc), section.name);
            for key in section.keys {
                text += &comment(key.doc);
                text += &format!("{} = {}", key.name, value(&table[section.name][key.name]));
                if let Some(range) = &key.range {
                    text += &format!("  # {} to {}", range.start(), range.end());
                }
                text += "\n";
            }
        }
        text
    }
}

/// Floats get the fewest digits that give back the same `f32`.
pub(super) fn value(setting: &Value) -> String {
    match setting {
        Value::Float(number) => format!("{:?}", *number as f32),
        Value::Array(entries) => format!("[{}]", entries.iter().map(value).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}

/// `section.key=value`, a line each.
pub(super) fn assignments(table: &Table) -> String {
    let keys = table.iter().flat_map(|(section, keys)| {
        keys.as_table().into_iter().flatten().map(move |(key, setting)| (section, key, setting))
    });
    keys.map(|(section, key, setting)| format!("{section}.{key}={}\n", value(setting))).collect()
}
