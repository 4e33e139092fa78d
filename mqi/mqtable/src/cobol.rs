//! The COBOL copybooks. They are valid in fixed and in free format, and their integers are big-endian.

use crate::table::{Field, Header, Kind, Structure, Table, Value};

/// The columns that fixed format leaves for code.
const MARGIN: &str = "       ";
const LINE_WIDTH: usize = 72;
/// `MQENC_NATIVE` for a program whose integers are big-endian.
const ENCODING: i32 = 273;

/// Each copybook's file name and text.
pub fn copybooks(table: &Table) -> Vec<(String, String)> {
    let constants = table.headers.iter().map(|header| (header.copybook.to_owned(), constants(header)));
    let structures = table.structures().flat_map(|structure| {
        let stem = if structure.name == "MQCHARV" { "MQCHRV" } else { structure.name };
        [('V', true), ('L', false)].map(|(suffix, has_values)| {
            let mut text = entry(10, &[structure.name]);
            add_fields(&mut text, table, structure, (15, structure.name), has_values);
            (format!("C{stem}{suffix}"), text)
        })
    });
    let notice: String = crate::NOTICE.iter().map(|line| format!("{MARGIN}*> {line}\n")).collect();
    constants.chain(structures).map(|(name, text)| (format!("{name}.cpy"), format!("{notice}{text}"))).collect()
}

/// A data description, on as many lines as its clauses need.
fn entry(level: usize, clauses: &[&str]) -> String {
    let mut lines = vec![format!("{MARGIN}{}{level}", " ".repeat(level / 5))];
    for clause in clauses.iter().filter(|clause| !clause.is_empty()) {
        match lines.last_mut().filter(|line| line.len() + clause.len() + 2 <= LINE_WIDTH) {
            Some(line) => *line += &format!(" {clause}"),
            None => lines.push(format!("{MARGIN}         {clause}")),
        }
    }
    lines.join("\n") + ".\n"
}

fn constants(header: &Header) -> String {
    let listed = header.constants.iter().map(|constant| (constant.name.to_owned(), constant.value));
    let ids = header.structures.iter().filter_map(|it| Some((format!("{}_STRUC_ID", it.name), Value::Text(it.id()?))));
    let describe = |(name, value): (String, Value)| {
        let (picture, value) = match value {
            _ if name == "MQENC_NATIVE" => ("S9(9) BINARY".into(), ENCODING.to_string()),
            Value::Number(number @ -999_999_999..=999_999_999) => ("S9(9) BINARY".into(), number.to_string()),
            Value::Number(number) => ("S9(18) BINARY".into(), number.to_string()),
            Value::Text(text) => (format!("X({})", text.len()), format!("'{text}'")),
            Value::Character(byte) => ("X".into(), format!("X'{byte:02X}'")),
            Value::Zeros(count) => (format!("X({count})"), "LOW-VALUES".into()),
        };
        entry(10, &[&name.replace('_', "-"), &format!("PIC {picture}"), &format!("VALUE {value}")])
    };
    listed.chain(ids).map(describe).collect()
}

fn add_fields(
    text: &mut String,
    table: &Table,
    structure: &Structure,
    (level, prefix): (usize, &str),
    has_values: bool,
) {
    let item = |name: &str, usage: &str, value: &str| {
        entry(level, &[name, usage, &if has_values { format!("VALUE {value}") } else { String::new() }])
    };
    let padding =
        |bytes| if bytes > 0 { item("FILLER", &format!("PIC X({bytes})"), "LOW-VALUES") } else { String::new() };
    let mut end = 0;
    for field @ Field { kind, size, initial, .. } in &structure.fields {
        // C's array of one stands for data of any length, which a COBOL program declares itself.
        if field.count == Some(1) {
            return;
        }
        *text += &padding(field.offset - end);
        end = field.offset + size;
        let name = format!("{prefix}-{}", field.name.to_uppercase());
        match kind {
            Kind::Structure => {
                *text += &entry(level, &[&name]);
                add_fields(text, table, table.structure(field.type_name), (level + 5, &name), has_values);
            }
            Kind::Chars => {
                let value = Some(initial.trim_matches('"')).filter(|value| !value.trim().is_empty());
                *text +=
                    &item(&name, &format!("PIC X({size})"), &value.map_or("SPACES".into(), |it| format!("'{it}'")));
            }
            Kind::Bytes => *text += &item(&name, &format!("PIC X({size})"), "LOW-VALUES"),
            Kind::Pointer => *text += &item(&name, "POINTER", "NULL"),
            Kind::Int64 => *text += &item(&name, "PIC S9(18) BINARY", "0"),
            Kind::Long => {
                for (at, value) in Table::initial_numbers(field, initial).into_iter().enumerate() {
                    let name = if field.count.is_some() { format!("{name}{}", at + 1) } else { name.clone() };
                    let value = if value == "MQENC_NATIVE" { ENCODING } else { table.number(value) };
                    *text += &item(&name, "PIC S9(9) BINARY", &value.to_string());
                }
            }
        }
    }
    *text += &padding(structure.size() - end);
}
