//! Patterns of distinguished names, as in SSLPEER.

use super::pattern::matches_with;

/// A distinguished name: each part's keyword and text, the most specific part first.
pub type NameParts = Vec<(String, String)>;

/// The attribute keywords, from the most significant to the least.
const KEYWORDS: [&str; 16] = [
    "SERIALNUMBER",
    "MAIL",
    "UID",
    "CN",
    "T",
    "OU",
    "DC",
    "O",
    "STREET",
    "L",
    "ST",
    "PC",
    "C",
    "UNSTRUCTUREDNAME",
    "UNSTRUCTUREDADDRESS",
    "DNQ",
];
const SYNONYMS: [(&str, &str); 8] = [
    ("E", "MAIL"),
    ("EMAIL", "MAIL"),
    ("EMAILADDRESS", "MAIL"),
    ("USERID", "UID"),
    ("TITLE", "T"),
    ("SP", "ST"),
    ("S", "ST"),
    ("POSTALCODE", "PC"),
];

/// A character in lower case, or `None` for an asterisk that stands for any run of them.
type Symbol = Option<char>;

/// A pattern such as `CN=app*,O=Example`. Attributes that it omits match anything, and case is ignored.
#[derive(Clone, Debug)]
pub struct PeerPattern {
    text: String,
    parts: Vec<(&'static str, Vec<Symbol>)>,
}

impl PartialEq for PeerPattern {
    fn eq(&self, other: &Self) -> bool {
        KEYWORDS.iter().all(|keyword| self.values(keyword).eq(other.values(keyword)))
    }
}

impl PeerPattern {
    /// Reads a pattern, or says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut parts, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() || parts.is_empty() {
            let (keyword, after) = rest.split_once('=').ok_or("expected a name such as 'CN=app*,O=Example'")?;
            let keyword = keyword.trim().to_ascii_uppercase();
            let keyword = SYNONYMS.iter().find(|(other, _)| *other == keyword).map_or(&*keyword, |(_, usual)| usual);
            let keyword = KEYWORDS.into_iter().find(|known| *known == keyword);
            let keyword = keyword.ok_or_else(|| format!("each part must be one of {}", KEYWORDS.join(", ")))?;
            let value;
            (value, rest) = split_value(after.trim_start())?;
            parts.push((keyword, if keyword == "SERIALNUMBER" { serial(value) } else { value }));
        }
        Ok(Self { text: text.trim().to_owned(), parts })
    }

    /// The pattern as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The pattern taken as a plain name.
    pub fn as_name(&self) -> NameParts {
        let spell = |value: &[Symbol]| value.iter().map(|symbol| symbol.unwrap_or('*')).collect();
        self.parts.iter().rev().map(|(keyword, value)| ((*keyword).to_owned(), spell(value))).collect()
    }

    /// Whether the pattern matches a name. Repeated attributes, such as OU, are matched in order from the most general.
    /// A pattern that gives all of them may also give them in the opposite order.
    pub fn matches(&self, name: &NameParts) -> bool {
        KEYWORDS.iter().all(|keyword| {
            let wanted: Vec<_> = self.values(keyword).collect();
            let actual = name.iter().filter(|(other, _)| other == keyword).map(|(_, text)| {
                let symbols = text.chars().flat_map(char::to_lowercase).map(Some).collect();
                if *keyword == "SERIALNUMBER" { serial(symbols) } else { symbols }
            });
            let actual: Vec<_> = actual.collect();
            let fits = |(wanted, actual): (&&[Symbol], &Vec<Symbol>)| {
                matches_with(wanted, actual, Option::is_none, |a, b| a == b)
            };
            wanted.len() <= actual.len() && wanted.iter().zip(actual.iter().rev()).all(fits)
                || wanted.len() == actual.len() && wanted.iter().zip(&actual).all(fits)
        })
    }

    /// The more specific of two patterns has the greater rank. The first keyword in which they differ decides: more
    /// parts win, then fewer asterisks, then more characters.
    pub(super) fn rank(&self) -> Vec<[usize; 3]> {
        let of_keyword = |keyword: &&str| {
            let symbols = || self.values(keyword).flatten();
            [self.values(keyword).count(), usize::MAX - symbols().filter(|it| it.is_none()).count(), symbols().count()]
        };
        KEYWORDS.iter().map(of_keyword).collect()
    }

    fn values<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = &'a [Symbol]> {
        self.parts.iter().filter(move |(other, _)| *other == keyword).map(|(_, value)| value.as_slice())
    }
}

/// Reads up to the next comma or semicolon that is neither in double quotes nor after a backslash.
fn split_value(text: &str) -> Result<(Vec<Symbol>, &str), &'static str> {
    let (mut value, mut characters, mut in_quotes) = (Vec::new(), text.chars(), false);
    while let Some(character) = characters.next() {
        match character {
            '"' => in_quotes = !in_quotes,
            ',' | ';' if !in_quotes => break,
            '*' => value.push(None),
            '\\' => value.extend(characters.next().ok_or("it ends in a backslash")?.to_lowercase().map(Some)),
            _ => value.extend(character.to_lowercase().map(Some)),
        }
    }
    while value.last() == Some(&Some(' ')) {
        value.pop();
    }
    match (in_quotes, value.is_empty()) {
        (true, _) => Err("a double quote is not closed"),
        (_, true) => Err("a part has no value"),
        _ => Ok((value, characters.as_str().trim_start())),
    }
}

/// A serial number without its separators and leading zeros.
fn serial(symbols: Vec<Symbol>) -> Vec<Symbol> {
    symbols.into_iter().filter(|symbol| !matches!(symbol, Some(':' | ' '))).skip_while(|it| *it == Some('0')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> PeerPattern {
        PeerPattern::parse(text).unwrap()
    }

    #[test]
    fn a_pattern_asks_only_for_the_parts_that_it_has() {
        let name = pattern(r#"SERIALNUMBER=0A:FF,C=GB,O="Example, Ltd",OU=Big,OU=Small,CN=app1"#).as_name();
        let covering = ["CN=APP1", r"O=Example\, Ltd; cn=app*", "OU=Big", "OU=*,OU=Small", "SERIALNUMBER=aff", "CN=*"];
        assert!(covering.iter().all(|text| pattern(text).matches(&name)));
        let others = ["CN=app", r"CN=app\*", "OU=Small", "CN=app1,L=*", "OU=*,OU=*,OU=*", "O=Example"];
        assert!(!others.iter().any(|text| pattern(text).matches(&name)));
        for bad in ["", "app1", "CN=", "XY=1", "CN=\"a", "CN=a,,O=b"] {
            assert!(PeerPattern::parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn the_more_telling_pattern_ranks_higher() {
        let falling = ["CN=app1,O=Example", "CN=app1", "CN=app*", "CN=*", "OU=Big,O=Example", "O=Example"];
        assert!(falling.windows(2).all(|pair| pattern(pair[0]).rank() > pattern(pair[1]).rank()));
    }
}
