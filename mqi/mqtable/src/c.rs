//! The C headers.

use std::collections::BTreeMap;

use crate::table::{Call, Field, Header, Kind, Structure, Table, Value};

/// Each elementary type, and what it is.
const TYPES: [(&str, &str); 24] = [
    ("MQCHAR", "char"),
    ("MQBYTE", "unsigned char"),
    ("MQLONG", "int"),
    ("MQULONG", "unsigned int"),
    ("MQINT8", "signed char"),
    ("MQUINT8", "unsigned char"),
    ("MQINT16", "short"),
    ("MQUINT16", "unsigned short"),
    ("MQINT32", "int"),
    ("MQUINT32", "unsigned int"),
    ("MQINT64", "long"),
    ("MQUINT64", "unsigned long"),
    ("MQFLOAT32", "float"),
    ("MQFLOAT64", "double"),
    ("MQBOOL", "MQLONG"),
    ("MQHCONN", "MQLONG"),
    ("MQHOBJ", "MQLONG"),
    ("MQHBAG", "MQLONG"),
    ("MQHMSG", "MQINT64"),
    ("MQPID", "MQLONG"),
    ("MQTID", "MQLONG"),
    ("MQPTR", "void *"),
    ("MQHCONFIG", "void *"),
    ("MQVOID", "void"),
];
const CHAR_ARRAYS: [usize; 12] = [4, 8, 12, 16, 20, 28, 32, 48, 64, 128, 256, 264];
const BYTE_ARRAYS: [usize; 8] = [4, 8, 16, 24, 32, 40, 48, 128];

const MACROS: &str = r#"#if !defined(__LP64__)
#error "This library is for 64-bit programs."
#endif
#define MQ_64_BIT
#define MQENTRY
#define MQPOINTER *
#define MQPROP_INQUIRE_ALL (MQPTR)"%", 0, 0, 1, MQCCSI_APPL
#define MQPROP_INQUIRE_ALL_USR (MQPTR)"usr.%", 0, 0, 5, MQCCSI_APPL
typedef void (*PMQFUNC)(void);
"#;

const CALLBACK: &str = "typedef void MQCB_FUNCTION(MQHCONN Hconn, PMQVOID MsgDesc, PMQVOID GetMsgOpts, PMQVOID Buffer,
    PMQCBC Context);
typedef MQCB_FUNCTION *PMQCB_FUNCTION;
";

/// Each header's file name and text.
pub fn headers(table: &Table) -> Vec<(String, String)> {
    let declared = table.headers.iter().map(|header| (header.name, declarations(header)));
    declared.chain([("cmqstrc", name_functions(table))]).map(|(name, body)| file(name, &body)).collect()
}

fn file(name: &str, body: &str) -> (String, String) {
    let (notice, guard) = (crate::NOTICE.join("\n * "), format!("{}_INCLUDED", name[1..].to_uppercase()));
    let base = if name == "cmqc" { "" } else { "#include \"cmqc.h\"\n" };
    let text = format!(
        "/* {notice} */\n#ifndef {guard}\n#define {guard}\n{base}\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n\
         {body}\n#ifdef __cplusplus\n}}\n#endif\n#endif\n"
    );
    (format!("{name}.h"), text)
}

fn with_pointers(name: &str, declaration: String) -> String {
    format!("typedef {declaration};\ntypedef {name} *P{name};\ntypedef P{name} *PP{name};\n")
}

fn declarations(header: &Header) -> String {
    let is_base = header.name == "cmqc";
    let mut text = String::new();
    if is_base {
        text += MACROS;
        text.extend(TYPES.map(|(name, base)| with_pointers(name, format!("{base} {name}"))));
        for (element, counts) in [("MQCHAR", &CHAR_ARRAYS[..]), ("MQBYTE", &BYTE_ARRAYS)] {
            let array =
                |count| with_pointers(&format!("{element}{count}"), format!("{element} {element}{count}[{count}]"));
            text.extend(counts.iter().map(array));
        }
    }
    text += "\n";
    text.extend(header.constants.iter().map(|constant| define(constant.name, constant.value)));
    let ids = header.structures.iter().filter_map(|structure| Some((structure.name, structure.id()?)));
    text.extend(ids.map(|(name, id)| define(&format!("{name}_STRUC_ID"), Value::Text(id))));
    text.extend(header.structures.iter().map(declare_structure));
    text.extend(header.calls.iter().map(declare_call));
    text + if is_base { CALLBACK } else { "" }
}

fn character(byte: u8) -> String {
    if byte.is_ascii_alphanumeric() || byte == b' ' {
        format!("'{}'", char::from(byte))
    } else {
        format!("'\\{byte:o}'")
    }
}

fn characters(bytes: &[u8]) -> String {
    bytes.iter().copied().map(character).collect::<Vec<_>>().join(",")
}

fn define(name: &str, value: Value) -> String {
    let with_array = |text: String, bytes: &[u8]| format!("\"{text}\"\n#define {name}_ARRAY {}", characters(bytes));
    let value = match value {
        Value::Number(i32::MIN) => "(-2147483647 - 1)".into(),
        Value::Number(number @ ..0) => format!("({number})"),
        Value::Number(number) => number.to_string(),
        Value::Character(byte) => character(byte),
        Value::Text(text) => with_array(text.into(), text.as_bytes()),
        Value::Zeros(count) => with_array("\\0".repeat(count), &vec![0; count]),
    };
    format!("#define {name} {value}\n")
}

fn declare_structure(Structure { name, fields, variants }: &Structure) -> String {
    let declare = |Field { name, type_name, count, .. }: &Field| {
        format!("    {type_name} {name}{};\n", count.map(|count| format!("[{count}]")).unwrap_or_default())
    };
    let mut text = format!("\n{}", with_pointers(name, format!("struct tag{name} {name}")));
    text += &format!("struct tag{name} {{\n{}}};\n", fields.iter().map(declare).collect::<String>());
    for (name, changes) in [(*name, Vec::new())].iter().chain(variants) {
        let given = |field: &Field| changes.iter().find(|it| it.0 == field.name).map_or(field.initial, |it| it.1);
        let values: Vec<_> = fields.iter().map(|field| initializer(field, given(field))).collect();
        text += &format!("#define {name}_DEFAULT {}\n", values.join(", \\\n    "));
    }
    text
}

fn initializer(field: &Field, initial: &'static str) -> String {
    let values = match field.kind {
        Kind::Structure => return format!("{{{}_DEFAULT}}", field.type_name),
        Kind::Chars if !initial.is_empty() => characters(initial.trim_matches('"').as_bytes()),
        Kind::Long => Table::initial_numbers(field, initial).join(","),
        _ => "0".into(),
    };
    if field.count.is_some() { format!("{{{values}}}") } else { values }
}

fn declare_call(Call { name, parameters, is_supported }: &Call) -> String {
    let signature = format!("({parameters}, PMQLONG CompCode, PMQLONG Reason)");
    if *is_supported {
        let pointer = format!("MQ_{}_CALL", &name[2..]);
        return format!("\nvoid {name}{signature};\n{}", with_pointers(&pointer, format!("void {pointer}{signature}")));
    }
    let names = parameters.split(", ").filter_map(|parameter| parameter.split(' ').next_back());
    let unused: String = names.map(|name| format!("(void){name}; ")).collect();
    format!(
        "\nstatic __inline__ void {name}{signature} {{\n    {unused}\n    \
         *CompCode = MQCC_FAILED;\n    *Reason = MQRC_FUNCTION_NOT_SUPPORTED;\n}}\n"
    )
}

/// As in IBM's header these are definitions, so only one file of a program may include them.
fn name_functions(table: &Table) -> String {
    let mut cases = BTreeMap::<_, String>::new();
    for constant in table.constants() {
        if let (Some(group), Value::Number(number)) = (constant.group, constant.value) {
            *cases.entry(group).or_default() += &format!("    case {number}: return (char *)\"{}\";\n", constant.name);
        }
    }
    let function = |(group, cases)| {
        format!(
            "char *{group}_STR(MQLONG value) {{\n    switch (value) {{\n{cases}    default: return (char *)\"\";\n    }}\n}}\n"
        )
    };
    cases.into_iter().map(function).collect()
}
