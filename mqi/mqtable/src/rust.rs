//! The constants and layouts as Rust, for the library itself.

use crate::table::{Field, Kind, Structure, Table, Value};

/// Each number under its own name, and a module for each structure with its `LAYOUT` and its fields.
pub fn source(table: &Table) -> String {
    let constant = |name: &str, value| match value {
        Value::Number(number) if name.starts_with("MQRC_") => format!("pub const {name}: Reason = Reason({number});\n"),
        Value::Number(number) => format!("pub const {name}: i32 = {number};\n"),
        _ => String::new(),
    };
    let constants = table.headers[..2].iter().flat_map(|header| &header.constants);
    let structures = table.structures().map(|structure| module(table, structure));
    constants.map(|it| constant(it.name, it.value)).chain(structures).collect()
}

fn module(table: &Table, structure: &Structure) -> String {
    let mut text = format!("pub mod {} {{\nuse crate::layout::*;\n", structure.name[2..].to_lowercase());
    let mut described = String::new();
    for Field { name, kind, offset, size, type_name, .. } in &structure.fields {
        let (kind, arguments) = match kind {
            Kind::Chars => ("Chars", format!("{offset}, {size}")),
            Kind::Bytes => ("Octets", format!("{offset}, {size}")),
            Kind::Long => ("Long", offset.to_string()),
            Kind::Int64 => ("Int64", offset.to_string()),
            Kind::Pointer => ("Address", offset.to_string()),
            Kind::Structure if *type_name == "MQCHARV" => ("Varying", offset.to_string()),
            Kind::Structure => continue,
        };
        text += &format!("pub const {name}: {kind} = {kind}({arguments});\n");
        if matches!(kind, "Chars" | "Octets" | "Long") {
            described += &format!("({name:?}, Field::{kind}({name})),");
        }
    }
    let latest = structure.fields.last().map_or(1, |field| field.version);
    let ends: Vec<_> = (1..=latest).map(|version| structure.end_of(version)).collect();
    let version_at = structure.fields.iter().find(|field| field.name == "Version").map_or(0, |field| field.offset);
    let (id, initial) = (structure.id().unwrap_or_default(), initial_bytes(table, structure));
    text + &format!(
        "pub const LAYOUT: &Layout = &Layout {{ id: b{id:?}, version: Long({version_at}), ends: &{ends:?}, \
         initial: &{initial:?}, fields: &[{described}] }};\n}}\n"
    )
}

fn initial_bytes(table: &Table, structure: &Structure) -> Vec<u8> {
    let mut bytes = Vec::new();
    for field in &structure.fields {
        bytes.resize(field.offset, 0);
        match field.kind {
            Kind::Chars => bytes.extend(field.initial.trim_matches('"').bytes()),
            Kind::Structure => bytes.extend(initial_bytes(table, table.structure(field.type_name))),
            Kind::Long => {
                let numbers = Table::initial_numbers(field, field.initial).into_iter();
                bytes.extend(numbers.flat_map(|value| table.number(value).to_le_bytes()));
            }
            _ => {}
        }
    }
    bytes.resize(structure.size(), 0);
    bytes
}
