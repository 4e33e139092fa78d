//! The patterns of LIKE.

#[derive(Debug, Clone)]
pub(crate) struct Pattern(Vec<Part>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Part {
    Character(char),
    /// `_`
    AnyCharacter,
    /// `%`
    AnySequence,
}

impl Pattern {
    /// Parses a pattern. `None` if it ends with its escape character.
    pub fn new(text: &str, escape: Option<char>) -> Option<Self> {
        let (mut characters, mut parts) = (text.chars(), Vec::new());
        while let Some(character) = characters.next() {
            parts.push(match character {
                _ if Some(character) == escape => Part::Character(characters.next()?),
                '_' => Part::AnyCharacter,
                '%' => Part::AnySequence,
                _ => Part::Character(character),
            });
        }
        Some(Self(parts))
    }

    /// Whether `text` matches. Each comparison uses one of `steps`, and the result is `None` if they run out.
    pub fn matches(&self, text: &str, steps: &mut usize) -> Option<bool> {
        let (mut parts, mut rest) = (&self.0[..], text.chars());
        // What follows the last `%`, and where in the text that was last tried. No earlier `%` need be tried again.
        let mut retry = None;
        loop {
            *steps = steps.checked_sub(1)?;
            let fits = match parts.split_off_first() {
                Some(Part::AnySequence) if parts.is_empty() => return Some(true),
                Some(Part::AnySequence) => {
                    retry = Some((parts, rest.clone()));
                    true
                }
                Some(Part::AnyCharacter) => rest.next().is_some(),
                Some(&Part::Character(wanted)) => rest.next() == Some(wanted),
                None if rest.as_str().is_empty() => return Some(true),
                None => false,
            };
            if !fits {
                let Some((after, from)) = &mut retry else { return Some(false) };
                if from.next().is_none() {
                    return Some(false);
                }
                (parts, rest) = (after, from.clone());
            }
        }
    }
}
